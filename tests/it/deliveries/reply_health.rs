//! A reply route that is down shows in its health, the metrics and the list of deliveries.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::{
    app,
    receiver::{Receiver, answer},
    relay::{endings, send},
};
use crate::{
    metrics::{scrape, value},
    support::{eventually, time},
};

#[tokio::test]
async fn a_route_that_is_down_is_reported_until_an_hour_after_its_last_failure() {
    let (app, broken, healthy) = (app().await, Receiver::start().await, Receiver::start().await);
    let route = broken.subscribe(&app.admin, json!({"/kind": "replies", "/prefix": "mail-"})).await;
    let other_route = healthy.subscribe(&app.admin, json!({"/kind": "replies"})).await;
    let get_gauge =
        async |name: &str| value(&scrape(&app.admin).await, &format!(r#"{name}{{target="{}"}}"#, route.id)).unwrap();
    let idle = json!({"pending": 0, "failing": 0, "failed": 0, "oldest_pending_at": null});
    broken.follow(|_| answer(502, &[], "The mail server is down."));
    let first = send(&app.agent, "mail-1", "One.").await.expect(201);
    send(&app.agent, "mail-1", "Two.").await.expect(201);
    send(&app.agent, "mail-2", "Three.").await.expect(201);
    send(&app.agent, "chat-1", "Four.").await.expect(201);
    endings(&app, "chat-1", 1).await;

    let get_health = async || route.health().await["replies"].take();
    let health =
        eventually("both tickets fail", async || Some(get_health().await).filter(|it| it["failing"] == 2)).await;
    assert_eq!((&health["pending"], &health["failed"]), (&json!(3), &json!(0)));
    assert_eq!(time(&health["oldest_pending_at"]), time(&first["last_agent_reply"]["at"]));
    assert_eq!(other_route.health().await["replies"], idle);
    let listed = app.admin.all("/v1/deliveries?replies=true&limit=1").await;
    let failing = listed.iter().find(|delivery| delivery["event_id"] == first["message"]["id"]).unwrap();
    assert_eq!((listed.len(), route.failed().await.len(), other_route.failed().await.len()), (2, 2, 0));
    assert_eq!((&failing["type"], &failing["answer"]), (&json!("reply.send"), &json!("The mail server is down.")));
    assert!(failing["retry_at"].is_string() && failing["reason"] == "HTTP 502 Bad Gateway", "{failing}");

    app.advance(TimeDelta::minutes(5));
    assert_eq!((get_gauge("replies_pending").await, get_gauge("replies_failing").await), (3.0, 2.0));
    assert!((300.0..400.0).contains(&get_gauge("replies_oldest_pending_age_seconds").await));

    app.advance(TimeDelta::minutes(6));
    eventually("all three fail", async || (get_health().await["failed"] == 3).then_some(())).await;
    assert_eq!((get_gauge("replies_failed").await, get_gauge("replies_pending").await), (3.0, 0.0));
    let failed = route.failed().await;
    assert!(failed.len() == 3 && failed.iter().all(|delivery| delivery.get("retry_at") == Some(&Value::Null)));

    app.advance(TimeDelta::hours(1));
    assert_eq!((get_health().await, route.failed().await), (idle, Vec::new()));
}
