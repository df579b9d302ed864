use chrono::TimeDelta;
use serde_json::json;

use super::{
    Connected, id,
    simulator::{
        account::{BOT, BOT_GROUP, CUSTOMER, DESK_GROUPS, OTHER_END_USER, STAFF, Trap},
        note, reply,
    },
};
use crate::{
    helpdesks::simulator::{Act, PEOPLE, Queue, Screen, Simulator, TEAMS},
    support::{handoff, time, with},
};

impl Connected {
    async fn handed_back(&self, ticket: u64) -> Screen {
        self.app.admin.act(&id(ticket), "hand-back", json!({"note": "The agent may refund."})).await.expect(200);
        let (here, there) = self.both(ticket).await;
        assert_eq!(here["human_took_over"], false);
        assert!(there.notes.last().unwrap().contains("The agent may refund."), "{there:?}");
        there
    }

    async fn claimed(&self) -> u64 {
        let ticket = self.handed_off().await;
        self.act(ticket, Act::Assign(0)).await;
        ticket
    }
}

#[tokio::test]
async fn a_handoff_is_one_private_update_that_opens_the_ticket_and_keeps_its_tags() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    it.helpdesk.update(ticket, BOT, json!({"status": "pending"}));
    it.settle().await;
    it.start_handoff(ticket).await;
    let (_, there) = it.both(ticket).await;
    assert_eq!((there.queue, there.team.as_deref()), (Queue::People, Some(TEAMS[0])));
    assert_eq!((there.notes.len(), there.bot_replies.len(), it.helpdesk.writes()), (1, 0, 1));
    assert_eq!(it.helpdesk.account().ticket(ticket).tags, json!(["vip"]));
}

#[tokio::test]
async fn a_huge_packet_fits_and_its_text_stays_text() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    let action = "Check {{ticket.requester.email}} and {% if x %} <script>";
    let changes = json!({"/packet/next_action": action, "/packet/limits/notes": vec!["a & b ".repeat(300); 40]});
    it.app.agent.hand_off("refunds", with(handoff(&id(ticket)), changes)).await.expect(201);
    let notes = it.both(ticket).await.1.notes;
    assert_eq!(notes.len(), 1);
    for kept in [action, "cut to fit", "Open the ticket"] {
        assert!(notes[0].contains(kept), "{kept}");
    }
    assert!(notes[0].lines().last().unwrap().starts_with("Handoff "));
}

#[tokio::test]
async fn a_write_whose_answer_is_lost_leaves_one_note_and_undoes_nothing() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    it.helpdesk.account().traps.push_back(Trap::LostAnswer);
    it.start_handoff(ticket).await;
    it.failure().await;
    it.helpdesk.act(ticket, Act::Assign(1));
    it.app.advance(TimeDelta::minutes(1));
    let (_, there) = it.both(ticket).await;
    assert_eq!((there.notes.len(), there.person.as_deref()), (1, Some(PEOPLE[1])));
}

#[tokio::test]
async fn a_rate_limit_is_heeded_and_a_quoted_marker_is_no_note() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    it.helpdesk.account().traps.push_back(Trap::RateLimit);
    it.start_handoff(ticket).await;
    let failure = it.failure().await;
    assert!(time(&failure["retry_at"]) - time(&failure["failed_at"]) > TimeDelta::minutes(9), "{failure}");

    let marker = format!("Handoff {}", it.app.admin.ticket(&id(ticket)).await["handoff"]["id"].as_str().unwrap());
    for (author, quote) in [(CUSTOMER, reply(&marker)), (OTHER_END_USER, note(&marker)), (BOT, note(&marker))] {
        it.helpdesk.update(ticket, author, quote);
    }
    it.app.advance(TimeDelta::minutes(15));
    assert!(it.both(ticket).await.1.notes[0].contains(&marker));
}

#[tokio::test]
async fn a_person_who_takes_the_ticket_between_the_read_and_the_write_keeps_it() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    it.helpdesk.account().traps.push_back(Trap::Overtaken(STAFF[1], json!({"assignee_id": STAFF[1]})));
    it.start_handoff(ticket).await;
    let (here, there) = it.both(ticket).await;
    assert_eq!((&here["status"], there.person.as_deref(), there.notes.len()), (&json!("claimed"), Some(PEOPLE[1]), 1));
}

#[tokio::test]
async fn a_closed_or_missing_ticket_is_given_up() {
    for cause in ["closed", "no such ticket"] {
        let it = Connected::start().await;
        let ticket = it.helpdesk.open("Hello");
        it.helpdesk.account().ticket(ticket).status = "closed".into();
        it.start_handoff(if cause == "closed" { ticket } else { 7 }).await;
        let failure = it.failure().await;
        assert!(failure["retry_at"].is_null() && failure["reason"].as_str().unwrap().contains(cause), "{failure}");
    }
}

#[tokio::test]
async fn a_person_outside_the_desks_group_keeps_the_ticket() {
    let it = Connected::start().await;
    it.helpdesk.account().user(STAFF[1]).groups = vec![DESK_GROUPS[1]];
    let ticket = it.opened().await;
    it.helpdesk.account().traps.push_back(Trap::Overtaken(STAFF[1], json!({"assignee_id": STAFF[1]})));
    it.start_handoff(ticket).await;
    let (_, there) = it.both(ticket).await;
    assert_eq!(
        (there.person.as_deref(), there.team.as_deref(), there.notes.len()),
        (Some(PEOPLE[1]), Some(TEAMS[1]), 1)
    );
}

#[tokio::test]
async fn a_hand_back_assigns_the_bot_in_a_group_that_it_is_in() {
    let it = Connected::start().await;
    for (groups, expected) in [
        (vec![DESK_GROUPS[1], BOT_GROUP], BOT_GROUP),
        (vec![DESK_GROUPS[1], DESK_GROUPS[0]], DESK_GROUPS[0]),
        (vec![DESK_GROUPS[1]], DESK_GROUPS[1]),
    ] {
        it.helpdesk.account().user(BOT).groups = vec![BOT_GROUP];
        let ticket = it.claimed().await;
        it.after_update(ticket, STAFF[0], json!({"status": "hold"})).await;
        it.helpdesk.account().user(BOT).groups = groups;
        let there = it.handed_back(ticket).await;
        assert_eq!((there.queue, there.team), (Queue::Bot, Some(expected.to_string())));
    }
}

#[tokio::test]
async fn a_hand_back_leaves_a_solved_ticket_solved_and_the_bot_gets_the_next_message() {
    let it = Connected::start().await;
    let ticket = it.claimed().await;
    it.act(ticket, Act::Resolve(0)).await;
    assert_eq!(it.handed_back(ticket).await.queue, Queue::Resolved);
    let (here, there) = it.act(ticket, Act::CustomerWrites("One more thing.".into())).await;
    assert_eq!((&here["human_took_over"], there.queue), (&json!(false), Queue::Bot));
}

#[tokio::test]
async fn a_hand_back_does_the_rest_if_the_bot_cannot_be_assigned() {
    let it = Connected::start().await;
    let (open, solved) = (it.claimed().await, it.claimed().await);
    it.act(solved, Act::Resolve(0)).await;
    it.helpdesk.account().user(BOT).is_light = true;
    assert_eq!(it.handed_back(open).await.person, None);
    let there = it.handed_back(solved).await;
    assert_eq!((there.queue, there.person.as_deref()), (Queue::Resolved, Some(PEOPLE[0])));
    assert!(it.app.admin.all("/v1/deliveries").await.is_empty());
}
