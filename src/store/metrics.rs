//! The depth and earliest deadline of each desk's queue, for a Prometheus scrape.

use std::{sync::Arc, time::Duration};

use arc_swap::ArcSwapOption;
use tokio::{
    sync::{Mutex, oneshot},
    time::{Instant, sleep, timeout},
};

use super::{Store, StoreError, parameters::column, pool::Pool};
use crate::domain::{DateTime, ownership::Status};

/// How long a scrape waits for the count. A slower count continues in the background, and the scrape shows the previous
/// one.
const SCRAPE_TIMEOUT: Duration = Duration::from_millis(500);
/// Longer than the usual timeout, because counting millions of tickets that are not vacuumed yet takes seconds.
const COUNT_TIMEOUT: Duration = Duration::from_mins(1);
/// After a count that outlasts its scrape, the next one waits this many times as long, up to `COUNT_TIMEOUT`.
const COOLDOWN_FACTOR: u32 = 9;

const DEPTHS: &str = "
    select d.id, wanted_status, (select count(*) from tickets where desk = d.id and status = wanted_status and status <> '')
    from desks d, unnest($1::text[]) wanted_status";

/// Reads one index entry for each desk and status.
pub const DEADLINES: &str = "
    select d.id, min(first.due_at)
    from desks d, unnest($1::text[]) wanted_status, lateral (
        select due_at from tickets where desk = d.id and status = wanted_status and status <> '' and can_breach
        order by due_at limit 1) first
    group by d.id";

/// Desk, status and number of tickets.
type Depths = Vec<(String, String, i64)>;

/// Caches the queue depths, and allows one count at a time. A count is slow when queues are long, but keeping a counter
/// instead would slow every write.
#[derive(Default)]
pub(super) struct QueueCount {
    latest: Arc<ArcSwapOption<Depths>>,
    counting: Arc<Mutex<()>>,
}

async fn count(pool: &Pool) -> Result<Arc<Depths>, StoreError> {
    let mut transaction = pool.begin("begin").await?;
    let set_timeout = sqlx::query("select set_config('statement_timeout', $1, true)");
    set_timeout.bind(COUNT_TIMEOUT.as_millis().to_string()).execute(&mut *transaction).await?;
    let depths = sqlx::query_as(DEPTHS).bind(column(Status::OPEN, <&str>::from)).fetch_all(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(Arc::new(depths))
}

impl Store {
    /// Starts a count if none is running, and returns the latest result. Returns `None` until the first count ends, and
    /// after a count fails.
    pub async fn queue_depths(&self) -> Option<Arc<Depths>> {
        if let Ok(counting) = self.queue_count.counting.clone().try_lock_owned() {
            let (pool, latest) = (self.pool.clone(), self.queue_count.latest.clone());
            let (done, counted) = oneshot::channel();
            tokio::spawn(async move {
                let began = Instant::now();
                let depths = timeout(COUNT_TIMEOUT, count(&pool)).await.unwrap_or(Err(StoreError::TimedOut));
                latest.store(depths.inspect_err(|error| tracing::warn!(%error, "cannot count the queues")).ok());
                if done.send(()).is_err() {
                    sleep(COUNT_TIMEOUT.min(began.elapsed() * COOLDOWN_FACTOR)).await;
                }
                drop(counting);
            });
            let _ = timeout(SCRAPE_TIMEOUT, counted).await;
        }
        self.queue_count.latest.load_full()
    }

    /// For each desk that has one, the earliest deadline of an open ticket that is running or breached.
    pub async fn oldest_deadlines(&self) -> Result<Vec<(String, DateTime)>, StoreError> {
        let query = sqlx::query_as(DEADLINES).bind(column(Status::OPEN, <&str>::from));
        self.pool.run(async |db| query.fetch_all(db).await).await
    }
}
