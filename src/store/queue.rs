//! Lists the tickets of a queue, ordered by deadline.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, Postgres, Row, postgres::PgArguments, query::Query};

use super::{
    Store, StoreError,
    candidate::{Candidate, candidate_columns},
    pages::{Fetched, fetch_page},
    parameters::column,
    tickets::{read_ticket, whole_ticket},
};
use crate::domain::{
    DateTime,
    ids::{DeskId, TicketId},
    ownership::Status,
    ticket::Ticket,
};

/// 9999-12-31. Stored as the deadline of a ticket with no SLA clock, so that it sorts last.
pub(super) const NO_DEADLINE: DateTime = DateTime::from_timestamp(253_402_214_400, 0).expect("a valid date");

/// A lower bound that is earlier than any deadline a request can give, and still within Postgres's range.
pub(super) const MIN_TIME: DateTime = DateTime::from_timestamp(-100_000_000_000, 0).expect("a valid date");

/// The value of the `due_at` column, by which queues are sorted.
pub(super) fn due_at(ticket: &Ticket) -> DateTime {
    ticket.clock.as_ref().map_or(NO_DEADLINE, |clock| clock.due_at)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueuePosition(pub(super) DateTime, pub(super) TicketId);

impl QueuePosition {
    pub fn of(ticket: &Ticket) -> Self {
        Self(due_at(ticket), ticket.id.clone())
    }
}

#[derive(Clone)]
pub struct QueueQuery<'a> {
    pub desks: Vec<&'a DeskId>,
    /// Whether `desks` lists every desk, which lets the query use an index that is not split by desk.
    pub is_every_desk: bool,
    /// Whether to include the tickets that are at no desk.
    pub with_deskless: bool,
    pub statuses: &'a [Status],
    pub assignee: Option<&'a str>,
    pub breached: Option<bool>,
    /// Whether to list only tickets whose SLA clock is running and not yet due.
    pub upcoming: bool,
    pub after: Option<QueuePosition>,
    pub limit: usize,
    pub now: DateTime,
}

/// An index range scan for one (desk, status, can_breach), in deadline order. `$condition` selects the desk. Given a
/// list of conditions, it makes the union of their scans.
macro_rules! range_scan {
    ([$first:literal $(, $other:literal)*], $up_to:literal, $limit:literal) => {
        concat!("lateral (", range_scan!($first, $up_to, $limit), $(" union all ", range_scan!($other, $up_to, $limit),)* ") found")
    };
    ($condition:literal, $up_to:literal, $limit:literal) => {
        concat!(
            "(select id, due_at from tickets where ",
            $condition,
            " and status = wanted_status and can_breach = breaches
              and (due_at, id) > (after_due, after_id) and due_at >= after_due and due_at <= ",
            $up_to,
            " order by due_at, id limit ",
            $limit,
            ")"
        )
    };
}

/// A `from` list that yields one row for each range to scan: every combination of desk, status and deadline range.
macro_rules! ranges_to_scan {
    ($desks:literal) => {
        concat!(
            $desks,
            ", unnest($2::text[]) wanted_status,
             unnest($4::bool[], $5::timestamptz[], $6::text[], $7::timestamptz[]) side(breaches, after_due, after_id, up_to), "
        )
    };
}

/// Merges the ranges into one page, at a cost that does not depend on the number of tickets. `heads` reads the first
/// ticket of each range and keeps the earliest `$8`. Only those ranges are read further, and if they fill a page, only
/// up to the latest of those deadlines.
macro_rules! page {
    ($columns:expr, $desks:literal, $conditions:tt) => {
        concat!(
            "with heads as (
                select * from ",
            ranges_to_scan!($desks),
            range_scan!($conditions, "up_to", "1"),
            " order by due_at, id limit $8)
            select ",
            $columns,
            " from (
                select found.*
                from (select wanted_desk, wanted_status, breaches, after_due, after_id,
                             least(up_to, (select max(due_at) from heads having count(*) = $8)) as last_due from heads) chosen, ",
            range_scan!($conditions, "last_due", "$8"),
            " order by due_at, id limit $8) page,
            lateral (select * from tickets where id = page.id limit 1) t
            order by page.due_at, page.id"
        )
    };
}

/// Defines three queries over the same ranges: `$page` for a page of tickets, `$candidates` for the same page as
/// `Candidate` rows, and `$any` for unordered ids. `QueueQuery::bind` supplies the parameters of all.
macro_rules! queries {
    ($page:ident, $candidates:ident, $any:ident, $desks:literal, $conditions:tt) => {
        pub const $page: &str = page!(whole_ticket!(), $desks, $conditions);
        pub const $candidates: &str = page!(candidate_columns!(), $desks, $conditions);
        pub const $any: &str = concat!(
            "select found.id from ",
            ranges_to_scan!($desks),
            range_scan!($conditions, "up_to", "$8"),
            " limit $8"
        );
    };
}

// A null in `$1` stands for every desk.
queries!(
    AT_DESKS,
    CANDIDATES_AT_DESKS,
    ANY_AT_DESKS,
    "unnest($1::text[]) wanted_desk",
    ["$3::text is null and desk = wanted_desk and status <> ''", "wanted_desk is null and desk <> ''"]
);

// Finds the assignee's desks with a skip scan of the index, since an assignee has few desks.
queries!(
    OF_ASSIGNEE,
    CANDIDATES_OF_ASSIGNEE,
    ANY_OF_ASSIGNEE,
    "(with recursive hop(at_desk) as (
          select '' collate \"C\"
          union all
          select (select desk from tickets where assignee is not null
                  and lower(left(assignee, 100)) = lower(left($3 collate \"C\", 100)) and desk > at_desk
                  order by desk limit 1)
          from hop where at_desk is not null)
      select at_desk as wanted_desk from hop where at_desk = any($1::text[])) own",
    ["assignee is not null and lower(left(assignee, 100)) = lower(left($3 collate \"C\", 100))
      and lower(assignee) = lower($3 collate \"C\") and desk = wanted_desk"]
);

impl QueueQuery<'_> {
    fn bind(&self, sql: &'static str, limit: usize) -> Query<'static, Postgres, PgArguments> {
        let after = self.after.as_ref().map_or((MIN_TIME, ""), |at| (at.0.max(MIN_TIME), &*at.1));
        let not_yet_due = after.max((self.now + TimeDelta::microseconds(1), ""));
        // Each range is (can_breach, exclusive start, inclusive end). A ticket is breached if it can breach and is due.
        let ranges = match self.breached {
            Some(true) if self.upcoming => Vec::new(),
            _ if self.upcoming => vec![(true, not_yet_due, NO_DEADLINE)],
            None => vec![(true, after, NO_DEADLINE), (false, after, NO_DEADLINE)],
            Some(true) => vec![(true, after, self.now)],
            Some(false) => vec![(true, not_yet_due, NO_DEADLINE), (false, after, NO_DEADLINE)],
        };
        let mut desks = match self.is_every_desk && self.assignee.is_none() {
            true => vec![None],
            false => column(&self.desks, |desk| Some(desk.as_ref())),
        };
        desks.extend(self.with_deskless.then_some(Some("")));
        sqlx::query(sql)
            .bind(desks)
            .bind(column(self.statuses, <&str>::from))
            .bind(self.assignee)
            .bind(column(&ranges, |(can_breach, ..)| *can_breach))
            .bind(column(&ranges, |(_, after, _)| after.0))
            .bind(column(&ranges, |(_, after, _)| after.1))
            .bind(column(&ranges, |(.., up_to)| *up_to))
            .bind(limit as i64)
    }
}

impl Store {
    pub async fn queue(&self, filter: &QueueQuery<'_>) -> Result<Fetched<Ticket>, StoreError> {
        let sql = if filter.assignee.is_some() { OF_ASSIGNEE } else { AT_DESKS };
        fetch_page(filter.bind(sql, filter.limit), &self.pool, read_ticket).await
    }

    pub(super) async fn list_queue_candidates(
        &self,
        filter: &QueueQuery<'_>,
        limit: usize,
    ) -> Result<Vec<Candidate>, StoreError> {
        let sql = if filter.assignee.is_some() { CANDIDATES_OF_ASSIGNEE } else { CANDIDATES_AT_DESKS };
        let query = filter.bind(sql, limit).try_map(|row| Candidate::from_row(&row));
        self.pool.run(async |db| query.fetch_all(db).await).await
    }

    /// The ids of up to `limit` tickets of a queue, in no order.
    pub async fn any_in_queue(&self, filter: &QueueQuery<'_>, limit: usize) -> Result<Vec<String>, StoreError> {
        let sql = if filter.assignee.is_some() { ANY_OF_ASSIGNEE } else { ANY_AT_DESKS };
        let rows = self.pool.run(async |db| filter.bind(sql, limit).fetch_all(db).await).await?;
        Ok(column(&rows, |row| row.get(0)))
    }
}
