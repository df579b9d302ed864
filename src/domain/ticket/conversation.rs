//! The customer's side of a ticket: what they last wrote, and whether anyone has answered it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Facts, Inbound, MessageRef, Resolution, TextFields, Ticket, transition::Transition};
use crate::domain::{DateTime, event_type::EventType, ownership::Phase};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CustomerMessage {
    /// Null if it was reported without its text.
    pub body: Option<String>,
    pub at: DateTime,
}

/// The ticket was resolved once already, so what the packet asks for may have been done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reopened {
    pub at: DateTime,
    /// Null if none was given, or this key may not see it.
    pub resolution: Option<Resolution>,
}

/// Whether a reported time is certainly before `moment`. Some helpdesks report whole seconds, so such a time does not
/// count as earlier than a moment in the same second.
pub(super) fn is_before(reported: DateTime, moment: Option<DateTime>) -> bool {
    let is_whole = reported.timestamp_subsec_nanos() == 0;
    moment.is_some_and(|moment| if is_whole { reported.timestamp() < moment.timestamp() } else { reported < moment })
}

impl Ticket {
    pub fn customer_message(&self) -> Option<CustomerMessage> {
        let message = self.last_customer_message.as_ref()?;
        Some(CustomerMessage { body: self.last_customer_body.clone(), at: message.value.at })
    }

    pub(super) fn last_replied_at(&self) -> Option<DateTime> {
        self.replied_at.or(self.last_reply.as_ref().map(|reply| reply.value.at))
    }
}

impl Transition<'_> {
    pub(super) fn customer_wrote(&mut self, inbound: &Inbound) {
        let at = inbound.at.map_or(self.now, |at| at.min(self.now));
        if !self.ticket.human_took_over() {
            self.ensure_job(Some(at));
        }
        self.set_customer(inbound.customer.as_ref());
        if inbound.thread_url.is_some() {
            self.ticket.thread_url.clone_from(&inbound.thread_url);
        }
        self.record_customer_message(at, inbound.body.as_ref());
        self.mark_unanswered(at);
        let since_last_move = self.ticket.moved_at.map_or(at, |moved| at.max(moved)).min(self.now);
        match self.ticket.phase {
            Phase::WithAgent | Phase::Finished => {}
            Phase::Queued | Phase::Claimed => self.resume_clock(since_last_move),
            Phase::Resolved => self.reopen(since_last_move),
        }
    }

    pub(super) fn set_customer(&mut self, customer: Option<&String>) {
        if customer.is_some() {
            self.ticket.customer = customer.cloned();
        }
    }

    /// Emits `customer.wrote`, and stores the message on the ticket unless a newer one is already stored.
    pub(super) fn record_customer_message(&mut self, at: DateTime, body: Option<&String>) {
        let human_took_over = Some(self.ticket.human_took_over() && !is_before(at, self.ticket.taken_over_at));
        let facts = Facts { human_took_over, written_at: Some(at), ..self.common_facts() };
        self.emit(EventType::CustomerWrote, facts, TextFields { body: body.cloned(), ..TextFields::default() });
        // A connector and the agent's runtime may both report the same message, and either may round its time. Only the
        // runtime sends the text, so within one second the report with text wins.
        let rank = |at: DateTime, has_body: bool| (at.timestamp(), has_body);
        let stored = self.ticket.last_customer_message.as_ref();
        let stored = stored.map(|last| rank(last.value.at, self.ticket.last_customer_body.is_some()));
        if Some(rank(at, body.is_some())) >= stored {
            self.ticket.last_customer_message =
                Some(self.at_current_desk(MessageRef { at, version: self.ticket.version }));
            self.ticket.last_customer_body = body.cloned();
        }
    }

    pub(super) fn mark_unanswered(&mut self, written_at: DateTime) {
        let ticket = &mut self.ticket;
        if !is_before(written_at, ticket.last_replied_at()) {
            ticket.unanswered_since = Some(ticket.unanswered_since.map_or(written_at, |since| since.min(written_at)));
        }
    }

    /// Records a reply written at `at`. If the reply is reported late, the customer's messages after it stay
    /// unanswered.
    pub(super) fn mark_answered(&mut self, at: DateTime) {
        let ticket = &mut self.ticket;
        ticket.replied_at = ticket.last_replied_at().max(Some(at));
        let latest = ticket.last_customer_message.as_ref().map(|message| message.value.at);
        let waiting = ticket.unanswered_since.into_iter().flat_map(|oldest| [Some(oldest), latest]);
        ticket.unanswered_since = waiting.flatten().find(|written| is_before(at, Some(*written)));
    }

    /// The customer's last message and the earlier resolution, for an event that brings the ticket to a desk. Text from
    /// another, restricted desk is left out.
    pub(super) fn background_text(&self) -> TextFields {
        let ticket = &self.ticket;
        let may_show =
            ticket.last_customer_message.as_ref().is_some_and(|message| self.may_show_at_current_desk(message));
        let reopened = ticket.reopened.as_ref().map(|reopened| Reopened {
            at: reopened.value.at,
            resolution: reopened.value.resolution.clone().filter(|_| self.may_show_at_current_desk(reopened)),
        });
        TextFields {
            last_customer_message: ticket.customer_message().filter(|_| may_show),
            reopened,
            ..TextFields::default()
        }
    }
}
