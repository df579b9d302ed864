//! One function per operation: authorise, decide, commit. Every way in calls these, so no rule lives
//! in a handler.

mod audit;
mod background;
mod choices;
mod connectors;
mod deliveries;
mod desks;
mod erasures;
mod evaluations;
mod feed;
mod helpdesks;
mod keys;
mod lists;
mod lookups;
mod metrics;
mod offload;
mod paging;
mod relay;
mod reply_health;
mod score_events;
mod scorecard;
mod search;
mod sessions;
mod setup;
mod subscriptions;
mod targets;
mod tickets;
mod timeline;

use std::sync::Arc;

pub use audit::AuditFilter;
pub use choices::Choices;
pub use connectors::ConnectorView;
pub use deliveries::{Delivery, DeliveryFilter, TargetHealth};
pub use desks::DeskPlan;
pub use erasures::{Erased, Erasure};
pub use feed::FeedFilter;
pub use keys::{KeyAnswer, KeyListing, NewKey};
pub use lists::TicketFilter;
pub use paging::{Page, Paging};
pub use score_events::{Figure, FigureFilter};
pub use scorecard::ScoreFilter;
pub use sessions::{SESSION_LENGTH, random_token};
pub use subscriptions::SubscriptionView;
pub use targets::{Collection, TestResult};
pub use tickets::{TicketOrGate, Written};
pub use timeline::Timeline;
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;

pub use crate::store::{
    EventHeader, FailedTry, FeedHead, FeedPosition, HeldTarget, Lease, PendingDelivery, Progress, Sort, Watch, timeouts,
};
use crate::{
    domain::{
        DateTime,
        desk::url_segment,
        ids::TicketId,
        key::{Caller, KeyHash, Role, hash_key},
        listing,
        problem::Problem,
    },
    metrics::Metrics,
    outbound::Outbound,
    store::Store,
    supervisor::Supervisor,
};

pub struct Service {
    store: Store,
    outbound: Outbound,
    /// Tickets on which this replica has just queued a reply.
    queued_replies: broadcast::Sender<TicketId>,
    /// The admin key from the environment. It is never stored, so removing the setting revokes it.
    configured_admin: Option<(KeyHash, Arc<Caller>)>,
    public_url: String,
    public_origin: String,
    pub(crate) metrics: Metrics,
    pub(crate) supervisor: Supervisor,
    /// Cancelled when the process begins to shut down.
    pub stopping: CancellationToken,
}

fn format_origin(url: &str) -> Option<String> {
    let url = url::Url::parse(url).ok()?;
    Some(format!("{}://{}:{}", url.scheme(), url.host_str()?, url.port_or_known_default()?))
}

impl Service {
    pub fn new(store: Store, outbound: Outbound, admin_key: Option<&str>, public_url: &str) -> Self {
        let admin = Caller { id: uuid::Uuid::nil(), name: "admin".into(), role: Role::Admin, desks: Vec::new() };
        Self {
            store,
            outbound,
            queued_replies: broadcast::Sender::new(4_096),
            configured_admin: admin_key.map(|key| (hash_key(key), Arc::new(admin))),
            public_url: public_url.trim_end_matches('/').into(),
            public_origin: format_origin(public_url).unwrap_or_default(),
            metrics: Metrics::default(),
            supervisor: Supervisor::default(),
            stopping: CancellationToken::new(),
        }
    }

    pub fn now(&self) -> DateTime {
        self.store.clock.now()
    }

    pub fn ticket_link(&self, ticket_id: &str) -> String {
        format!("{}/desk/tickets/{}", self.public_url, url_segment(ticket_id))
    }

    /// The origin of `HANDOFFD_PUBLIC_URL`, with its port spelled out.
    pub fn public_origin(&self) -> &str {
        &self.public_origin
    }

    pub async fn check_ready(&self) -> Result<(), Problem> {
        if self.stopping.is_cancelled() {
            return Err(Problem::unavailable("handoffd is shutting down."));
        }
        // A failing background task does not count here, since this replica can still serve requests.
        self.check_store_tasks()?;
        self.store.check_writable().await?;
        // A replica that cannot decrypt the targets can serve nothing.
        Ok(self.store.settings_cache.recent().await.map(drop)?)
    }

    pub fn check_alive(&self) -> Result<(), Problem> {
        self.check_store_tasks()?;
        match &self.supervisor.list_failing_tasks()[..] {
            [] => Ok(()),
            names => Err(Problem::unavailable(&format!("These background tasks keep panicking: {}.", listing(names)))),
        }
    }

    fn check_store_tasks(&self) -> Result<(), Problem> {
        match self.store.is_running() {
            true => Ok(()),
            false => Err(Problem::unavailable("A task that handoffd needs has stopped. Restart it.")),
        }
    }
}
