//! What is particular to the Chatwoot connector.

mod reading;
mod replies;
mod saving;
mod simulator;
mod writing;

use serde_json::{Value, json};
pub use simulator::Chatwoot;
use simulator::Message;

use super::{Connected, id, simulator::Simulator};

type Run = Connected<Chatwoot>;

impl Run {
    fn add(&self, ticket: u64, message: Message) {
        self.helpdesk.account().add(ticket, message);
    }

    /// Loses the callbacks so far, and has the connector read the conversation instead.
    async fn read_only(&self, ticket: u64) {
        self.helpdesk.take_callbacks();
        self.helpdesk.account().callbacks.push(json!({"event": "conversation_status_changed", "id": ticket}));
        self.settle().await;
    }

    async fn status(&self, ticket: u64) -> Value {
        self.both(ticket).await.0["status"].clone()
    }

    async fn count(&self, ticket: u64, kind: &str) -> usize {
        self.app.admin.event_types(&id(ticket)).await.iter().filter(|event| *event == kind).count()
    }
}
