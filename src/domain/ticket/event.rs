//! A ticket's events. Each keeps its facts apart from its free text, so that erasure can drop the text and keep the
//! facts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{CustomerMessage, MessageKind, Reopened, Resolution, Verdict};
use crate::domain::{
    DateTime,
    event_type::EventType,
    ids::{DeskId, TicketId},
    key::Role,
    packet::Brief,
};

#[derive(Clone, Debug)]
pub struct Event {
    pub id: Uuid,
    pub kind: EventType,
    pub ticket_id: TicketId,
    pub version: i64,
    pub at: DateTime,
    pub actor: String,
    /// The desk that it was written for or at.
    pub desk: Option<DeskId>,
    pub facts: Facts,
    pub text: EventText,
}

impl Event {
    /// The id of the relayed message, if this event says that it was sent, was withdrawn or failed.
    pub fn ended_message(&self) -> Option<Uuid> {
        let ends = matches!(self.kind, EventType::MessageSent | EventType::MessageWithdrawn | EventType::MessageFailed);
        self.facts.message_id.filter(|_| ends)
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Facts {
    #[schema(nullable = false)]
    pub handoff_id: Option<Uuid>,
    #[schema(nullable = false)]
    pub assignee: Option<String>,
    #[schema(nullable = false)]
    pub due_at: Option<DateTime>,
    #[schema(nullable = false)]
    pub opened_at: Option<DateTime>,
    /// Where a transfer came from.
    #[schema(nullable = false)]
    pub from_desk: Option<DeskId>,
    /// Where a hand-back went, or a refused handoff wanted to go.
    #[schema(nullable = false)]
    pub to_desk: Option<DeskId>,
    /// On an erasure, the desks that may hold copies. Never shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(ignore)]
    pub former_desks: Vec<DeskId>,
    /// A handoff that was a give-up.
    #[schema(nullable = false)]
    pub gave_up: Option<bool>,
    /// A give-up that a timer made.
    #[schema(nullable = false)]
    pub rescued: Option<bool>,
    /// A transfer that a timer made.
    #[schema(nullable = false)]
    pub escalated: Option<bool>,
    /// A hand-back that a timer made.
    #[schema(nullable = false)]
    pub released: Option<bool>,
    /// On `customer.wrote`: whether a person had the ticket.
    #[schema(nullable = false)]
    pub human_took_over: Option<bool>,
    /// When the customer wrote.
    #[schema(nullable = false)]
    pub written_at: Option<DateTime>,
    #[schema(nullable = false)]
    pub until: Option<DateTime>,
    #[schema(nullable = false)]
    pub kind: Option<MessageKind>,
    /// Of a reply or notice that handoffd relays.
    #[schema(nullable = false)]
    pub message_id: Option<Uuid>,
    /// How often a send was begun. A withdrawn or failed message that had tries may have arrived.
    #[schema(nullable = false)]
    pub tries: Option<u32>,
    /// Why its last try failed.
    #[schema(nullable = false)]
    pub reason: Option<String>,
    /// The role of the key that wrote a message.
    #[schema(nullable = false)]
    pub role: Option<Role>,
    /// What a refused write tried, and the code that it got.
    #[schema(nullable = false)]
    pub attempt: Option<String>,
    #[schema(nullable = false)]
    pub code: Option<String>,
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl Facts {
    /// The desks that the ticket has left, and that are told of this event too.
    pub fn earlier_desks(&self) -> impl Iterator<Item = &DeskId> {
        self.from_desk.iter().chain(&self.former_desks)
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Words)]
pub struct TextFields {
    #[schema(nullable = false)]
    pub body: Option<String>,
    #[schema(nullable = false)]
    pub author: Option<String>,
    #[schema(nullable = false)]
    pub finish_line: Option<String>,
    #[schema(nullable = false)]
    pub next_action: Option<String>,
    #[schema(nullable = false)]
    pub note: Option<String>,
    #[schema(nullable = false)]
    pub comment: Option<String>,
    /// The start of the receiver's answer to a failed send.
    #[schema(nullable = false)]
    pub answer: Option<String>,
    /// On an event that brings a ticket to people who lack it.
    #[schema(nullable = false)]
    pub last_customer_message: Option<CustomerMessage>,
    #[schema(nullable = false)]
    pub reopened: Option<Reopened>,
    #[serde(flatten)]
    pub resolution: Resolution,
}

/// The part of an event that erasure removes.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EventText {
    pub brief: Option<Arc<Brief>>,
    #[serde(rename = "words")]
    pub fields: Option<Box<TextFields>>,
}

impl From<TextFields> for EventText {
    fn from(fields: TextFields) -> Self {
        Self { brief: None, fields: (fields != TextFields::default()).then(|| Box::new(fields)) }
    }
}
