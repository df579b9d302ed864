//! The tools, and the operation behind each.

use std::{sync::Arc, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::RequestContext,
};
use serde_json::{Map, Value, json};
use strum::{EnumString, IntoStaticStr, VariantArray};

use super::runtime::Runtime;
use crate::{
    domain::{
        ids::TOOL_PREFIX,
        input::Findings,
        key::Caller,
        problem::Problem,
        ticket::{Inbound, Message, Resolution, Verb},
    },
    render::tools::{RUNTIME_FIELDS, Strictness, arguments_of, transfer_arguments, transfer_description},
    service::{Service, timeouts::with_request_budget},
};

const INSTRUCTIONS: &str = "Begin with customer_wrote. Record every reply with record_reply before it is sent. Hand off with a transfer tool when you lack a grant \
                            or an id. When a result has agent_must_stop: true, end your run and send nothing but its customer_notice.";

/// The tools beside the transfers. They exist with no desk too, so the list is never empty.
#[derive(Clone, Copy, PartialEq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum TicketTool {
    CustomerWrote,
    CheckGate,
    ReadPacket,
    RecordReply,
    ResolveTicket,
}

impl TicketTool {
    fn runtime_fields(self) -> &'static [&'static str] {
        match self {
            Self::CustomerWrote => &["ticket_id", "customer"],
            Self::RecordReply => &["ticket_id", "epoch", "send"],
            Self::CheckGate | Self::ReadPacket | Self::ResolveTicket => &["ticket_id", "epoch"],
        }
    }

    fn description_and_arguments(self) -> (&'static str, Value) {
        let none = json!({"type": "object", "properties": {}});
        match self {
            Self::CustomerWrote => (
                "Records the customer's message, and says whether you may answer it. Call it first.",
                arguments_of::<Inbound>(Strictness::Plain, &["customer"], &[]),
            ),
            Self::CheckGate => ("Whether you may still write to the ticket.", none),
            Self::ReadPacket => {
                ("The ticket, with the packet that was handed to your desk and any hand-back note.", none)
            }
            Self::RecordReply => (
                "Records a reply to the customer. Send it only if this succeeds and the result has no `message`: with one, it is being sent for you.",
                arguments_of::<Message>(Strictness::Plain, &["kind", "author", "epoch", "send"], &[]),
            ),
            Self::ResolveTicket => {
                ("Marks the ticket as done.", arguments_of::<Resolution>(Strictness::Plain, &[], &[]))
            }
        }
    }
}

#[derive(Clone)]
pub struct Tools {
    pub service: Arc<Service>,
    pub caller: Arc<Caller>,
    pub runtime: Runtime,
    /// rmcp runs a tool in a task of its own, which does not know what the request has waited.
    pub waited: Duration,
}

/// Builds a tool. The ticket id and the consent become its arguments only if the runtime has not given them.
fn describe(runtime: &Runtime, name: String, description: String, mut arguments: Value, needs_consent: bool) -> Tool {
    let ticket_id = ("ticket_id", json!({"type": "string"}));
    let consent = needs_consent.then(|| ("consent", json!({"type": "boolean", "description": "The customer agreed."})));
    for (name, schema) in [ticket_id].into_iter().chain(consent).filter(|(name, _)| !runtime.knows(name)) {
        arguments["properties"][name] = schema;
        arguments["required"] =
            arguments["required"].as_array().into_iter().flatten().cloned().chain([name.into()]).collect();
    }
    Tool::new(name, description, arguments.as_object().cloned().unwrap_or_default())
}

impl Tools {
    async fn call(
        &self,
        tool: Option<TicketTool>,
        name: &str,
        mut arguments: Map<String, Value>,
        meta: &Map<String, Value>,
    ) -> Result<Value, Problem> {
        let Self { service, caller, .. } = self;
        let runtime = self.runtime.clone().with_meta(meta)?;
        let idempotency_key = meta.get("idempotency_key").and_then(Value::as_str).map(str::as_bytes);
        let Some(tool) = tool else {
            runtime.fill(&mut arguments, &RUNTIME_FIELDS);
            return Ok(json!(service.hand_off(caller, name, arguments.into(), idempotency_key).await?.ticket));
        };
        runtime.fill(&mut arguments, tool.runtime_fields());
        let id = Findings::check(|findings| {
            findings.named("ticket_id", arguments.shift_remove("ticket_id").unwrap_or("".into())).ticket_id()
        })?;
        let verb = match tool {
            TicketTool::CheckGate => return Ok(json!(service.gate(caller, &id).await?)),
            TicketTool::ReadPacket => return Ok(json!(service.ticket(caller, &id).await?)),
            TicketTool::CustomerWrote => Verb::Inbound,
            TicketTool::ResolveTicket => Verb::Resolve,
            TicketTool::RecordReply => {
                arguments.insert("kind".into(), "reply".into());
                Verb::Message
            }
        };
        Ok(json!(service.act_for_model(caller, &id, verb, arguments.into(), idempotency_key).await?))
    }
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("handoffd", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let runtime = (self.runtime.clone().with_meta(&context.meta))
            .map_err(|problem| ErrorData::invalid_params(problem.to_string(), Some(json!(problem))))?;
        let desks = with_request_budget(self.waited, self.service.offered_desks(&self.caller))
            .await
            .map_err(|problem| ErrorData::internal_error(problem.to_string(), Some(json!(problem))))?;
        let transfers = desks.iter().map(|desk| {
            describe(
                &runtime,
                desk.id.tool_name(),
                transfer_description(desk),
                transfer_arguments(Strictness::Plain).clone(),
                desk.needs_consent,
            )
            .with_annotations(ToolAnnotations::new().destructive(false).idempotent(true))
        });
        let others = TicketTool::VARIANTS.iter().map(|tool| {
            let (description, arguments) = tool.description_and_arguments();
            let reads = matches!(tool, TicketTool::CheckGate | TicketTool::ReadPacket);
            describe(&runtime, <&str>::from(tool).into(), description.into(), arguments, false)
                .with_annotations(ToolAnnotations::new().read_only(reads).destructive(false))
        });
        // The list depends on the key and the request, and a new desk must show at once.
        Ok(ListToolsResult::with_all_items(transfers.chain(others).collect())
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = request.name.parse().ok();
        if tool.is_none() && !request.name.starts_with(TOOL_PREFIX) {
            return Err(ErrorData::invalid_params("There is no such tool; tools/list has them.", None));
        }
        let call = self.call(tool, &request.name, request.arguments.unwrap_or_default(), &context.meta);
        let result = match with_request_budget(self.waited, call).await {
            Ok(answer) => CallToolResult::structured(answer),
            Err(problem) if tool == Some(TicketTool::CheckGate) => {
                CallToolResult::structured_error(json!(problem.gate_closed()))
            }
            Err(problem) => CallToolResult::structured_error(json!(problem)),
        };
        Ok(result.into())
    }
}
