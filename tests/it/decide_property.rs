//! Random commands and jumps in time through `decide`, and what must hold after each.

use std::sync::Arc;

use chrono::TimeDelta;
use handoffd::domain::{
    DateTime,
    desk::{Desk, Desks},
    event_type::EventType,
    ids::TicketId,
    key::{Caller, Role},
    problem::Code,
    ticket::{Accepted, Action, ActionKind, Command, Decision, Environment, Event, Ticket, Verb, decide},
};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde_json::json;
use uuid::Uuid;

use crate::support::{handoff, with};

const DESKS: [&str; 4] = ["leads", "refunds", "orders", "payments"];

fn desks(now: DateTime) -> Desks {
    let calendar = json!({"timezone": "Europe/Berlin", "hours": {"mon": ["09:00-17:00"], "fri": ["22:00-06:00"]}});
    let settings = [
        json!({"sla": {"within": "30h", "starts": "handoff"}}),
        json!({"sla": {"within": "4h", "escalate_to": "leads", "calendar": calendar}}),
        json!({"kind": "agent", "sla": {"within": "1h", "escalate_to": "refunds"}}),
        json!({"kind": "agent", "sla": {"within": "9h", "escalate_to": "leads", "starts": "handoff"}}),
    ];
    DESKS.iter().zip(settings).fold(Desks::default(), |known, (id, body)| {
        let desk = Desk::read(id, with(body, json!({"/description": "A desk."})), &known, now).unwrap();
        known.all().cloned().chain([desk]).collect()
    })
}

fn caller(n: usize, role: Role, desks: &[&str]) -> Arc<Caller> {
    let desks = serde_json::from_value(json!(desks)).unwrap();
    Arc::new(Caller { id: Uuid::from_u128(n as u128), name: format!("key-{n}"), role, desks })
}

fn command(choice: usize, who: usize, desk: usize, offset: i64, now: DateTime) -> Command {
    let agent = caller(who, Role::Agent, [&DESKS[..0], &DESKS[2..3], &DESKS[2..]][who]);
    let person = caller(10 + who, Role::Helpdesk, &[]);
    let (desk, moment, text) = (DESKS.get(desk), now + TimeDelta::hours(offset), format!("Check order {offset}."));
    let (caller, verb, body) = match choice {
        0..=3 => {
            let next_action = if choice == 0 { "TBD" } else { "Refund order 9f3c." };
            let changes = json!({"/packet/next_action": next_action, "/opened_at": moment, "/context/promised": [text], "/packet/limits/deadline": moment});
            return Command::handoff(agent, desk.unwrap_or(&"orders"), with(handoff("T-1"), changes));
        }
        4 => (agent, Verb::GiveUp, json!({"desk": desk, "detail": text})),
        5 => (agent, Verb::Intake, json!({"finish_line": text, "opened_at": moment})),
        6 => {
            (agent, Verb::Message, json!({"kind": "reply", "body": text, "epoch": (offset > 0).then_some(offset % 4)}))
        }
        7 => (agent, Verb::Resolve, json!({"summary": text})),
        8 => (agent, Verb::Inbound, json!({"at": moment, "body": desk.map(|_| text)})),
        9 => (agent, Verb::HandBack, json!({"note": text})),
        10 => (person, Verb::Message, json!({"kind": if offset > 0 { "reply" } else { "note" }, "body": text})),
        11 => (person, Verb::Claim, json!({"desk": desk})),
        12 | 13 => (person, Verb::Transfer, json!({"desk": desk, "next_action": text})),
        14 => (person, Verb::Pause, json!({"until": desk.map(|_| moment)})),
        15 => (person, Verb::Resume, json!({})),
        16 => (person, Verb::Resolve, json!({"summary": text})),
        17 => (person, Verb::Reopen, json!({})),
        18..=20 => (person, Verb::HandBack, json!({"note": text, "desk": desk})),
        21 => (person, Verb::Feedback, json!({"usable": offset > 0})),
        _ => (Arc::new(Caller::system()), Verb::Erase, json!({})),
    };
    Command::read(caller, TicketId::unchecked("T-1"), verb, body)
}

/// `before` has had its timers fired, so every difference is the command's own.
fn check_step(before: &Ticket, command: &Command, decision: &Decision) {
    let (after, verb) = (&decision.ticket, command.kind());
    let applied = matches!(decision.outcome, Ok(Accepted::Applied));
    if before.human_took_over() {
        assert!(
            !(applied && command.caller.is_agent() && verb != ActionKind::Inbound),
            "an agent wrote under the lock"
        );
        assert_eq!(after.human_took_over(), !(applied && verb == ActionKind::HandBack), "only a hand-back unlocks");
    }
    assert!(after.epoch >= before.epoch + u32::from(before.human_took_over() != after.human_took_over()));
    if let (ActionKind::Transfer | ActionKind::Claim, true, Some(clock)) =
        (verb, before.human_took_over(), &before.clock)
    {
        assert!(after.clock.as_ref().unwrap().due_at <= clock.due_at, "a transfer moved the deadline later");
    }
    let is_refused_packet = decision.outcome.as_ref().is_err_and(|problem| problem.code == Code::InvalidPacket);
    if !applied && !is_refused_packet {
        let uncounted = Ticket {
            revision: before.revision,
            version: before.version,
            writes_refused: before.writes_refused,
            refusals_this_epoch: before.refusals_this_epoch,
            quiet_since: before.quiet_since,
            ..after.clone()
        };
        assert_eq!(&uncounted, before, "a refusal or a repeat changed the ticket");
        assert!(decision.events.iter().all(|event| event.kind == EventType::WriteRefused));
    }
}

/// The ticket is what the store would load: its JSON, and the texts of the events that it points to.
fn check_stored(ticket: &Ticket, history: &[Event]) {
    assert!(history.iter().map(|event| event.version).eq(1..=ticket.version), "the versions have a gap");
    let text_of = |version: i64| {
        let text = serde_json::to_string(&history[version as usize - 1].text).unwrap();
        let kept = Some(version) > ticket.erased_version;
        kept.then(|| serde_json::from_str::<handoffd::domain::ticket::EventText>(&text).unwrap())
    };
    let stored: Ticket = serde_json::from_str(&serde_json::to_string(ticket).unwrap()).unwrap();
    let last_handoff = history.iter().rfind(|event| event.kind == EventType::HandoffCreated).map(|event| event.version);
    assert_eq!(stored.handoff.as_ref().map(|handoff| handoff.version), last_handoff);
    let loaded = Ticket {
        id: ticket.id.clone(),
        revision: ticket.revision,
        brief: last_handoff.and_then(|version| text_of(version)?.brief),
        last_reply_body: stored.last_reply.as_ref().and_then(|mark| text_of(mark.value.version)?.fields?.body),
        last_customer_body: (stored.last_customer_message.as_ref())
            .and_then(|mark| text_of(mark.value.version)?.fields?.body),
        refused_brief: stored.refused_packet.as_ref().and_then(|mark| text_of(mark.value)?.brief),
        ..stored
    };
    assert_eq!(&loaded, ticket);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 200, ..ProptestConfig::default() })]

    #[test]
    fn the_rules_hold_after_any_commands(
        steps in vec((0..23usize, 0..3usize, 0..5usize, -30..30i64, prop_oneof![4 => 0..20i64, 1 => 0..6000i64]), 1..60),
    ) {
        let mut now: DateTime = "2027-03-22T08:00:00Z".parse().unwrap();
        let (desks, mut ticket, mut history) = (desks(now), Ticket::unseen(TicketId::unchecked("T-1")), Vec::new());
        let tick = Command::new(Arc::new(Caller::system()), ticket.id.clone(), Action::Tick);
        for (choice, who, desk, offset, minutes) in steps {
            now += TimeDelta::minutes(minutes);
            let targets = Default::default();
let environment = Environment { desks: &desks, targets: &targets, now, database_now: now, idle_after: TimeDelta::days(1), stored_fingerprint: None, new_id: Uuid::now_v7 };
            let command = command(choice, who, desk, offset, now);

            let timers = decide(&ticket, &tick, &environment);
            prop_assert!(timers.ticket.wake_at().is_none_or(|at| at > now), "a due timer did not fire");
            prop_assert!(timers.ticket.human_took_over() || !ticket.human_took_over(), "the lock lapsed");
            let alone = decide(&timers.ticket, &command, &environment);
            check_step(&timers.ticket, &command, &alone);

            // It makes no difference whether the timer or the command got there first.
            let together = decide(&ticket, &command, &environment);
            let kinds = |events: &[Event]| events.iter().map(|event| event.kind).collect::<Vec<_>>();
            prop_assert_eq!(kinds(&together.events), [kinds(&timers.events), kinds(&alone.events)].concat());
            prop_assert_eq!(&together.ticket.clock, &alone.ticket.clock);

            history.extend(together.events);
            ticket = together.ticket;
            check_stored(&ticket, &history);
        }
    }
}
