use axum::http::StatusCode;
use chrono::Utc;
use serde_json::{Value, json};

use super::{
    Connected,
    simulator::Trap,
    workspace::{AGENT, OPERATOR, STAFF, customer, html, signed, teammate},
};
use crate::{
    helpdesks::{
        id,
        simulator::{Act, CALLBACK_SECRET, Callback, PEOPLE, Queue, Simulator},
    },
    support::{handoff, time, with},
};

const WORDS: &str = "I will do it: 1 < 2 & <b> stays.";

fn fin() -> Value {
    with(teammate(OPERATOR), json!({"/from_ai_agent": true}))
}

impl Connected {
    /// Loses the callbacks so far, and sends one that carries no part.
    async fn only_read(&self, ticket: u64) -> Value {
        self.helpdesk.take_callbacks();
        let body = json!({"topic": "conversation.admin.opened", "data": {"item": {"id": ticket.to_string()}}});
        self.post(signed(CALLBACK_SECRET, body.to_string())).await.expect(200);
        self.both(ticket).await.0
    }
}

#[tokio::test]
async fn a_reply_that_also_assigns_has_the_same_words_and_counts_once_by_any_road() {
    let it = Connected::start().await;
    for is_read_first in [false, true] {
        let ticket = it.handed_off().await;
        it.helpdesk.act(ticket, Act::PersonReplies(0, WORDS.into()));
        assert_eq!(it.part_types(ticket).pop().unwrap(), "assignment");
        let callbacks = it.helpdesk.take_callbacks();
        if is_read_first {
            it.only_read(ticket).await;
            assert_eq!(it.count(ticket, "message.recorded").await, 1);
        }
        for callback in callbacks.iter().chain(callbacks.iter().rev()) {
            it.post(callback.clone()).await.expect(200);
        }
        assert_eq!(it.both(ticket).await.0["owner"]["assignee"], PEOPLE[0]);
        for (event, times) in [("ticket.claimed", 1), ("message.recorded", 1), ("ticket.transferred", 0)] {
            assert_eq!(it.count(ticket, event).await, times, "{event}");
        }
        assert!(json!(it.app.admin.history(&id(ticket)).await).to_string().contains(WORDS));
    }
}

#[tokio::test]
async fn each_kind_of_part_that_reaches_the_customer_is_a_persons_reply() {
    let it = Connected::start().await;
    let to_self = json!({"type": "admin", "id": STAFF[0].to_string()});
    for changes in [
        json!({"/part_type": "comment"}),
        json!({"/part_type": "comment", "/body": null, "/attachments": [{"type": "upload", "name": "label.pdf"}]}),
        json!({"/part_type": "open"}),
        json!({"/part_type": "close"}),
        json!({"/part_type": "snoozed"}),
        json!({"/part_type": "assign_and_reopen", "/assigned_to": to_self}),
        json!({"/part_type": "assign_and_unsnooze", "/assigned_to": to_self}),
    ] {
        let ticket = it.handed_off().await;
        let part = with(json!({"author": teammate(STAFF[0]), "body": html("Done.")}), changes);
        it.helpdesk.with(|workspace| workspace.add(ticket, &[], part.clone()));
        it.only_read(ticket).await;
        assert_eq!(it.count(ticket, "message.recorded").await, 1, "{part}");
    }
}

#[tokio::test]
async fn notes_events_and_workflows_are_no_reply() {
    let it = Connected::start().await;
    let ticket = it.handed_off().await;
    let before = it.app.admin.event_types(&id(ticket)).await;
    let (person, team) = (teammate(STAFF[0]), json!({"type": "team", "id": "4"}));
    for (topic, kind, author, text) in [
        ("admin.noted", "note", &person, "Looks odd."),
        ("admin.replied", "note_and_reopen", &person, "Looks odd."),
        ("admin.noted", "note_and_unsnooze", &person, "Looks odd."),
        ("admin.assigned", "assignment", &person, "Yours."),
        ("admin.noted", "conversation_summary", &person, "Wants a refund."),
        ("operator.replied", "comment", &teammate(OPERATOR), "We are away."),
        ("operator.replied", "comment", &with(teammate(OPERATOR), json!({"/type": "admin"})), "We are away."),
        ("operator.replied", "comment", &team, "We are away."),
        ("admin.noted", "note", &teammate(OPERATOR), "!handback"),
        ("admin.noted", "note", &fin(), "!handback"),
        ("admin.noted", "conversation_rating_remark_added", &customer(), "Thanks."),
    ] {
        let assigned_to = (kind == "assignment").then_some(&team);
        let part = json!({"part_type": kind, "author": author, "body": html(text), "assigned_to": assigned_to});
        it.happen(ticket, |workspace| workspace.add(ticket, &[topic], part.clone())).await;
        it.only_read(ticket).await;
        assert_eq!(it.app.admin.event_types(&id(ticket)).await, before, "{part}");
    }
    let ping = json!({"topic": "ping", "data": {"item": {"type": "ping"}}});
    it.post(signed(CALLBACK_SECRET, ping.to_string())).await.expect(200);
}

#[tokio::test]
async fn the_topic_shows_that_the_text_of_an_assignment_was_a_reply() {
    let it = Connected::start().await;
    let ticket = it.handed_off().await;
    let team = json!({"type": "team", "id": "3"});
    let part = json!({"part_type": "assignment", "author": teammate(STAFF[0]), "body": "Done.", "assigned_to": team});
    it.happen(ticket, |workspace| workspace.add(ticket, &["admin.assigned", "admin.replied"], part)).await;
    assert_eq!(it.count(ticket, "message.recorded").await, 1);
}

#[tokio::test]
async fn fins_reply_after_the_handoff_is_a_double_reply() {
    let it = Connected::start().await;
    let ticket = it.handed_off().await;
    let (ours, _) = it.happen(ticket, |workspace| workspace.comment(ticket, fin(), &html("Anything else?"))).await;
    assert_eq!((&ours["status"], it.count(ticket, "double_reply.detected").await), (&json!("queued"), 1));
}

#[tokio::test]
async fn fin_as_the_assignee_is_no_person() {
    let it = Connected::start().await;
    // In the first, Fin is known from a part. In the second it has to be looked up.
    for by in [OPERATOR, STAFF[0]] {
        let ticket = it.helpdesk.with(|workspace| workspace.begin(customer(), "customer_initiated", "Hello"));
        it.settle().await;
        let (ours, _) = it.happen(ticket, |workspace| workspace.assign(ticket, by, "admin", OPERATOR)).await;
        assert_eq!(ours["human_took_over"], false);
    }
}

#[tokio::test]
async fn an_assignee_is_named_if_intercom_says_and_claims_either_way() {
    let it = Connected::start().await;
    let ticket = it.handed_off().await;
    let (ours, _) = it.happen(ticket, |workspace| workspace.assign(ticket, OPERATOR, "admin", STAFF[1])).await;
    assert_eq!(ours["owner"]["assignee"], PEOPLE[1]);

    let ticket = it.handed_off().await;
    it.helpdesk.server().removed_admin = Some(STAFF[0]);
    let (ours, _) = it.happen(ticket, |workspace| workspace.assign(ticket, OPERATOR, "admin", STAFF[0])).await;
    assert_eq!(ours["owner"]["assignee"], "Intercom teammate 301");
}

#[tokio::test]
async fn a_lead_is_a_customer_and_the_first_message_starts_the_clock() {
    let it = Connected::start().await;
    let lead = with(customer(), json!({"/type": "lead"}));
    let ticket = it.helpdesk.with(|workspace| workspace.begin(lead, "customer_initiated", "Hello"));
    let created_at = it.helpdesk.with(|workspace| workspace.get(ticket).created_at);
    it.settle().await;
    it.app.agent.hand_off("refunds", handoff(&id(ticket))).await.expect(201);
    assert_eq!(time(&it.both(ticket).await.0["sla"]["started_at"]).timestamp(), created_at);
    assert_eq!(it.count(ticket, "customer.wrote").await, 1);
}

#[tokio::test]
async fn a_person_who_begins_a_conversation_has_it_but_a_campaign_does_not() {
    let it = Connected::start().await;
    for (delivered_as, is_locked) in [("admin_initiated", true), ("campaigns_initiated", false)] {
        let ticket = it.helpdesk.with(|workspace| workspace.begin(teammate(STAFF[0]), delivered_as, "Hello"));
        let (ours, _) = it.act(ticket, Act::CustomerWrites("Who is this?".into())).await;
        assert_eq!(ours["human_took_over"], is_locked, "{delivered_as}");
    }
}

#[tokio::test]
async fn a_snooze_pauses_the_clock_until_its_end() {
    let it = Connected::start().await;
    let (ticket, until) = (it.handed_off().await, Utc::now().timestamp() + 7_200);
    let (ours, _) = it.happen(ticket, |workspace| workspace.snooze(ticket, STAFF[0], until)).await;
    assert_eq!(time(&ours["sla"]["paused_until"]).timestamp(), until);
}

#[tokio::test]
async fn only_a_persons_close_resolves_a_ticket_that_waits_for_people() {
    let it = Connected::start().await;
    for (by, status, queue) in
        [(STAFF[0], "resolved", Queue::Resolved), (AGENT, "queued", Queue::People), (OPERATOR, "queued", Queue::People)]
    {
        let ticket = it.handed_off().await;
        let (ours, theirs) = it.happen(ticket, |workspace| workspace.close(ticket, by, None)).await;
        assert_eq!((&ours["status"], theirs.queue), (&json!(status), queue), "{by}");
    }
}

#[tokio::test]
async fn a_conversation_of_more_than_500_parts_is_still_followed() {
    let it = Connected::start().await;
    let ticket = it.handed_off().await;
    let event = json!({"part_type": "conversation_tags_updated", "author": teammate(OPERATOR)});
    it.helpdesk.with(|workspace| (0..500).for_each(|_| workspace.add(ticket, &[], event.clone())));
    let (ours, theirs) = it.act(ticket, Act::Assign(1)).await;
    assert_eq!((&ours["owner"]["assignee"], theirs.notes.len()), (&json!(PEOPLE[1]), 1));
}

#[tokio::test]
async fn a_reply_counts_while_intercom_cannot_be_read() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    it.helpdesk.act(ticket, Act::PersonReplies(0, WORDS.into()));
    it.helpdesk.trap(&ticket.to_string(), Trap::Status(StatusCode::BAD_GATEWAY));
    it.post(it.helpdesk.take_callbacks().remove(0)).await.expect(200);
    it.app.agent.reply(&id(ticket), "Hello").await.refused(409, "human_took_over");
}

#[tokio::test]
async fn a_callback_with_a_bad_signature_is_refused() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    it.helpdesk.act(ticket, Act::PersonReplies(0, WORDS.into()));
    let good = it.helpdesk.take_callbacks().remove(0);
    let signature = |callback: &Callback| callback.headers["x-hub-signature"].to_str().unwrap().to_owned();
    let (right, other_secret) = (signature(&good), signature(&signed("another", good.body.clone())));
    let other_body = signature(&signed(CALLBACK_SECRET, "{}".into()));
    for bad in ["", "sha1=", "sha1=zz", &right[5..], &right[..25], &other_secret, &other_body] {
        let mut callback = good.clone();
        callback.headers.insert("x-hub-signature", bad.parse().unwrap());
        it.post(callback).await.expect(401);
    }
    assert_eq!(it.both(ticket).await.0["human_took_over"], false);
    it.post(good).await.expect(200);
    assert_eq!(it.both(ticket).await.0["human_took_over"], true);
}
