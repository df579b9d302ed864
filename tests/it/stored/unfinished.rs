//! What was under way when a database was stored goes on. The first release's story had none of this.

use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::{FIXTURES, folders, load, restore, story, test_key};
use crate::{
    deliveries::receiver::Receiver,
    support::{Answer, Client, eventually, serve},
};

fn later_folders() -> Vec<PathBuf> {
    let later: Vec<_> = folders().into_iter().filter(|folder| !folder.ends_with("0.1.0")).collect();
    assert!(!later.is_empty());
    later
}

async fn count_events(admin: &Client, ticket_id: &str, kind: &str) -> usize {
    admin.event_types(ticket_id).await.iter().filter(|found| *found == kind).count()
}

#[tokio::test]
async fn an_unsent_reply_is_sent_and_a_pending_rescue_fires() {
    for folder in later_folders() {
        let (database, clock, _) = load(&folder).await;
        // Their ports may be another program's by now.
        database.execute("delete from targets").await;
        let admin = serve(&database, &clock, |config| config.allow_targets = Some("127.0.0.1".into())).await;
        let receiver = Receiver::start().await;
        receiver.subscribe(&admin, json!({"/kind": "replies"})).await;

        clock.advance(TimeDelta::minutes(6));
        assert_eq!(receiver.accepted("relay-unsent").await.json["data"]["body"], story::UNSENT_TEXT);
        let is_withdrawn = async || count_events(&admin, "relay-in-flight", "message.withdrawn").await == 2;
        eventually("the reply that a person outdated ends", async || is_withdrawn().await.then_some(())).await;
        assert_eq!(admin.ticket("relay-rescue").await["status"], "with_agent");

        clock.advance(TimeDelta::minutes(5));
        admin.ticket_once("relay-rescue", "/owner/desk", "returns").await;
        let note = admin.note("relay-rescue").await;
        assert!(note.contains("INV-441"), "the refused packet is lost: {note}");
        receiver.accepted("relay-rescue").await;
        assert_eq!(receiver.posts().len(), 2);
    }
}

#[tokio::test]
async fn a_failed_delivery_is_tried_again() {
    for folder in later_folders() {
        // A lease goes by the time of the machine that wrote it.
        let (admin, clock, _) = restore(&folder, "update target_progress set lease_until = 'epoch'", None).await;
        let failures = async || {
            let failed = admin.all("/v1/deliveries").await;
            let on_ticket = failed.iter().filter(|delivery| delivery["ticket_id"] == "ic-7000");
            on_ticket.map(|delivery| delivery["failures"].as_u64().unwrap()).sum::<u64>()
        };
        let before = failures().await;
        clock.advance(TimeDelta::hours(1));
        eventually("the connector tries again", async || (failures().await > before).then_some(())).await;
    }
}

#[tokio::test]
async fn a_session_and_a_rotated_keys_old_secret_work_until_their_time() {
    for folder in later_folders() {
        let (admin, clock, _) = restore(&folder, "", None).await;
        let old_secret = Client::new(&admin.base, &test_key("rotated"));
        let cookie = format!("handoffd_session={}", test_key("session"));
        let page = async || Answer::of(admin.http.get(format!("{}/desk", admin.base)).header("cookie", &cookie)).await;
        old_secret.get("/v1/desks").await.expect(200);
        assert!(page().await.text.contains("refund-lead"));
        clock.advance(TimeDelta::days(7));
        old_secret.get("/v1/desks").await.refused(401, "unauthorized");
        page().await.expect(303);
    }
}

#[tokio::test]
async fn a_repeated_request_for_a_key_and_a_repeated_callback_are_recognised() {
    for folder in later_folders() {
        let (admin, ..) = restore(&folder, "", None).await;
        let keys = admin.all("/v1/keys").await;
        let again = story::repeatable_key(&admin).await.expect(201);
        assert!(keys.iter().any(|key| key["id"] == again["id"]), "{again}");
        Client::new(&admin.base, again["key"].as_str().unwrap()).get("/v1/desks").await.expect(200);

        let connectors = admin.all("/v1/connectors").await;
        let intercom = connectors.iter().find(|it| it["kind"] == "intercom").unwrap()["id"].as_str().unwrap();
        for (part_id, count) in [("1", 1), ("2", 2)] {
            Answer::of(story::bot_reply_callback(&admin, intercom, part_id)).await.expect(200);
            assert_eq!(count_events(&admin, "ic-7000", "double_reply.detected").await, count);
        }
    }
}

#[tokio::test]
async fn a_customers_ticket_is_found_by_its_stored_hash() {
    for folder in later_folders() {
        let (admin, ..) = restore(&folder, "", None).await;
        let found = admin.all("/v1/tickets?customer=c-queued").await;
        assert_eq!(found.iter().map(|ticket| &ticket["ticket_id"]).collect::<Vec<&Value>>(), ["queued"]);
    }
}

#[tokio::test]
async fn responses_that_were_stored_after_an_erasure_are_removed() {
    let plant = r#"
        insert into deliveries (target_id, position, failures, failed_at, reason, answer)
        select (select min(id::text)::uuid from targets), min(seq), 1, now(), 'planted', 'Private words' from events
        where ticket_id = (select min(ticket_id) from events where type = 'ticket.erased');
        update tickets set state = regexp_replace(state, '("is_outdated":true,"tries":\d+,"attempt":\{[^}]*\})',
            '\1,"retry_at":"2100-01-05T00:00:00Z","failure":{"reason":"HTTP 500","answer":"{\\"body\\":\\"Private words\\"}"}')
        where id = 'relay-in-flight'"#;
    let (database, clock, _) = load(&Path::new(FIXTURES).join("0.2.0")).await;
    database.execute(plant).await;
    assert_eq!(database.dump().matches("Private words").count(), 2);
    let admin = serve(&database, &clock, |_| {}).await;
    assert_eq!(database.count("select count(answer) from deliveries where reason = 'planted'").await, 0);
    assert!(!database.holds("Private words"));
    admin.ticket("relay-in-flight").await;
}
