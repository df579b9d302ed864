//! Which parts of one ticket one caller sees.

use crate::domain::{desk::Desks, ids::DeskId, key::Caller, ticket::Ticket};

pub(super) struct VisibleParts {
    /// Whether the caller sees tickets at the ticket's current desk, or at no desk if it has none.
    pub current_desk: bool,
    /// Whether the caller handed the ticket off to the desk where it still is.
    pub sent_to_current_desk: bool,
    pub handoff: bool,
    pub handoff_desk: bool,
    pub packet: bool,
    pub next_action: bool,
    pub finish_line: bool,
    pub hand_back_note: bool,
    pub opened_at: bool,
    pub clock: bool,
    pub last_reply: bool,
    pub customer_message: bool,
    /// The resolution from before a reopen.
    pub earlier_resolution: bool,
    pub resolution: bool,
    pub verdict: bool,
}

impl VisibleParts {
    pub fn of(caller: &Caller, ticket: &Ticket, desks: &Desks) -> Self {
        let (is_person, sent) = (!caller.is_agent(), ticket.was_handed_off_by(caller));
        let current_desk = caller.sees_tickets_at(ticket.desk.as_ref(), desks);
        let allowed = |desk: Option<&DeskId>| caller.sees_tickets_at(desk, desks);
        let lists_current_desk = ticket.desk.as_ref().is_some_and(|desk| caller.lists_desk(desk));
        let unrestricted = |desk: Option<&DeskId>| !caller.restricted_from(desk, desks);
        // The desk that has the ticket needs the latest messages, even if they were written at a desk that the caller
        // does not see. Only a restriction hides them.
        let sees_message_from = |desk: Option<&DeskId>| allowed(desk) || lists_current_desk && unrestricted(desk);
        let is_writing_agent = !is_person && ticket.agent_may_write(caller);

        let sent_to = ticket.handoff.as_ref().map(|handoff| &handoff.desk);
        let sent_to_current_desk = sent && sent_to == ticket.desk.as_ref();
        let handoff = sent || current_desk && allowed(ticket.handoff.as_ref().map(|handoff| &handoff.held_by));
        let packet = sent || handoff && (is_person || lists_current_desk);
        // The agent that continues the ticket gets the hand-back's note and finish line, even from a restricted desk.
        let note_desk = ticket.hand_back_note.as_ref().and_then(|note| note.desk.as_ref());
        let hand_back_note = current_desk && (is_writing_agent || allowed(note_desk));
        let verdict_desk = ticket.verdict.as_ref().and_then(|given| given.desk.as_ref());
        Self {
            current_desk,
            sent_to_current_desk,
            handoff,
            handoff_desk: sent || unrestricted(sent_to),
            packet,
            // A transfer's next action may come from a restricted desk, so it is shown only to people, and only under
            // the lock.
            next_action: is_person && current_desk && ticket.human_took_over(),
            finish_line: if ticket.handed_off() { packet } else { hand_back_note && (is_person || is_writing_agent) },
            hand_back_note,
            opened_at: current_desk || sent,
            clock: sent_to_current_desk || current_desk && (ticket.human_took_over() || handoff),
            last_reply: (current_desk || sent)
                && ticket.last_reply.as_ref().is_some_and(|written| sees_message_from(written.desk.as_ref())),
            customer_message: current_desk
                && ticket
                    .last_customer_message
                    .as_ref()
                    .is_some_and(|written| sees_message_from(written.desk.as_ref())),
            earlier_resolution: is_person
                && ticket.reopened.as_ref().is_some_and(|written| sees_message_from(written.desk.as_ref())),
            resolution: is_person
                && current_desk
                && ticket.resolution.as_ref().is_some_and(|written| allowed(written.desk.as_ref())),
            verdict: is_person && handoff && allowed(verdict_desk),
        }
    }
}
