//! Reads tickets by id, many to a query. A read only joins a query that has not started, so it
//! sees every write that was acknowledged before it.
//!
//! When latency to the database is low, one connection and small batches are fastest. When it is high, round trips
//! limit throughput, so batches grow and extra connections are opened.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use sqlx::{
    Row,
    postgres::{PgConnectOptions, PgRow},
};
use tokio::{
    sync::{Mutex, OwnedSemaphorePermit, Semaphore, mpsc},
    time::{sleep, timeout},
};

use super::{
    Settings, SettingsCache, Store, StoreError,
    connection::{DedicatedConnection, KEEP_ALIVE_INTERVAL},
    pressure::ConnectionPressure,
    requests::{QUEUE_CAPACITY, Reply, send_request},
    tickets::{load_or_reconnect, read_ownership, read_ticket},
    timeouts::with_timeout,
};
use crate::domain::{ids::TicketId, ownership::Ownership, problem::Problem, ticket::Ticket};

/// The batch size at low latency. It is small so that Postgres runs one batch while this process answers the last.
const LOW_LATENCY_BATCH: usize = 16;
const HIGH_LATENCY_BATCH: usize = 256;
/// Latency counts as high once `SLOW_STREAK` queries in a row have each taken at least this long.
const SLOW_QUERY: Duration = Duration::from_micros(800);
const SLOW_STREAK: u32 = 16;

struct Found {
    rows: HashMap<TicketId, PgRow>,
    settings: Arc<Settings>,
}

type Request = (TicketId, Reply<Arc<Found>>);

pub struct Reader {
    queue: mpsc::Sender<Request>,
}

/// What a reader's tasks share.
struct Shared {
    receiver: Mutex<mpsc::Receiver<Request>>,
    options: PgConnectOptions,
    settings_cache: Arc<SettingsCache>,
    sql: &'static str,
    is_latency_high: AtomicBool,
    pressure: Arc<ConnectionPressure>,
}

impl Reader {
    /// `extras` holds a permit for each extra connection, and is shared by all readers.
    pub(super) fn spawn(
        options: PgConnectOptions,
        settings_cache: Arc<SettingsCache>,
        sql: &'static str,
        extras: Arc<Semaphore>,
        pressure: Arc<ConnectionPressure>,
    ) -> Self {
        let (queue, receiver) = mpsc::channel(QUEUE_CAPACITY);
        tokio::spawn(
            Arc::new(Shared {
                receiver: receiver.into(),
                options,
                settings_cache,
                sql,
                is_latency_high: false.into(),
                pressure,
            })
            .serve(extras),
        );
        Self { queue }
    }

    pub(super) fn is_running(&self) -> bool {
        !self.queue.is_closed()
    }

    async fn get<T>(
        &self,
        id: &TicketId,
        read: fn(&PgRow) -> Result<T, StoreError>,
    ) -> Result<(Option<T>, Arc<Settings>), Problem> {
        let found = send_request(&self.queue, id.clone()).await?;
        // The caller's task parses the row, so that the reader's task can start its next query meanwhile.
        Ok((found.rows.get(id).map(read).transpose()?, found.settings.clone()))
    }
}

impl Store {
    /// An id that is not stored gives `Ticket::unseen`, not an error.
    pub async fn ticket(&self, id: &TicketId) -> Result<(Ticket, Arc<Settings>), Problem> {
        let (stored, settings) = self.tickets.get(id, read_ticket).await?;
        Ok((stored.unwrap_or_else(|| Ticket::unseen(id.clone())), settings))
    }

    /// Cheaper than `ticket`, since it reads no JSON.
    pub async fn ownership(&self, id: &TicketId) -> Result<(Option<Ownership>, Arc<Settings>), Problem> {
        self.ownerships.get(id, read_ownership).await
    }
}

impl Shared {
    async fn serve(self: Arc<Self>, extras: Arc<Semaphore>) {
        let (mut connection, mut batch, mut slow_in_a_row) =
            (DedicatedConnection::new(self.options.clone()), Vec::new(), 0);
        connection.keep_alive().await;
        loop {
            match self.receive_batch(&mut batch).await {
                None => connection.keep_alive().await,
                Some(0) => return,
                Some(count) => {
                    let began = Instant::now();
                    self.process_batch(&mut connection, &mut batch).await;
                    slow_in_a_row = if began.elapsed() < SLOW_QUERY { 0 } else { SLOW_STREAK.min(slow_in_a_row + 1) };
                    self.is_latency_high.store(slow_in_a_row == SLOW_STREAK, Ordering::Relaxed);
                    if count > 1
                        && self.should_use_extras()
                        && let Ok(permit) = extras.clone().try_acquire_owned()
                    {
                        tokio::spawn(self.clone().serve_extra(permit));
                    }
                }
            }
        }
    }

    /// Serves batches on an extra connection while latency is high. It connects before it takes any request, so no
    /// request fails if the server has no connection left.
    async fn serve_extra(self: Arc<Self>, _permit: OwnedSemaphorePermit) {
        let (mut connection, mut batch) = (DedicatedConnection::new(self.options.clone()), Vec::new());
        let mut is_healthy = with_timeout(connection.get()).await.is_ok();
        while is_healthy && self.should_use_extras() && self.receive_batch(&mut batch).await > Some(0) {
            is_healthy = self.process_batch(&mut connection, &mut batch).await;
        }
        drop(connection);
        // The permit is kept a little longer, so that connections do not come and go with every batch.
        sleep(KEEP_ALIVE_INTERVAL).await;
    }

    fn should_use_extras(&self) -> bool {
        self.is_latency_high() && !self.pressure.is_high()
    }

    fn is_latency_high(&self) -> bool {
        self.is_latency_high.load(Ordering::Relaxed)
    }

    /// Fills `batch` and returns its size, which is zero once the queue is closed. Returns `None` after
    /// `KEEP_ALIVE_INTERVAL` with no request.
    async fn receive_batch(&self, batch: &mut Vec<Request>) -> Option<usize> {
        let limit = if self.is_latency_high() { HIGH_LATENCY_BATCH } else { LOW_LATENCY_BATCH };
        timeout(KEEP_ALIVE_INTERVAL, async { self.receiver.lock().await.recv_many(batch, limit).await }).await.ok()
    }

    /// Returns whether the query succeeded.
    async fn process_batch(&self, connection: &mut DedicatedConnection, batch: &mut Vec<Request>) -> bool {
        batch.retain(|(_, reply)| !reply.is_closed());
        let ids: Vec<&str> = batch.iter().map(|(id, _)| &**id).collect();
        let found =
            with_timeout(self.find(connection, &ids)).await.inspect_err(|error| connection.discard_after(error));
        let found = found.map(Arc::new).map_err(Problem::from);
        for (_, reply) in batch.drain(..) {
            let _ = reply.send(found.clone());
        }
        found.is_ok()
    }

    async fn find(&self, connection: &mut DedicatedConnection, ids: &[&str]) -> Result<Found, StoreError> {
        let loaded = load_or_reconnect(connection, || sqlx::query(self.sql).bind(ids)).await?;
        let by_id = |row: PgRow| Ok((TicketId::unchecked(row.try_get(0)?), row));
        let rows = loaded.rows.into_iter().map(by_id).collect::<sqlx::Result<_>>()?;
        Ok(Found { rows, settings: self.settings_cache.at(loaded.settings_revision).await? })
    }
}
