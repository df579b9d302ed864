//! The four-field packet and its context: their types, and how they are read from a request. The doc comments on these
//! types are also the descriptions in a model's tool schema.

mod context;
mod evidence;
mod limits;
mod refused;
mod request;

pub use context::{Context, ContextField, Fact, Reason};
pub use evidence::{Evidence, MAX_ID};
pub use limits::Limits;
pub use refused::{RefusedField, RefusedPacket};
pub use request::{HandoffRequest, MAX_CUSTOMER, PacketDraft, read_customer, read_finish_line};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    finding::{FaultCode, Warning},
    input::Field,
    is_default, wording,
};

pub const MAX_NEXT_ACTION: usize = 1_000;

/// What the next owner needs in order to act.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Packet {
    /// What is true when the ticket is done.
    pub finish_line: String,
    /// The records that were used, and any that could not be had.
    pub evidence_ids: Vec<Evidence>,
    /// The one step to take next.
    pub next_action: String,
    pub limits: Limits,
}

/// All the text of one handoff. It is stored once, in the handoff's event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Brief {
    /// Null when the agent gave up.
    pub packet: Option<Packet>,
    #[serde(default)]
    pub context: Context,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub give_up: Option<GiveUpNote>,
    /// On `handoff.refused`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub refused: Option<Box<RefusedPacket>>,
}

/// Stands in for the packet that an agent could not write.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GiveUpNote {
    pub detail: String,
    /// What earlier agents on this job did, were granted and were refused.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: Limits,
    /// handoffd sent the ticket on, because the agent did not.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rescued: bool,
    /// The agent's last try at a packet.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub refused: Option<Box<RefusedPacket>>,
}

impl Brief {
    pub fn is_rescue(&self) -> bool {
        self.give_up.as_ref().is_some_and(|note| note.rescued)
    }

    fn refused_mut(&mut self) -> Option<&mut RefusedPacket> {
        self.refused.as_mut().or(self.give_up.as_mut().and_then(|note| note.refused.as_mut())).map(Box::as_mut)
    }

    /// The evidence ids of the packet or, if there is no packet, of the refused packet.
    pub fn evidence_ids(&self) -> impl Iterator<Item = &str> {
        let refused = self.refused.as_ref().or(self.give_up.as_ref().and_then(|note| note.refused.as_ref()));
        let items = self.packet.as_ref().map(|packet| &packet.evidence_ids).or(refused.map(|it| &it.evidence_ids));
        items.into_iter().flatten().filter_map(|item| item.id.as_deref())
    }

    pub fn evidence_mut(&mut self) -> &mut [Evidence] {
        match self {
            Self { packet: Some(packet), .. } => &mut packet.evidence_ids,
            _ => self.refused_mut().map_or(&mut [], |refused| &mut refused.evidence_ids),
        }
    }

    /// Removes a context field, and any copy of its value that a refused packet's faults quote.
    pub fn omit(&mut self, field: ContextField) {
        self.context.omit(field);
        for fault in self.refused_mut().into_iter().flat_map(|refused| &mut refused.faults) {
            let omitted = format!("/context/{}", <&str>::from(field));
            fault.value.take_if(|_| fault.pointer.starts_with(&omitted) || fault.pointer == "/context");
        }
    }

    pub fn limits(&self) -> Option<&Limits> {
        self.packet.as_ref().map(|packet| &packet.limits).or(self.give_up.as_ref().map(|note| &note.limits))
    }

    /// Copies in the promises, decisions and limits of an earlier handoff in the same job, in case the later agent did
    /// not repeat them.
    pub fn inherit(&mut self, earlier: &Brief) {
        accumulate(&mut self.context.promised, &earlier.context.promised);
        accumulate(&mut self.context.decisions, &earlier.context.decisions);
        let own = self.packet.as_mut().map(|packet| &mut packet.limits);
        if let (Some(limits), Some(earlier)) =
            (own.or(self.give_up.as_mut().map(|note| &mut note.limits)), earlier.limits())
        {
            accumulate(&mut limits.already_done, &earlier.already_done);
            accumulate(&mut limits.grants_given, &earlier.grants_given);
            accumulate(&mut limits.grants_refused, &earlier.grants_refused);
            accumulate(&mut limits.forbidden, &earlier.forbidden);
        }
    }
}

/// Puts the items of `earlier` at the front of `list`, and removes their duplicates from the rest.
fn accumulate(list: &mut Vec<String>, earlier: &[String]) {
    list.retain(|item| !earlier.contains(item));
    list.splice(0..0, earlier.iter().cloned());
}

/// Reads prose inside the packet, and refuses a pasted conversation.
fn read_statement(field: &Field<'_>, max: usize) -> Option<String> {
    let text = field.prose(max);
    if field.as_str().is_some_and(wording::is_transcript) {
        let complaint =
            "is a pasted conversation; say it in your own words, and link the thread as `context.thread_url`";
        return field.fault(FaultCode::Transcript, complaint);
    }
    text
}

fn refuse_placeholder<T>(field: &Field<'_>) -> Option<T> {
    field.fault(FaultCode::Placeholder, "is filler or an unfilled template; give the real value")
}

/// The field that a JSON Pointer belongs to: `/packet/evidence_ids/0` gives `packet.evidence_ids`. Deeper segments are
/// dropped, so that the items of a list count as one field.
pub fn field_of(pointer: &str) -> String {
    pointer.split('/').skip(1).take(2).collect::<Vec<_>>().join(".")
}
