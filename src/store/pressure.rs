//! Notices that Postgres has no connection left. This replica then gives up the connections that it can do without, so
//! that another replica, or one of its own writers, can open those that it needs.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use super::{Store, pool::Pool};

/// How long a replica keeps to its minimum after it last found the server full.
const BACKOFF_TIME: Duration = Duration::from_mins(1);

/// Whether the server, this database or this role is at its connection limit.
const IS_SERVER_FULL: &str = "
    select count(*) >= current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
                       - coalesce(current_setting('reserved_connections', true)::int, 0)
        or count(*) filter (where datname = current_database())
           >= (select nullif(datconnlimit, -1) from pg_database where datname = current_database())
        or count(*) filter (where usename = session_user)
           >= (select nullif(rolconnlimit, -1) from pg_roles where rolname = session_user)
    from pg_stat_activity where datid is not null";

#[derive(Default)]
pub struct ConnectionPressure {
    server_full_at: Mutex<Option<Instant>>,
}

impl ConnectionPressure {
    pub fn is_high(&self) -> bool {
        self.server_full_at.lock().unwrap().is_some_and(|at| at.elapsed() < BACKOFF_TIME)
    }

    async fn check_server(&self, pool: &Pool) {
        let is_full = pool.run(async |db| sqlx::query_scalar(IS_SERVER_FULL).fetch_one(db).await).await;
        if let Ok(Some(true)) = is_full {
            if !self.is_high() {
                tracing::warn!("Postgres is at its connection limit; this replica keeps to its minimum for a minute");
            }
            *self.server_full_at.lock().unwrap() = Some(Instant::now());
        }
    }
}

impl Store {
    /// Asks through both pools, because either may be unable to get a connection.
    pub(super) async fn check_connection_pressure(&self) {
        tokio::join!(self.pressure.check_server(&self.control), self.pressure.check_server(&self.pool));
    }
}
