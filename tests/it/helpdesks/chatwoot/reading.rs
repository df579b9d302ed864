use chrono::{TimeDelta, Utc};
use serde_json::json;

use super::{
    Run,
    simulator::{AGENT_USER, BOT, Message, OWN_USER, STAFF, Sender, signed},
};
use crate::{
    helpdesks::{
        id,
        simulator::{Act, CALLBACK_SECRET, PEOPLE, Queue, Simulator},
    },
    support::{handoff, with},
};

const PERSON: Sender = Sender::User(STAFF[0]);
const UNNAMED: &str = "A person in Chatwoot";

#[tokio::test]
async fn only_a_fresh_signed_callback_of_this_account_counts() {
    let run = Run::start().await;
    let ticket = run.handed_off().await;
    run.add(ticket, Message::from(PERSON, "I will take this."));
    let reply = run.helpdesk.account().callbacks.remove(0);
    run.helpdesk.take_callbacks();
    run.post(signed("another secret", Utc::now(), &reply)).await.expect(401);
    run.post(signed(CALLBACK_SECRET, Utc::now() - TimeDelta::minutes(10), &reply)).await.expect(401);
    run.app.admin.post(&format!("{}/callback", run.path), reply.clone()).await.expect(401);
    for body in [with(reply.clone(), json!({"/account/id": 2})), json!([])] {
        run.post(signed(CALLBACK_SECRET, Utc::now(), &body)).await.expect(200);
    }
    assert_eq!(run.status(ticket).await, "queued");

    run.post(signed(CALLBACK_SECRET, Utc::now(), &reply)).await.expect(200);
    assert_eq!(run.status(ticket).await, "claimed");
}

#[tokio::test]
async fn a_person_takes_over_by_any_road_in_a_callback_or_a_read() {
    let run = Run::start().await;
    let senderless = |content| Message::from(Sender::Nobody, content);
    let slack = Message { additional_attributes: json!({"sender_name": "Slack desk"}), ..senderless("From Slack.") };
    let phone = Message { content_attributes: json!({"external_sender_name": "Shop phone"}), ..senderless("Hi.") };
    let photo = Message { content_attributes: json!({"external_echo": true}), ..senderless("") };
    for (message, names) in [
        // This person has the number of the bot in `reply_as`.
        (Message::from(PERSON, "On it."), [PEOPLE[0]; 2]),
        (slack, ["Slack desk", UNNAMED]),
        (phone, ["Shop phone"; 2]),
        (photo, [UNNAMED; 2]),
    ] {
        for (is_lost, name) in [false, true].into_iter().zip(names) {
            let ticket = run.handed_off().await;
            run.add(ticket, Message { at: Utc::now(), ..message.clone() });
            if is_lost {
                run.read_only(ticket).await;
            }
            let (here, _) = run.both(ticket).await;
            assert_eq!((&here["status"], &here["owner"]["assignee"]), (&json!("claimed"), &json!(name)), "{is_lost}");
            assert_eq!(run.count(ticket, "message.recorded").await, 1);
        }
    }
}

#[tokio::test]
async fn rules_templates_and_notes_are_no_reply_and_only_staff_give_commands() {
    let run = Run::start().await;
    let ticket = run.handed_off().await;
    let before = run.app.admin.event_types(&id(ticket)).await;
    let rule = json!({"automation_rule_id": 1});
    for message in [
        Message::note(PERSON, "A note."),
        Message { content_attributes: rule.clone(), ..Message::from(Sender::Nobody, "We are closed.") },
        Message { content_attributes: rule, ..Message::note(PERSON, "!handback By a rule.") },
        Message { content_attributes: json!({"deleted": true}), ..Message::from(Sender::Nobody, "Deleted") },
        Message { kind: "template", ..Message::from(Sender::Nobody, "Rate us.") },
        Message::note(Sender::Nobody, "!handback From Slack."),
        Message::note(Sender::Contact, "!handback From an API inbox."),
        Message::note(Sender::AgentBot(BOT), "!handback From the bot."),
        Message::note(Sender::User(OWN_USER), "!handback From the connector."),
    ] {
        run.add(ticket, message.clone());
        run.settle().await;
        run.read_only(ticket).await;
        assert_eq!(run.app.admin.event_types(&id(ticket)).await, before, "{}", message.content);
    }
}

#[tokio::test]
async fn a_campaign_in_a_persons_name_locks_nothing() {
    let run = Run::start().await;
    let campaign = Message { additional_attributes: json!({"campaign_id": 1}), ..Message::from(PERSON, "Need help?") };
    let ticket = run.helpdesk.account().begin(campaign);
    run.helpdesk.act(ticket, Act::CustomerWrites("Yes.".into()));
    run.app.agent.hand_off("refunds", handoff(&id(ticket))).await.expect(201);
    assert_eq!(run.status(ticket).await, "queued");
}

#[tokio::test]
async fn every_kind_of_bot_makes_a_double_reply_but_not_with_the_notice() {
    for sends_html in [true, false] {
        let run = Run::start().await;
        run.helpdesk.account().sends_html = sends_html;
        let ticket = run.opened().await;
        let answer = run.app.agent.hand_off("refunds", handoff(&id(ticket))).await.expect(201);
        run.add(ticket, Message::from(Sender::AgentBot(BOT), answer["customer_notice"].as_str().unwrap()));
        run.settle().await;
        assert_eq!(run.count(ticket, "double_reply.detected").await, 0);

        run.add(ticket, Message::from(Sender::User(AGENT_USER), "Your refund is refused."));
        run.add(ticket, Message::from(Sender::AgentBot(BOT), "Anything else?"));
        run.add(ticket, Message::from(Sender::Captain, "Have you tried our guide?"));
        run.add(ticket, Message { content_type: "input_select", ..Message::from(Sender::Nobody, "Pick one.") });
        assert_eq!(run.status(ticket).await, "queued");
        assert_eq!(run.count(ticket, "double_reply.detected").await, 4);
    }
}

#[tokio::test]
async fn a_command_is_read_without_its_html_or_escapes() {
    for sends_html in [true, false] {
        let run = Run::start().await;
        run.helpdesk.account().sends_html = sends_html;
        let ticket = run.handed_off().await;
        let (here, _) = run.act(ticket, Act::PersonNotes(0, r"!handback Refund 2 \* 370 & close.".into())).await;
        assert_eq!(here["status"], "with_agent");
        assert!(here.to_string().contains("\"Refund 2 * 370 & close.\""), "{here}");
    }
}

#[tokio::test]
async fn a_reply_is_found_pages_back_and_older_pages_are_not_read() {
    let run = Run::start().await;
    let old = || Message { at: Utc::now() - TimeDelta::days(400), ..Message::from(Sender::Contact, "Long ago.") };
    let ticket = run.helpdesk.account().begin(old());
    (0..200).for_each(|_| run.add(ticket, old()));
    run.helpdesk.take_callbacks();
    run.app.agent.hand_off("refunds", handoff(&id(ticket))).await.expect(201);
    run.settle().await;

    run.add(ticket, Message::from(PERSON, "On it."));
    (0..45).for_each(|_| run.add(ticket, Message::note(PERSON, "Still looking.")));
    run.helpdesk.account().reads = 0;
    run.read_only(ticket).await;
    assert_eq!(run.status(ticket).await, "claimed");
    assert!(run.helpdesk.account().reads < 12, "all of it would take 14");
}

#[tokio::test]
async fn a_customers_message_makes_a_resolved_conversation_pending_and_it_is_opened_for_its_person() {
    let run = Run::start().await;
    let ticket = run.handed_off().await;
    run.act(ticket, Act::Assign(1)).await;
    assert_eq!(run.act(ticket, Act::Resolve(1)).await.0["status"], "resolved");
    run.helpdesk.act(ticket, Act::CustomerWrites("It never came.".into()));
    assert_eq!(run.helpdesk.screen(ticket).queue, Queue::Bot);
    let (here, there) = run.both(ticket).await;
    assert_ne!(here["status"], "resolved");
    assert_eq!((there.queue, there.person.as_deref()), (Queue::People, Some(PEOPLE[1])));
}

#[tokio::test]
async fn a_blocked_contact_stays_resolved_until_they_are_unblocked() {
    let run = Run::start().await;
    let ticket = run.handed_off().await;
    run.helpdesk.account().conversation(ticket).is_muted = true;
    run.act(ticket, Act::Resolve(0)).await;
    let (here, there) = run.act(ticket, Act::CustomerWrites("Buy now!".into())).await;
    assert_eq!((&here["status"], there.queue), (&json!("resolved"), Queue::Resolved));

    run.helpdesk.account().conversation(ticket).is_muted = false;
    let (here, there) = run.act(ticket, Act::CustomerWrites("Sorry. My refund?".into())).await;
    assert_eq!((&here["status"], there.queue), (&json!("queued"), Queue::People));
}
