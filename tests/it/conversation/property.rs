//! Whole conversations through `decide`: a customer, an agent that may crash at any step, two people,
//! time, and late repeats of any earlier command.

use std::{collections::HashMap, sync::Arc};

use chrono::TimeDelta;
use handoffd::domain::{
    DateTime,
    desk::{Desk, Desks},
    event_type::EventType,
    ids::{Digest, TicketId},
    key::{Caller, Role},
    ownership::Phase,
    problem::Code,
    ticket::{Accepted, Action, ActionKind, Command, Decision, Environment, Event, Ticket, Verb, decide},
};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};
use uuid::Uuid;

use super::vague;
use crate::support::{handoff, with};

const NOBODY_WAITS: &str = "an unanswered customer is with an agent that may write, or with a person";
const REFUSAL_LEADS_ON: &str = "a refused packet leads to a handoff, a resolve or a person";
const NOTHING_UNSEEN: &str = "nothing is applied to a state that its sender has not seen";
const REPEATS_ARE_IDLE: &str = "no repeat changes anything";

struct Conversation {
    random: StdRng,
    desks: Desks,
    now: DateTime,
    ticket: Ticket,
    events: Vec<Event>,
    used_keys: HashMap<Digest, Digest>,
    accepted: Vec<Command>,
    /// The epoch that the agent's run began with; none once it has crashed or stopped.
    run: Option<u32>,
    /// The ticket as each person last looked at it.
    screens: [Ticket; 2],
    /// Kept apart from the ticket, so that the check does not rest on what it checks.
    is_waiting: bool,
    has_open_refusal: bool,
}

fn caller(n: u128, role: Role) -> Arc<Caller> {
    Arc::new(Caller { id: Uuid::from_u128(n), name: format!("key-{n}"), role, desks: Vec::new() })
}

fn require(holds: bool, promise: &'static str) -> Result<(), &'static str> {
    holds.ok_or(promise)
}

impl Conversation {
    fn new(seed: u64, rescue_after: &str) -> Self {
        let (mut random, now) = (StdRng::seed_from_u64(seed), "2027-03-22T08:00:00Z".parse().unwrap());
        let mut maybe = |delay| if random.random() { delay } else { "never" };
        let settings = [
            ("general", json!({"default": true, "unanswered_after": maybe("30m")})),
            ("refunds", json!({"release_after": maybe("2h"), "sla": {"within": "4h", "escalate_to": "general"}})),
            ("orders", json!({"kind": "agent", "sla": {"within": "1h", "escalate_to": "refunds"}})),
        ];
        let desks = settings.into_iter().fold(Desks::default(), |known, (id, body)| {
            let body = with(body, json!({"/description": "A desk.", "/rescue_after": rescue_after}));
            known.all().cloned().chain([Desk::read(id, body, &known, now).unwrap()]).collect()
        });
        let ticket = Ticket::unseen(TicketId::unchecked("T-1"));
        let (events, used_keys, accepted, run, is_waiting, has_open_refusal) = Default::default();
        let screens = [ticket.clone(), ticket.clone()];
        Self { random, desks, now, ticket, events, used_keys, accepted, run, screens, is_waiting, has_open_refusal }
    }

    fn decide(&mut self, command: &Command) -> Decision {
        let stored_fingerprint = command.idempotency_key.and_then(|key| self.used_keys.get(&key).copied());
        let targets = Default::default();
        let environment = Environment {
            new_id: Uuid::now_v7,
            desks: &self.desks,
            targets: &targets,
            now: self.now,
            database_now: self.now,
            idle_after: TimeDelta::days(1),
            stored_fingerprint,
        };
        let decision = decide(&self.ticket, command, &environment);
        self.ticket = decision.ticket.clone();
        self.events.extend(decision.events.clone());
        for event in &decision.events {
            let is_settled = matches!(event.kind, EventType::HandoffCreated | EventType::Resolved);
            self.has_open_refusal &= !is_settled && !self.ticket.human_took_over();
        }
        decision
    }

    fn send(&mut self, command: Command) -> Result<Accepted, Code> {
        let command = command.idempotent(Some(&self.random.random::<[u8; 16]>()));
        let outcome = self.decide(&command).outcome.map_err(|problem| problem.code);
        if outcome.is_ok() {
            self.used_keys.insert(command.idempotency_key.unwrap(), command.fingerprint().unwrap());
            self.is_waiting &= !command.is_reply() && command.kind() != ActionKind::Resolve;
            self.accepted.push(command);
        }
        outcome
    }

    fn act(&mut self, caller: Arc<Caller>, verb: Verb, body: Value) -> Result<Accepted, Code> {
        self.send(Command::read(caller, self.ticket.id.clone(), verb, body))
    }

    fn pass(&mut self, minutes: i64) {
        self.now += TimeDelta::minutes(minutes) + TimeDelta::milliseconds(1);
        self.decide(&Command::new(Arc::new(Caller::system()), self.ticket.id.clone(), Action::Tick));
    }

    fn customer_writes(&mut self) {
        self.act(caller(0, Role::Agent), Verb::Inbound, json!({"body": "Hello?"})).unwrap();
        self.is_waiting = true;
        self.run = self.ticket.agent_may_write(&caller(0, Role::Agent)).then_some(self.ticket.epoch);
    }

    fn agent_acts(&mut self) -> Result<(), &'static str> {
        let Some(epoch) = self.run else { return Ok(()) };
        let (agent, epoch_before) = (caller(0, Role::Agent), self.ticket.epoch);
        let desk = *["refunds", "general", "orders"].choose(&mut self.random).unwrap();
        let in_run = |body| with(body, json!({"/epoch": epoch}));
        let outcome = match self.random.random_range(0..8) {
            0 | 1 => self.act(agent, Verb::Message, in_run(json!({"kind": "reply", "body": "Hello."}))),
            2 => self.send(Command::handoff(agent, desk, in_run(handoff("T-1")))),
            3..=5 => self.send(Command::handoff(agent, desk, in_run(vague("T-1")))),
            6 => self.act(agent, Verb::GiveUp, in_run(json!({"detail": "Stuck."}))),
            _ => self.act(agent, Verb::Resolve, in_run(json!({"summary": self.now}))),
        };
        self.has_open_refusal |= outcome == Err(Code::InvalidPacket);
        self.run.take_if(|_| self.random.random_ratio(1, 3));
        require(outcome != Ok(Accepted::Applied) || epoch == epoch_before, NOTHING_UNSEEN)
    }

    fn person_acts(&mut self, who: usize) -> Result<(), &'static str> {
        let commands = [
            (Verb::Claim, json!({})),
            (Verb::Message, json!({"kind": "reply", "body": "Hello."})),
            (Verb::Transfer, json!({"desk": "refunds"})),
            (Verb::Transfer, json!({"next_action": self.now})),
            (Verb::Transfer, json!({"assignee": null})),
            (Verb::Pause, json!({})),
            (Verb::Resolve, json!({"summary": self.now})),
            (Verb::Reopen, json!({})),
            (Verb::HandBack, json!({"note": "Yours."})),
            (Verb::HandBack, json!({"note": "Yours.", "desk": "orders"})),
            (Verb::Feedback, json!({"usable": who == 0})),
        ];
        let ((verb, body), seen) = (commands.choose(&mut self.random).unwrap().clone(), &self.screens[who]);
        let shown = |ticket: &Ticket| {
            let view = json!(caller(1, Role::Helpdesk).view(ticket.clone(), &self.desks, self.now));
            ["status", "owner", "packet", "next_action", "resolution", "feedback"].map(|field| view[field].clone())
        };
        let since = &self.events[seen.version as usize..];
        let is_current =
            shown(seen) == shown(&self.ticket) && since.iter().all(|event| event.kind != EventType::CustomerWrote);
        let (is_untouched, body) = (since.is_empty(), with(body, json!({"/version": seen.version})));
        let outcome = self.act(caller(1 + who as u128, Role::Helpdesk), verb, body);
        assert!(!(is_untouched && outcome == Err(Code::StaleVersion)), "a current version was refused");
        require(outcome != Ok(Accepted::Applied) || is_current, NOTHING_UNSEEN)
    }

    fn repeat(&mut self) -> Result<(), &'static str> {
        let Some(command) = self.accepted.choose(&mut self.random).cloned() else { return Ok(()) };
        let (before, decision) = (self.ticket.clone(), self.decide(&command));
        require(
            decision.ticket == before && decision.events.is_empty() && decision.tallies.is_empty(),
            REPEATS_ARE_IDLE,
        )
    }

    fn play(mut self) -> Result<(), &'static str> {
        for _ in 0..self.random.random_range(1..50) {
            let (who, minutes) = (self.random.random_range(..2_usize), [0, 0, 0, 1, 7, 90, 2_000]);
            let minutes = *minutes.choose(&mut self.random).unwrap();
            self.pass(minutes);
            match self.random.random_range(0..12) {
                0 | 1 => self.customer_writes(),
                2..=4 => self.agent_acts()?,
                5 | 6 => self.screens[who] = self.ticket.clone(),
                7..=9 => self.person_acts(who)?,
                _ => self.repeat()?,
            }
        }
        self.pass(2 * 60);
        let ticket = &self.ticket;
        let is_with_person = matches!(ticket.phase, Phase::Queued | Phase::Claimed) && ticket.clock.is_some();
        let is_with_agent = ticket.phase == Phase::WithAgent && ticket.agent_may_write(&caller(0, Role::Agent));
        assert_eq!(ticket.unanswered_since.is_some(), self.is_waiting, "{:#?}", self.events);
        require(!self.is_waiting || is_with_person || is_with_agent, NOBODY_WAITS)?;
        require(!self.has_open_refusal, REFUSAL_LEADS_ON)
    }
}

fn first_broken_promise(rescue_after: &str) -> Option<(u64, &'static str)> {
    (0..1_000).find_map(|seed| Some((seed, Conversation::new(seed, rescue_after).play().err()?)))
}

#[test]
fn nobody_is_left_waiting() {
    assert_eq!(first_broken_promise("10m"), None);
}

#[test]
fn without_rescue_somebody_is() {
    assert_eq!(first_broken_promise("never").map(|(_, promise)| promise), Some(REFUSAL_LEADS_ON));
}
