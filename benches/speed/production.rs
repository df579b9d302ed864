//! Replicas, a synchronous standby 2 ms away, and a database 2 ms away.

use std::{path::Path, time::Instant};

use futures_util::future::join_all;
use handoffd::embedded::Postgres;
use sqlx::{Connection as _, PgConnection};

use crate::{
    cluster::{self, Cluster},
    distance::far_from,
    load::{Connection, Request, Until, load},
    pgbench::Reference,
    ratios::median,
    service::{Handoffd, PACKET},
};

const ROUNDS: usize = 3;
const SECONDS: u64 = 3;
const ROUND: Until = Until::Seconds(SECONDS);
const REPLY: &str = r#"{"kind": "reply", "body": "I am checking your order."}"#;

async fn handoffs(replicas: &[Handoffd], callers: usize) -> f64 {
    let loads = replicas.iter().map(|replica| replica.new_handoffs(callers / replicas.len(), ROUND));
    join_all(loads).await.iter().map(|sample| sample.rate).sum()
}

/// Sends an agent's replies to a ticket that a person owns, one after another.
async fn loop_on_locked(replica: &Handoffd) {
    let (mut connection, began) = (Connection::open(replica.address).await, Instant::now());
    let request = Request::new("POST /v1/tickets/locked/messages", &replica.agent, REPLY);
    while began.elapsed().as_secs() < SECONDS {
        connection.send_expecting(&request, |status| status == 409).await;
    }
}

fn row(work: &str, ours: f64, reference: &str, theirs: f64) {
    println!("| {work} | {ours:.0}/s | {reference}: {theirs:.0}/s | {:.2} |", ours / theirs);
}

pub async fn measure(postgres: &Postgres, folder: &Path) {
    println!("\n| Work | handoffd | Against | Ratio |\n|---|---|---|---|");
    let cluster = Cluster::start(postgres.bin_dir(), far_from).await;
    let url = cluster::url("service", cluster.port());
    cluster.on_primary("create database bare").await;
    let reference =
        Reference::at(postgres, cluster::url("handoffd", cluster.port()).replace("/postgres?", "/bare?"), 0);
    let mut replicas = Vec::new();
    for _ in 0..3 {
        replicas.push(Handoffd::on(&url, folder, "replicas").await);
    }
    let locked = replicas[0].handoff("refunds", "locked", PACKET);
    Connection::open(replicas[0].address).await.send(&locked).await;

    let mut rates: [Vec<f64>; 5] = Default::default();
    for _ in 0..ROUNDS {
        rates[0].push(reference.rate_with("48", "handoff.sql", SECONDS));
        rates[1].push(handoffs(&replicas, 66).await);
        rates[2].push(handoffs(&replicas[..1], 66).await);
        rates[3].push(tokio::join!(handoffs(&replicas, 66), join_all(replicas.iter().map(loop_on_locked))).0);
        rates[4].push(handoffs(&replicas, 258).await);
    }
    let [bare, three, one, beside, many] = rates.map(median);
    row("Handoffs, 3 replicas, standby 2 ms away, 66 callers", three, "pgbench, 48 clients", bare);
    row("The same, 258 callers", many, "pgbench, 48 clients", bare);
    row("Three replicas, 66 callers", three, "one replica", one);
    row("The same, beside 3 callers that loop on a locked ticket", beside, "without them", three);
    replicas[0].fill_numbered(10_000).await;
    drop(replicas);

    cluster.go_on_without_standby().await;
    let url = cluster::url("service", far_from(cluster.port()));
    let (service, round_trip) = (Handoffd::on(&url, folder, "replicas").await, round_trip(&url).await);
    for callers in [64, 250] {
        let gate =
            |_| Request::new(&format!("GET /v1/tickets/T-{}/gate", rand::random_range(1..=10_000)), &service.agent, "");
        let mut rates = Vec::new();
        for _ in 0..ROUNDS {
            rates.push(load(service.address, callers, ROUND, gate).await.rate);
        }
        let work = format!("The gate, database 2 ms away, {callers} callers");
        row(&work, median(rates), "one answer a caller a round trip", callers as f64 / round_trip);
    }
    let message = |n| {
        let headers = format!("{}\r\nidempotency-key: {n}", service.agent);
        Request::new(&format!("POST /v1/tickets/chat-{}/messages", n % 20), &headers, REPLY)
    };
    let took = load(service.address, 1, ROUND, message).await.millis(50);
    println!(
        "\nOne message with an Idempotency-Key: {took:.2} ms, where a round trip takes {:.2} ms",
        round_trip * 1e3
    );
}

/// In seconds.
async fn round_trip(url: &str) -> f64 {
    let (mut connection, mut times) = (PgConnection::connect(url).await.unwrap(), Vec::new());
    for _ in 0..100 {
        let began = Instant::now();
        connection.ping().await.unwrap();
        times.push(began.elapsed().as_secs_f64());
    }
    median(times)
}
