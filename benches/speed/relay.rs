//! Replies that handoffd delivers to a subscription on loopback.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use axum::{Router, body::Bytes};
use handoffd::embedded::Postgres;
use serde_json::json;
use tokio::{net::TcpListener, sync::mpsc};

use crate::{
    load::{Connection, Request, Sample, Until, load},
    service::{Handoffd, random_ticket},
};

const REPLIES: u64 = 20_000;
const REPLY: &str = r#"{"kind": "reply", "body": "Your refund of 740 USD is on its way.", "send": true}"#;

pub async fn measure(postgres: &Postgres, folder: &Path) {
    let service = Handoffd::start(postgres, folder, "relay").await;
    let route = async |prefix: &str, receiver: &TcpListener| {
        let body =
            json!({"kind": "replies", "prefix": prefix, "url": format!("http://{}/", receiver.local_addr().unwrap())});
        service.as_admin("POST /v1/subscriptions", &body.to_string()).await;
    };
    let (live, dead) =
        (TcpListener::bind("127.0.0.1:0").await.unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    route("T-", &live).await;
    route("dead-", &dead).await;
    let (arrival, mut arrivals) = mpsc::unbounded_channel();
    let receive = async move |_: Bytes| arrival.send(Instant::now()).unwrap();
    tokio::spawn(axum::serve(live, Router::new().fallback(receive)).into_future());
    let reply = |ticket: &str| Request::new(&format!("POST /v1/tickets/{ticket}/messages"), &service.agent, REPLY);

    println!(
        "\n| Relayed replies | From the 201 to the receiver: p50 ms | p99 ms | Sent per second | Ratio to plain handoffs |"
    );
    println!("|---|---|---|---|---|");
    for (situation, stuck) in [("Alone", 0), ("Beside 2,000 on a route that never answers", 2_000)] {
        load(service.address, 64, Until::Requests(stuck), |n| reply(&format!("dead-{n}"))).await;
        let (mut connection, mut latencies) = (Connection::open(service.address).await, Vec::new());
        for _ in 0..200 {
            tokio::time::sleep(Duration::from_millis(10)).await;
            connection.send(&reply(&random_ticket())).await;
            let answered = Instant::now();
            latencies.push(arrivals.recv().await.unwrap().saturating_duration_since(answered).as_micros() as u32);
        }
        let idle = Sample::new(latencies, Duration::from_secs(1));
        let handoffs = service.new_handoffs(64, Until::Seconds(2)).await.rate;
        let began = Instant::now();
        load(service.address, 64, Until::Requests(REPLIES), |_| reply(&random_ticket())).await;
        for _ in 0..REPLIES {
            arrivals.recv().await;
        }
        let (rate, p50, p99) = (REPLIES as f64 / began.elapsed().as_secs_f64(), idle.millis(50), idle.millis(99));
        println!("| {situation} | {p50:.2} | {p99:.2} | {rate:.0} | {:.2} |", rate / handoffs);
    }
}
