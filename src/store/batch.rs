//! Decides a batch of commands in order, in memory, and collects the changes that `write.rs` then stores.

use std::{collections::HashMap, sync::Arc};

use chrono::TimeDelta;
use uuid::Uuid;

use super::{
    Committed, Settings,
    write::{Changes, UsedKey},
};
use crate::domain::{
    DateTime,
    audit::{AuditChange, AuditEntry},
    event_type::EventType,
    ids::{Digest, TicketId},
    problem::Problem,
    ticket::{
        ActionKind, Command, Environment, Event, EventText, Metric, Subject, Tally, Ticket, decide,
        refuse_without_ticket,
    },
};

/// A ticket as the batch's commands have left it so far.
struct TicketSlot {
    ticket: Arc<Ticket>,
    /// Zero if the ticket is not stored yet.
    loaded_revision: i64,
}

pub(super) struct Batch {
    slots: HashMap<TicketId, TicketSlot>,
    used_keys: HashMap<Digest, Digest>,
    new_keys: Vec<UsedKey>,
    /// The ticket, id and text of each reply that this batch queued and that is still unsent.
    outgoing: Vec<(TicketId, Uuid, String)>,
    events: Vec<Event>,
    tallies: HashMap<(Subject, Metric, String), i64>,
    erased: Vec<(TicketId, i64)>,
    audited: Vec<AuditEntry>,
    settings: Arc<Settings>,
    now: DateTime,
    database_now: DateTime,
    idle_after: TimeDelta,
}

impl Batch {
    pub fn new(
        tickets: Vec<Ticket>,
        used_keys: HashMap<Digest, Digest>,
        settings: Arc<Settings>,
        (now, database_now): (DateTime, DateTime),
        idle_after: TimeDelta,
    ) -> Self {
        let slots = tickets
            .into_iter()
            .map(|ticket| (ticket.id.clone(), TicketSlot { loaded_revision: ticket.revision, ticket: ticket.into() }))
            .collect();
        let (new_keys, outgoing, events, tallies, erased, audited) = Default::default();
        Self {
            slots,
            used_keys,
            new_keys,
            outgoing,
            events,
            tallies,
            erased,
            audited,
            settings,
            now,
            database_now,
            idle_after,
        }
    }

    pub fn decide(&mut self, command: &Command) -> Result<Committed, Problem> {
        let stored_fingerprint = command.idempotency_key.and_then(|key| self.used_keys.get(&key).copied());
        let environment = Environment {
            desks: &self.settings.desks,
            targets: &self.settings.targets,
            now: self.now,
            database_now: self.database_now,
            idle_after: self.idle_after,
            stored_fingerprint,
            new_id: Uuid::now_v7,
        };
        let Some(id) = &command.ticket_id else {
            let (problem, tallies) = refuse_without_ticket(command, &environment);
            self.add_tallies(tallies);
            return Err(problem);
        };
        let slot = self
            .slots
            .entry(id.clone())
            .or_insert_with(|| TicketSlot { ticket: Ticket::unseen(id.clone()).into(), loaded_revision: 0 });
        let decision = decide(&slot.ticket, command, &environment);
        slot.ticket = decision.ticket.into();
        let ticket = decision.outcome.map(|accepted| (accepted, slot.ticket.clone()));
        self.outgoing.extend(decision.outgoing.into_iter().map(|(message, text)| (id.clone(), message, text)));
        for event in decision.events {
            if let Some(ended) = event.ended_message() {
                self.outgoing.retain(|(_, message, _)| *message != ended);
            }
            if event.kind == EventType::Erased {
                self.erase(id, event.version);
                // Only a requested erasure is audited. Erasures by the retention period would flood the log.
                if command.kind() == ActionKind::Erase {
                    self.audited.push(AuditChange::ticket_erased(id).by(&command.caller, event.at));
                }
            }
            self.events.push(event);
        }
        if let Ok((_, ticket)) = &ticket
            && stored_fingerprint.is_none()
            && let Some((key, fingerprint)) = command.idempotency_key.zip(command.fingerprint())
        {
            self.used_keys.insert(key, fingerprint);
            self.new_keys.push(UsedKey { ticket_id: id.clone(), key, fingerprint, version: ticket.version });
        }
        self.add_tallies(decision.tallies);
        let Self { now, database_now, .. } = *self;
        ticket.map(|(accepted, ticket)| Committed {
            accepted,
            ticket,
            settings: self.settings.clone(),
            now,
            database_now,
        })
    }

    fn add_tallies(&mut self, tallies: Vec<Tally>) {
        for tally in tallies {
            *self.tallies.entry((tally.subject, tally.metric, tally.label)).or_default() += tally.count;
        }
    }

    /// Records an erasure, and erases the ticket's text in this batch too. The SQL that erases stored rows cannot see
    /// the rows that the same statement inserts.
    fn erase(&mut self, id: &TicketId, version: i64) {
        for event in self.events.iter_mut().filter(|event| event.ticket_id == *id) {
            event.text = EventText::default();
        }
        self.outgoing.retain(|(ticket_id, ..)| ticket_id != id);
        self.erased.push((id.clone(), version));
    }

    pub fn changes(&self) -> Changes<'_> {
        let mut written: Vec<_> =
            self.slots.values().filter(|slot| slot.ticket.revision != slot.loaded_revision).collect();
        // Two statements that wrote rows in different orders could deadlock.
        written.sort_unstable_by_key(|slot| &slot.ticket.id);
        let mut keys: Vec<_> = self.new_keys.iter().collect();
        keys.sort_unstable();
        // The stored revision rises by one for each batch, however many commands changed the ticket.
        let (created, changed) = written
            .into_iter()
            .map(|slot| (&*slot.ticket, slot.loaded_revision + 1))
            .partition(|(_, revision)| *revision == 1);
        Changes {
            settings_revision: self.settings.revision,
            created,
            changed,
            keys,
            outgoing: &self.outgoing,
            events: &self.events,
            tallies: self.tallies.iter().collect(),
            erased: &self.erased,
            audited: &self.audited,
        }
    }
}
