//! What must hold with every helpdesk.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::{
    Connected, id,
    simulator::{Act::*, PEOPLE, Queue, Simulator, TEAMS},
};
use crate::support::{eventually, handoff, with};

const NOTICE: &str = "A colleague has your request and will reply here.";

fn relayed(text: &str) -> Value {
    json!({"kind": "reply", "body": text, "send": true})
}

async fn a_handoff_is_queued_there_with_one_note_and_a_transfer_moves_it<S: Simulator>() {
    let it = Connected::<S>::start().await;
    let ticket = it.handed_off().await;
    let (here, there) = it.both(ticket).await;
    assert_eq!(
        (&here["status"], there.queue, there.team.as_deref()),
        (&json!("queued"), Queue::People, Some(TEAMS[0]))
    );
    assert!(matches!(&there.notes[..], [note] if note.contains("Approve the exception")), "{there:?}");

    assert_eq!(it.act(ticket, Assign(0)).await.0["owner"]["assignee"], PEOPLE[0]);
    it.app.helpdesk.act(&id(ticket), "transfer", json!({"desk": "billing"})).await.expect(200);
    let (here, there) = it.both(ticket).await;
    assert_eq!((&here["status"], there.person, there.team.as_deref()), (&json!("queued"), None, Some(TEAMS[1])));
    assert_eq!((there.notes.len(), there.bot_replies.len()), (1, 0));
}

async fn a_customer_who_returns_after_a_resolve_is_seen_by_people<S: Simulator>() {
    let it = Connected::<S>::start().await;
    let ticket = it.handed_off().await;
    it.act(ticket, PersonReplies(0, "Refunded.".into())).await;
    assert_eq!(it.act(ticket, Resolve(0)).await.0["status"], "resolved");
    let (here, there) = it.act(ticket, CustomerWrites("It has not come.".into())).await;
    assert!(here["reopened"].is_object() && here["unanswered_since"].is_string(), "{here}");
    assert_eq!((&here["status"], there.queue, there.notes.len()), (&json!("queued"), Queue::People, 1));
}

async fn a_hand_back_gives_it_to_the_bot_and_nothing_else_does<S: Simulator>() {
    let it = Connected::<S>::start().await;
    let ticket = it.handed_off().await;
    it.act(ticket, Assign(0)).await;
    for act in [GiveToBot, AgentNotes("!handback".into()), GiveToBot] {
        let (here, there) = it.act(ticket, act).await;
        assert_eq!((&here["human_took_over"], there.queue), (&json!(true), Queue::People));
        assert!(there.notes.len() == 2 && there.notes[1].contains("!handback"), "{there:?}");
    }
    it.act(ticket, Assign(1)).await;
    it.app.helpdesk.act(&id(ticket), "hand-back", json!({"note": "Tell them it is done."})).await.expect(200);
    let (here, there) = it.both(ticket).await;
    assert_eq!((&here["status"], there.queue, &there.person), (&json!("with_agent"), Queue::Bot, &None));
    assert!(there.notes.len() == 3 && there.notes[2].contains("Tell them it is done."), "{there:?}");
}

async fn a_persons_note_gives_a_verdict_or_hands_back<S: Simulator>() {
    let it = Connected::<S>::start().await;
    let ticket = it.handed_off().await;
    it.act(ticket, Assign(0)).await;
    assert_eq!(it.act(ticket, PersonNotes(0, "Use !handback later.".into())).await.0["status"], "claimed");
    assert_eq!(it.act(ticket, PersonNotes(0, "!Unusable: no order".into())).await.0["feedback"]["usable"], false);
    let (here, there) = it.act(ticket, PersonNotes(0, "!handback Say it is done.".into())).await;
    assert_eq!((&here["hand_back_note"], there.queue, there.notes.len()), (&json!("Say it is done."), Queue::Bot, 1));
    let history = it.app.admin.history(&id(ticket)).await;
    assert_eq!(history.iter().find(|event| event["type"] == "ticket.handed_back").unwrap()["actor"], PEOPLE[0]);
}

async fn a_person_who_takes_what_the_agent_resolved_locks_it<S: Simulator>() {
    let it = Connected::<S>::start().await;
    let ticket = it.opened().await;
    it.app.agent.act(&id(ticket), "resolve", json!({})).await.expect(200);
    it.helpdesk.act(ticket, Reopen(0));
    let (here, there) = it.act(ticket, Assign(0)).await;
    assert_eq!((&here["status"], there.queue), (&json!("claimed"), Queue::People));
    it.app.agent.reply(&id(ticket), "One more thing.").await.refused(409, "human_took_over");
}

async fn unassigning_queues_and_snoozing_pauses<S: Simulator>() {
    let it = Connected::<S>::start().await;
    it.helpdesk.set_auto_assign(true);
    let ticket = it.handed_off().await;
    assert_eq!(it.both(ticket).await.0["owner"]["assignee"], PEOPLE[0]);
    it.helpdesk.set_auto_assign(false);
    assert_eq!(it.act(ticket, Unassign).await.0["status"], "queued");
    let (here, there) = it.act(ticket, Snooze(0)).await;
    assert_eq!((&here["sla"]["state"], there.queue), (&json!("paused"), Queue::Snoozed));
    assert_eq!(it.act(ticket, CustomerWrites("Any news?".into())).await.0["sla"]["state"], "running");
}

async fn an_echo_of_the_agent_or_the_notice_is_no_person_and_no_double_reply<S: Simulator>() {
    let it = Connected::<S>::start().await;
    let ticket = it.opened().await;
    for text in ["Checking order 9f3c & more.", "One moment."] {
        it.app.agent.reply(&id(ticket), text).await.expect(201);
    }
    it.helpdesk.act(ticket, AgentReplies("Checking order 9f3c & more.".into()));
    it.app.agent.hand_off("refunds", handoff(&id(ticket))).await.expect(201);
    it.helpdesk.act(ticket, AgentReplies(format!("<p>{NOTICE}</p>")));
    let doubles = async || it.app.admin.get("/v1/scorecard").await.expect(200)["double_replies"].clone();
    assert_eq!(
        (it.act(ticket, AgentReplies("One moment.".into())).await.0["status"].clone(), doubles().await),
        (json!("queued"), json!(0))
    );
    it.act(ticket, AgentReplies("I refunded it myself.".into())).await;
    assert_eq!(doubles().await, 1);
}

async fn relayed_replies_arrive_once_in_order_and_as_written<S: Simulator>() {
    let it = Connected::<S>::start().await;
    let ticket = it.opened().await;
    let card = format!("Card 4111{} is on file.", " 1111".repeat(3));
    let texts = ["Hello {{contact.name}} <b> & {% x %}", &card, "Two\nlines"];
    it.helpdesk.lose_next_answer();
    for text in texts {
        it.app.agent.act(&id(ticket), "messages", relayed(text)).await.expect(201);
    }
    it.helpdesk.set_auto_assign(true);
    it.settle().await;
    let sent = it.app.agent.hand_off("refunds", with(handoff(&id(ticket)), json!({"/send": true}))).await.expect(201);
    assert_eq!(sent["customer_notice"], Value::Null);
    it.settle().await;
    it.app.helpdesk.act(&id(ticket), "messages", relayed("Refunded.")).await.expect(201);

    let (_, there) = it.both(ticket).await;
    assert_eq!(there.bot_replies, [&texts[..], &[NOTICE, "Refunded."]].concat());
    let types = it.app.admin.event_types(&id(ticket)).await;
    let count = |kind| types.iter().filter(|it| *it == kind).count();
    assert_eq!([count("message.sent"), count("message.recorded"), count("double_reply.detected")], [5, 4, 0]);
    assert!(!it.app.database.dump().contains(&card));
}

async fn a_reply_is_withdrawn_if_a_person_was_first_though_no_callback_came<S: Simulator>() {
    let it = Connected::<S>::start().await;
    for act in [PersonReplies(0, "I have this.".into()), Assign(1)] {
        let ticket = it.opened().await;
        it.helpdesk.act(ticket, act);
        it.helpdesk.take_callbacks();
        it.app.agent.act(&id(ticket), "messages", relayed("Here is 200.")).await.expect(201);
        let (here, there) = it.both(ticket).await;
        assert_eq!((&here["status"], there.bot_replies.len()), (&json!("claimed"), 0));
        assert!(it.app.admin.event_types(&id(ticket)).await.contains(&"message.withdrawn".into()));
    }
}

async fn a_lost_callback_or_an_outage_only_delays_the_lock<S: Simulator>() {
    let it = Connected::<S>::start().await;
    let (lost, down) = (it.handed_off().await, it.opened().await);
    it.helpdesk.set_down(true);
    it.helpdesk.act(down, PersonReplies(0, "I have this.".into()));
    for callback in it.helpdesk.take_callbacks() {
        it.post(callback).await.expect(200);
    }
    assert_eq!(it.app.admin.ticket(&id(down)).await["status"], "claimed");
    it.helpdesk.set_down(false);

    it.helpdesk.act(lost, Assign(1));
    it.app.advance(TimeDelta::seconds(11));
    it.app.admin.ticket_once(&id(lost), "/owner/assignee", PEOPLE[1]).await;
    eventually("it is opened for people", async || (it.helpdesk.screen(down).queue == Queue::People).then_some(()))
        .await;
}

async fn a_desk_that_is_not_mapped_stays_out_of_the_helpdesk<S: Simulator>() {
    let it = Connected::<S>::start().await;
    it.app.admin.desk("legal", json!({"restricted": true})).await;
    let ticket = it.opened().await;
    it.app.agent.hand_off("legal", handoff(&id(ticket))).await.expect(201);
    assert_eq!(it.act(ticket, PersonNotes(0, "!handback".into())).await.0["human_took_over"], true);
    it.app.admin.act(&id(ticket), "hand-back", json!({"note": "Secret."})).await.expect(200);
    assert_eq!(it.both(ticket).await.1.notes, Vec::<String>::new());
}

macro_rules! with_each_helpdesk {
    ($($scenario:ident),*) => {
        $(mod $scenario {
            $crate::helpdesks::scenarios::with_each_helpdesk!(@ $scenario: chatwoot Chatwoot, intercom Intercom, zendesk Zendesk);
        })*
    };
    (@ $scenario:ident: $($module:ident $simulator:ident),*) => {
        $(#[tokio::test]
        async fn $module() {
            super::$scenario::<$crate::helpdesks::$module::$simulator>().await;
        })*
    };
}
pub(super) use with_each_helpdesk;

with_each_helpdesk!(
    a_handoff_is_queued_there_with_one_note_and_a_transfer_moves_it,
    a_customer_who_returns_after_a_resolve_is_seen_by_people,
    a_hand_back_gives_it_to_the_bot_and_nothing_else_does,
    a_persons_note_gives_a_verdict_or_hands_back,
    a_person_who_takes_what_the_agent_resolved_locks_it,
    unassigning_queues_and_snoozing_pauses,
    an_echo_of_the_agent_or_the_notice_is_no_person_and_no_double_reply,
    relayed_replies_arrive_once_in_order_and_as_written,
    a_reply_is_withdrawn_if_a_person_was_first_though_no_callback_came,
    a_lost_callback_or_an_outage_only_delays_the_lock,
    a_desk_that_is_not_mapped_stays_out_of_the_helpdesk
);
