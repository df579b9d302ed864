//! Sends relayed replies, with one task for each ticket that has some. Each route (a webhook or a connector) has its
//! own concurrency limit, so a dead route delays no other.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{
    sync::Semaphore,
    task::{Id, JoinSet},
    time::{MissedTickBehavior, interval, timeout},
};
use uuid::Uuid;

use super::SHUTDOWN_GRACE;
use crate::{
    domain::{DateTime, ids::TicketId},
    service::Service,
};

/// How often to poll for due retries, and for replies that another replica queued and did not send.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
const TICKETS_PER_POLL: usize = 1_000;
const WEBHOOK_CONCURRENCY: usize = 128;
const HELPDESK_CONCURRENCY: usize = 16;

struct Relay {
    service: Arc<Service>,
    tasks: JoinSet<()>,
    tickets: HashMap<Id, TicketId>,
    /// For each ticket that has a task, whether a reply was queued since the task began.
    is_queued_again: HashMap<TicketId, bool>,
    /// Each route's concurrency limit, by target id. `None` is for tickets that have no route.
    routes: HashMap<Option<Uuid>, Arc<Semaphore>>,
}

pub async fn run(service: Arc<Service>) {
    let (mut queued, stopping) = (service.watch_queued_replies(), service.stopping.clone());
    let (tasks, tickets, is_queued_again, routes) = Default::default();
    let mut relay = Relay { service: service.clone(), tasks, tickets, is_queued_again, routes };
    let (mut polls, mut ticks) = (JoinSet::new(), interval(POLL_INTERVAL));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    // Each poll continues where the last ended and then wraps around, so a dead route's backlog cannot hide the rest.
    let mut polled_to = DateTime::UNIX_EPOCH;
    loop {
        tokio::select! {
            () = stopping.cancelled() => break,
            // If this receiver lags and misses a ticket, the poll finds it.
            id = queued.recv() => id.into_iter().for_each(|id| relay.start(id, true)),
            Some(ended) = relay.tasks.join_next_with_id() => relay.finish(ended.map_or_else(|error| error.id(), |(task, ())| task)),
            _ = ticks.tick(), if polls.is_empty() => {
                let service = service.clone();
                polls.spawn(async move { service.due_replies(polled_to, TICKETS_PER_POLL).await });
            }
            Some(polled) = polls.join_next() => {
                let due = polled.into_iter().flatten().next().unwrap_or_default();
                polled_to = due.get(TICKETS_PER_POLL - 1).map_or(DateTime::UNIX_EPOCH, |(at, _)| *at);
                due.into_iter().for_each(|(_, id)| relay.start(id, false));
            }
        }
    }
    let _ = timeout(SHUTDOWN_GRACE, async { while relay.tasks.join_next().await.is_some() {} }).await;
}

impl Relay {
    /// Starts the ticket's task. If one is running and the reply `is_new`, the task is started again when it ends.
    fn start(&mut self, id: TicketId, is_new: bool) {
        if let Some(is_queued_again) = self.is_queued_again.get_mut(&id) {
            *is_queued_again |= is_new;
            return;
        }
        let (service, settings) = (self.service.clone(), self.service.cached_settings());
        let route = settings.targets.reply_route(&id);
        let concurrency = if route.is_some_and(|target| target.connector().is_some()) {
            HELPDESK_CONCURRENCY
        } else {
            WEBHOOK_CONCURRENCY
        };
        let permits = self
            .routes
            .entry(route.map(|target| target.id))
            .or_insert_with(|| Semaphore::new(concurrency).into())
            .clone();
        let ticket = id.clone();
        let task = self.tasks.spawn(async move {
            while let Ok(_permit) = permits.acquire().await
                && !service.stopping.is_cancelled()
                && service.relay_next(&ticket).await.unwrap_or(false)
            {}
        });
        self.tickets.insert(task.id(), id.clone());
        self.is_queued_again.insert(id, false);
    }

    fn finish(&mut self, task: Id) {
        if let Some(id) = self.tickets.remove(&task)
            && self.is_queued_again.remove(&id) == Some(true)
        {
            self.start(id, false);
        }
    }
}
