//! The request bodies of the commands on a ticket. A `read` function returns `None` if a required field has a fault.
//!
//! Each body's JSON is hashed into stored fingerprints, so a new field must be skipped in serialisation while it is
//! unset.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::domain::{
    DateTime,
    ids::DeskId,
    input::{Field, Object},
    is_default,
    packet::{MAX_NEXT_ACTION, read_customer, read_finish_line},
};

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[schema(example = json!({"finish_line": "Refund posted or written refusal; ticket closed."}))]
pub struct Intake {
    pub finish_line: Option<String>,
    /// When the customer wrote.
    pub opened_at: Option<DateTime>,
    /// The runtime's own reference for the customer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub customer: Option<String>,
}

impl Intake {
    pub(super) fn read(fields: &mut Object<'_>) -> Self {
        Self {
            finish_line: fields.optional("finish_line").and_then(read_finish_line),
            opened_at: fields.optional("opened_at").and_then(Field::time),
            customer: fields.optional("customer").and_then(read_customer),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MessageKind {
    Reply,
    Draft,
    Note,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(example = json!({"kind": "reply", "body": "I am checking your order."}))]
pub struct Message {
    pub kind: MessageKind,
    /// At most 64 KiB.
    pub body: String,
    /// The key's name by default.
    pub author: Option<String>,
    /// The ticket's epoch when this run began.
    pub epoch: Option<u32>,
    /// Has handoffd deliver the reply.
    #[serde(skip_serializing_if = "is_default")]
    #[schema(required = false)]
    pub send: bool,
    /// With `send`: the body before it was masked.
    #[serde(skip)]
    pub verbatim: Option<String>,
}

impl Message {
    pub(super) fn read(fields: &mut Object<'_>, epoch: Option<u32>) -> Option<Self> {
        let kind = fields.required("kind", "reply, draft or note").and_then(Field::choice);
        let body = fields.required("body", "the message's text");
        let send = fields.optional("send").and_then(Field::flag).unwrap_or_default();
        if send && kind.is_some_and(|kind| kind != MessageKind::Reply) {
            fields.invalid("send", "can be true only for a reply; drafts and notes never go to the customer");
        }
        let verbatim = body.as_ref().filter(|_| send).and_then(Field::verbatim);
        let (body, author) = (body.and_then(Field::long_prose), fields.optional("author").and_then(Field::name));
        Some(Self { kind: kind?, body: body?, author, epoch, send, verbatim })
    }
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[schema(example = json!({"body": "Please do not refund it after all.", "customer": "c-7731"}))]
pub struct Inbound {
    /// When the customer wrote; now by default.
    pub at: Option<DateTime>,
    /// What the customer wrote. At most 64 KiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// The runtime's own reference for the customer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub customer: Option<String>,
    /// A link to the conversation, for a handoff that gives none.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(pattern = "^https?://")]
    pub thread_url: Option<String>,
}

impl Inbound {
    pub(super) fn read(fields: &mut Object<'_>) -> Self {
        Self {
            at: fields.optional("at").and_then(Field::time),
            body: fields.optional("body").and_then(Field::long_prose),
            customer: fields.optional("customer").and_then(read_customer),
            thread_url: fields.optional_unless_filler("thread_url").and_then(|field| field.url()),
        }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(example = json!({"desk": "refunds", "detail": "The packet was refused three times: vague_action."}))]
pub struct GiveUp {
    /// A human desk. Without it, the desk of `tool`, or else the agent desk's `escalate_to`, or else the default desk.
    pub desk: Option<DeskId>,
    /// The transfer tool that the model last called. It is ignored unless it is a human desk's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// What went wrong, for the person.
    pub detail: String,
    pub epoch: Option<u32>,
    #[schema(required = false)]
    pub consent: bool,
    /// Has handoffd send the desk's notice to the customer.
    #[serde(skip_serializing_if = "is_default")]
    #[schema(required = false)]
    pub send: bool,
}

impl GiveUp {
    pub(super) fn read(fields: &mut Object<'_>, desk: Option<DeskId>, epoch: Option<u32>) -> Option<Self> {
        // A model chose this name, so no value may get the give-up refused.
        let tool = fields.optional("tool").and_then(|field| field.as_str().map(String::from));
        let detail = fields.required("detail", "what went wrong").and_then(Field::long_prose);
        let consent = fields.optional("consent").and_then(Field::flag).unwrap_or(false);
        let send = fields.optional("send").and_then(Field::flag).unwrap_or(false);
        Some(Self { desk, tool, detail: detail?, epoch, consent, send })
    }
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Claim {
    /// The key's name by default.
    pub assignee: Option<String>,
    /// A human desk, for a ticket that is not there yet.
    pub desk: Option<DeskId>,
}

impl Claim {
    pub(super) fn read(fields: &mut Object<'_>, desk: Option<DeskId>) -> Self {
        Self { assignee: fields.optional("assignee").and_then(Field::name), desk }
    }
}

/// Give at least one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
#[schema(example = json!({"desk": "billing", "next_action": "Reissue invoice INV-441."}))]
pub struct Transfer {
    pub desk: Option<DeskId>,
    /// Null, with no other field, puts the ticket back in its desk's queue.
    pub assignee: Option<String>,
    /// Replaces the packet's next action.
    pub next_action: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    #[schema(ignore)]
    pub unassign: bool,
}

impl Transfer {
    pub(super) fn read(fields: &mut Object<'_>, desk: Option<DeskId>) -> Self {
        let assignee_is_null = fields.is_null("assignee");
        let transfer = Self {
            desk,
            assignee: fields.optional("assignee").and_then(Field::name),
            next_action: fields.optional("next_action").and_then(|field| field.prose(MAX_NEXT_ACTION)),
            unassign: false,
        };
        // Generated clients send null for every unset field, so a null assignee unassigns only if no other field is
        // given.
        Self { unassign: assignee_is_null && transfer == Self::default(), ..transfer }
    }
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Pause {
    /// Three days from now by default.
    pub until: Option<DateTime>,
}

impl Pause {
    pub(super) fn read(fields: &mut Object<'_>) -> Self {
        Self { until: fields.optional("until").and_then(Field::time) }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Resolution {
    pub summary: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions_taken: Vec<String>,
    pub follow_up_needed: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[schema(example = json!({"summary": "Refunded 740 as an exception."}))]
pub struct Resolve {
    #[serde(flatten)]
    pub resolution: Resolution,
    pub epoch: Option<u32>,
}

impl Resolve {
    pub(super) fn read(fields: &mut Object<'_>, epoch: Option<u32>) -> Self {
        let resolution = Resolution {
            summary: fields.optional("summary").and_then(Field::short_prose),
            actions_taken: fields.list("actions_taken", Field::short_prose),
            follow_up_needed: fields.optional("follow_up_needed").and_then(Field::flag),
        };
        Self { resolution, epoch }
    }
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[schema(example = json!({"note": "Refund approved and posted. Tell the customer."}))]
pub struct HandBack {
    /// What the agent needs to know.
    pub note: String,
    /// The new job's finish line.
    pub finish_line: Option<String>,
    /// An agent desk; without one, any agent may write.
    pub desk: Option<DeskId>,
}

impl HandBack {
    pub(super) fn read(fields: &mut Object<'_>, desk: Option<DeskId>) -> Option<Self> {
        let note = fields.required("note", "what the agent needs to know").and_then(Field::short_prose);
        let finish_line = fields.optional("finish_line").and_then(read_finish_line);
        Some(Self { note: note?, finish_line, desk })
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    /// The person could act from the packet alone.
    pub usable: Option<bool>,
    /// The agent could have finished the ticket.
    pub false_escalation: Option<bool>,
    /// The agent should have handed off, or done so sooner.
    pub missed_escalation: Option<bool>,
    /// Questions that the person had to ask about the job.
    pub clarifying_pings: Option<u32>,
    /// The ticket came back because the agent had guessed.
    pub reopened_by_guess: Option<bool>,
}

/// Give at least one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
#[schema(example = json!({"usable": true, "clarifying_pings": 0}))]
pub struct Feedback {
    #[serde(flatten)]
    pub verdict: Verdict,
    pub comment: Option<String>,
}

impl Feedback {
    pub(super) fn read(fields: &mut Object<'_>) -> Self {
        let verdict = Verdict {
            usable: fields.optional("usable").and_then(Field::flag),
            false_escalation: fields.optional("false_escalation").and_then(Field::flag),
            missed_escalation: fields.optional("missed_escalation").and_then(Field::flag),
            clarifying_pings: fields.optional("clarifying_pings").and_then(Field::count),
            reopened_by_guess: fields.optional("reopened_by_guess").and_then(Field::flag),
        };
        Self { verdict, comment: fields.optional("comment").and_then(Field::short_prose) }
    }
}
