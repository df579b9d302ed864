//! Queues: their order, filters and pages.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use chrono::{TimeDelta, Utc};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;

use crate::support::{App, Client, handoff, with};

async fn ids(key: &Client, query: &str) -> Vec<String> {
    let tickets = key.all(&format!("/v1/tickets?{query}")).await;
    tickets.iter().map(|ticket| ticket["ticket_id"].as_str().unwrap().into()).collect()
}

#[tokio::test]
async fn a_list_is_in_deadline_order_and_each_filter_narrows_it() {
    let app = App::start().await;
    let person = &app.helpdesk;
    app.admin.desk("urgent", json!({"sla": {"within": "1h"}})).await;
    app.admin.desk("triage", json!({"kind": "agent", "sla": {"within": "9h", "escalate_to": "refunds"}})).await;
    for (id, desk) in [("slow", "refunds"), ("bot", "triage"), ("late", "urgent"), ("done", "urgent")] {
        app.agent.hand_off(desk, handoff(id)).await.expect(201);
    }
    app.agent
        .hand_off("refunds", with(handoff("old"), json!({"/opened_at": "1970-01-02T00:00:00Z"})))
        .await
        .expect(201);
    app.agent.reply("free", "Hello.").await.expect(201);
    person.act("deskless", "claim", json!({"assignee": "nights"})).await.expect(200);
    person.act("slow", "claim", json!({"assignee": "nights"})).await.expect(200);
    person.act("done", "resolve", json!({})).await.expect(200);
    app.advance(TimeDelta::hours(2));
    let cases: [(&str, &[&str]); 12] = [
        ("", &["old", "late", "bot", "slow"]),
        ("desk=&status=&assignee=&breached=", &["old", "late", "bot", "slow"]),
        ("desk=refunds", &["old", "slow"]),
        ("status=claimed", &["slow", "deskless"]),
        ("status=with_agent", &["bot", "free"]),
        ("status=resolved&status=queued", &["old", "late", "done"]),
        ("assignee=nights", &["slow"]),
        ("assignee=nights&status=claimed&limit=1", &["slow", "deskless"]),
        ("breached=true", &["old", "late"]),
        ("breached=false", &["bot", "slow"]),
        ("breached=true&desk=urgent", &["late"]),
        ("breached=true&status=resolved", &[]),
    ];
    for (query, expected) in cases {
        assert_eq!(ids(person, query).await, expected, "{query}");
    }
    // A key with a hidden desk reads its desks one by one, and must get the same.
    app.admin.desk("legal", json!({"restricted": true})).await;
    app.agent.hand_off("legal", handoff("hidden")).await.expect(201);
    for (query, expected) in cases {
        assert_eq!(ids(person, query).await, expected, "{query}");
    }
    assert_eq!(ids(&app.admin.new_key("specialist", "agent", &["triage"]).await, "").await, ["bot"]);
    assert!(ids(&app.agent, "status=with_agent").await.is_empty());
}

#[tokio::test]
async fn pages_miss_and_repeat_nothing_among_equal_deadlines_at_several_desks() {
    let app = App::start().await;
    app.admin.desk("billing", json!({})).await;
    let opened_at = Utc::now() - TimeDelta::hours(1);
    let mut all = Vec::new();
    for (n, prefix) in ["a", "B", "é", "\\u0000", "\"", "_"].iter().cycle().take(18).enumerate() {
        let id = format!("{prefix}-{n}");
        let body = with(handoff(&id), json!({"/opened_at": opened_at}));
        app.agent.hand_off(["refunds", "billing"][n % 2], body).await.expect(201);
        if n % 3 == 0 {
            app.helpdesk.act(&id, "claim", json!({})).await.expect(200);
        }
        all.push(id);
    }
    all.sort();
    for limit in [1, 4, 18, 500] {
        assert_eq!(ids(&app.helpdesk, &format!("limit={limit}")).await, all);
    }
    // Working off the first page does not shift the second.
    let first = app.helpdesk.get("/v1/tickets?limit=2").await.expect(200);
    app.helpdesk.act(&all[1], "resolve", json!({})).await.expect(200);
    let rest = app.helpdesk.get(&format!("/v1/tickets?cursor={}", first["next_cursor"].as_str().unwrap())).await;
    assert_eq!(rest.json["data"][0]["ticket_id"], all[2]);
    assert!(rest.json["next_cursor"].is_null());
}

#[tokio::test]
async fn the_longest_assignees_are_stored_and_told_apart() {
    let (app, mut random) = (App::start().await, StdRng::seed_from_u64(1));
    // Four bytes each and random, so that Postgres cannot compress them to fit an index.
    let mut text = |length| (0..length).map(|_| random.random_range('\u{20000}'..'\u{2a6df}')).collect::<String>();
    let (desk, shared) = ("d".repeat(32), text(199));
    app.admin.desk(&desk, json!({})).await;
    let tickets = [(text(512), format!("{shared}a")), (text(512), format!("{shared}b"))];
    for (id, assignee) in &tickets {
        app.agent.hand_off(&desk, handoff(id)).await.expect(201);
        app.helpdesk.act(id, "claim", json!({"assignee": assignee})).await.expect(200);
    }
    for (id, assignee) in &tickets {
        assert_eq!(ids(&app.helpdesk, &format!("assignee={assignee}")).await, [id.as_str()]);
    }
    assert!(ids(&app.helpdesk, &format!("assignee={shared}")).await.is_empty());
}

#[tokio::test]
async fn a_bad_filter_or_cursor_is_refused_by_name() {
    let app = App::start().await;
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    let of_feed = app.helpdesk.get("/v1/events").await.expect(200)["next_cursor"].as_str().unwrap().to_owned();
    let cursor = |json: &str| URL_SAFE_NO_PAD.encode(json);
    for path in [
        "tickets?state=queued",
        "tickets?status=open",
        "tickets?breached=maybe",
        "tickets?desk=refunds&desk=billing",
        "tickets?assignee=a%00b",
        "tickets?limit=0",
        "tickets?limit=501",
        "tickets?limit=-1",
        "tickets?cursor=nonsense",
        &format!("tickets?cursor={of_feed}"),
        &format!("tickets?cursor={}", cursor(r#"["tickets",["2027-01-01T00:00:00Z","\u0000"]]"#)),
        &format!("tickets/T-1/events?cursor={of_feed}"),
        "events?type=ticket.closed",
        "events?wait=soon",
        "events?since=1",
    ] {
        let problem = app.helpdesk.get(&format!("/v1/{path}")).await.refused(400, "bad_request");
        let name = path.split(['?', '=']).nth(1).unwrap();
        assert!(problem["detail"].as_str().unwrap().contains(name), "{problem}");
    }
    app.helpdesk.get(&format!("/v1/events?cursor={}", cursor(r#"["feed",99]"#))).await.refused(400, "stale_cursor");
    app.helpdesk.get("/v1/tickets?desk=nowhere").await.refused(404, "unknown_desk");
    for year in ["-200000", "+200000"] {
        let far = cursor(&format!(r#"["tickets",["{year}-01-01T00:00:00Z","T"]]"#));
        app.helpdesk.get(&format!("/v1/tickets?cursor={far}")).await.expect(200);
    }
}
