//! A connection pool in which every wait has a timeout, so that it recovers from a link that died silently.
//!
//! sqlx's own pool has two waits that can hold a slot long after the database is back. It pings a released connection
//! with no timeout (<https://github.com/transact-rs/sqlx/issues/4349>), and it gives each refill of `min_connections`
//! five minutes. This wrapper does the release and the refill itself.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
    time::Duration,
};

use futures_util::future::try_join_all;
use sqlx::{
    Connection, PgConnection, PgPool, Postgres,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{
    StoreError,
    connection::prepare_session,
    pressure::ConnectionPressure,
    timeouts::{QUERY_TIMEOUT, with_timeout},
};

/// A connection is pinged when it is released, so it needs another ping only after it has been idle for this long.
const PING_AFTER_IDLE: Duration = Duration::from_millis(100);
/// How many idle connections `tidy` leaves open.
const MAX_IDLE: usize = 2;
/// How many connections a pool uses while the server is at its connection limit.
const MAX_UNDER_PRESSURE: usize = 2;

#[derive(Clone)]
pub struct Pool {
    inner: PgPool,
    min_connections: u32,
    pressure: Arc<ConnectionPressure>,
    permits_under_pressure: Arc<Semaphore>,
}

impl Pool {
    /// Connects lazily. `tidy` opens the `min_connections`.
    pub fn new(
        options: PgConnectOptions,
        min_connections: u32,
        max_connections: u32,
        pressure: Arc<ConnectionPressure>,
    ) -> Self {
        let inner = PgPoolOptions::new()
            .max_connections(max_connections)
            .acquire_timeout(QUERY_TIMEOUT)
            // Only `tidy` closes healthy connections, so the minimum keeps its slots on a server that is full.
            .idle_timeout(None)
            .max_lifetime(None)
            .after_connect(|connection, _| Box::pin(prepare_session(connection)))
            .test_before_acquire(false)
            .before_acquire(|connection, state| {
                Box::pin(async move { Ok(state.idle_for < PING_AFTER_IDLE || connection.ping().await.is_ok()) })
            })
            .connect_lazy_with(options);
        Self { inner, min_connections, pressure, permits_under_pressure: Semaphore::new(MAX_UNDER_PRESSURE).into() }
    }

    /// Runs `work` on a connection. The wait for the connection and the work share one timeout.
    pub async fn run<T, E: Into<StoreError>>(
        &self,
        work: impl AsyncFnOnce(&mut PgConnection) -> Result<T, E>,
    ) -> Result<T, StoreError> {
        with_timeout(async { work(&mut *self.acquire().await?).await.map_err(Into::into) }).await
    }

    /// Begins a transaction with `sql`, which may also change settings for it. It is rolled back unless it is committed.
    pub async fn begin(&self, sql: &'static str) -> sqlx::Result<PooledConnection> {
        let mut connection = self.acquire().await?;
        connection.is_in_transaction = true;
        sqlx::raw_sql(sql).execute(&mut *connection).await?;
        Ok(connection)
    }

    pub async fn acquire(&self) -> sqlx::Result<PooledConnection> {
        let permit = match self.pressure.is_high() {
            true => self.permits_under_pressure.clone().acquire_owned().await.ok(),
            false => None,
        };
        let mut connection = PooledConnection::new(self.inner.acquire().await?);
        connection.permit = permit;
        Ok(connection)
    }

    /// Closes the idle connections that a burst left open, so that other replicas can use them. Closes sessions that
    /// began while the database was read-only, because they stay read-only. Then opens connections up to the minimum.
    pub async fn tidy(&self) -> Result<(), StoreError> {
        let limit = if self.pressure.is_high() { MAX_UNDER_PRESSURE } else { usize::MAX };
        let mut excess = (self.inner.size() as usize).saturating_sub(limit);
        for _ in 0..self.inner.num_idle() {
            let Some(mut connection) = self.inner.try_acquire().map(PooledConnection::new) else { break };
            let is_read_only = sqlx::query_scalar("select current_setting('default_transaction_read_only') = 'on'");
            let is_spare = excess > 0 || self.inner.num_idle() >= MAX_IDLE;
            if is_spare || with_timeout(is_read_only.fetch_one(&mut *connection)).await? {
                excess = excess.saturating_sub(1);
                connection.close();
            }
        }
        if self.inner.size() < self.min_connections {
            // Asking for all at once opens the missing ones. Each is released at once, so that other work can go on.
            try_join_all((0..self.min_connections).map(|_| async { self.acquire().await.map(drop) })).await?;
        }
        Ok(())
    }
}

/// Returns to its pool when dropped, or is closed if it no longer answers.
pub struct PooledConnection {
    /// `None` only once it has been closed or dropped.
    inner: Option<PoolConnection<Postgres>>,
    is_in_transaction: bool,
    /// Held until the connection is back in its pool, or the next user would open another.
    permit: Option<OwnedSemaphorePermit>,
}

impl PooledConnection {
    fn new(inner: PoolConnection<Postgres>) -> Self {
        Self { inner: Some(inner), is_in_transaction: false, permit: None }
    }

    fn close(mut self) {
        if let Some(mut inner) = self.inner.take() {
            inner.close_on_drop();
        }
    }

    pub async fn commit(self) -> sqlx::Result<()> {
        self.commit_with("commit").await
    }

    /// Sends `sql`, whose last statement is the commit, in one round trip.
    pub async fn commit_with(mut self, sql: &'static str) -> sqlx::Result<()> {
        sqlx::raw_sql(sql).execute(&mut *self).await?;
        self.is_in_transaction = false;
        Ok(())
    }
}

impl Deref for PooledConnection {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        self.inner.as_ref().expect("the connection is open")
    }
}

impl DerefMut for PooledConnection {
    fn deref_mut(&mut self) -> &mut PgConnection {
        self.inner.as_mut().expect("the connection is open")
    }
}

impl Drop for PooledConnection {
    fn drop(&mut self) {
        if let Some(inner) = self.inner.take() {
            tokio::spawn(release(inner, self.is_in_transaction, self.permit.take()));
        }
    }
}

async fn release(
    mut connection: PoolConnection<Postgres>,
    is_in_transaction: bool,
    _permit: Option<OwnedSemaphorePermit>,
) {
    if is_in_transaction && with_timeout(sqlx::raw_sql("rollback").execute(&mut *connection)).await.is_err() {
        return connection.close_on_drop();
    }
    // This is what sqlx would run on drop. If it is cancelled, the connection closes and its slot is freed.
    let _ = tokio::time::timeout(QUERY_TIMEOUT, connection.return_to_pool()).await;
}
