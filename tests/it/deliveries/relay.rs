//! Replies that handoffd delivers to a subscription.

use chrono::TimeDelta;
use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{
    app,
    receiver::{Receiver, answer},
};
use crate::{
    conversation::vague,
    pages::Browser,
    support::{Answer, App, Client, eventually, handoff, with},
};

pub async fn routed() -> (App, Receiver) {
    let (app, receiver) = (app().await, Receiver::start().await);
    receiver.subscribe(&app.admin, json!({"/kind": "replies"})).await;
    (app, receiver)
}

pub async fn send(client: &Client, ticket_id: &str, text: &str) -> Answer {
    let body = json!({"kind": "reply", "body": text, "send": true});
    client.keyed(text, &format!("/v1/tickets/{ticket_id}/messages"), body).await
}

/// The events that ended the ticket's messages, once there are this many.
pub async fn endings(app: &App, ticket_id: &str, count: usize) -> Vec<Value> {
    eventually("the replies end", async || {
        let mut events = app.admin.history(ticket_id).await;
        events.retain(|event| event["data"]["tries"].is_number());
        (events.len() >= count).then_some(events)
    })
    .await
}

fn bodies(receiver: &Receiver) -> Vec<Value> {
    let accepted = receiver.posts().into_iter().filter(|post| post.status == Some(200));
    accepted.map(|post| post.json["data"]["body"].clone()).collect()
}

#[tokio::test]
async fn a_reply_is_signed_sent_as_written_and_kept_only_masked() {
    let (app, receiver) = (app().await, Receiver::start().await);
    send(&app.agent, "T-1", "Hello.").await.refused(422, "no_reply_route");
    app.admin.get("/v1/tickets/T-1").await.expect(404);
    let unrouted = app.agent.hand_off("refunds", with(handoff("T-0"), json!({"/send": true}))).await.expect(201);
    assert!(unrouted["customer_notice"].is_string() && unrouted["message"].is_null());

    let subscription = receiver.subscribe(&app.admin, json!({"/kind": "replies"})).await;
    let text = format!("We have card 4111{} on file.", " 1111".repeat(3));
    let message = send(&app.agent, "T-1", &text).await.expect(201)["message"].take();
    let post = receiver.accepted("T-1").await;
    assert!(
        post.is_signed_with(&subscription.secret) && post.id() == message["id"] && post.json["type"] == "reply.send"
    );
    let data = json!({"message_id": message["id"], "body": text, "author": "inbox-agent", "role": "agent"});
    assert_eq!((&post.json["data"], &message["state"]), (&data, &json!("queued")));

    let ending = endings(&app, "T-1", 1).await.remove(0);
    assert_eq!((&ending["type"], &ending["data"]["message_id"]), (&json!("message.sent"), &message["id"]));
    assert_eq!(
        send(&app.agent, "T-1", &text).await.expect(200)["message"],
        json!({"id": message["id"], "state": "sent"})
    );
    assert!(!app.database.dump().contains(&text) && receiver.posts().len() == 1);
    app.agent.act("T-1", "messages", json!({"kind": "note", "body": "Private.", "send": true})).await.expect(422);
}

#[tokio::test]
async fn the_longest_prefix_is_the_route_and_a_prefix_has_one() {
    let ((app, general), mail) = (routed().await, Receiver::start().await);
    mail.subscribe(&app.admin, json!({"/kind": "replies", "/prefix": "mail-"})).await;
    for settings in
        [json!({"/prefix": "mail-"}), json!({"/desks": ["refunds"]}), json!({"/kind": "webhook", "/prefix": "a"})]
    {
        let request = with(json!({"kind": "replies", "url": mail.url}), settings);
        app.admin.post("/v1/subscriptions", request).await.refused(422, "invalid_request");
    }
    for id in ["mail-1", "chat-1"] {
        send(&app.agent, id, id).await.expect(201);
        endings(&app, id, 1).await;
    }
    assert_eq!((bodies(&mail), bodies(&general)), (vec![json!("mail-1")], vec![json!("chat-1")]));
}

#[tokio::test]
async fn replies_keep_their_order_across_retries_and_replicas() {
    let (app, receiver) = routed().await;
    let other = app.agent.at(&serve_another(&app).await);
    receiver.always(500);
    let texts: Vec<_> = (0..6).map(|n| json!(format!("Part {n}."))).collect();
    for (text, agent) in texts.iter().zip([&app.agent, &other].iter().cycle()) {
        send(agent, "T-1", text.as_str().unwrap()).await.expect(201);
    }
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    let refused = receiver.wait_for(2).await;
    assert!(refused.iter().all(|post| post.id() == refused[0].id()));
    receiver.always(200);
    assert!(endings(&app, "T-1", 6).await.iter().all(|event| event["type"] == "message.sent"));
    assert_eq!(bodies(&receiver), texts);
}

async fn serve_another(app: &App) -> Client {
    crate::support::serve(&app.database, &app.clock, |config| config.allow_targets = Some("127.0.0.1".into())).await
}

#[tokio::test]
async fn a_takeover_withdraws_what_the_agent_has_not_sent_but_not_a_persons_reply() {
    let (app, receiver) = routed().await;
    receiver.always(500);
    let waiting = app.agent.inbound("T-1", "Refund me.").await["unanswered_since"].take();
    send(&app.agent, "T-1", "Here is 200.").await.expect(201);
    app.agent.hand_off("refunds", with(handoff("T-1"), json!({"/send": true}))).await.expect(201);
    receiver.wait_for(1).await;
    app.helpdesk.act("T-1", "claim", json!({})).await.expect(200);
    receiver.always(200);
    assert!(endings(&app, "T-1", 2).await.iter().all(|event| event["type"] == "message.withdrawn"));
    let ticket = app.helpdesk.ticket("T-1").await;
    assert_eq!((&ticket["unanswered_since"], &ticket["last_agent_reply"]), (&waiting, &Value::Null));

    send(&app.helpdesk, "T-1", "Here is 740.").await.expect(201);
    assert_eq!(receiver.accepted("T-1").await.json["data"]["role"], "helpdesk");
    assert_eq!(bodies(&receiver), ["Here is 740."]);
}

#[tokio::test]
async fn nothing_of_the_agents_arrives_after_a_takeover_was_answered() {
    let (app, receiver) = routed().await;
    let race = async |n: usize| {
        let id = format!("T-{n}");
        let count = || receiver.posts().iter().filter(|post| post.json["ticket_id"] == *id).count();
        for text in ["One.", "Two.", "Three."] {
            send(&app.agent, &id, text).await.expect(201);
        }
        app.helpdesk.act(&id, "claim", json!({})).await.expect(200);
        let at_takeover = count();
        let sent = endings(&app, &id, 3).await.iter().filter(|event| event["type"] == "message.sent").count();
        assert_eq!((count(), sent), (at_takeover, at_takeover));
    };
    join_all((0..10).map(race)).await;
}

#[tokio::test]
async fn a_reply_fails_after_ten_minutes_and_its_customer_is_waiting_again() {
    let (app, receiver) = routed().await;
    receiver.follow(|_| answer(500, &[], "The mail server is down."));
    let waiting = app.agent.inbound("agent", "Refund me.").await["unanswered_since"].take();
    send(&app.agent, "agent", "Done.").await.expect(201);
    app.agent.act("agent", "resolve", json!({})).await.expect(200);
    send(&app.helpdesk, "person", "Done.").await.expect(201);
    app.helpdesk.act("person", "resolve", json!({})).await.expect(200);
    receiver.wait_for(4).await;
    app.advance(TimeDelta::minutes(11));

    let failed = endings(&app, "agent", 1).await.remove(0);
    assert_eq!(
        (&failed["type"], &failed["data"]["answer"]),
        (&json!("message.failed"), &json!("The mail server is down."))
    );
    let ticket = app.helpdesk.ticket("agent").await;
    assert_eq!((&ticket["status"], &ticket["unanswered_since"]), (&json!("with_agent"), &waiting));
    app.helpdesk.ticket_once("person", "/status", "queued").await;
    assert_eq!(app.database.count("select count(*) from unsent_replies").await, 0);
}

#[tokio::test]
async fn the_notice_is_sent_once_for_a_handoff_a_give_up_and_a_rescue() {
    let (app, receiver) = routed().await;
    let notice = app.admin.get("/v1/desks/refunds").await.json["customer_notice"].take();
    app.agent.inbound("T-1", "Refund me.").await;
    for status in [201, 200] {
        let ticket = app.agent.hand_off("refunds", with(handoff("T-1"), json!({"/send": true}))).await.expect(status);
        assert!(ticket["customer_notice"].is_null() && ticket["message"]["id"].is_string());
    }
    app.agent.act("T-2", "give-up", json!({"desk": "refunds", "detail": "Stuck.", "send": true})).await.expect(200);
    for id in ["T-1", "T-2"] {
        endings(&app, id, 1).await;
    }
    app.agent.hand_off("refunds", with(vague("T-3"), json!({"/send": true}))).await.expect(422);
    app.advance(TimeDelta::minutes(11));
    endings(&app, "T-3", 1).await;
    assert_eq!(bodies(&receiver), [notice.clone(), notice.clone(), notice]);
    assert!(app.helpdesk.ticket("T-1").await["unanswered_since"].is_string());
}

#[tokio::test]
async fn a_dead_route_or_a_slow_ticket_holds_up_no_other_and_erasure_ends_their_replies() {
    let ((app, receiver), dead) = (routed().await, Receiver::start().await);
    dead.subscribe(&app.admin, json!({"/kind": "replies", "/prefix": "dead-"})).await;
    dead.follow(|_| None);
    receiver.follow(|post| answer(200, &[], "").filter(|_| post["ticket_id"] != "slow"));
    join_all((0..140).map(async |n| send(&app.agent, &format!("dead-{n}"), "Hello.").await.expect(201))).await;
    for n in 0..200 {
        send(&app.agent, "slow", &format!("Private {n}.")).await.expect(201);
    }
    send(&app.agent, "slow", "One more.").await.refused(429, "too_many_unsent");
    send(&app.agent, "T-1", "Hello.").await.expect(201);
    receiver.accepted("T-1").await;
    assert!(app.admin.event_types("dead-139").await.len() == 1);
    app.admin.act("slow", "erase", json!({})).await.expect(200);
    assert!(!app.database.dump().contains("Private"));
    // They are stored encrypted, so the dump would not show them.
    assert_eq!(app.database.count("select count(*) from unsent_replies where ticket_id = 'slow'").await, 0);
}

#[tokio::test]
async fn the_ticket_page_shows_each_replys_state() {
    let (app, receiver) = routed().await;
    let mut browser = Browser::signed_in(&app.helpdesk, "tier-1").await;
    for (id, status, state) in
        [("T-1", 200, ">Sent<"), ("T-2", 410, ">Not delivered<"), ("T-3", 500, ">Waiting to be sent<")]
    {
        receiver.always(status);
        send(&app.agent, id, id).await.expect(201);
        endings(&app, id, usize::from(status != 500)).await;
        assert!(browser.page(&format!("/desk/tickets/{id}")).await.contains(state), "{state}");
    }
}
