//! Loads the outcomes of many tickets at once, for an evaluation: where each was handed off, and where it is now.

use std::collections::HashMap;

use super::{Store, StoreError, timeouts};
use crate::domain::{
    evaluation::Outcome,
    event_type::EventType,
    ids::{DeskId, TicketId},
    ticket::Facts,
};

/// Small enough that a query beats its timeout even when its rows must be read from disk.
const TICKETS_PER_QUERY: usize = 5_000;

/// The lateral aggregate forces one index lookup for each ticket, so the planner cannot choose a bad join.
pub const OUTCOMES: &str = "
    select t.id, nullif(t.desk, ''), handoffs.*
    from tickets t, lateral (
        select coalesce(array_agg(e.desk) filter (where e.type = $2), '{}'),
               coalesce(array_agg(e.facts) filter (where e.type = $2), '{}'),
               coalesce(array_agg(e.type = $2 order by e.version), '{}')
        from events e where e.ticket_id = t.id and e.type in ($2, 'ticket.handed_back', 'ticket.resolved')) handoffs
    where t.id = any($1)";

/// A row of `OUTCOMES`: the ticket's id, its desk, its handoffs' desks, its handoffs' facts, and a timeline in which
/// true is a handoff and false is a hand-back or a resolve.
type OutcomeRow = (String, Option<String>, Vec<String>, Vec<String>, Vec<bool>);

impl Store {
    /// Tickets that do not exist are left out.
    pub async fn outcomes(&self, ids: &[&str]) -> Result<HashMap<TicketId, Outcome>, StoreError> {
        let mut outcomes = HashMap::with_capacity(ids.len());
        for ids in ids.chunks(TICKETS_PER_QUERY) {
            timeouts::renew();
            let query = sqlx::query_as(OUTCOMES).bind(ids).bind(<&str>::from(EventType::HandoffCreated));
            let rows: Vec<OutcomeRow> = self.pool.run(async |db| query.fetch_all(db).await).await?;
            for (id, now_at, desks, facts, timeline) in rows {
                let facts: Vec<Facts> =
                    facts.iter().map(|json| serde_json::from_str(json)).collect::<Result<_, _>>()?;
                let outcome = Outcome {
                    now_at: now_at.as_deref().map(DeskId::unchecked),
                    handed_to: desks.iter().map(|desk| DeskId::unchecked(desk)).collect(),
                    gave_up: facts.iter().any(|facts| facts.gave_up == Some(true)),
                    spans_jobs: timeline.split(|is_handoff| !is_handoff).filter(|job| !job.is_empty()).count() > 1,
                };
                outcomes.insert(TicketId::unchecked(&id), outcome);
            }
        }
        Ok(outcomes)
    }
}
