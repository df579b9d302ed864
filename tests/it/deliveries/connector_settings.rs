//! Connector settings, whichever the helpdesk.

use std::sync::Arc;

use axum::{Json, Router, http::HeaderMap};
use handoffd::domain::target::{Connector, ConnectorRequest};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::{Notify, RwLock};

use super::{app, listen, receiver::Receiver};
use crate::support::{Answer, with};

fn intercom(url: &str, prefix: &str) -> Value {
    json!({"kind": "intercom", "url": url, "prefix": prefix, "token": "the-token", "desks": {"refunds": "1"}})
}

fn settings(prefix: &str) -> ConnectorRequest {
    serde_json::from_value(intercom("", prefix)).unwrap()
}

#[test]
fn a_ticket_is_a_connectors_own_if_it_is_the_prefix_and_a_number() {
    let ids = ["zd-70", "zd-070", "zd-", "zd-7a", "zd-7/../8", "ZD-7", "7"];
    assert_eq!(ids.map(|id| settings("zd-").remote_id(id)), [Some("70"), None, None, None, None, None, None]);
}

#[test]
fn prefixes_collide_if_one_ticket_id_could_belong_to_both() {
    for (a, b, collide) in [
        ("", "", true),
        ("", "1", true),
        ("a", "a12", true),
        ("", "zd-", false),
        ("a", "ab", false),
        ("a1-", "a", false),
    ] {
        for (a, b) in [(a, b), (b, a)] {
            let other = Connector { settings: settings(b), own_user_id: "9".into() };
            assert_eq!(settings(a).check_prefix_overlap([&other].into_iter()).is_err(), collide, "{a} and {b}");
        }
    }
}

#[tokio::test]
async fn faulty_settings_are_refused_at_the_field_and_the_helpdesk_is_not_called() {
    let (app, helpdesk) = (app().await, Receiver::start().await);
    app.admin.desk("triage", json!({"kind": "agent", "sla": {"escalate_to": "refunds"}})).await;
    let id = uuid::Uuid::now_v7();
    let connector = json!({"settings": intercom(&helpdesk.url, "ic-"), "own_user_id": "9"});
    let stored = json!({"id": id, "created_at": app.clock.now(), "channel": {"connector": connector}});
    app.database.execute(&format!("insert into targets values ('{id}', '{stored}')")).await;

    for (changes, pointer) in [
        (json!({"/prefix": "ic-"}), "/prefix"),
        (json!({"/prefix": "ic-2"}), "/prefix"),
        (json!({"/kind": "fax"}), "/kind"),
        (json!({"/kind": "chatwoot"}), "/account_id"),
        (json!({"/kind": "zendesk"}), "/client_id"),
        (json!({"/token": null}), "/token"),
        (json!({"/client_secret": "the-token"}), "/client_secret"),
        (json!({"/url": format!("{}?key=1", helpdesk.url)}), "/url"),
        (json!({"/desks": {}}), "/desks"),
        (json!({"/desks/nowhere": "2"}), "/desks/nowhere"),
        (json!({"/desks/triage": "2"}), "/desks/triage"),
        (json!({"/desks/refunds": "Refunds"}), "/desks/refunds"),
        (json!({"/agent_user_ids": ["bot"]}), "/agent_user_ids/0"),
        (json!({"/colour": "blue"}), "/colour"),
    ] {
        let problem =
            app.admin.post("/v1/connectors", with(intercom(&helpdesk.url, "other-"), changes)).await.expect(422);
        assert_eq!(problem["errors"][0]["pointer"], pointer, "{problem}");
        assert!(!problem.to_string().contains("the-token"));
    }
    let path = format!("/v1/connectors/{id}");
    let moved = app.admin.request(reqwest::Method::PATCH, &path).json(&json!({"url": format!("{}/new", helpdesk.url)}));
    assert_eq!(crate::support::Answer::of(moved).await.expect(422)["errors"][0]["pointer"], "/token");
    assert!(!app.admin.get(&path).await.expect(200).to_string().contains("the-token"));
    assert!(helpdesk.posts().is_empty());
}

#[tokio::test]
async fn a_change_with_a_slow_check_neither_loses_an_edit_nor_undoes_a_delete() {
    let (app, gate, waiting) = (app().await, Arc::new(RwLock::new(())), Arc::new(Notify::new()));
    let (shut, arrived) = (gate.clone(), waiting.clone());
    let workspace = async move |headers: HeaderMap| {
        if headers["authorization"] == "Bearer slow" {
            arrived.notify_waiters();
            drop(shut.read().await);
        }
        Json(json!({"id": "9", "teams": [{"id": "1"}]}))
    };
    let url = listen(Router::new().fallback(workspace)).await;
    let saved = app.admin.post("/v1/connectors", intercom(&url, "ic-")).await.expect(201);
    let path = format!("/v1/connectors/{}", saved["id"].as_str().unwrap());
    let patch = async |body: Value| Answer::of(app.admin.request(Method::PATCH, &path).json(&body)).await;

    let (held, has_arrived) = (gate.write().await, waiting.notified());
    let quick = async {
        has_arrived.await;
        patch(json!({"agent_user_ids": ["5"]})).await.expect(200);
        drop(held);
    };
    let both = tokio::join!(patch(json!({"token": "slow", "prefix": "new-"})), quick).0.expect(200);
    assert_eq!((&both["prefix"], &both["agent_user_ids"]), (&json!("new-"), &json!(["5"])));

    let (held, has_arrived) = (gate.write().await, waiting.notified());
    let delete = async {
        has_arrived.await;
        app.admin.delete(&path).await.expect(204);
        drop(held);
    };
    tokio::join!(patch(json!({"prefix": "late-"})), delete).0.refused(404, "not_found");
    app.admin.get(&path).await.expect(404);
}
