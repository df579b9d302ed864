//! A new secret for the same identity.

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::support::{App, Client, eventually, handoff};

async fn path_of(app: &App, name: &str) -> String {
    let keys = app.admin.all("/v1/keys").await;
    format!("/v1/keys/{}", keys.iter().find(|key| key["name"] == name).unwrap()["id"].as_str().unwrap())
}

pub async fn rotate(app: &App, name: &str, body: Value) -> Client {
    let rotated = app.admin.post(&format!("{}/rotate", path_of(app, name).await), body).await.expect(200);
    Client::new(&app.admin.base, rotated["key"].as_str().unwrap())
}

async fn works(client: &Client) -> bool {
    client.get("/v1/desks").await.status == 200
}

#[tokio::test]
async fn an_agent_keeps_its_packets_and_retries_and_the_old_secret_lasts_a_day() {
    let app = App::start().await;
    let there = app.replica().await;
    let path = "/v1/desks/refunds/handoffs";
    app.agent.keyed("try-1", path, handoff("T-1")).await.expect(201);
    let before = app.agent.keyed("try-1", path, handoff("T-1")).await.expect(200);

    let new = rotate(&app, "inbox-agent", json!({})).await.at(&there);
    assert!(new.ticket("T-1").await["packet"].is_object());
    let after = new.keyed("try-1", path, handoff("T-1")).await.expect(200);
    for field in ["packet", "customer_notice"] {
        assert!(!before[field].is_null() && after[field] == before[field], "{field}: {after}");
    }
    assert_eq!(app.admin.all("/v1/keys").await.len(), 2);

    app.advance(TimeDelta::hours(23));
    assert!(works(&app.agent.at(&there)).await);
    app.advance(TimeDelta::hours(1));
    assert!(!works(&app.agent).await && !works(&app.agent.at(&there)).await && works(&new).await);
}

#[tokio::test]
async fn a_later_rotation_never_lengthens_a_grace_and_revoking_ends_every_secret() {
    let app = App::start().await;
    let there = app.replica().await;
    let second = rotate(&app, "inbox-agent", json!({"grace": "1h"})).await;
    let third = rotate(&app, "inbox-agent", json!({"grace": "7d"})).await;
    app.advance(TimeDelta::hours(2));
    assert!(!works(&app.agent).await && works(&second).await);

    let fourth = rotate(&app, "inbox-agent", json!({"grace": "0s"})).await;
    assert!(!works(&second).await && !works(&third).await);
    eventually("the other replica refuses", async || (!works(&third.at(&there)).await).then_some(())).await;

    let (fifth, path) = (rotate(&app, "inbox-agent", json!({})).await, path_of(&app, "inbox-agent").await);
    app.admin.delete(&path).await.expect(204);
    assert!(!works(&fourth).await && !works(&fifth).await);
    app.admin.post(&format!("{path}/rotate"), json!({})).await.refused(409, "invalid_state");
}

#[tokio::test]
async fn a_long_poll_gives_nothing_to_a_secret_that_ended_meanwhile() {
    let app = App::start().await;
    let meanwhile = async {
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        let _ = rotate(&app, "helpdesk", json!({"grace": "0s"})).await;
        app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    };
    tokio::join!(app.helpdesk.get("/v1/events?wait=20"), meanwhile).0.refused(401, "unauthorized");
}

#[tokio::test]
async fn a_bad_rotation_changes_nothing() {
    let app = App::start().await;
    let path = format!("{}/rotate", path_of(&app, "inbox-agent").await);
    for body in [json!({"grace": "soon"}), json!({"grace": "-1h"}), json!({"grace": 60}), json!({"grase": "0s"})] {
        app.admin.post(&path, body).await.expect(422);
    }
    let configured = format!("/v1/keys/{}/rotate", uuid::Uuid::nil());
    assert!(app.admin.post(&configured, json!({})).await.expect(404).to_string().contains("HANDOFFD_ADMIN_KEY"));
    app.advance(TimeDelta::days(2));
    assert!(works(&app.agent).await);
}
