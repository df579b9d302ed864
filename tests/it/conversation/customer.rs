use chrono::TimeDelta;
use serde_json::{Value, json};

use super::{after_timers, assert_in_order};
use crate::support::{App, handoff, time};

#[tokio::test]
async fn a_message_while_queued_is_an_event_a_mark_and_the_top_of_the_note() {
    let app = App::start().await;
    let first = json!({"body": "Refund me.", "customer": "c-7", "thread_url": "https://mail.example/t/1"});
    let first = app.agent.act("T-1", "inbound", first).await.expect(200);
    assert_eq!((&first["agent_must_stop"], &first["epoch"]), (&json!(false), &json!(0)));
    app.agent.reply("T-1", "Checking.").await.expect(201);
    let seen = app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    assert_eq!(seen["unanswered_since"], Value::Null);

    let answer = app.agent.inbound("T-1", "Stop, do not refund.").await;
    assert_eq!((&answer["agent_must_stop"], &answer["epoch"]), (&json!(true), &json!(1)));
    app.agent.inbound("T-1", "Did you get that?").await;
    let ticket = app.helpdesk.ticket("T-1").await;
    assert_eq!(ticket["unanswered_since"], answer["last_customer_message"]["at"]);
    assert_eq!(
        (&ticket["customer"], &ticket["context"]["thread_url"]),
        (&json!("c-7"), &json!("https://mail.example/t/1"))
    );
    assert_in_order(&app.helpdesk.note("T-1").await, &["has waited", "Did you get that?", "Finish line"]);
    assert_eq!(app.helpdesk.history("T-1").await[3]["data"]["body"], "Stop, do not refund.");

    let refusal = app.helpdesk.act("T-1", "resolve", json!({"version": seen["version"]})).await;
    assert!(refusal.refused(409, "stale_version")["detail"].as_str().unwrap().contains("the customer wrote"));
    app.helpdesk.act("T-1", "messages", json!({"kind": "note", "body": "Seen."})).await.expect(201);
    assert_ne!(app.helpdesk.ticket("T-1").await["unanswered_since"], Value::Null);
    assert_eq!(app.helpdesk.reply("T-1", "Nothing was refunded.").await.expect(201)["unanswered_since"], Value::Null);
}

#[tokio::test]
async fn a_message_that_is_reported_late_or_without_text_hides_no_newer_one() {
    let app = App::start().await;
    let (now, minute) = (app.clock.now(), TimeDelta::minutes(1));
    app.agent.act("T-1", "inbound", json!({"body": "Second.", "at": now - minute})).await.expect(200);
    app.agent.act("T-1", "inbound", json!({"at": now - minute})).await.expect(200);
    let ticket = app.agent.act("T-1", "inbound", json!({"body": "First.", "at": now - minute * 2})).await.expect(200);
    assert_eq!(ticket["last_customer_message"]["body"], "Second.");
    assert_eq!(time(&ticket["unanswered_since"]), now - minute * 2);

    app.agent.reply("T-1", "Answered.").await.expect(201);
    let late = app.agent.act("T-1", "inbound", json!({"at": now - minute})).await.expect(200);
    assert_eq!(late["unanswered_since"], Value::Null);
    let future = app.agent.act("T-1", "inbound", json!({"at": now + TimeDelta::days(1)})).await.expect(200);
    assert!(time(&future["unanswered_since"]) <= app.clock.now());
    assert_eq!(future["last_customer_message"]["body"], Value::Null);
}

#[tokio::test]
async fn a_returning_customer_reopens_with_the_resolution_in_front() {
    let app = App::start().await;
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    let resolution = json!({"summary": "Refunded 740.", "actions_taken": ["refund R-9"]});
    let resolved = app.helpdesk.act("T-1", "resolve", resolution.clone()).await.expect(200);
    assert!(time(&resolved["resolved_at"]) <= app.clock.now());

    assert_eq!(app.agent.inbound("T-1", "Where is it?").await["reopened"]["resolution"], Value::Null);
    let ticket = app.helpdesk.ticket("T-1").await;
    assert_eq!((&ticket["status"], &ticket["resolved_at"]), (&json!("queued"), &Value::Null));
    assert_eq!(ticket["reopened"]["resolution"], resolution);
    let order = ["Reopened", "Refunded 740.", "refund R-9", "Where is it?", "Approve the exception"];
    assert_in_order(&app.helpdesk.note("T-1").await, &order);
    let event = app.helpdesk.history("T-1").await.pop().unwrap();
    assert_eq!((&event["type"], &event["data"]["reopened"]["resolution"]), (&json!("ticket.reopened"), &resolution));

    let back = app.helpdesk.act("T-1", "hand-back", json!({"note": "Say it is on its way."})).await.expect(200);
    assert_eq!(back["reopened"]["resolution"], resolution);
    assert_eq!(app.agent.hand_off("refunds", handoff("T-1")).await.expect(201)["reopened"], Value::Null);
}

#[tokio::test]
async fn a_resolved_chat_is_released_also_if_the_setting_came_later() {
    let app = App::start().await;
    for id in ["quiet", "reopened", "open"] {
        app.agent.hand_off("refunds", handoff(id)).await.expect(201);
    }
    for id in ["quiet", "reopened"] {
        app.helpdesk.act(id, "resolve", json!({})).await.expect(200);
    }
    app.admin.desk("refunds", json!({"release_after": "2h"})).await;
    app.advance(TimeDelta::minutes(119));
    app.agent.inbound("reopened", "One more thing.").await;
    assert_eq!(after_timers(&app, "quiet").await["human_took_over"], true);

    app.advance(TimeDelta::minutes(2));
    app.helpdesk.ticket_once("quiet", "/human_took_over", false).await;
    let event = app.helpdesk.history("quiet").await.pop().unwrap();
    assert_eq!((&event["type"], &event["data"]["released"]), (&json!("ticket.handed_back"), &json!(true)));
    assert_eq!(app.agent.inbound("quiet", "A new question.").await["agent_must_stop"], false);
    for id in ["reopened", "open"] {
        assert_eq!(after_timers(&app, id).await["human_took_over"], true);
    }
}

#[tokio::test]
async fn a_customer_whom_no_agent_answers_reaches_the_default_desk() {
    let app = App::start().await;
    app.admin.desk("general", json!({"default": true, "unanswered_after": "15m"})).await;
    for id in ["ignored", "answered", "resolved", "handed-back"] {
        app.agent.inbound(id, "Hello?").await;
    }
    app.agent.reply("answered", "Hello.").await.expect(201);
    app.agent.act("resolved", "resolve", json!({})).await.expect(200);
    app.agent.hand_off("refunds", handoff("handed-back")).await.expect(201);
    app.advance(TimeDelta::minutes(14));
    app.agent.inbound("ignored", "Anyone there?").await;
    app.helpdesk.act("handed-back", "hand-back", json!({"note": "Yours."})).await.expect(200);

    app.advance(TimeDelta::minutes(2));
    let ticket = app.helpdesk.ticket_once("ignored", "/owner/desk", "general").await;
    assert_eq!((&ticket["status"], &ticket["sla"]["state"]), (&json!("queued"), &json!("running")));
    assert_in_order(&app.helpdesk.note("ignored").await, &["the agent has not replied", "Anyone there?"]);
    for id in ["answered", "resolved", "handed-back"] {
        assert_eq!(after_timers(&app, id).await["human_took_over"], false, "{id}");
    }
    app.advance(TimeDelta::minutes(14));
    app.helpdesk.ticket_once("handed-back", "/owner/desk", "general").await;
}
