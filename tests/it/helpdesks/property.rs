//! Customers, people and an agent act at random, while callbacks come late, twice, out of order or never.
//! The seed fixes what they do; how that interleaves with the connector differs every time.

use std::collections::HashSet;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use super::{
    Connected, id,
    scenarios::with_each_helpdesk,
    simulator::{Act::*, Queue, Simulator},
};
use crate::support::{handoff, with};

const TICKETS: usize = 16;
const STEPS: usize = 220;

async fn act<S: Simulator>(it: &Connected<S>, ticket: u64, step: usize, random: &mut StdRng) {
    let (who, text, id) = (random.random_range(..2_usize), format!("Text {step}."), id(ticket));
    let (agent, person) = (&it.app.agent, &it.app.helpdesk);
    let reply = json!({"kind": "reply", "body": text, "send": true});
    let answer = match random.random_range(0..20) {
        0..=2 => agent.act(&id, "messages", reply).await,
        3 | 4 => agent.hand_off("refunds", with(handoff(&id), json!({"/send": true, "/context/asked": text}))).await,
        5 => person.act(&id, "hand-back", json!({"note": text})).await,
        6 => person.act(&id, "transfer", json!({"desk": "billing"})).await,
        7 => person.act(&id, ["claim", "resolve", "reopen"].choose(random).unwrap(), json!({})).await,
        8 => person.act(&id, "messages", reply).await,
        9 | 10 => return it.helpdesk.act(ticket, CustomerWrites(text)),
        _ => {
            let hand_back = PersonNotes(who, format!("!handback {text}"));
            let acts = [PersonReplies(who, text), hand_back, Assign(who), Unassign, GiveToBot];
            let acts = [&acts[..], &[Snooze(who), Resolve(who), Reopen(who)]].concat();
            return it.helpdesk.act(ticket, acts.choose(random).unwrap().clone());
        }
    };
    assert!(matches!(answer.status, 200 | 201 | 404 | 409), "{}", answer.text);
}

/// Brings forward the looks that the connector would take by itself within minutes.
async fn look_at_everything<S: Simulator>(it: &Connected<S>) {
    it.settle().await;
    it.app.database.execute("update helpdesk_watches set look_at = now(), is_urgent = true").await;
    it.settle().await;
}

async fn both_sides_agree_once_things_are_quiet<S: Simulator>() {
    let seed = std::env::var("HELPDESK_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (it, mut random) = (Connected::<S>::start().await, StdRng::seed_from_u64(seed));
    let tickets: Vec<_> = (0..TICKETS).map(|_| it.helpdesk.open("I want 740 back.")).collect();
    for ticket in &tickets {
        it.app.agent.inbound(&id(*ticket), "I want 740 back.").await;
    }
    let mut held = Vec::new();
    for step in 0..STEPS {
        it.helpdesk.set_auto_assign(step > STEPS / 2 && step < STEPS * 3 / 4);
        act(&it, *tickets.choose(&mut random).unwrap(), step, &mut random).await;
        for callback in it.helpdesk.take_callbacks() {
            let copies = *[0, 1, 1, 1, 2].choose(&mut random).unwrap();
            held.extend(std::iter::repeat_n(callback, copies));
        }
        while !held.is_empty() && random.random_ratio(3, 5) {
            it.post(held.swap_remove(random.random_range(..held.len()))).await.expect(200);
        }
    }
    look_at_everything(&it).await;
    let (writes, events) = (it.helpdesk.writes(), it.app.database.count("select count(*) from events").await);
    for callback in held {
        it.post(callback).await.expect(200);
    }
    look_at_everything(&it).await;
    let after = (it.helpdesk.writes(), it.app.database.count("select count(*) from events").await);
    assert_eq!(after, (writes, events), "a late callback or another look changed something");

    for ticket in tickets {
        let ((here, there), history) = (it.both(ticket).await, it.app.admin.history(&id(ticket)).await);
        let types: Vec<_> = history.iter().map(|event| event["type"].as_str().unwrap()).collect();
        let story = format!("{ticket}: {types:?}\n{here}\n{there:?}");
        let agree = match (here["status"].as_str().unwrap(), there.queue) {
            ("queued" | "claimed", Queue::Snoozed) => here["sla"]["state"] != "running",
            ("queued" | "claimed", queue) => queue == Queue::People,
            ("resolved", _) if here["human_took_over"] == true => here["unanswered_since"].is_null(),
            (_, queue) => queue == Queue::Resolved || there.person.is_none(),
        };
        assert!(agree, "the two sides disagree on {story}");
        assert_eq!(there.notes.iter().collect::<HashSet<_>>().len(), there.notes.len(), "a second note on {story}");
        let sent = types.iter().filter(|kind| **kind == "message.sent").count();
        assert_eq!(there.bot_replies.len(), sent, "a reply was doubled or lost on {story}");
        assert!(!types.contains(&"double_reply.detected"), "an echo was taken for a reply on {story}");
    }
}

with_each_helpdesk!(both_sides_agree_once_things_are_quiet);
