//! Administrative and background work of any size holds up no other ticket's write.

use chrono::TimeDelta;
use futures_util::future::join_all;
use serde_json::{Value, json};
use sqlx::Connection;

use crate::support::{Answer, App, eventually, handoff, with};

const MESSAGE_COUNT: usize = 1_200;

/// Enough tickets that some go to each writer.
async fn hand_off_other_tickets(app: &App) {
    join_all(
        (0..16).map(async |index| app.agent.hand_off("refunds", handoff(&format!("other-{index}"))).await.expect(201)),
    )
    .await;
}

async fn post_note(app: &App, index: usize) -> Answer {
    let note = json!({"kind": "note", "body": format!("Private note {index}.")});
    app.helpdesk.keyed(&index.to_string(), "/v1/tickets/long/messages", note).await
}

async fn create_long_ticket(app: &App) {
    for start in (0..MESSAGE_COUNT).step_by(100) {
        join_all((start..start + 100).map(async |index| post_note(app, index).await.expect(201))).await;
    }
    let packet = with(handoff("long"), json!({"/packet/next_action": "Approve the Private refund."}));
    app.agent.hand_off("refunds", packet).await.expect(201);
    app.helpdesk.act("long", "resolve", json!({})).await.expect(200);
}

const LOCK_LATE_EVENT: &str = "select from events where ticket_id = 'long' and version = 1000 for update";

async fn assert_no_response_has_text(app: &App) {
    let responses = json!([
        app.admin.ticket("long").await,
        app.admin.history("long").await,
        app.admin.all("/v1/events?limit=500").await
    ]);
    assert!(!responses.to_string().contains("Private"));
}

#[tokio::test]
async fn erasing_a_long_ticket_blocks_no_write_and_spares_what_is_written_meanwhile() {
    let app = App::start().await;
    create_long_ticket(&app).await;
    let lock = app.database.hold_locks(LOCK_LATE_EVENT).await;
    let later_note = async || {
        app.helpdesk.keyed("later", "/v1/tickets/long/messages", json!({"kind": "note", "body": "Later."})).await
    };
    let meanwhile = async {
        app.database.wait_for_blocked_statement("").await;
        hand_off_other_tickets(&app).await;
        later_note().await.expect(201);
        lock.close().await.unwrap();
    };
    let (erased, ()) = tokio::join!(app.admin.act("long", "erase", json!({})), meanwhile);
    assert_eq!(erased.expect(200)["erased"], true);
    assert!(!app.database.holds("Private"));
    assert_eq!(app.database.count("select count(fingerprint) from idempotency_keys").await, 1);
    later_note().await.expect(200);
    assert_eq!(app.admin.history("long").await.last().unwrap()["data"]["body"], "Later.");
}

#[tokio::test]
async fn retention_hides_a_long_tickets_text_at_once_and_finishes_after_an_interruption() {
    let app = App::start_with(|config| config.retention = Some("30d".into())).await;
    create_long_ticket(&app).await;
    let lock = app.database.hold_locks(LOCK_LATE_EVENT).await;
    app.advance(TimeDelta::days(31));
    app.admin.ticket_once("long", "/erased", true).await;
    assert_no_response_has_text(&app).await;
    hand_off_other_tickets(&app).await;

    app.database.wait_for_blocked_statement("").await;
    let blocked = "from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
    app.database.execute(&format!("select pg_terminate_backend(pid) {blocked}")).await;
    lock.close().await.unwrap();
    let remaining = "select (select count(text) from events where ticket_id = 'long') + (select count(fingerprint) from idempotency_keys)";
    eventually("every row is cleared", async || (app.database.count(remaining).await == 0).then_some(())).await;
}

#[tokio::test]
async fn an_edit_of_the_settings_blocks_no_write_before_its_commit() {
    let desks: Value = (0..500).map(|index| (format!("desk-{index}"), json!({"description": "A desk."}))).collect();
    for (method, path, body) in [
        ("PUT", "/v1/desks", json!({"desks": desks})),
        ("POST", "/v1/keys", json!({"name": "new", "role": "agent"})),
        (
            "POST",
            "/v1/subscriptions",
            json!({"kind": "webhook", "url": "http://127.0.0.1:9/", "types": ["sla.breached"]}),
        ),
        ("DELETE", "/v1/desks/unused", json!({})),
    ] {
        let app = crate::deliveries::app().await;
        app.admin.desk("unused", json!({})).await;
        let lock = app.database.hold_locks("lock table audit_log").await;
        let meanwhile = async {
            app.database.wait_for_blocked_statement("insert into audit_log").await;
            hand_off_other_tickets(&app).await;
            lock.close().await.unwrap();
        };
        let (edited, ()) =
            tokio::join!(Answer::of(app.admin.request(method.parse().unwrap(), path).json(&body)), meanwhile);
        assert!(edited.status < 300, "{path}: {}", edited.text);
    }
}

#[tokio::test]
async fn a_desk_that_gets_a_ticket_while_it_is_being_archived_stays() {
    let app = App::start().await;
    let lock = app.database.hold_locks("lock table audit_log").await;
    let meanwhile = async {
        app.database.wait_for_blocked_statement("insert into audit_log").await;
        app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
        lock.close().await.unwrap();
    };
    tokio::join!(app.admin.delete("/v1/desks/refunds"), meanwhile).0.refused(409, "desk_in_use");
    assert_eq!(app.admin.all("/v1/desks").await.len(), 1);
}
