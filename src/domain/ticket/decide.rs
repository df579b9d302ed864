//! The checks that every command passes, in their order, and the table of what each
//! command does in each phase.

use chrono::TimeDelta;
use uuid::Uuid;

use super::{
    Action, ActionKind, Body, Command, Event, Tally, Ticket, handoff_check::HandoffCheck, replay::Replay,
    timers::CLOCK_TOLERANCE, transition::Transition,
};
use crate::domain::{
    DateTime,
    desk::{DeskKind, Desks},
    ids::Digest,
    ownership::Phase,
    problem::{Code, Problem},
    target::Targets,
};

/// Everything that `decide` needs besides the ticket and the command. It is passed in so that `decide` does no I/O.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub desks: &'a Desks,
    pub targets: &'a Targets,
    pub now: DateTime,
    /// The database's clock. Timers and retention cannot be undone, so they wait for this clock as well as for `now`.
    /// See `agreed_time`.
    pub database_now: DateTime,
    /// After this much silence, the next write to an answered conversation resets the job's `opened_at`.
    pub idle_after: TimeDelta,
    /// The fingerprint of the request that already used this command's idempotency key.
    pub stored_fingerprint: Option<Digest>,
    /// Makes the id of an event or a handoff.
    pub new_id: fn() -> Uuid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accepted {
    Applied,
    /// A repeat of something that was already stored.
    Repeated,
}

#[derive(Debug)]
pub struct Decision {
    /// The new state. It must be stored if its revision rose, which can also happen when the command is refused.
    pub ticket: Ticket,
    pub events: Vec<Event>,
    pub tallies: Vec<Tally>,
    /// The id and unmasked text of each message that the command added to the outbox.
    pub outgoing: Vec<(Uuid, String)>,
    pub outcome: Result<Accepted, Problem>,
}

/// Fires the timers that are due, and then accepts or refuses the command.
pub fn decide(before: &Ticket, command: &Command, environment: &Environment<'_>) -> Decision {
    let Environment { desks, now, .. } = *environment;
    let mut transition = Transition::new(before.clone(), command, environment);
    transition.fire_timers();
    // What the timers changed is recorded first, since it can make the command's `version` stale.
    transition.ticket.update_last_change(before, &transition.events);
    let timer_events = transition.events.len();
    let after_timers = (timer_events > 0).then(|| transition.ticket.clone());
    let mut outcome = transition.check_and_apply();
    transition.ticket.update_last_change(after_timers.as_ref().unwrap_or(before), &transition.events[timer_events..]);
    transition.schedule_escalation();

    let Transition { mut ticket, events, tallies, outgoing, .. } = transition;
    if let Err(problem) = &mut outcome {
        command.caller.explain(problem, ticket.ownership(), desks);
    }
    let visited = before.desk.iter().chain(events.iter().filter_map(|event| event.desk.as_ref()));
    ticket.former_desks.extend(visited.filter(|desk| Some(*desk) != ticket.desk.as_ref()).cloned());
    // A replica with a slow clock must not backdate the ticket, or retention would erase it early.
    let last_event_at =
        events.last().map(|_| now.max(environment.database_now - CLOCK_TOLERANCE)).or(ticket.quiet_since);
    ticket.quiet_since = last_event_at.filter(|_| ticket.retention_applies());
    // A tick is stored even if no timer fired. The write refreshes the wake time, so the ticket is not picked up again.
    if ticket != *before || command.kind() == ActionKind::Tick && before.exists() {
        ticket.revision += 1;
    }
    Decision { ticket, events, tallies, outgoing, outcome }
}

/// Refuses a handoff that names no ticket. Its other faults are still listed, and the scorecard still counts it.
pub fn refuse_without_ticket(command: &Command, environment: &Environment<'_>) -> (Problem, Vec<Tally>) {
    let Environment { desks, now, .. } = *environment;
    let refuse = || {
        command.caller.require(command.kind().audience())?;
        let Body::Invalid(invalid) = &command.body else { return Err(Problem::internal()) };
        let (desk, request) = command.desk().zip(invalid.handoff.as_deref()).ok_or_else(Problem::internal)?;
        let desk = desks.destination(desk, &command.caller)?;
        let check = HandoffCheck { command, request, desk, desks, ticket: None };
        let refusal = check.refusal(&invalid.faults).ok_or_else(Problem::internal)?;
        let tallies = refusal.tallies(command, desk, now);
        Ok((refusal.into_problem(command), tallies))
    };
    refuse().unwrap_or_else(|problem| (problem, Vec::new()))
}

impl Transition<'_> {
    fn check_and_apply(&mut self) -> Result<Accepted, Problem> {
        self.check_access()?;
        let replay = self.replay();
        if replay == Replay::InEffect {
            return Ok(Accepted::Repeated);
        }
        self.check_preconditions(replay)?;
        replay.check_key(self.command.kind())?;
        if replay == Replay::Recorded {
            return Ok(Accepted::Repeated);
        }
        match &self.command.body {
            Body::Valid { action, fingerprint } => self.apply(action, *fingerprint).map(|()| Accepted::Applied),
            Body::Invalid(invalid) => {
                if let Some(request) = &invalid.handoff {
                    self.check_handoff(request, &invalid.faults)?;
                }
                Err(Problem::invalid(invalid.faults.clone()))
            }
        }
    }

    /// Checks that the caller may send this command, and may use the ticket and the desk that it names.
    fn check_access(&self) -> Result<(), Problem> {
        let (caller, kind) = (&self.command.caller, self.command.kind());
        caller.require(kind.audience())?;
        // A handoff reports a placeholder id along with its other faults, and an id from a helpdesk is never a
        // placeholder.
        if !matches!(kind, ActionKind::Handoff | ActionKind::Helpdesk)
            && let Some(fault) = self.ticket.id_fault()
        {
            return Err(Problem::invalid(vec![fault]));
        }
        if let Some(desk) = self.command.desk() {
            let desk = self.desks.destination(desk, caller)?;
            if kind == ActionKind::Claim && !caller.sees_desk(desk) {
                return Err(self.desks.unknown(&desk.id, caller));
            }
        }
        // A connector may report on a ticket that it cannot see, because a takeover in the helpdesk must set the lock
        // at any desk.
        let hidden =
            !caller.is_agent() && kind != ActionKind::Helpdesk && !self.ticket.is_visible_to(caller, self.desks);
        if hidden || !(self.ticket.exists() || kind.creates_ticket()) {
            return Err(Problem::unknown_ticket());
        }
        Ok(())
    }

    fn apply(&mut self, action: &Action, fingerprint: Digest) -> Result<(), Problem> {
        use Phase::*;
        let invalid_state = |detail: &str| Err(Problem::new(Code::InvalidState, detail));
        match (action, self.ticket.phase) {
            (Action::Handoff(_, request), _) => self.hand_off(request, fingerprint)?,
            (Action::GiveUp(give_up), _) => self.give_up(give_up, fingerprint)?,
            (Action::Intake(intake), _) => self.intake(intake),
            (Action::Message(message), _) => self.record_message(message)?,

            (Action::Inbound(inbound), _) => self.customer_wrote(inbound),
            (Action::Helpdesk(event), _) => self.apply_helpdesk_event(event),
            (Action::Relay(step), _) => self.relay(step),

            (Action::Resolve(resolve), WithAgent | Finished) => self.resolve_unlocked(&resolve.resolution),
            (Action::Resolve(resolve), Queued | Claimed) => self.resolve(&resolve.resolution),
            (Action::Resolve(resolve), Resolved) => self.amend_resolution(&resolve.resolution),

            (Action::Claim(claim), WithAgent | Finished | Queued | Claimed) => self.claim(claim)?,
            (Action::Transfer(transfer), Queued | Claimed) => self.transfer(transfer)?,
            (Action::Pause(pause), Queued | Claimed) => self.pause(pause)?,
            (Action::Resume, Queued | Claimed) => self.resume_clock(self.now),
            (Action::Reopen, Resolved) => self.reopen(self.now),
            (Action::Reopen, Queued | Claimed) => {}
            (Action::HandBack(hand_back), Queued | Claimed | Resolved) => self.hand_back(hand_back)?,

            (Action::Claim(_) | Action::Transfer(_) | Action::Pause(_) | Action::Resume, Resolved) => {
                return invalid_state("A person has resolved this ticket. Reopen it first.");
            }
            (
                Action::Transfer(_) | Action::Pause(_) | Action::Resume | Action::Reopen | Action::HandBack(_),
                WithAgent | Finished,
            ) => {
                return invalid_state("No person owns this ticket; it is with an agent. Claim it first.");
            }

            (Action::Feedback(feedback), _) => self.feedback(feedback),
            (Action::Erase, _) => self.erase(),
            (Action::Expire(period), _) if self.has_been_quiet_for(*period) => self.erase(),
            (Action::Expire(_) | Action::Tick, _) => {}
        }
        Ok(())
    }

    fn has_been_quiet_for(&self, period: TimeDelta) -> bool {
        self.ticket.quiet_since.is_some_and(|since| since + period <= self.agreed_now())
    }

    /// Refuses the command if it names a desk that is not of this `kind`.
    pub(super) fn expect_desk(&self, kind: DeskKind, complaint: &str) -> Result<(), Problem> {
        match self.named_desk() {
            Some(desk) if desk.kind != kind => Err(Problem::invalid_field("/desk", complaint)),
            _ => Ok(()),
        }
    }
}
