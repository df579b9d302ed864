//! Holds every answer against the history as the database has it.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::{Duration, Instant},
};

use uuid::Uuid;

use super::callers::{Kind, Operation};
use crate::support::Database;

#[derive(sqlx::FromRow)]
pub struct Stored {
    pub id: Uuid,
    ticket: i64,
    version: i64,
    r#type: String,
    actor: String,
    /// The number of the operation whose text it holds.
    mark: Option<i64>,
    message_id: Option<Uuid>,
}

pub async fn stored_events(database: &Database) -> Vec<Stored> {
    let sql = "select id, substr(ticket_id, 3)::bigint as ticket, version, type, actor,
                      (facts::json ->> 'message_id')::uuid as message_id,
                      case when type in ('handoff.created', 'message.recorded', 'ticket.handed_back', 'customer.wrote',
                                         'ticket.resolved') and facts not like '%rescued%'
                           then nullif(split_part(text, '#', 2), '')::bigint end as mark
               from events order by seq";
    sqlx::query_as(sql).fetch_all(&mut database.connect().await).await.unwrap()
}

/// By broken promise, an example and how often.
#[derive(Debug, Default)]
pub struct Findings(pub BTreeMap<&'static str, (String, usize)>);

impl Findings {
    pub fn unless(&mut self, kept: bool, promise: &'static str, example: impl FnOnce() -> String) {
        if !kept {
            self.0.entry(promise).or_insert_with(|| (example(), 0)).1 += 1;
        }
    }
}

pub const NO_LATE_WRITE: &str = "no agent write follows a takeover";
pub const GATE_STAYS_SHUT: &str = "the gate never says yes after an acknowledged takeover";
pub const FEED_IS_WHOLE: &str = "the feed has every event once, in order";

pub fn check(operations: &[Operation], stored: &[Stored], feed: &[Uuid], delivered: &HashSet<Uuid>) -> Findings {
    let mut findings = Findings::default();
    let locks = replay(stored, &mut findings);
    check_answers(operations, stored, &locks, &mut findings);
    check_gates(operations, &mut findings);
    check_conversations(operations, stored, &mut findings);
    let in_order = feed.iter().eq(stored.iter().map(|event| &event.id));
    findings.unless(in_order, FEED_IS_WHOLE, || format!("{} read of {} stored", feed.len(), stored.len()));
    for event in stored {
        findings.unless(delivered.contains(&event.id), "every event reaches the subscriber", || event.id.to_string());
    }
    findings
}

/// By ticket, whether a person owned it at each version from 0 on.
fn replay(stored: &[Stored], findings: &mut Findings) -> HashMap<u64, Vec<bool>> {
    let (mut locks, mut breached) = (HashMap::<u64, Vec<bool>>::new(), HashSet::new());
    for event in stored {
        let history = locks.entry(event.ticket.cast_unsigned()).or_insert_with(|| vec![false]);
        let (was_locked, which) =
            (history[history.len() - 1], || format!("T-{} version {}", event.ticket, event.version));
        findings.unless(event.version == history.len() as i64, "versions have no gaps", which);
        findings.unless(
            !(was_locked
                && event.actor == "agent"
                && !["write.refused", "customer.wrote", "ticket.reopened"].contains(&&*event.r#type)),
            NO_LATE_WRITE,
            which,
        );
        match &*event.r#type {
            "handoff.created" | "ticket.reopened" | "ticket.handed_back" => drop(breached.remove(&event.ticket)),
            "sla.breached" => findings.unless(breached.insert(event.ticket), "a clock breaches at most once", which),
            _ => {}
        }
        history.push(match &*event.r#type {
            "handoff.created" | "ticket.claimed" => true,
            "ticket.handed_back" => false,
            _ => was_locked,
        });
    }
    locks
}

fn check_answers(
    operations: &[Operation],
    stored: &[Stored],
    locks: &HashMap<u64, Vec<bool>>,
    findings: &mut Findings,
) {
    let mut copies = HashMap::<u64, usize>::new();
    for mark in stored.iter().filter_map(|event| event.mark) {
        *copies.entry(mark.cast_unsigned()).or_default() += 1;
    }
    for operation in operations {
        let (copies, which) = (copies.get(&operation.number).copied().unwrap_or_default(), || format!("{operation:?}"));
        findings.unless(
            matches!((operation.status, operation.kind), (200 | 201 | 404 | 409, _) | (422, Kind::BadHandoff)),
            "every answer is one of the contract's",
            which,
        );
        if operation.status >= 400 {
            // An earlier try may have been stored before the ticket moved on.
            findings.unless(copies <= usize::from(operation.was_retried), "a refused write is not stored", which);
        } else if matches!(
            operation.kind,
            Kind::Handoff
                | Kind::AgentReply
                | Kind::Note
                | Kind::HandBack
                | Kind::Inbound
                | Kind::CheckedResolve
                | Kind::Relayed
        ) {
            findings.unless(copies == 1, "every 2xx is stored exactly once", which);
        }
        if let Some(version) = operation.version {
            let was_locked = locks.get(&operation.ticket).and_then(|history| history.get(version as usize)).copied();
            findings.unless(was_locked == operation.human_took_over, "every answer shows a stored state", which);
        }
    }
}

fn check_conversations(operations: &[Operation], stored: &[Stored], findings: &mut Findings) {
    const CHANGES: [&str; 4] = ["customer.wrote", "handoff.created", "ticket.claimed", "ticket.handed_back"];
    let checked = operations.iter().filter(|operation| operation.kind == Kind::CheckedResolve);
    let seen: HashMap<_, _> = checked.map(|operation| (operation.number as i64, operation.seen as i64)).collect();
    let (mut last_change, mut refused) = (HashMap::new(), HashSet::new());
    for event in stored {
        if let Some(seen) = event.mark.and_then(|mark| seen.get(&mark)) {
            let is_current = last_change.get(&event.ticket).is_none_or(|changed| changed <= seen);
            findings.unless(is_current, "nothing is applied on a stale version", || event.id.to_string());
        }
        last_change.extend(CHANGES.contains(&&*event.r#type).then_some((event.ticket, event.version)));
        match &*event.r#type {
            "handoff.refused" => drop(refused.insert(event.ticket)),
            "handoff.created" | "ticket.claimed" | "ticket.resolved" => drop(refused.remove(&event.ticket)),
            _ => {}
        }
    }
    findings.unless(refused.is_empty(), "a refused packet leads to a person or a resolve", || format!("{refused:?}"));
}

pub fn check_replies(
    operations: &[Operation],
    stored: &[Stored],
    arrivals: &[(Uuid, Instant)],
    is_excused: impl Fn(Instant) -> bool,
    findings: &mut Findings,
) {
    /// For a request that has started to reach a receiver on a busy machine.
    const TRANSIT: Duration = Duration::from_millis(250);
    let (mut queued, mut endings) = (HashMap::new(), HashMap::<Uuid, Vec<&str>>::new());
    for (id, event) in stored.iter().filter_map(|event| Some((event.message_id?, event))) {
        match &*event.r#type {
            "message.recorded" => drop(queued.insert(id, event)),
            ending => endings.entry(id).or_default().push(ending),
        }
    }
    let mut claims = HashMap::<i64, Vec<&Operation>>::new();
    for claim in operations.iter().filter(|it| it.kind == Kind::Claim && it.status == 200 && !it.was_retried) {
        claims.entry(claim.ticket.cast_signed()).or_default().push(claim);
    }
    let (mut arrived, mut latest) = (HashSet::new(), HashMap::new());
    for (id, at) in arrivals {
        let Some(reply) = queued.get(id) else {
            findings.unless(false, "only a stored reply is sent", || id.to_string());
            continue;
        };
        arrived.insert(id);
        let before = latest.insert(reply.ticket, reply.version);
        findings.unless(before <= Some(reply.version), "replies arrive in order", || id.to_string());
        let mut later =
            claims.get(&reply.ticket).into_iter().flatten().filter(|it| it.version > Some(reply.version as u64));
        let is_in_time = is_excused(*at) || later.all(|claim| *at < claim.answered + TRANSIT);
        findings.unless(is_in_time, "no reply starts after an acknowledged takeover", || id.to_string());
    }
    findings.unless(!arrived.is_empty(), "some reply is relayed", String::new);
    for id in queued.keys() {
        let endings = endings.remove(id).unwrap_or_default();
        findings.unless(endings.len() == 1, "each reply ends once", || format!("{id}: {endings:?}"));
        findings
            .unless(endings != ["message.sent"] || arrived.contains(id), "a sent reply has arrived", || id.to_string());
    }
}

/// A yes after a takeover is right only in a later epoch, which a hand-back began.
fn check_gates(operations: &[Operation], findings: &mut Findings) {
    let mut takeovers = HashMap::<u64, Vec<&Operation>>::new();
    for operation in operations.iter().filter(|operation| operation.human_took_over == Some(true)) {
        takeovers.entry(operation.ticket).or_default().push(operation);
    }
    for gate in operations.iter().filter(|operation| operation.agent_may_write) {
        let mut known =
            takeovers.get(&gate.ticket).into_iter().flatten().filter(|takeover| takeover.answered < gate.sent);
        findings.unless(known.all(|takeover| takeover.epoch < gate.epoch), GATE_STAYS_SHUT, || format!("{gate:?}"));
    }
}
