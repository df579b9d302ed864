//! Computes the columns that lookups use, and backfills them in old rows. Hashes keep the index entries small. They can
//! collide, so callers check each match.

use sqlx::{PgConnection, Row};
use xxhash_rust::xxh3::xxh3_64;

use super::{StoreError, parameters::column, tickets::read_text};
use crate::domain::{
    DateTime,
    packet::Brief,
    ticket::{EventText, Ticket},
};

/// Part of the stored format, so it must never change.
pub fn hash(text: &str) -> i64 {
    xxh3_64(text.as_bytes()).cast_signed()
}

pub fn evidence_hash(id: &str) -> i64 {
    hash(&id.to_lowercase())
}

pub fn customer_hash(ticket: &Ticket) -> Option<i64> {
    ticket.customer.as_deref().map(hash)
}

pub fn agent_hash(ticket: &Ticket) -> i64 {
    ticket.handoff.as_ref().map_or(0, |handoff| hash(&handoff.from))
}

pub fn handed_off_at(ticket: &Ticket) -> DateTime {
    ticket.handoff.as_ref().map_or(DateTime::UNIX_EPOCH, |handoff| handoff.at)
}

/// The hashes of a packet's evidence ids, as a Postgres array literal. It is text because one array parameter cannot
/// hold arrays of different lengths. A refused packet's evidence is not indexed.
pub fn evidence_hashes(text: &EventText) -> Option<String> {
    let brief: &Brief = text.brief.as_ref().filter(|brief| brief.refused.is_none())?;
    let hashes = column(brief.evidence_ids(), |id| evidence_hash(id).to_string());
    (!hashes.is_empty()).then(|| format!("{{{}}}", hashes.join(",")))
}

/// Whether the migration that adds the lookup columns has run.
pub async fn columns_exist(connection: &mut PgConnection) -> sqlx::Result<bool> {
    let sql = "select to_regclass(quote_ident(current_schema()) || '.tickets_by_handoff') is not null";
    sqlx::query_scalar(sql).fetch_one(connection).await
}

/// Fills the lookup columns of rows that predate them. A SQL migration cannot, because Postgres lacks XXH3 and
/// lowercases text differently.
pub async fn backfill(connection: &mut PgConnection) -> Result<(), StoreError> {
    let mut after = String::new();
    loop {
        let page = sqlx::query("select id, state from tickets where id > $1 order by id limit 1000");
        let rows = page.bind(&after).fetch_all(&mut *connection).await?;
        let Some(last) = rows.last() else { break };
        after = last.try_get(0)?;
        let tickets: Vec<Ticket> = rows.iter().map(|row| serde_json::from_str(row.get(1))).collect::<Result<_, _>>()?;
        sqlx::query(
            "update tickets set (customer_hash, agent_hash, handed_off_at) = (customer, agent, at)
             from unnest($1::text[], $2::bigint[], $3::bigint[], $4::timestamptz[]) given (ticket, customer, agent, at)
             where id = ticket and id = any($1)",
        )
        .bind(column(&rows, |row| row.get::<&str, _>(0)))
        .bind(column(&tickets, customer_hash))
        .bind(column(&tickets, agent_hash))
        .bind(column(&tickets, handed_off_at))
        .execute(&mut *connection)
        .await?;
    }
    let mut after = 0;
    loop {
        let page = sqlx::query_as(
            "select seq, text from events where seq > $1 and type = 'handoff.created' order by seq limit 200",
        );
        let rows: Vec<(i64, Option<String>)> = page.bind(after).fetch_all(&mut *connection).await?;
        let Some((last, _)) = rows.last() else { return Ok(()) };
        after = *last;
        let texts: Vec<_> = rows.iter().map(|(_, text)| read_text(text.as_deref())).collect::<Result<_, _>>()?;
        sqlx::query(
            "update events set evidence_hashes = hashes::bigint[]
             from unnest($1::bigint[], $2::text[]) given (event, hashes) where seq = event and seq = any($1)",
        )
        .bind(column(&rows, |(seq, _)| *seq))
        .bind(column(&texts, evidence_hashes))
        .execute(&mut *connection)
        .await?;
    }
}
