//! One target's delivery worker. It holds a lease, reads ahead in the feed, and keeps a few deliveries in flight. The
//! stored position moves past an event only when its outcome is stored too, so a crash can repeat a delivery but never
//! loses one.

use std::{
    collections::{BTreeSet, HashSet},
    panic::AssertUnwindSafe,
    sync::Arc,
    time::Duration,
};

use futures_util::FutureExt;
use tokio::{
    sync::watch,
    task::JoinSet,
    time::{Instant, sleep_until},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use uuid::Uuid;

use super::{
    SHUTDOWN_GRACE,
    backlog::Backlog,
    dispatcher::{Dispatcher, FeedStep, InboxHandle},
    watcher::{self, TicketLocks},
};
use crate::{
    domain::{
        DateTime,
        event_type::EventType,
        ids::TicketId,
        problem::Problem,
        target::{Channel, SubscriptionKind, Target, retry_delay},
        view::EventView,
    },
    outbound::{CallError, RetryPolicy},
    service::{FailedTry, FeedPosition, HeldTarget, PendingDelivery, Progress, Service},
};

/// How often the worker stores its progress and loads due retries.
const REPORT_INTERVAL: Duration = Duration::from_millis(250);
/// The worker reads ahead until it has events of this many tickets, or `MAX_WAITING` events. This is also the page
/// size of its queries.
const READ_AHEAD: usize = 500;
const MAX_WAITING: usize = 100_000;
/// A circuit breaker. After this many failures in a row the target counts as dead, and gets one try for each
/// `REPORT_INTERVAL` until one succeeds. Its backlog waits in the feed, where it costs nothing.
const DEAD_AFTER_FAILURES: u32 = 32;

/// A worker's channels to the loop that holds this replica's leases.
pub struct LeaseLink {
    pub replica: Uuid,
    pub lease: watch::Receiver<HeldTarget>,
    /// The position after events that were only skipped. The loop stores it, with those of the other workers.
    pub skipped_to: watch::Sender<FeedPosition>,
    pub stop: CancellationToken,
}

/// Ends when it is stopped, the lease is lost, the database fails, or a failover loses events. The next worker starts
/// from the stored position.
pub async fn run(service: Arc<Service>, dispatcher: Arc<Dispatcher>, target: Target, link: LeaseLink) {
    let sender = Sender { service, target: Arc::new(target), locks: TicketLocks::default() };
    // The error was logged when it became a `Problem`.
    let _ = Worker::work(sender, &dispatcher, link).await;
}

#[derive(Clone)]
struct Sender {
    service: Arc<Service>,
    target: Arc<Target>,
    locks: TicketLocks,
}

impl Sender {
    /// How many deliveries may be in flight at once. Slack and the helpdesks have low rate limits.
    fn concurrency(&self) -> usize {
        match &self.target.channel {
            Channel::Subscription(to) if to.kind == SubscriptionKind::Slack => 1,
            Channel::Subscription(_) => 32,
            Channel::Connector(_) => 8,
        }
    }

    /// A panic fails this one delivery. If it ended the worker, the event would block the target for ever.
    async fn try_once(&self, pending: &PendingDelivery, event: Option<EventView>) -> Result<(), CallError> {
        let outcome = AssertUnwindSafe(self.send(pending, event)).catch_unwind().await;
        outcome.unwrap_or_else(|_| Err(CallError::new(RetryPolicy::Retry, "an internal error; see the log")))
    }

    async fn send(&self, pending: &PendingDelivery, event: Option<EventView>) -> Result<(), CallError> {
        use EventType::{CustomerWrote, MessageRecorded, Opened};
        if let Some((to, event)) = self.target.subscription().zip(event) {
            return self.service.post_event(to, &event).await;
        }
        let _guard = self.locks.lock(&pending.ticket_id).await;
        let needs_sync = !matches!(pending.r#type.parse(), Ok(Opened | MessageRecorded | CustomerWrote));
        self.service.follow_event(&self.target, &TicketId::unchecked(&pending.ticket_id), needs_sync).await
    }
}

struct Worker {
    sender: Sender,
    replica: Uuid,
    /// The feed has been read into `waiting` up to this position.
    read_to: i64,
    inbox: InboxHandle,
    skipped_to: watch::Sender<FeedPosition>,
    waiting: Backlog,
    running: JoinSet<(PendingDelivery, Result<(), CallError>)>,
    /// The feed positions of the first tries that are waiting or in flight.
    first_tries: BTreeSet<i64>,
    /// The feed positions of the retries that are waiting or in flight.
    retries: HashSet<i64>,
    progress: Progress,
    /// Whether a delivery has ended since the last report.
    has_outcomes: bool,
    disabled: bool,
    paused_until: Option<DateTime>,
    failures_in_a_row: u32,
    failed_at: Instant,
}

impl Worker {
    async fn work(sender: Sender, dispatcher: &Arc<Dispatcher>, link: LeaseLink) -> Result<(), Problem> {
        let LeaseLink { replica, lease: held, skipped_to, stop } = link;
        let heads = sender.service.watch_feed();
        let head = sender.service.feed_head().await?;
        let Some(lease) = sender.service.report_progress(sender.target.id, replica, &Progress::default()).await? else {
            return Ok(());
        };
        // If the stored position is past the head, a failover could lose the events between them unnoticed. End now; a
        // later worker will see a newer head.
        if lease.position > head.mark.position {
            return Ok(());
        }
        let watch = watcher::run(sender.service.clone(), sender.target.clone(), sender.locks.clone());
        let watcher = sender.target.connector().map(|_| AbortOnDropHandle::new(tokio::spawn(watch)));
        let mut worker = Self {
            replica,
            read_to: lease.position,
            inbox: dispatcher.add_inbox(sender.target.clone(), head),
            skipped_to,
            waiting: Backlog::default(),
            running: JoinSet::new(),
            first_tries: BTreeSet::new(),
            retries: HashSet::new(),
            progress: Progress::default(),
            has_outcomes: false,
            disabled: lease.disabled,
            failures_in_a_row: 0,
            paused_until: lease.paused_until,
            failed_at: Instant::now(),
            sender,
        };
        let mut next_report = Instant::now();
        // The watcher ends only by a panic. The next worker then starts a new one.
        while !stop.is_cancelled() && !watcher.as_ref().is_some_and(AbortOnDropHandle::is_finished) {
            if Instant::now() >= next_report {
                // The polled lease may be older than this worker's last report, so a difference only forces a report,
                // which returns the current state.
                let held = *held.borrow();
                let may_have_changed = (held.disabled, held.paused_until) != (worker.disabled, worker.paused_until);
                if !worker.report(may_have_changed).await? {
                    return Ok(());
                }
                if held.has_due_retries {
                    worker.load_retries().await?;
                }
                next_report = Instant::now() + REPORT_INTERVAL;
            }
            if heads.borrow().generation != head.generation {
                return Ok(());
            }
            // `|` does not short-circuit, so both steps always run.
            if worker.read_ahead().await? | worker.start_tries(&stop).await? {
                continue;
            }
            tokio::select! {
                Some(ended) = worker.running.join_next() => worker.record_outcomes(ended)?,
                () = worker.inbox.wait_for_events(), if worker.has_room() => {}
                () = sleep_until(next_report) => {}
            }
        }
        let deadline = Instant::now() + SHUTDOWN_GRACE;
        while let Ok(Some(ended)) = tokio::time::timeout_at(deadline, worker.running.join_next()).await {
            worker.record_outcomes(ended)?;
        }
        worker.progress.release = true;
        worker.report(true).await.map(drop)
    }

    /// Stores the progress, if a delivery has ended or `force` is set. Returns false if the lease was found to be lost.
    async fn report(&mut self, force: bool) -> Result<bool, Problem> {
        let position = self.first_tries.first().map_or(self.read_to, |first| first - 1);
        let feed = FeedPosition { position, seen_head: self.inbox.head.mark };
        if !std::mem::take(&mut self.has_outcomes) && !force {
            self.skipped_to.send_replace(feed);
            return Ok(true);
        }
        let progress = Progress { feed, ..std::mem::take(&mut self.progress) };
        let Some(lease) = self.sender.service.report_progress(self.sender.target.id, self.replica, &progress).await?
        else {
            return Ok(false);
        };
        (self.disabled, self.paused_until) = (lease.disabled, lease.paused_until);
        Ok(true)
    }

    async fn load_retries(&mut self) -> Result<(), Problem> {
        if self.retries.len() < READ_AHEAD / 2 && !self.disabled {
            for due in self.sender.service.due_retries(self.sender.target.id, READ_AHEAD).await? {
                // Skip retries past `read_to`. If one succeeded now, the feed scan would deliver it again as new.
                if due.position <= self.read_to && self.retries.insert(due.position) {
                    self.waiting.push(due);
                }
            }
        }
        Ok(())
    }

    /// Returns whether it read anything.
    async fn read_ahead(&mut self) -> Result<bool, Problem> {
        if !self.has_room() {
            return Ok(false);
        }
        let (found, up_to) = match self.inbox.next_step(self.read_to) {
            None => return Ok(false),
            Some(FeedStep::Take { deliveries, read_to }) => (deliveries, read_to),
            Some(FeedStep::ReadUpTo(position)) => {
                let up_to = position.min(self.read_to + READ_AHEAD as i64);
                (self.sender.service.new_deliveries(&self.sender.target, self.read_to, up_to).await?, up_to)
            }
        };
        self.first_tries.extend(found.iter().map(|pending| pending.position));
        found.into_iter().for_each(|pending| self.waiting.push(pending));
        self.read_to = up_to;
        Ok(true)
    }

    fn has_room(&self) -> bool {
        self.waiting.ticket_count() < READ_AHEAD + self.retries.len() && self.first_tries.len() < MAX_WAITING
    }

    fn is_dead(&self) -> bool {
        self.failures_in_a_row >= DEAD_AFTER_FAILURES
    }

    /// How many deliveries may be in flight now.
    fn concurrency(&self) -> usize {
        if self.disabled || self.paused_until > Some(self.sender.service.now()) {
            0
        } else if self.is_dead() {
            usize::from(self.failed_at.elapsed() >= REPORT_INTERVAL)
        } else {
            self.sender.concurrency()
        }
    }

    /// A dead target gets first tries before retries, because it may be rejecting only the old events.
    fn take_next(&mut self) -> Option<PendingDelivery> {
        let is_dead = self.is_dead();
        self.waiting.take(|next| !is_dead || self.first_tries.contains(&next.position))
    }

    /// Starts as many deliveries as the concurrency limit allows. Returns whether it took any from `waiting`.
    async fn start_tries(&mut self, stop: &CancellationToken) -> Result<bool, Problem> {
        let (concurrency, mut starting) = (self.concurrency(), Vec::new());
        while self.running.len() + starting.len() < concurrency
            && let Some(pending) = self.take_next()
        {
            starting.push(pending);
        }
        if starting.is_empty() {
            return Ok(false);
        }
        // Load the events just before sending, so that a later erasure or access restriction applies to them.
        let positions: Vec<_> = starting.iter().map(|pending| pending.position).collect();
        let mut events = self.sender.service.events_for(&self.sender.target, &positions).await?;
        // Loading the events refreshed the settings cache. If the target changed, restart the worker before sending.
        if self.sender.service.cached_settings().targets.get(&self.sender.target.id) != Some(&*self.sender.target) {
            stop.cancel();
            return Ok(true);
        }
        for pending in starting {
            let (event, sender) = (events.remove(&pending.position), self.sender.clone());
            // Skip an event that the target may not see. A connector needs no event, since it syncs the ticket's state.
            if event.is_none() && sender.target.connector().is_none() {
                self.finish(&pending, None);
                continue;
            }
            self.running.spawn(async move {
                let outcome = sender.try_once(&pending, event).await;
                (pending, outcome)
            });
        }
        Ok(true)
    }

    /// Records the outcome of `first`, and of every other delivery that has already ended.
    fn record_outcomes(
        &mut self,
        first: Result<(PendingDelivery, Result<(), CallError>), tokio::task::JoinError>,
    ) -> Result<(), Problem> {
        let mut next = Some(first);
        while let Some(ended) = next {
            let (pending, outcome) = ended.map_err(|_| Problem::internal())?;
            self.failures_in_a_row = if outcome.is_ok() { 0 } else { self.failures_in_a_row + 1 };
            let failure = outcome.err().map(|failure| self.handle_failure(&pending, failure));
            self.finish(&pending, failure);
            next = self.running.try_join_next();
        }
        Ok(())
    }

    /// Pauses or disables the target if the error calls for that, and schedules the retry, if any.
    fn handle_failure(&mut self, pending: &PendingDelivery, error: CallError) -> FailedTry {
        let pause = error.rate_limit_pause();
        let CallError { reason, answer, policy, retry_after } = error;
        let (now, failures) = (self.sender.service.now(), pending.failures + 1);
        tracing::warn!(target_id = %self.sender.target.id, position = pending.position, failures, reason, "delivery failed");
        self.failed_at = Instant::now();
        if let Some(pause) = pause {
            self.paused_until = self.paused_until.max(Some(now + pause));
            self.progress.pause_until = self.paused_until;
        }
        self.progress.disable |= policy == RetryPolicy::Disable;
        self.disabled |= self.progress.disable;
        let delay = retry_delay(failures.unsigned_abs(), retry_after, rand::random());
        let will_retry = !matches!(policy, RetryPolicy::Permanent | RetryPolicy::Disable);
        FailedTry {
            position: pending.position,
            failures,
            retry_at: delay.filter(|_| will_retry).map(|delay| now + delay),
            reason,
            answer,
        }
    }

    /// Unblocks the ticket's next delivery, and adds this one's outcome to the next progress report.
    fn finish(&mut self, pending: &PendingDelivery, failure: Option<FailedTry>) {
        self.waiting.finish(&pending.ticket_id);
        self.first_tries.remove(&pending.position);
        self.has_outcomes = true;
        let was_retry = self.retries.remove(&pending.position);
        match failure {
            Some(failure) => self.progress.failures.push(failure),
            None if was_retry => self.progress.recovered.push(pending.position),
            None => {}
        }
    }
}
