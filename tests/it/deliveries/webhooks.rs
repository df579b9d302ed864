//! What a subscription gets, and what it does not.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::{
    app,
    receiver::{Receiver, answer},
};
use crate::support::{handoff, with};

#[tokio::test]
async fn a_webhook_gets_the_feed_from_now_on_signed_and_in_order() {
    let (app, receiver) = (app().await, Receiver::start().await);
    app.agent.hand_off("refunds", handoff("before")).await.expect(201);
    let subscription = receiver.subscribe(&app.admin, json!({})).await;
    let ticket = app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    for command in ["claim", "pause", "resume", "resolve"] {
        app.helpdesk.act("T-1", command, json!({})).await.expect(200);
    }
    subscription.settled().await;

    let (posts, history) = (receiver.posts(), app.helpdesk.history("T-1").await);
    assert_eq!(posts.len(), history.len());
    for (post, event) in posts.iter().zip(history) {
        assert!(post.is_signed_with(&subscription.secret));
        assert_eq!(event["id"], post.id());
        assert_eq!(post.json, with(event.clone(), json!({"/timestamp": event["at"]})));
    }
    assert_eq!((&posts[0].json["version"], &posts[0].json["data"]["packet"]), (&ticket["version"], &ticket["packet"]));
}

#[tokio::test]
async fn a_retry_has_the_same_id_and_body_although_the_ticket_has_moved_on() {
    let (app, receiver) = (app().await, Receiver::start().await);
    let subscription = receiver.subscribe(&app.admin, json!({"/types": ["handoff.created"]})).await;
    receiver.always(500);
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    subscription.failure(1).await;
    let transfer = json!({"assignee": "second-line", "next_action": "Call the customer about order 9f3c."});
    app.helpdesk.act("T-1", "transfer", transfer).await.expect(200);
    receiver.always(200);
    app.advance(TimeDelta::minutes(1));

    let (retry, first) = (receiver.accepted("T-1").await, receiver.posts().remove(0));
    assert_eq!((retry.id(), &retry.text), (first.id(), &first.text));
    assert!(retry.is_signed_with(&subscription.secret));
}

#[tokio::test]
async fn a_new_secret_signs_at_once_and_the_old_one_for_a_day() {
    let (app, receiver) = (app().await, Receiver::start().await);
    let subscription = receiver.subscribe(&app.admin, json!({})).await;
    app.agent.reply("T-0", "Hello.").await.expect(201);
    let before = receiver.accepted("T-0").await;
    let rotated = subscription.act("rotate-secret", json!({})).await;
    let (old, new) = (&subscription.secret, rotated["secret"].as_str().unwrap());
    app.agent.reply("T-1", "Hello.").await.expect(201);
    let during = receiver.accepted("T-1").await;
    app.advance(TimeDelta::hours(25));
    app.agent.reply("T-2", "Hello.").await.expect(201);
    let after = receiver.accepted("T-2").await;

    let verdicts = [before, during, after].map(|post| (post.is_signed_with(old), post.is_signed_with(new)));
    assert_eq!(verdicts, [(true, false), (true, true), (false, true)]);
}

#[tokio::test]
async fn a_subscription_gets_only_its_types_and_what_its_desks_allow() {
    let app = app().await;
    app.admin.desk("legal", json!({"restricted": true})).await;
    app.admin.desk("billing", json!({"omit": ["draft"]})).await;
    let mut watchers = Vec::new();
    for (filter, expected) in [
        (json!({}), &["billing", "no-desk", "refunds"][..]),
        (json!({"/types": ["handoff.created"]}), &["billing", "refunds"]),
        (json!({"/desks": ["refunds"]}), &["refunds"]),
        (json!({"/desks": ["legal", "billing"]}), &["billing", "legal"]),
    ] {
        let receiver = Receiver::start().await;
        watchers.push((receiver.subscribe(&app.admin, filter).await, receiver, expected));
    }
    for desk in ["refunds", "legal", "billing"] {
        app.agent.hand_off(desk, with(handoff(desk), json!({"/context/draft": "We are sorry."}))).await.expect(201);
    }
    app.agent.reply("no-desk", "Hello.").await.expect(201);

    for (subscription, receiver, expected) in watchers {
        subscription.settled().await;
        let posts = receiver.posts();
        let mut tickets: Vec<_> = posts.iter().map(|post| post.json["ticket_id"].as_str().unwrap()).collect();
        for (post, ticket) in posts.iter().zip(&tickets) {
            assert_eq!(post.text.contains("We are sorry."), ["refunds", "legal"].contains(ticket), "{ticket}");
        }
        tickets.sort();
        assert_eq!(tickets, expected);
    }
}

#[tokio::test]
async fn erasure_reaches_a_pending_delivery() {
    let (app, receiver) = (app().await, Receiver::start().await);
    let subscription = receiver.subscribe(&app.admin, json!({})).await;
    receiver.always(503);
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    subscription.failure(1).await;
    app.admin.act("T-1", "erase", json!({})).await.expect(200);
    receiver.always(200);
    app.advance(TimeDelta::minutes(1));
    subscription.settled().await;

    let accepted: Vec<_> = receiver.posts().into_iter().filter(|post| post.status == Some(200)).collect();
    for kind in ["handoff.created", "ticket.erased"] {
        assert!(accepted.iter().any(|post| post.json["type"] == kind), "{kind}");
    }
    assert!(accepted.iter().all(|post| !post.text.contains("INV-441")));
    assert!(!app.database.dump().contains("INV-441"));
}

#[tokio::test]
async fn a_deleted_subscription_gets_nothing_more() {
    let (app, gone, kept) = (app().await, Receiver::start().await, Receiver::start().await);
    let (deleted, witness) = (gone.subscribe(&app.admin, json!({})).await, kept.subscribe(&app.admin, json!({})).await);
    gone.always(500);
    app.agent.reply("T-1", "Hello.").await.expect(201);
    deleted.failure(1).await;
    app.admin.delete(&deleted.path()).await.expect(204);
    app.agent.reply("T-2", "Hello.").await.expect(201);
    witness.settled().await;

    assert!(gone.posts().iter().all(|post| post.json["ticket_id"] == "T-1"));
    assert_eq!(app.admin.all("/v1/deliveries").await, [] as [Value; 0]);
    app.admin.get(&deleted.path()).await.refused(404, "not_found");
}

#[tokio::test]
async fn a_test_message_is_signed_and_its_failure_is_explained() {
    let (app, receiver) = (app().await, Receiver::start().await);
    let subscription = receiver.subscribe(&app.admin, json!({})).await;
    assert_eq!(subscription.act("test", json!({})).await["ok"], true);
    let post = receiver.posts().remove(0);
    assert!(post.json["type"] == "subscription.test" && post.is_signed_with(&subscription.secret));

    receiver.always(401);
    assert_eq!(subscription.act("test", json!({})).await, json!({"ok": false, "reason": "HTTP 401 Unauthorized"}));
    assert!(subscription.failed().await.is_empty());
}

#[tokio::test]
async fn slack_gets_the_note_with_no_ping_and_no_chatter() {
    let (app, slack) = (app().await, Receiver::start().await);
    let subscription = slack.subscribe(&app.admin, json!({"/kind": "slack"})).await;
    app.agent.reply("T-1", "I am checking.").await.expect(201);
    let context = json!({"/context/promised": ["An answer today <!channel> <@U1>"]});
    app.agent.hand_off("refunds", with(handoff("T-1"), context)).await.expect(201);
    subscription.settled().await;

    let [post] = &slack.posts()[..] else { panic!("{:?}", slack.posts()) };
    assert!(post.json["text"].as_str().unwrap().contains("T-1"));
    let blocks = post.json["blocks"].to_string();
    for part in
        ["refunds", "Due ", "Refund posted", "INV-441", "Approve the", "above 200", "An answer", &app.admin.base]
    {
        assert!(blocks.contains(part), "{part} in {blocks}");
    }
    assert!(!post.text.contains("<!channel>") && !post.text.contains("<@U1>"), "{}", post.text);

    slack.follow(|_| answer(404, &[], "no_service"));
    assert_eq!(subscription.act("test", json!({})).await["reason"], "HTTP 404 Not Found: no_service");
}

#[tokio::test]
async fn slack_hears_of_a_rescue_and_of_a_customer_who_writes_to_people() {
    let (app, slack) = (app().await, Receiver::start().await);
    let subscription = slack.subscribe(&app.admin, json!({"/kind": "slack"})).await;
    app.agent.inbound("T-1", "Refund me.").await;
    app.agent.hand_off("refunds", crate::conversation::vague("T-1")).await.expect(422);
    app.advance(chrono::TimeDelta::minutes(11));
    app.agent.inbound("T-1", "Stop, do not refund.").await;
    subscription.settled().await;

    let [rescue, message] = &slack.posts()[..] else { panic!("{:?}", slack.posts()) };
    assert!(["was rescued", "Refund me.", "INV-441"].iter().all(|part| rescue.text.contains(part)), "{}", rescue.text);
    assert!(message.text.contains("Stop, do not refund."), "{}", message.text);
}

#[tokio::test]
async fn a_faulty_subscription_is_refused_at_the_field() {
    let (app, receiver) = (app().await, Receiver::start().await);
    for (pointer, value) in [
        ("/kind", json!("email")),
        ("/url", json!("not a url")),
        ("/url", Value::Null),
        ("/desks", json!(["nowhere"])),
        ("/types", json!(["handoff.made"])),
        ("/secret", json!("my-own")),
    ] {
        let request = with(json!({"kind": "webhook", "url": receiver.url}), json!({pointer: value}));
        let problem = app.admin.post("/v1/subscriptions", request).await.expect(422);
        assert!(problem["errors"][0]["pointer"].as_str().unwrap().starts_with(pointer), "{problem}");
    }
}
