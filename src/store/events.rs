//! Reading events: one ticket's history, and the feed.

use std::sync::Arc;

use sqlx::{Row, postgres::PgRow};
use strum::VariantArray;

use super::{
    Settings, Store, StoreError,
    erasures::is_erased,
    hashes::evidence_hash,
    pages::{Fetched, fetch_page},
    parameters::column,
    tickets::read_text,
};
use crate::domain::{
    event_type::EventType,
    ids::{DeskId, TicketId},
    ticket::Event,
};

pub struct StoredEvent {
    /// The event's position in the feed.
    pub position: i64,
    pub event: Event,
    /// The desk that its ticket is at now.
    pub now_at: Option<DeskId>,
}

#[derive(Clone, Debug, Default)]
pub struct EventQuery {
    /// An empty list matches every type.
    pub types: Vec<EventType>,
    pub desk: Option<DeskId>,
}

macro_rules! select_events {
    ($rest:literal) => {
        concat!(
            "select seq, id, type, ticket_id, version, at, actor, nullif(desk, ''), facts, case when not ",
            is_erased!(),
            " then text end,
                    (select nullif(t.desk, '') from tickets t where t.id = ticket_id),
                    (select revision from settings_revision where sole)
             from events e ",
            $rest
        )
    };
}

/// Runs one index range scan for each desk and type, and merges them, so a page is cheap even when matches are rare.
/// `type <> ''` and `seq + 0` match the definition of `events_by_kind`, and keep the planner off the primary key.
pub const FILTERED_FEED: &str = select_events!(
    "where seq = any(array(
        select seq from unnest(coalesce($4::text[], array(select id from desks) || ''::text)) wanted_desk, unnest($5::text[]) wanted_type,
        lateral (select seq from events
                 where desk = wanted_desk and type = wanted_type and type <> '' and seq + 0 > $1
                 order by seq + 0 limit $3) found
        where seq <= $2 order by seq limit $3))
     order by seq"
);
/// Like `FILTERED_FEED`, but for one type and newest first.
pub const LATEST_OF_TYPE: &str = select_events!(
    "where seq = any(array(
        select seq from unnest($1::text[]) wanted_desk,
        lateral (select seq from events
                 where desk = wanted_desk and type = $2 and type <> '' and seq + 0 < $3
                 order by seq + 0 desc limit $4) found
        order by seq desc limit $4))
     order by seq desc"
);
pub const HISTORY: &str = select_events!("where ticket_id = $1 and version > $2 order by version limit $3");
/// Uses `= any` to keep the planner off the evidence index, where one evidence id can match any number of tickets.
pub const WITH_EVIDENCE: &str = select_events!("where ticket_id = any($1) and ($2 = any(evidence_hashes)) is true");

impl Store {
    /// The handoffs of these tickets that hold evidence with this id's hash.
    pub async fn handoffs_with_evidence(&self, tickets: &[&str], id: &str) -> Result<Vec<StoredEvent>, StoreError> {
        let query = sqlx::query(WITH_EVIDENCE).bind(tickets).bind(evidence_hash(id));
        self.pool.run(async |db| query.fetch_all(db).await).await?.iter().map(read_event).collect()
    }

    pub async fn history(
        &self,
        ticket: &TicketId,
        after_version: i64,
        limit: usize,
    ) -> Result<Fetched<StoredEvent>, StoreError> {
        let query = sqlx::query(HISTORY);
        fetch_page(query.bind(&**ticket).bind(after_version).bind(limit as i64), &self.pool, read_event).await
    }

    /// Newest first.
    pub async fn history_before(
        &self,
        ticket: &TicketId,
        version: i64,
        limit: usize,
    ) -> Result<Fetched<StoredEvent>, StoreError> {
        let query = sqlx::query(select_events!("where ticket_id = $1 and version < $2 order by version desc limit $3"));
        fetch_page(query.bind(&**ticket).bind(version).bind(limit as i64), &self.pool, read_event).await
    }

    /// Events before a position, newest first. `None` among the desks stands for no desk.
    pub async fn latest_events(
        &self,
        kind: EventType,
        desks: &[Option<&DeskId>],
        before: i64,
        limit: usize,
    ) -> Result<Fetched<StoredEvent>, StoreError> {
        let query = sqlx::query(LATEST_OF_TYPE).bind(column(desks, |desk| desk.map_or("", |id| &**id)));
        let query = query.bind(<&str>::from(kind)).bind(before).bind(limit as i64);
        fetch_page(query, &self.pool, read_event).await
    }

    pub async fn handoffs_and_verdicts(&self, ticket: &TicketId) -> Result<Vec<Event>, StoreError> {
        let kinds = [EventType::HandoffCreated, EventType::FeedbackRecorded].map(<&str>::from);
        let query = sqlx::query(select_events!("where ticket_id = $1 and type = any($2)")).bind(&**ticket).bind(kinds);
        let rows = self.pool.run(async |db| query.fetch_all(db).await).await?;
        rows.iter().map(|row| Ok(read_event(row)?.event)).collect()
    }

    /// The events at these feed positions, and settings that are at least as new as the events.
    pub async fn events_at(&self, positions: &[i64]) -> Result<(Vec<StoredEvent>, Arc<Settings>), StoreError> {
        let query = sqlx::query(select_events!("where seq = any($1)")).bind(positions);
        let rows = self.in_background(self.pool.run(async |db| query.fetch_all(db).await)).await?;
        // Column 11 of `select_events!` is the settings' revision.
        let revision = rows.first().map(|row| row.try_get(11)).transpose()?.unwrap_or_default();
        Ok((rows.iter().map(read_event).collect::<Result<_, _>>()?, self.settings_cache.at(revision).await?))
    }

    /// Events in `after + 1 ..= up_to`.
    pub async fn feed(
        &self,
        filter: &EventQuery,
        after: i64,
        up_to: i64,
        limit: usize,
    ) -> Result<Fetched<StoredEvent>, StoreError> {
        let bounded = |sql| sqlx::query(sql).bind(after).bind(up_to).bind(limit as i64);
        let query = if filter.types.is_empty() && filter.desk.is_none() {
            bounded(select_events!("where seq > $1 and seq <= $2 order by seq limit $3"))
        } else {
            let types = if filter.types.is_empty() { EventType::VARIANTS } else { &filter.types };
            bounded(FILTERED_FEED).bind(filter.desk.as_deref().map(|desk| [desk])).bind(column(types, <&str>::from))
        };
        self.in_background(fetch_page(query, &self.pool, read_event)).await
    }
}

pub(super) fn read_event(row: &PgRow) -> Result<StoredEvent, StoreError> {
    let desk = |index| row.try_get::<Option<&str>, _>(index).map(|desk| desk.map(DeskId::unchecked));
    let event = Event {
        id: row.try_get(1)?,
        kind: serde_json::from_value(row.try_get::<&str, _>(2)?.into())?,
        ticket_id: TicketId::unchecked(row.try_get(3)?),
        version: row.try_get(4)?,
        at: row.try_get(5)?,
        actor: row.try_get(6)?,
        desk: desk(7)?,
        facts: serde_json::from_str(row.try_get(8)?)?,
        text: read_text(row.try_get(9)?)?,
    };
    Ok(StoredEvent { position: row.try_get(0)?, event, now_at: desk(10)? })
}
