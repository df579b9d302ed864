//! The parts of the OpenAPI document that every route shares.

use serde_json::{Value, json};
use utoipa::{OpenApi, ToSchema, openapi};

use super::{actions::VERBS, examples};
use crate::domain::{event_type::EventType, ownership::Status, problem::ProblemDetails, view::TicketView};

/// A ticket, or with `format=slack` a Slack message.
#[derive(ToSchema, serde::Serialize)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub enum TicketOrSlack {
    Ticket(Box<TicketView>),
    Slack { text: String, blocks: Vec<Value> },
}

const INTRODUCTION: &str = "\
Hands support tickets from AI agents to people.

**Keys.** The first start writes an admin, an agent and a helpdesk key to `keys.env` in the data folder, and prints \
that file's path. If you set `HANDOFFD_ADMIN_KEY` instead, that is the admin key, and `POST /v1/keys` makes the others. \
Press **Authorize** and paste the key that a group names.

**Examples.** They work from the top of the page down, and they really write: they replace the desks `refunds`, \
`billing` and `seasonal`, and use the tickets `T-2001` to `T-2003`. Where you must fill something in, the route says so.";

#[derive(OpenApi)]
#[openapi(
    info(title = "handoffd"),
    security(("key" = [])),
    components(schemas(ProblemDetails, Status, EventType, TicketOrSlack)),
    // In the order in which their examples work.
    tags(
        (name = "Desks", description = "Where tickets go. Agent and helpdesk keys may only read them. Try these with the admin key."),
        (name = "Agents", description = "Handing off, and asking whether to go on. Only an agent key may hand off or give up. Try these with the agent key."),
        (name = "Tickets", description = "For agent, helpdesk and admin keys. Try these with the helpdesk key."),
        (name = "People", description = "For helpdesk and admin keys. Try these with the helpdesk key."),
        (name = "Deliveries", description = "Webhooks, Slack and helpdesk connectors. Try these with the admin key; no other role may."),
        (name = "Admin", description = "Erasure, keys, the audit log and metrics. Try these with the admin key; a metrics key may read `/metrics` too."),
        (name = "Operating", description = "Probes. They need no key."),
    )
)]
struct Preamble;

pub fn preamble() -> openapi::OpenApi {
    Preamble::openapi()
}

/// Adds the key, the problem answers, and each path parameter that a route does not declare, as a string.
pub fn complete(spec: openapi::OpenApi) -> Value {
    let mut spec = json!(spec);
    spec["info"]["description"] = INTRODUCTION.into();
    let source = "A key from `keys.env` in the data folder, or from `POST /v1/keys`.";
    spec["components"]["securitySchemes"] = json!({"key": {"type": "http", "scheme": "bearer", "description": source}});
    let problem = json!({"schema": {"$ref": "#/components/schemas/Problem"}});
    spec["components"]["responses"] = json!({"Problem": {
        "description": "A problem. Its `code` says which, and its `detail` what to do next.",
        "content": {"application/problem+json": problem, "application/json": problem},
    }});
    spec["webhooks"] = json!({"event": {"post": webhook()}, "reply": {"post": reply_webhook()}});
    for (path, item) in spec["paths"].as_object_mut().into_iter().flatten() {
        for operation in item.as_object_mut().into_iter().flat_map(|item| item.values_mut()) {
            let declared = operation["parameters"].as_array().cloned().unwrap_or_default();
            let in_path = path.split('/').filter_map(|segment| segment.strip_circumfix('{', '}'));
            let undeclared = in_path.filter(|name| !declared.iter().any(|parameter| parameter["name"] == *name));
            let as_string = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
            let mut parameters: Vec<_> = undeclared.map(as_string).collect();
            parameters.extend(declared);
            if operation["responses"].get("304").is_some() {
                let description = "The ETag of an earlier answer.";
                parameters.push(json!({"name": "If-None-Match", "in": "header", "description": description, "schema": {"type": "string"}}));
            }
            if !parameters.is_empty() {
                operation["parameters"] = parameters.into();
            }
            for statuses in ["4XX", "5XX"] {
                operation["responses"][statuses] = json!({"$ref": "#/components/responses/Problem"});
            }
        }
    }
    add_version(&mut spec);
    name_page_items(&mut spec);
    open_bare_objects(&mut spec);
    examples::add(&mut spec);
    spec
}

/// utoipa copies an item's schema into its page, and a generator would make a second type of the copy.
fn name_page_items(spec: &mut Value) {
    for (name, schema) in spec["components"]["schemas"].as_object_mut().into_iter().flatten() {
        if let Some(item) = name.strip_prefix("Page_") {
            schema["properties"]["data"]["items"] = json!({"$ref": format!("#/components/schemas/{item}")});
        }
    }
}

/// openapi-typescript takes an object with no listed properties for one that must be empty.
fn open_bare_objects(value: &mut Value) {
    let is_object =
        |kind: &Value| kind == "object" || kind.as_array().is_some_and(|kinds| kinds.iter().any(|it| it == "object"));
    match value {
        Value::Object(fields) => {
            if fields.get("type").is_some_and(is_object) && !fields.contains_key("properties") {
                fields.entry("additionalProperties").or_insert(true.into());
            }
            fields.values_mut().for_each(open_bare_objects);
        }
        Value::Array(items) => items.iter_mut().for_each(open_bare_objects),
        _ => {}
    }
}

/// Adds `version` to the body of each command that takes it.
fn add_version(spec: &mut Value) {
    let description = "The ticket's version as you saw it. If it has changed since, the answer is 409 `stale_version`.";
    let version = json!({"type": ["integer", "null"], "format": "int32", "minimum": 0, "description": description});
    let with_version = json!({"type": "object", "properties": {"version": version}});
    let mut bodies = Vec::new();
    let paths = spec["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|item| item.values_mut()) {
        if VERBS.iter().any(|(id, verb)| operation["operationId"] == *id && verb.takes_version()) {
            match operation.pointer("/requestBody/content/application~1json/schema/$ref").and_then(Value::as_str) {
                Some(reference) => bodies.push(reference.trim_start_matches('#').to_owned()),
                None => operation["requestBody"] = json!({"content": {"application/json": {"schema": with_version}}}),
            }
        }
    }
    for pointer in bodies {
        let schema = spec.pointer_mut(&pointer).expect("every reference resolves");
        match schema.get_mut("allOf").and_then(Value::as_array_mut) {
            Some(parts) => parts.push(with_version.clone()),
            None => schema["properties"]["version"] = version.clone(),
        }
    }
}

fn webhook() -> Value {
    let header = |name, description| json!({"name": name, "in": "header", "required": true, "description": description, "schema": {"type": "string"}});
    let timestamp = json!({"type": "object", "required": ["timestamp"], "properties": {"timestamp": {"type": "string", "format": "date-time"}}});
    json!({
        "tags": ["Deliveries"],
        "operationId": "receive_event",
        "summary": "An event, signed as Standard Webhooks prescribes",
        "description": "Delivered at least once, and not always in order: drop a `webhook-id` that you have seen, and let no lower `version` overwrite a higher. A test message has the type `subscription.test` and no ticket.",
        "security": [],
        "parameters": [
            header("webhook-id", "The event's id, the same on every try."),
            header("webhook-timestamp", "The Unix time of this try."),
            header("webhook-signature", "For each live secret, `v1,` and the base64 HMAC-SHA256 of `{id}.{timestamp}.{body}`; separated by spaces."),
        ],
        "requestBody": {"required": true, "content": {"application/json": {"schema": {"allOf": [{"$ref": "#/components/schemas/Event"}, timestamp]}}}},
        "responses": {
            "2XX": {"description": "Delivered."},
            "410": {"description": "Disables the subscription until a resend."},
            "default": {"description": "Tried again, no sooner than any Retry-After."},
        },
    })
}

fn reply_webhook() -> Value {
    let (text, named) = (json!({"type": "string"}), |name| json!({"$ref": format!("#/components/schemas/{name}")}));
    let object = |properties: Value| {
        let required: Vec<_> = properties.as_object().into_iter().flat_map(|it| it.keys().cloned()).collect();
        json!({"type": "object", "required": required, "properties": properties})
    };
    let data = object(json!({"message_id": text, "body": text, "author": text, "role": named("Role")}));
    let kind = json!({"type": "string", "enum": ["reply.send"]});
    let body = object(json!({"type": kind, "ticket_id": named("TicketId"), "timestamp": text, "data": data}));
    let mut webhook = webhook();
    webhook["operationId"] = "receive_reply".into();
    webhook["summary"] = "A reply to deliver to the customer".into();
    webhook["description"] = "Sent to a subscription of the kind `replies`, in order for each ticket. A retry has the same `message_id`: answer 2xx to one that you have delivered.".into();
    webhook["parameters"][0]["description"] = "The message's id, the same on every try.".into();
    webhook["requestBody"]["content"]["application/json"]["schema"] = body;
    webhook["responses"]["410"]["description"] = "It can never be delivered, and fails at once.".into();
    webhook
}
