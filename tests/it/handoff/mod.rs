//! An agent's visit: what it may send, what it is told, and what the person then reads.

mod bodies;
mod doubts;
mod errors;
mod evidence;
mod forms;
mod masking;
mod notes;
mod outcomes;
mod properties;
mod refusals;
mod writes;

use reqwest::Method;
use serde_json::Value;

use crate::support::{Answer, App, Client, handoff, with};

const HANDOFFS: &str = "/v1/desks/refunds/handoffs";

/// Hands a new ticket off with a good body that has `changes` applied.
async fn send(app: &App, changes: &Value) -> Answer {
    app.agent.hand_off("refunds", with(handoff(&format!("T-{}", uuid::Uuid::now_v7())), changes.clone())).await
}

async fn post_bytes(client: &Client, path: &str, body: impl Into<Vec<u8>>) -> Answer {
    Answer::of(client.request(Method::POST, path).body(body.into())).await
}

async fn post_with_key(client: &Client, path: &str, key: &str, body: &Value) -> Answer {
    Answer::of(client.request(Method::POST, path).header("Idempotency-Key", key).json(body)).await
}

fn rows(table: &Value) -> &[Value] {
    table.as_array().unwrap_or_else(|| panic!("{table} is no list"))
}

/// Whether a list of errors or warnings has this code, at the pointer or below it.
fn names(findings: &Value, pointer: &str, code: &str) -> bool {
    let is_under = |found: &Value| format!("{}/", found.as_str().unwrap()).starts_with(&format!("{pointer}/"));
    rows(findings).iter().any(|finding| finding["code"] == code && is_under(&finding["pointer"]))
}

#[track_caller]
fn assert_holds(ticket: &Value, expected: &Value) {
    for (pointer, value) in expected.as_object().into_iter().flatten() {
        assert_eq!(ticket.pointer(pointer).unwrap_or(&Value::Null), value, "{pointer} of {ticket}");
    }
}
