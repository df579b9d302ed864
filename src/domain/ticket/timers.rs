//! A ticket's timers. Due timers fire before every command, so a late resolve still records the breach. Each fires only
//! once, because its event and the ticket's new state are stored in one write.

use chrono::TimeDelta;

use super::{ClockState, Metric, Subject, Ticket, transition::Transition};
use crate::domain::{DateTime, desk::DeskKind, event_type::EventType, key::Caller, ownership::Phase};

/// How far a replica's clock may differ from the database's and still be trusted.
pub(super) const CLOCK_TOLERANCE: TimeDelta = TimeDelta::seconds(5);

/// The replica's time, capped by the database's, so that a fast clock cannot fire timers or erase tickets early.
pub fn agreed_time(replica: DateTime, database: DateTime) -> DateTime {
    replica.min(database + CLOCK_TOLERANCE)
}

/// Timers that are due at the same moment fire in the order of these variants.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    /// A reply has gone unsent for too long.
    Unsent,
    Rescue,
    Clock,
    Escalation,
    /// The desk's `release_after`, or the default desk's `unanswered_after`.
    Wait,
}

impl Ticket {
    /// The timers whose times are stored with the ticket.
    pub(super) fn timers(&self) -> impl Iterator<Item = (DateTime, Timer)> {
        let timers = [
            (self.outbox.first().map(|reply| reply.expires_at()), Timer::Unsent),
            (self.rescue.as_ref().map(|rescue| rescue.due_at(self.written_at)), Timer::Rescue),
            (self.clock.as_ref().and_then(|clock| clock.wake_at()), Timer::Clock),
            (self.escalates_at, Timer::Escalation),
        ];
        timers.into_iter().filter_map(|(at, timer)| Some((at?, timer)))
    }
}

impl Transition<'_> {
    pub(super) fn fire_timers(&mut self) {
        let mut fired_without_event = None;
        while let Some((at, timer)) = self.due_timer().filter(|due| Some(*due) != fired_without_event) {
            let version = self.ticket.version;
            match timer {
                Timer::Unsent => self.abandon_oldest_reply(),
                Timer::Rescue => self.rescue(),
                Timer::Clock => self.advance_clock(),
                Timer::Escalation => self.escalate(),
                Timer::Wait if self.ticket.human_took_over() => self.release(),
                Timer::Wait => self.rescue_unanswered(),
            }
            // A timer that emitted no event may still be due. Stop if it comes up again, or this loop would never end.
            fired_without_event = (self.ticket.version == version).then_some((at, timer));
        }
        self.schedule_escalation();
        for event in &mut self.events {
            event.actor = Caller::system().name;
        }
    }

    pub(super) fn agreed_now(&self) -> DateTime {
        agreed_time(self.now, self.environment.database_now)
    }

    fn due_timer(&self) -> Option<(DateTime, Timer)> {
        let ticket = &self.ticket;
        let wait = ticket.waiting_since().and_then(|since| Some(since + self.desks.max_wait(ticket.desk.as_ref())?));
        ticket.timers().chain(wait.map(|at| (at, Timer::Wait))).min().filter(|(at, _)| *at <= self.agreed_now())
    }

    /// Takes the clock's next step: ends a pause, emits `sla.at_risk`, or records the breach.
    fn advance_clock(&mut self) {
        let Some(clock) = &mut self.ticket.clock else { return };
        if let ClockState::Paused { until, .. } = clock.state {
            self.resume_clock(until);
        } else if clock.at_risk_at.take().is_some() {
            self.emit_common(EventType::AtRisk);
        } else {
            clock.breached = true;
            // The scorecard dates a breach to the deadline, however late the timer fires, but not before the ticket's
            // last move.
            let at = self.ticket.moved_at.map_or(clock.due_at, |moved| moved.max(clock.due_at));
            self.emit_common(EventType::Breached);
            self.count(&Subject { at, ..self.current_subject() }, Metric::SlaBreaches, "", 1);
            self.escalate();
        }
    }

    fn escalate(&mut self) {
        self.ticket.escalates_at = None;
        let from = self.current_desk();
        let Some(to) = from.and_then(|desk| self.desks.escalation_from(desk)) else { return };
        match self.ticket.phase {
            Phase::WithAgent => self.take_over(),
            Phase::Queued => {}
            Phase::Claimed | Phase::Resolved | Phase::Finished => return,
        }
        self.queue_at(to, None);
        self.mark_move_pending(from.is_some_and(|desk| desk.kind == DeskKind::Human));
        self.emit_transfer(from).facts.escalated = Some(true);
    }

    /// Sets or clears `escalates_at` on a locked ticket. A breached ticket that is queued and not paused escalates once
    /// its current desk's `within` has passed.
    pub(super) fn schedule_escalation(&mut self) {
        let ticket = &self.ticket;
        if ticket.human_took_over() {
            let is_overdue =
                ticket.clock.as_ref().is_some_and(|clock| clock.breached && clock.state == ClockState::Running);
            let can_escalate = |desk: &&_| ticket.phase == Phase::Queued && self.desks.escalation_from(desk).is_some();
            let desk = self.current_desk().filter(|_| is_overdue).filter(can_escalate);
            self.ticket.escalates_at = desk
                .map(|desk| ticket.escalates_at.unwrap_or_else(|| desk.sla.after(self.now, desk.sla.within.length)));
        }
    }
}
