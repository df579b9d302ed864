use chrono::{TimeDelta, Utc};
use serde_json::json;

use super::{
    Connected, id,
    simulator::{
        account::{BOT, CUSTOMER, LIGHT_AGENT, OTHER_END_USER, OWN_USER, STAFF, SYSTEM, stamp, via},
        note, reply,
    },
};
use crate::{
    helpdesks::simulator::{Act, PEOPLE, Queue, Simulator},
    support::with,
};

impl Connected {
    /// Loses the callbacks so far, and sends one that carries no message.
    async fn read_without_callbacks(&self, ticket: u64) {
        self.helpdesk.take_callbacks();
        self.helpdesk.account().emit(ticket, SYSTEM, "undeleted", json!({}));
        self.settle().await;
    }
}

#[tokio::test]
async fn each_status_is_read() {
    let it = Connected::start().await;
    for (status, expected, is_paused) in [
        ("new", "queued", false),
        ("pending", "queued", true),
        ("hold", "queued", true),
        ("solved", "resolved", false),
        ("closed", "resolved", false),
    ] {
        let ticket = it.handed_off().await;
        let here = it.after_update(ticket, STAFF[0], json!({"status": status})).await;
        assert_eq!((&here["status"], here["sla"]["state"] == "paused"), (&json!(expected), is_paused), "{status}");
        assert_eq!(it.helpdesk.account().ticket(ticket).status, status);
    }
}

#[tokio::test]
async fn a_person_or_an_automation_resolves_a_persons_ticket_but_the_bot_does_not() {
    let it = Connected::start().await;
    for (solver, expected) in [(STAFF[1], "resolved"), (SYSTEM, "resolved"), (BOT, "claimed")] {
        let ticket = it.handed_off().await;
        it.act(ticket, Act::Assign(0)).await;
        assert_eq!(it.after_update(ticket, solver, json!({"status": "solved"})).await["status"], expected, "{solver}");
    }
}

#[tokio::test]
async fn one_update_that_replies_assigns_and_solves_resolves_in_any_order() {
    let it = Connected::start().await;
    for order in [[0, 1, 2], [2, 1, 0], [1, 0, 2]] {
        let ticket = it.handed_off().await;
        it.helpdesk.update(ticket, STAFF[0], with(reply("Refunded."), json!({"/status": "solved"})));
        let callbacks = it.helpdesk.take_callbacks();
        for index in order {
            it.post(callbacks[index].clone()).await.expect(200);
            it.caught_up().await;
        }
        let (here, there) = it.both(ticket).await;
        assert_eq!((&here["status"], there.queue), (&json!("resolved"), Queue::Resolved), "{order:?}");
    }
}

#[tokio::test]
async fn each_author_counts_the_same_in_a_callback_and_in_a_read() {
    let it = Connected::start().await;
    let as_person = |comment| with(comment, json!({"/comment/author_id": STAFF[0]}));
    let cases = [
        (STAFF[0], "web", reply("On it."), "claimed", 0),
        (STAFF[1], "email", reply("On it."), "claimed", 0),
        (OWN_USER, "api", as_person(reply("On it.")), "claimed", 0),
        (CUSTOMER, "email", reply("Any news?"), "queued", 1),
        (OTHER_END_USER, "email", reply("Any news?"), "queued", 1),
        (BOT, "api", reply("Still here."), "queued", 0),
        (OWN_USER, "api", reply("Still here."), "queued", 0),
        (SYSTEM, "rule", reply("We got your request."), "queued", 0),
        (SYSTEM, "rule", as_person(reply("We got your request.")), "queued", 0),
        (LIGHT_AGENT, "web", reply("It has shipped."), "queued", 0),
        (STAFF[0], "web", note("!handback"), "with_agent", 0),
        (OTHER_END_USER, "email", note("!handback"), "queued", 0),
        (BOT, "api", note("!handback"), "queued", 0),
        (BOT, "api", as_person(note("!handback")), "queued", 0),
    ];
    for (actor, channel, comment, status, customer_messages) in cases {
        for is_callback_lost in [false, true] {
            let ticket = it.handed_off().await;
            let before = it.events_of_type(ticket, "customer.wrote").await;
            it.helpdesk.account().update(ticket, actor, via(channel), &comment).unwrap();
            if is_callback_lost {
                it.read_without_callbacks(ticket).await;
            }
            let case = format!("{actor} {comment}, lost: {is_callback_lost}");
            assert_eq!(it.both(ticket).await.0["status"], status, "{case}");
            assert_eq!(it.events_of_type(ticket, "customer.wrote").await - before, customer_messages, "{case}");
        }
    }
}

#[tokio::test]
async fn staff_who_ask_for_help_are_the_customer() {
    let it = Connected::start().await;
    let ticket = it.helpdesk.account().create(STAFF[0], "web", json!({"body": "My badge is broken."}));
    it.app.agent.reply(&id(ticket), "Which door?").await.expect(201);
    assert_eq!(it.after_update(ticket, STAFF[0], reply("The front one.")).await["human_took_over"], false);
    assert_eq!(it.after_update(ticket, STAFF[1], reply("I will replace it.")).await["human_took_over"], true);
}

#[tokio::test]
async fn a_person_whose_name_cannot_be_read_still_locks() {
    let it = Connected::start().await;
    let (assigned, answered) = (it.handed_off().await, it.handed_off().await);
    it.helpdesk.account().hides_users = true;
    assert_eq!(it.act(assigned, Act::Assign(0)).await.0["owner"]["assignee"], "Zendesk user 221");
    it.helpdesk.update(answered, STAFF[1], reply("On it."));
    it.read_without_callbacks(answered).await;
    assert_eq!(it.both(answered).await.0["owner"]["assignee"], "Zendesk user 222");
}

#[tokio::test]
async fn a_reply_is_found_pages_back() {
    let it = Connected::start().await;
    let ticket = it.handed_off().await;
    it.helpdesk.update(ticket, STAFF[1], reply("On it."));
    for count in 0..230 {
        it.helpdesk.update(ticket, SYSTEM, json!({"tags": [format!("step-{count}")]}));
    }
    it.read_without_callbacks(ticket).await;
    assert_eq!(it.both(ticket).await.0["owner"]["assignee"], PEOPLE[1]);
}

#[tokio::test]
async fn a_read_is_two_requests_however_long_the_tickets_past() {
    let it = Connected::start().await;
    let ticket = it.helpdesk.open("Hello");
    for count in 0..230 {
        it.helpdesk.update(ticket, SYSTEM, json!({"tags": [format!("step-{count}")]}));
    }
    for audit in &mut it.helpdesk.account().ticket(ticket).audits {
        audit["created_at"] = stamp(Utc::now() - TimeDelta::days(90)).into();
    }
    it.helpdesk.take_callbacks();
    it.start_handoff(ticket).await;
    it.act(ticket, Act::Assign(0)).await;
    it.helpdesk.account().requests.clear();
    it.read_without_callbacks(ticket).await;
    let requests = it.helpdesk.account().requests.clone();
    assert_eq!(requests.len(), 2, "{requests:?}");
}

#[tokio::test]
async fn a_merge_locks_the_agents_ticket_and_gives_it_the_packet() {
    merge_into_the_agents_ticket(false).await;
}

/// That comment is a person's reply, so the ticket can be theirs before the merge is known.
#[tokio::test]
async fn a_merge_with_a_public_comment_also_gives_the_packet() {
    merge_into_the_agents_ticket(true).await;
}

async fn merge_into_the_agents_ticket(is_public: bool) {
    let it = Connected::start().await;
    for is_reversed in [true, false] {
        let (source, target) = (it.handed_off().await, it.opened().await);
        it.app.agent.reply(&id(target), "Let me check.").await.expect(201);
        it.helpdesk.merge(source, target, STAFF[0], is_public);
        if is_reversed {
            it.helpdesk.account().events.reverse();
        }
        let (here, there) = it.both(target).await;
        let case = format!("reversed: {is_reversed}");
        assert_eq!((&here["human_took_over"], there.queue), (&json!(true), Queue::People), "{case}");
        assert_eq!(here["packet"]["next_action"], "Approve the exception or send the drafted refusal.", "{case}");
        assert_eq!(there.notes.iter().filter(|note| note.contains("INV-441")).count(), 1, "{case}");
        assert_eq!(it.app.agent.reply(&id(target), "Hello again").await.status, 409, "{case}");
        assert_eq!(it.both(source).await.0["status"], "resolved", "{case}");
    }
}

#[tokio::test]
async fn a_merge_is_also_known_by_its_tag_and_comment_but_not_by_an_inherited_tag() {
    let it = Connected::start().await;
    for is_inherited in [false, true] {
        let (source, other) = (it.handed_off().await, it.opened().await);
        it.app.agent.reply(&id(other), "Let me check.").await.expect(201);
        if is_inherited {
            it.helpdesk.account().ticket(source).tags = json!(["closed_by_merge"]);
        }
        let closing = json!({"/status": "closed", "/tags": ["closed_by_merge", "vip"]});
        it.helpdesk.update(source, STAFF[0], with(note(&format!("It was merged into request #{other}.")), closing));
        assert_eq!(it.both(other).await.0["human_took_over"], !is_inherited);
    }
}
