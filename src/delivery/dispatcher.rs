//! Reads each new event's header once for all the workers of this replica, and puts it into the inboxes of the targets
//! that it is for. A target that an event does not match therefore costs nothing. A worker that has fallen behind its
//! inbox reads the feed by itself until it has caught up.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{sync::Notify, time::sleep};
use uuid::Uuid;

use crate::{
    domain::{event_type::EventType, ids::DeskId, target::Target},
    service::{EventHeader, FeedHead, PendingDelivery, Service},
};

const EVENTS_PER_QUERY: i64 = 1_000;
/// A fuller inbox is emptied, so that a dead target's backlog stays in the feed and out of memory.
const INBOX_CAPACITY: usize = 2_000;
const MAX_CACHED_ROUTES: usize = 10_000;
const RETRY_DELAY: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Dispatcher {
    state: Mutex<State>,
    inbox_added: Notify,
}

#[derive(Default)]
struct State {
    /// The feed head that was last seen, and the position up to which its events have been dispatched.
    head: FeedHead,
    dispatched_to: i64,
    inboxes: HashMap<Uuid, Inbox>,
    /// The targets that subscribe to each combination of a type and desks that has occurred.
    routes: HashMap<(EventType, Vec<DeskId>), Vec<Uuid>>,
}

struct Inbox {
    target: Arc<Target>,
    /// The `FeedHead::generation` that its worker follows.
    generation: u64,
    /// The inbox has had every matching event after this position.
    complete_after: i64,
    deliveries: Vec<PendingDelivery>,
    filled: Arc<Notify>,
}

/// What a worker should do next to read the feed.
pub enum FeedStep {
    /// These are all its deliveries up to `read_to`.
    Take { deliveries: Vec<PendingDelivery>, read_to: i64 },
    /// Its inbox lacks events up to this position, so it must read them by itself.
    ReadUpTo(i64),
}

/// A worker's handle to its inbox, which is removed when this is dropped.
pub struct InboxHandle {
    dispatcher: Arc<Dispatcher>,
    target_id: Uuid,
    /// The newest head that the dispatcher or the worker has seen in the worker's generation.
    pub head: FeedHead,
    filled: Arc<Notify>,
}

impl State {
    /// Moves to `head` without dispatching the events before it.
    fn skip_to(&mut self, head: FeedHead) {
        (self.head, self.dispatched_to) = (head, head.mark.position);
        for inbox in self.inboxes.values_mut() {
            inbox.complete_after = inbox.complete_after.max(head.mark.position);
            inbox.filled.notify_one();
        }
    }

    fn dispatch(&mut self, headers: Vec<EventHeader>, head: FeedHead, up_to: i64) {
        (self.head, self.dispatched_to) = (head, up_to);
        if self.routes.len() > MAX_CACHED_ROUTES {
            self.routes.clear();
        }
        for header in headers {
            let target_ids = self.routes.entry((header.kind, header.desks.clone())).or_insert_with(|| {
                let targets = self.inboxes.values().map(|inbox| &inbox.target);
                targets
                    .filter(|target| target.subscribes_to(header.kind, &header.desks))
                    .map(|target| target.id)
                    .collect()
            });
            for id in target_ids {
                if let Some(inbox) = self.inboxes.get_mut(id).filter(|inbox| inbox.generation == head.generation) {
                    inbox.push(&header);
                }
            }
        }
    }
}

impl Inbox {
    fn push(&mut self, header: &EventHeader) {
        // An event that the worker reads by itself must wake it too.
        if header.position > self.complete_after && self.target.handles_ticket(&header.ticket_id) {
            self.deliveries.push(header.into());
        }
        if self.deliveries.len() > INBOX_CAPACITY {
            (self.deliveries, self.complete_after) = (Vec::new(), header.position);
        }
        self.filled.notify_one();
    }
}

impl Dispatcher {
    /// After a panic the supervisor restarts `run`, whose first step makes the state consistent again.
    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `head` must have been read after this replica took the target's lease. An earlier holder may have stored a
    /// failure for any event that was committed by then, and only the worker's own query leaves those events out.
    pub fn add_inbox(self: &Arc<Self>, target: Arc<Target>, head: FeedHead) -> InboxHandle {
        let (mut state, filled, target_id) = (self.lock_state(), Arc::<Notify>::default(), target.id);
        let complete_after = state.dispatched_to.max(head.newest);
        let inbox = Inbox {
            target,
            generation: head.generation,
            complete_after,
            deliveries: Vec::new(),
            filled: filled.clone(),
        };
        state.inboxes.insert(target_id, inbox);
        state.routes.clear();
        self.inbox_added.notify_one();
        InboxHandle { dispatcher: self.clone(), target_id, head, filled }
    }

    /// Never returns.
    pub async fn run(&self, service: &Service) {
        loop {
            // Watching the feed costs a query after each write, so it waits until there is a worker.
            while self.lock_state().inboxes.is_empty() {
                self.inbox_added.notified().await;
            }
            let mut heads = service.watch_feed();
            self.lock_state().skip_to(*heads.borrow());
            while !self.lock_state().inboxes.is_empty() {
                let head = *heads.borrow_and_update();
                let (generation, after) = {
                    let state = self.lock_state();
                    (state.head.generation, state.dispatched_to)
                };
                let up_to = head.mark.position.min(after + EVENTS_PER_QUERY);
                if head.generation != generation {
                    self.lock_state().skip_to(head);
                } else if up_to <= after {
                    let _ = heads.changed().await;
                } else if let Ok(headers) = service.list_event_headers(after, up_to).await {
                    self.lock_state().dispatch(headers, head, up_to);
                } else {
                    sleep(RETRY_DELAY).await;
                }
            }
        }
    }
}

impl InboxHandle {
    /// The step for a worker that has read the feed up to `read_to`, or `None` if it has read all there is.
    pub fn next_step(&mut self, read_to: i64) -> Option<FeedStep> {
        let mut state = self.dispatcher.lock_state();
        let is_same_generation = state.head.generation == self.head.generation;
        if is_same_generation && state.head.mark.position > self.head.mark.position {
            self.head = state.head;
        }
        let dispatched_to = state.dispatched_to;
        let inbox = state.inboxes.get_mut(&self.target_id)?;
        if read_to < inbox.complete_after {
            let up_to = inbox.complete_after.min(self.head.mark.position);
            return (read_to < up_to).then_some(FeedStep::ReadUpTo(up_to));
        }
        (is_same_generation && read_to < dispatched_to).then(|| {
            let mut deliveries = std::mem::take(&mut inbox.deliveries);
            deliveries.retain(|delivery| delivery.position > read_to);
            FeedStep::Take { deliveries, read_to: dispatched_to }
        })
    }

    pub async fn wait_for_events(&self) {
        self.filled.notified().await;
    }
}

impl Drop for InboxHandle {
    fn drop(&mut self) {
        let mut state = self.dispatcher.lock_state();
        // After a restart of the lease loop, the target's next worker may have replaced this inbox already.
        if state.inboxes.get(&self.target_id).is_some_and(|inbox| Arc::ptr_eq(&inbox.filled, &self.filled)) {
            state.inboxes.remove(&self.target_id);
        }
    }
}
