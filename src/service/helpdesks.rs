//! Keeps a ticket in step with its helpdesk. Any replica may read the helpdesk and apply what people did there.
//! Only the connector's worker writes to the helpdesk, so a note is written once.

use std::{sync::Arc, time::Duration};

use chrono::{SubsecRound, TimeDelta};
use reqwest::header::HeaderMap;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::{Collection, Service, offload::run_by_size};
use crate::{
    domain::{
        DateTime,
        helpdesk::{Author, Conversation, RemoteMessage, RemoteStatus},
        ids::TicketId,
        input,
        key::{Caller, Role},
        problem::{Code, Problem},
        target::{ConnectorRequest, Target},
        ticket::{Action, Command, HelpdeskEvent, Merge, Snapshot, SyncPlan, Ticket, marker_in},
    },
    outbound::{
        CallError, RetryPolicy,
        helpdesk::{self, Helpdesk, TicketUpdate},
    },
    render::note::Note,
    store::Watch,
};

/// Helpdesks wait five seconds for the answer to a callback.
const CALLBACK_READ_TIMEOUT: Duration = Duration::from_secs(3);
/// Messages are read again from this long before the newest, since they can appear out of order.
const OVERLAP: TimeDelta = TimeDelta::minutes(1);
/// How often a read or a write is repeated while the helpdesk's ticket keeps changing.
const MAX_ROUNDS: usize = 4;
const MIN_POLL_INTERVAL: TimeDelta = TimeDelta::seconds(10);
const MAX_POLL_INTERVAL: TimeDelta = TimeDelta::hours(1);
/// A ticket that is not with people is polled for this long after its last activity.
const POLL_FOR: TimeDelta = TimeDelta::days(7);

/// A ticket, with the connector and the API client for its helpdesk.
pub(super) struct ConnectorTicket<'a> {
    target: &'a Target,
    settings: &'a ConnectorRequest,
    caller: Arc<Caller>,
    ticket_id: &'a TicketId,
    pub remote_id: &'a str,
    pub helpdesk: Box<dyn Helpdesk>,
}

impl ConnectorTicket<'_> {
    fn plan(&self, ticket: &Ticket) -> SyncPlan {
        SyncPlan::of(ticket, self.settings, &self.caller)
    }
}

async fn clean_messages(mut messages: Vec<RemoteMessage>) -> Result<Vec<RemoteMessage>, Problem> {
    let byte_count = messages.iter().map(|message| message.body.len()).sum();
    run_by_size(byte_count, move || {
        messages.iter_mut().for_each(RemoteMessage::clean);
        messages
    })
    .await
}

impl Service {
    pub(super) fn connector_ticket<'a>(
        &self,
        target: &'a Target,
        ticket_id: &'a TicketId,
    ) -> Option<ConnectorTicket<'a>> {
        let connector = target.connector()?;
        Some(ConnectorTicket {
            target,
            settings: &connector.settings,
            caller: Arc::new(target.caller()),
            ticket_id,
            remote_id: connector.settings.remote_id(ticket_id)?,
            helpdesk: helpdesk::client_for(connector.clone(), self.outbound.clone()),
        })
    }

    async fn stored(&self, id: &TicketId) -> Result<Arc<Ticket>, Problem> {
        Ok(Arc::new(self.store.ticket(id).await?.0))
    }

    pub async fn is_rate_limited(&self, target: Uuid) -> Result<bool, Problem> {
        Ok(self.store.is_target_paused(target).await?)
    }

    /// After a 429, pauses the connector on every replica. Only time or a resend ends the pause, because the response
    /// to a request that was already in flight says nothing about the limit.
    pub(super) async fn pause_if_rate_limited<T>(
        &self,
        remote: &ConnectorTicket<'_>,
        outcome: Result<T, CallError>,
    ) -> Result<T, CallError> {
        if let Some(pause) = outcome.as_ref().err().and_then(CallError::rate_limit_pause) {
            self.store.pause_target(remote.target.id, self.now() + pause).await.map_err(Problem::from)?;
        }
        outcome
    }

    /// Succeeds only once the callback is stored: either what it reports, or a reminder to read its ticket.
    pub async fn take_callback(&self, id: &str, headers: &HeaderMap, body: &[u8]) -> Result<(), Problem> {
        let known = self.store.settings_cache.fresh().await?;
        let unsigned = || {
            let detail =
                "The callback's signature is missing, too old, or not made with this connector's `callback_secret`.";
            Problem::new(Code::Unauthorized, detail)
        };
        let target = Collection::Connectors.find(&known, id).map_err(|_| unsigned())?;
        let connector = target.connector().ok_or_else(unsigned)?;
        let helpdesk = helpdesk::client_for(connector.clone(), self.outbound.clone());
        let secret = connector.settings.callback_secret.as_ref().ok_or_else(unsigned)?;
        if !helpdesk.is_signed(secret.reveal().as_bytes(), headers, body) {
            return Err(unsigned());
        }
        let Some(mut callback) = helpdesk.read_callback(&input::decode(body)?) else { return Ok(()) };
        let Some(ticket_id) = connector.settings.ticket_id(&callback.ticket) else { return Ok(()) };
        let remote = self.connector_ticket(target, &ticket_id).ok_or_else(Problem::internal)?;
        callback.messages = clean_messages(callback.messages).await?;

        let ticket = self.stored(&ticket_id).await?;
        let by_person = callback.messages.iter().any(|message| matches!(message.author, Author::Person(_)));
        let has_pending_move = ticket.helpdesk.as_ref().is_some_and(|mirror| mirror.pending.is_some());
        // Most callbacks are messages between an agent and a customer. A read for each would use up the rate limit.
        let needs_read = !callback.is_only_messages || by_person || ticket.human_took_over() || has_pending_move;
        if needs_read && !self.is_rate_limited(target.id).await? {
            let read = self.read_and_apply(&remote, ticket, None, &callback.messages, None);
            if let Ok(Ok((_, ticket))) = timeout(CALLBACK_READ_TIMEOUT, read).await {
                return if ticket.exists() {
                    self.watch(&remote, !remote.plan(&ticket).is_empty()).await
                } else {
                    Ok(())
                };
            }
        }
        for message in &callback.messages {
            self.submit_message(&remote, message, false).await?;
        }
        if needs_read { self.watch(&remote, true).await } else { Ok(()) }
    }

    async fn watch(&self, remote: &ConnectorTicket<'_>, is_urgent: bool) -> Result<(), Problem> {
        let poll_at = self.now() + if is_urgent { TimeDelta::zero() } else { MIN_POLL_INTERVAL };
        Ok(self.store.watch(remote.target.id, remote.ticket_id, poll_at, is_urgent).await?)
    }

    async fn submit_event_once(
        &self,
        remote: &ConnectorTicket<'_>,
        id: &TicketId,
        key: &str,
        event: HelpdeskEvent,
    ) -> Result<(), Problem> {
        let command =
            Command::new(remote.caller.clone(), id.clone(), Action::Helpdesk(event)).idempotent(Some(key.as_bytes()));
        match self.submit(Arc::new(command)).await {
            // A callback and a read give the same message in slightly different forms.
            Err(problem) if problem.code != Code::IdempotencyConflict => Err(problem),
            _ => Ok(()),
        }
    }

    async fn submit_message(
        &self,
        remote: &ConnectorTicket<'_>,
        message: &RemoteMessage,
        is_resolved: bool,
    ) -> Result<(), Problem> {
        let event = HelpdeskEvent::Message { message: message.clone(), is_resolved };
        self.submit_event_once(remote, remote.ticket_id, &message.id, event).await
    }

    /// Reads the helpdesk's ticket and applies what is new. Returns the read and the ticket after it.
    /// `written` holds the version of the move and the note markers that were written just before this read.
    pub(super) async fn read_and_apply(
        &self,
        remote: &ConnectorTicket<'_>,
        mut ticket: Arc<Ticket>,
        also_since: Option<DateTime>,
        from_callback: &[RemoteMessage],
        written: Option<(Option<i64>, Vec<Uuid>)>,
    ) -> Result<(Conversation, Arc<Ticket>), CallError> {
        let (written, written_notes) = written.unwrap_or_default();
        for _ in 0..MAX_ROUNDS {
            let (revision, read_to) = ticket.helpdesk.as_ref().map_or((0, None), |it| (it.revision, it.read_to));
            // Messages from before the connector was made are ignored, so an old reply does not lock the ticket.
            let connected_at = remote.target.created_at.trunc_subsecs(0);
            let since = read_to.map_or(connected_at, |at| connected_at.max(at - OVERLAP));
            let read = remote.helpdesk.read(remote.remote_id, also_since.map_or(since, |at| at.min(since))).await;
            let mut seen = self.pause_if_rate_limited(remote, read).await?;
            seen.clean_state();
            seen.messages = clean_messages(seen.messages).await?;

            let read = seen.messages.iter().filter(|message| message.at >= since);
            // A callback's time is often more exact than a read's.
            let mut messages: Vec<_> =
                read.map(|it| from_callback.iter().find(|other| other.id == it.id).unwrap_or(it)).collect();
            messages.extend(
                from_callback.iter().filter(|it| messages.iter().all(|other| other.id != it.id)).collect::<Vec<_>>(),
            );
            for message in messages {
                self.submit_message(remote, message, seen.state.is_resolved()).await?;
            }
            if let RemoteStatus::Merged { into: Some(other) } = &seen.state.status {
                self.submit_merge(remote, &ticket, other).await?;
            }
            let own_notes = seen.messages.iter().filter(|message| message.is_private && message.author == Author::Bot);
            let snapshot = Snapshot {
                revision,
                state: seen.state.clone(),
                updated_at: seen.updated_at,
                read_to: seen.messages.iter().map(|message| message.at.min(self.now())).max(),
                notes: own_notes.filter_map(|note| marker_in(&note.body)).chain(written_notes.clone()).collect(),
                written,
            };
            let command = Command::new(
                remote.caller.clone(),
                remote.ticket_id.clone(),
                Action::Helpdesk(HelpdeskEvent::State(snapshot)),
            );
            ticket = self.submit(Arc::new(command)).await?.ticket;
            // If another replica stored a different snapshot meanwhile, nothing says which is newer, so read again.
            if ticket.helpdesk.as_ref().is_none_or(|mirror| mirror.state.as_ref() == Some(&seen.state)) {
                return Ok((seen, ticket));
            }
        }
        Err(CallError::new(RetryPolicy::Retry, "the ticket kept changing in the helpdesk"))
    }

    async fn submit_merge(&self, remote: &ConnectorTicket<'_>, ticket: &Ticket, into: &str) -> Result<(), Problem> {
        let Some(other) = remote.settings.ticket_id(into).filter(|_| ticket.is_with_people()) else { return Ok(()) };
        let handoff = ticket.current_handoff().cloned().zip(ticket.brief.clone());
        let merge = HelpdeskEvent::Merge(Merge { desk: ticket.desk.clone(), handoff });
        self.submit_event_once(remote, &other, &format!("merged {}", remote.remote_id), merge).await
    }

    /// Handles an event of a connector's ticket: schedules polling and, if the ticket moved, updates the helpdesk.
    pub async fn follow_event(&self, target: &Target, ticket_id: &TicketId, is_move: bool) -> Result<(), CallError> {
        let Some(remote) = self.connector_ticket(target, ticket_id) else { return Ok(()) };
        self.watch(&remote, false).await?;
        if is_move && !remote.plan(&*self.stored(ticket_id).await?).is_empty() {
            self.sync(&remote).await?;
        }
        Ok(())
    }

    pub async fn due_watches(&self, target: Uuid, urgent: usize, routine: usize) -> Result<Vec<Watch>, Problem> {
        Ok(self.store.due_watches(target, urgent, routine).await?)
    }

    /// Polls one ticket and schedules the next poll. The longer a ticket has been quiet, the less often it is polled.
    pub async fn follow_watch(&self, target: &Target, mut watch: Watch) -> Result<(), Problem> {
        let ticket_id = TicketId::unchecked(&watch.ticket_id);
        let outcome = match self.connector_ticket(target, &ticket_id) {
            Some(remote) => self.sync(&remote).await,
            None => Err(CallError::new(RetryPolicy::Permanent, "the connector's prefix has changed")),
        };
        if let Err(CallError { reason, .. }) = &outcome {
            tracing::warn!(target_id = %target.id, reason, "a look at the helpdesk failed");
        }
        let (now, quiet) = (self.now(), self.now() - watch.active_at);
        let keeps_polling = match &outcome {
            Ok(ticket) => ticket.is_with_people() || ticket.exists() && quiet < POLL_FOR,
            Err(failure) => failure.policy != RetryPolicy::Permanent && quiet < POLL_FOR,
        };
        watch.is_urgent &= outcome.is_err();
        let min_interval = if watch.is_urgent { TimeDelta::seconds(1) } else { MIN_POLL_INTERVAL };
        let next = keeps_polling.then(|| now + (quiet / 4).clamp(min_interval, MAX_POLL_INTERVAL));
        Ok(self.store.reschedule(target.id, &watch, next).await?)
    }

    /// Reads the helpdesk's ticket and writes what it lacks. It then reads again, so that handoffd's own
    /// change is not later taken for a person's.
    async fn sync(&self, remote: &ConnectorTicket<'_>) -> Result<Arc<Ticket>, CallError> {
        let (mut seen, mut ticket) =
            self.read_and_apply(remote, self.wait_for_agents_replies(remote).await?, None, &[], None).await?;
        for _ in 0..MAX_ROUNDS {
            let SyncPlan { notes, placement, completes_move } = match remote.plan(&ticket) {
                plan if plan.is_empty() => return Ok(ticket),
                plan => plan,
            };
            let view = remote.caller.view((*ticket).clone(), &self.cached_settings().desks, self.now());
            let page = self.ticket_link(remote.ticket_id);
            let markers = notes.iter().map(|kind| kind.marker_id(&ticket)).collect();
            let notes =
                notes.iter().map(|kind| (Note::for_helpdesk(*kind, &view, &page), kind.marker(&ticket))).collect();
            let change = TicketUpdate { notes, placement };
            let outcome = match change.notes.is_empty() && change.placement.is_none() {
                true => Ok(()),
                false => {
                    let outcome = remote.helpdesk.write(remote.remote_id, &seen, &change).await;
                    self.pause_if_rate_limited(remote, outcome).await
                }
            };
            let written = match outcome {
                Err(failure) if failure.policy == RetryPolicy::ReadAgain => None,
                outcome => outcome.map(|()| Some((completes_move, markers)))?,
            };
            (seen, ticket) = self.read_and_apply(remote, ticket, None, &[], written).await?;
        }
        match remote.plan(&ticket).is_empty() {
            true => Ok(ticket),
            false => Err(CallError::new(
                RetryPolicy::Retry,
                "the helpdesk did not keep the change, or others kept changing it",
            )),
        }
    }

    /// Waits briefly for the agent's last reply and the desk's notice to go out. Moving the ticket to a team
    /// can assign a person at once, and that would withdraw them.
    async fn wait_for_agents_replies(&self, remote: &ConnectorTicket<'_>) -> Result<Arc<Ticket>, Problem> {
        loop {
            let ticket = self.stored(remote.ticket_id).await?;
            let just_now = self.now() - TimeDelta::seconds(3);
            let is_sending = ticket.outbox.iter().any(|it| it.role == Role::Agent && it.queued_at > just_now);
            if !is_sending || !ticket.is_with_people() {
                return Ok(ticket);
            }
            sleep(Duration::from_millis(25)).await;
        }
    }
}
