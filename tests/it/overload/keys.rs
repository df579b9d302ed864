//! One key cannot starve another.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;

use super::{admitted, head, read_head, stall};
use crate::support::{Answer, App, Client, eventually, handoff};

/// A body that takes all that one key may have under way.
const WHOLE_SHARE: usize = 2 * 1024 * 1024;

async fn another_key_is_served(app: &App) {
    app.helpdesk.get("/v1/tickets").await.expect(200);
}

async fn recovers(agent: &Client) {
    eventually("the key is served again", async || {
        (agent.hand_off("refunds", handoff("T-1")).await.status == 201).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_key_that_stalls_its_body_waits_for_itself_alone() {
    let app = App::start().await;
    let stalled = admitted(&app.agent, WHOLE_SHARE).await;

    let unread = Answer::of(app.agent.request(Method::POST, "/v1/desks/refunds/handoffs").body(vec![b' '; 8 << 20]));
    // However the header is spelt, it is the same key.
    let mut respelt = stall(&app.agent, &head(&format!("bearer   {}", app.agent.key), 10)).await;
    let (unread, gate, respelt) = tokio::join!(unread, app.agent.get("/v1/tickets/T-1/gate"), read_head(&mut respelt));
    assert!(respelt.starts_with("HTTP/1.1 503"), "{respelt}");
    assert!(unread.headers.contains_key("retry-after") && unread.headers["connection"] == "close");
    unread.refused(503, "unavailable");
    assert_eq!(gate.refused(503, "unavailable")["agent_may_write"], json!(false));

    another_key_is_served(&app).await;
    app.agent.get("/healthz").await.expect(200);
    drop(stalled);
    recovers(&app.agent).await;
}

#[tokio::test]
async fn a_flood_from_one_key_is_cut_at_its_share() {
    let app = App::start().await;
    let request = head(&format!("Bearer {}", app.agent.key), 10);
    let mut flood = Vec::new();
    for _ in 0..300 {
        flood.push(stall(&app.agent, &request).await);
    }
    let heads = join_all(flood.iter_mut().map(read_head)).await;
    let (let_in, refused): (Vec<_>, Vec<_>) = heads.iter().partition(|head| head.starts_with("HTTP/1.1 100"));
    assert_eq!(let_in.len(), 256);
    assert!(refused.iter().all(|head| head.starts_with("HTTP/1.1 503") && head.contains("retry-after: ")));

    another_key_is_served(&app).await;
    drop(flood);
    recovers(&app.agent).await;
}
