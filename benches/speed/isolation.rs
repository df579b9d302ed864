//! What one kind of large or unusual work costs, and how long it holds up other requests.

use std::{
    cell::Cell,
    path::Path,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use handoffd::embedded::Postgres;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection as _, PgConnection};

use crate::{
    adversarial_texts::{generate_ordinary_text, generate_texts},
    cluster::{self, Cluster},
    distance::start_delay_proxy,
    load::{Connection, Request, Sample, Until, load},
    pgbench::create_database,
    ratios::median,
    service::{Handoffd, PACKET, random_ticket},
};

const LARGE_BODY_COUNT: u64 = 80;
const EXPIRED_TICKET_COUNT: u64 = 200;
const MESSAGES_PER_TICKET: u64 = 15_000;
const DESK_REQUEST_COUNT: usize = 10;
const OPEN_TICKET_COUNT: u64 = 10_010;
const RESOLVED_TICKET_COUNT: u64 = 3_000_000;
const SUBSCRIPTION_COUNT: usize = 2_000;

async fn execute_sql(database_url: &str, sql: &str) {
    let mut connection = PgConnection::connect(database_url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
}

/// Sends `request` over and over, one at a time, until `work` is done.
async fn probe_during(
    service: &Handoffd,
    request: impl Fn() -> Request,
    work: impl Future<Output = ()>,
) -> (Sample, Duration) {
    let (mut connection, is_done, began) = (Connection::open(service.address).await, Cell::new(false), Instant::now());
    let mut latencies = Vec::new();
    let probe = async {
        while !is_done.get() {
            let sent_at = Instant::now();
            connection.send(&request()).await;
            latencies.push(sent_at.elapsed().as_micros() as u32);
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::join!(probe, async {
        work.await;
        is_done.set(true);
    });
    (Sample::new(latencies, began.elapsed()), began.elapsed())
}

fn print_probe_row(work: &str, probe: &str, (sample, duration): (Sample, Duration)) {
    println!(
        "| {work} | {:.1} | {probe} | {:.1} | {:.0} |",
        duration.as_secs_f64(),
        sample.millis(50),
        sample.millis(100)
    );
}

async fn measure_large_bodies(postgres: &Postgres, directory: &Path) {
    let service = Handoffd::start(postgres, directory, "large_bodies").await;
    let ordinary = vec![("ordinary", generate_ordinary_text(60_000))];
    for (kind, texts) in [("ordinary", ordinary), ("adversarial", generate_texts(60_000))] {
        let bodies: Vec<_> = texts.iter().map(|(_, text)| json!({"kind": "note", "body": text}).to_string()).collect();
        let post_note = |index: u64| {
            let path = format!("POST /v1/tickets/{}/messages", random_ticket());
            Request::new(&path, &service.helpdesk, &bodies[index as usize % bodies.len()])
        };
        // The first requests compile the patterns.
        load(service.address, 1, Until::Requests(bodies.len() as u64), post_note).await;
        let work = async { drop(load(service.address, LARGE_BODY_COUNT as usize, Until::Seconds(2), post_note).await) };
        let gate = || Request::new("GET /v1/tickets/T-1/gate", &service.agent, "");
        let name = format!("{LARGE_BODY_COUNT} callers post 60 KB of {kind} text");
        print_probe_row(&name, "another key's gate", probe_during(&service, gate, work).await);
    }
}

async fn measure_retention(postgres: &Postgres, directory: &Path) {
    let url = create_database(postgres, "retention");
    let service = Handoffd::start_with_settings(&url, directory, "retention", &[("HANDOFFD_RETENTION", "30d")]).await;
    let body = r#"{"kind": "reply", "body": "Your order 9f3c has been shipped, and should arrive on Monday."}"#;
    let post_reply = |index| Request::new(&format!("POST /v1/tickets/old-{index}/messages"), &service.agent, body);
    load(service.address, 1, Until::Requests(EXPIRED_TICKET_COUNT), post_reply).await;
    let fill = format!(
        r#"insert into events (version, at, id, ticket_id, type, desk, actor, facts, text)
           select copy, at, gen_random_uuid(), ticket_id, type, desk, actor, facts, text
           from events, generate_series(2, {MESSAGES_PER_TICKET}) copy;
           insert into idempotency_keys (ticket_id, key, fingerprint) select ticket_id, id, id from events order by 1, 2"#
    );
    execute_sql(&url, &fill).await;
    execute_sql(&url, "checkpoint").await;
    let expire = format!(
        r#"update tickets set quiet_since = 'epoch', state = regexp_replace(
               replace(state, '"version":1,', '"version":{MESSAGES_PER_TICKET},'), '"quiet_since":\d+', '"quiet_since":0')"#
    );
    let work = async {
        execute_sql(&url, &expire).await;
        let mut connection = PgConnection::connect(&url).await.unwrap();
        let (count_sql, began) = ("select count(*) from erasures where not is_pending", Instant::now());
        while sqlx::query_scalar::<_, i64>(count_sql).fetch_one(&mut connection).await.unwrap()
            < EXPIRED_TICKET_COUNT as i64
        {
            assert!(began.elapsed() < Duration::from_mins(10), "retention did not finish");
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    let result = probe_during(&service, || service.handoff("refunds", &random_ticket(), PACKET), work).await;
    print_probe_row(
        &format!("Retention erases {EXPIRED_TICKET_COUNT} tickets of {MESSAGES_PER_TICKET} messages"),
        "a handoff",
        result,
    );
}

async fn measure_desk_edits(postgres: &Postgres, directory: &Path) {
    let cluster = Cluster::start(postgres.bin_dir(), |port| port).await;
    cluster.go_on_without_standby().await;
    let url = cluster::url("service", start_delay_proxy(cluster.port(), Duration::from_millis(3)));
    let service = Handoffd::on(&url, directory, "desk_edits").await;
    let calendar = json!({"timezone": "Europe/Berlin", "hours": {"mon": ["09:00-17:00"], "tue": ["09:00-17:00"]}, "holidays": ["12-24"]});
    let desk = json!({"description": "Refunds above the cap.", "sla": {"within": "4h", "calendar": calendar}});
    let work = async {
        for request in 0..DESK_REQUEST_COUNT {
            let desks: Value = (0..500).map(|index| (format!("desk-{request}-{index}"), desk.clone())).collect();
            service.as_admin("PUT /v1/desks", &json!({"desks": desks}).to_string()).await;
        }
    };
    let result = probe_during(&service, || service.handoff("refunds", &random_ticket(), PACKET), work).await;
    print_probe_row(
        &format!("{DESK_REQUEST_COUNT} requests add 500 desks each, database 3 ms away"),
        "a handoff",
        result,
    );
}

async fn measure_sparse_searches(postgres: &Postgres, directory: &Path) {
    let url = create_database(postgres, "sparse");
    let service = Handoffd::on(&url, directory, "sparse").await;
    let packet = PACKET.trim().to_owned() + r#","customer":"c-7731""#;
    load(service.address, 64, Until::Requests(OPEN_TICKET_COUNT), |_| {
        service.handoff("refunds", &random_ticket(), &packet)
    })
    .await;
    let key = service.as_admin("POST /v1/keys", r#"{"name": "other-agent", "role": "agent"}"#).await["key"].take();
    let body = format!(r#"{{"ticket_id": "resolved", "packet": {}}}"#, PACKET.replace("INV-441", "INV-7"));
    let handoff = Request::new(
        "POST /v1/desks/refunds/handoffs",
        &format!("authorization: Bearer {}", key.as_str().unwrap()),
        &body,
    );
    Connection::open(service.address).await.send(&handoff).await;
    service.as_admin("POST /v1/tickets/resolved/resolve", "{}").await;
    let fill = format!(
        "insert into tickets select copy.* from tickets, generate_series(1, {RESOLVED_TICKET_COUNT}) suffix,
             jsonb_populate_record(tickets, jsonb_build_object('id', 'resolved-' || suffix)) copy
         where tickets.id = 'resolved'"
    );
    for sql in [&*fill, "vacuum analyze tickets", "checkpoint"] {
        execute_sql(&url, sql).await;
    }
    println!(
        "\n| First page, {OPEN_TICKET_COUNT} open tickets behind {RESOLVED_TICKET_COUNT} resolved | Tickets | Median ms |\n|---|---|---|"
    );
    for query in [
        "sort=recent",
        "sort=recent&desk=refunds",
        "sort=recent&customer=c-7731",
        "sort=recent&evidence=INV-441",
        "agent=agent&status=resolved",
    ] {
        let route = format!("GET /v1/tickets?{query}");
        let ticket_count = service.as_admin(&route, "").await["data"].as_array().unwrap().len();
        let sample = load(service.address, 1, Until::Seconds(2), |_| Request::new(&route, &service.helpdesk, "")).await;
        println!("| `{query}` | {ticket_count} | {:.0} |", sample.millis(50));
    }
}

async fn measure_idle_subscriptions(postgres: &Postgres, directory: &Path) {
    let services = [
        Handoffd::start(postgres, directory, "unsubscribed").await,
        Handoffd::start(postgres, directory, "subscribed").await,
    ];
    services[1].as_admin("PUT /v1/desks/idle", r#"{"description": "Gets no tickets."}"#).await;
    let by_desk = json!({"kind": "webhook", "url": "http://127.0.0.1:9/", "desks": ["idle"]}).to_string();
    let by_type = json!({"kind": "webhook", "url": "http://127.0.0.1:9/", "types": ["sla.breached"]}).to_string();
    for _ in 0..SUBSCRIPTION_COUNT / 2 {
        join_all([&by_desk, &by_type].map(|body| services[1].as_admin("POST /v1/subscriptions", body))).await;
    }
    let (mut rate_ratios, mut cpu_ratios) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        let mut rounds = Vec::new();
        for service in &services {
            let ticks_before = service.read_cpu_ticks();
            let rate = service.new_handoffs(64, Until::Requests(30_000)).await.rate;
            rounds.push((rate, (service.read_cpu_ticks() - ticks_before) as f64));
        }
        rate_ratios.push(rounds[1].0 / rounds[0].0);
        cpu_ratios.push(rounds[1].1 / rounds[0].1);
    }
    println!(
        "\n| Handoffs, as a ratio to those with no subscription | Rate | handoffd's CPU time for each |\n|---|---|---|"
    );
    println!(
        "| Beside {SUBSCRIPTION_COUNT} subscriptions that match nothing | {:.2} | {:.2} |",
        median(rate_ratios),
        median(cpu_ratios)
    );
}

pub async fn measure(postgres: &Postgres, directory: &Path) {
    measure_idle_subscriptions(postgres, directory).await;
    println!("\n| Work | Seconds | Beside it | p50 ms | Slowest ms |\n|---|---|---|---|---|");
    measure_large_bodies(postgres, directory).await;
    measure_desk_edits(postgres, directory).await;
    measure_retention(postgres, directory).await;
    measure_sparse_searches(postgres, directory).await;
}
