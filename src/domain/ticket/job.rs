//! The writes that an agent or a person can make during a job: an intake, a message, and a resolve that sets no lock.

use super::{Facts, Intake, Message, MessageKind, MessageRef, Resolution, TextFields, transition::Transition};
use crate::domain::{event_type::EventType, ownership::Phase, problem::Problem};

impl Transition<'_> {
    pub(super) fn intake(&mut self, intake: &Intake) {
        self.ensure_job(None);
        // `ensure_job` runs twice. The call above may reset `had_intake_time`, which decides whether `opened_at` counts.
        let opened_at = intake.opened_at.filter(|_| !self.ticket.job.had_intake_time);
        self.ensure_job(opened_at);
        let customer = intake.customer.as_ref().filter(|_| intake.customer != self.ticket.customer);
        self.set_customer(customer);
        let job = &mut self.ticket.job;
        let finish_line = intake.finish_line.clone().filter(|_| job.fixed_finish_line().is_none());
        let adds_nothing = opened_at.is_none() && finish_line.is_none() && customer.is_none();
        if job.had_intake && adds_nothing {
            return;
        }
        job.had_intake = true;
        job.had_intake_time |= opened_at.is_some();
        job.set_finish_line(finish_line.as_ref());
        let facts = Facts { opened_at: job.opened_at, ..Facts::default() };
        self.set_last_agent();
        self.emit(EventType::Opened, facts, TextFields { finish_line, ..TextFields::default() });
    }

    pub(super) fn record_message(&mut self, message: &Message) -> Result<(), Problem> {
        let (caller, message_id) = (&self.command.caller, self.command.message_id);
        if message.send {
            self.check_can_send()?;
        }
        let author = message.author.clone().unwrap_or_else(|| caller.name.clone());
        self.ensure_job(None);
        self.set_last_agent();
        if message.kind == MessageKind::Reply {
            if caller.is_agent() {
                self.ticket.last_reply =
                    Some(self.at_current_desk(MessageRef { at: self.now, version: self.ticket.version + 1 }));
                self.ticket.last_reply_body = Some(message.body.clone());
            } else {
                self.person_replies(&author);
            }
            if let Some(id) = message_id {
                self.queue_reply(id, &author, message.verbatim.as_ref().unwrap_or(&message.body));
            }
            self.remember_reply(&message.body, caller.is_agent());
            self.mark_answered(self.now);
        }
        let facts = Facts { kind: Some(message.kind), role: Some(caller.role), message_id, ..Facts::default() };
        let text = TextFields { body: Some(message.body.clone()), author: Some(author), ..TextFields::default() };
        self.emit(EventType::MessageRecorded, facts, text);
        Ok(())
    }

    /// Resolves a ticket that no person owns. This ends the job and does not set the lock.
    pub(super) fn resolve_unlocked(&mut self, resolution: &Resolution) {
        self.ensure_job(None);
        self.set_last_agent();
        self.end_job();
        self.clear_refused_packets();
        if self.ticket.desk.is_some() {
            self.next_epoch();
        }
        self.set_phase(Phase::Finished);
        self.ticket.assignee = None;
        self.write_resolution(resolution);
    }

    fn set_last_agent(&mut self) {
        if self.command.caller.is_agent() {
            self.ticket.last_agent = Some(self.command.caller.name.clone());
        }
    }
}
