//! Stores targets, their leases, their positions in the feed, and the deliveries that failed.

use sqlx::FromRow;
use uuid::Uuid;

use super::{
    FeedMark, SettingsEdit, Store, StoreError, erasures::is_erased, parameters::column, secrets::encrypt_target,
};
use crate::domain::{DateTime, event_type::EventType, ids::DeskId, target::Target, ticket::Facts};

/// `array_position` is linear in the length of its array.
const POSITIONS_PER_STATEMENT: usize = 250;

/// The parts of an event that decide which targets it is for.
pub struct EventHeader {
    pub position: i64,
    pub ticket_id: String,
    pub kind: EventType,
    /// The event's desk, and the earlier desks that are told of it.
    pub desks: Vec<DeskId>,
}

impl From<&EventHeader> for PendingDelivery {
    fn from(header: &EventHeader) -> Self {
        let r#type = <&str>::from(header.kind).into();
        Self { position: header.position, ticket_id: header.ticket_id.clone(), r#type, failures: 0 }
    }
}

/// How far a target has come in the feed.
#[derive(Clone, Copy, Default)]
pub struct FeedPosition {
    /// Every event up to here is delivered, not for this target, or stored as a failure.
    pub position: i64,
    /// The feed head that the worker last saw. If a failover or a restore has lost that event, `position` is no longer
    /// valid, and is not stored.
    pub seen_head: FeedMark,
}

/// An event that is waiting to be sent to one target.
#[derive(Debug, FromRow)]
pub struct PendingDelivery {
    pub position: i64,
    pub ticket_id: String,
    pub r#type: String,
    pub failures: i32,
}

pub struct FailedTry {
    pub position: i64,
    pub failures: i32,
    pub retry_at: Option<DateTime>,
    pub reason: String,
    pub answer: Option<String>,
}

/// What a worker has to report since its last report.
#[derive(Default)]
pub struct Progress {
    pub feed: FeedPosition,
    /// The feed positions of the retries that succeeded.
    pub recovered: Vec<i64>,
    pub failures: Vec<FailedTry>,
    pub disable: bool,
    pub pause_until: Option<DateTime>,
    /// Gives up the lease, so that another replica can take over at once.
    pub release: bool,
}

#[derive(FromRow)]
pub struct Lease {
    pub position: i64,
    pub disabled: bool,
    pub paused_until: Option<DateTime>,
}

/// What a replica knows of a target whose lease it holds.
#[derive(Clone, Copy, FromRow)]
pub struct HeldTarget {
    pub target_id: Uuid,
    pub position: i64,
    pub disabled: bool,
    pub paused_until: Option<DateTime>,
    pub has_due_retries: bool,
}

#[derive(FromRow)]
pub struct Backlog {
    pub target_id: Uuid,
    pub disabled: bool,
    pub paused_until: Option<DateTime>,
    pub behind: i64,
    pub retrying: i64,
    pub failed: i64,
}

#[derive(FromRow)]
pub struct FailedDelivery {
    pub target_id: Uuid,
    pub position: i64,
    pub event_id: Uuid,
    pub r#type: String,
    pub ticket_id: String,
    pub failures: i32,
    pub failed_at: DateTime,
    pub retry_at: Option<DateTime>,
    pub reason: String,
    pub answer: Option<String>,
}

impl SettingsEdit<'_> {
    /// Creates or updates a target. A new target starts at the end of the feed, so this blocks ticket writes.
    pub async fn save_target(&mut self, target: &Target) -> Result<(), StoreError> {
        let sql = "with saved as (insert into targets values ($1, $2) on conflict (id) do update set settings = excluded.settings)
                   insert into target_progress (target_id, position) select $1, coalesce(max(seq), 0) from events on conflict do nothing";
        let settings = encrypt_target(&self.settings_cache.cipher, target)?;
        self.block_ticket_writes().await?;
        self.run(sqlx::query(sql).bind(target.id).bind(settings)).await.map(drop)
    }

    pub async fn delete_target(&mut self, id: Uuid) -> Result<(), StoreError> {
        self.run(sqlx::query("delete from targets where id = $1").bind(id)).await.map(drop)
    }
}

impl Store {
    /// Renews this replica's leases, takes any that have expired, and returns all that it holds. The commit does not
    /// wait for a standby, because losing a lease in a failover is harmless.
    pub async fn hold_leases(&self, holder: Uuid) -> Result<Vec<HeldTarget>, StoreError> {
        let sql = "with renewed as (
                update target_progress set holder = $1, lease_until = now() + interval '4s'
                where target_id = any(array(
                    select target_id from target_progress
                    where lease_until <= now() + case holder when $1 then interval '3s' else interval '0' end
                    for update skip locked))
                returning target_id, set_config('synchronous_commit', 'local', true))
            select target_id, position, disabled, paused_until,
                   exists (select from deliveries where target_id = p.target_id and retry_at <= $2 offset 0) as has_due_retries
            from target_progress p where holder = $1 and lease_until > now() or target_id in (select target_id from renewed)";
        self.control.run(async |db| sqlx::query_as(sql).bind(holder).bind(self.clock.now()).fetch_all(db).await).await
    }

    /// Takes or renews the target's lease, and stores the progress. Stores nothing and returns `None` if another
    /// replica holds the lease, or if the event at `seen_head` is gone.
    ///
    /// A receiver's response can quote the ticket, so it is not stored for an event whose text has been erased.
    pub async fn report_progress(
        &self,
        target: Uuid,
        holder: Uuid,
        progress: &Progress,
    ) -> Result<Option<Lease>, StoreError> {
        let sql = concat!("with held as (
                update target_progress
                set holder = $2, lease_until = now() + case when $5 then interval '0' else interval '4s' end,
                    position = greatest(position, $3), disabled = disabled or $4, paused_until = greatest(paused_until, $12)
                where target_id = $1 and (holder = $2 or lease_until <= now())
                  and ($14 = 0 or exists (select from events where seq = $14 and id = $15))
                returning position, disabled, paused_until),
            recovered as (delete from deliveries where target_id = $1 and position = any($6) and exists (select from held)),
            failed as (
                insert into deliveries (target_id, failed_at, position, failures, retry_at, reason, answer)
                select $1, $7, position, failures, retry_at, reason,
                       (select answer from events e where seq = position and not ", is_erased!(), ")
                from unnest($8::bigint[], $9::int[], $10::timestamptz[], $11::text[], $13::text[])
                     as failure (position, failures, retry_at, reason, answer)
                where exists (select from held)
                on conflict (target_id, position) do update
                set failures = excluded.failures, failed_at = excluded.failed_at, retry_at = excluded.retry_at, reason = excluded.reason,
                    answer = excluded.answer)
            select * from held");
        let failures = &progress.failures;
        let query = (sqlx::query_as(sql)
            .bind(target)
            .bind(holder)
            .bind(progress.feed.position)
            .bind(progress.disable)
            .bind(progress.release))
        .bind(&progress.recovered)
        .bind(self.clock.now())
        .bind(column(failures, |failure| failure.position))
        .bind(column(failures, |failure| failure.failures))
        .bind(column(failures, |failure| failure.retry_at))
        .bind(column(failures, |failure| failure.reason.as_str()))
        .bind(progress.pause_until)
        .bind(column(failures, |failure| self.settings_cache.cipher.encrypt(target, failure.answer.as_ref()?).ok()))
        .bind(progress.feed.seen_head.position)
        .bind(progress.feed.seen_head.event);
        let lease = self.in_background(self.pool.run(async |db| query.fetch_all(db).await)).await?.pop();
        self.clear_erased_responses(target, failures).await?;
        Ok(lease)
    }

    /// An erasure that commits during a report neither sees the report's rows nor is seen by it. Each checks again after
    /// its own commit, so at least one sees the other.
    async fn clear_erased_responses(&self, target: Uuid, failures: &[FailedTry]) -> Result<(), StoreError> {
        let positions = column(failures.iter().filter(|failure| failure.answer.is_some()), |failure| failure.position);
        if !positions.is_empty() {
            let query = sqlx::query(concat!(
                "update deliveries set answer = null where target_id = $1 and answer is not null
                 and position = any(array(select seq from events e where seq = any($2) and ",
                is_erased!(),
                "))"
            ));
            self.pool.run(async |db| query.bind(target).bind(positions).execute(db).await).await?;
        }
        Ok(())
    }

    /// Stores the positions of targets that have only skipped events, in one statement. It skips a row that is locked,
    /// and does not wait for a standby, since a later call repeats what is lost.
    pub async fn store_positions(&self, holder: Uuid, positions: &[(Uuid, FeedPosition)]) -> Result<(), StoreError> {
        let sql = "update target_progress
            set position = greatest(position, ($3::bigint[])[array_position($2::uuid[], target_id)])
            where target_id = any(array(
                select locked.target_id
                from unnest($2::uuid[], $4::bigint[], $5::uuid[]) given (given_id, head_seq, head_id),
                     lateral (select target_id from target_progress where target_id = given_id and holder = $1
                              for update skip locked) locked
                where (select id from events where seq = head_seq) = head_id))
            returning set_config('synchronous_commit', 'local', true)";
        for chunk in positions.chunks(POSITIONS_PER_STATEMENT) {
            let query = sqlx::query(sql)
                .bind(holder)
                .bind(column(chunk, |(target, _)| *target))
                .bind(column(chunk, |(_, at)| at.position))
                .bind(column(chunk, |(_, at)| at.seen_head.position))
                .bind(column(chunk, |(_, at)| at.seen_head.event));
            self.control.run(async |db| query.execute(db).await).await?;
        }
        Ok(())
    }

    /// The headers of the events in `after + 1 ..= up_to`. With a `target`, an event whose delivery to it has already
    /// failed is left out, because it is scheduled as a retry.
    pub async fn list_event_headers(
        &self,
        target: Option<Uuid>,
        after: i64,
        up_to: i64,
    ) -> Result<Vec<EventHeader>, StoreError> {
        let sql = r#"select seq, ticket_id, type, desk, case when facts ~ '"(from_desk|former_desks)":' then facts end
                     from events
                     where seq > $1 and seq <= $2
                       and ($3::uuid is null or (select position from deliveries where target_id = $3 and position = seq) is null)
                     order by seq"#;
        let query = sqlx::query_as(sql).bind(after).bind(up_to).bind(target);
        let rows = self.in_background(self.pool.run(async |db| query.fetch_all(db).await)).await?;
        let parse = |(position, ticket_id, kind, desk, facts): (_, _, String, String, Option<String>)| {
            let facts: Option<Facts> = facts.as_deref().map(serde_json::from_str).transpose()?;
            let mut desks = Vec::from_iter((!desk.is_empty()).then(|| DeskId::unchecked(&desk)));
            desks.extend(facts.iter().flat_map(Facts::earlier_desks).cloned());
            Ok(EventHeader { position, ticket_id, kind: serde_json::from_value(kind.into())?, desks })
        };
        rows.into_iter().map(parse).collect()
    }

    pub async fn due_retries(&self, target: Uuid, limit: usize) -> Result<Vec<PendingDelivery>, StoreError> {
        let sql = "select position, ticket_id, type, failures
                   from deliveries, lateral (select * from events where seq = position limit 1) e
                   where target_id = $1 and retry_at <= $2 order by retry_at limit $3";
        let query = sqlx::query_as(sql).bind(target).bind(self.clock.now()).bind(limit as i64);
        self.pool.run(async |db| query.fetch_all(db).await).await
    }

    pub async fn failed_deliveries(
        &self,
        targets: &[Uuid],
        after: (Uuid, i64),
        limit: usize,
    ) -> Result<Vec<FailedDelivery>, StoreError> {
        let sql = "select d.*, e.id as event_id, e.type, e.ticket_id
                   from deliveries d, lateral (select * from events where seq = d.position limit 1) e
                   where (target_id, position) > ($2, $3) and target_id = any($1) order by target_id, position limit $4";
        let query = sqlx::query_as(sql).bind(targets).bind(after.0).bind(after.1).bind(limit as i64);
        let mut failed: Vec<FailedDelivery> = self.pool.run(async |db| query.fetch_all(db).await).await?;
        for delivery in &mut failed {
            delivery.answer = delivery
                .answer
                .take()
                .map(|answer| self.settings_cache.cipher.decrypt(delivery.target_id, &answer))
                .transpose()?;
        }
        Ok(failed)
    }

    pub async fn pause_target(&self, target: Uuid, until: DateTime) -> Result<(), StoreError> {
        let sql = "update target_progress set paused_until = greatest(paused_until, $2) where target_id = $1";
        self.pool.run(async |db| sqlx::query(sql).bind(target).bind(until).execute(db).await).await.map(drop)
    }

    pub async fn is_target_paused(&self, target: Uuid) -> Result<bool, StoreError> {
        let sql = "select exists (select from target_progress where target_id = $1 and paused_until > $2)";
        self.pool.run(async |db| sqlx::query_scalar(sql).bind(target).bind(self.clock.now()).fetch_one(db).await).await
    }

    /// Makes a target's failed deliveries, or that of one event, due now, and resets their failure counts. Also
    /// re-enables and unpauses the target.
    pub async fn resend(&self, target: Uuid, event: Option<Uuid>) -> Result<u64, StoreError> {
        let sql =
            "with enabled as (update target_progress set disabled = false, paused_until = null where target_id = $1)
                   update deliveries set retry_at = $3, failures = 0
                   where target_id = $1 and ($2::uuid is null or $2 = (select id from events where seq = position))";
        let query = sqlx::query(sql).bind(target).bind(event).bind(self.clock.now());
        Ok(self.pool.run(async |db| query.execute(db).await).await?.rows_affected())
    }

    pub async fn backlogs(&self) -> Result<Vec<Backlog>, StoreError> {
        let sql =
            "select p.target_id, disabled, paused_until, greatest((select max(seq) from events) - p.position, 0)
                          + (select count(*) from helpdesk_watches where target_id = p.target_id and is_urgent) as behind, counts.*
                   from target_progress p, lateral (
                       select count(retry_at) as retrying, count(*) - count(retry_at) as failed
                       from deliveries where target_id = p.target_id) counts";
        self.pool.run(async |db| sqlx::query_as(sql).fetch_all(db).await).await
    }
}
