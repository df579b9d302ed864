use axum::http::StatusCode;
use chrono::TimeDelta;
use serde_json::{Value, json};

use super::{
    Connected,
    simulator::Trap,
    workspace::{AGENT, NOBODY, OPERATOR, STAFF, customer, html, teammate},
};
use crate::{
    helpdesks::{
        id,
        simulator::{Act, PEOPLE, Queue, Screen, Simulator, TEAMS},
    },
    support::{eventually, handoff, time, with},
};

impl Connected {
    async fn hand_off(&self, ticket: u64, changes: Value) -> Value {
        self.app.agent.hand_off("refunds", with(handoff(&id(ticket)), changes)).await.expect(201)
    }

    async fn retried(&self, ticket: u64) -> Screen {
        self.failure().await;
        self.app.advance(TimeDelta::seconds(10));
        self.both(ticket).await.1
    }

    fn note_html(&self, ticket: u64) -> String {
        self.helpdesk.with(|workspace| {
            let note = workspace.get(ticket).parts.iter().find(|part| part["part_type"] == "note");
            note.unwrap()["body"].as_str().unwrap().into()
        })
    }
}

#[tokio::test]
async fn a_note_is_private_and_inert() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    let next_action = "Ask {{first_name}} about <a class=\"entity_mention\">the order</a> and refund.";
    it.hand_off(ticket, json!({"/packet/next_action": next_action})).await;
    assert!(it.both(ticket).await.1.bot_replies.is_empty());
    let note = it.note_html(ticket);
    assert!(note.contains("Refund posted") && note.contains("INV-441") && note.contains("&lt;a class="), "{note}");
    assert!(!note.contains("{{") && !note.contains("<a class"), "{note}");
}

#[tokio::test]
async fn a_huge_packet_is_cut_and_keeps_its_marker() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    let refused: Vec<_> = (0..100).map(|n| format!("refund {n} {}", "a&b ".repeat(120))).collect();
    let made = it.hand_off(ticket, json!({"/packet/limits/grants_refused": refused})).await;
    it.settle().await;
    let note = it.note_html(ticket);
    assert!(note.len() <= 60_000, "{}", note.len());
    for kept in ["Refund posted", "Approve", "INV-441", "cut to fit", made["handoff"]["id"].as_str().unwrap()] {
        assert!(note.contains(kept), "no {kept}");
    }
}

#[tokio::test]
async fn a_handoff_reaches_people_whatever_the_state_and_whatever_its_note_does() {
    let it = Connected::start().await;
    for (state, notes_act_as_replies) in [("closed", false), ("snoozed", false), ("closed", true), ("open", true)] {
        let ticket = it.opened().await;
        it.helpdesk.with(|workspace| {
            workspace.notes_act_as_replies = notes_act_as_replies;
            (workspace.get(ticket).state, workspace.get(ticket).admin) = (state, NOBODY);
        });
        it.hand_off(ticket, json!({})).await;
        let (ours, theirs) = it.both(ticket).await;
        assert_eq!(
            (&ours["status"], theirs.queue, theirs.team.as_deref(), theirs.notes.len()),
            (&json!("queued"), Queue::People, Some(TEAMS[0]), 1),
            "{state}"
        );
    }
}

#[tokio::test]
async fn a_person_who_takes_it_during_the_write_keeps_it() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    let takes = Trap::Race(Box::new(move |workspace| workspace.assign(ticket, STAFF[1], "admin", STAFF[1])));
    it.helpdesk.trap("/reply", takes);
    it.hand_off(ticket, json!({})).await;
    let (ours, theirs) = it.both(ticket).await;
    assert_eq!((&ours["owner"]["assignee"], theirs.person.as_deref()), (&json!(PEOPLE[1]), Some(PEOPLE[1])));
    assert_eq!(theirs.notes.len(), 1);
}

#[tokio::test]
async fn round_robin_does_not_take_it_from_the_person_who_keeps_it() {
    let it = Connected::start().await;
    let ticket = it.handed_off().await;
    it.act(ticket, Act::Assign(1)).await;
    it.happen(ticket, |workspace| workspace.assign(ticket, STAFF[1], "team", NOBODY)).await;
    it.act(ticket, Act::Resolve(1)).await;
    it.helpdesk.set_auto_assign(true);
    let (_, theirs) = it.act(ticket, Act::CustomerWrites("It has not come.".into())).await;
    assert_eq!((theirs.team.as_deref(), theirs.person.as_deref()), (Some(TEAMS[0]), Some(PEOPLE[1])));
}

#[tokio::test]
async fn a_late_note_leaves_a_snoozed_conversation_snoozed() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    it.helpdesk.set_down(true);
    it.hand_off(ticket, json!({})).await;
    it.app.helpdesk.act(&id(ticket), "resolve", json!({})).await.expect(200);
    it.helpdesk.act(ticket, Act::Snooze(0));
    it.failure().await;
    it.helpdesk.set_down(false);
    it.app.advance(TimeDelta::seconds(60));
    assert_eq!(it.both(ticket).await.1.queue, Queue::Snoozed);
    assert!(it.part_types(ticket).contains(&json!("note_and_unsnooze")));
}

#[tokio::test]
async fn a_hand_back_leaves_a_closed_conversation_closed_and_the_bots() {
    let it = Connected::start().await;
    for notes_act_as_replies in [false, true] {
        let ticket = it.handed_off().await;
        it.act(ticket, Act::Assign(0)).await;
        it.act(ticket, Act::Resolve(0)).await;
        it.helpdesk.with(|workspace| workspace.notes_act_as_replies = notes_act_as_replies);
        let (_, theirs) = it.hand_back(ticket).await;
        assert_eq!((theirs.queue, theirs.person, theirs.team), (Queue::Resolved, None, None));
        let (ours, theirs) = it.act(ticket, Act::CustomerWrites("One more thing.".into())).await;
        assert_eq!((&ours["human_took_over"], theirs.queue), (&json!(false), Queue::Bot));
    }
}

#[tokio::test]
async fn a_conversation_that_the_customer_opens_during_a_hand_back_is_not_closed_again() {
    let it = Connected::start().await;
    let ticket = it.handed_off().await;
    it.act(ticket, Act::Resolve(0)).await;
    let writes = Trap::Race(Box::new(move |workspace| workspace.comment(ticket, customer(), &html("Hello?"))));
    it.helpdesk.trap("/parts", writes);
    assert_eq!(it.hand_back(ticket).await.1.queue, Queue::Bot);
}

#[tokio::test]
async fn a_hand_back_frees_the_person_even_if_the_bots_teammate_is_gone() {
    let it = Connected::start().await;
    let ticket = it.handed_off().await;
    it.act(ticket, Act::Assign(0)).await;
    it.helpdesk.server().removed_admin = Some(AGENT);
    let (ours, theirs) = it.hand_back(ticket).await;
    assert_eq!((&ours["human_took_over"], theirs.person), (&json!(false), None));
}

#[tokio::test]
async fn a_relayed_reply_leaves_the_conversation_in_the_teams_inbox() {
    let it = Connected::start().await;
    let ticket = it.handed_off().await;
    let reply = json!({"kind": "reply", "body": "We are on it.", "send": true});
    it.app.helpdesk.act(&id(ticket), "messages", reply).await.expect(201);
    let (_, theirs) = it.both(ticket).await;
    assert_eq!((theirs.queue, theirs.team.as_deref()), (Queue::People, Some(TEAMS[0])));
    assert_eq!((theirs.bot_replies, theirs.notes.len()), (vec!["We are on it.".to_owned()], 1));
}

#[tokio::test]
async fn a_relayed_reply_reads_as_it_was_written_and_is_found_again() {
    let it = Connected::start().await;
    let text = "Hi {{first_name}},\n\n  1 < 2 &amp; <b>this</b>   stays.\nhttps://shop.example/reset?a=1&b=2";
    let ticket = it.opened().await;
    it.helpdesk.lose_next_answer();
    let reply = json!({"kind": "reply", "body": text, "send": true});
    it.app.agent.act(&id(ticket), "messages", reply).await.expect(201);
    eventually("the reply is sent", async || {
        it.app.advance(TimeDelta::seconds(1));
        (it.count(ticket, "message.sent").await == 1).then_some(())
    })
    .await;
    assert_eq!(it.both(ticket).await.1.bot_replies, [text]);
}

#[tokio::test]
async fn a_retry_repeats_no_write() {
    for (route, trap) in
        [("/reply", Trap::LostAnswer), ("/parts", Trap::LostAnswer), ("/parts", Trap::Status(StatusCode::CONFLICT))]
    {
        let it = Connected::start().await;
        let ticket = it.opened().await;
        it.helpdesk.trap(route, trap);
        it.hand_off(ticket, json!({})).await;
        assert_eq!(it.retried(ticket).await.team.as_deref(), Some(TEAMS[0]));
        assert_eq!(it.part_types(ticket)[1..], ["note", "assignment", "assignment"]);
    }
}

#[tokio::test]
async fn a_revoked_token_is_reported_and_a_quoted_marker_is_no_note() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    it.helpdesk.server().token_is_revoked = true;
    let marker = format!("Handoff {}", it.hand_off(ticket, json!({})).await["handoff"]["id"].as_str().unwrap());
    assert!(it.failure().await["reason"].as_str().unwrap().contains("credentials were refused"));

    it.helpdesk.act(ticket, Act::CustomerWrites(marker.clone()));
    it.helpdesk.with(|workspace| workspace.note(ticket, OPERATOR, &html(&marker)));
    it.helpdesk.server().token_is_revoked = false;
    assert!(matches!(&it.retried(ticket).await.notes[..], [note] if note.contains(&marker)));
}

#[tokio::test]
async fn a_rate_limit_is_waited_out() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    it.helpdesk.trap("/reply", Trap::RateLimit(600));
    it.hand_off(ticket, json!({})).await;
    let failure = it.failure().await;
    let wait = time(&failure["retry_at"]) - time(&failure["failed_at"]);
    assert!((540..=600).contains(&wait.num_seconds()), "{failure}");
    it.app.advance(TimeDelta::seconds(601));
    assert_eq!(it.both(ticket).await.1.notes.len(), 1);
}

#[tokio::test]
async fn an_unknown_conversation_is_given_up_with_the_reason() {
    let it = Connected::start().await;
    it.hand_off(404, json!({})).await;
    let failure = it.failure().await;
    assert!(failure["retry_at"].is_null(), "{failure}");
    assert!(failure["reason"].as_str().unwrap().contains("no such conversation"), "{failure}");
}

#[tokio::test]
async fn a_merged_conversation_is_not_opened_again() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    it.helpdesk.with(|workspace| {
        workspace.add(ticket, &[], json!({"part_type": "merged_secondary_conversation", "author": teammate(OPERATOR)}));
        workspace.get(ticket).state = "closed";
    });
    it.hand_off(ticket, json!({})).await;
    let failure = it.failure().await;
    assert!(failure["retry_at"].is_null() && failure["reason"].as_str().unwrap().contains("merged"), "{failure}");
    assert_eq!(it.helpdesk.writes(), 0);
}
