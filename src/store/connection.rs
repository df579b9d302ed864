//! Opens database connections, and applies the session settings that they need.

use std::time::Duration;

use anyhow::{Context, ensure};
use sqlx::{ConnectOptions, Connection, PgConnection, Row, postgres::PgConnectOptions};

use super::{StoreError, timeouts::with_timeout};

const START_TIMEOUT: Duration = Duration::from_secs(15);
/// How often an idle dedicated connection is pinged, and reopened if it has failed.
pub const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(1);

/// Whether a commit has been waiting for a synchronous standby for over 2 s. Such a commit cannot be cancelled safely
/// and holds on to its backend, so each further write would use up another connection.
const IS_WAITING_FOR_STANDBY: &str = "
    select exists (select from pg_stat_activity
                   where wait_event = 'SyncRep' and datname = current_database() and query_start < now() - interval '2s')";

/// How a replica's database connections are divided. The dedicated and control connections are opened at startup and
/// kept open.
pub struct ConnectionBudget {
    /// For settings, the feed's head and leases, on which other work waits.
    pub control: u32,
    /// Connections that the ticket readers may open, beyond their usual two, while the database's latency is high.
    pub extra_readers: u32,
    /// For lists, history, deliveries and scorecards.
    pub general: u32,
}

impl ConnectionBudget {
    /// Three writers, and two readers of tickets by id.
    const DEDICATED: u32 = 5;
    pub const MIN_TOTAL: u32 = 8;

    pub fn of(total: u32) -> Self {
        let spare = total.saturating_sub(Self::MIN_TOTAL);
        let (control, extra_readers) = (1 + u32::from(spare >= 4), 3.min(spare * 3 / 8));
        Self { control, extra_readers, general: total.max(Self::MIN_TOTAL) - Self::DEDICATED - control - extra_readers }
    }
}

/// The settings of every session, because the server's defaults could break the write path. Another isolation level
/// would turn lock waits into failures, a frozen replica would hold its locks for ever, and asynchronous commit loses
/// acknowledged writes. The TCP settings end the session of a replica whose host has vanished: no other timeout
/// applies between a statement's last two messages. The planner settings keep a plan that was cached on empty tables
/// good at any size.
pub const SESSION: &str = "
    set default_transaction_isolation = 'read committed';
    set lock_timeout = '2500ms';
    set idle_in_transaction_session_timeout = '1500ms';
    set tcp_user_timeout = '5s';
    set tcp_keepalives_idle = '2s';
    set tcp_keepalives_interval = '1s';
    set statement_timeout = '10s';
    set enable_seqscan = off;
    set enable_bitmapscan = off;
    set jit = off;
    set plan_cache_mode = force_generic_plan;
    select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'";

pub fn options(url: &str) -> anyhow::Result<PgConnectOptions> {
    let options: PgConnectOptions =
        url.parse().context("DATABASE_URL must look like postgres://user:password@host/database")?;
    let name = options.get_application_name().unwrap_or("handoffd").to_owned();
    // PgBouncer refuses `extra_float_digits`, and no supported Postgres needs it.
    Ok(options.application_name(&name).extra_float_digits(None).disable_statement_logging())
}

/// Connects at startup, with a longer timeout than a request has and an error that names the server.
pub async fn connect(options: &PgConnectOptions) -> anyhow::Result<PgConnection> {
    let failure = format!("cannot connect to Postgres at {}:{}", options.get_host(), options.get_port());
    let connecting = tokio::time::timeout(START_TIMEOUT, PgConnection::connect_with(options));
    connecting.await.context(failure.clone())?.context(failure)
}

/// Fails if the URL leads to a pooler in transaction mode, which would silently drop the `SESSION` settings. Such a
/// pooler shows itself by moving a connection to another backend, or by giving two connections the same one.
pub async fn reject_transaction_pooler(options: &PgConnectOptions) -> anyhow::Result<()> {
    let mut connections = [connect(options).await?, connect(options).await?];
    let mut backends = Vec::<i32>::new();
    for index in [0, 0, 1, 0] {
        let query = sqlx::raw_sql("select pg_backend_pid()").fetch_one(&mut connections[index]);
        let row = tokio::time::timeout(START_TIMEOUT, query).await.context("Postgres or its pooler is full")??;
        backends.push(row.try_get(0)?);
    }
    ensure!(
        matches!(backends[..], [first, again, other, last] if first == again && first == last && first != other),
        "DATABASE_URL names a pooler in transaction mode, which drops the session settings that keep writes safe; \
             use session mode, or connect to Postgres itself"
    );
    for connection in connections {
        connection.close().await?;
    }
    Ok(())
}

/// Applies `SESSION`. Fails on a standby, which would serve stale data for as long as the connection lasts.
pub async fn prepare_session(connection: &mut PgConnection) -> sqlx::Result<()> {
    sqlx::raw_sql(SESSION).execute(&mut *connection).await?;
    match sqlx::raw_sql("select pg_is_in_recovery()").fetch_one(connection).await?.try_get(0)? {
        true => Err(sqlx::Error::Configuration("the database's address leads to a standby".into())),
        false => Ok(()),
    }
}

/// A connection that belongs to one task and reconnects on demand. A pool would add a ping's round trip to each use.
pub struct DedicatedConnection {
    options: PgConnectOptions,
    connection: Option<PgConnection>,
    /// Set by a failure, and cleared when `check_standby` next passes.
    has_failed: bool,
}

impl DedicatedConnection {
    pub fn new(options: PgConnectOptions) -> Self {
        Self { options, connection: None, has_failed: false }
    }

    pub async fn get(&mut self) -> sqlx::Result<&mut PgConnection> {
        if self.connection.is_none() {
            // Boxed, because this large, rarely needed future would otherwise enlarge the future of every batch.
            let mut connection = Box::pin(PgConnection::connect_with(&self.options)).await?;
            Box::pin(prepare_session(&mut connection)).await?;
            self.connection = Some(connection);
        }
        Ok(self.connection.as_mut().expect("just connected"))
    }

    /// After a failure, returns an error for as long as earlier commits still wait for the synchronous standby.
    pub async fn check_standby(&mut self) -> Result<(), StoreError> {
        if self.has_failed && sqlx::query_scalar(IS_WAITING_FOR_STANDBY).fetch_one(self.get().await?).await? {
            return Err(StoreError::NoStandby);
        }
        self.has_failed = false;
        Ok(())
    }

    /// Opens or pings the connection, so that this replica keeps its slot on a server that is near `max_connections`.
    pub async fn keep_alive(&mut self) {
        if let Err(error) = with_timeout(async { self.get().await?.ping().await }).await {
            self.discard_after(&error);
        }
    }

    /// Drops the connection, whose state is unknown after an error. That also rolls back any open transaction.
    /// `NoStandby` comes from a query that succeeded, so the connection is kept.
    pub fn discard_after(&mut self, error: &StoreError) {
        if !matches!(error, StoreError::NoStandby) {
            (self.connection, self.has_failed) = (None, true);
        }
    }
}
