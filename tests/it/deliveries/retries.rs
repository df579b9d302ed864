//! Receivers that fail, and what an operator does about it.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::{
    app,
    receiver::{Receiver, answer},
};
use crate::support::{eventually, time};

fn wait_of(delivery: &Value) -> TimeDelta {
    time(&delivery["retry_at"]) - time(&delivery["failed_at"])
}

#[tokio::test]
async fn tries_back_off_for_more_than_a_day_and_then_wait_for_a_resend() {
    let (app, receiver) = (app().await, Receiver::start().await);
    let subscription = receiver.subscribe(&app.admin, json!({})).await;
    receiver.always(500);
    app.agent.reply("T-1", "Hello.").await.expect(201);
    let mut waits = Vec::new();
    let last = loop {
        let delivery = subscription.failure(waits.len() as u64 + 1).await;
        if delivery["retry_at"].is_null() {
            break delivery;
        }
        waits.push(wait_of(&delivery));
        app.advance(wait_of(&delivery));
    };
    assert!((1..=6).contains(&waits[0].num_seconds()) && waits.is_sorted(), "{waits:?}");
    assert!(waits.iter().sum::<TimeDelta>() > TimeDelta::days(1));
    assert_eq!(receiver.posts().len(), waits.len() + 1);
    assert_eq!((&last["reason"], &last["ticket_id"]), (&json!("HTTP 500 Internal Server Error"), &json!("T-1")));
    assert_eq!(subscription.health().await["failed"], 1);

    receiver.always(200);
    assert_eq!(subscription.act("resend", json!({"event_id": subscription.id})).await["resent"], 0);
    assert_eq!(subscription.act("resend", json!({"event_id": last["event_id"]})).await["resent"], 1);
    assert_eq!(last["event_id"], receiver.accepted("T-1").await.id());
    subscription.settled().await;
    assert!(subscription.failed().await.is_empty());
}

#[tokio::test]
async fn retry_after_is_heeded_within_bounds() {
    let app = app().await;
    let in_an_hour = (chrono::Utc::now() + TimeDelta::hours(1)).format("%a, %d %b %Y %T GMT").to_string();
    let mut cases = Vec::new();
    for (header, minutes) in [("600", 9..=10), (&in_an_hour, 58..=60), ("99999999", 359..=360), ("soon", 0..=0)] {
        let (receiver, header) = (Receiver::start().await, header.to_owned());
        receiver.follow(move |_| answer(503, &[("retry-after", &header)], ""));
        cases.push((receiver.subscribe(&app.admin, json!({})).await, minutes));
    }
    app.agent.reply("T-1", "Hello.").await.expect(201);
    for (subscription, minutes) in cases {
        let wait = wait_of(&subscription.failure(1).await);
        assert!(minutes.contains(&wait.num_minutes()), "{wait} for {minutes:?}");
    }
}

#[tokio::test]
async fn a_429_or_a_410_holds_everything_back_and_loses_nothing() {
    for (status, resend) in [(429, false), (429, true), (410, true)] {
        let (app, receiver, other) = (app().await, Receiver::start().await, Receiver::start().await);
        let subscription = receiver.subscribe(&app.admin, json!({})).await;
        let witness = other.subscribe(&app.admin, json!({})).await;
        receiver.follow(move |_| answer(status, &[("retry-after", "3600")], ""));
        app.agent.reply("T-1", "Hello.").await.expect(201);
        subscription.failure(1).await;
        receiver.always(200);
        // New settings start a new worker, which must hold back too.
        subscription.act("rotate-secret", json!({})).await;
        app.agent.reply("T-2", "Hello.").await.expect(201);
        witness.settled().await;

        let health = subscription.health().await;
        assert_eq!((health["disabled"] == true, health["paused_until"].is_string()), (status == 410, status == 429));
        assert_eq!(receiver.posts().len(), 1);
        match resend {
            true => assert_eq!(subscription.act("resend", json!({})).await["resent"], 1),
            false => app.advance(TimeDelta::hours(1)),
        }
        subscription.settled().await;
        receiver.accepted("T-1").await;
        receiver.accepted("T-2").await;
        assert_eq!(receiver.posts().len(), 3);
    }
}

#[tokio::test]
async fn a_hanging_or_failing_target_delays_no_other() {
    let app = app().await;
    let (hanging, failing, healthy) = (Receiver::start().await, Receiver::start().await, Receiver::start().await);
    hanging.follow(|_| None);
    failing.always(500);
    let stuck = hanging.subscribe(&app.admin, json!({})).await;
    let dead = failing.subscribe(&app.admin, json!({})).await;
    healthy.subscribe(&app.admin, json!({})).await;
    for number in 0..80 {
        app.agent.reply(&format!("T-{number}"), "Hello.").await.expect(201);
    }
    healthy.wait_for(80).await;
    assert_eq!(stuck.health().await["behind"], 80);

    failing.always(200);
    eventually("the backlog is sent", async || (dead.health().await["behind"] == 0).then_some(())).await;
    dead.act("resend", json!({})).await;
    for number in 0..80 {
        failing.accepted(&format!("T-{number}")).await;
    }
}

#[tokio::test]
async fn events_that_always_fail_block_no_later_one() {
    let (app, receiver) = (app().await, Receiver::start().await);
    let subscription = receiver.subscribe(&app.admin, json!({})).await;
    receiver.follow(|event| answer(if event["data"]["body"] == "Poison." { 400 } else { 200 }, &[], ""));
    for number in 0..32 {
        app.agent.reply(&format!("T-{number}"), "Poison.").await.expect(201);
    }
    eventually("all have failed", async || (subscription.health().await["retrying"] == 32).then_some(())).await;
    app.advance(TimeDelta::seconds(10));
    receiver.wait_for(33).await;
    app.agent.reply("T-0", "Hello.").await.expect(201);

    receiver.accepted("T-0").await;
    let place = receiver.posts().iter().position(|post| post.status == Some(200)).unwrap();
    assert!(place < 64, "it waited for all the retries");
}

#[tokio::test]
async fn a_redirect_is_a_failure_and_is_not_followed() {
    let (app, receiver, elsewhere) = (app().await, Receiver::start().await, Receiver::start().await);
    let subscription = receiver.subscribe(&app.admin, json!({})).await;
    let location = elsewhere.url.clone();
    receiver.follow(move |_| answer(307, &[("location", &location)], ""));
    app.agent.reply("T-1", "Hello.").await.expect(201);

    assert_eq!(subscription.failure(1).await["reason"], "HTTP 307 Temporary Redirect; redirects are not followed");
    assert!(elsewhere.posts().is_empty());
}

#[tokio::test]
async fn a_failed_delivery_shows_the_start_of_the_answer_until_its_ticket_is_erased() {
    let (app, receiver) = (app().await, Receiver::start().await);
    let subscription = receiver.subscribe(&app.admin, json!({"/types": ["handoff.created"]})).await;
    receiver.follow(|_| answer(500, &[("retry-after", "3600")], &"Cannot read INV-441. ".repeat(50)));
    app.agent.hand_off("refunds", crate::support::handoff("T-1")).await.expect(201);
    let shown = subscription.failure(1).await["answer"].take();
    assert!(shown.as_str().is_some_and(|text| text.starts_with("Cannot read") && text.len() == 200), "{shown}");
    app.admin.act("T-1", "erase", json!({})).await.expect(200);
    assert_eq!(subscription.failure(1).await["answer"], Value::Null);
    // It is stored encrypted, so a dump would not show it.
    assert_eq!(app.database.count("select count(answer) from deliveries").await, 0);
}
