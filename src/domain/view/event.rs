//! An event as one caller sees it.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::domain::{
    DateTime,
    desk::Desks,
    event_type::EventType,
    ids::{DeskId, TicketId},
    key::Caller,
    packet::Brief,
    ticket::{Event, EventText, Facts, TextFields},
};

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Event)]
pub struct EventView {
    pub id: Uuid,
    pub r#type: EventType,
    pub ticket_id: TicketId,
    /// The ticket's version after this event.
    pub version: i64,
    pub at: DateTime,
    /// The key's name, or `handoffd` for a timer.
    pub actor: String,
    pub data: EventData,
}

/// Each type of event fills the fields that apply to it.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct EventData {
    /// The desk that it was written for or at.
    pub desk: Option<DeskId>,
    #[serde(flatten)]
    pub facts: Facts,
    #[serde(flatten)]
    #[schema(value_type = Brief)]
    pub brief: Option<Brief>,
    #[serde(flatten)]
    pub text: TextFields,
}

impl Caller {
    /// An event as a webhook or Slack target gets it, which is stricter than `view_event`: fields that the event's
    /// desk omits are left out even if the ticket has since moved.
    pub fn view_delivery(&self, event: Event, current_desk: Option<&DeskId>, desks: &Desks) -> Option<EventView> {
        let mut view = self.view_event(event, current_desk, desks)?;
        if let (Some(brief), Some(desk)) = (&mut view.data.brief, view.data.desk.as_ref().and_then(|id| desks.get(id)))
        {
            desk.present(brief);
        }
        Some(view)
    }

    /// Returns `None` if the event is hidden from the caller. `current_desk` is where the event's ticket is now.
    pub fn view_event(&self, event: Event, current_desk: Option<&DeskId>, desks: &Desks) -> Option<EventView> {
        let event_desk = event.desk.as_ref();
        let sees_current_desk = self.sees_tickets_at(current_desk, desks);
        // A key that lists a desk still sees that desk's events after the ticket has left, and sees the transfer or
        // erasure.
        let lists_event_desk = event_desk.is_some_and(|desk| self.lists_desk(desk));
        let lists_former_desk = event.facts.earlier_desks().any(|desk| self.lists_desk(desk));
        let restricted = self.restricted_from(current_desk, desks) || self.restricted_from(event_desk, desks);
        let may_read = lists_event_desk || sees_current_desk && self.sees_tickets_at(event_desk, desks);
        if self.is_agent() || restricted || !(may_read || lists_former_desk) {
            return None;
        }
        let Event { mut facts, text, .. } = event;
        // The text of a refused write or a hand-back is hidden unless the caller also sees the desk that it was meant
        // for.
        let sees_text = may_read && self.sees_tickets_at(facts.to_desk.as_ref(), desks);
        let text = if sees_text { text } else { EventText::default() };
        let fields = text.fields.map_or_default(|fields| *fields);
        let mut brief = text.brief.map(Arc::unwrap_or_clone);
        if let Some(brief) = &mut brief {
            // The current desk's omissions and links always apply. Those of the event's desk also apply to a refused
            // packet, and for a caller who cannot see the current desk.
            let shown_at =
                [current_desk, event.desk.as_ref().filter(|_| !sees_current_desk || brief.refused.is_some())];
            shown_at.into_iter().flatten().filter_map(|id| desks.get(id)).for_each(|desk| desk.present(brief));
            if let (Some(packet), Some(next_action)) = (&mut brief.packet, &fields.next_action) {
                packet.next_action.clone_from(next_action);
            }
        }
        facts.former_desks.clear();
        facts.from_desk.take_if(|desk| self.restricted_from(Some(desk), desks));
        Some(EventView {
            id: event.id,
            r#type: event.kind,
            ticket_id: event.ticket_id,
            version: event.version,
            at: event.at,
            actor: event.actor,
            data: EventData { desk: event.desk, facts, brief, text: fields },
        })
    }
}
