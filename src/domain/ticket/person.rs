//! What a person can do. Each command runs its checks before it changes the ticket, because a refusal does not roll
//! changes back.

use chrono::TimeDelta;

use super::{
    ActionKind, AtDesk, Claim, Clock, ClockState, Facts, Feedback, HandBack, Job, Metric, Pause, Reopened, Resolution,
    TextFields, Transfer, Verdict, transition::Transition,
};
use crate::domain::{
    DateTime,
    desk::{Desk, DeskKind},
    event_type::EventType,
    ownership::Phase,
    problem::{Code, Problem},
};

const DEFAULT_PAUSE: TimeDelta = TimeDelta::days(3);
pub(super) const MAX_PAUSE: TimeDelta = TimeDelta::days(365);

const RELEASE_NOTE: &str =
    "A person resolved this ticket, and it was released. Treat the next message as a new request.";

impl<'a> Transition<'a> {
    pub(super) fn claim(&mut self, claim: &Claim) -> Result<(), Problem> {
        self.expect_desk(DeskKind::Human, "is an agent desk; a person claims at a human desk")?;
        let person = claim.assignee.as_ref().unwrap_or(&self.command.caller.name);
        let new_desk = self.named_desk().filter(|desk| self.ticket.desk.as_ref() != Some(&desk.id));
        match self.ticket.assignee.as_ref().filter(|_| self.ticket.phase == Phase::Claimed) {
            Some(owner) if owner != person => Err(Problem::new(
                Code::AlreadyClaimed,
                format!("{owner} has claimed this ticket. To take it from them, transfer it."),
            )),
            Some(_) if new_desk.is_none() => Ok(()),
            _ => {
                self.assign_to(person, new_desk);
                Ok(())
            }
        }
    }

    /// The desk for a ticket that is claimed or reopened while it is at no human desk. It is `None` if the ticket is
    /// already at one.
    fn fallback_desk(&self) -> Option<&'a Desk> {
        let (ticket, caller) = (&self.ticket, &self.command.caller);
        if ticket.human_took_over() && ticket.desk.is_some() {
            return None;
        }
        let earlier = ticket.last_human_desk.as_ref().or(ticket.handoff.as_ref().map(|handoff| &handoff.held_by));
        let reports_for_others =
            matches!(self.command.kind(), ActionKind::Inbound | ActionKind::Helpdesk | ActionKind::Relay);
        // The caller must be able to see the desk, or they could not work on the ticket that they took. A caller that
        // only reports someone else's action may use any unrestricted desk.
        self.choose_human_desk(earlier, |desk| caller.sees_desk(desk) || reports_for_others && !desk.restricted)
    }

    /// Makes `person` the ticket's owner, and sets the lock if it is not set yet.
    pub(super) fn assign_to(&mut self, person: &str, new_desk: Option<&'a Desk>) {
        let from = self.current_desk().filter(|_| self.ticket.phase != Phase::Finished);
        let new_desk = new_desk.or_else(|| self.fallback_desk());
        if !self.ticket.human_took_over() {
            self.take_over();
        }
        if let Some(desk) = new_desk {
            self.queue_at(desk, Some(person.into()));
            if from.is_some() {
                self.emit_transfer(from);
            }
        }
        self.set_phase(Phase::Claimed);
        (self.ticket.assignee, self.ticket.claim_was_passed) = (Some(person.into()), false);
        self.emit_common(EventType::Claimed);
        self.withdraw_agents_replies();
    }

    /// A person's reply claims the ticket if it is with an agent or queued, and withdraws the agent's unsent replies.
    pub(super) fn person_replies(&mut self, author: &str) {
        if matches!(self.ticket.phase, Phase::WithAgent | Phase::Queued) {
            self.assign_to(author, None);
        }
        self.withdraw_agents_replies();
        self.count_first_action();
    }

    pub(super) fn transfer(&mut self, transfer: &Transfer) -> Result<(), Problem> {
        self.expect_desk(DeskKind::Human, "is an agent desk; to give the ticket to an agent, use hand-back")?;
        let (before, from) = (self.ticket.clone(), self.current_desk());
        match (self.named_desk(), &transfer.assignee) {
            (Some(desk), assignee) => self.queue_at(desk, assignee.clone()),
            (None, Some(assignee)) => self.ticket.assignee = Some(assignee.clone()),
            (None, None) if transfer.unassign => (self.ticket.phase, self.ticket.assignee) = (Phase::Queued, None),
            (None, None) => {}
        }
        if self.ticket.phase == Phase::Claimed && self.ticket.assignee != before.assignee {
            self.ticket.claim_was_passed = self.ticket.assignee.as_ref() != Some(&self.command.caller.name);
        }
        if transfer.next_action.is_some() {
            self.ticket.next_action.clone_from(&transfer.next_action);
        }
        // `queue_at` always touches these two fields. Restore them, so that a transfer that changes nothing emits no
        // event.
        self.ticket.moved_at = before.moved_at;
        self.ticket.helpdesk.clone_from(&before.helpdesk);
        if self.ticket != before {
            self.ticket.moved_at = Some(self.now);
            if transfer.desk.is_some() || transfer.unassign {
                self.mark_move_pending(true);
            }
            self.count_first_action();
            self.emit_transfer(from);
        }
        Ok(())
    }

    pub(super) fn pause(&mut self, pause: &Pause) -> Result<(), Problem> {
        let now = self.now;
        if pause.until.is_some_and(|until| until <= now || until > now + MAX_PAUSE) {
            return Err(Problem::invalid_field("/until", "must lie in the future, and at most 365 days ahead"));
        }
        let Some(clock) = &mut self.ticket.clock else {
            return Err(Problem::new(
                Code::InvalidState,
                "This ticket is at no desk, so it has no clock. Transfer it to a desk first.",
            ));
        };
        if matches!(clock.state, ClockState::Paused { until, .. } if pause.until.is_none_or(|wanted| wanted == until)) {
            return Ok(());
        }
        let desk = self.desks.get(&clock.desk).ok_or_else(Problem::internal)?;
        let until = pause.until.unwrap_or(now + DEFAULT_PAUSE);
        clock.pause(&desk.sla, now, until);
        self.ticket.moved_at = Some(now);
        self.count_first_action();
        self.emit_common(EventType::Paused).facts.until = Some(until);
        Ok(())
    }

    pub(super) fn resolve(&mut self, resolution: &Resolution) {
        self.stop_clock();
        self.set_phase(Phase::Resolved);
        self.count_first_action();
        self.write_resolution(resolution);
    }

    /// A second resolve changes nothing unless it brings a different, non-empty resolution.
    pub(super) fn amend_resolution(&mut self, resolution: &Resolution) {
        if self.changes_resolution(resolution) {
            self.write_resolution(resolution);
        }
    }

    pub(super) fn changes_resolution(&self, resolution: &Resolution) -> bool {
        *resolution != Resolution::default()
            && self.ticket.resolution.as_ref().is_none_or(|stored| stored.value != *resolution)
    }

    pub(super) fn write_resolution(&mut self, resolution: &Resolution) {
        (self.ticket.reopened, self.ticket.unanswered_since) = (None, None);
        self.ticket.resolution =
            (*resolution != Resolution::default()).then(|| self.at_current_desk(resolution.clone()));
        self.emit_common(EventType::Resolved).text =
            TextFields { resolution: resolution.clone(), ..TextFields::default() }.into();
    }

    pub(super) fn reopen(&mut self, at: DateTime) {
        self.set_phase(Phase::Queued);
        let resolution = self.ticket.resolution.take().map(|written| written.value);
        self.ticket.reopened = Some(self.at_current_desk(Reopened { at, resolution }));
        self.mark_move_pending(false);
        // If there is no desk to queue at, the ticket keeps its assignee.
        if let Some(desk) = self.current_desk().or_else(|| self.fallback_desk()) {
            self.ticket.breached_before_reopen |= self.ticket.clock.as_ref().is_some_and(|clock| clock.breached);
            self.queue_at(desk, None);
            self.ticket.clock = Some(Clock::start(desk, at));
        }
        self.emit(EventType::Reopened, self.common_facts(), self.background_text());
    }

    pub(super) fn hand_back(&mut self, hand_back: &HandBack) -> Result<(), Problem> {
        self.expect_desk(DeskKind::Agent, "is a human desk; to give the ticket to other people, use transfer")?;
        self.count_first_action();
        self.unlock(hand_back, self.named_desk(), None);
        Ok(())
    }

    /// The automatic hand-back after the desk's `release_after`.
    pub(super) fn release(&mut self) {
        self.unlock(&HandBack { note: RELEASE_NOTE.into(), ..HandBack::default() }, None, Some(true));
    }

    /// Lifts the lock and starts a new job, at the agent desk `to` if one is given.
    pub(super) fn unlock(&mut self, hand_back: &HandBack, to: Option<&Desk>, released: Option<bool>) {
        let event = self.emit_common(EventType::HandedBack);
        event.facts.released = released;
        event.facts.to_desk = to.map(|desk| desk.id.clone());
        event.text = TextFields {
            note: Some(hand_back.note.clone()),
            finish_line: hand_back.finish_line.clone(),
            ..TextFields::default()
        }
        .into();
        self.end_job();
        self.next_epoch();
        self.set_phase(Phase::WithAgent);
        self.mark_move_pending(true);
        self.ticket.hand_back_note = Some(self.at_current_desk(hand_back.note.clone()));
        let ticket = &mut self.ticket;
        ticket.job =
            Job { not_before: ticket.job.not_before, finish_line: hand_back.finish_line.clone(), ..Job::default() };
        let from = std::mem::replace(&mut ticket.desk, to.map(|desk| desk.id.clone()));
        ticket.last_human_desk = from.or(ticket.last_human_desk.take());
        (ticket.assignee, ticket.resolution) = (None, None);
        // The stopped clock stays visible and cannot escalate, so this timer covers an agent desk that never answers.
        ticket.escalates_at = to.map(|desk| desk.sla.after(self.now, desk.sla.within.length));
    }

    pub(super) fn feedback(&mut self, feedback: &Feedback) {
        // Feedback is about the latest handoff, even after a hand-back, until an agent writes again or a person takes
        // over.
        let about_handoff =
            self.ticket.handed_off() || !self.ticket.human_took_over() && self.ticket.last_agent.is_none();
        let subject = self.subject_of_handoff().filter(|_| about_handoff);
        let handoff = self.ticket.handoff.clone().filter(|_| about_handoff);
        // A verdict on a restricted desk's packet stays restricted after a hand-back.
        let desk = handoff.as_ref().map(|handoff| &handoff.held_by).or(self.ticket.desk.as_ref()).cloned();
        if feedback.verdict != Verdict::default() {
            // A new verdict replaces the earlier one, so the scorecard gets only the difference, under the earlier
            // subject.
            let earlier = self.ticket.verdict.take().map(|given| given.value);
            let subject = earlier
                .as_ref()
                .map(|(subject, _)| subject.clone())
                .or(subject)
                .unwrap_or_else(|| self.current_subject());
            let earlier = earlier.map_or_default(|(_, verdict)| verdict);
            for ((metric, new), (_, old)) in feedback.verdict.counts().into_iter().zip(earlier.counts()) {
                self.count(&subject, metric, "", new - old);
            }
            self.ticket.verdict = Some(AtDesk { desk: desk.clone(), value: (subject, feedback.verdict.clone()) });
        }
        let facts = Facts {
            handoff_id: handoff.as_ref().map(|handoff| handoff.id),
            verdict: feedback.verdict.clone(),
            ..Facts::default()
        };
        let event = self.emit(
            EventType::FeedbackRecorded,
            facts,
            TextFields { comment: feedback.comment.clone(), ..TextFields::default() },
        );
        event.desk = desk;
    }

    /// Adds the time from the handoff to a person's first action to the scorecard, once for each job.
    pub(super) fn count_first_action(&mut self) {
        let Some(subject) = self.subject_of_handoff().filter(|_| self.ticket.handed_off() && !self.ticket.job.acted_on)
        else {
            return;
        };
        self.ticket.job.acted_on = true;
        self.count(&subject, Metric::FirstAction, &(self.now - subject.at).num_seconds().max(0).to_string(), 1);
    }
}
