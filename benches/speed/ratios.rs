//! The headline rows: handoffd against pgbench, in alternating rounds on one Postgres.

use std::path::Path;

use handoffd::embedded::Postgres;

use crate::{
    load::{Request, Sample, Until, load},
    pgbench::Reference,
    service::Handoffd,
};

const ROUNDS: usize = 3;
const SECONDS: u64 = 3;
const ROUND: Until = Until::Seconds(SECONDS);
const STORED: u64 = 50_000;

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn row(work: &str, ours: Vec<Sample>, reference: f64) {
    let ours = Sample::median_of(ours);
    let (rate, p50, p99) = (ours.rate, ours.millis(50), ours.millis(99));
    println!("| {work} | {rate:.0}/s | {reference:.0}/s | {:.2} | {p50:.2} | {p99:.2} |", rate / reference);
}

pub async fn measure(postgres: &Postgres, folder: &Path) {
    println!("\n| Work, 64 connections | handoffd | pgbench | Ratio | p50 ms | p99 ms |\n|---|---|---|---|---|---|");
    let (writing, reference) =
        (Handoffd::start(postgres, folder, "writes").await, Reference::create(postgres, "bare_writes", 0));
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        theirs.push(reference.rate("handoff.sql", SECONDS));
        ours.push(writing.new_handoffs(64, ROUND).await);
    }
    row("New handoffs", ours, median(theirs));

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        theirs.push(reference.rate("handoff.sql", SECONDS));
        ours.push(writing.conversations(64, ROUND).await);
    }
    row("Writes of whole conversations", ours, median(theirs));

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        theirs.push(reference.alone("handoff.sql", SECONDS, folder).millis(50));
        ours.push(writing.new_handoffs(1, ROUND).await.millis(50));
    }
    let (alone, bare, memory) = (median(ours), median(theirs), writing.peak_memory());
    drop(writing);

    let (reading, reference) =
        (Handoffd::start(postgres, folder, "reads").await, Reference::create(postgres, "bare_reads", STORED));
    reading.fill_numbered(STORED).await;
    let read = async |rest: &str, key: &str| {
        let request = |_| Request::new(&format!("GET /v1/tickets/T-{}{rest}", rand::random_range(1..=STORED)), key, "");
        load(reading.address, 64, ROUND, request).await
    };
    let (mut packets, mut gates, mut theirs) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        theirs.push(reference.rate("read.sql", SECONDS));
        packets.push(read("", &reading.helpdesk).await);
        gates.push(read("/gate", &reading.agent).await);
    }
    let lookup = median(theirs);
    row("Fetching a packet", packets, lookup);
    row("The gate", gates, lookup);
    println!(
        "\nOne caller alone, median handoff: {alone:.3} ms against pgbench's {bare:.3} ms, a ratio of {:.2}",
        alone / bare
    );
    println!("Peak memory: {memory} while writing, {} while reading", reading.peak_memory());
}
