//! Finding, exporting and erasing tickets by evidence, customer, agent and time.

use chrono::TimeDelta;
use serde_json::json;

use crate::support::{App, Client, handoff, with};

async fn found(caller: &Client, query: &str) -> Vec<String> {
    let tickets = caller.all(&format!("/v1/tickets?{query}")).await;
    tickets.iter().map(|ticket| ticket["ticket_id"].as_str().unwrap().into()).collect()
}

async fn hand_off(app: &App, desk: &str, id: &str, customer: &str, evidence: &str) {
    let body = with(handoff(id), json!({"/customer": customer, "/packet/evidence_ids": [evidence]}));
    app.agent.hand_off(desk, body).await.expect(201);
}

#[tokio::test]
async fn tickets_are_found_until_they_are_erased() {
    let app = App::start().await;
    hand_off(&app, "refunds", "T-1", "c-71", "ÄB-7731").await;
    app.helpdesk.act("T-1", "resolve", json!({})).await.expect(200);
    app.advance(TimeDelta::hours(1));
    let between = app.clock.now().format("%FT%T%.6fZ");
    hand_off(&app, "refunds", "T-2", "c-71", "INV-441").await;
    hand_off(&app, "refunds", "T-3", "c-72", "INV-441").await;
    assert_eq!(found(&app.helpdesk, "evidence=äb-7731").await, ["T-1"]);
    assert!(found(&app.helpdesk, "evidence=7731").await.is_empty());
    assert_eq!(found(&app.helpdesk, "customer=c-71&sort=recent").await, ["T-2", "T-1"]);
    assert_eq!(found(&app.helpdesk, "agent=inbox-agent").await, ["T-2", "T-3"]);
    assert_eq!(found(&app.helpdesk, &format!("customer=c-71&to={between}")).await, ["T-1"]);
    assert_eq!(found(&app.helpdesk, &format!("customer=c-71&from={between}")).await, ["T-2"]);

    let erasure = json!({"customer": "c-71"});
    app.admin.post("/v1/erasures?dry_run=true", erasure.clone()).await.expect(400);
    assert_eq!(app.admin.post("/v1/erasures", erasure.clone()).await.expect(200), json!({"erased": 2}));
    assert_eq!(app.admin.post("/v1/erasures", erasure).await.expect(200), json!({"erased": 0}));
    assert_eq!(found(&app.admin, "evidence=INV-441").await, ["T-3"]);
    assert_eq!(app.database.count("select count(customer_hash) from tickets").await, 1);
    assert_eq!(app.database.count("select count(evidence_hashes) from events").await, 1);
    assert!(!app.database.dump().contains("\"c-71"));
}

#[tokio::test]
async fn earlier_evidence_finds_a_ticket_for_those_who_may_read_it() {
    let app = App::start().await;
    app.admin.desk("legal", json!({"restricted": true})).await;
    hand_off(&app, "legal", "T-1", "c-71", "CASE-9917").await;
    app.admin.act("T-1", "hand-back", json!({"note": "Not a legal matter."})).await.expect(200);
    assert!(found(&app.helpdesk, "evidence=CASE-9917").await.is_empty());
    hand_off(&app, "refunds", "T-1", "c-71", "INV-441").await;
    assert_eq!(found(&app.admin, "evidence=CASE-9917").await, ["T-1"]);
    assert_eq!(found(&app.helpdesk, "evidence=INV-441").await, ["T-1"]);
    assert!(found(&app.helpdesk, "evidence=CASE-9917").await.is_empty());
    assert_eq!(app.helpdesk.get("/v1/tickets?evidence=CASE-9917&format=csv").await.text.lines().count(), 1);
}

#[tokio::test]
async fn many_matches_are_paged_and_exported_once_each() {
    let app = App::start().await;
    for round in 0..11 {
        let one = async |n| hand_off(&app, "refunds", &format!("=T-{round}-{n}"), "c-71", "INV-441").await;
        futures_util::future::join_all((0..100).map(one)).await;
    }
    for query in ["evidence=inv-441", "customer=c-71&sort=recent", "agent=inbox-agent&sort=recent", "sort=recent"] {
        let mut ids = found(&app.helpdesk, query).await;
        assert_eq!(ids.len(), 1100, "{query}");
        ids.sort();
        ids.dedup();
        assert_eq!(ids.len(), 1100, "{query}");
        let csv = app.helpdesk.get(&format!("/v1/tickets?{query}&format=csv")).await.text;
        assert_eq!(csv.lines().filter(|line| line.starts_with("'=T-")).count(), 1100, "{query}");
    }
}
