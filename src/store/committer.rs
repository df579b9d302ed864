//! The one write path. A writer takes whatever commands are queued, loads their tickets in one query,
//! decides each in order, and writes it all in one statement. Callers are answered after the commit.
//!
//! The statement fails as a whole if another replica wrote one of the tickets first. The rest of the batch is then
//! retried without that ticket. For a few seconds the ticket's commands go to the locking writer, which locks rows
//! before it loads them and so cannot lose that race.

use std::{
    collections::HashMap,
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use chrono::TimeDelta;
use futures_util::FutureExt;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use sqlx::{
    Postgres, Row,
    postgres::{PgArguments, PgConnectOptions},
    query::Query,
};
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};

use super::{
    Settings, SettingsCache, StoreError, WallClock,
    batch::Batch,
    connection::{DedicatedConnection, KEEP_ALIVE_INTERVAL},
    feed::Feed,
    readiness::Readiness,
    requests::{QUEUE_CAPACITY, Reply, send_request},
    tickets::{Loaded, TICKETS_TO_WRITE, load, load_or_reconnect, read_ticket},
    timeouts::with_timeout,
};
use crate::domain::{
    DateTime,
    ids::{Digest, TicketId},
    problem::Problem,
    ticket::{Accepted, ActionKind, Command, Ticket},
};

const MAX_BATCH_SIZE: usize = 256;
/// The number of optimistic writers. A hash of the ticket id picks one, so they never conflict with each other. While
/// one waits for the disk, the other prepares its batch.
const WRITERS: usize = 2;
const MAX_RETRIES: usize = 2;
/// After this many batches in a row of handoffs for new tickets, a writer assumes that the next are new too and skips
/// the load. The threshold is high because a wrong guess wastes a write.
const SKIP_LOAD_AFTER: u32 = 16;
/// How long a ticket's commands go to the locking writer after a conflict.
const CONTENDED_FOR: Duration = Duration::from_secs(5);
/// The locking writer's pause between batches. Commands for a busy ticket gather into one commit meanwhile, and other
/// replicas get a turn at the row locks.
const CONTENDED_PAUSE: Duration = Duration::from_millis(10);

pub struct Committed {
    pub accepted: Accepted,
    pub ticket: Arc<Ticket>,
    pub settings: Arc<Settings>,
    pub now: DateTime,
    /// The database's time when the ticket was loaded.
    pub database_now: DateTime,
}

type Request = (Arc<Command>, Reply<Committed>);
type Answers = Vec<Result<Committed, Problem>>;

pub struct Committer {
    queues: Vec<mpsc::Sender<Request>>,
    contended: Arc<Contended>,
    writer: Arc<Writer>,
}

/// The tickets that recently had a write conflict with another replica, and the locking writer's queue.
struct Contended {
    since: Mutex<HashMap<TicketId, Instant>>,
    queue: mpsc::Sender<Request>,
}

/// What the writers' tasks share.
pub(super) struct Writer {
    pub settings_cache: Arc<SettingsCache>,
    pub clock: WallClock,
    pub idle_after: TimeDelta,
    pub feed: Arc<Feed>,
    pub readiness: Arc<Readiness>,
    pub batch_sizes: Histogram,
}

/// The state of an optimistic writer, which takes no row locks before it loads tickets.
struct Optimistic {
    contended: Arc<Contended>,
    /// How many batches in a row were handoffs of tickets that were not stored yet.
    new_ticket_streak: u32,
}

pub(super) fn batch_sizes() -> Histogram {
    Histogram::new(exponential_buckets(1.0, 2.0, MAX_BATCH_SIZE.ilog2() as u16 + 1))
}

impl Committer {
    pub(super) fn spawn(options: &PgConnectOptions, writer: Writer) -> Self {
        let (writer, (queue, receiver)) = (Arc::new(writer), mpsc::channel(QUEUE_CAPACITY));
        tokio::spawn(writer.clone().serve_contended(receiver));
        let contended = Arc::new(Contended { since: Mutex::default(), queue });
        let start_writer = |_| {
            let (queue, receiver) = mpsc::channel(QUEUE_CAPACITY);
            tokio::spawn(writer.clone().serve(DedicatedConnection::new(options.clone()), receiver, contended.clone()));
            queue
        };
        Self { queues: (0..WRITERS).map(start_writer).collect(), contended, writer }
    }

    pub async fn submit(&self, command: Arc<Command>) -> Result<Committed, Problem> {
        let Some(id) = &command.ticket_id else { return send_request(&self.queues[0], command).await };
        let queue = &self.queues[xxhash_rust::xxh3::xxh3_64(id.as_bytes()) as usize % self.queues.len()];
        send_request(if self.contended.contains(id) { &self.contended.queue } else { queue }, command).await
    }

    pub fn batch_sizes(&self) -> Histogram {
        self.writer.batch_sizes.clone()
    }

    pub(super) fn is_running(&self) -> bool {
        !self.queues.iter().chain([&self.contended.queue]).any(mpsc::Sender::is_closed)
    }
}

impl Contended {
    fn contains(&self, id: &TicketId) -> bool {
        self.since.lock().unwrap().get(id).is_some_and(|since| since.elapsed() < CONTENDED_FOR)
    }

    /// Marks the requests' tickets as contended, and passes the requests to the locking writer.
    fn reroute(&self, requests: impl Iterator<Item = Request>) {
        let mut since = self.since.lock().unwrap();
        since.retain(|_, since| since.elapsed() < CONTENDED_FOR);
        for request in requests {
            since.extend(request.0.ticket_id.clone().map(|id| (id, Instant::now())));
            if let Err(full) = self.queue.try_send(request) {
                let _ = full.into_inner().1.send(Err(Problem::unavailable("handoffd is overloaded.")));
            }
        }
    }
}

fn load_query<'q>(commands: impl Iterator<Item = &'q Command> + Clone) -> Query<'q, Postgres, PgArguments> {
    let (keyed_tickets, keys): (Vec<&str>, Vec<_>) =
        commands.clone().filter_map(|command| Some((command.ticket_id.as_deref()?, command.idempotency_key?))).unzip();
    sqlx::query(TICKETS_TO_WRITE).bind(ticket_ids(commands)).bind(keyed_tickets).bind(keys)
}

fn ticket_ids<'c>(commands: impl Iterator<Item = &'c Command>) -> Vec<&'c str> {
    commands.filter_map(|command| command.ticket_id.as_deref()).collect()
}

fn commands(requests: &[Request]) -> impl Iterator<Item = &Command> + Clone {
    requests.iter().map(|(command, _)| &**command)
}

fn revisions(loaded: &Loaded) -> sqlx::Result<HashMap<&str, i64>> {
    loaded.rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
}

/// Fills `requests` from the queue, or leaves it empty after `KEEP_ALIVE_INTERVAL`. Returns false once the queue is
/// closed.
async fn receive_batch(receiver: &mut mpsc::Receiver<Request>, requests: &mut Vec<Request>) -> bool {
    let is_open = timeout(KEEP_ALIVE_INTERVAL, receiver.recv_many(requests, MAX_BATCH_SIZE)).await != Ok(0);
    // Drop the requests whose callers have timed out or disconnected, since they may already be retrying.
    requests.retain(|(_, reply)| !reply.is_closed());
    is_open
}

impl Writer {
    async fn serve(
        self: Arc<Self>,
        mut connection: DedicatedConnection,
        mut receiver: mpsc::Receiver<Request>,
        contended: Arc<Contended>,
    ) {
        let (mut requests, mut optimistic) = (Vec::new(), Optimistic { contended, new_ticket_streak: 0 });
        connection.keep_alive().await;
        while receive_batch(&mut receiver, &mut requests).await {
            self.process_batch(&mut connection, &mut requests, Some(&mut optimistic)).await;
        }
    }

    /// Runs the locking writer. It is seldom needed, so it shares its connection with the readiness probe.
    async fn serve_contended(self: Arc<Self>, mut receiver: mpsc::Receiver<Request>) {
        let mut requests = Vec::new();
        self.readiness.connection.lock().await.keep_alive().await;
        while receive_batch(&mut receiver, &mut requests).await {
            self.process_batch(&mut *self.readiness.connection.lock().await, &mut requests, None).await;
            sleep(CONTENDED_PAUSE).await;
        }
    }

    /// Commits a batch and answers its callers, which empties `requests`. If `optimistic` is `None`, the tickets' rows
    /// are locked first.
    async fn process_batch(
        &self,
        connection: &mut DedicatedConnection,
        requests: &mut Vec<Request>,
        mut optimistic: Option<&mut Optimistic>,
    ) {
        if requests.is_empty() {
            return connection.keep_alive().await;
        }
        self.batch_sizes.observe(requests.len() as f64);
        let commit = async {
            connection.check_standby().await?;
            match optimistic.as_deref_mut() {
                Some(optimistic) => self.commit_optimistic(connection, requests, optimistic).await,
                None => self.commit_locked(connection, requests).await,
            }
        };
        let outcome = AssertUnwindSafe(with_timeout(commit)).catch_unwind().await.unwrap_or(Err(StoreError::Panicked));
        let answers = match outcome.inspect_err(|error| connection.discard_after(error)) {
            Ok(answers) => answers,
            // Retry the commands one at a time, so that one bad command does not fail the others.
            Err(error) if !error.is_outage() && requests.len() > 1 => {
                for request in requests.drain(..) {
                    Box::pin(self.process_batch(connection, &mut vec![request], optimistic.as_deref_mut())).await;
                }
                return;
            }
            Err(error) => {
                self.readiness.record_failure(&error);
                std::iter::repeat_n(Problem::from(error), requests.len()).map(Err).collect()
            }
        };
        for ((_, reply), answer) in requests.drain(..).zip(answers) {
            let _ = reply.send(answer);
        }
    }

    /// Commits without locking first. Requests whose tickets conflict are removed from `requests` and passed to the
    /// locking writer; the answers are for the requests that remain.
    async fn commit_optimistic(
        &self,
        connection: &mut DedicatedConnection,
        requests: &mut Vec<Request>,
        Optimistic { contended, new_ticket_streak }: &mut Optimistic,
    ) -> Result<Answers, StoreError> {
        let only_handoffs = commands(requests).all(|command| command.kind() == ActionKind::Handoff);
        if only_handoffs
            && *new_ticket_streak >= SKIP_LOAD_AFTER
            && let Some(answers) = self.write_as_new(connection, requests).await
        {
            return Ok(answers);
        }
        let mut loaded = load_or_reconnect(connection, || load_query(commands(requests))).await?;
        if only_handoffs {
            *new_ticket_streak = if loaded.rows.is_empty() { new_ticket_streak.saturating_add(1) } else { 0 };
        }
        for _ in 0..=MAX_RETRIES {
            match self.decide_and_write(connection, &loaded, requests).await {
                Err(error) if error.is_conflict() => {}
                outcome => return outcome,
            }
            let reloaded = load(connection.get().await?, load_query(commands(requests))).await?;
            let (before, after) = (revisions(&loaded)?, revisions(&reloaded)?);
            let has_changed = |(command, _): &mut Request| {
                command.ticket_id.as_deref().is_some_and(|id| before.get(id) != after.get(id))
            };
            contended.reroute(requests.extract_if(.., has_changed));
            loaded = reloaded;
        }
        contended.reroute(requests.drain(..));
        Ok(Vec::new())
    }

    /// Writes the batch without a load, assuming that none of its tickets is stored yet. Only the insert checks that,
    /// so any refusal or error returns `None`, and the caller falls back to the usual path. If the write did commit
    /// despite an error, that path sees the handoffs as replays.
    async fn write_as_new(&self, connection: &mut DedicatedConnection, requests: &[Request]) -> Option<Answers> {
        let times = (self.clock.now(), self.clock.database_now());
        let mut batch = Batch::new(Vec::new(), HashMap::new(), self.settings_cache.cached(), times, self.idle_after);
        let answers = commands(requests).map(|command| batch.decide(command).ok().map(Ok)).collect::<Option<_>>()?;
        self.write(connection, &batch).await.ok().map(|()| answers)
    }

    /// Locks the tickets' rows, then loads, decides and commits. Another replica can still insert the same new ticket
    /// or idempotency key first. The retry then sees that row, so the same conflict cannot recur.
    async fn commit_locked(
        &self,
        connection: &mut DedicatedConnection,
        requests: &[Request],
    ) -> Result<Answers, StoreError> {
        let ids = ticket_ids(commands(requests));
        loop {
            sqlx::raw_sql("begin; select lock_settings(false)").execute(connection.get().await?).await?;
            let lock = sqlx::query("select from tickets where id = any($1) order by id for no key update");
            lock.bind(&ids).execute(connection.get().await?).await?;
            let loaded = load(connection.get().await?, load_query(commands(requests))).await?;
            match self.decide_and_write(connection, &loaded, requests).await {
                Err(error) if error.is_conflict() => {
                    sqlx::raw_sql("rollback").execute(connection.get().await?).await?;
                }
                outcome => {
                    let answers = outcome?;
                    sqlx::raw_sql("commit").execute(connection.get().await?).await?;
                    self.feed.record_write();
                    return Ok(answers);
                }
            }
        }
    }

    async fn decide_and_write(
        &self,
        connection: &mut DedicatedConnection,
        loaded: &Loaded,
        requests: &[Request],
    ) -> Result<Answers, StoreError> {
        let mut batch = self.new_batch(loaded).await?;
        let answers = commands(requests).map(|command| batch.decide(command)).collect();
        self.write(connection, &batch).await.map(|()| answers)
    }

    async fn write(&self, connection: &mut DedicatedConnection, batch: &Batch) -> Result<(), StoreError> {
        if batch.changes().write(connection.get().await?, &self.settings_cache.cipher).await? {
            self.readiness.record_success();
            self.feed.record_write();
        }
        Ok(())
    }

    async fn new_batch(&self, loaded: &Loaded) -> Result<Batch, StoreError> {
        // Columns 7 and 8 are the two that `TICKETS_TO_WRITE` adds: the time, and the used idempotency keys.
        let database_now = self.clock.record_database_time(loaded.header.try_get(7)?);
        let keys: Vec<Digest> = loaded.header.try_get(8)?;
        let used_keys = keys.as_chunks().0.iter().map(|[key, fingerprint]| (*key, *fingerprint)).collect();
        let tickets = loaded.rows.iter().map(read_ticket).collect::<Result<_, _>>()?;
        let settings = self.settings_cache.at(loaded.settings_revision).await?;
        Ok(Batch::new(tickets, used_keys, settings, (self.clock.now(), database_now), self.idle_after))
    }
}

impl super::Store {
    /// What a command would do now. Nothing is written.
    pub async fn dry_run(&self, command: &Command) -> Result<Committed, Problem> {
        let batch = async {
            let loaded = load(&mut *self.pool.acquire().await?, load_query([command].into_iter())).await?;
            self.committer.writer.new_batch(&loaded).await
        };
        // Boxed, because this large future would otherwise enlarge the future of every real handoff too.
        with_timeout(Box::pin(batch)).await?.decide(command)
    }
}
