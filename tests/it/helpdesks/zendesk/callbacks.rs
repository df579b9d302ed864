use chrono::{TimeDelta, Utc};
use serde_json::json;

use super::{
    Connected, id,
    simulator::{
        account::{BOT, CUSTOMER, STAFF, SYSTEM, via},
        callback, reply, signature,
    },
};
use crate::helpdesks::simulator::{CALLBACK_SECRET, PEOPLE, Queue, Simulator};

#[tokio::test]
async fn only_a_fresh_signature_over_the_timestamp_and_then_the_body_is_accepted() {
    // Valid base64, which must not be decoded.
    let secret = "c2lnbmluZy1zZWNyZXQ=";
    let it = Connected::start_with(json!({"/callback_secret": secret})).await;
    let ticket = it.helpdesk.open("Hello");
    it.helpdesk.update(ticket, STAFF[0], reply("I will look into it."));
    let body = it.helpdesk.take_callbacks().pop().unwrap().body;
    let [now, old] = [Utc::now(), Utc::now() - TimeDelta::hours(1)].map(|at| at.to_rfc3339());
    for (timestamp, signature) in [
        (&now, String::new()),
        (&now, signature(CALLBACK_SECRET, &format!("{now}{body}"))),
        (&now, signature(secret, &format!("{body}{now}"))),
        (&now, signature(secret, &format!("{now}{body} "))),
        (&old, signature(secret, &format!("{old}{body}"))),
    ] {
        it.post(callback(&body, timestamp, &signature)).await.expect(401);
    }
    it.app.admin.get(&format!("/v1/tickets/{}", id(ticket))).await.expect(404);
    it.post(callback(&body, &now, &signature(secret, &format!("{now}{body}")))).await.expect(200);
    it.app.admin.ticket_once(&id(ticket), "/human_took_over", true).await;
}

#[tokio::test]
async fn an_event_that_could_change_nothing_costs_no_request() {
    let it = Connected::start().await;
    let ticket = it.handed_off().await;
    it.helpdesk.account().requests.clear();
    it.helpdesk.update(ticket, STAFF[0], json!({"tags": ["urgent"]}));
    it.helpdesk.update(ticket, SYSTEM, reply("We got your request."));
    it.helpdesk.account().events.push(json!({"type": 7}));
    it.settle().await;
    assert_eq!(it.helpdesk.account().requests, [""; 0]);
}

#[tokio::test]
async fn in_messaging_only_a_persons_message_locks() {
    let it = Connected::start().await;
    let ticket = it.helpdesk.open_chat();
    it.app.agent.inbound(&id(ticket), "Hello").await;
    let actor = |kind: &str, id: &str| json!({"type": kind, "id": id, "name": PEOPLE[1]});
    for (actor, text) in [
        (actor("system", "zd:answerBot"), "How can I help?"),
        (actor("agent", &BOT.to_string()), "Let me check."),
        (actor("trigger", "77"), "We are busy today."),
        (actor("end_user", &CUSTOMER.to_string()), "A person, please."),
    ] {
        it.helpdesk.chat(ticket, actor, text);
        assert_eq!(it.both(ticket).await.0["human_took_over"], false, "{text}");
    }
    assert_eq!(it.events_of_type(ticket, "customer.wrote").await, 2);

    it.helpdesk.chat(ticket, actor("agent", &STAFF[1].to_string()), "I have it now.");
    let twice = it.helpdesk.take_callbacks().remove(0);
    for callback in [twice.clone(), twice] {
        it.post(callback).await.expect(200);
    }
    let (here, there) = it.both(ticket).await;
    assert_eq!((&here["human_took_over"], there.queue), (&json!(true), Queue::People));
    assert_eq!(it.events_of_type(ticket, "message.recorded").await, 1);
}

#[tokio::test]
async fn a_chats_transcript_is_no_message() {
    let it = Connected::start().await;
    let ticket = it.helpdesk.open_chat();
    it.start_handoff(ticket).await;
    it.settle().await;
    for author in [SYSTEM, CUSTOMER, STAFF[0], BOT] {
        let transcript = reply("(15:00:01) Customer: Hello\n(15:00:09) AI Agent: How can I help?");
        it.helpdesk.account().update(ticket, author, via("chat_transcript"), &transcript).unwrap();
        assert_eq!(it.both(ticket).await.0["status"], "queued");
    }
    for event_type in ["customer.wrote", "message.recorded", "double_reply.detected"] {
        assert_eq!(it.events_of_type(ticket, event_type).await, 0, "{event_type}");
    }
}
