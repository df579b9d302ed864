//! A link to the database that dies without closing its connections. A replica must recover by itself.

use futures_util::future::join_all;
use serde_json::json;
use sqlx::Connection;

use super::{cluster::Cluster, database_at, proxy::Proxy, start_cluster};
use crate::support::{Client, eventually, serve};

const WAITING: &str = "select count(*) from pg_locks where not granted";

/// Starts a replica with the fewest connections, so that one lost connection is enough to stop it.
async fn smallest_replica(cluster: &Cluster) -> (Proxy, Client) {
    let proxy = Proxy::start(cluster.port()).await;
    let database = database_at(proxy.port);
    let admin = serve(&database, &Default::default(), |config| config.db_connections = Some("8".into())).await;
    (proxy, admin)
}

async fn until_it_serves(admin: &Client, after: &str) {
    // A feed reader needs a connection of each pool.
    for path in ["/v1/events", "/readyz"] {
        let look = async || (admin.get(path).await.status == 200).then_some(());
        eventually(&format!("{path} is served after {after}"), look).await;
    }
}

#[tokio::test]
async fn a_replica_recovers_whichever_send_the_link_dies_at() {
    let cluster = start_cluster().await;
    // A pooled connection repeats a query and its pings, so four counts reach every step of that cycle.
    let replicas = join_all((0..4).map(|_| smallest_replica(&cluster))).await;
    join_all(replicas.iter().zip(0..).map(async |((proxy, admin), sends)| {
        until_it_serves(admin, "the start").await;
        proxy.stall_after(sends).await;
        until_it_serves(admin, &format!("a stall that follows {sends} sends")).await;
    }))
    .await;
}

#[tokio::test]
async fn a_replica_recovers_when_its_reconnections_stall_too() {
    let cluster = start_cluster().await;
    let (proxy, admin) = smallest_replica(&cluster).await;
    // The lock holds the periodic check of the settings, so that its connection breaks in the middle of a query.
    let database = database_at(cluster.port());
    let mut holder = database.connect().await;
    sqlx::raw_sql("begin; lock table settings_revision").execute(&mut holder).await.unwrap();
    eventually("the check waits", async || (database.count(WAITING).await > 0).then_some(())).await;
    proxy.stall();
    proxy.cut();
    holder.close().await.unwrap();
    admin.get("/readyz").await.expect(503);
    proxy.heal();
    until_it_serves(&admin, "stalled reconnections").await;
}

#[tokio::test]
async fn connections_on_a_dead_link_are_replaced() {
    let cluster = start_cluster().await;
    let proxy = Proxy::start(cluster.port()).await;
    let admin = serve(&database_at(proxy.port), &Default::default(), |_| {}).await;
    let lists = || join_all((0..16).map(|_| admin.get("/v1/tickets")));
    // The lock holds a query on each of the pool's connections, so that the link dies under them all.
    let database = database_at(cluster.port());
    let mut holder = database.connect().await;
    sqlx::raw_sql("begin; lock table tickets").execute(&mut holder).await.unwrap();
    let stalling = async {
        eventually("the pool is full", async || (database.count(WAITING).await >= 6).then_some(())).await;
        proxy.stall();
    };
    assert!(tokio::join!(lists(), stalling).0.iter().all(|answer| answer.status == 503));
    holder.close().await.unwrap();
    proxy.heal();
    eventually("lists are served", async || lists().await.iter().all(|answer| answer.status == 200).then_some(()))
        .await;
}

#[tokio::test]
async fn postgres_probes_the_link_of_a_session_that_writes() {
    let cluster = start_cluster().await;
    let database = database_at(cluster.port());
    let admin = serve(&database, &Default::default(), |_| {}).await;
    // Dropping packets needs root, so this reads the socket's options as the session itself sees them.
    let record = "alter table tickets add column first_probe text default current_setting('tcp_keepalives_idle'),
                                      add column next_probe text default current_setting('tcp_keepalives_interval')";
    database.execute(record).await;
    admin.act("T-1", "claim", json!({"assignee": "day-shift"})).await.expect(200);
    let probed_soon = "select count(*) from tickets where first_probe::int + next_probe::int between 1 and 5";
    assert_eq!(database.count(probed_soon).await, 1);
}
