//! The fault run: nothing acknowledged is lost, and the lock holds, while replicas and Postgres fail.
//! The seed fixes the faults and each caller's choices; how they interleave differs every time.

mod callers;
mod checker;
mod cluster;
mod dead_link;
mod failover;
mod proxy;
mod readers;
mod run;
mod stage;

use checker::{FEED_IS_WHOLE, GATE_STAYS_SHUT, NO_LATE_WRITE};
use cluster::Cluster;
use run::{Plan, run};

use crate::support::{Database, postgres};

async fn start_cluster() -> Cluster {
    let bin_dir = tokio::task::spawn_blocking(|| postgres().bin_dir().to_owned()).await.unwrap();
    Cluster::start(&bin_dir, |port| port).await
}

fn database_at(port: u16) -> Database {
    Database { url: cluster::url("service", port) }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn short_run() {
    let outcome = run(Plan { seed: 1, operations: 8_000, faults: 12, sabotage: "" }).await;
    assert!(outcome.findings.0.is_empty(), "{:#?}", outcome.findings);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "takes many minutes; see docs/guarantees.md"]
async fn long_run() {
    let seed = std::env::var("FAULT_SEED").map_or(2, |seed| seed.parse().unwrap());
    let outcome = run(Plan { seed, operations: 1_000_000, faults: 120, sabotage: "" }).await;
    assert!(outcome.findings.0.is_empty(), "{:#?}", outcome.findings);
    assert!(outcome.slowest_refusal.as_secs() < 5);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_checker_catches_a_broken_lock() {
    let sabotage = r#"
        create function unlock() returns trigger language plpgsql as $$ begin
            new.state = replace(new.state, '"phase":"claimed"', '"phase":"with_agent"');
            if new.status = 'claimed' then
                new.status = 'with_agent';
            end if;
            return new;
        end $$;
        create trigger unlock before insert or update on tickets for each row execute function unlock()"#;
    let findings = run(Plan { seed: 3, operations: 1_500, faults: 0, sabotage }).await.findings;
    assert!(findings.0.contains_key(NO_LATE_WRITE) && findings.0.contains_key(GATE_STAYS_SHUT), "{findings:#?}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_checker_catches_a_broken_commit_order() {
    // Each connection draws event numbers in blocks of its own, so the replicas commit them out of order.
    let sabotage = "alter table events alter column seq set cache 500";
    let findings = run(Plan { seed: 4, operations: 1_500, faults: 0, sabotage }).await.findings;
    assert!(findings.0.contains_key(FEED_IS_WHOLE), "{findings:#?}");
}
