use chrono::TimeDelta;
use serde_json::{Value, json};

use super::after_timers;
use crate::support::{App, handoff};

#[tokio::test]
async fn the_second_of_two_people_is_told_what_the_first_did() {
    let app = App::start().await;
    app.admin.desk("billing", json!({})).await;
    let (early, late) = (app.admin.new_key("early", "helpdesk", &[]).await, &app.helpdesk);
    let changes = [
        ("claim", json!({}), "early claimed it"),
        ("transfer", json!({"desk": "billing"}), "early transferred it"),
        ("resolve", json!({"summary": "Refunded."}), "early resolved it"),
        ("hand-back", json!({"note": "Yours."}), "early handed it back"),
        ("feedback", json!({"usable": true}), "early gave a verdict"),
    ];
    let others = [("messages", json!({"kind": "reply", "body": "Hi."})), ("pause", json!({})), ("reopen", json!({}))];
    for (id, body, told) in &changes {
        let seen = app.agent.hand_off("refunds", handoff(id)).await.expect(201)["version"].clone();
        let on_seen = |body: &Value| crate::support::with(body.clone(), json!({"/version": seen}));
        let changed = early.act(id, id, on_seen(body)).await.expect(200);
        for (command, body) in changes.iter().map(|(command, body, _)| (*command, body.clone())).chain(others.clone()) {
            let refusal = late.act(id, command, on_seen(&body)).await.refused(409, "stale_version");
            assert!(refusal["detail"].as_str().unwrap().contains(told), "{refusal}");
        }
        assert_eq!(late.ticket(id).await, changed);
    }
}

#[tokio::test]
async fn warnings_notes_and_refused_writes_leave_a_version_good() {
    let app = App::start().await;
    let seen = app.agent.hand_off("refunds", handoff("T-1")).await.expect(201)["version"].as_i64().unwrap();
    app.agent.reply("T-1", "Late.").await.refused(409, "human_took_over");
    app.helpdesk.act("T-1", "messages", json!({"kind": "note", "body": "Looking."})).await.expect(201);
    app.advance(TimeDelta::days(2));
    assert_eq!(after_timers(&app, "T-1").await["version"], seen + 5);
    app.helpdesk.act("T-1", "claim", json!({"version": seen + 6})).await.refused(409, "stale_version");
    app.helpdesk.act("T-1", "claim", json!({"version": "soon"})).await.refused(422, "invalid_request");
    app.helpdesk.act("T-1", "claim", json!({"version": seen})).await.expect(200);
}

#[tokio::test]
async fn a_late_repeat_changes_nothing_even_if_the_first_made_no_event() {
    let app = App::start().await;
    let under = |command: &str| format!("/v1/tickets/T-1/{command}");
    let hand_back = json!({"note": "Yours.", "version": 2});
    app.agent.keyed("in", &under("inbound"), json!({"body": "Hello."})).await.expect(200);
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    app.agent.keyed("replay", "/v1/desks/refunds/handoffs", handoff("T-1")).await.expect(200);
    app.helpdesk.keyed("no-op", &under("reopen"), json!({})).await.expect(200);
    app.helpdesk.keyed("back", &under("hand-back"), hand_back.clone()).await.expect(200);
    app.agent.keyed("replay", "/v1/desks/refunds/handoffs", handoff("T-1")).await.refused(409, "idempotency_conflict");
    app.helpdesk.act("T-1", "claim", json!({"assignee": "second shift"})).await.expect(200);
    let resolved = app.helpdesk.act("T-1", "resolve", json!({})).await.expect(200);

    app.advance(TimeDelta::days(400));
    app.agent.keyed("in", &under("inbound"), json!({"body": "Hello."})).await.expect(200);
    app.helpdesk.keyed("no-op", &under("reopen"), json!({})).await.expect(200);
    app.helpdesk.keyed("back", &under("hand-back"), hand_back).await.expect(200);
    assert_eq!(app.helpdesk.ticket("T-1").await, resolved);
}

#[tokio::test]
async fn the_retry_of_a_stored_reply_says_so_and_is_no_refused_write() {
    let app = App::start().await;
    let reply = async |key| {
        app.agent.keyed(key, "/v1/tickets/T-1/messages", json!({"kind": "reply", "body": "Checking."})).await
    };
    reply("1").await.expect(201);
    let claimed = app.helpdesk.act("T-1", "claim", json!({})).await.expect(200);
    let retry = reply("1").await.refused(409, "human_took_over");
    assert_eq!((&retry["recorded"], &retry["agent_must_stop"]), (&json!(true), &json!(true)));
    assert!(retry["detail"].as_str().unwrap().contains("reply was recorded"));
    assert_eq!(app.helpdesk.ticket("T-1").await, claimed);

    assert_eq!(reply("2").await.refused(409, "human_took_over")["recorded"], Value::Null);
    assert_eq!(app.helpdesk.get("/v1/scorecard").await.expect(200)["writes_refused"], 1);
}

#[tokio::test]
async fn after_a_specialists_resolve_a_new_key_makes_a_new_handoff() {
    let app = App::start().await;
    app.admin.desk("orders", json!({"kind": "agent", "sla": {"escalate_to": "refunds"}})).await;
    let specialist = app.admin.new_key("specialist", "agent", &["orders"]).await;
    let send = async |key| app.agent.keyed(key, "/v1/desks/orders/handoffs", handoff("T-1")).await;
    let first = send("1").await.expect(201);
    specialist.act("T-1", "resolve", json!({})).await.expect(200);
    assert_eq!(send("1").await.expect(200)["status"], "resolved");
    assert_eq!(app.agent.hand_off("orders", handoff("T-1")).await.expect(200)["status"], "resolved");
    assert_ne!(send("2").await.expect(201)["handoff"]["id"], first["handoff"]["id"]);
}
