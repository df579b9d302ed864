//! [`Transition`], and the steps that several commands share.

use uuid::Uuid;

use super::{
    Action, AtDesk, Clock, ClockState, Command, Environment, Event, EventText, Facts, GiveUp, Job, Metric, Subject,
    Tally, TextFields, Ticket,
};
use crate::domain::{
    DateTime,
    desk::{Desk, DeskKind, Desks, Starts},
    event_type::EventType,
    ids::DeskId,
    ownership::Phase,
};

/// A working copy of the ticket while one command is applied, and the output collected so far. `decide` turns it into a
/// `Decision`.
pub(super) struct Transition<'a> {
    pub ticket: Ticket,
    pub command: &'a Command,
    pub environment: &'a Environment<'a>,
    pub desks: &'a Desks,
    pub now: DateTime,
    pub events: Vec<Event>,
    pub tallies: Vec<Tally>,
    pub outgoing: Vec<(Uuid, String)>,
}

impl<'a> Transition<'a> {
    pub fn new(ticket: Ticket, command: &'a Command, environment: &'a Environment<'a>) -> Self {
        let Environment { desks, now, .. } = *environment;
        Self { ticket, command, environment, desks, now, events: Vec::new(), tallies: Vec::new(), outgoing: Vec::new() }
    }

    /// Adds an event at the ticket's current desk, and raises the version. The caller may adjust the returned event.
    pub fn emit(&mut self, kind: EventType, facts: Facts, text: impl Into<EventText>) -> &mut Event {
        self.ticket.version += 1;
        self.events.push(Event {
            id: (self.environment.new_id)(),
            kind,
            ticket_id: self.ticket.id.clone(),
            version: self.ticket.version,
            at: self.now,
            actor: self.command.caller.name.clone(),
            desk: self.ticket.desk.clone(),
            facts,
            text: text.into(),
        });
        self.events.last_mut().expect("just pushed")
    }

    /// The facts that most events carry: this job's handoff, the assignee and the deadline.
    pub fn common_facts(&self) -> Facts {
        let ticket = &self.ticket;
        Facts {
            handoff_id: ticket.current_handoff().map(|handoff| handoff.id),
            assignee: ticket.assignee.clone(),
            due_at: ticket.clock.as_ref().map(|clock| clock.due_at),
            ..Facts::default()
        }
    }

    /// Emits an event with the common facts and no text.
    pub fn emit_common(&mut self, kind: EventType) -> &mut Event {
        self.emit(kind, self.common_facts(), EventText::default())
    }

    /// Adds `count` to one of the scorecard's metrics.
    pub fn count(&mut self, subject: &Subject, metric: Metric, label: &str, count: i64) {
        if count != 0 {
            self.tallies.push(Tally { subject: subject.clone(), metric, label: label.into(), count });
        }
    }

    /// Attributes a tally to the present time, the current desk and the agent that last had the ticket.
    pub fn current_subject(&self) -> Subject {
        let sender = self.ticket.handoff.as_ref().map(|handoff| &handoff.from);
        Subject {
            at: self.now,
            desk: self.ticket.desk.clone(),
            agent: self.ticket.last_agent.as_ref().or(sender).cloned(),
        }
    }

    /// Attributes a tally to the time, desk and agent of the latest handoff.
    pub fn subject_of_handoff(&self) -> Option<Subject> {
        let handoff = self.ticket.handoff.as_ref()?;
        Some(Subject { at: handoff.at, desk: Some(handoff.desk.clone()), agent: Some(handoff.from.clone()) })
    }

    pub fn at_current_desk<T>(&self, value: T) -> AtDesk<T> {
        AtDesk { desk: self.ticket.desk.clone(), value }
    }

    /// Whether an event at `desk` may include this value. A value written at a restricted desk is shown only at that
    /// desk.
    pub fn may_show_at<T>(&self, written: &AtDesk<T>, desk: &Desk) -> bool {
        written.desk.as_ref() == Some(&desk.id) || !self.is_restricted(written)
    }

    pub fn may_show_at_current_desk<T>(&self, written: &AtDesk<T>) -> bool {
        self.current_desk().map_or(!self.is_restricted(written), |desk| self.may_show_at(written, desk))
    }

    fn is_restricted<T>(&self, written: &AtDesk<T>) -> bool {
        written.desk.as_ref().is_some_and(|id| self.desks.get(id).is_none_or(|desk| desk.restricted))
    }

    /// Chooses a human desk when the command names none. The candidates, in order, are the agent desk's `escalate_to`,
    /// the `earlier` desk and the default desk. A ticket or packet at a restricted desk goes only to another restricted
    /// desk.
    pub fn choose_human_desk(&self, earlier: Option<&DeskId>, is_allowed: impl Fn(&Desk) -> bool) -> Option<&'a Desk> {
        let from = self.current_desk().filter(|_| self.ticket.phase == Phase::WithAgent);
        let current_handoff = self.ticket.current_handoff().filter(|_| self.ticket.phase != Phase::Finished);
        let source = from.or(current_handoff.and_then(|handoff| self.desks.get(&handoff.held_by)));
        let earlier = earlier.and_then(|id| self.desks.get(id)).filter(|desk| desk.kind == DeskKind::Human);
        [from.and_then(|desk| self.desks.escalation_from(desk)), earlier, self.desks.default_desk()]
            .into_iter()
            .flatten()
            .find(|desk| !desk.archived && source.is_none_or(|source| source.may_pass_to(desk)) && is_allowed(desk))
    }

    pub fn current_desk(&self) -> Option<&'a Desk> {
        self.desks.get(self.ticket.desk.as_ref()?)
    }

    /// The desk that the command names, by its id or, in a give-up, by its tool.
    pub fn named_desk(&self) -> Option<&'a Desk> {
        match self.command.action() {
            Some(Action::GiveUp(GiveUp { desk: None, tool: Some(tool), .. })) => {
                self.desks.by_tool_name(tool).filter(|desk| desk.kind == DeskKind::Human && !desk.archived)
            }
            _ => self.desks.get(self.command.desk()?),
        }
    }

    pub fn set_phase(&mut self, phase: Phase) {
        self.ticket.phase = phase;
        self.ticket.moved_at = Some(self.now);
    }

    /// Raises the epoch, and resets the counters and timers that last for one epoch.
    pub fn next_epoch(&mut self) {
        self.ticket.epoch += 1;
        self.ticket.refusals_this_epoch = 0;
        self.ticket.doubts_refused = false;
        self.ticket.escalates_at = None;
        self.clear_refused_packets();
    }

    pub fn clear_refused_packets(&mut self) {
        let ticket = &mut self.ticket;
        (ticket.rescue, ticket.refused_packet, ticket.refused_brief, ticket.packets_refused) = (None, None, None, 0);
        ticket.refused_packet_author = None;
    }

    /// Starts a new job if the last one has ended, or resets an idle job's start time, and records the time of this
    /// write. The job's `opened_at` becomes the earliest time seen.
    pub fn ensure_job(&mut self, opened_at: Option<DateTime>) {
        if self.ticket.phase == Phase::Finished {
            self.set_phase(Phase::WithAgent);
            self.ticket.desk = None;
            self.ticket.resolution = None;
            self.ticket.job = Job { not_before: self.ticket.job.not_before, ..Job::default() };
        }
        if self.ticket.phase == Phase::WithAgent {
            self.restart_if_idle();
            self.ticket.written_at = Some(self.now);
        }
        let job = &mut self.ticket.job;
        let given = opened_at.filter(|at| Some(*at) > job.not_before);
        job.opened_at = [job.opened_at, given, Some(self.now)].into_iter().flatten().min();
    }

    /// Resets the job's `opened_at` after `idle_after` of silence, provided that the customer got a reply. Such a
    /// conversation is over, although nobody resolved it.
    fn restart_if_idle(&mut self) {
        let ticket = &mut self.ticket;
        let replied_at = ticket.last_replied_at();
        let last_write =
            ticket.written_at.or([ticket.quiet_since, ticket.moved_at, replied_at].into_iter().max().flatten());
        let is_answered = ticket.job.opened_at.is_some() && replied_at >= ticket.job.opened_at;
        if !is_answered || last_write.is_none_or(|at| self.now - at < self.environment.idle_after) {
            return;
        }
        let job = &mut ticket.job;
        (job.opened_at, job.not_before, job.finish_line_is_old) = (None, last_write, job.finish_line.is_some());
        (job.had_intake, job.had_intake_time) = (false, false);
        if ticket.rescue.is_none() {
            self.clear_refused_packets();
        }
    }

    pub fn end_job(&mut self) {
        self.stop_clock();
        let job = &mut self.ticket.job;
        job.not_before = job.opened_at.take().or(job.not_before);
        job.finish_line = None;
        self.ticket.hand_back_note = None;
    }

    pub fn stop_clock(&mut self) {
        if let Some(clock) = &mut self.ticket.clock {
            clock.state = ClockState::Stopped;
        }
    }

    /// A new clock under the desk's SLA. It is due at the packet's deadline instead if that is sooner and still ahead.
    pub fn clock_for(&self, desk: &Desk) -> Clock {
        let inbound = self.ticket.job.opened_at.filter(|_| desk.sla.starts == Starts::Inbound);
        let mut clock = Clock::start(desk, inbound.unwrap_or(self.now));
        let limits = self.ticket.current_brief().and_then(|brief| brief.limits());
        if let Some(deadline) = limits.and_then(|limits| limits.deadline).filter(|deadline| *deadline > self.now) {
            clock.bring_forward(deadline.to_utc());
        }
        clock
    }

    /// Locks the agents out. The ticket is left at no desk and without a clock, until `queue_at` gives it both.
    pub fn take_over(&mut self) {
        self.ensure_job(None);
        self.next_epoch();
        self.set_phase(Phase::Queued);
        self.ticket.desk = None;
        self.ticket.taken_over_at = Some(self.now);
        self.ticket.written_at = None;
        self.mark_move_pending(false);
        (self.ticket.clock, self.ticket.breached_before_reopen) = (None, false);
        self.ticket.hand_back_note = None;
        if !self.ticket.handed_off() {
            self.ticket.verdict = None;
            self.ticket.next_action = None;
        }
    }

    /// Queues a locked ticket at a human desk. The job's first human desk starts the clock, and later ones can only
    /// shorten it.
    pub fn queue_at(&mut self, desk: &Desk, assignee: Option<String>) {
        self.set_phase(Phase::Queued);
        if self.ticket.desk.replace(desk.id.clone()).as_ref() != Some(&desk.id) {
            self.ticket.escalates_at = None;
        }
        self.mark_move_pending(false);
        self.ticket.assignee = assignee.or_else(|| desk.default_assignee.clone());
        match &mut self.ticket.clock {
            Some(clock) => clock.shorten_for(desk, &self.desks.get(&clock.desk).unwrap_or(desk).sla, self.now),
            None => self.ticket.clock = Some(self.clock_for(desk)),
        }
        if self.ticket.handed_off()
            && let Some(handoff) = &mut self.ticket.handoff
        {
            handoff.held_by = desk.id.clone();
        }
    }

    /// Emits `ticket.transferred` with the current packet, because the new desk may not see the old desk's events.
    pub fn emit_transfer(&mut self, from: Option<&Desk>) -> &mut Event {
        let brief = self.ticket.current_brief().cloned();
        let text = TextFields { next_action: self.ticket.next_action.clone(), ..self.background_text() };
        let facts = Facts { from_desk: from.map(|desk| desk.id.clone()), ..self.common_facts() };
        let event = self.emit(EventType::Transferred, facts, text);
        event.text.brief = brief;
        event
    }

    pub fn resume_clock(&mut self, at: DateTime) {
        let Some(clock) = self.ticket.clock.as_mut().filter(|clock| matches!(clock.state, ClockState::Paused { .. }))
        else {
            return;
        };
        if let Some(desk) = self.desks.get(&clock.desk) {
            clock.resume(&desk.sla, at);
            self.emit_common(EventType::Resumed);
        }
    }
}
