//! The release binary with default settings, on the benchmark's Postgres.

use std::{
    fs,
    net::SocketAddr,
    path::Path,
    process::{Child, Command},
    time::Duration,
};

use handoffd::embedded::Postgres;
use serde_json::Value;

use crate::{
    load::{Connection, Request, Sample, Until, load, load_in_turn},
    pgbench::create_database,
};

pub const PACKET: &str = include_str!("reference/packet.json");

pub struct Handoffd {
    process: Child,
    pub address: SocketAddr,
    /// Header lines.
    pub admin: String,
    pub agent: String,
    pub helpdesk: String,
}

impl Handoffd {
    /// On a new database, with one desk: `refunds`.
    pub async fn start(postgres: &Postgres, folder: &Path, name: &str) -> Self {
        Self::on(&create_database(postgres, name), folder, name).await
    }

    /// Replicas share a `name`, and with it the keys that the first one makes.
    pub async fn on(database_url: &str, folder: &Path, name: &str) -> Self {
        Self::start_with_settings(database_url, folder, name, &[]).await
    }

    /// `settings` are further environment variables.
    pub async fn start_with_settings(database_url: &str, folder: &Path, name: &str, settings: &[(&str, &str)]) -> Self {
        let (data, log) = (folder.join(name), folder.join(format!("{name}-{}.log", rand::random::<u32>())));
        let mut command = Command::new(env!("CARGO_BIN_EXE_handoffd"));
        command.env_clear().env("DATABASE_URL", database_url).env("HANDOFFD_DATA_DIR", &data);
        command.env("HANDOFFD_SECRET_KEY", "a-secret-key-for-the-benchmark-only").envs(settings.iter().copied());
        command.env("HANDOFFD_LISTEN", "127.0.0.1:0").env("HANDOFFD_ALLOW_TARGETS", "127.0.0.1");
        let mut process = command.stderr(fs::File::create(&log).unwrap()).spawn().unwrap();
        let address = loop {
            tokio::time::sleep(Duration::from_millis(100)).await;
            let lines = fs::read_to_string(&log).unwrap();
            assert!(process.try_wait().unwrap().is_none(), "{lines}");
            if let Some((_, rest)) = lines.split_once(r#""url":"http://"#) {
                break rest.split('"').next().unwrap().parse().unwrap();
            }
        };
        let keys = fs::read_to_string(data.join("keys.env")).unwrap();
        let key = |role| {
            format!(
                "authorization: Bearer {}",
                keys.lines().find_map(|line| line.strip_prefix(&format!("HANDOFFD_{role}_KEY="))).unwrap()
            )
        };
        let service = Self { process, address, admin: key("ADMIN"), agent: key("AGENT"), helpdesk: key("HELPDESK") };
        service.as_admin("PUT /v1/desks/refunds", r#"{"description": "Refunds."}"#).await;
        service
    }

    pub async fn as_admin(&self, method_and_path: &str, body: &str) -> Value {
        let mut connection = Connection::open(self.address).await;
        serde_json::from_slice(connection.send(&Request::new(method_and_path, &self.admin, body)).await.1)
            .unwrap_or_default()
    }

    pub fn handoff(&self, desk: &str, ticket: &str, packet: &str) -> Request {
        Request::new(
            &format!("POST /v1/desks/{desk}/handoffs"),
            &self.agent,
            &format!(r#"{{"ticket_id":"{ticket}","packet":{packet}}}"#),
        )
    }

    /// Signs in to the pages, and returns the session's header line.
    pub async fn sign_in(&self) -> String {
        fn after<'t>(text: &'t [u8], start: &str, end: char) -> &'t str {
            str::from_utf8(text).unwrap().split_once(start).unwrap().1.split(end).next().unwrap()
        }
        let (mut connection, key) = (Connection::open(self.address).await, self.admin.rsplit(' ').next().unwrap());
        let (head, page) = connection.send(&Request::new("GET /desk/sign-in", "accept: text/html", "")).await;
        let cookie = |head: &[u8]| format!("cookie: {}", after(head, "set-cookie: ", ';'));
        let form = format!("csrf={}&name=benchmark&key={key}", after(page, r#"name="csrf" value=""#, '"'));
        let request = Request::new("POST /desk/sign-in", &cookie(head), &form);
        cookie(connection.send(&request).await.0)
    }

    pub fn mcp_handoff(&self) -> Request {
        let call = format!(
            r#"{{"name":"transfer_to_refunds","arguments":{{"ticket_id":"{}","packet":{PACKET}}}}}"#,
            random_ticket()
        );
        Request::new(
            "POST /mcp",
            &self.agent,
            &format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{call}}}"#),
        )
    }

    pub async fn new_handoffs(&self, connections: usize, until: Until) -> Sample {
        load(self.address, connections, until, |_| self.handoff("refunds", &random_ticket(), PACKET)).await
    }

    /// Inbound, reply, inbound, handoff, claim and resolve. The first three have an Idempotency-Key.
    pub async fn conversations(&self, connections: usize, until: Until) -> Sample {
        let conversation = |_| {
            let ticket = random_ticket();
            let under = |command: &str, key: &str, body: &str| {
                Request::new(&format!("POST /v1/tickets/{ticket}/{command}"), key, body)
            };
            let keyed = |n: u8| format!("{}\r\nidempotency-key: {n}", self.agent);
            [
                under("inbound", &keyed(1), r#"{"body": "My order 9f3c came broken. I want my money back."}"#),
                under("messages", &keyed(2), r#"{"kind": "reply", "body": "I am sorry. Which item was it?"}"#),
                under("inbound", &keyed(3), r#"{"body": "The lamp, for 740 USD."}"#),
                self.handoff("refunds", &ticket, PACKET),
                under("claim", &self.helpdesk, "{}"),
                under("resolve", &self.helpdesk, r#"{"summary": "Refunded 740 USD."}"#),
            ]
        };
        load_in_turn(self.address, connections, until, conversation).await
    }

    /// Hands off `T-1` to `T-{count}`.
    pub async fn fill_numbered(&self, count: u64) {
        load(self.address, 64, Until::Requests(count), |n| self.handoff("refunds", &format!("T-{}", n + 1), PACKET))
            .await;
    }

    /// The process's user and system time, in clock ticks. Linux only.
    pub fn read_cpu_ticks(&self) -> u64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.process.id())).unwrap_or_default();
        stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    }

    /// Linux only.
    pub fn peak_memory(&self) -> String {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap_or_default();
        let kib =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok());
        kib.map_or("unknown".into(), |kib| format!("{:.0} MB", kib * 1024.0 / 1e6))
    }
}

impl Drop for Handoffd {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Spread over the index as the reference's are, and from a range wide enough never to repeat.
pub fn random_ticket() -> String {
    format!("T-{}", rand::random_range(1_000_000_000..u64::MAX))
}
