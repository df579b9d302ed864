//! How each reply route is doing. This is derived from the tickets' outboxes and the recent `message.failed` events,
//! so relaying a reply stores nothing for it.

use std::collections::HashMap;

use chrono::TimeDelta;
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Delivery, Service, relay::REPLY_TYPE};
use crate::{
    domain::{
        DateTime,
        event_type::EventType,
        problem::Problem,
        target::Targets,
        ticket::{Event, UnsentReply},
    },
    store::Settings,
};

/// How long a reply that failed for good is still counted and listed.
const FAILED_REPLY_WINDOW: TimeDelta = TimeDelta::hours(1);
/// The most tickets with pending replies, and the most failed replies, that are read.
const MAX_ROWS: usize = 10_000;

#[derive(Clone, Copy, Default, Serialize, ToSchema)]
pub struct ReplyHealth {
    /// Replies that have yet to be delivered.
    pub pending: i64,
    /// Those of them whose last attempt failed.
    pub failing: i64,
    /// Replies that ended as `message.failed` in the last hour.
    pub failed: i64,
    /// When the oldest pending reply was accepted.
    pub oldest_pending_at: Option<DateTime>,
}

/// The id of the ticket's reply route, or the nil UUID if it has lost its route.
fn find_route_id(targets: &Targets, ticket_id: &str) -> Uuid {
    targets.reply_route(ticket_id).map_or_default(|route| route.id)
}

fn describe_failing_reply(targets: &Targets, ticket_id: &str, reply: UnsentReply) -> Option<Delivery> {
    let failure = reply.failure?;
    Some(Delivery {
        target_id: find_route_id(targets, ticket_id),
        event_id: reply.id,
        r#type: REPLY_TYPE.into(),
        ticket_id: ticket_id.into(),
        failures: reply.tries.cast_signed() - i32::from(reply.attempt.is_some()),
        failed_at: reply.failed_at.unwrap_or(reply.queued_at),
        reason: failure.reason,
        answer: failure.answer,
        retry_at: reply.retry_at,
    })
}

fn describe_failed_reply(targets: &Targets, event: Event) -> Delivery {
    Delivery {
        target_id: find_route_id(targets, &event.ticket_id),
        event_id: event.facts.message_id.unwrap_or_default(),
        r#type: REPLY_TYPE.into(),
        ticket_id: event.ticket_id.to_string(),
        failures: event.facts.tries.unwrap_or_default().cast_signed(),
        failed_at: event.at,
        reason: event.facts.reason.unwrap_or_default(),
        answer: event.text.fields.and_then(|fields| fields.answer),
        retry_at: None,
    }
}

impl Service {
    /// By the id of the route. A route with no pending or failed reply is left out.
    pub(super) async fn get_reply_health(&self, settings: &Settings) -> Result<HashMap<Uuid, ReplyHealth>, Problem> {
        let mut by_route = HashMap::<Uuid, ReplyHealth>::new();
        for (ticket_id, outbox) in self.store.list_outboxes(MAX_ROWS).await? {
            let health = by_route.entry(find_route_id(&settings.targets, &ticket_id)).or_default();
            for reply in outbox {
                health.pending += 1;
                health.failing += i64::from(reply.failure.is_some());
                health.oldest_pending_at = health.oldest_pending_at.into_iter().chain([reply.queued_at]).min();
            }
        }
        for failed in self.list_failed_replies(settings).await? {
            by_route.entry(failed.target_id).or_default().failed += 1;
        }
        Ok(by_route)
    }

    /// The replies that are failing or have lately failed, in no order.
    pub(super) async fn list_reply_failures(&self, settings: &Settings) -> Result<Vec<Delivery>, Problem> {
        let mut failures = self.list_failed_replies(settings).await?;
        for (ticket_id, outbox) in self.store.list_outboxes(MAX_ROWS).await? {
            failures.extend(
                outbox.into_iter().filter_map(|reply| describe_failing_reply(&settings.targets, &ticket_id, reply)),
            );
        }
        Ok(failures)
    }

    async fn list_failed_replies(&self, settings: &Settings) -> Result<Vec<Delivery>, Problem> {
        let desks: Vec<_> = settings.desks.all().map(|desk| Some(&desk.id)).chain([None]).collect();
        let since = self.now() - FAILED_REPLY_WINDOW;
        // The first query is small, since it usually finds that the newest failure is too old.
        let (mut failed, mut before, mut limit) = (Vec::new(), i64::MAX, 1);
        while failed.len() < MAX_ROWS {
            let mut events = self.store.latest_events(EventType::MessageFailed, &desks, before, limit).await?.items;
            events.retain(|stored| stored.event.at >= since);
            let Some(oldest) = events.last() else { break };
            (before, limit) = (oldest.position, 500);
            failed.extend(events.into_iter().map(|stored| describe_failed_reply(&settings.targets, stored.event)));
        }
        Ok(failed)
    }
}
