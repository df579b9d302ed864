//! A scrape: this process's counts, and gauges read from the database. The gauges are made anew each
//! time, so a deleted target or an outage leaves no stale series.

use prometheus_client::{
    encoding::text::encode,
    metrics::{
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};

use super::{Service, TargetHealth};
use crate::domain::{
    key::{Audience, hash_key},
    problem::{Code, Problem},
};

type Labels = Vec<(&'static str, String)>;

impl Service {
    /// Checks the key itself. Metrics matter most during an outage, so this operation alone falls back to
    /// the cached keys when the database is down.
    pub async fn scrape(&self, secret: &str) -> Result<String, Problem> {
        let (caller, reachable) = match self.holder_of(hash_key(secret)).await {
            Err(outage) if outage.code == Code::Unavailable => {
                (self.recognise(hash_key(secret), &self.store.settings_cache.cached()).map_err(|_| outage)?, false)
            }
            checked => (checked?, true),
        };
        caller.require(Audience::Scrapers)?;

        let mut registry = Registry::with_prefix("handoffd");
        self.metrics.register(&mut registry);
        self.supervisor.register_metrics(&mut registry);
        registry.register("commit_batch_size", "Commands in one commit", self.store.committer.batch_sizes());
        let up = reachable && self.read_gauges(&mut registry).await.is_ok();
        registry.register("database_up", "Whether this scrape could read the database", ConstGauge::new(i64::from(up)));
        let mut text = String::new();
        encode(&mut text, &registry).expect("a string takes any text");
        Ok(text)
    }

    async fn read_gauges(&self, registry: &mut Registry) -> Result<(), Problem> {
        let deadlines = async { Ok(self.store.oldest_deadlines().await?) };
        let (deadlines, targets) = tokio::try_join!(deadlines, self.target_health())?;
        let depths = self.store.queue_depths().await.unwrap_or_default();

        let depths = depths
            .iter()
            .map(|(desk, status, depth)| (vec![("desk", desk.clone()), ("status", status.clone())], *depth));
        registry.register("queue_depth", "Open tickets", gauges(depths));
        let deadlines = deadlines.into_iter().map(|(desk, due_at)| (vec![("desk", desk)], due_at.timestamp()));
        let help = "The earliest deadline of an open ticket that is running or breached";
        registry.register("queue_oldest_deadline_timestamp_seconds", help, gauges(deadlines));

        let mut per_target = |name, help, value: &dyn Fn(&TargetHealth) -> i64| {
            let values = targets.iter().map(|(id, health)| (vec![("target", id.to_string())], value(health)));
            registry.register(name, help, gauges(values));
        };
        per_target("delivery_behind_events", "Events that the target has yet to look at", &|of| of.behind);
        per_target("delivery_retrying", "Deliveries that wait for another try", &|of| of.retrying);
        per_target("delivery_failed", "Deliveries whose tries are used up", &|of| of.failed);
        per_target("delivery_disabled", "Whether the target answered 410 Gone", &|of| of.disabled.into());
        per_target("replies_pending", "Relayed replies that have yet to be delivered", &|of| of.replies.pending);
        per_target("replies_failing", "Pending replies whose last attempt failed", &|of| of.replies.failing);
        per_target("replies_failed", "Replies that ended as message.failed in the last hour", &|of| of.replies.failed);
        let get_age =
            |of: &TargetHealth| of.replies.oldest_pending_at.map_or(0, |at| (self.now() - at).num_seconds().max(0));
        per_target("replies_oldest_pending_age_seconds", "How long the oldest pending reply has waited", &get_age);
        Ok(())
    }
}

fn gauges(values: impl Iterator<Item = (Labels, i64)>) -> Family<Labels, Gauge> {
    let family = Family::<Labels, Gauge>::default();
    for (labels, value) in values {
        family.get_or_create(&labels).set(value);
    }
    family
}
