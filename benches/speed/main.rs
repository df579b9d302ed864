//! `cargo bench` starts a Postgres and the release binary, and prints the figures of docs/speed.md.
//! `cargo bench -- ratios`, `production`, `relay`, `checks`, `sizes`, `extremes` or `isolation` runs one part. All load goes to loopback.

mod adversarial_texts;
mod checks;
#[path = "../../tests/it/faults/cluster.rs"]
#[expect(dead_code, reason = "the fault run uses the rest")]
mod cluster;
mod distance;
mod extremes;
mod isolation;
mod load;
mod pgbench;
mod production;
mod ratios;
mod relay;
mod service;
mod sizes;

use handoffd::embedded::Postgres;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let parts: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    // Not the system's temporary folder, which may be memory, where fsync is free.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let postgres = Postgres::start(&folder.path().join("postgres")).unwrap();
    let cores = std::thread::available_parallelism().unwrap();
    println!("{cores} cores, {}", pgbench::run(&postgres, "postgres", &["--version"]).trim());
    if wants("ratios") {
        ratios::measure(&postgres, folder.path()).await;
    }
    if wants("production") {
        production::measure(&postgres, folder.path()).await;
    }
    if wants("checks") {
        checks::measure();
    }
    if wants("relay") {
        relay::measure(&postgres, folder.path()).await;
    }
    if wants("extremes") {
        extremes::measure(&postgres, folder.path()).await;
    }
    if wants("isolation") {
        isolation::measure(&postgres, folder.path()).await;
    }
    if wants("sizes") {
        sizes::measure(&postgres, folder.path()).await;
    }
}
