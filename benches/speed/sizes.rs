//! Every kind of request with few tickets, with many desks and with many tickets.

use std::{path::Path, time::Instant};

use handoffd::embedded::Postgres;

use crate::{
    load::{Connection, Request, Sample, Until, load},
    service::{Handoffd, PACKET, random_ticket},
};

const FEW: u64 = 10_000;
const MANY: u64 = 2_000_000;
const DESKS: u64 = 500;

/// The median milliseconds of each kind of request, for one caller.
async fn time_each(service: &Handoffd) -> Vec<(String, f64)> {
    let (agent, helpdesk, session) = (&service.agent, &service.helpdesk, service.sign_in().await);
    let any_ticket = || format!("T-{}", rand::random_range(1..=FEW));
    // Every other packet has the same evidence, such as `9f3c`. This one is the needle.
    let packet = PACKET.trim().replace("INV-441", "INV-70001") + r#","customer":"c-7731""#;
    Connection::open(service.address).await.send(&service.handoff("refunds", &random_ticket(), &packet)).await;
    let mut times = Vec::new();
    let mut time = async |name: &str, request: &dyn Fn(u64) -> Request| {
        times.push((name.to_owned(), load(service.address, 1, Until::Seconds(1), request).await.millis(50)));
    };
    time("Handoff", &|_| service.handoff("refunds", &random_ticket(), PACKET)).await;
    time("Handoff over MCP", &|_| service.mcp_handoff()).await;
    let note = r#"{"kind":"note","body":"Asked billing."}"#;
    time("Message", &|_| Request::new(&format!("POST /v1/tickets/{}/messages", any_ticket()), helpdesk, note)).await;
    time("Claim", &|_| {
        Request::new(&format!("POST /v1/tickets/{}/claim", random_ticket()), helpdesk, r#"{"desk":"refunds"}"#)
    })
    .await;
    time("Gate", &|_| Request::new(&format!("GET /v1/tickets/{}/gate", any_ticket()), agent, "")).await;
    let paths = [
        "/v1/tickets/{id}",
        "/v1/tickets/{id}?format=text",
        "/v1/tickets/{id}?format=markdown",
        "/v1/tickets/{id}?format=html",
        "/v1/tickets/{id}?format=slack",
        "/v1/tickets/{id}/events",
        "/v1/tickets",
        "/v1/tickets?desk=refunds",
        "/v1/tickets?status=claimed",
        "/v1/tickets?assignee=helpdesk",
        "/v1/tickets?assignee=nobody",
        "/v1/tickets?breached=true",
        "/v1/tickets?breached=false",
        "/v1/tickets?evidence=INV-70001",
        "/v1/tickets?evidence=9f3c",
        "/v1/tickets?customer=c-7731",
        "/v1/tickets?agent=agent",
        "/v1/tickets?agent=nobody",
        "/v1/tickets?from=2020-01-01&to=2020-01-31",
        "/v1/tickets?sort=recent",
        "/v1/events",
        "/v1/events?type=sla.breached",
        "/v1/events?desk=idle",
        "/v1/scorecard",
        "/desk",
        "/desk/tickets/{id}",
        "/desk/scorecard",
        "/metrics",
    ];
    for path in paths {
        let credential = if path.starts_with("/desk") { &session } else { &service.admin };
        time(&format!("`{path}`"), &|_| {
            Request::new(&format!("GET {}", path.replace("{id}", &any_ticket())), credential, "")
        })
        .await;
    }
    times
}

async fn handoff_rate(service: &Handoffd) -> f64 {
    let mut rounds = Vec::new();
    for _ in 0..3 {
        rounds.push(service.new_handoffs(64, Until::Seconds(2)).await);
    }
    Sample::median_of(rounds).rate
}

/// Reads a million rows of an export, and drops each chunk.
async fn export(service: &Handoffd) {
    let (before, began, mut rows) = (service.peak_memory(), Instant::now(), 0);
    let url = format!("http://{}/v1/tickets?format=csv&sort=recent", service.address);
    let request = reqwest::Client::builder().no_proxy().build().unwrap().get(url);
    let mut answer = request.bearer_auth(service.admin.rsplit(' ').next().unwrap()).send().await.unwrap();
    while rows <= MANY / 2 {
        let chunk = answer.chunk().await.unwrap().expect("the export ended early");
        rows += chunk.iter().filter(|byte| **byte == b'\n').count() as u64;
    }
    let (seconds, after) = (began.elapsed().as_secs_f64(), service.peak_memory());
    println!("Export of a million rows: {seconds:.1} s, with peak memory of {before} before and {after} after");
}

pub async fn measure(postgres: &Postgres, folder: &Path) {
    let service = Handoffd::start(postgres, folder, "desks").await;
    for desk in (1..DESKS - 1).map(|n| format!("desk-{n}")).chain(["idle".into()]) {
        service.as_admin(&format!("PUT /v1/desks/{desk}"), r#"{"description": "One of many."}"#).await;
    }
    let spread = |n: u64| service.handoff(&format!("desk-{}", 1 + n % (DESKS - 2)), &format!("T-{}", n + 1), PACKET);
    load(service.address, 64, Until::Requests(FEW * 10), spread).await;
    let many_desks = time_each(&service).await;
    drop(service);

    let service = Handoffd::start(postgres, folder, "sizes").await;
    service.as_admin("PUT /v1/desks/idle", r#"{"description": "Gets no tickets."}"#).await;
    service.fill_numbered(FEW).await;
    let (few, rate_when_empty) = (time_each(&service).await, handoff_rate(&service).await);
    let stored = service.as_admin("GET /v1/scorecard", "").await["handoffs"].as_u64().unwrap();
    service.new_handoffs(64, Until::Requests(MANY - stored)).await;
    let (rate_when_full, many) = (handoff_rate(&service).await, time_each(&service).await);

    println!("\n| Median ms, one caller | 10,000 tickets | 2 million | 100,000 at 500 desks |\n|---|---|---|---|");
    for (((name, few), (_, many)), (_, many_desks)) in few.iter().zip(many).zip(many_desks) {
        println!("| {name} | {few:.2} | {many:.2} | {many_desks:.2} |");
    }
    let ratio = rate_when_full / rate_when_empty;
    println!(
        "\nHandoffs with 2 million tickets: {rate_when_full:.0}/s against {rate_when_empty:.0}/s at the start, a ratio of {ratio:.2}"
    );
    export(&service).await;
    println!("Peak memory: {}", service.peak_memory());
}
