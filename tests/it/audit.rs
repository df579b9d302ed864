//! The audit log.

use serde_json::{Value, json};

use crate::{
    deliveries::{self, receiver::Receiver},
    support::{App, handoff},
};

fn actions(entries: &[Value]) -> Vec<&str> {
    entries.iter().map(|entry| entry["action"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn each_change_of_a_desk_is_logged_once_with_its_actor() {
    let app = App::start().await;
    let deploy = app.admin.new_key("deploy", "admin", &[]).await;
    app.admin.desk("billing", json!({})).await;
    for _ in 0..2 {
        deploy.desk("billing", json!({"sla": {"within": "4h"}})).await;
    }
    deploy.put("/v1/desks/billing", json!({})).await.expect(422);
    for _ in 0..2 {
        deploy.delete("/v1/desks/billing").await.expect(204);
    }
    let log = app.admin.all("/v1/audit?subject=billing&limit=1").await;
    assert_eq!(actions(&log), ["desk.archived", "desk.changed", "desk.created"]);
    assert_eq!([&log[1]["actor"], &log[2]["actor"]], ["deploy", "admin"]);
    assert_eq!([&log[1]["before"]["sla"]["within"], &log[1]["after"]["sla"]["within"]], ["24h", "4h"]);
    assert_eq!(app.admin.all("/v1/audit?subject=billing&action=desk.changed").await, log[1..2]);
}

#[tokio::test]
async fn keys_and_subscriptions_are_logged_without_their_secrets() {
    let (app, receiver) = (deliveries::app().await, Receiver::start().await);
    let key = app.admin.post("/v1/keys", json!({"name": "new", "role": "agent"})).await.expect(201);
    for _ in 0..2 {
        app.admin.delete(&format!("/v1/keys/{}", key["id"].as_str().unwrap())).await.expect(204);
    }
    let hook = json!({"kind": "webhook", "url": format!("{}/hush-path?hush-query", receiver.url)});
    let made = app.admin.post("/v1/subscriptions", hook).await.expect(201);
    let path = format!("/v1/subscriptions/{}", made["id"].as_str().unwrap());
    let rotated = app.admin.post(&format!("{path}/rotate-secret"), json!({})).await.expect(200);
    app.admin.delete(&path).await.expect(204);
    let log = app.admin.all("/v1/audit?limit=2").await;
    let expected =
        ["subscription.deleted", "subscription.secret_rotated", "subscription.created", "key.revoked", "key.created"];
    assert_eq!(actions(&log[..5]), expected);
    for secret in [&key["key"], &made["secret"], &rotated["secret"], &json!("hush")] {
        assert!(!json!(log).to_string().contains(secret.as_str().unwrap()), "{secret}");
    }
}

#[tokio::test]
async fn an_erasure_is_logged_and_fails_with_its_entry() {
    let app = App::start().await;
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    app.database.execute("alter table audit_log add constraint closed check (false) not valid").await;
    app.admin.act("T-1", "erase", json!({})).await.expect(500);
    app.admin.put("/v1/desks/billing", json!({"description": "Invoices."})).await.expect(500);
    assert!(app.admin.ticket("T-1").await["packet"].is_object());
    app.admin.get("/v1/desks/billing").await.expect(404);

    app.database.execute("alter table audit_log drop constraint closed").await;
    for _ in 0..2 {
        app.admin.act("T-1", "erase", json!({})).await.expect(200);
    }
    let log = app.admin.all("/v1/audit?action=ticket.erased").await;
    assert_eq!(log.len(), 1);
    assert_eq!([&log[0]["actor"], &log[0]["subject"]], ["admin", "T-1"]);
}
