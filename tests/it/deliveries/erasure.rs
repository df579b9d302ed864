//! A ticket is erased while a receiver is about to echo its text.

use serde_json::{Value, json};
use sqlx::Connection;

use super::{
    app,
    receiver::{Receiver, answer},
    relay::{endings, routed, send},
};
use crate::support::eventually;

const STORED_RESPONSES: &str = "select count(answer) from deliveries";

#[tokio::test]
async fn a_webhooks_response_that_arrives_after_the_erasure_is_not_stored() {
    let (app, receiver) = (app().await, Receiver::start().await);
    let subscription = receiver.subscribe(&app.admin, json!({"/types": ["customer.wrote"]})).await;
    receiver.follow(|event| answer(500, &[], &format!("Cannot store {}", event["data"]["body"])));
    let delay = receiver.delay_responses().await;
    app.agent.inbound("T-1", "Private words.").await;
    receiver.wait_for(1).await;
    app.admin.act("T-1", "erase", json!({})).await.expect(200);
    drop(delay);
    assert_eq!(subscription.failure(1).await.get("answer"), Some(&Value::Null));
    assert_eq!(app.database.count(STORED_RESPONSES).await, 0);

    app.agent.inbound("T-1", "Later words.").await;
    let has_later_response =
        async || subscription.failed().await.iter().any(|it| it["answer"] == r#"Cannot store "Later words.""#);
    eventually("a later event keeps its response", async || has_later_response().await.then_some(())).await;
}

#[tokio::test]
async fn a_response_that_commits_while_the_ticket_is_erased_is_cleared() {
    let (app, receiver) = (app().await, Receiver::start().await);
    let subscription = receiver.subscribe(&app.admin, json!({"/types": ["customer.wrote"]})).await;
    receiver.follow(|_| answer(500, &[], "Private words."));
    let trigger = "create function block() returns trigger language plpgsql as $$ begin
                       perform pg_advisory_xact_lock(1); return null; end $$;
                   create trigger block after insert on deliveries for each row execute function block()";
    app.database.execute(trigger).await;
    let lock = app.database.hold_locks("select pg_advisory_xact_lock(1)").await;
    app.agent.inbound("T-1", "Private words.").await;
    app.database.wait_for_blocked_statement("insert into deliveries").await;
    app.admin.act("T-1", "erase", json!({})).await.expect(200);
    lock.close().await.unwrap();
    subscription.failure(1).await;
    eventually("the response is cleared", async || (app.database.count(STORED_RESPONSES).await == 0).then_some(()))
        .await;
}

#[tokio::test]
async fn a_reply_routes_response_that_arrives_after_the_erasure_is_not_stored() {
    for status in [500, 410] {
        let (app, receiver) = routed().await;
        receiver.follow(move |post| answer(status, &[("retry-after", "300")], &post["data"].to_string()));
        let delay = receiver.delay_responses().await;
        send(&app.agent, "T-1", "Private words.").await.expect(201);
        receiver.wait_for(1).await;
        // Any version of the row that holds the text fails its write.
        app.database.execute("alter table tickets add check (strpos(state, 'Private') = 0)").await;
        app.admin.act("T-1", "erase", json!({})).await.expect(200);
        drop(delay);
        assert_eq!(endings(&app, "T-1", 1).await[0]["type"], "message.withdrawn");
        assert!(!app.database.holds("Private words"));
    }
}
