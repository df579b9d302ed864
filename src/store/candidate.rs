//! The columns of a ticket that a search can filter by without loading the ticket.

use std::collections::HashSet;

use sqlx::FromRow;

use super::{ListPosition, Lookup, QueueQuery, Sort, hashes, queue::due_at};
use crate::domain::{
    DateTime,
    ids::TicketId,
    ticket::{Clock, Ticket},
};

/// The columns of `Candidate`, from `tickets t`.
macro_rules! candidate_columns {
    () => {
        "t.id, t.due_at, t.handed_off_at, t.can_breach, t.desk, t.status, t.assignee, t.customer_hash, t.agent_hash"
    };
}
pub(super) use candidate_columns;

#[derive(FromRow)]
pub struct Candidate {
    id: String,
    due_at: DateTime,
    handed_off_at: DateTime,
    can_breach: bool,
    /// Empty for no desk.
    desk: String,
    status: String,
    assignee: Option<String>,
    customer_hash: Option<i64>,
    agent_hash: i64,
}

impl From<&Ticket> for Candidate {
    fn from(ticket: &Ticket) -> Self {
        Self {
            id: ticket.id.to_string(),
            due_at: due_at(ticket),
            handed_off_at: hashes::handed_off_at(ticket),
            can_breach: ticket.clock.as_ref().is_some_and(Clock::can_breach),
            desk: ticket.desk.as_deref().unwrap_or_default().into(),
            status: <&str>::from(ticket.status()).into(),
            assignee: ticket.assignee.clone(),
            customer_hash: hashes::customer_hash(ticket),
            agent_hash: hashes::agent_hash(ticket),
        }
    }
}

impl Candidate {
    pub(super) fn to_position(&self, sort: Sort) -> ListPosition {
        let at = match sort {
            Sort::Deadline => self.due_at,
            Sort::Recent => self.handed_off_at,
        };
        ListPosition(at, TicketId::unchecked(&self.id))
    }
}

/// Every filter of a search but the evidence. Hashes can collide, and a key may not see a ticket's handoff, so the
/// caller must check the lookup again on its view of each match.
pub struct CandidateFilter<'a> {
    lookup: &'a Lookup,
    queue: &'a QueueQuery<'a>,
    desks: HashSet<&'a str>,
    customer_hash: Option<i64>,
    agent_hash: Option<i64>,
}

impl<'a> CandidateFilter<'a> {
    pub fn new(lookup: &'a Lookup, queue: &'a QueueQuery<'a>) -> Self {
        Self {
            lookup,
            queue,
            desks: queue.desks.iter().map(|desk| &***desk).chain(queue.with_deskless.then_some("")).collect(),
            customer_hash: lookup.customer.as_deref().map(hashes::hash),
            agent_hash: lookup.agent.as_deref().map(hashes::hash),
        }
    }

    pub fn matches(&self, candidate: &Candidate) -> bool {
        let (queue, assignee) = (self.queue, candidate.assignee.as_deref());
        let is_breached = candidate.can_breach && candidate.due_at <= queue.now;
        self.desks.contains(&*candidate.desk)
            && queue.statuses.iter().any(|status| <&str>::from(status) == candidate.status)
            && queue.assignee.is_none_or(|name| assignee.is_some_and(|assignee| assignee.eq_ignore_ascii_case(name)))
            && queue.breached.is_none_or(|breached| breached == is_breached)
            && (!queue.upcoming || candidate.can_breach && !is_breached)
            && self.customer_hash.is_none_or(|hash| candidate.customer_hash == Some(hash))
            && self.agent_hash.is_none_or(|hash| candidate.agent_hash == hash)
            && self.lookup.from.is_none_or(|from| from <= candidate.handed_off_at)
            && self.lookup.to.is_none_or(|to| candidate.handed_off_at < to)
    }
}
