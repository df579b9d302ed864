//! Polls a connector's tickets in its helpdesk. Urgent polls, for tickets known to be out of sync, start at once;
//! routine ones run at a slow, even rate. This runs only on the replica that holds the connector's lease.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{
    task::JoinSet,
    time::{Instant, sleep},
};

use crate::{domain::target::Target, service::Service};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const MAX_CONCURRENT_POLLS: usize = 8;

/// A lock for each ticket. The worker and the watcher share these locks, or both could write the same note.
#[derive(Clone, Default)]
pub struct TicketLocks(Arc<Mutex<HashSet<String>>>);

/// Unlocks the ticket when dropped.
pub struct TicketGuard(TicketLocks, String);

impl TicketLocks {
    fn try_lock(&self, id: &str) -> Option<TicketGuard> {
        self.0.lock().unwrap().insert(id.into()).then(|| TicketGuard(self.clone(), id.into()))
    }

    pub async fn lock(&self, id: &str) -> TicketGuard {
        loop {
            match self.try_lock(id) {
                Some(guard) => return guard,
                None => sleep(Duration::from_millis(20)).await,
            }
        }
    }
}

impl Drop for TicketGuard {
    fn drop(&mut self) {
        self.0.0.lock().unwrap().remove(&self.1);
    }
}

pub async fn run(service: Arc<Service>, target: Arc<Target>, locks: TicketLocks) {
    let Some(interval) = target.connector().map(|connector| connector.settings.kind.poll_interval()) else {
        return;
    };
    let (mut polls, mut next_routine) = (JoinSet::new(), Instant::now());
    loop {
        sleep(POLL_INTERVAL).await;
        while polls.try_join_next().is_some() {}
        if service.is_rate_limited(target.id).await.unwrap_or(true) {
            continue;
        }
        // Polls in flight are still listed as due, so fetch enough rows to get past them.
        let routine = if Instant::now() >= next_routine { MAX_CONCURRENT_POLLS } else { 0 };
        for watch in service.due_watches(target.id, 2 * MAX_CONCURRENT_POLLS, routine).await.unwrap_or_default() {
            let may_start = polls.len() < MAX_CONCURRENT_POLLS && (watch.is_urgent || Instant::now() >= next_routine);
            let Some(guard) = may_start.then(|| locks.try_lock(&watch.ticket_id)).flatten() else { continue };
            if !watch.is_urgent {
                next_routine = Instant::now() + interval;
            }
            let (service, target) = (service.clone(), target.clone());
            polls.spawn(async move { (service.follow_watch(&target, watch).await, drop(guard)) });
        }
    }
}
