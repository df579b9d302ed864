//! The in-memory queue of one target's deliveries. Each ticket has one delivery in flight at a time, which keeps its
//! events in order. Tickets are served round-robin, so one with a thousand events delays no other.

use std::collections::{HashMap, VecDeque};

use crate::service::PendingDelivery;

#[derive(Default)]
pub struct Backlog {
    /// The deliveries that may start now, at most one for each ticket.
    ready: VecDeque<PendingDelivery>,
    /// For each ticket that has a delivery ready or in flight, its later deliveries.
    blocked: HashMap<String, VecDeque<PendingDelivery>>,
}

impl Backlog {
    pub fn ticket_count(&self) -> usize {
        self.blocked.len()
    }

    pub fn push(&mut self, pending: PendingDelivery) {
        match self.blocked.get_mut(&pending.ticket_id) {
            Some(later) => later.push_back(pending),
            None => {
                self.blocked.insert(pending.ticket_id.clone(), VecDeque::new());
                self.ready.push_back(pending);
            }
        }
    }

    /// Takes the first ready delivery that is preferred, or else the first. Its ticket is blocked until `finish`.
    pub fn take(&mut self, is_preferred: impl Fn(&PendingDelivery) -> bool) -> Option<PendingDelivery> {
        self.ready.remove(self.ready.iter().position(is_preferred).unwrap_or(0))
    }

    pub fn finish(&mut self, ticket_id: &str) {
        match self.blocked.get_mut(ticket_id).and_then(VecDeque::pop_front) {
            Some(next) => self.ready.push_back(next),
            None => drop(self.blocked.remove(ticket_id)),
        }
    }
}
