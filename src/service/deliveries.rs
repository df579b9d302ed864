//! Delivering events: each target's position in the feed, a single try, a target's health, and resending.

use std::{collections::HashMap, sync::Arc};

use serde::Serialize;
use tokio::sync::watch;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{Collection, Page, Paging, Service, reply_health::ReplyHealth};
use crate::{
    domain::{
        DateTime,
        input::{Field, Object},
        key::Caller,
        problem::Problem,
        target::{Subscription, SubscriptionKind, Target},
        view::EventView,
    },
    outbound::{CallError, webhook},
    render::note::Note,
    store::{
        EventHeader, FailedDelivery, FeedHead, FeedPosition, HeldTarget, Lease, PendingDelivery, Progress, Settings,
        StoredEvent,
    },
};

#[derive(Clone, Copy, Default, Serialize, ToSchema)]
pub struct TargetHealth {
    /// It answered 410 Gone. Events wait until a resend.
    pub disabled: bool,
    /// It answered 429. Events wait until then, or until a resend.
    pub paused_until: Option<DateTime>,
    /// How far it is behind the feed, in events of every type and desk. For a connector, also the tickets that it must look at.
    pub behind: i64,
    pub retrying: i64,
    /// Deliveries whose tries are used up.
    pub failed: i64,
    /// The relayed replies that go through this target.
    pub replies: ReplyHealth,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DeliveryFilter {
    /// A subscription or a connector.
    #[param(value_type = Option<Uuid>)]
    pub target: Option<String>,
    /// List relayed replies in place of events. A `target` of the kind `replies` implies this.
    #[param(required = false)]
    pub replies: bool,
}

impl DeliveryFilter {
    pub fn read(fields: &mut Object<'_>) -> Self {
        Self { target: fields.optional("target").and_then(Field::name), replies: fields.switch("replies") }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Delivery {
    /// The subscription or connector.
    pub target_id: Uuid,
    /// For a relayed reply, its `message_id`.
    pub event_id: Uuid,
    pub r#type: String,
    pub ticket_id: String,
    pub failures: i32,
    pub failed_at: DateTime,
    pub reason: String,
    /// The start of the receiver's answer.
    pub answer: Option<String>,
    /// Null once the tries are used up.
    pub retry_at: Option<DateTime>,
}

/// The event as the feed has it, with the name that Standard Webhooks suggests for its time.
#[derive(Serialize)]
struct WebhookBody<'a> {
    #[serde(flatten)]
    event: &'a EventView,
    timestamp: DateTime,
}

impl Service {
    pub fn cached_settings(&self) -> Arc<Settings> {
        self.store.settings_cache.cached()
    }

    pub fn watch_feed(&self) -> watch::Receiver<FeedHead> {
        self.store.feed.watch()
    }

    pub async fn feed_head(&self) -> Result<FeedHead, Problem> {
        Ok(self.store.feed.settled_head().await?)
    }

    pub async fn hold_leases(&self, replica: Uuid) -> Result<Vec<HeldTarget>, Problem> {
        Ok(self.store.hold_leases(replica).await?)
    }

    /// Takes or renews the target's lease, and stores the progress if this replica holds it.
    pub async fn report_progress(
        &self,
        target: Uuid,
        replica: Uuid,
        progress: &Progress,
    ) -> Result<Option<Lease>, Problem> {
        Ok(self.store.report_progress(target, replica, progress).await?)
    }

    pub async fn store_positions(&self, replica: Uuid, positions: &[(Uuid, FeedPosition)]) -> Result<(), Problem> {
        Ok(self.store.store_positions(replica, positions).await?)
    }

    pub async fn list_event_headers(&self, after: i64, up_to: i64) -> Result<Vec<EventHeader>, Problem> {
        Ok(self.store.list_event_headers(None, after, up_to).await?)
    }

    pub async fn new_deliveries(
        &self,
        target: &Target,
        after: i64,
        up_to: i64,
    ) -> Result<Vec<PendingDelivery>, Problem> {
        let mut headers = self.store.list_event_headers(Some(target.id), after, up_to).await?;
        headers.retain(|header| {
            target.subscribes_to(header.kind, &header.desks) && target.handles_ticket(&header.ticket_id)
        });
        Ok(headers.iter().map(Into::into).collect())
    }

    pub async fn due_retries(&self, target: Uuid, limit: usize) -> Result<Vec<PendingDelivery>, Problem> {
        Ok(self.store.due_retries(target, limit).await?)
    }

    pub async fn post_event(&self, to: &Subscription, event: &EventView) -> Result<(), CallError> {
        let (outbound, now) = (&self.outbound, self.now());
        match to.kind {
            _ if !to.wants(event.data.facts.human_took_over) => Ok(()),
            SubscriptionKind::Slack => {
                let message = Note::of_event(event, &self.ticket_link(&event.ticket_id)).slack();
                webhook::post(outbound, to, event.id, &message, now).await
            }
            _ => webhook::post(outbound, to, event.id, &WebhookBody { event, timestamp: event.at }, now).await,
        }
    }

    /// By target id. The nil UUID stands for the replies of tickets that have lost their route.
    pub async fn target_health(&self) -> Result<HashMap<Uuid, TargetHealth>, Problem> {
        let settings = self.cached_settings();
        let mut by_target = HashMap::<Uuid, TargetHealth>::new();
        for backlog in self.store.backlogs().await? {
            let health = by_target.entry(backlog.target_id).or_default();
            if settings.targets.get(&backlog.target_id).is_none_or(Target::follows_feed) {
                *health = TargetHealth {
                    disabled: backlog.disabled,
                    paused_until: backlog.paused_until.filter(|until| *until > self.now()),
                    behind: backlog.behind,
                    retrying: backlog.retrying,
                    failed: backlog.failed,
                    replies: ReplyHealth::default(),
                };
            }
        }
        for (route_id, replies) in self.get_reply_health(&settings).await? {
            by_target.entry(route_id).or_default().replies = replies;
        }
        Ok(by_target)
    }

    pub async fn failed_deliveries(
        &self,
        caller: &Caller,
        filter: &DeliveryFilter,
        paging: &Paging,
    ) -> Result<Page<Delivery>, Problem> {
        let settings = self.settings_for_admin(caller).await?;
        let find_target =
            |id| Collection::Connectors.find(&settings, id).or(Collection::Subscriptions.find(&settings, id));
        let target = filter.target.as_deref().map(find_target).transpose()?;
        if filter.replies || target.is_some_and(|target| !target.follows_feed()) {
            let mut failures = self.list_reply_failures(&settings).await?;
            failures.retain(|failure| target.is_none_or(|target| target.id == failure.target_id));
            return paging.of("replies", failures, |failure| failure.event_id.to_string());
        }
        let targets: Vec<_> =
            target.map_or_else(|| settings.targets.keys().copied().collect(), |target| vec![target.id]);
        let rows = self
            .store
            .failed_deliveries(&targets, paging.after("deliveries")?.unwrap_or_default(), paging.limit + 1)
            .await?;
        Ok(paging.cut("deliveries", rows, |row| (row.target_id, row.position)).map(|row| {
            let FailedDelivery {
                target_id,
                event_id,
                r#type,
                ticket_id,
                failures,
                failed_at,
                retry_at,
                reason,
                answer,
                ..
            } = row;
            Some(Delivery { target_id, event_id, r#type, ticket_id, failures, failed_at, reason, answer, retry_at })
        }))
    }

    /// Returns how many deliveries are now due.
    pub async fn resend(
        &self,
        caller: &Caller,
        collection: Collection,
        id: &str,
        event: Option<Uuid>,
    ) -> Result<u64, Problem> {
        let target = collection.find(&*self.settings_for_admin(caller).await?, id)?.id;
        Ok(self.store.resend(target, event).await?)
    }

    /// Loads the events at these feed positions, as the target may see them now. Hidden events are left out.
    pub async fn events_for(&self, target: &Target, positions: &[i64]) -> Result<HashMap<i64, EventView>, Problem> {
        let (events, settings) = self.store.events_at(positions).await?;
        let viewer = target.caller();
        let view = |stored: StoredEvent| {
            Some((stored.position, viewer.view_delivery(stored.event, stored.now_at.as_ref(), &settings.desks)?))
        };
        Ok(events.into_iter().filter_map(view).collect())
    }
}
