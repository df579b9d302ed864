//! Tracks the feed's head: the last event that is safe to read. Writers commit in any order, so the head stops at a
//! horizon below which no event can still appear. See "The feed" in `docs/architecture.md`.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

use tokio::{
    sync::{Mutex, Notify, watch},
    time::sleep,
};
use uuid::Uuid;

use super::{StoreError, WallClock, pool::Pool, timeouts::with_timeout};
use crate::domain::DateTime;

/// The pause between repeated refreshes of the head. Each reads `pg_locks`, which costs as much as a few handoffs.
const MIN_INTERVAL: Duration = Duration::from_millis(4);
/// How long `settled_head` waits for uncommitted writes that hold the horizon back.
const SETTLE_TIMEOUT: Duration = Duration::from_millis(500);

macro_rules! mark_exists {
    () => {
        "($1 = 0 or exists (select from events where seq = $1 and id = coalesce($2, id)))"
    };
}

const HEAD: &str = concat!(
    "select coalesce(head_seq, 0), head_id, (select coalesce(max(seq), 0) from events), clock_timestamp(), ",
    mark_exists!(),
    " from feed_head()"
);

/// A position in the feed, and the id of the event there. A failover or a restore can lose an event and give its
/// position to another, and the id reveals that.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FeedMark {
    pub position: i64,
    pub event: Option<Uuid>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FeedHead {
    /// No new event can appear at or before this mark.
    pub mark: FeedMark,
    /// The position of the last committed event, which may be past `mark`.
    pub newest: i64,
    /// Rises when a failover or a restore has lost events that this replica had seen. Readers must then start again.
    pub generation: u64,
}

pub struct Feed {
    pool: Pool,
    clock: WallClock,
    head: watch::Sender<FeedHead>,
    /// When the last successful refresh began.
    refreshed_at: Mutex<Option<Instant>>,
    writes: AtomicU64,
    written: Notify,
}

impl Feed {
    pub(super) fn new(pool: Pool, clock: WallClock) -> Self {
        let (head, refreshed_at, writes, written) = Default::default();
        Self { pool, clock, head, refreshed_at, writes, written }
    }

    pub(super) fn record_write(&self) {
        self.writes.fetch_add(1, Ordering::Relaxed);
        if self.head.receiver_count() > 0 {
            self.written.notify_one();
        }
    }

    /// How many batches this replica has committed.
    pub(super) fn writes(&self) -> u64 {
        self.writes.load(Ordering::Relaxed)
    }

    pub fn watch(&self) -> watch::Receiver<FeedHead> {
        self.head.subscribe()
    }

    /// Queries the current head, and publishes it to the watchers. Concurrent callers share one query.
    pub async fn refresh_head(&self) -> Result<FeedHead, StoreError> {
        let asked_at = Instant::now();
        with_timeout(async {
            let mut refreshed_at = self.refreshed_at.lock().await;
            if *refreshed_at <= Some(asked_at) {
                let (began, known) = (Instant::now(), *self.head.borrow());
                let query = sqlx::query_as(HEAD).bind(known.mark.position).bind(known.mark.event);
                let (position, event, newest, time, mark_survives): (_, _, _, DateTime, bool) =
                    query.fetch_one(&mut *self.pool.acquire().await?).await?;
                self.clock.record_database_time(time);
                let head = FeedHead {
                    // The horizon can move back when a writer is slow to take its lock. That writer's events still get
                    // higher positions, so the known mark stays valid.
                    mark: if mark_survives && position < known.mark.position {
                        known.mark
                    } else {
                        FeedMark { position, event }
                    },
                    newest,
                    generation: known.generation + u64::from(!mark_survives),
                };
                self.head.send_if_modified(|known| std::mem::replace(known, head) != head);
                *refreshed_at = Some(began);
            }
            Ok::<_, StoreError>(*self.head.borrow())
        })
        .await
    }

    /// Waits for a head that includes every write acknowledged before this call. If another writer is stuck, it returns
    /// an earlier head after `SETTLE_TIMEOUT`.
    pub async fn settled_head(&self) -> Result<FeedHead, StoreError> {
        let (began, first) = (Instant::now(), self.refresh_head().await?);
        let mut head = first;
        while head.mark.position < first.newest && began.elapsed() < SETTLE_TIMEOUT {
            sleep(MIN_INTERVAL).await;
            head = self.refresh_head().await?;
        }
        Ok(head)
    }

    /// Waits for this replica's next write, then refreshes the head, which wakes the feed's watchers.
    pub async fn follow_write(&self) -> Result<(), StoreError> {
        self.written.notified().await;
        self.settled_head().await?;
        sleep(MIN_INTERVAL).await;
        Ok(())
    }
}

impl super::Store {
    /// Whether the mark's event still exists. A failover or a restore may have lost it.
    pub async fn feed_has(&self, mark: FeedMark) -> Result<bool, StoreError> {
        let query = sqlx::query_scalar(concat!("select ", mark_exists!())).bind(mark.position).bind(mark.event);
        self.in_background(self.pool.run(async |db| query.fetch_one(db).await)).await
    }
}
