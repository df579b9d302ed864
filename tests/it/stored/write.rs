//! Writes this version's fixture: the story's database as SQL, and what the API says of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    process::Command,
};

use regex::Regex;
use serde_json::Value;
use sha2::{Digest, Sha256};
use sqlx::AssertSqlSafe;

use super::{Expected, FIXTURES, PUBLIC_URL, ask, story, test_key};
use crate::support::{App, Client, postgres};

/// SQL that any supported Postgres takes without `psql`, with test values in place of the random keys and cookie.
async fn dump(app: &App, callers: &[(&str, Client)]) -> String {
    app.database.execute(&format!("update sessions set token_hash = sha256('{}')", test_key("session"))).await;
    let options = ["--no-owner", "--no-privileges", "--no-toast-compression", "--inserts", &app.database.url];
    let dump = Command::new(postgres().bin_dir().join("pg_dump")).args(options).output().unwrap();
    assert!(dump.status.success(), "{}", String::from_utf8_lossy(&dump.stderr));
    let sql = String::from_utf8(dump.stdout).unwrap();
    let sql = Regex::new(r"(?m)^(--.*|\\.*|SET transaction_timeout.*|)\n").unwrap().replace_all(&sql, "").into_owned();
    let hash = |key: &str| hex::encode(Sha256::digest(key));
    callers.iter().fold(sql, |sql, (name, caller)| sql.replace(&hash(&caller.key), &hash(&test_key(name))))
}

/// Every column has a value in some row, and every type of event and of audit entry occurs.
async fn assert_complete(app: &App) {
    let columns = "select table_name::text, column_name::text from information_schema.columns
                   where table_schema = current_schema()";
    let mut connection = app.database.connect().await;
    let columns: Vec<(String, String)> = sqlx::query_as(columns).fetch_all(&mut connection).await.unwrap();
    for (table, column) in columns {
        let count = sqlx::query_scalar(AssertSqlSafe(format!("select count({column}) from {table}")));
        let count: i64 = count.fetch_one(&mut connection).await.unwrap();
        assert!(count > 0, "the story leaves {table}.{column} empty");
    }
    let document: Value = yaml_serde::from_str(&app.admin.get("/openapi.yaml").await.text).unwrap();
    for (schema, path, field) in [("EventType", "/v1/events", "type"), ("AuditAction", "/v1/audit", "action")] {
        let items = app.admin.all(path).await;
        for kind in document["components"]["schemas"][schema]["enum"].as_array().unwrap() {
            assert!(items.iter().any(|item| item[field] == *kind), "the story has no {kind}");
        }
    }
}

async fn paths_for_admin(app: &App) -> Vec<String> {
    let events = app.admin.all("/v1/events").await;
    let ids: BTreeSet<_> = events.iter().map(|event| event["ticket_id"].as_str().unwrap()).collect();
    ["desks", "desks/closed", "keys", "subscriptions", "connectors", "deliveries?limit=100", "tickets?desk=billing"]
        .into_iter()
        .chain(["events?limit=100", "audit?limit=100", "scorecard", "scorecard?from=2100-01-04T09:01:00Z"])
        .map(|path| format!("/v1/{path}"))
        .chain(ids.iter().flat_map(|id| [format!("/v1/tickets/{id}"), format!("/v1/tickets/{id}/gate")]))
        .collect()
}

/// Each further page of a list is an answer of its own.
async fn answers(caller: &Client, paths: &[String]) -> BTreeMap<String, Value> {
    let mut answers = BTreeMap::new();
    for first in paths {
        let mut next = Some(first.clone());
        while let Some(path) = next {
            let answer = ask(caller, &path).await;
            let cursor = answer["body"]["next_cursor"].as_str().filter(|_| answer["body"]["has_more"] == true);
            next = cursor.map(|cursor| format!("{first}&cursor={cursor}"));
            answers.insert(path, answer);
        }
    }
    answers
}

#[tokio::test]
#[ignore = "rewrites tests/fixtures/stored"]
async fn write_the_stored_fixture() {
    let app = App::start_with(|config| {
        config.allow_targets = Some("127.0.0.1".into());
        config.public_url = Some(PUBLIC_URL.into());
    })
    .await;
    app.admin.get("/readyz").await.expect(200);
    let callers = story::run(&app).await;
    let sql = dump(&app, &callers).await;

    let everything = paths_for_admin(&app).await;
    let sample = ["tickets/restricted", "tickets/at-agent-desk/gate", "events?type=ticket.erased"];
    let sample = sample.map(|path| format!("/v1/{path}"));
    let mut expected = Expected { at: app.clock.now(), answers: Default::default() };
    for (name, caller) in &callers {
        let answers = answers(caller, if *name == "admin" { &everything } else { &sample }).await;
        for (path, answer) in &answers {
            assert!(*name != "admin" || answer["status"] == 200, "{path}: {answer}");
        }
        expected.answers.insert(name.to_string(), answers);
    }
    assert_complete(&app).await;

    let folder = Path::new(FIXTURES).join(env!("CARGO_PKG_VERSION"));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("database.sql"), sql).unwrap();
    fs::write(folder.join("answers.json"), serde_json::to_string_pretty(&expected).unwrap() + "\n").unwrap();
}
