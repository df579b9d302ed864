//! What is particular to Zendesk.

mod callbacks;
mod reading;
mod replies;
mod saving;
mod simulator;
mod writing;

use serde_json::{Value, json};
pub use simulator::{
    Zendesk,
    account::{BOT, STAFF},
};

use super::id;
use crate::support::handoff;

type Connected = super::Connected<Zendesk>;

impl Connected {
    /// Does not wait for the helpdesk.
    async fn start_handoff(&self, ticket: u64) {
        self.app.agent.hand_off("refunds", handoff(&id(ticket))).await.expect(201);
    }

    /// The ticket in handoffd, once an update in Zendesk has settled.
    async fn after_update(&self, ticket: u64, actor: i64, changes: Value) -> Value {
        self.helpdesk.update(ticket, actor, changes);
        self.both(ticket).await.0
    }

    async fn relay(&self, ticket: u64, text: &str) {
        let reply = json!({"kind": "reply", "body": text, "send": true});
        self.app.agent.act(&id(ticket), "messages", reply).await.expect(201);
    }

    async fn events_of_type(&self, ticket: u64, event_type: &str) -> usize {
        self.app.admin.event_types(&id(ticket)).await.iter().filter(|each| *each == event_type).count()
    }
}
