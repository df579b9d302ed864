//! Reads the body of a handoff. Rules that depend on the desk or the ticket are checked later, in
//! `ticket/handoff_check.rs`.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{Context, Evidence, Limits, MAX_NEXT_ACTION, read_statement, refuse_placeholder};
use crate::domain::{
    DateTime,
    finding::{FaultCode, WarningCode},
    ids::TicketId,
    input::{Field, Findings, Object, Unknown},
    is_default,
    judge::{self, Judged},
    wording,
};

const MAX_FINISH_LINE: usize = 2_000;
pub const MAX_CUSTOMER: usize = 512;

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct PacketDraft {
    /// What is true when the ticket is done.
    pub finish_line: Option<String>,
    /// The records that you used, and any that you could not get.
    pub evidence_ids: Vec<Evidence>,
    /// The one step to take next.
    #[schema(value_type = String, required = true)]
    pub next_action: Option<String>,
    pub limits: Limits,
}

/// The long form. Evidence may also be plain strings, limits a string or a list of strings, and
/// any list or object a JSON string. The finish line may be left out if the ticket has one.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[schema(example = json!({
    "ticket_id": "T-1842",
    "packet": {
        "finish_line": "Refund posted or written refusal citing the policy; ticket closed.",
        "evidence_ids": [{"kind": "order", "id": "9f3c"}, {"kind": "account", "missing": "CRM timed out twice"}],
        "next_action": "Approve the 740 refund or send the drafted refusal.",
        "limits": {"grants_refused": ["refund above 200"], "retries_used": 1}
    },
    "context": {"reason": "missing_grant", "promised": ["An answer today"]}
}))]
pub struct HandoffRequest {
    #[schema(value_type = TicketId, required = true)]
    pub ticket_id: Option<TicketId>,
    pub packet: PacketDraft,
    #[schema(required = false)]
    pub context: Context,
    /// When the customer wrote.
    pub opened_at: Option<DateTime>,
    pub assignee: Option<String>,
    /// The ticket's epoch when this run began.
    pub epoch: Option<u32>,
    /// The customer agreed to the handoff.
    #[schema(required = false)]
    pub consent: bool,
    /// The runtime's own reference for the customer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub customer: Option<String>,
    /// Has handoffd send the desk's notice to the customer, also after a rescue.
    #[serde(skip_serializing_if = "is_default")]
    #[schema(required = false)]
    pub send: bool,
}

impl HandoffRequest {
    /// Leaves each faulty field unset and keeps the rest, because a person may have to work from a refused packet.
    pub fn read(body: Value, findings: &Findings) -> Self {
        let Some(mut fields) = findings.root(body).object() else { return Self::default() };
        let request = Self {
            ticket_id: fields.required("ticket_id", "the id of the ticket").and_then(Field::ticket_id),
            packet: fields.nested("packet").map_or_default(read_packet),
            context: fields.optional_unless_filler("context").and_then(Context::read).unwrap_or_default(),
            opened_at: fields.optional_unless_filler("opened_at").and_then(Field::time),
            assignee: fields.optional("assignee").and_then(Field::unless_filler_name).and_then(Field::name),
            epoch: fields.optional("epoch").and_then(Field::count),
            consent: fields.optional_unless_filler("consent").and_then(Field::flag).unwrap_or_default(),
            customer: fields.optional("customer").and_then(read_customer),
            send: fields.optional_unless_filler("send").and_then(Field::flag).unwrap_or_default(),
        };
        fields.finish(Unknown::Warn);
        request
    }
}

/// Reads the customer reference. A whole customer object is dropped with a warning, because a refusal would delay the
/// handoff.
pub fn read_customer(field: Field<'_>) -> Option<String> {
    if !field.value().is_string() && !field.value().is_number() {
        field.warn(WarningCode::FillerDropped, "is not a string and was not stored");
        return None;
    }
    field.unless_filler_name()?.line(MAX_CUSTOMER)
}

fn read_packet(mut fields: Object<'_>) -> PacketDraft {
    let packet = PacketDraft {
        finish_line: fields.optional("finish_line").and_then(read_finish_line),
        evidence_ids: (fields
            .required("evidence_ids", "the ids of the records that you used, or name the one that you could not get"))
        .map_or_default(Evidence::read_list),
        next_action: fields.required("next_action", "the one step to take next").and_then(read_next_action),
        limits: (fields.required("limits", "what is used up, done or ruled out, or \"none\""))
            .and_then(Limits::read)
            .unwrap_or_default(),
    };
    fields.finish(Unknown::Warn);
    packet
}

/// Like `read_statement`, but also refuses filler and a model's raw markup.
fn read_strict_statement(field: &Field<'_>, max: usize) -> Option<String> {
    match field.as_str() {
        None => field.invalid("must be a string"),
        Some(text) if wording::is_placeholder(text) => refuse_placeholder(field),
        Some(text) if wording::is_leaked_markup(text) => {
            field.fault(FaultCode::Placeholder, "is a model's raw output, with its tags; give only the statement")
        }
        Some(_) => read_statement(field, max),
    }
}

/// Warns about text that passed validation but may still be of no use to a person.
fn warn_if_doubtful(field: &Field<'_>, judged: Judged, text: &str) {
    let (code, weakness) = match judged {
        Judged::NextAction => (WarningCode::DoubtfulAction, "does not seem to name one step to take"),
        Judged::FinishLine => (WarningCode::DoubtfulFinishLine, "does not seem to name a result that can be checked"),
    };
    if wording::has_residue(text) {
        field.warn(code, "seems to hold a template that was not filled in, or a model's own tags");
    } else if judge::doubts(judged, text) {
        field.warn(code, weakness);
    }
}

pub fn read_finish_line(field: Field<'_>) -> Option<String> {
    read_strict_statement(&field, MAX_FINISH_LINE).inspect(|text| warn_if_doubtful(&field, Judged::FinishLine, text))
}

fn read_next_action(field: Field<'_>) -> Option<String> {
    const SEVERAL: &str = "lists several steps; give only the first, and let `finish_line` say where they lead";
    // Only a JSON array of strings is a list of steps. Text such as "[1842]" is also valid JSON, but stays text.
    let is_list = |text: &str| text.starts_with('[') && serde_json::from_str::<Vec<String>>(text).is_ok();
    let is_text = field.as_str().is_some_and(|text| !is_list(text));
    let (list, steps) = if is_text { (field.without_value(), vec![field]) } else { (field.duplicate(), field.items()) };
    let step = match steps.as_slice() {
        [] => return list.fault(FaultCode::Required, "is empty: give the one step to take next"),
        [step] => step,
        _ => return list.fault(FaultCode::SeveralActions, SEVERAL),
    };
    let action = read_strict_statement(step, MAX_NEXT_ACTION)?;
    if wording::is_step_list(action.trim()) {
        return step.fault(FaultCode::SeveralActions, SEVERAL);
    }
    if wording::is_vague_action(action.trim()) {
        return step.fault(FaultCode::VagueAction, "names no step; say what to do or decide, and on which record");
    }
    warn_if_doubtful(step, Judged::NextAction, &action);
    Some(action)
}
