//! The ways in which events and replies leave handoffd, recorded for the checker.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{Router, body::Bytes, http::HeaderMap};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::{deliveries::listen, support::Client};

pub async fn subscribe(admin: &Client) -> Arc<Mutex<HashSet<Uuid>>> {
    let delivered = Arc::<Mutex<HashSet<Uuid>>>::default();
    let seen = delivered.clone();
    let receive = async move |headers: HeaderMap, _: Bytes| {
        seen.lock().unwrap().insert(headers["webhook-id"].to_str().unwrap().parse().unwrap());
    };
    let url = listen(Router::new().fallback(receive)).await;
    admin.post("/v1/subscriptions", json!({"kind": "webhook", "url": url})).await.expect(201);
    delivered
}

/// Every arrival of a relayed reply, with its message id. One in twenty is refused.
pub async fn receive_replies(admin: &Client) -> Arc<Mutex<Vec<(Uuid, Instant)>>> {
    let arrivals = Arc::<Mutex<Vec<_>>>::default();
    let seen = arrivals.clone();
    let receive = async move |headers: HeaderMap, _: Bytes| {
        if rand::random_ratio(1, 20) {
            return StatusCode::SERVICE_UNAVAILABLE;
        }
        seen.lock().unwrap().push((headers["webhook-id"].to_str().unwrap().parse().unwrap(), Instant::now()));
        StatusCode::OK
    };
    let url = listen(Router::new().fallback(receive)).await;
    admin.post("/v1/subscriptions", json!({"kind": "replies", "url": url})).await.expect(201);
    arrivals
}

#[derive(Deserialize)]
struct Page {
    data: Vec<Event>,
    next_cursor: String,
}

#[derive(Deserialize)]
struct Event {
    id: Uuid,
}

/// Follows the feed with one cursor, through both replicas in turn, until the test ends.
pub fn follow_feed(readers: [Client; 2]) -> Arc<Mutex<Vec<Uuid>>> {
    let feed = Arc::<Mutex<Vec<Uuid>>>::default();
    let seen = feed.clone();
    tokio::spawn(async move {
        // Each cursor, with the number of events that came before it.
        let mut cursors = vec![(String::new(), 0)];
        for reader in readers.iter().cycle() {
            let path = format!("/v1/events?limit=500&wait=1&cursor={}", cursors.last().unwrap().0);
            let request = reader.request(Method::GET, &path).timeout(Duration::from_secs(8));
            let answer = async { request.send().await?.bytes().await }.await.unwrap_or_default();
            if let Ok(page) = serde_json::from_slice::<Page>(&answer) {
                let mut seen = seen.lock().unwrap();
                seen.extend(page.data.iter().map(|event| event.id));
                cursors.push((page.next_cursor, seen.len()));
            } else if String::from_utf8_lossy(&answer).contains("stale_cursor") {
                cursors.pop();
                seen.lock().unwrap().truncate(cursors.last().unwrap().1);
            } else {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    });
    feed
}
