//! Erasing a ticket's text. The store erases the text of its earlier events when it stores `ticket.erased`.

use super::{EventText, Facts, transition::Transition};
use crate::domain::event_type::EventType;

impl Transition<'_> {
    pub(super) fn erase(&mut self) {
        if self.ticket.erased_version == Some(self.ticket.version) {
            return;
        }
        self.withdraw_where(|_| true);
        self.ticket.recent_replies.clear();
        let former_desks = self.ticket.former_desks.iter().cloned().collect();
        self.emit(EventType::Erased, Facts { former_desks, ..Facts::default() }, EventText::default());
        let ticket = &mut self.ticket;
        ticket.replied_at = ticket.last_replied_at();
        (ticket.brief, ticket.last_reply, ticket.last_reply_body) = (None, None, None);
        (ticket.last_customer_message, ticket.last_customer_body) = (None, None);
        (ticket.customer, ticket.thread_url, ticket.refused_packet, ticket.refused_brief) = (None, None, None, None);
        if let Some(reopened) = &mut ticket.reopened {
            reopened.value.resolution = None;
        }
        (ticket.job.finish_line, ticket.next_action, ticket.hand_back_note, ticket.resolution) =
            (None, None, None, None);
        ticket.erased_version = Some(ticket.version);
    }
}
