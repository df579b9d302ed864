//! Clients for the helpdesks' APIs. Each one reads a ticket, writes an update and parses a callback (the helpdesk's
//! webhook). `domain` decides what to do when the helpdesk and handoffd disagree about a ticket.

mod api;
mod chatwoot;
mod intercom;
mod signature;
mod zendesk;

use async_trait::async_trait;
use reqwest::header::HeaderMap;
use serde_json::Value;
use uuid::Uuid;

use super::{CallError, Outbound};
use crate::{
    domain::{
        DateTime,
        helpdesk::{Conversation, Placement, RemoteMessage},
        target::{Connector, HelpdeskKind},
    },
    render::note::Note,
};

/// What to write to a ticket. Notes are written before the placement, so that people who are notified of the assignment
/// can already read them.
pub struct TicketUpdate {
    /// Private notes, each with a marker to append. A later read finds the marker, so the note is not written twice.
    pub notes: Vec<(Note, String)>,
    pub placement: Option<Placement>,
}

/// A parsed webhook from the helpdesk, which says that a ticket has changed.
pub struct Callback {
    /// The helpdesk's own id for the ticket.
    pub ticket: String,
    /// The messages in the payload. They are applied even if the helpdesk cannot be read, or a read does not list them.
    pub messages: Vec<RemoteMessage>,
    /// Whether the callback reports only these messages, and no change of status or assignee.
    pub is_only_messages: bool,
}

/// In every method, `ticket` is the helpdesk's own id for the ticket, and `seen` is the result of a recent `read`. A
/// write that fails because the ticket has changed since that read returns `RetryPolicy::ReadAgain`.
#[async_trait]
pub trait Helpdesk: Send + Sync {
    /// Checks the credentials, each mapped team and `reply_as`. Returns the id of the user that the credentials act as.
    async fn check(&self) -> Result<String, CallError>;

    /// Reads the ticket's state and its messages from `since` on. Older messages may be included.
    async fn read(&self, ticket: &str, since: DateTime) -> Result<Conversation, CallError>;

    async fn write(&self, ticket: &str, seen: &Conversation, change: &TicketUpdate) -> Result<(), CallError>;

    /// Sends `body` to the customer as the `reply_as` user, exactly as it is written, in one request.
    async fn reply(&self, ticket: &str, seen: &Conversation, id: Uuid, body: &str) -> Result<(), CallError>;

    /// Whether a callback has a valid signature.
    fn is_signed(&self, secret: &[u8], headers: &HeaderMap, body: &[u8]) -> bool;

    /// Parses a callback. Returns `None` if it concerns no ticket of this connector's account, or could change nothing.
    fn read_callback(&self, body: &Value) -> Option<Callback>;
}

/// The client for the connector's kind of helpdesk.
pub fn client_for(connector: Connector, outbound: Outbound) -> Box<dyn Helpdesk> {
    let api = api::HelpdeskApi { connector, outbound };
    match api.connector.settings.kind {
        HelpdeskKind::Zendesk => Box::new(zendesk::Zendesk::new(api)),
        HelpdeskKind::Intercom => Box::new(intercom::Intercom::new(api)),
        HelpdeskKind::Chatwoot => Box::new(chatwoot::Chatwoot::new(api)),
    }
}
