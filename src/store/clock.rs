//! This machine's clock and an estimate of the database's. Tests can shift both.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicI64, Ordering},
    },
    time::Instant,
};

use chrono::{SubsecRound, TimeDelta, Utc};

use crate::domain::{DateTime, ticket::agreed_time};

#[derive(Clone, Default)]
pub struct WallClock(Arc<Clocks>);

#[derive(Default)]
struct Clocks {
    /// The offset that tests add to both clocks.
    shared_offset_ms: AtomicI64,
    /// The offset that tests add to this machine's clock only.
    local_offset_ms: AtomicI64,
    /// The time that the database last reported, and the monotonic instant at which that report arrived.
    database: Mutex<Option<(DateTime, Instant)>>,
}

fn offset(millis: &AtomicI64) -> TimeDelta {
    TimeDelta::milliseconds(millis.load(Ordering::Relaxed))
}

impl WallClock {
    /// This machine's time, truncated to microseconds because Postgres stores no more.
    pub fn now(&self) -> DateTime {
        Utc::now().trunc_subsecs(6) + offset(&self.0.shared_offset_ms) + offset(&self.0.local_offset_ms)
    }

    /// Records the time that the database has just reported, and returns it with the tests' offset added.
    pub(super) fn record_database_time(&self, time: DateTime) -> DateTime {
        *self.0.database.lock().unwrap() = Some((time, Instant::now()));
        time + offset(&self.0.shared_offset_ms)
    }

    /// Estimates the database's time as its last report plus the time since then.
    pub(super) fn database_now(&self) -> DateTime {
        let estimate = self.0.database.lock().unwrap().map(|(time, at)| (time + at.elapsed()).trunc_subsecs(6));
        estimate.unwrap_or(DateTime::UNIX_EPOCH) + offset(&self.0.shared_offset_ms)
    }

    /// This machine's time, capped at a few seconds past the database's, so that a fast clock cannot make work due
    /// early.
    pub fn agreed_now(&self) -> DateTime {
        agreed_time(self.now(), self.database_now())
    }

    /// For tests: moves both clocks forward.
    pub fn advance(&self, by: TimeDelta) {
        self.0.shared_offset_ms.fetch_add(by.num_milliseconds(), Ordering::Relaxed);
    }

    /// For tests: shifts only this machine's clock, to simulate clock skew.
    pub fn jump(&self, by: TimeDelta) {
        self.0.local_offset_ms.fetch_add(by.num_milliseconds(), Ordering::Relaxed);
    }
}
