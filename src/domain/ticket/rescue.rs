//! Sends a ticket to a human desk when its agent fails to: after a refused packet, or after a long wait for a reply.

use std::sync::Arc;

use chrono::{TimeDelta, serde::ts_microseconds};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    AtDesk, EventText, Facts, handoff::Sender, handoff_check::Refusal, preconditions::MAX_REFUSAL_EVENTS,
    transition::Transition,
};
use crate::domain::{
    DateTime,
    desk::{Desk, DeskKind},
    event_type::EventType,
    finding::Fault,
    ids::DeskId,
    key::Caller,
    packet::{Brief, GiveUpNote, HandoffRequest, RefusedPacket},
    problem::Problem,
};

/// Each write postpones a rescue, but only until this many times `rescue_after` has passed since the first refusal.
/// Otherwise a looping agent, or a customer who keeps writing, could postpone it for ever.
const MAX_DELAY_FACTOR: i32 = 6;

const REFUSED_PACKET_DETAIL: &str = "The agent tried to hand this ticket off, but its packet was refused and no better one followed. \
     The customer may have been told that a person would answer.";
const UNANSWERED_DETAIL: &str = "The customer wrote, and the agent has not replied.";

/// The timer that a refused packet starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rescue {
    /// The desk that the agent asked for.
    pub desk: DeskId,
    /// The desk's `rescue_after` at the last refusal.
    pub delay: TimeDelta,
    #[serde(with = "ts_microseconds")]
    pub first_refused_at: DateTime,
    pub sender: Uuid,
    pub from: String,
    pub consent: bool,
    #[serde(default)]
    pub sends_notice: bool,
}

impl Rescue {
    pub(super) fn due_at(&self, written_at: Option<DateTime>) -> DateTime {
        let latest = self.first_refused_at + self.delay * MAX_DELAY_FACTOR;
        latest.min(written_at.unwrap_or(self.first_refused_at) + self.delay)
    }
}

impl<'a> Transition<'a> {
    /// Counts and records a refused packet, starts the rescue timer, and returns the error for the agent.
    pub(super) fn refuse_packet(&mut self, request: &HandoffRequest, refusal: Refusal, desk: &Desk) -> Problem {
        self.tallies.extend(refusal.tallies(self.command, desk, self.now));
        if self.ticket.id_fault().is_none() {
            let has_consent = request.consent || !desk.needs_consent;
            self.ensure_job(request.opened_at);
            self.ticket.doubts_refused |= refusal.has_doubts;
            self.ticket.packets_refused += 1;
            if self.ticket.packets_refused <= MAX_REFUSAL_EVENTS {
                self.record_refused_packet(request, &refusal.faults, desk, has_consent);
            }
            if let Some(delay) = desk.rescue_after.length().filter(|_| has_consent) {
                let caller = &self.command.caller;
                self.ticket.rescue = Some(Rescue {
                    desk: desk.id.clone(),
                    delay,
                    first_refused_at: self.ticket.rescue.as_ref().map_or(self.now, |armed| armed.first_refused_at),
                    sender: caller.id,
                    from: caller.name.clone(),
                    consent: request.consent,
                    sends_notice: request.send,
                });
            }
        }
        refusal.into_problem(self.command)
    }

    fn record_refused_packet(&mut self, request: &HandoffRequest, faults: &[Fault], desk: &Desk, has_consent: bool) {
        let mut brief = Brief::default();
        let mut refused = RefusedPacket::new(Default::default(), faults);
        if has_consent {
            (refused, brief.context) = (RefusedPacket::new(request.packet.clone(), faults), request.context.clone());
        } else {
            // The customer has not consented to this desk, so the event must hold nothing from the packet.
            refused.faults.iter_mut().for_each(|fault| fault.value = None);
        }
        let brief = Arc::new(Brief { refused: Some(Box::new(refused)), ..brief });
        self.set_customer(request.customer.as_ref());
        let text = EventText { brief: Some(brief.clone()), fields: None };
        self.emit(EventType::HandoffRefused, Facts::default(), text).desk = Some(desk.id.clone());
        if has_consent {
            self.ticket.refused_packet = Some(AtDesk { desk: Some(desk.id.clone()), value: self.ticket.version });
            self.ticket.refused_packet_author = Some(self.command.caller.id);
            self.ticket.refused_brief = Some(brief);
        }
    }

    /// The brief of a give-up to `desk`. It includes the valid fields of the last refused packet, if the key
    /// `sender_id` wrote that packet and it was not meant for another, restricted desk.
    pub(super) fn give_up_brief(&self, note: GiveUpNote, desk: &Desk, sender_id: Uuid) -> Brief {
        let may_show = self.ticket.refused_packet_author == Some(sender_id)
            && self.ticket.refused_packet.as_ref().is_some_and(|refused| self.may_show_at(refused, desk));
        let mut brief = self.ticket.refused_brief.as_deref().filter(|_| may_show).cloned().unwrap_or_default();
        let mut refused = brief.refused.take();
        let limits = refused.as_mut().map_or_default(|refused| std::mem::take(&mut refused.limits));
        Brief { give_up: Some(GiveUpNote { limits, refused, ..note }), ..brief }
    }

    pub(super) fn rescue(&mut self) {
        let Some(Rescue { desk, sender, from, consent, sends_notice, .. }) = self.ticket.rescue.take() else { return };
        if let Some(desk) = self.rescue_desk(&desk) {
            self.give_up_on_behalf(
                Sender { id: sender, name: from, fingerprint: Uuid::nil(), sends_notice },
                desk,
                REFUSED_PACKET_DETAIL,
                consent,
            );
        }
    }

    /// The human desk for a rescue. The desk that the agent asked for may have been archived since, so this falls back
    /// to the default desk and then to any unrestricted human desk.
    fn rescue_desk(&self, asked_for: &DeskId) -> Option<&'a Desk> {
        let desks = self.desks;
        let wanted = desks.get(asked_for).and_then(|desk| match desk.kind {
            DeskKind::Human => Some(desk).filter(|desk| !desk.archived),
            DeskKind::Agent => desks.escalation_from(desk),
        });
        let mut others = desks.default_desk().into_iter().chain(desks.active_human().filter(|desk| !desk.restricted));
        wanted.or_else(|| others.find(|desk| self.current_desk().is_none_or(|from| from.may_pass_to(desk))))
    }

    pub(super) fn rescue_unanswered(&mut self) {
        let Caller { id, name, .. } = Caller::system();
        let name = self.ticket.last_agent.clone().unwrap_or(name);
        let sender = Sender { id, name, fingerprint: Uuid::nil(), sends_notice: false };
        if let Some(desk) = self.desks.default_desk() {
            self.give_up_on_behalf(sender, desk, UNANSWERED_DETAIL, false);
        }
    }

    fn give_up_on_behalf(&mut self, sender: Sender, desk: &Desk, detail: &str, consent: bool) {
        let note = GiveUpNote { detail: detail.into(), rescued: true, ..GiveUpNote::default() };
        self.deliver_give_up(self.give_up_brief(note, desk, sender.id), desk, consent, sender);
    }
}
