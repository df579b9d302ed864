//! Builds the one statement that stores a batch. It has a CTE for each kind of change, and leaves out the unneeded
//! ones, because Postgres takes longer to start an empty CTE than to store a row.
//!
//! Each CTE's `where` reads an earlier CTE, which forces an order: advisory locks, new tickets, changed tickets, then
//! the rest. So every replica takes its locks in the same order, and a ticket's events are numbered in order. If
//! another replica has written one of the tickets, the whole statement fails.

use sqlx::{Encode, PgConnection, Postgres, QueryBuilder, Type, postgres::PgHasArrayType, query_builder::Separated};
use uuid::Uuid;

use super::{
    Cipher, KeyError, StoreError, hashes,
    parameters::{column, json},
    queue::due_at,
};
use crate::domain::{
    audit::AuditEntry,
    ids::{Digest, TicketId},
    ticket::{Clock, Event, EventText, Metric, Subject, Ticket},
};

/// If a ticket has no more events than this, as most have, its erasure's own commit clears their text. `erasures.rs`
/// clears everything else.
const MAX_EVENTS_CLEARED_IN_WRITE: i64 = 32;

/// An idempotency key that a command has used for the first time.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct UsedKey {
    pub ticket_id: TicketId,
    pub key: Digest,
    pub fingerprint: Digest,
    /// The ticket's version after the command.
    pub version: i64,
}

pub struct Changes<'a> {
    pub settings_revision: i64,
    /// The tickets in `created` and `changed` each come with the revision to store.
    pub created: Vec<(&'a Ticket, i64)>,
    pub changed: Vec<(&'a Ticket, i64)>,
    pub keys: Vec<&'a UsedKey>,
    pub outgoing: &'a [(TicketId, Uuid, String)],
    pub events: &'a [Event],
    pub tallies: Vec<(&'a (Subject, Metric, String), &'a i64)>,
    /// The ticket and version of each `ticket.erased` event.
    pub erased: &'a [(TicketId, i64)],
    pub audited: &'a [AuditEntry],
}

impl Changes<'_> {
    /// Returns whether there was anything to write.
    pub async fn write(self, connection: &mut PgConnection, cipher: &Cipher) -> Result<bool, StoreError> {
        if self.created.is_empty() && self.changed.is_empty() && self.tallies.is_empty() && self.keys.is_empty() {
            return Ok(false);
        }
        let encrypt =
            |(ticket, id, body): &(TicketId, Uuid, String)| Ok((ticket.clone(), *id, cipher.encrypt(*id, body)?));
        let outgoing: Vec<_> = self.outgoing.iter().map(encrypt).collect::<Result<_, KeyError>>()?;
        let mut statement = Changes { outgoing: &outgoing, ..self }.statement();
        Ok(statement.build().execute(connection).await.map(|_| true)?)
    }

    fn statement(&self) -> QueryBuilder<Postgres> {
        let mut sql = QueryBuilder::new(String::with_capacity(2048));
        sql.push("with locked as materialized (select start_write(")
            .push_bind(self.settings_revision)
            .push(") as held)");
        // A SQL condition that is always true, but makes Postgres run the earlier CTEs, and so take their locks, first.
        let mut locks_held = "(select held from locked)";
        if !self.created.is_empty() {
            insert(&mut sql, "created", "tickets", &self.created, ticket_columns);
            sql.push(format_args!(" where {locks_held} returning true)"));
            locks_held = "(select count(*) > 0 from created)";
        }
        if !self.changed.is_empty() {
            // An upsert rather than an update, which would need a join that the planner could get wrong.
            let names = insert(&mut sql, "changed", "tickets", &self.changed, ticket_columns).split_off(1);
            let (old, new) = (names.join(", "), names.join(", excluded."));
            sql.push(format_args!(
                " where {locks_held} on conflict (id) do update set ({old}) = (excluded.{new})
                  where require_unchanged(tickets.revision = excluded.revision - 1) returning true)"
            ));
            locks_held = "(select count(*) > 0 from changed)";
        }
        if !self.erased.is_empty() {
            insert(&mut sql, "erased", "erasures", self.erased, erasure_columns);
            sql.push(format_args!(" where {locks_held})"));
            let short_tickets = self.erased.iter().filter(|(_, version)| *version <= MAX_EVENTS_CLEARED_IN_WRITE);
            sql.push(", cleared as (update events set text = null, evidence_hashes = null where ticket_id = any(")
                .push_bind(column(short_tickets, |(id, _)| &**id))
                .push(format_args!(") and text is not null and {locks_held})"));
            sql.push(", dropped as (delete from unsent_replies where ticket_id = any(")
                .push_bind(column(self.erased, |(id, _)| &**id))
                .push(format_args!(") and {locks_held})"));
        }
        if !self.outgoing.is_empty() {
            insert(&mut sql, "queued", "unsent_replies", self.outgoing, reply_columns);
            sql.push(format_args!(" where {locks_held})"));
        }
        let (tickets, ended): (Vec<&str>, Vec<_>) =
            self.events.iter().filter_map(|event| Some((&*event.ticket_id, event.ended_message()?))).unzip();
        if !ended.is_empty() {
            // The cast keeps the planner from looking up every pair of a ticket and an id.
            sql.push(", ended as (delete from unsent_replies where ticket_id = any(")
                .push_bind(tickets)
                .push(") and id::text = any(")
                .push_bind(ended)
                .push(format_args!("::uuid[]::text[]) and {locks_held})"));
        }
        if !self.keys.is_empty() {
            insert(&mut sql, "used", "idempotency_keys", &self.keys, key_columns);
            sql.push(format_args!(" where {locks_held})"));
        }
        if !self.tallies.is_empty() {
            insert(&mut sql, "counted", "tallies", &self.tallies, tally_columns);
            sql.push(format_args!(" where {locks_held})"));
        }
        if !self.audited.is_empty() {
            insert(&mut sql, "audited", "audit_log", self.audited, audit_columns);
            sql.push(format_args!(" where {locks_held})"));
        }
        if !self.events.is_empty() {
            insert(&mut sql, "logged", "events", self.events, event_columns);
            sql.push(format_args!(" where {locks_held})"));
        }
        sql.push(" select");
        sql
    }
}

fn ticket_columns(rows: &mut Columns<'_, '_, (&Ticket, i64)>) {
    rows.add("id", |(ticket, _)| &*ticket.id);
    rows.add("revision", |(_, revision)| *revision);
    rows.add("due_at", |(ticket, _)| due_at(ticket));
    rows.add("can_breach", |(ticket, _)| ticket.clock.as_ref().is_some_and(Clock::can_breach));
    rows.add("wake_at", |(ticket, _)| ticket.wake_at());
    rows.add("send_at", |(ticket, _)| ticket.send_at());
    rows.add("quiet_since", |(ticket, _)| ticket.quiet_since);
    rows.add("brief_version", |(ticket, _)| ticket.brief_version());
    rows.add("reply_version", |(ticket, _)| Some(ticket.last_reply.as_ref()?.value.version));
    rows.add("customer_version", |(ticket, _)| Some(ticket.last_customer_message.as_ref()?.value.version));
    rows.add("refusal_version", |(ticket, _)| Some(ticket.refused_packet.as_ref()?.value));
    rows.add("waiting_since", |(ticket, _)| ticket.waiting_since());
    rows.add("desk", |(ticket, _)| ticket.desk.as_deref().unwrap_or_default());
    rows.add("status", |(ticket, _)| <&str>::from(ticket.status()));
    rows.add("human_took_over", |(ticket, _)| ticket.human_took_over());
    rows.add("epoch", |(ticket, _)| ticket.epoch.cast_signed());
    rows.add("assignee", |(ticket, _)| ticket.assignee.as_deref());
    rows.add("customer_hash", |(ticket, _)| hashes::customer_hash(ticket));
    rows.add("agent_hash", |(ticket, _)| hashes::agent_hash(ticket));
    rows.add("handed_off_at", |(ticket, _)| hashes::handed_off_at(ticket));
    rows.add("state", |(ticket, _)| json(ticket));
}

fn key_columns(rows: &mut Columns<'_, '_, &UsedKey>) {
    rows.add("ticket_id", |used| &*used.ticket_id);
    rows.add("key", |used| used.key);
    rows.add("fingerprint", |used| used.fingerprint);
    rows.add("version", |used| used.version);
}

fn reply_columns(rows: &mut Columns<'_, '_, (TicketId, Uuid, String)>) {
    rows.add("ticket_id", |(ticket_id, ..)| &**ticket_id);
    rows.add("id", |(_, id, _)| *id);
    rows.add("body", |(.., body)| body.as_str());
}

fn event_columns(rows: &mut Columns<'_, '_, Event>) {
    rows.add("id", |event| event.id);
    rows.add("at", |event| event.at);
    rows.add("version", |event| event.version);
    rows.add("ticket_id", |event| &*event.ticket_id);
    rows.add("type", |event| <&str>::from(event.kind));
    rows.add("desk", |event| event.desk.as_deref().unwrap_or_default());
    rows.add("actor", |event| event.actor.as_str());
    rows.add("facts", |event| json(&event.facts));
    rows.add("text", |event| (event.text != EventText::default()).then(|| json(&event.text)));
    rows.add("evidence_hashes", |event| hashes::evidence_hashes(&event.text));
    rows.cast_last("bigint[]");
}

fn erasure_columns(rows: &mut Columns<'_, '_, (TicketId, i64)>) {
    rows.add("ticket_id", |(ticket_id, _)| &**ticket_id);
    rows.add("version", |(_, version)| *version);
}

fn audit_columns(rows: &mut Columns<'_, '_, AuditEntry>) {
    rows.add("at", |entry| entry.at);
    rows.add("actor", |entry| entry.actor.as_str());
    rows.add("actor_id", |entry| entry.actor_id);
    rows.add("action", |entry| <&str>::from(entry.change.action));
    rows.add("subject", |entry| entry.change.subject.as_str());
}

fn tally_columns(rows: &mut Columns<'_, '_, (&(Subject, Metric, String), &i64)>) {
    rows.add("at", |((subject, ..), _)| subject.at);
    rows.add("desk", |((subject, ..), _)| subject.desk.as_deref().unwrap_or_default());
    rows.add("agent", |((subject, ..), _)| subject.agent.as_deref().unwrap_or_default());
    rows.add("metric", |((_, metric, _), _)| <&str>::from(metric));
    rows.add("label", |((.., label), _)| label.as_str());
    rows.add("count", |(_, count)| **count);
}

/// Appends a CTE that inserts `rows`, and returns its column names. The caller adds the `where` and closing bracket.
fn insert<R>(
    sql: &mut QueryBuilder<Postgres>,
    cte: &'static str,
    table: &'static str,
    rows: &[R],
    columns: fn(&mut Columns<'_, '_, R>),
) -> Vec<&'static str> {
    let mut names = Vec::with_capacity(32);
    columns(&mut Columns::Names(&mut names));
    sql.push(format_args!(", {cte} as (insert into {table} ({}) select ", names.join(", ")));
    columns(&mut Columns::Values(sql.separated(","), rows));
    names
}

/// A visitor for a table's columns. It runs twice, because an insert lists every name before the first value.
enum Columns<'s, 'r, R> {
    Names(&'s mut Vec<&'static str>),
    Values(Separated<'s, Postgres, &'static str>, &'r [R]),
}

impl<'r, R> Columns<'_, 'r, R> {
    /// Adds a column. Several rows are bound as one array, so that the SQL does not vary with their number and the
    /// prepared statement is reused.
    fn add<T: Encode<'r, Postgres> + Type<Postgres> + PgHasArrayType>(
        &mut self,
        name: &'static str,
        cell: impl Fn(&'r R) -> T,
    ) {
        match self {
            Self::Names(names) => names.push(name),
            Self::Values(values, rows) => {
                match *rows {
                    [only] => values.push_bind(cell(only)),
                    rows => values.push("unnest(").push_bind_unseparated(column(rows, cell)).push_unseparated(")"),
                };
            }
        }
    }

    fn cast_last(&mut self, sql_type: &'static str) {
        if let Self::Values(values, _) = self {
            values.push_unseparated(format_args!("::{sql_type}"));
        }
    }
}
