//! Adds up tallies for the scorecard. A background job rolls them up by day and by hour, so a scorecard reads single
//! tallies only at the edges of its period, and where the roll-up has not reached yet.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use chrono::{NaiveDate, TimeDelta};
use futures_util::FutureExt;
use sqlx::{Row, postgres::PgRow};

use super::{Store, StoreError, parameters::column, timeouts::with_timeout};
use crate::domain::{
    DateTime,
    ids::DeskId,
    score::{Group, Sum},
};

/// How long single tallies are kept. A period's start or end that is older than this is rounded down to the hour.
const TALLY_RETENTION: TimeDelta = TimeDelta::days(35);
/// While tickets are being written, a scorecard holds its permit for this many times its query's duration afterwards,
/// so that a dashboard that polls in a tight loop leaves the CPU to handoffs.
const COOLDOWN_FACTOR: u32 = 19;
const MAX_COOLDOWN: Duration = Duration::from_millis(200);
const TALLY_BATCH_SIZE: i64 = 5_000;
/// The bucket sizes of the `tally_sums` table, longest first.
const SPANS: [(&str, TimeDelta); 2] = [("day", TimeDelta::days(1)), ("hour", TimeDelta::hours(1))];

/// Adds the next tallies to the sums, and advances the cursor. The cursor's row lock lets only one replica do so at a
/// time, and is not taken when there are no new tallies.
const ROLL_UP: &str = "
    with held as materialized (
        select summed_to from tally_cursor where sole and summed_to < (select max(seq) from tallies)
        for update skip locked
    ), taken as materialized (
        select * from tallies where seq > (select summed_to from held) and seq <= $3 order by seq limit $1
    ), summed as (
        insert into tally_sums as old (span, start, desk, agent, metric, label, count, seconds)
        select span, date_trunc(span, at, 'UTC'), desk, agent, metric,
               case metric when 'first_action' then (seq / 32768)::text else label end,
               sum(count), string_agg(repeat(label || ' ', count::int), '') filter (where metric = 'first_action')
        from taken, unnest($2::text[]) span group by 1, 2, 3, 4, 5, 6
        on conflict (span, start, desk, agent, metric, label)
        do update set count = old.count + excluded.count, seconds = old.seconds || excluded.seconds
    ), moved as (
        update tally_cursor set summed_to = (select max(seq) from taken) where sole and exists (select from taken)
    )
    select count(*) from taken";

/// Deletes old tallies that are already summed. Also returns the horizon up to which `ROLL_UP` may read.
const PRUNE: &str = "
    with pruned as (
        delete from tallies where seq = any(array(
            select seq from tallies where at < $1 and seq + 0 <= (select summed_to from tally_cursor where sole)
            order by at limit $2 for update skip locked))
        returning true)
    select count(*), horizon('tallies_seq_seq') from pruned";

/// Forces a hash aggregate. The planner cannot estimate the rows of `SUMS`, and would group them by sorting on disk.
const BEGIN_SUMS: &str = "begin; set local enable_sort = off; set local work_mem = '64MB'";

/// One statement, so that the sums and the cursor come from the same snapshot. Each `offset 0` is an optimisation
/// fence, which leaves the planner only the intended index.
pub const SUMS: &str = "
    with pieces as (
        select * from unnest($1::text[], $2::timestamptz[], $3::timestamptz[]) as piece (span, since, until)
    ), single as (
        select edge.* from pieces, lateral (select * from tallies where at >= since and at < until offset 0) edge
        where span is null and seq <= (select summed_to from tally_cursor where sole)
        union all
        select * from (select * from tallies where seq > (select summed_to from tally_cursor where sole) offset 0) tail
        where at >= $4 and at < $5
    ), counted as (
        select sums.* from pieces, lateral (
            select start as at, desk, agent, metric, label, count, seconds from tally_sums
            where span = pieces.span and start >= since and start < until offset 0
        ) sums
        union all
        select at, desk, agent, metric, label, count,
               case metric when 'first_action' then repeat(label || ' ', count::int) end
        from single
    ), wanted as (
        select date_bin('1 day', at, timestamptz 'epoch') as day, desk, agent, metric, count, seconds,
               case when seconds is null then label else '' end as label
        from counted where desk = any($6) and ($7::text is null or agent = $7)
    )
    select (day at time zone 'UTC')::date, nullif(desk, ''), nullif(agent, ''), metric, label,
           sum(count)::bigint, coalesce(string_agg(seconds, ''), '')
    from wanted group by metric, label, grouping sets ((desk, agent), (day))";

pub struct ScoreQuery<'a> {
    /// `None` stands for no desk.
    pub desks: Vec<Option<&'a DeskId>>,
    pub agent: Option<&'a str>,
    pub period: Range<DateTime>,
}

impl Store {
    /// Adds some new tallies to the sums, and deletes some old ones. Returns whether more may be waiting.
    pub async fn roll_up_tallies(&self) -> Result<bool, StoreError> {
        // Keep tallies a day longer than `TALLY_RETENTION`, so that a replica with a slow clock does not need deleted
        // ones.
        let prune = sqlx::query_as(PRUNE).bind(self.clock.agreed_now() - TALLY_RETENTION - TimeDelta::days(1));
        let (pruned, horizon): (i64, i64) =
            self.pool.run(async |db| prune.bind(TALLY_BATCH_SIZE).fetch_one(db).await).await?;
        let query = sqlx::query_scalar(ROLL_UP).bind(TALLY_BATCH_SIZE).bind(SPANS.map(|(name, _)| name)).bind(horizon);
        let taken: i64 = self.pool.run(async |db| query.fetch_one(db).await).await?;
        Ok(taken.max(pruned) == TALLY_BATCH_SIZE)
    }

    /// The iterator parses rows lazily, because parsing takes a while for a large scorecard.
    pub async fn tally_sums(
        &self,
        query: &ScoreQuery<'_>,
    ) -> Result<impl Iterator<Item = Result<Sum, StoreError>> + use<>, StoreError> {
        let edge = |at| if at < self.clock.now() - TALLY_RETENTION { round_down(at, TimeDelta::hours(1)) } else { at };
        let period = edge(query.period.start)..edge(query.period.end);
        let pieces = split_period(period.clone(), &SPANS);
        let statement = sqlx::query(SUMS)
            .bind(column(&pieces, |(span, _)| *span))
            .bind(column(&pieces, |(_, period)| period.start))
            .bind(column(&pieces, |(_, period)| period.end))
            .bind(period.start)
            .bind(period.end)
            .bind(column(&query.desks, |desk| desk.map_or("", |id| &**id)))
            .bind(query.agent);
        let rows = with_timeout(async {
            let permit = self.scorecard_permits.clone().acquire_owned().await;
            let (began, writes) = (Instant::now(), self.feed.writes());
            let mut transaction = self.pool.begin(BEGIN_SUMS).await?;
            let rows = statement.fetch_all(&mut *transaction).await?;
            transaction.commit().await?;
            if writes != self.feed.writes() {
                let cooldown = tokio::time::sleep(MAX_COOLDOWN.min(began.elapsed() * COOLDOWN_FACTOR));
                tokio::spawn(cooldown.map(|()| drop(permit)));
            }
            Ok::<_, sqlx::Error>(rows)
        })
        .await?;
        Ok(rows.into_iter().map(|row| Ok(read_sum(&row)?)))
    }
}

/// Splits a period into whole days, whole hours and the remainders at its edges. Each piece comes with the name of its
/// span, or with `None` if it must be read from single tallies.
fn split_period(
    period: Range<DateTime>,
    spans: &[(&'static str, TimeDelta)],
) -> Vec<(Option<&'static str>, Range<DateTime>)> {
    let [(name, length), shorter @ ..] = spans else { return vec![(None, period)] };
    let (first, last) =
        (round_down(period.start + *length - TimeDelta::nanoseconds(1), *length), round_down(period.end, *length));
    if first >= last {
        return split_period(period, shorter);
    }
    [
        split_period(period.start..first, shorter),
        vec![(Some(*name), first..last)],
        split_period(last..period.end, shorter),
    ]
    .concat()
}

fn round_down(time: DateTime, length: TimeDelta) -> DateTime {
    let seconds = time.timestamp();
    DateTime::UNIX_EPOCH + TimeDelta::seconds(seconds - seconds.rem_euclid(length.num_seconds()))
}

fn read_sum(row: &PgRow) -> sqlx::Result<Sum> {
    let unreadable = |index: usize, source| sqlx::Error::ColumnDecode { index: index.to_string(), source };
    let seconds = row.try_get::<&str, _>(6)?.split_ascii_whitespace().map(str::parse::<u32>);
    Ok(Sum {
        group: match row.try_get::<Option<NaiveDate>, _>(0)? {
            Some(date) => Group::Day(date),
            None => Group::DeskAndAgent(row.try_get(1)?, row.try_get(2)?),
        },
        metric: row.try_get::<&str, _>(3)?.parse().map_err(|error| unreadable(3, Box::new(error)))?,
        label: row.try_get(4)?,
        count: row.try_get(5)?,
        seconds: seconds.collect::<Result<_, _>>().map_err(|error| unreadable(6, Box::new(error)))?,
    })
}
