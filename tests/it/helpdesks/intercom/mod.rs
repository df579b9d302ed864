//! What is particular to the Intercom connector, end to end against a simulator.

mod reading;
mod saving;
mod simulator;
mod workspace;
mod writing;

use serde_json::{Value, json};
pub use simulator::Intercom;
use workspace::Workspace;

use super::{Screen, id};

type Connected = super::Connected<Intercom>;

impl Connected {
    /// Like `act`, for what only Intercom has.
    async fn happen(&self, ticket: u64, work: impl FnOnce(&mut Workspace)) -> (Value, Screen) {
        self.helpdesk.with(work);
        self.both(ticket).await
    }

    async fn count(&self, ticket: u64, event_type: &str) -> usize {
        self.app.admin.event_types(&id(ticket)).await.iter().filter(|found| *found == event_type).count()
    }

    async fn hand_back(&self, ticket: u64) -> (Value, Screen) {
        self.app.helpdesk.act(&id(ticket), "hand-back", json!({"note": "Carry on."})).await.expect(200);
        self.both(ticket).await
    }

    fn part_types(&self, ticket: u64) -> Vec<Value> {
        self.helpdesk
            .with(|workspace| workspace.get(ticket).parts.iter().map(|part| part["part_type"].clone()).collect())
    }
}
