//! Databases that released versions wrote. Every later version must open them and give the same answers.

mod rewriting;
mod story;
mod unfinished;
// To write this version's fixture: cargo test --test it -- --ignored write_the_stored_fixture
// Once a version is released, its folder in tests/fixtures/stored never changes.
mod write;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use chrono::{DateTime, TimeDelta, Utc};
use handoffd::{config::Config, store::WallClock};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{Answer, Client, Database, eventually, handoff, serve};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stored");
const PUBLIC_URL: &str = "http://127.0.0.1:8080";

#[derive(Serialize, Deserialize)]
struct Expected {
    /// The service's time when it gave the answers. Setting the clock to it keeps the fixture from ageing.
    at: DateTime<Utc>,
    /// By the key's name, then by path.
    answers: BTreeMap<String, BTreeMap<String, Value>>,
}

fn test_key(name: &str) -> String {
    format!("a-test-key-for-{name}")
}

async fn ask(caller: &Client, path: &str) -> Value {
    let answer = caller.get(path).await;
    let body = if answer.status == 200 { answer.json } else { json!({"code": answer.json["code"]}) };
    json!({"status": answer.status, "body": body})
}

/// Objects may have gained fields. Nothing else may differ.
fn assert_holds(found: &Value, expected: &Value, place: &str) {
    match (found, expected) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().for_each(|(name, field)| assert_holds(&found[name], field, &format!("{place}/{name}")));
        }
        (Value::Array(found), Value::Array(items)) if found.len() == items.len() => {
            (0..items.len()).for_each(|n| assert_holds(&found[n], &items[n], &format!("{place}/{n}")));
        }
        _ => assert_eq!(found, expected, "{place}"),
    }
}

/// One for each version.
fn folders() -> Vec<PathBuf> {
    let folders: Vec<_> = fs::read_dir(FIXTURES).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    folders
}

/// The database as it was stored, a clock at that time, and the answers that the fixture's version gave.
async fn load(folder: &Path) -> (Database, WallClock, Expected) {
    let read = |name| fs::read_to_string(folder.join(name)).unwrap();
    let expected: Expected = serde_json::from_str(&read("answers.json")).unwrap();
    let (database, clock) = (Database::create().await, WallClock::default());
    database.execute(&read("database.sql")).await;
    clock.advance(expected.at - clock.now());
    (database, clock, expected)
}

/// Loads the database, runs the SQL in `before`, and serves it. Returns the admin first.
async fn restore(folder: &Path, before: &str, retention: Option<&str>) -> (Client, WallClock, Expected) {
    let (database, clock, expected) = load(folder).await;
    database.execute(before).await;
    // No target is allowed, so nothing is sent to the fixture's loopback ports.
    let configure = |config: &mut Config| {
        (config.public_url, config.retention) = (Some(PUBLIC_URL.into()), retention.map(Into::into));
    };
    (serve(&database, &clock, configure).await, clock, expected)
}

async fn open(folder: &Path) {
    let (admin, clock, expected) = restore(folder, "", None).await;
    let caller = |name: &str| Client::new(&admin.base, &test_key(name));
    for query in ["evidence=inv-441", "agent=inbox-agent&from=2100-01-04&sort=recent"] {
        let found = admin.all(&format!("/v1/tickets?{query}")).await;
        assert!(found.iter().any(|ticket| ticket["ticket_id"] == "queued"), "{query}");
    }
    let mut end_of_feed = None;
    for (name, answers) in &expected.answers {
        for (path, answer) in answers {
            let mut answer = answer.clone();
            // A cursor's form may change, but one that was given out must still lead on from the same place.
            if let Some(cursor) = answer["body"]["next_cursor"].as_str().map(String::from) {
                let list = path.split("&cursor=").next().unwrap();
                let next = format!("{list}&cursor={cursor}");
                // A page that has items is among the answers.
                if !answers.contains_key(&next) {
                    assert_eq!(caller(name).get(&next).await.expect(200)["data"], json!([]));
                    end_of_feed = end_of_feed.or((list == "/v1/events?limit=100").then_some(next));
                }
                answer["body"].as_object_mut().unwrap().remove("next_cursor");
            }
            assert_holds(&ask(&caller(name), path).await, &answer, &format!("{} {name} {path} ", folder.display()));
        }
    }

    let agent = caller("inbox-agent");
    Answer::of(story::repeatable_reply(&agent)).await.expect(200);
    assert_eq!(admin.event_types("with-agent").await, ["ticket.opened", "message.recorded"]);
    agent.reply("queued", "Too late.").await.refused(409, "human_took_over");
    agent.hand_off("refunds", handoff("handed-back")).await.expect(201);
    let end_of_feed = end_of_feed.unwrap();
    let is_news = |event: &Value| event["type"] == "handoff.created" && event["ticket_id"] == "handed-back";
    let has_news = async || admin.get(&end_of_feed).await.expect(200)["data"].as_array().unwrap().iter().any(is_news);
    eventually("the stored cursor leads to the new handoff", async || has_news().await.then_some(())).await;
    clock.advance(TimeDelta::days(30));
    let has_breached = async || admin.event_types("paused").await.contains(&"sla.breached".into()).then_some(());
    eventually("the stored pause runs out, and then its clock", has_breached).await;
}

#[tokio::test]
async fn every_stored_database_opens_and_answers_as_it_did() {
    for folder in folders() {
        open(&folder).await;
    }
}

#[tokio::test]
async fn tickets_from_the_first_release_follow_the_conversations_rules() {
    let before = r#"
        update desks set settings = replace(settings, '"escalate_to":null', '"escalate_to":"billing"') where id = 'refunds';
        update targets set settings = replace(settings, '["handoff.created"]',
            '["handoff.created","ticket.transferred","ticket.reopened","sla.at_risk","sla.breached","double_reply.detected"]')"#;
    let (admin, clock, _) = restore(&Path::new(FIXTURES).join("0.1.0"), before, Some("30d")).await;
    let agent = Client::new(&admin.base, &test_key("inbox-agent"));
    for subscription in admin.all("/v1/subscriptions").await {
        assert_eq!(subscription["types"][6] == "customer.wrote", subscription["kind"] == "slack");
    }
    admin.act("claimed", "resolve", json!({"version": 1})).await.refused(409, "stale_version");
    assert!(admin.ticket("resolved").await["resolved_at"].is_string());
    assert_eq!(admin.act("handed-back", "claim", json!({})).await.expect(200)["owner"]["desk"], "refunds");
    let scheduled = async || admin.ticket("breached").await["escalates_at"].is_string().then_some(());
    eventually("the breached ticket's next hop is scheduled", scheduled).await;
    admin.desk("refunds", json!({"release_after": "1h", "sla": {"escalate_to": "billing"}})).await;
    admin.ticket_once("resolved", "/human_took_over", false).await;

    clock.advance(TimeDelta::days(31));
    admin.ticket_once("breached", "/owner/desk", "billing").await;
    admin.ticket_once("with-agent", "/erased", true).await;
    assert_eq!(agent.hand_off("refunds", handoff("with-agent")).await.expect(201)["sla"]["breached"], false);
}
