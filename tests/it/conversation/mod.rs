//! The conversation after the first handoff: whatever happens next, somebody can answer and knows it.

mod clock;
mod customer;
mod privacy;
mod property;
mod repeats;
mod rescue;
mod settings;

use serde_json::{Value, json};

use crate::support::{App, handoff, with};

/// A handoff whose next action is refused, and whose other fields pass.
pub fn vague(ticket_id: &str) -> Value {
    let changes = json!({"/packet/next_action": "Please advise.", "/context/promised": ["An answer today"]});
    with(handoff(ticket_id), changes)
}

/// Due timers fire before any command, and a comment changes nothing else.
async fn after_timers(app: &App, ticket_id: &str) -> Value {
    app.admin.act(ticket_id, "feedback", json!({"comment": "Looked at."})).await.expect(200)
}

#[track_caller]
fn assert_in_order(text: &str, phrases: &[&str]) {
    phrases.iter().fold(text, |rest, phrase| rest.split_once(phrase).unwrap_or_else(|| panic!("{phrase}: {text}")).1);
}
