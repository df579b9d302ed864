//! A ticket's events from the newest back, for a reader who needs the end of a long ticket first.

use std::collections::HashMap;

use uuid::Uuid;

use super::{Paging, Service};
use crate::domain::{
    key::{Audience, Caller},
    problem::Problem,
    view::{EventView, MessageState},
};

pub struct Timeline {
    /// Oldest first.
    pub events: Vec<EventView>,
    /// The present state of each relayed message that the events name.
    pub relayed: HashMap<Uuid, MessageState>,
    /// The cursor of the events before these.
    pub earlier: Option<String>,
    pub is_latest: bool,
}

impl Service {
    pub async fn timeline(&self, caller: &Caller, id: &str, paging: &Paging) -> Result<Timeline, Problem> {
        let (ticket, settings) = self.visible(caller, id, Audience::People).await?;
        let before = paging.after("timeline")?.unwrap_or(i64::MAX);
        let stored = self.store.history_before(&ticket.id, before, paging.limit + 1).await?;
        let page = paging.cut("timeline", stored, |stored| stored.event.version);
        let mut page = page.map(|stored| caller.view_event(stored.event, stored.now_at.as_ref(), &settings.desks));
        let mut relayed = HashMap::new();
        for event in &page.data {
            let Some(id) = event.data.facts.message_id.filter(|id| !relayed.contains_key(id)) else { continue };
            let state = match MessageState::after(event.r#type) {
                // The event that ended the send may be on a later page, or at a desk that the caller does not see.
                MessageState::Queued => self.message_view(&ticket, id).await?.state,
                ended => ended,
            };
            relayed.insert(id, state);
        }
        page.data.reverse();
        Ok(Timeline { events: page.data, relayed, earlier: page.next_cursor, is_latest: paging.cursor.is_none() })
    }
}
