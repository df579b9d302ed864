//! All SQL. Tickets are written and read in batches, by tasks that each have their own connection, so one round trip
//! and one disk flush serve many callers. Settings are cached; tickets never are.

mod audit;
mod batch;
mod candidate;
mod cipher;
mod clock;
mod committer;
mod connection;
mod deliveries;
mod erasures;
mod error;
mod evaluations;
mod events;
mod feed;
mod hashes;
mod lookups;
mod metrics;
mod migrate;
mod pages;
mod parameters;
pub mod planned;
mod pool;
mod pressure;
mod queue;
mod reader;
mod readiness;
mod relay;
mod requests;
mod scan;
mod scorecard;
mod secrets;
mod sessions;
mod settings;
mod settings_cache;
mod setup;
mod tickets;
pub mod timeouts;
mod timers;
mod watches;
mod write;

use std::sync::Arc;

pub use candidate::{Candidate, CandidateFilter};
use chrono::TimeDelta;
pub use cipher::{Cipher, KeyError};
pub use clock::WallClock;
pub use committer::{Committed, Committer};
pub use connection::ConnectionBudget;
pub use deliveries::{
    EventHeader, FailedDelivery, FailedTry, FeedPosition, HeldTarget, Lease, PendingDelivery, Progress,
};
pub use error::StoreError;
pub use events::{EventQuery, StoredEvent};
pub use feed::{Feed, FeedHead, FeedMark};
pub use lookups::{ListPosition, Lookup, Sort};
pub use migrate::forget_secrets;
pub use pages::Fetched;
use pool::Pool;
use pressure::ConnectionPressure;
pub use queue::{QueuePosition, QueueQuery};
use reader::Reader;
pub use scan::Scan;
pub use scorecard::ScoreQuery;
pub use settings::SettingsEdit;
pub use settings_cache::{Settings, SettingsCache, StoredKey};
use tokio::sync::Semaphore;
pub use watches::Watch;

pub struct Store {
    pub clock: WallClock,
    pub settings_cache: Arc<SettingsCache>,
    pub committer: Committer,
    pub feed: Arc<Feed>,
    /// Encrypts a cursor that names a ticket which its caller may not see. Its key is in the database.
    pub cursor_cipher: Cipher,
    ownerships: Reader,
    tickets: Reader,
    readiness: Arc<readiness::Readiness>,
    /// The general pool, for lists, history, deliveries and scorecards.
    pool: Pool,
    /// A separate pool for the settings, the feed's head and leases. Other work waits on those queries, so they must
    /// not queue behind slow lists.
    control: Pool,
    pressure: Arc<ConnectionPressure>,
    /// Limits scorecards to a third of `pool`.
    scorecard_permits: Arc<Semaphore>,
    /// Limits the queries of `in_background` to half of `pool`.
    background_permits: Semaphore,
    queue_count: metrics::QueueCount,
}

impl Store {
    pub async fn open(
        url: &str,
        budget: ConnectionBudget,
        clock: WallClock,
        idle_after: TimeDelta,
        cipher: Arc<Cipher>,
    ) -> anyhow::Result<Self> {
        let options = connection::options(url)?;
        connection::reject_transaction_pooler(&options).await?;
        migrate::run(&options, &cipher).await?;
        let pressure = Arc::<ConnectionPressure>::default();
        let control = Pool::new(options.clone(), budget.control, budget.control, pressure.clone());
        control.tidy().await?;
        let settings_cache = Arc::new(SettingsCache::load(control.clone(), cipher).await?);
        let cursor_key = sqlx::query_scalar("select key from cursor_key where sole");
        let cursor_key: String = control.run(async |db| cursor_key.fetch_one(db).await).await?;
        let feed = Arc::new(Feed::new(control.clone(), clock.clone()));
        feed.refresh_head().await?;
        let readiness = Arc::new(readiness::Readiness::new(connection::DedicatedConnection::new(options.clone())));
        let writer = committer::Writer {
            settings_cache: settings_cache.clone(),
            clock: clock.clone(),
            idle_after,
            feed: feed.clone(),
            readiness: readiness.clone(),
            batch_sizes: committer::batch_sizes(),
        };
        let extra_readers = Arc::new(Semaphore::new(budget.extra_readers as usize));
        let reader =
            |sql| Reader::spawn(options.clone(), settings_cache.clone(), sql, extra_readers.clone(), pressure.clone());
        let share = |parts: u32| Semaphore::new((budget.general / parts).max(1) as usize);
        Ok(Self {
            committer: Committer::spawn(&options, writer),
            ownerships: reader(tickets::OWNERSHIPS),
            tickets: reader(tickets::TICKETS),
            pool: Pool::new(options.clone(), 0, budget.general, pressure.clone()),
            scorecard_permits: share(3).into(),
            background_permits: share(2),
            queue_count: metrics::QueueCount::default(),
            cursor_cipher: Cipher::new(Some(&cursor_key), None),
            clock,
            settings_cache,
            feed,
            readiness,
            control,
            pressure,
        })
    }

    /// Runs a query of a delivery worker or a long poll. One write can wake hundreds of them, so they may use only part
    /// of the pool.
    async fn in_background<T>(&self, query: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
        let _permit =
            timeouts::with_timeout(async { Ok::<_, StoreError>(self.background_permits.acquire().await) }).await?;
        query.await
    }

    pub async fn tidy_pools(&self) -> Result<(), StoreError> {
        self.check_connection_pressure().await;
        self.pool.tidy().await.and(self.control.tidy().await)
    }
}
