use chrono::TimeDelta;
use serde_json::json;

use super::{
    Run,
    simulator::{AGENT_USER, Message, STAFF, Sender, TOKEN, Trouble},
};
use crate::{
    helpdesks::{
        id,
        simulator::{Act, PEOPLE, Queue, Screen, Simulator, TEAMS},
    },
    support::{handoff, time, with},
};

impl Run {
    /// Hands off a new conversation, and waits until that has met `trouble`.
    async fn troubled(&self, path: &'static str, trouble: Trouble) -> u64 {
        let ticket = self.opened().await;
        self.helpdesk.account().troubles.insert(path, trouble);
        self.app.agent.hand_off("refunds", handoff(&id(ticket))).await.expect(201);
        self.failure().await;
        ticket
    }

    async fn retried(&self, ticket: u64) -> Screen {
        self.app.advance(TimeDelta::minutes(11));
        self.both(ticket).await.1
    }
}

fn is_queued_once(there: &Screen) -> bool {
    (there.queue, there.team.as_deref(), there.notes.len()) == (Queue::People, Some(TEAMS[0]), 1)
}

#[tokio::test]
async fn a_handoff_leaves_it_with_neither_the_agents_user_nor_the_tokens() {
    let run = Run::start().await;
    let ticket = run.opened().await;
    run.helpdesk.account().assign(ticket, Some(AGENT_USER));
    run.app.agent.hand_off("refunds", handoff(&id(ticket))).await.expect(201);
    let (here, there) = run.both(ticket).await;
    assert!(is_queued_once(&there) && there.bot_replies.is_empty(), "{there:?}");
    assert_eq!((&here["status"], there.person), (&json!("queued"), None));
}

#[tokio::test]
async fn the_largest_packet_fits_and_runs_no_template_or_mention() {
    let run = Run::start().await;
    let ticket = run.opened().await;
    let action = "Ask [@Early](mention://user/7/Early) about {{contact.name}} and `{% if x %}` on order 9f3c.";
    let changes = json!({"/packet/next_action": action, "/context/draft": "<*".repeat(32_000)});
    run.app.agent.hand_off("refunds", with(handoff(&id(ticket)), changes)).await.expect(201);
    let note = run.both(ticket).await.1.notes.remove(0);
    assert!(note.contains(action) && note.contains("INV-441"));
    assert!(!run.helpdesk.account().conversation(ticket).messages.iter().any(|it| it.content.contains("mention://")));
}

#[tokio::test]
async fn a_note_that_got_no_answer_is_found_again_pages_back() {
    let run = Run::start().await;
    let ticket = run.troubled("messages", Trouble::NoAnswer).await;
    (0..45).for_each(|_| run.add(ticket, Message::note(Sender::User(STAFF[0]), "Any news?")));
    run.helpdesk.take_callbacks();
    assert!(is_queued_once(&run.retried(ticket).await));
}

#[tokio::test]
async fn a_422_to_a_note_is_retried() {
    let run = Run::start().await;
    let ticket = run.troubled("messages", Trouble::Status(422)).await;
    assert!(!run.failure().await["retry_at"].is_null());
    assert!(is_queued_once(&run.retried(ticket).await));
}

#[tokio::test]
async fn a_rate_limit_is_waited_out() {
    let run = Run::start().await;
    let start = run.app.clock.now();
    let ticket = run.troubled("assignments", Trouble::RateLimit { seconds: 600 }).await;
    assert!(time(&run.failure().await["retry_at"]) >= start + TimeDelta::seconds(600));
    assert!(is_queued_once(&run.retried(ticket).await));
}

#[tokio::test]
async fn a_refused_token_is_retried_and_a_quoted_marker_is_no_note() {
    let run = Run::start().await;
    let ticket = run.opened().await;
    run.helpdesk.account().token = "reset".into();
    let answer = run.app.agent.hand_off("refunds", handoff(&id(ticket))).await.expect(201);
    assert!(run.failure().await["reason"].as_str().unwrap().contains("token was refused"));

    let marker = format!("Handoff {}", answer["handoff"]["id"].as_str().unwrap());
    run.add(ticket, Message::from(Sender::Contact, &marker));
    run.add(ticket, Message::note(Sender::User(AGENT_USER), &marker));
    run.helpdesk.account().token = TOKEN.into();
    assert!(run.retried(ticket).await.notes[0].ends_with(&marker));
}

#[tokio::test]
async fn an_auto_assigned_person_keeps_it_though_the_opening_fails() {
    for trouble in [Trouble::Status(502), Trouble::NoAnswer] {
        let run = Run::start().await;
        run.helpdesk.set_auto_assign(true);
        let ticket = run.troubled("toggle_status", trouble).await;
        let there = run.retried(ticket).await;
        assert_eq!((there.queue, there.person.as_deref()), (Queue::People, Some(PEOPLE[0])));
        assert_eq!(run.status(ticket).await, "claimed");
    }
}

#[tokio::test]
async fn a_person_outside_the_desks_team_keeps_it() {
    let run = Run::start().await;
    run.helpdesk.account().teams.insert(3, vec![STAFF[0]]);
    run.helpdesk.set_auto_assign(true);
    let ticket = run.opened().await;
    run.helpdesk.act(ticket, Act::Assign(1));
    run.app.agent.hand_off("refunds", handoff(&id(ticket))).await.expect(201);
    let (_, there) = run.both(ticket).await;
    assert_eq!((there.queue, there.person.as_deref()), (Queue::People, Some(PEOPLE[1])));
}

#[tokio::test]
async fn a_hand_back_is_pending_and_unassigned_also_after_a_resolve_and_auto_assigns_nobody() {
    let run = Run::start().await;
    run.helpdesk.set_auto_assign(true);
    for is_resolved in [false, true] {
        let ticket = run.handed_off().await;
        if is_resolved {
            run.act(ticket, Act::Resolve(0)).await;
        }
        run.app
            .helpdesk
            .act(&id(ticket), "hand-back", json!({"note": "Approved; tell the customer."}))
            .await
            .expect(200);
        let (here, there) = run.both(ticket).await;
        assert_eq!((&here["status"], there.queue, there.person), (&json!("with_agent"), Queue::Bot, None));
    }
}

#[tokio::test]
async fn a_missing_conversation_is_given_up() {
    let run = Run::start().await;
    run.app.agent.hand_off("refunds", handoff(&id(9))).await.expect(201);
    let failure = run.failure().await;
    assert!(failure["reason"].as_str().unwrap().contains("no such conversation"), "{failure}");
    assert!(failure["retry_at"].is_null());
}

#[tokio::test]
async fn a_deleted_team_is_reported_and_the_conversation_still_opens() {
    let run = Run::start().await;
    let ticket = run.opened().await;
    run.helpdesk.account().teams.clear();
    run.app.agent.hand_off("refunds", handoff(&id(ticket))).await.expect(201);
    assert_eq!(run.failure().await["reason"], "Chatwoot has no team 3");
    assert_eq!(run.helpdesk.screen(ticket).queue, Queue::People);
}
