//! The background tasks of every replica. Each function runs once and returns whether to run again at once.
//! `server.rs` has the loops.

use std::sync::Arc;

use chrono::TimeDelta;
use futures_util::future::join_all;

use super::Service;
use crate::domain::{
    ids::TicketId,
    key::Caller,
    problem::Problem,
    ticket::{Action, Command},
};

const TICKETS_PER_QUERY: usize = 512;
/// How many ticks may be queued for the writers. A caller's write waits for the batch ahead of it, so that batch must
/// be short even if every ticket in it is of the largest size.
const MAX_QUEUED_TICKS: usize = 32;
/// The same for erasures, each of which rewrites rows that are probably not in the database's cache.
pub(super) const MAX_QUEUED_ERASURES: usize = 8;

impl Service {
    /// Fires due timers through the write path, which makes it safe for replicas to race.
    /// Returns whether more may be due.
    pub async fn fire_timers(&self) -> Result<bool, Problem> {
        self.run_on(self.store.due_tickets(TICKETS_PER_QUERY).await?, Action::Tick, MAX_QUEUED_TICKS).await
    }

    /// Erases tickets that no desk has open and that have been quiet for `retention`. Returns whether there may be more.
    pub async fn expire_tickets(&self, retention: TimeDelta) -> Result<bool, Problem> {
        let limit = self.store.clock.agreed_now() - retention;
        self.run_on(
            self.store.tickets_quiet_since(limit, TICKETS_PER_QUERY).await?,
            Action::Expire(retention),
            MAX_QUEUED_ERASURES,
        )
        .await
    }

    async fn run_on(&self, tickets: Vec<TicketId>, action: Action, chunk_size: usize) -> Result<bool, Problem> {
        let system = Arc::new(Caller::system());
        let submit = |id| self.submit(Arc::new(Command::new(system.clone(), id, action.clone())));
        let mut outcome = Ok(tickets.len() == TICKETS_PER_QUERY);
        for chunk in tickets.chunks(chunk_size) {
            // One ticket that fails must not keep the later ones from their turn, so only an outage ends the run.
            for problem in join_all(chunk.iter().cloned().map(submit)).await.into_iter().filter_map(Result::err) {
                if problem.retryable {
                    return Err(problem);
                }
                outcome = Err(problem);
            }
        }
        outcome
    }

    /// Clears the rows of tickets that retention erased, or whose erasure request was interrupted.
    pub async fn complete_erasures(&self) -> Result<bool, Problem> {
        let tickets = self.store.list_pending_erasures(TICKETS_PER_QUERY).await?;
        for id in &tickets {
            self.store.complete_erasures(id).await?;
        }
        Ok(tickets.len() == TICKETS_PER_QUERY)
    }

    /// Learns of other replicas' settings and events.
    pub async fn catch_up(&self) -> Result<bool, Problem> {
        self.store.settings_cache.fresh().await?;
        self.store.feed.refresh_head().await?;
        Ok(false)
    }

    /// Wakes long polls and delivery workers as soon as this replica has written an event.
    pub async fn follow_write(&self) -> Result<bool, Problem> {
        Ok(self.store.feed.follow_write().await.map(|()| true)?)
    }

    pub async fn tidy_connections(&self) -> Result<bool, Problem> {
        Ok(self.store.tidy_pools().await.map(|()| false)?)
    }
}
