//! The readiness probe: whether a write would succeed now. Only a real commit shows that, so the probe makes one.

use std::time::{Duration, Instant};

use tokio::{sync::Mutex, time::sleep};

use super::{Store, StoreError, connection::DedicatedConnection, timeouts::with_timeout};
use crate::domain::problem::Problem;

/// The endpoint needs no key, so concurrent callers share one probe, and probes are at least this far apart.
const MIN_INTERVAL: Duration = Duration::from_millis(50);
/// How long to report unready after a write ran out of disk, memory or connections. The probe's small write could
/// succeed where a real one still fails.
const UNREADY_AFTER_EXHAUSTION: Duration = Duration::from_secs(5);
/// After such a failure the probe writes this many bytes, to prove that the disk has free space again.
const PADDING_BYTES: i32 = 1024 * 1024;

const PROBE: &str =
    "insert into readiness values (true, repeat('x', $1)) on conflict (sole) do update set padding = excluded.padding";

pub(super) struct Readiness {
    pub connection: Mutex<DedicatedConnection>,
    /// When the last probe began, and its result.
    last: Mutex<Option<(Instant, Result<(), Problem>)>>,
    /// When a write last ran out of disk, memory or connections. The next successful write clears it.
    exhausted_at: std::sync::Mutex<Option<Instant>>,
}

impl Readiness {
    pub fn new(connection: DedicatedConnection) -> Self {
        Self { connection: connection.into(), last: Mutex::default(), exhausted_at: Default::default() }
    }

    pub fn record_success(&self) {
        *self.exhausted_at.lock().unwrap() = None;
    }

    pub fn record_failure(&self, error: &StoreError) {
        if error.is_exhaustion() {
            *self.exhausted_at.lock().unwrap() = Some(Instant::now());
        }
    }

    async fn probe(&self) -> Result<(), Problem> {
        let exhausted_at = *self.exhausted_at.lock().unwrap();
        if exhausted_at.is_some_and(|at| at.elapsed() < UNREADY_AFTER_EXHAUSTION) {
            return Err(Problem::unavailable("handoffd's database is out of disk, memory or connections."));
        }
        let mut connection = self.connection.lock().await;
        let write = async {
            connection.check_standby().await?;
            let padding = exhausted_at.map_or(0, |_| PADDING_BYTES);
            Ok::<_, StoreError>(sqlx::query(PROBE).bind(padding).execute(connection.get().await?).await?)
        };
        with_timeout(write).await.inspect_err(|error| connection.discard_after(error))?;
        self.record_success();
        Ok(())
    }

    async fn check(&self) -> Result<(), Problem> {
        let (asked_at, mut last) = (Instant::now(), self.last.lock().await);
        match &*last {
            // Reuse a probe that began after this call, or a failed probe that this call has already waited for.
            Some((began, outcome)) if *began >= asked_at || outcome.is_err() && asked_at.elapsed() > MIN_INTERVAL => {
                return outcome.clone();
            }
            Some((began, _)) => sleep(MIN_INTERVAL.saturating_sub(began.elapsed())).await,
            None => {}
        }
        last.insert((Instant::now(), self.probe().await)).1.clone()
    }
}

impl Store {
    /// Whether the tasks that write and read tickets are alive. Only a restart brings one back.
    pub fn is_running(&self) -> bool {
        self.committer.is_running() && self.ownerships.is_running() && self.tickets.is_running()
    }

    pub async fn check_writable(&self) -> Result<(), Problem> {
        // Spawned, because a client that disconnects would otherwise cancel the probe in the middle of a query.
        let readiness = self.readiness.clone();
        tokio::spawn(async move { readiness.check().await }).await.map_err(|_| Problem::internal())?
    }
}
