//! Targets: the subscriptions and helpdesk connectors that events are delivered to.

mod address;
mod connector;
mod retry;
mod secrets;
mod subscription;

use std::{collections::HashMap, ops::Deref};

pub use address::is_allowed;
pub use connector::{Connector, ConnectorRequest, HelpdeskKind};
pub use retry::retry_delay;
use serde::{Deserialize, Serialize};
pub use subscription::{Subscription, SubscriptionKind, SubscriptionRequest};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{
    DateTime,
    event_type::EventType,
    ids::DeskId,
    key::{Caller, Role},
};

/// The events that a connector receives: those that may need a write to the helpdesk, and those that show that the
/// conversation is active.
const CONNECTOR_TYPES: [EventType; 10] = {
    use EventType::*;
    [
        HandoffCreated,
        Transferred,
        Claimed,
        Resolved,
        Reopened,
        HandedBack,
        Resumed,
        Opened,
        MessageRecorded,
        CustomerWrote,
    ]
};

/// Text that no log or error may show.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(value_type = String, format = Password)]
pub struct Secret(String);

impl Secret {
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("<secret>")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub id: Uuid,
    pub created_at: DateTime,
    pub channel: Channel,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    Subscription(Subscription),
    Connector(Box<Connector>),
}

impl Target {
    /// The event types that this target receives. An empty list means all types.
    fn types(&self) -> &[EventType] {
        match &self.channel {
            Channel::Subscription(subscription) => &subscription.types,
            Channel::Connector(_) => &CONNECTOR_TYPES,
        }
    }

    /// Whether an event of this type, which concerns these desks, can be for this target. The ticket's id and the
    /// target's access decide the rest.
    pub fn subscribes_to(&self, kind: EventType, desks: &[DeskId]) -> bool {
        let own_desks = self.subscription().map_or(&[][..], |subscription| &subscription.desks);
        (self.types().is_empty() || self.types().contains(&kind))
            && (own_desks.is_empty() || desks.iter().any(|desk| own_desks.contains(desk)))
    }

    /// A connector handles only the tickets of its helpdesk.
    pub fn handles_ticket(&self, ticket_id: &str) -> bool {
        self.connector().is_none_or(|connector| connector.settings.remote_id(ticket_id).is_some())
    }

    /// The target's identity for access checks. It has the permissions of a helpdesk key for the target's desks.
    pub fn caller(&self) -> Caller {
        let (name, desks): (&str, Vec<DeskId>) = match &self.channel {
            Channel::Subscription(subscription) => (subscription.kind.into(), subscription.desks.clone()),
            Channel::Connector(it) => (it.settings.kind.into(), it.settings.desks.keys().cloned().collect()),
        };
        Caller { id: self.id, name: name.into(), role: Role::Helpdesk, desks }
    }

    pub fn subscription(&self) -> Option<&Subscription> {
        match &self.channel {
            Channel::Subscription(subscription) => Some(subscription),
            Channel::Connector(_) => None,
        }
    }

    /// For a `replies` subscription, the id prefix of the tickets whose replies it sends. `None` for any other target.
    pub fn reply_prefix(&self) -> Option<&str> {
        self.subscription().filter(|it| it.kind == SubscriptionKind::Replies).map(|it| &*it.prefix)
    }

    /// Whether events are delivered to this target. A `replies` subscription gets only replies.
    pub fn follows_feed(&self) -> bool {
        self.reply_prefix().is_none()
    }

    pub fn connector(&self) -> Option<&Connector> {
        match &self.channel {
            Channel::Connector(connector) => Some(connector),
            Channel::Subscription(_) => None,
        }
    }
}

#[derive(Debug, Default)]
pub struct Targets {
    by_id: HashMap<Uuid, Target>,
    /// The connectors and `replies` subscriptions. Each reply searches these, so it must not pay for every webhook.
    routes: Vec<Target>,
}

impl FromIterator<Target> for Targets {
    fn from_iter<I: IntoIterator<Item = Target>>(targets: I) -> Self {
        let by_id: HashMap<_, _> = targets.into_iter().map(|target| (target.id, target)).collect();
        let is_route = |target: &&Target| target.connector().is_some() || target.reply_prefix().is_some();
        Self { routes: by_id.values().filter(is_route).cloned().collect(), by_id }
    }
}

impl Deref for Targets {
    type Target = HashMap<Uuid, Target>;
    fn deref(&self) -> &Self::Target {
        &self.by_id
    }
}

impl Targets {
    pub fn connector_of(&self, ticket_id: &str) -> Option<&Target> {
        self.routes
            .iter()
            .find(|target| target.connector().is_some_and(|it| it.settings.remote_id(ticket_id).is_some()))
    }

    /// The target that sends this ticket's replies: its connector if that has `reply_as`, or else the `replies`
    /// subscription with the longest matching prefix.
    pub fn reply_route(&self, ticket_id: &str) -> Option<&Target> {
        let sends = |target: &&Target| target.connector().is_some_and(|it| it.settings.reply_as.is_some());
        let matching =
            self.routes.iter().filter(|it| it.reply_prefix().is_some_and(|prefix| ticket_id.starts_with(prefix)));
        self.connector_of(ticket_id).filter(sends).or_else(|| matching.max_by_key(|it| it.reply_prefix().map(str::len)))
    }
}
