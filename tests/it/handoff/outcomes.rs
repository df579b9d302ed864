//! The order of a handoff's outcomes: replay, the lock, epochs, idempotency keys; and the dry run.

use serde_json::{Value, json};

use super::{HANDOFFS, assert_holds, post_bytes, post_with_key};
use crate::support::{App, handoff, with};

#[tokio::test]
async fn outcomes_come_in_order() {
    let app = App::start().await;
    let good = handoff("T-1");
    let faulty = with(good.clone(), json!({"/packet/next_action": "TBD"}));
    let stale = with(faulty.clone(), json!({"/epoch": 0}));
    let post = async |key, body| post_with_key(&app.agent, HANDOFFS, key, body).await;

    post("k", &faulty).await.refused(422, "invalid_packet");
    post("k", &good).await.expect(201);
    assert_eq!(
        app.agent.hand_off("nowhere", stale.clone()).await.refused(404, "unknown_desk")["desks"],
        json!(["refunds"])
    );
    post("other", &good).await.expect(200);
    assert_eq!(post("k", &stale).await.refused(409, "human_took_over")["owner"]["desk"], "refunds");

    app.helpdesk.act("T-1", "hand-back", json!({"note": "Approved."})).await.expect(200);
    assert_eq!(post("k", &stale).await.refused(409, "stale_epoch")["agent_must_stop"], true);
    post("k", &faulty).await.refused(409, "idempotency_conflict");
    post("k", &good).await.refused(409, "idempotency_conflict");
    post("new", &faulty).await.refused(422, "invalid_packet");
    assert_eq!(post("new", &with(good.clone(), json!({"/epoch": 2}))).await.expect(201)["epoch"], 3);
}

#[tokio::test]
async fn a_replay_shows_the_ticket_as_it_is_now_and_adds_nothing() {
    let app = App::start().await;
    let first = app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    app.helpdesk.act("T-1", "claim", json!({})).await.expect(200);
    let mut reordered = with(handoff("T-1"), json!({"/toolCallId": "call_2"}));
    reordered.sort_all_objects();
    let again = post_bytes(&app.agent, HANDOFFS, format!("{reordered:#}")).await.expect(200);
    assert_holds(
        &again,
        &json!({"/status": "claimed", "/agent_must_stop": true, "/handoff": first["handoff"], "/sla/due_at": first["sla"]["due_at"]}),
    );
    assert!(again["customer_notice"].is_string());
    assert_eq!(app.helpdesk.event_types("T-1").await, ["handoff.created", "ticket.claimed"]);

    let other = app.admin.new_key("other", "agent", &[]).await;
    other.hand_off("refunds", handoff("T-1")).await.refused(409, "human_took_over");
}

#[tokio::test]
async fn an_idempotency_key_belongs_to_one_caller_and_ticket_and_a_blank_one_is_absent() {
    let app = App::start().await;
    let other = app.admin.new_key("other", "agent", &[]).await;
    for (caller, key, id) in [
        (&app.agent, "k", "T-1"),
        (&app.agent, "k", "T-2"),
        (&other, "k", "T-1"),
        (&other, "", "T-1"),
        (&other, "", "T-1"),
    ] {
        post_with_key(caller, HANDOFFS, key, &handoff(id)).await.expect(201);
        app.helpdesk.act(id, "hand-back", json!({"note": "Approved."})).await.expect(200);
    }
}

#[tokio::test]
async fn a_dry_run_shows_what_would_be_stored_and_stores_nothing() {
    let app = App::start().await;
    let path = format!("{HANDOFFS}?dry_run=true");
    let dry_run = post_with_key(&app.agent, &path, "k", &handoff("T-1")).await.expect(200);
    assert_holds(&dry_run, &json!({"/agent_must_stop": false, "/customer_notice": null}));
    app.agent.post(&path, with(handoff("T-1"), json!({"/packet/limits": {}}))).await.expect(422);
    assert_eq!(app.admin.all("/v1/events").await, Vec::<Value>::new());

    let stored = post_with_key(&app.agent, HANDOFFS, "k", &handoff("T-1")).await.expect(201);
    assert_eq!(stored["packet"], dry_run["packet"]);
    app.agent
        .post(&path, with(handoff("T-1"), json!({"/packet/limits": "none"})))
        .await
        .refused(409, "human_took_over");
    assert_eq!(app.helpdesk.event_types("T-1").await, ["handoff.created"]);
}
