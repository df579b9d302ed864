//! The reference: pgbench storing and fetching the bare rows, with no HTTP, keys or validation.

use std::{fs, path::Path, process::Command, time::Duration};

use handoffd::embedded::Postgres;

use crate::load::Sample;

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/reference");

pub fn run(postgres: &Postgres, program: &str, arguments: &[&str]) -> String {
    let output = Command::new(postgres.bin_dir().join(program)).args(arguments).current_dir(SCRIPTS).output().unwrap();
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Returns its URL.
pub fn create_database(postgres: &Postgres, name: &str) -> String {
    run(postgres, "createdb", &["--maintenance-db", &postgres.url(), name]);
    postgres.url().replace("/postgres?", &format!("/{name}?"))
}

pub struct Reference<'a> {
    postgres: &'a Postgres,
    url: String,
    tickets: String,
}

impl<'a> Reference<'a> {
    /// With `tickets` numbered tickets to read.
    pub fn create(postgres: &'a Postgres, name: &str, tickets: u64) -> Self {
        Self::at(postgres, create_database(postgres, name), tickets)
    }

    /// In an empty database of any server.
    pub fn at(postgres: &'a Postgres, url: String, tickets: u64) -> Self {
        let tickets = format!("n={tickets}");
        run(postgres, "psql", &["-v", "ON_ERROR_STOP=1", "-f", "schema.sql", &url]);
        if tickets != "n=0" {
            run(postgres, "pgbench", &["-n", "-t", "1", "-f", "handoff.sql", &url]);
            run(postgres, "psql", &["-v", "ON_ERROR_STOP=1", "-v", &tickets, "-f", "fill.sql", &url]);
        }
        Self { postgres, url, tickets }
    }

    fn pgbench(&self, script: &str, clients: &str, seconds: u64, more: &[&str]) -> String {
        let usual =
            ["-n", "-M", "prepared", "-c", clients, "-T", &seconds.to_string(), "-D", &self.tickets, "-f", script];
        run(self.postgres, "pgbench", &[&usual[..], more, &[&self.url]].concat())
    }

    /// The better of 8 and 16 clients.
    pub fn rate(&self, script: &str, seconds: u64) -> f64 {
        self.rate_with("8", script, seconds).max(self.rate_with("16", script, seconds))
    }

    pub fn rate_with(&self, clients: &str, script: &str, seconds: u64) -> f64 {
        let report = self.pgbench(script, clients, seconds, &[]);
        report.split_once("tps = ").unwrap().1.split(' ').next().unwrap().parse().unwrap()
    }

    pub fn alone(&self, script: &str, seconds: u64, folder: &Path) -> Sample {
        let logs = tempfile::tempdir_in(folder).unwrap();
        self.pgbench(script, "1", seconds, &["--log", "--log-prefix", logs.path().join("log").to_str().unwrap()]);
        let log = fs::read_to_string(fs::read_dir(&logs).unwrap().next().unwrap().unwrap().path()).unwrap();
        Sample::new(
            log.lines().map(|line| line.split(' ').nth(2).unwrap().parse().unwrap()).collect(),
            Duration::from_secs(seconds),
        )
    }
}
