use chrono::TimeDelta;
use serde_json::{Value, json};

use super::after_timers;
use crate::support::{App, handoff, time, with};

#[tokio::test]
async fn an_answered_conversation_starts_afresh_after_a_long_silence() {
    let app = App::start().await;
    let created = app.clock.now();
    for id in ["answered", "ignored", "kept"] {
        app.agent.put(&format!("/v1/tickets/{id}"), json!({"finish_line": "Parcel found."})).await.expect(200);
    }
    for id in ["answered", "kept"] {
        app.agent.reply(id, "It arrives tomorrow.").await.expect(201);
    }
    app.advance(TimeDelta::days(30));
    let returned = app.agent.inbound("answered", "Now I want a refund.").await;
    let ticket = app.agent.hand_off("refunds", with(handoff("answered"), json!({"/opened_at": created}))).await;
    let ticket = ticket.expect(201);
    assert_eq!((&ticket["opened_at"], &ticket["sla"]["breached"]), (&returned["unanswered_since"], &json!(false)));
    assert_eq!(ticket["packet"]["finish_line"], handoff("")["packet"]["finish_line"]);
    assert_eq!(ticket["handoff"]["warnings"], json!([]));

    let kept = app.agent.hand_off("refunds", with(handoff("kept"), json!({"/packet/finish_line": null}))).await;
    assert_eq!(kept.expect(201)["packet"]["finish_line"], "Parcel found.");
    let ignored = app.agent.hand_off("refunds", handoff("ignored")).await.expect(201);
    assert_eq!(
        (&ignored["sla"]["breached"], &ignored["packet"]["finish_line"]),
        (&json!(true), &json!("Parcel found."))
    );
}

#[tokio::test]
async fn a_ticket_that_a_person_takes_gets_a_desk_and_a_clock() {
    let app = App::start().await;
    app.admin.desk("general", json!({"default": true})).await;
    app.admin.desk("legal", json!({"restricted": true})).await;
    app.admin.desk("leads", json!({})).await;
    app.admin.desk("orders", json!({"kind": "agent", "sla": {"escalate_to": "leads"}})).await;
    app.agent.hand_off("orders", handoff("specialist")).await.expect(201);
    for desk in ["refunds", "legal"] {
        app.agent.hand_off(desk, handoff(desk)).await.expect(201);
        app.admin.act(desk, "hand-back", json!({"note": "Yours."})).await.expect(200);
    }
    for (id, desk) in [("specialist", "leads"), ("refunds", "refunds"), ("legal", "general"), ("unseen", "general")] {
        let ticket = app.helpdesk.act(id, "claim", json!({})).await.expect(200);
        assert_eq!((&ticket["owner"]["desk"], &ticket["sla"]["state"]), (&json!(desk), &json!("running")), "{id}");
    }
    assert_eq!(app.helpdesk.reply("by-reply", "Hello.").await.expect(201)["owner"]["desk"], "general");

    let narrow = app.admin.new_key("lead", "helpdesk", &["leads"]).await;
    narrow.act("by-lead", "claim", json!({})).await.expect(200);
    assert_eq!(narrow.ticket("by-lead").await["owner"], json!({"desk": null, "assignee": "lead"}));
}

#[tokio::test]
async fn a_transfer_takes_the_earlier_deadline_running_or_paused() {
    let app = App::start().await;
    app.admin.desk("urgent", json!({"sla": {"within": "30m"}})).await;
    let left =
        |ticket: &Value| (time(&ticket["sla"]["due_at"]) - app.clock.now() + TimeDelta::seconds(30)).num_minutes();
    for id in ["running", "paused"] {
        app.agent.hand_off("refunds", handoff(id)).await.expect(201);
    }
    app.helpdesk.act("paused", "pause", json!({})).await.expect(200);
    app.advance(TimeDelta::hours(1));
    let moved = app.helpdesk.act("running", "transfer", json!({"desk": "urgent"})).await.expect(200);
    assert_eq!((left(&moved), &moved["sla"]["at_risk"]), (30, &json!(false)));
    assert_eq!(left(&app.helpdesk.act("running", "transfer", json!({"desk": "refunds"})).await.expect(200)), 30);

    let moved = app.helpdesk.act("paused", "transfer", json!({"desk": "urgent"})).await.expect(200);
    assert_eq!(moved["sla"]["state"], "paused");
    app.advance(TimeDelta::hours(5));
    assert_eq!(left(&app.helpdesk.act("paused", "resume", json!({})).await.expect(200)), 30);
}

#[tokio::test]
async fn escalation_follows_the_chain_while_nobody_has_the_ticket() {
    let app = App::start().await;
    app.admin.desk("third", json!({})).await;
    app.admin.desk("second", json!({"sla": {"within": "2h", "escalate_to": "third"}})).await;
    app.admin.desk("first", json!({"sla": {"within": "1h", "escalate_to": "second"}})).await;
    for id in ["ignored", "claimed"] {
        app.agent.hand_off("first", handoff(id)).await.expect(201);
    }
    app.advance(TimeDelta::minutes(61));
    app.helpdesk.ticket_once("ignored", "/owner/desk", "second").await;
    assert_eq!(app.helpdesk.act("claimed", "claim", json!({})).await.expect(200)["escalates_at"], Value::Null);
    app.advance(TimeDelta::minutes(119));
    assert_eq!(after_timers(&app, "ignored").await["owner"]["desk"], "second");
    app.advance(TimeDelta::minutes(2));
    assert_eq!(app.helpdesk.ticket_once("ignored", "/owner/desk", "third").await["sla"]["breached"], true);
    assert_eq!(app.helpdesk.event_types("ignored").await.iter().filter(|kind| *kind == "sla.breached").count(), 1);

    let queued = app.helpdesk.act("claimed", "transfer", json!({"assignee": null})).await.expect(200);
    assert_eq!((&queued["status"], &queued["owner"]), (&json!("queued"), &json!({"desk": "second", "assignee": null})));
    app.advance(TimeDelta::minutes(121));
    app.helpdesk.ticket_once("claimed", "/owner/desk", "third").await;
}

#[tokio::test]
async fn a_stored_restricted_desk_does_not_escalate_into_the_open() {
    let app = App::start().await;
    app.admin.desk("legal", json!({"sla": {"within": "1h", "escalate_to": "refunds"}})).await;
    let restrict = r#"update desks set settings = replace(settings, '"restricted":false', '"restricted":true') where id = 'legal'"#;
    app.database.execute(restrict).await;
    app.agent.hand_off("legal", handoff("T-1")).await.expect(201);
    app.advance(TimeDelta::hours(2));
    assert_eq!(after_timers(&app, "T-1").await["owner"]["desk"], "legal");
    assert!(app.admin.event_types("T-1").await.contains(&"sla.breached".into()));
    assert!(app.helpdesk.all("/v1/events").await.is_empty());
}

#[tokio::test]
async fn a_breach_that_is_noticed_late_counts_on_its_own_day() {
    let app = App::start().await;
    let due = time(&app.agent.hand_off("refunds", handoff("T-1")).await.expect(201)["sla"]["due_at"]);
    app.advance(TimeDelta::days(5));
    after_timers(&app, "T-1").await;
    let score = app.helpdesk.get(&format!("/v1/scorecard?from={0}&to={0}", due.date_naive())).await.expect(200);
    assert_eq!(score["sla_breaches"], 1);
}
