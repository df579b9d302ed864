//! Writes and reads the audit log. The entry for an erasure is written in `write.rs` instead, with the erasure itself.

use sqlx::{Row, postgres::PgRow};

use super::{
    Fetched, SettingsEdit, Store, StoreError,
    pages::fetch_page,
    parameters::{column, json},
};
use crate::domain::audit::{AuditAction, AuditChange, AuditEntry};

macro_rules! entries {
    ($rest:literal) => {
        concat!("select seq, at, actor, actor_id, action, subject, before, after from audit_log where ", $rest)
    };
}

const WHOLE_AUDIT: &str = entries!("seq < $1 order by seq desc limit $2");
/// `seq + 0` and `action <> ''` match the index's definition, and keep the planner off the primary key.
pub const AUDIT_OF_ACTION: &str =
    entries!("seq + 0 < $1 and action = $3 and action <> '' order by seq + 0 desc limit $2");
pub const AUDIT_OF_SUBJECT: &str =
    entries!("seq + 0 < $1 and subject = $3 and action = coalesce($4, action) order by seq + 0 desc limit $2");

impl SettingsEdit<'_> {
    pub async fn audit(&mut self, entry: AuditEntry) -> Result<(), StoreError> {
        self.insert_audit_entries(&[entry]).await
    }

    pub async fn insert_audit_entries(&mut self, entries: &[AuditEntry]) -> Result<(), StoreError> {
        let sql = "insert into audit_log (at, actor, actor_id, action, subject, before, after)
                   select * from unnest($1::timestamptz[], $2::text[], $3::uuid[], $4::text[], $5::text[], $6::text[], $7::text[])";
        let insert = sqlx::query(sql)
            .bind(column(entries, |entry| entry.at))
            .bind(column(entries, |entry| entry.actor.as_str()))
            .bind(column(entries, |entry| entry.actor_id))
            .bind(column(entries, |entry| <&str>::from(entry.change.action)))
            .bind(column(entries, |entry| entry.change.subject.as_str()))
            .bind(column(entries, |entry| entry.change.before.as_ref().map(json)))
            .bind(column(entries, |entry| entry.change.after.as_ref().map(json)));
        self.run(insert).await.map(drop)
    }
}

impl Store {
    /// The entries before a position, newest first, each with its own position.
    pub async fn audit_log(
        &self,
        subject: Option<&str>,
        action: Option<AuditAction>,
        before: i64,
        limit: usize,
    ) -> Result<Fetched<(i64, AuditEntry)>, StoreError> {
        let page = |sql: &'static str| sqlx::query(sql).bind(before).bind(limit as i64);
        let query = match (subject, action.map(<&str>::from)) {
            (Some(subject), action) => page(AUDIT_OF_SUBJECT).bind(subject).bind(action),
            (None, Some(action)) => page(AUDIT_OF_ACTION).bind(action),
            (None, None) => page(WHOLE_AUDIT),
        };
        fetch_page(query, &self.pool, read_entry).await
    }
}

fn read_entry(row: &PgRow) -> Result<(i64, AuditEntry), StoreError> {
    let change = AuditChange {
        action: row.try_get::<&str, _>("action")?.parse().map_err(|error| sqlx::Error::Decode(Box::new(error)))?,
        subject: row.try_get("subject")?,
        before: row.try_get::<Option<&str>, _>("before")?.map(serde_json::from_str).transpose()?,
        after: row.try_get::<Option<&str>, _>("after")?.map(serde_json::from_str).transpose()?,
    };
    let (at, actor, actor_id) = (row.try_get("at")?, row.try_get("actor")?, row.try_get("actor_id")?);
    Ok((row.try_get("seq")?, AuditEntry { at, actor, actor_id, change }))
}
