//! Runs the background tasks, each under a name, and restarts one that panics.

use std::{
    collections::BTreeSet,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::FutureExt;
use prometheus_client::{
    metrics::{counter::Counter, family::Family},
    registry::Registry,
};
use tokio::time::{sleep, timeout};
use tracing::Instrument;

const RESTART_DELAY: Duration = Duration::from_secs(1);
/// A task that has run for this long without a panic counts as recovered.
const RECOVERY_TIME: Duration = Duration::from_secs(5);
/// A task is failing once it has panicked this many times without recovering in between.
const MAX_CONSECUTIVE_PANICS: u32 = 3;

#[derive(Clone, Default)]
pub struct Supervisor {
    failing_tasks: Arc<Mutex<BTreeSet<&'static str>>>,
    panics: Family<[(&'static str, &'static str); 1], Counter>,
}

impl Supervisor {
    /// Runs the future that `start` makes, and makes a new one after each panic. Returns when one completes.
    pub async fn supervise<F: Future<Output = ()>>(self, name: &'static str, start: impl Fn() -> F) {
        let panics = self.panics.get_or_create_owned(&[("task", name)]);
        let mut consecutive_panics = 0;
        loop {
            let task = async { start().await }.instrument(tracing::info_span!("task", name));
            let mut task = pin!(AssertUnwindSafe(task).catch_unwind());
            let outcome = match timeout(RECOVERY_TIME, &mut task).await {
                Ok(outcome) => outcome,
                Err(_) => {
                    consecutive_panics = 0;
                    self.failing_tasks.lock().unwrap().remove(name);
                    task.await
                }
            };
            if outcome.is_ok() {
                return;
            }
            panics.inc();
            consecutive_panics += 1;
            tracing::error!(task = name, consecutive_panics, "background task panicked; restarting it");
            if consecutive_panics >= MAX_CONSECUTIVE_PANICS {
                self.failing_tasks.lock().unwrap().insert(name);
            }
            sleep(RESTART_DELAY).await;
        }
    }

    pub fn list_failing_tasks(&self) -> Vec<&'static str> {
        self.failing_tasks.lock().unwrap().iter().copied().collect()
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        registry.register("task_panics", "Panics of a background task", self.panics.clone());
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_task_is_restarted_and_counts_as_failing_only_while_it_keeps_panicking() {
        let (supervisor, start_count) = (Supervisor::default(), Arc::new(AtomicU32::new(0)));
        let counter = start_count.clone();
        tokio::spawn(supervisor.clone().supervise("timers", move || {
            assert!(counter.fetch_add(1, Ordering::Relaxed) >= MAX_CONSECUTIVE_PANICS, "an injected panic");
            std::future::pending()
        }));
        sleep(RESTART_DELAY / 2).await;
        assert!(supervisor.list_failing_tasks().is_empty());
        sleep(RESTART_DELAY * MAX_CONSECUTIVE_PANICS).await;
        assert_eq!(supervisor.list_failing_tasks(), ["timers"]);
        sleep(RECOVERY_TIME).await;
        assert!(supervisor.list_failing_tasks().is_empty());
        assert_eq!(start_count.load(Ordering::Relaxed), MAX_CONSECUTIVE_PANICS + 1);
    }
}
