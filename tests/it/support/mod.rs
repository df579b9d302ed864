//! A running service with ready-made callers, so that a test reads like a user's visit.

mod client;
mod database;
mod process;

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
pub use client::{Answer, Client};
pub use database::{Database, postgres};
use handoffd::{config::Config, server::Server, store::WallClock};
pub use process::Process;
use serde_json::{Value, json};

// The databases in tests/fixtures/stored were written with these two, so they never change.
pub const ADMIN_KEY: &str = "an-admin-key-for-the-tests-only";
pub const SECRET_KEY: &str = "a-secret-key-for-the-tests-and-no-more";

/// The service inside the test's process, with a clock that the test can advance.
pub struct App {
    pub database: Database,
    pub clock: WallClock,
    pub admin: Client,
    /// Named `inbox-agent`.
    pub agent: Client,
    /// Named `helpdesk`.
    pub helpdesk: Client,
}

impl App {
    /// It has one desk, `refunds`, with default settings.
    pub async fn start() -> Self {
        Self::start_with(|_| {}).await
    }

    pub async fn start_with(configure: impl FnOnce(&mut Config)) -> Self {
        let (database, clock) = (Database::create().await, WallClock::default());
        let admin = serve(&database, &clock, configure).await;
        admin.desk("refunds", json!({})).await;
        let agent = admin.new_key("inbox-agent", "agent", &[]).await;
        let helpdesk = admin.new_key("helpdesk", "helpdesk", &[]).await;
        Self { database, clock, admin, agent, helpdesk }
    }

    /// Another instance on the same database and clock. Returns its admin.
    pub async fn replica(&self) -> Client {
        serve(&self.database, &self.clock, |_| {}).await
    }

    pub fn advance(&self, by: TimeDelta) {
        self.clock.advance(by);
    }
}

pub fn make_config(database: &Database) -> Config {
    Config {
        database_url: Some(database.url.clone()),
        listen: "127.0.0.1:0".into(),
        admin_key: Some(ADMIN_KEY.into()),
        secret_key: Some(SECRET_KEY.into()),
        ..Config::default()
    }
}

/// Serves until the test's runtime ends. Returns the admin.
pub async fn serve(database: &Database, clock: &WallClock, configure: impl FnOnce(&mut Config)) -> Client {
    let mut config = make_config(database);
    configure(&mut config);
    let server = Server::start(&config, clock.clone()).await.unwrap();
    let admin = Client::new(&format!("http://{}", server.address), ADMIN_KEY);
    tokio::spawn(server.run(std::future::pending()));
    admin
}

/// A handoff body that passes.
pub fn handoff(ticket_id: &str) -> Value {
    json!({
        "ticket_id": ticket_id,
        "packet": {
            "finish_line": "Refund posted or written refusal citing the policy; ticket closed.",
            "evidence_ids": ["INV-441", {"kind": "order", "id": "9f3c"}],
            "next_action": "Approve the exception or send the drafted refusal.",
            "limits": {"grants_refused": ["refund above 200"], "retries_used": 1}
        }
    })
}

/// `value` with each JSON Pointer set; missing objects on the way are made.
pub fn with(mut value: Value, changes: Value) -> Value {
    for (pointer, new) in changes.as_object().unwrap() {
        *pointer.split('/').skip(1).fold(&mut value, |at, key| &mut at[key]) = new.clone();
    }
    value
}

pub fn time(value: &Value) -> DateTime<Utc> {
    value.as_str().unwrap_or_else(|| panic!("{value} is no time")).parse().unwrap()
}

/// Waits for something that a background task brings about.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let limit = tokio::time::Instant::now() + Duration::from_secs(30);
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(tokio::time::Instant::now() < limit, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}
