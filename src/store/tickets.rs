//! The queries that load tickets by id, and the functions that parse their rows.

use sqlx::{
    PgConnection, Postgres, Row, ValueRef,
    postgres::{PgArguments, PgRow},
    query::Query,
};

use super::{StoreError, connection::DedicatedConnection};
use crate::domain::{
    ids::{DeskId, TicketId},
    ownership::{Owner, Ownership, Phase},
    ticket::{EventText, Ticket},
};

/// The columns that `read_ticket` expects, from `tickets t`. The texts come from subqueries, so that the planner cannot
/// choose a bad join.
macro_rules! whole_ticket {
    () => {
        "t.id, t.revision, t.state,
         (select text from events e where e.ticket_id = t.id and e.version = t.brief_version),
         (select text from events e where e.ticket_id = t.id and e.version = t.reply_version),
         (select text from events e where e.ticket_id = t.id and e.version = t.customer_version),
         (select text from events e where e.ticket_id = t.id and e.version = t.refusal_version)"
    };
}
pub(super) use whole_ticket;

/// Selects the tickets with the ids in `$1`, plus a header row that has a null id and the settings' revision.
/// `$settings` supplies the header row's other columns.
macro_rules! by_id {
    ($ticket:expr, $settings:literal) => {
        concat!(
            "select ",
            $ticket,
            " from tickets t where t.id = any($1)
             union all select null, revision, ",
            $settings,
            " from settings_revision where sole"
        )
    };
}

pub const OWNERSHIPS: &str = by_id!(
    "t.id, t.revision, t.status, t.human_took_over, nullif(t.desk, ''), t.assignee, t.epoch",
    "null, null, null, null, null"
);
pub const TICKETS: &str = by_id!(whole_ticket!(), "null, null, null, null, null");
/// Like `TICKETS`, but the header row also has the database's time and an array of the idempotency keys already used,
/// each followed by its fingerprint. An erased fingerprint is replaced by the key, which then matches no request.
pub const TICKETS_TO_WRITE: &str = by_id!(
    concat!(whole_ticket!(), ", null, null"),
    "null, null, null, null, null, clock_timestamp(), array(
         select unnest(array[key, coalesce(fingerprint, key)])
         from unnest($2::text[], $3::uuid[]) wanted (id, wanted_key),
         lateral (select * from idempotency_keys where ticket_id = id and key = wanted_key limit 1) used)"
);

pub struct Loaded {
    pub settings_revision: i64,
    /// The row with a null id, from which `settings_revision` was read.
    pub header: PgRow,
    pub rows: Vec<PgRow>,
}

pub async fn load(
    connection: &mut PgConnection,
    query: Query<'_, Postgres, PgArguments>,
) -> Result<Loaded, StoreError> {
    let mut rows = query.fetch_all(connection).await?;
    let has_no_id = |row: &PgRow| row.try_get_raw(0).is_ok_and(|id| id.is_null());
    let header = rows.swap_remove(rows.iter().rposition(has_no_id).ok_or(sqlx::Error::RowNotFound)?);
    Ok(Loaded { settings_revision: header.try_get(1)?, header, rows })
}

/// Like `load`, but reconnects and retries once, since the connection may have died while idle. A load is read-only, so
/// the retry is safe.
pub async fn load_or_reconnect<'q>(
    connection: &mut DedicatedConnection,
    query: impl Fn() -> Query<'q, Postgres, PgArguments>,
) -> Result<Loaded, StoreError> {
    match load(connection.get().await?, query()).await {
        Err(error) if error.is_outage() => {
            connection.discard_after(&error);
            load(connection.get().await?, query()).await
        }
        outcome => outcome,
    }
}

pub fn read_ticket(row: &PgRow) -> Result<Ticket, StoreError> {
    let mut ticket: Ticket = serde_json::from_str(row.try_get(2)?)?;
    ticket.id = TicketId::unchecked(row.try_get(0)?);
    ticket.revision = row.try_get(1)?;
    ticket.brief = read_text(row.try_get(3)?)?.brief;
    ticket.last_reply_body = read_text(row.try_get(4)?)?.fields.and_then(|fields| fields.body);
    ticket.last_customer_body = read_text(row.try_get(5)?)?.fields.and_then(|fields| fields.body);
    ticket.refused_brief = read_text(row.try_get(6)?)?.brief;
    Ok(ticket)
}

pub fn read_ownership(row: &PgRow) -> Result<Ownership, StoreError> {
    let status = row.try_get::<&str, _>(2)?.parse().map_err(|error| sqlx::Error::Decode(Box::new(error)))?;
    Ok(Ownership {
        phase: Phase::of(status, row.try_get(3)?),
        owner: Owner { desk: row.try_get::<Option<&str>, _>(4)?.map(DeskId::unchecked), assignee: row.try_get(5)? },
        epoch: row.try_get::<i32, _>(6)?.cast_unsigned(),
    })
}

pub fn read_text(stored: Option<&str>) -> serde_json::Result<EventText> {
    stored.map_or_else(|| Ok(EventText::default()), serde_json::from_str)
}
