//! Subscriptions (webhook, Slack and replies): their settings, and the rotation of their signing secrets.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::Secret;
use crate::domain::{
    DateTime,
    desk::Desks,
    event_type::EventType,
    ids::DeskId,
    input::{Field, Findings, Unknown},
    problem::Problem,
};

/// How long an old secret still signs after a rotation, so that the receiver has time to switch.
const ROTATION_OVERLAP: TimeDelta = TimeDelta::hours(24);
const MAX_RETIRING_SECRETS: usize = 4;

/// Slack's default: the events that need a person's attention. Every message and refusal would flood a channel.
const SLACK_TYPES: [EventType; 8] = [
    EventType::HandoffCreated,
    EventType::Transferred,
    EventType::Reopened,
    EventType::AtRisk,
    EventType::Breached,
    EventType::DoubleReply,
    EventType::CustomerWrote,
    EventType::MessageFailed,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SubscriptionKind {
    Webhook,
    Slack,
    /// Gets the replies that handoffd relays, and no events.
    Replies,
}

#[derive(ToSchema)]
#[schema(example = json!({"kind": "webhook", "url": "https://hooks.example/handoffs", "types": ["handoff.created"]}))]
pub struct SubscriptionRequest {
    pub kind: SubscriptionKind,
    pub url: String,
    /// Only these desks' events. Without it, all but those of restricted desks.
    #[schema(required = false)]
    pub desks: Vec<DeskId>,
    /// Without it a webhook gets every type, and Slack those that need a person.
    #[schema(required = false)]
    pub types: Vec<EventType>,
    /// For `replies`: only the tickets whose id begins with this.
    pub prefix: Option<String>,
}

impl SubscriptionRequest {
    pub fn read(body: Value, desks: &Desks) -> Result<Self, Problem> {
        Findings::check(|findings| {
            let mut fields = findings.root(body).object()?;
            let kind = fields.required("kind", "webhook, slack or replies").and_then(Field::choice);
            let url = fields.required("url", "the address to post to").and_then(|field| field.url());
            let desks = fields.list("desks", |field| Some(desks.named_by(&field)?.id.clone()));
            let types = fields.choices("types");
            let prefix = fields.optional("prefix").and_then(Field::name);
            let is_for_replies = kind == Some(SubscriptionKind::Replies);
            for (name, is_given) in [("desks", !desks.is_empty()), ("types", !types.is_empty())] {
                if is_given && is_for_replies {
                    fields.invalid(name, "is not a setting for replies, whose tickets are chosen by `prefix`");
                }
            }
            if prefix.is_some() && !is_for_replies {
                fields.invalid("prefix", "is a setting only for the kind `replies`");
            }
            fields.finish(Unknown::Refuse);
            Some(Self { kind: kind?, url: url?, desks, types, prefix })
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subscription {
    pub kind: SubscriptionKind,
    /// Slack's URL is its credential, and a webhook's may hold one.
    pub url: Secret,
    pub desks: Vec<DeskId>,
    pub types: Vec<EventType>,
    #[serde(default)]
    pub prefix: String,
    pub secret: Secret,
    /// Earlier secrets, newest first, each with the time when it stops signing.
    pub(super) retiring: Vec<(Secret, DateTime)>,
}

impl Subscription {
    pub fn new(SubscriptionRequest { kind, url, desks, types, prefix }: SubscriptionRequest, secret: String) -> Self {
        let types = if types.is_empty() && kind == SubscriptionKind::Slack { SLACK_TYPES.into() } else { types };
        Self {
            kind,
            url: Secret(url),
            desks,
            types,
            prefix: prefix.unwrap_or_default(),
            secret: Secret(secret),
            retiring: Vec::new(),
        }
    }

    /// Whether to deliver an event with this `human_took_over`. Slack skips a customer's message while an agent has the
    /// ticket, because the agent answers it.
    pub fn wants(&self, human_took_over: Option<bool>) -> bool {
        self.kind != SubscriptionKind::Slack || human_took_over != Some(false)
    }

    pub fn rotate(&mut self, secret: String, now: DateTime) {
        self.retiring.insert(0, (std::mem::replace(&mut self.secret, Secret(secret)), now + ROTATION_OVERLAP));
        self.retiring.retain(|(_, until)| *until > now);
        self.retiring.truncate(MAX_RETIRING_SECRETS);
    }

    pub fn live_secrets(&self, now: DateTime) -> impl Iterator<Item = &Secret> {
        let retiring = self.retiring.iter().filter(move |(_, until)| *until > now);
        [&self.secret].into_iter().chain(retiring.map(|(secret, _)| secret))
    }

    /// The URL without the parts that may be a credential.
    pub fn shown_url(&self) -> String {
        let Ok(url) = url::Url::parse(self.url.reveal()) else { return String::new() };
        let path = if self.kind == SubscriptionKind::Slack { "/" } else { url.path() };
        url.origin().ascii_serialization() + path
    }
}
