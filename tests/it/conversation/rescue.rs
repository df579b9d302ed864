use chrono::TimeDelta;
use serde_json::{Value, json};

use super::{after_timers, assert_in_order, vague};
use crate::support::{App, handoff, with};

async fn refuse(app: &App, desk: &str, body: Value) {
    app.agent.hand_off(desk, body).await.refused(422, "invalid_packet");
}

#[tokio::test]
async fn an_agent_that_crashes_after_a_refusal_is_rescued_with_what_passed() {
    let app = App::start().await;
    app.agent.inbound("T-1", "I want 740 back.").await;
    refuse(&app, "refunds", vague("T-1")).await;
    let event = app.helpdesk.history("T-1").await.pop().unwrap();
    let fault = json!([{"pointer": "/packet/next_action", "code": "vague_action", "value": "Please advise."}]);
    assert_eq!((&event["type"], &event["data"]["refused"]["faults"]), (&json!("handoff.refused"), &fault));

    app.advance(TimeDelta::minutes(9));
    app.agent.reply("T-1", "I have transferred you.").await.expect(201);
    app.advance(TimeDelta::minutes(9));
    assert_eq!(after_timers(&app, "T-1").await["status"], "with_agent");
    app.advance(TimeDelta::minutes(2));
    let ticket = app.helpdesk.ticket_once("T-1", "/owner/desk", "refunds").await;
    assert_eq!(
        (&ticket["handoff"]["give_up"]["rescued"], &ticket["handoff"]["from"]),
        (&json!(true), &json!("inbox-agent"))
    );
    assert_eq!(ticket["sla"]["state"], "running");
    let note = app.helpdesk.note("T-1").await;
    let order =
        ["Refund posted", "order 9f3c", "refund above 200", "names no step", "I want 740 back.", "An answer today"];
    assert_in_order(&note, &order);
    assert!(!note.contains("packet.") && !note.contains("vague_action"), "{note}");

    app.agent.hand_off("refunds", handoff("T-1")).await.refused(409, "human_took_over");
    let score = app.helpdesk.get("/v1/scorecard?agent=inbox-agent").await.expect(200);
    assert_eq!([&score["rescued"], &score["gave_up"], &score["handoffs"]], [1, 1, 0]);
}

#[tokio::test]
async fn nothing_is_rescued_that_was_settled_or_never_asked_for() {
    let app = App::start().await;
    app.admin.desk("legal", json!({"needs_consent": true})).await;
    app.admin.desk("patient", json!({"rescue_after": "Never"})).await;
    for id in ["repaired", "resolved", "claimed"] {
        refuse(&app, "refunds", vague(id)).await;
    }
    app.agent.hand_off("refunds", handoff("repaired")).await.expect(201);
    app.agent.act("resolved", "resolve", json!({})).await.expect(200);
    app.helpdesk.act("claimed", "claim", json!({})).await.expect(200);
    for id in ["repaired", "claimed"] {
        app.helpdesk.act(id, "hand-back", json!({"note": "Yours."})).await.expect(200);
    }
    refuse(&app, "legal", vague("no-consent")).await;
    refuse(&app, "patient", vague("never")).await;
    refuse(&app, "refunds", vague("{{ticket}}")).await;
    app.agent.post("/v1/desks/refunds/handoffs?dry_run=true", vague("dry")).await.refused(422, "invalid_packet");

    app.advance(TimeDelta::hours(2));
    for id in ["repaired", "resolved", "claimed", "no-consent", "never"] {
        assert_eq!(after_timers(&app, id).await["human_took_over"], false, "{id}");
    }
    assert_eq!(app.database.count("select count(*) from tickets").await, 5);
    assert!(!json!(app.admin.history("no-consent").await).to_string().contains("9f3c"));
}

#[tokio::test]
async fn a_rescue_ends_at_a_human_desk_that_exists() {
    let app = App::start().await;
    app.admin.desk("orders", json!({"kind": "agent", "rescue_after": "1m", "sla": {"escalate_to": "refunds"}})).await;
    app.admin.desk("general", json!({"default": true})).await;
    app.admin.desk("closing", json!({"rescue_after": "1m"})).await;
    refuse(&app, "orders", vague("T-1")).await;
    refuse(&app, "closing", vague("T-2")).await;
    app.admin.delete("/v1/desks/closing").await.expect(204);
    app.advance(TimeDelta::minutes(2));
    app.helpdesk.ticket_once("T-1", "/owner/desk", "refunds").await;
    app.helpdesk.ticket_once("T-2", "/owner/desk", "general").await;
}

#[tokio::test]
async fn a_looping_agent_and_customer_neither_grow_the_ticket_nor_put_off_the_rescue() {
    let app = App::start().await;
    let mut sizes = Vec::new();
    for round in 0..59 {
        app.agent.inbound("T-1", &"Hello? ".repeat(round + 1)).await;
        refuse(&app, "refunds", with(vague("T-1"), json!({"/context/asked": format!("Try {round}")}))).await;
        sizes.push(app.database.count("select length(state)::bigint from tickets").await);
        app.advance(TimeDelta::minutes(1));
    }
    assert!(sizes[58] <= sizes[1] + 8, "{sizes:?}");
    assert_eq!(app.helpdesk.event_types("T-1").await.iter().filter(|kind| *kind == "handoff.refused").count(), 20);
    app.advance(TimeDelta::minutes(1));
    app.helpdesk.ticket_once("T-1", "/handoff/give_up/rescued", true).await;
}

#[tokio::test]
async fn an_agents_own_give_up_shows_what_passed_and_may_leave_the_desk_out() {
    let app = App::start().await;
    app.agent.inbound("T-1", "I want 740 back.").await;
    refuse(&app, "refunds", vague("T-1")).await;
    let give_up = json!({"detail": "Refused three times."});
    let refusal = app.agent.act("T-1", "give-up", give_up.clone()).await.refused(422, "invalid_request");
    assert_eq!(refusal["errors"][0]["pointer"], "/desk");

    app.admin.desk("general", json!({"default": true, "customer_notice": "One moment."})).await;
    let ticket = app.agent.act("T-1", "give-up", give_up).await.expect(200);
    assert_eq!((&ticket["owner"]["desk"], &ticket["customer_notice"]), (&json!("general"), &json!("One moment.")));
    assert_eq!(ticket["handoff"]["give_up"]["rescued"], Value::Null);
    let data = &app.helpdesk.history("T-1").await.pop().unwrap()["data"];
    assert_eq!(data["give_up"]["refused"]["evidence_ids"][0]["id"], "INV-441");
    assert_eq!(data["last_customer_message"]["body"], "I want 740 back.");
}

#[tokio::test]
async fn a_give_up_goes_to_the_human_desk_of_its_tool_and_no_tool_gets_it_refused() {
    let app = App::start().await;
    app.admin.desk("general", json!({"default": true})).await;
    app.admin.desk("second-line", json!({})).await;
    app.admin.desk("order-bot", json!({"kind": "agent", "sla": {"escalate_to": "refunds"}})).await;
    app.admin.desk("closed", json!({})).await;
    app.admin.delete("/v1/desks/closed").await.expect(204);
    let cases = [
        (json!({"tool": "transfer_to_second_line"}), "second-line"),
        (json!({"tool": "transfer_to_second_line", "desk": "refunds"}), "refunds"),
        (json!({"tool": "transfer_to_order_bot"}), "general"),
        (json!({"tool": "transfer_to_closed"}), "general"),
        (json!({"tool": "transfer_to_\n\0".repeat(500)}), "general"),
        (json!({"tool": {"name": 7}}), "general"),
    ];
    for (number, (body, desk)) in cases.into_iter().enumerate() {
        let body = with(body, json!({"/detail": "Refused three times."}));
        let ticket = app.agent.act(&format!("T-{number}"), "give-up", body).await.expect(200);
        assert_eq!(ticket["owner"]["desk"], desk, "{number}");
    }
}

#[tokio::test]
async fn a_handoff_with_no_ticket_id_hears_of_every_fault_and_is_counted_but_starts_no_ticket() {
    let app = App::start().await;
    app.admin.desk("clinic", json!({"needs_consent": true})).await;
    let body = with(vague("T-1"), json!({"/ticket_id": null}));
    let refusal = app.agent.hand_off("clinic", body.clone()).await.refused(422, "invalid_packet");
    let pointers: Vec<_> = refusal["errors"].as_array().unwrap().iter().map(|fault| &fault["pointer"]).collect();
    assert_eq!(pointers, ["/ticket_id", "/packet/next_action", "/consent"]);
    app.agent.hand_off("nowhere", body.clone()).await.refused(404, "unknown_desk");
    app.helpdesk.hand_off("clinic", body).await.refused(403, "forbidden");

    assert_eq!(app.admin.get("/v1/scorecard").await.expect(200)["packets_refused"], 1);
    assert_eq!(app.admin.get("/v1/events").await.expect(200)["data"], json!([]));
}
