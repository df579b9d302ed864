//! Handing a ticket to a desk, with a packet or as a give-up.

use std::sync::Arc;

use uuid::Uuid;

use super::{
    ClockState, Facts, GiveUp, Handoff, Metric, TextFields,
    handoff_check::{HandoffCheck, packet_warnings},
    transition::Transition,
};
use crate::domain::{
    desk::{Desk, DeskKind},
    event_type::EventType,
    finding::{Fault, FaultCode, Warning, WarningCode},
    ids::Digest,
    ownership::Phase,
    packet::{Brief, GiveUpNote, HandoffRequest, Packet},
    problem::Problem,
};

/// The agent in whose name a handoff is made, and the request that made it.
pub(super) struct Sender {
    pub id: Uuid,
    pub name: String,
    pub fingerprint: Digest,
    /// Whether the agent asked handoffd to send the desk's notice to the customer.
    pub sends_notice: bool,
}

impl GiveUp {
    fn note(&self) -> GiveUpNote {
        GiveUpNote { detail: self.detail.clone(), ..GiveUpNote::default() }
    }
}

impl From<&GiveUp> for Brief {
    fn from(give_up: &GiveUp) -> Self {
        Self { give_up: Some(give_up.note()), ..Self::default() }
    }
}

impl<'a> Transition<'a> {
    fn sender(&self, fingerprint: Digest, sends_notice: bool) -> Sender {
        let caller = &self.command.caller;
        Sender { id: caller.id, name: caller.name.clone(), fingerprint, sends_notice }
    }

    /// Returns the desk if the handoff passes. A refusal is recorded, and starts the rescue timer.
    pub(super) fn check_handoff(
        &mut self,
        request: &HandoffRequest,
        body_faults: &[Fault],
    ) -> Result<&'a Desk, Problem> {
        let desk = self.named_desk().ok_or_else(Problem::internal)?;
        let check =
            HandoffCheck { command: self.command, request, desk, desks: self.desks, ticket: Some(&self.ticket) };
        match check.refusal(body_faults) {
            Some(refusal) => Err(self.refuse_packet(request, refusal, desk)),
            None => Ok(desk),
        }
    }

    pub(super) fn hand_off(&mut self, request: &HandoffRequest, fingerprint: Digest) -> Result<(), Problem> {
        let desk = self.check_handoff(request, &[])?;
        self.ensure_job(request.opened_at);
        self.set_customer(request.customer.as_ref());
        let brief = self.brief_of(request);
        self.ticket.job.set_finish_line(request.packet.finish_line.as_ref());
        self.store_and_count_handoff(brief, desk, request.assignee.clone(), self.sender(fingerprint, request.send));
        Ok(())
    }

    pub(super) fn give_up(&mut self, give_up: &GiveUp, fingerprint: Digest) -> Result<(), Problem> {
        self.expect_desk(DeskKind::Human, "is an agent desk; a give-up goes to a human desk")?;
        let desk = self.named_desk().or_else(|| self.choose_human_desk(None, |_| true)).ok_or_else(|| {
            let complaint =
                "is missing or empty: give the human desk that gets the ticket, since no desk is the default";
            Problem::invalid(vec![Fault::new("/desk", FaultCode::Required, complaint)])
        })?;
        self.ensure_job(None);
        let brief = self.give_up_brief(give_up.note(), desk, self.command.caller.id);
        let brief = Brief { warnings: self.command.warnings.clone(), ..brief };
        self.deliver_give_up(brief, desk, give_up.consent, self.sender(fingerprint, give_up.send));
        Ok(())
    }

    /// A give-up is the last resort, so missing consent gets a warning instead of a refusal.
    pub(super) fn deliver_give_up(&mut self, mut brief: Brief, desk: &Desk, consent: bool, sender: Sender) {
        if desk.needs_consent && !consent {
            let remark = "was not given, though this desk asks for it";
            brief.warnings.push(Warning::new("/consent", WarningCode::NoConsent, remark));
        }
        let refused = brief.give_up.as_ref().and_then(|note| note.refused.as_ref());
        self.ticket.job.set_finish_line(refused.and_then(|refused| refused.finish_line.as_ref()));
        self.store_and_count_handoff(brief, desk, None, sender);
    }

    /// Builds the brief that a handoff stores. The job's finish line, if it is fixed, overrides the packet's.
    pub(super) fn brief_of(&self, request: &HandoffRequest) -> Brief {
        let draft = request.packet.clone();
        let mut warnings: Vec<_> = packet_warnings(self.command, Some(&self.ticket)).cloned().collect();
        let original = self.ticket.job.fixed_finish_line();
        if original.zip(draft.finish_line.as_ref()).is_some_and(|(original, sent)| original.trim() != sent.trim()) {
            let remark = "differs from the one on the ticket, which stays";
            warnings.push(Warning::new("/packet/finish_line", WarningCode::FinishLineDiffers, remark));
        }
        if draft.limits.deadline.is_some_and(|deadline| deadline <= self.now) {
            warnings.push(Warning::new(
                "/packet/limits/deadline",
                WarningCode::DeadlinePassed,
                "has passed, so it does not move the clock",
            ));
        }
        let packet = draft.next_action.map(|next_action| Packet {
            finish_line: (original.cloned().or(draft.finish_line))
                .or_else(|| self.ticket.job.finish_line.clone())
                .unwrap_or_default(),
            evidence_ids: draft.evidence_ids,
            next_action,
            limits: draft.limits,
        });
        Brief { packet, context: request.context.clone(), warnings, ..Brief::default() }
    }

    /// Stores the handoff and counts it on the scorecard.
    fn store_and_count_handoff(&mut self, brief: Brief, desk: &Desk, assignee: Option<String>, sender: Sender) {
        let brief = self.store_handoff(brief, desk, assignee, sender);
        let Some(subject) = self.subject_of_handoff() else { return };
        self.count(&subject, if brief.give_up.is_some() { Metric::GaveUp } else { Metric::Handoffs }, "", 1);
        self.count(&subject, Metric::Rescued, "", brief.is_rescue().into());
        for warning in &brief.warnings {
            self.count(&subject, Metric::Warning, warning.code.into(), 1);
        }
    }

    /// Records the handoff on the ticket, moves the ticket to `desk` and emits `handoff.created`.
    pub(super) fn store_handoff(
        &mut self,
        mut brief: Brief,
        desk: &Desk,
        assignee: Option<String>,
        sender: Sender,
    ) -> Arc<Brief> {
        let id = (self.environment.new_id)();
        let relays_notice = sender.sends_notice && desk.kind == DeskKind::Human && self.has_reply_route();
        if relays_notice {
            self.queue_notice(id, &sender.name, &desk.customer_notice);
        }
        if let Some(earlier) = self.ticket.current_brief() {
            brief.inherit(earlier);
        }
        brief.context.thread_url = brief.context.thread_url.or_else(|| self.ticket.thread_url.clone());
        let brief = Arc::new(brief);
        let ticket = &mut self.ticket;
        ticket.handoff = Some(Handoff {
            id,
            relays_notice,
            sender: sender.id,
            from: sender.name,
            desk: desk.id.clone(),
            held_by: desk.id.clone(),
            at: self.now,
            version: ticket.version + 1,
        });
        ticket.job.handoffs.push(sender.fingerprint);
        ticket.brief = Some(brief.clone());
        (ticket.last_agent, ticket.next_action, ticket.verdict, ticket.reopened) = (None, None, None, None);
        match desk.kind {
            DeskKind::Human => {
                self.take_over();
                self.queue_at(desk, assignee);
            }
            DeskKind::Agent => self.pass_to_agent(desk, assignee),
        }
        let gave_up = brief.give_up.is_some();
        let facts = Facts {
            gave_up: gave_up.then_some(true),
            rescued: brief.is_rescue().then_some(true),
            message_id: relays_notice.then_some(id),
            ..self.common_facts()
        };
        // A give-up has no packet, so its event carries the finish line and the customer's last message instead.
        let finish_line = || self.ticket.job.finish_line.clone();
        let text = gave_up.then(|| TextFields { finish_line: finish_line(), ..self.background_text() });
        let event = self.emit(EventType::HandoffCreated, facts, text.unwrap_or_default());
        event.text.brief = Some(brief.clone());
        brief
    }

    fn pass_to_agent(&mut self, desk: &Desk, assignee: Option<String>) {
        self.next_epoch();
        self.set_phase(Phase::WithAgent);
        let fresh = self.clock_for(desk);
        let ticket = &mut self.ticket;
        ticket.job.agent_hops += 1;
        ticket.desk = Some(desk.id.clone());
        ticket.assignee = assignee.or_else(|| desk.default_assignee.clone());
        match &mut ticket.clock {
            // A handoff between agents must not extend the deadline.
            Some(clock) if clock.state == ClockState::Running => clock.bring_forward(fresh.due_at),
            clock => *clock = Some(fresh),
        }
    }
}
