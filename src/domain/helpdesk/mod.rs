//! A helpdesk's ticket, in types that all connectors share. The rules that sync it with handoffd's ticket are in
//! `ticket/helpdesk_*.rs`.

mod text;

use chrono::SubsecRound;
use serde::{Deserialize, Serialize};
pub use text::{EchoHash, echo_hash, plain_text};
use uuid::Uuid;

use super::{
    DateTime,
    input::{MAX_NAME, MAX_TEXT_BYTES},
    masking,
};

/// What one read of a helpdesk's ticket found.
#[derive(Clone, Debug)]
pub struct Conversation {
    pub state: RemoteState,
    /// Oldest first.
    pub messages: Vec<RemoteMessage>,
    /// When the ticket last changed, at the helpdesk's own precision. Zendesk's conditional write sends this time back.
    pub updated_at: DateTime,
    /// Why the helpdesk accepts no replies on this ticket, if it accepts none. Zendesk's messaging tickets are an
    /// example.
    pub cannot_reply_reason: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteState {
    pub status: RemoteStatus,
    pub assignee: Assignee,
    pub team: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RemoteStatus {
    /// In a queue that only bots work from, such as Chatwoot's `pending`.
    WithBot,
    Open,
    /// Set aside until the customer writes or a time comes.
    Snoozed {
        until: Option<DateTime>,
    },
    /// Resolved, but able to reopen. `by_person` is `None` if the helpdesk does not say who resolved the ticket.
    Resolved {
        by_person: Option<bool>,
    },
    /// Closed for good: the helpdesk accepts no more changes.
    Closed,
    /// Closed by a merge. `into` is the ticket that continues the conversation, if the helpdesk names it.
    Merged {
        into: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assignee {
    Nobody,
    Person(Person),
    /// A bot, an AI agent's user or the connector's own user. `id` is set if tickets can be assigned back to it.
    Bot {
        id: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Person {
    /// Empty for someone who wrote from outside the helpdesk, such as a paired phone.
    pub id: String,
    pub name: String,
}

/// Who wrote a message. Connectors drop messages from anyone else, such as a trigger or a third party.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Author {
    Customer,
    /// One of the helpdesk's staff.
    Person(Person),
    /// An AI agent's user, a bot, or the connector's own user.
    Bot,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RemoteMessage {
    /// The message has the same id in a callback and in every read, so duplicates can be dropped.
    pub id: String,
    pub at: DateTime,
    pub author: Author,
    /// A note, which the customer does not see.
    pub is_private: bool,
    /// Without markup; see `plain_text`.
    pub body: String,
    /// handoffd's id for a relayed reply, if the helpdesk stores it.
    pub relay_id: Option<Uuid>,
}

/// Where to put a ticket in the helpdesk. The connector writes only the parts that differ.
#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    /// Open, in people's queues, and assigned to no bot.
    People {
        /// `None` leaves the team unchanged.
        team: Option<String>,
        /// Whether to unassign the person who has the ticket. If this is false, they must stay assigned.
        unassign: bool,
    },
    /// Back with the bot, and assigned to no person. `user` and `team` apply if the helpdesk routes to its bot by them.
    Bot { user: Option<String>, team: Option<String> },
}

impl RemoteState {
    pub fn person(&self) -> Option<&Person> {
        match &self.assignee {
            Assignee::Person(person) => Some(person),
            Assignee::Nobody | Assignee::Bot { .. } => None,
        }
    }

    pub fn is_resolved(&self) -> bool {
        matches!(self.status, RemoteStatus::Resolved { .. }) || self.is_closed()
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.status, RemoteStatus::Closed | RemoteStatus::Merged { .. })
    }

    /// Whether the ticket is open but left to a bot, and so does not appear in people's queues.
    pub fn is_with_bot(&self) -> bool {
        !self.is_resolved() && (self.status == RemoteStatus::WithBot || matches!(self.assignee, Assignee::Bot { .. }))
    }
}

impl Person {
    fn clean(&mut self) {
        self.name = self.name.trim().chars().filter(|c| !c.is_control()).take(MAX_NAME).collect();
    }
}

impl Conversation {
    /// Applies the limits for other input to everything but `messages`. Data from a helpdesk cannot be refused, so it
    /// is repaired instead.
    pub fn clean_state(&mut self) {
        self.updated_at = self.updated_at.trunc_subsecs(6);
        if let Assignee::Person(person) = &mut self.state.assignee {
            person.clean();
        }
    }
}

impl RemoteMessage {
    /// Masks the text, and truncates it to the limits for other input.
    pub fn clean(&mut self) {
        self.body = masking::mask(&self.body).as_ref().unwrap_or(&self.body).replace('\0', "\u{fffd}");
        self.body.truncate(self.body.floor_char_boundary(MAX_TEXT_BYTES));
        self.at = self.at.trunc_subsecs(6);
        if let Author::Person(person) = &mut self.author {
            person.clean();
        }
    }
}
