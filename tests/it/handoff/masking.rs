//! A pasted secret goes no further than the request.

use serde_json::json;

use crate::{
    deliveries::{app, receiver::Receiver},
    support::{handoff, with},
};

#[tokio::test]
async fn a_secret_in_tool_errors_reaches_neither_the_ticket_nor_a_webhook() {
    let (app, receiver) = (app().await, Receiver::start().await);
    receiver.subscribe(&app.admin, json!({})).await;
    let secret = "q7Rw".repeat(8);
    let body = |id, error| with(handoff(id), json!({"/context": {"tool_errors": [error]}}));

    let as_object = json!({"headers": {"x-api-key": secret}});
    app.agent.hand_off("refunds", body("T-2", as_object)).await.refused(422, "invalid_packet");
    let as_text = json!(format!("401 with Authorization: Bearer {secret}"));
    let answer = app.agent.hand_off("refunds", body("T-1", as_text)).await.expect(201);
    assert!(super::names(&answer["handoff"]["warnings"], "/context/tool_errors", "masked"), "{answer}");

    for shown in [app.admin.ticket("T-1").await.to_string(), receiver.accepted("T-1").await.text] {
        assert!(shown.contains("Bearer [masked]") && !shown.contains(&secret), "{shown}");
    }
    assert!(!app.database.dump().contains(&secret));
}
