//! The background loops that call webhooks, Slack and helpdesks. They only schedule; the operations are in `service`.
//!
//! Each target has a worker that follows the event feed with a cursor, so a handoff never waits for
//! a receiver and no target waits for another. Delivery is at least once.

mod backlog;
mod dispatcher;
mod relay;
mod watcher;
mod worker;

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{sync::watch, task::JoinHandle, time::Instant};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use uuid::Uuid;

use self::{dispatcher::Dispatcher, worker::LeaseLink};
use crate::{
    domain::target::Target,
    service::{FeedPosition, HeldTarget, Service},
};

const LEASE_POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How often the positions of the workers that have only skipped events are stored.
const POSITION_STORE_INTERVAL: Duration = Duration::from_millis(750);
/// How long a shutdown waits for the deliveries in flight, so that they are not sent again after the restart.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

/// Runs until the service stops.
pub async fn run(service: Arc<Service>) {
    let (supervisor, dispatcher) = (&service.supervisor, Arc::<Dispatcher>::default());
    tokio::join!(
        supervisor.clone().supervise("deliveries", || run_workers(&service, &dispatcher)),
        service.stopping.run_until_cancelled(supervisor.clone().supervise("dispatcher", || dispatcher.run(&service))),
        supervisor.clone().supervise("relay", || relay::run(service.clone())),
    );
}

struct RunningWorker {
    target: Target,
    lease: watch::Sender<HeldTarget>,
    skipped_to: watch::Receiver<FeedPosition>,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

impl RunningWorker {
    fn get_unstored_position(&self) -> Option<(Uuid, FeedPosition)> {
        let skipped_to = *self.skipped_to.borrow();
        (skipped_to.position > self.lease.borrow().position).then_some((self.target.id, skipped_to))
    }
}

/// Keeps a worker running for each target whose lease this replica holds. One query renews all the leases, so an idle
/// worker makes no queries of its own.
async fn run_workers(service: &Arc<Service>, dispatcher: &Arc<Dispatcher>) {
    let (replica, tasks, stopping) = (Uuid::now_v7(), TaskTracker::new(), service.stopping.child_token());
    // Stops the workers if this function panics.
    let _stop_workers = stopping.drop_guard_ref();
    let mut positions_stored_at = Instant::now();
    let mut workers: HashMap<Uuid, RunningWorker> = HashMap::new();
    loop {
        let has_targets = service.cached_settings().targets.values().any(Target::follows_feed);
        // If the query fails, the leases may expire and pass to another replica, so all the workers are stopped.
        let held = if has_targets { service.hold_leases(replica).await.unwrap_or_default() } else { Vec::new() };
        let held: HashMap<_, _> = held.into_iter().map(|lease| (lease.target_id, lease)).collect();
        let settings = service.cached_settings();
        // Stop each worker whose lease is lost or whose target changed. It stays in the map until it has ended, so that
        // its replacement never runs beside it.
        workers.retain(|id, running| {
            match held.get(id).filter(|_| settings.targets.get(id) == Some(&running.target)) {
                Some(lease) => drop(running.lease.send_replace(*lease)),
                None => running.stop.cancel(),
            }
            !running.task.is_finished()
        });
        for (target, lease) in held.values().filter_map(|lease| Some((settings.targets.get(&lease.target_id)?, lease)))
        {
            if target.follows_feed() && !workers.contains_key(&target.id) {
                let ((lease, lease_updates), stop) = (watch::channel(*lease), stopping.child_token());
                let (position_updates, skipped_to) = watch::channel(FeedPosition::default());
                let link =
                    LeaseLink { replica, lease: lease_updates, skipped_to: position_updates, stop: stop.clone() };
                let task = tasks.spawn(worker::run(service.clone(), dispatcher.clone(), target.clone(), link));
                workers.insert(target.id, RunningWorker { target: target.clone(), lease, skipped_to, stop, task });
            }
        }
        if positions_stored_at.elapsed() >= POSITION_STORE_INTERVAL {
            positions_stored_at = Instant::now();
            let positions: Vec<_> = workers.values().filter_map(RunningWorker::get_unstored_position).collect();
            // A failure was logged when it became a `Problem`, and the next round stores the positions.
            let _ = service.store_positions(replica, &positions).await;
        }
        if stopping.run_until_cancelled(tokio::time::sleep(LEASE_POLL_INTERVAL)).await.is_none() {
            tasks.close();
            return tasks.wait().await;
        }
    }
}
