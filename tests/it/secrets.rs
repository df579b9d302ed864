//! Stored secrets are encrypted, and no mistake with the key loses them.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use handoffd::store::WallClock;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::{
    deliveries::receiver::{Receiver, answer},
    support::{Client, Database, Process, SECRET_KEY, eventually, handoff, serve},
};

const OTHER_KEY: &str = "another-secret-key-for-the-tests-only";
const FIRST_SIGNING_SECRET: &str = "whsec_YSB0ZXN0IHNpZ25pbmcgc2VjcmV0Li4u";

fn command(database: &Database, key: &str) -> Command {
    let mut command = Process::command_on(database);
    command.env("HANDOFFD_SECRET_KEY", key).env("HANDOFFD_ALLOW_TARGETS", "127.0.0.1");
    command.env("HANDOFFD_DATA_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/no-data-folder"));
    command
}

async fn stop(mut process: Process) {
    process.signal(Signal::SIGTERM);
    process.ended().await;
}

async fn new_agent(admin: &Client) -> Client {
    admin.desk("refunds", json!({})).await;
    admin.new_key("another-agent", "agent", &[]).await
}

async fn assert_refused(database: &Database, command: &mut Command) {
    // pg_dump puts a random word in lines that begin with a backslash.
    let dump = || database.dump().lines().filter(|line| !line.starts_with('\\')).collect::<String>();
    let before = dump();
    let refusal = Process::refusal(command).await;
    assert!(refusal.contains("HANDOFFD_SECRET_KEY") && refusal.contains("Nothing was changed"), "{refusal}");
    assert!(dump() == before);
}

/// The first release's database, with its targets at this receiver.
async fn first_release(receiver: &Receiver) -> Database {
    let database = Database::create().await;
    let sql = include_str!("../fixtures/stored/0.1.0/database.sql");
    database.execute(&sql.replace("http://127.0.0.1:35815", &receiver.url)).await;
    database
}

#[tokio::test]
async fn the_first_releases_secrets_are_encrypted_and_its_receivers_still_verify() {
    let receiver = Receiver::start().await;
    let database = first_release(&receiver).await;
    assert_refused(&database, &mut command(&database, "")).await;

    let admin = serve(&database, &WallClock::default(), |it| it.allow_targets = Some("127.0.0.1".into())).await;
    new_agent(&admin).await.hand_off("refunds", handoff("T-new")).await.expect(201);
    assert!(receiver.accepted("T-new").await.is_signed_with(FIRST_SIGNING_SECRET));
    let dump = database.dump();
    for secret in ["whsec_", "a-test-token", "a-test-callback-secret", &format!("{}/ok", receiver.url)] {
        assert!(!dump.contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn a_dump_holds_no_secret_and_a_wrong_or_changed_key_loses_nothing() {
    let (database, receiver) = (Database::create().await, Receiver::start().await);
    receiver.follow(|_| answer(503, &[], "Cannot POST /sesame-street"));
    let first = Process::start(&mut command(&database, SECRET_KEY)).await;
    let (agent, url) = (new_agent(&first.admin).await, format!("{}/sesame-street", receiver.url));
    let webhook = receiver.subscribe(&first.admin, json!({"/url": url, "/types": ["handoff.created"]})).await;
    let replies = receiver.subscribe(&first.admin, json!({"/url": url, "/kind": "replies"})).await;
    let text = format!("We have card 4111{} on file.", " 1111".repeat(3));
    let reply = json!({"kind": "reply", "body": text, "send": true});
    agent.keyed("once", "/v1/tickets/T-1/messages", reply).await.expect(201);
    agent.hand_off("refunds", handoff("T-2")).await.expect(201);
    assert_eq!(webhook.failure(1).await["answer"], "Cannot POST /sesame-street");
    receiver.wait_for(2).await;
    stop(first).await;
    assert_eq!(database.count("select count(*) from unsent_replies").await, 1);
    let dump = database.dump();
    for secret in ["sesame-street", &webhook.secret, &replies.secret, &text, SECRET_KEY] {
        assert!(!dump.contains(secret), "{secret}");
    }

    assert_refused(&database, &mut command(&database, "")).await;
    assert_refused(&database, &mut command(&database, OTHER_KEY)).await;
    stop(Process::start(command(&database, OTHER_KEY).env("HANDOFFD_OLD_SECRET_KEY", SECRET_KEY)).await).await;
    assert_refused(&database, &mut command(&database, SECRET_KEY)).await;

    let clock = WallClock::default();
    let admin = serve(&database, &clock, |config| {
        (config.secret_key, config.allow_targets) = (Some(OTHER_KEY.into()), Some("127.0.0.1".into()));
    })
    .await;
    assert_eq!(admin.all("/v1/deliveries").await[0]["answer"], "Cannot POST /sesame-street");
    receiver.always(200);
    clock.advance(chrono::TimeDelta::minutes(2));
    let sent = receiver.accepted("T-1").await;
    assert!(sent.is_signed_with(&replies.secret) && sent.json["data"]["body"] == text);
    assert!(receiver.accepted("T-2").await.is_signed_with(&webhook.secret));
}

#[tokio::test]
async fn a_replica_with_no_key_saves_no_target_and_is_not_ready_once_another_has() {
    let (database, receiver) = (Database::create().await, Receiver::start().await);
    let keyless = Process::start(&mut command(&database, "")).await;
    let problem = keyless.admin.post("/v1/subscriptions", json!({"kind": "slack", "url": receiver.url})).await;
    assert!(problem.expect(422)["detail"].as_str().unwrap().contains("HANDOFFD_SECRET_KEY"));

    let other = Process::start(&mut command(&database, SECRET_KEY)).await;
    receiver.subscribe(&other.admin, json!({})).await;
    eventually("it is not ready", async || (keyless.admin.get("/readyz").await.status == 503).then_some(())).await;
}

#[tokio::test]
async fn the_key_is_made_beside_the_first_keys_and_never_in_place_of_a_lost_one() {
    let (database, receiver, folder) =
        (Database::create().await, Receiver::start().await, tempfile::tempdir().unwrap());
    let (mut command, file) = (command(&database, ""), folder.path().join("secret.key"));
    command.env("HANDOFFD_DATA_DIR", folder.path()).env_remove("HANDOFFD_ADMIN_KEY");
    let first = Process::start(&mut command).await;
    receiver.subscribe(&first.first_key(folder.path(), "ADMIN"), json!({})).await;
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    stop(first).await;
    stop(Process::start(&mut command).await).await;

    let key = fs::read_to_string(&file).unwrap();
    fs::remove_file(&file).unwrap();
    assert_refused(&database, &mut command).await;
    assert!(!file.exists());
    Process::start(command.env("HANDOFFD_SECRET_KEY", key)).await;
}

#[tokio::test]
async fn forgetting_the_secrets_keeps_tickets_and_connectors() {
    let receiver = Receiver::start().await;
    let database = first_release(&receiver).await;
    stop(Process::start(&mut command(&database, SECRET_KEY)).await).await;
    assert!(command(&database, "").arg("forget-secrets").output().unwrap().status.success());

    let after = Process::start(&mut command(&database, OTHER_KEY)).await;
    assert!(after.admin.all("/v1/subscriptions").await.is_empty());
    assert_eq!(after.admin.ticket("queued").await["human_took_over"], true);
    let connector = after.admin.all("/v1/connectors").await.remove(0);
    assert_eq!((&connector["prefix"], &connector["has_callback_secret"]), (&json!("ic-"), &json!(false)));
    let test = format!("/v1/connectors/{}/test", connector["id"].as_str().unwrap());
    assert_eq!(after.admin.post(&test, json!({})).await.expect(200)["ok"], false);
}
