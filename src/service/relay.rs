//! One try to deliver a ticket's oldest unsent reply.

use std::{sync::Arc, time::Duration};

use chrono::TimeDelta;
use serde_json::json;
use tokio::{
    sync::broadcast,
    time::{Instant, sleep, sleep_until, timeout},
};
use uuid::Uuid;

use super::{Service, helpdesks::ConnectorTicket};
use crate::{
    domain::{
        DateTime,
        helpdesk::{Author, Conversation, echo_hash},
        ids::TicketId,
        key::{Audience, Caller},
        masking,
        problem::Problem,
        target::Target,
        ticket::{Action, Command, RelayStep, START_WINDOW, SendFailure, SendOutcome, Ticket, UnsentReply},
        view::{MessageState, MessageView},
    },
    outbound::{CallError, RetryPolicy, webhook},
    store::Committed,
};

/// The `type` of the webhook that carries a reply.
pub(super) const REPLY_TYPE: &str = "reply.send";
/// Shorter than the try's lease, after which another replica may send the same reply.
const READ_TIMEOUT: Duration = Duration::from_secs(15);
/// How often one try checks the ticket again, when it was slow or the helpdesk's ticket has changed.
const MAX_CHECKS: usize = 4;
/// How far a helpdesk's clock may be behind, when an earlier try is looked for by its words.
const CLOCK_SKEW: TimeDelta = TimeDelta::seconds(30);

/// The id of the reply or notice that this command asked handoffd to send.
pub(super) fn relayed_message(command: &Command, ticket: &Ticket) -> Option<Uuid> {
    let handoff = ticket.handoff.as_ref().filter(|_| command.kind().audience() == Audience::Agents);
    command.message_id.or(handoff.filter(|handoff| handoff.relays_notice).map(|handoff| handoff.id))
}

struct SendAttempt {
    attempt: Uuid,
    ticket: Arc<Ticket>,
    route: Option<Target>,
    /// After this the ticket must be checked again before a send, since a person may have taken it over.
    start_by: Instant,
}

impl SendAttempt {
    fn reply(&self) -> &UnsentReply {
        &self.ticket.outbox[0]
    }
}

impl Service {
    pub fn watch_queued_replies(&self) -> broadcast::Receiver<TicketId> {
        self.queued_replies.subscribe()
    }

    pub async fn due_replies(&self, after: DateTime, limit: usize) -> Result<Vec<(DateTime, TicketId)>, Problem> {
        Ok(self.store.due_replies(after, limit).await?)
    }

    pub(super) async fn message_view(&self, ticket: &Ticket, id: Uuid) -> Result<MessageView, Problem> {
        let is_queued = ticket.outbox.iter().any(|reply| reply.id == id);
        let ended_by = if is_queued { None } else { self.store.last_event_of_message(&ticket.id, id).await? };
        Ok(MessageView { id, state: ended_by.map_or(MessageState::Queued, MessageState::after) })
    }

    /// Delays the response to a takeover until the start window of the agent's send has closed, or the send has ended.
    pub(super) async fn wait_for_outdated_send(&self, committed: &Committed) -> Result<(), Problem> {
        let Some(starts_by) = committed.ticket.outdated_send_starts_by() else { return Ok(()) };
        let remaining = START_WINDOW.min(starts_by - committed.database_now).to_std().unwrap_or_default();
        let (deadline, mut poll_interval) = (Instant::now() + remaining, Duration::from_millis(2));
        while Instant::now() < deadline
            && self.store.ticket(&committed.ticket.id).await?.0.outdated_send_starts_by().is_some()
        {
            sleep_until(deadline.min(Instant::now() + poll_interval)).await;
            poll_interval = Duration::from_millis(100).min(poll_interval * 2);
        }
        Ok(())
    }

    /// Does nothing if no reply is due, or another replica is sending it. Returns whether another is due.
    pub async fn relay_next(&self, id: &TicketId) -> Result<bool, Problem> {
        let Some(first) = self.begin_try(id, Uuid::now_v7()).await? else { return Ok(false) };
        let (attempt, message_id) = (first.attempt, first.reply().id);
        let route = first.route.clone();
        let outcome = self.send_reply(first).await.unwrap_or_else(|failure| {
            let CallError { reason, answer, policy, retry_after } = failure;
            // The receiver's answer is stored unencrypted in the ticket, so the route's secrets are taken out of it.
            let answer = route.zip(answer).map(|(route, answer)| route.redact(answer));
            tracing::warn!(%message_id, reason, "reply failed");
            match policy {
                RetryPolicy::Permanent | RetryPolicy::Disable => SendOutcome::Failed(SendFailure { reason, answer }),
                _ => SendOutcome::Retry(SendFailure { reason, answer }, retry_after),
            }
        });
        let mut tries = 0;
        loop {
            match self.relay_step(id, RelayStep::End { attempt, message_id, outcome: outcome.clone() }).await {
                // Keep trying to store the outcome. Without it, the reply would be sent again.
                Err(problem) if problem.retryable && tries < 20 && !self.stopping.is_cancelled() => tries += 1,
                ended => return ended.map(|ended| ended.ticket.is_send_due(ended.database_now)),
            }
            sleep(Duration::from_millis(500)).await;
        }
    }

    async fn relay_step(&self, id: &TicketId, step: RelayStep) -> Result<Committed, Problem> {
        let command = Command::new(Arc::new(Caller::system()), id.clone(), Action::Relay(step));
        self.store.committer.submit(Arc::new(command)).await
    }

    async fn begin_try(&self, id: &TicketId, attempt: Uuid) -> Result<Option<SendAttempt>, Problem> {
        let start_by = Instant::now() + START_WINDOW.to_std().expect("a positive time");
        let Committed { ticket, settings, .. } = self.relay_step(id, RelayStep::Begin { attempt }).await?;
        let is_own = ticket.outbox.first().and_then(|reply| reply.attempt.as_ref()).is_some_and(|it| it.id == attempt);
        Ok(is_own.then(|| SendAttempt { attempt, ticket, route: settings.targets.reply_route(id).cloned(), start_by }))
    }

    async fn send_reply(&self, mut current: SendAttempt) -> Result<SendOutcome, CallError> {
        let (ticket_id, id) = (current.ticket.id.clone(), current.reply().id);
        let route =
            current.route.take().ok_or_else(|| CallError::new(RetryPolicy::Retry, "the ticket has no reply route"))?;
        let Some(body) = self.store.unsent_reply(&ticket_id, id).await.map_err(Problem::from)? else {
            return Ok(SendOutcome::Withdrawn);
        };
        let remote = self.connector_ticket(&route, &ticket_id);
        for _ in 0..MAX_CHECKS {
            let seen = match &remote {
                Some(remote) => Some(self.read_before_reply(remote, &current).await?),
                None => None,
            };
            if seen.as_ref().is_some_and(|seen| has_arrived(current.reply(), &body, seen)) {
                return Ok(SendOutcome::Sent);
            }
            if seen.is_some() || Instant::now() > current.start_by {
                let again = self.begin_try(&ticket_id, current.attempt).await?.filter(|again| again.reply().id == id);
                current = again.ok_or_else(|| CallError::new(RetryPolicy::Retry, "the try took too long"))?;
            }
            if current.reply().is_outdated {
                return Ok(SendOutcome::Withdrawn);
            }
            let sent = match (remote.as_ref().zip(seen), route.subscription()) {
                _ if Instant::now() > current.start_by => continue,
                (Some((remote, seen)), _) => match seen.cannot_reply_reason {
                    Some(reason) => Err(CallError::new(RetryPolicy::Permanent, reason)),
                    None => {
                        let outcome = remote.helpdesk.reply(remote.remote_id, &seen, id, &body).await;
                        self.pause_if_rate_limited(remote, outcome).await
                    }
                },
                (None, to) => {
                    let UnsentReply { author, role, queued_at, .. } = current.reply();
                    let data = json!({"message_id": id, "body": body, "author": author, "role": role});
                    let post =
                        json!({"type": REPLY_TYPE, "ticket_id": ticket_id, "timestamp": queued_at, "data": data});
                    webhook::post(&self.outbound, to.ok_or_else(Problem::internal)?, id, &post, self.now()).await
                }
            };
            if !sent.as_ref().is_err_and(|failure| failure.policy == RetryPolicy::ReadAgain) {
                return sent.map(|()| SendOutcome::Sent);
            }
        }
        Err(CallError::new(RetryPolicy::Retry, "the ticket kept changing, or the database was slow"))
    }

    /// Applies what people have done in the helpdesk. If one has taken over, the agent's reply is withdrawn.
    async fn read_before_reply(
        &self,
        remote: &ConnectorTicket<'_>,
        current: &SendAttempt,
    ) -> Result<Conversation, CallError> {
        let read = self.read_and_apply(
            remote,
            current.ticket.clone(),
            Some(current.reply().queued_at - CLOCK_SKEW),
            &[],
            None,
        );
        let too_slow = |_| CallError::new(RetryPolicy::Retry, "reading the ticket: no answer in time");
        Ok(timeout(READ_TIMEOUT, read).await.map_err(too_slow)??.0)
    }
}

/// Whether an earlier try got through, although its answer was lost.
fn has_arrived(reply: &UnsentReply, body: &str, seen: &Conversation) -> bool {
    let hash = echo_hash(masking::mask(body).as_deref().unwrap_or(body));
    seen.messages.iter().filter(|message| !message.is_private).any(|message| match message.relay_id {
        Some(id) => id == reply.id,
        None => {
            let is_same = message.author == Author::Bot && echo_hash(&message.body) == hash;
            reply.tries > 1 && is_same && message.at >= reply.queued_at - CLOCK_SKEW
        }
    })
}
