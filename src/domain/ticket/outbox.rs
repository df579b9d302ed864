//! The queue of replies that handoffd relays to the customer. Only the oldest is sent at a time. Each attempt begins
//! and ends with a command on the ticket, which orders it against a takeover and keeps two replicas from sending at
//! once.
//!
//! An attempt's start window, lease and retry time are read by every replica, so they are all on the database's clock.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use super::{Facts, TextFields, Ticket, transition::Transition};
use crate::domain::{
    DateTime,
    event_type::EventType,
    is_default,
    key::Role,
    ownership::Phase,
    problem::{Code, Problem},
};

/// An attempt must start its HTTP request within this time of `RelayStep::Begin`. The response to a takeover waits for
/// the window to close, so no agent's reply starts to be sent after that response.
pub const START_WINDOW: TimeDelta = TimeDelta::seconds(1);
/// How long an attempt holds the reply before another replica may try. It is longer than the request's timeout.
const ATTEMPT_LEASE: TimeDelta = TimeDelta::seconds(20);
/// A reply that is still unsent after this time fails, because it may no longer fit the conversation.
const REPLY_LIFETIME: TimeDelta = TimeDelta::minutes(10);
const MAX_RETRY_DELAY: TimeDelta = TimeDelta::seconds(30);
const MAX_UNSENT_REPLIES: usize = 200;

/// A reply or notice in the outbox. Its text is stored separately, under `id`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnsentReply {
    pub id: Uuid,
    pub author: String,
    pub role: Role,
    pub queued_at: DateTime,
    /// The state to restore if the reply is never sent. It is `None` for a desk's notice, which does not count as an
    /// answer.
    answers: Option<Answered>,
    /// Set by a takeover or an erasure. The reply then ends as withdrawn, unless an earlier attempt got through.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_outdated: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tries: u32,
    pub attempt: Option<Attempt>,
    pub retry_at: Option<DateTime>,
    /// Why the last attempt failed, and when.
    pub failure: Option<SendFailure>,
    pub failed_at: Option<DateTime>,
}

/// Two fields of the ticket, as they were before a reply was queued.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Answered {
    unanswered_since: Option<DateTime>,
    replied_at: Option<DateTime>,
}

/// The send attempt that is in progress.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub id: Uuid,
    pub began_at: DateTime,
    /// Whether the reply was outdated at `began_at`. Such an attempt sends nothing, and only checks whether an earlier
    /// attempt arrived.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_check_only: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SendFailure {
    pub reason: String,
    pub answer: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub enum SendOutcome {
    Sent,
    Withdrawn,
    /// The second field is the minimum delay that the receiver asked for.
    Retry(SendFailure, Option<TimeDelta>),
    Failed(SendFailure),
}

#[derive(Clone, Debug, Serialize)]
pub enum RelayStep {
    /// Begins an attempt to send the oldest reply, if it is due. Repeating it with the same id renews the start window.
    Begin {
        attempt: Uuid,
    },
    End {
        attempt: Uuid,
        message_id: Uuid,
        outcome: SendOutcome,
    },
}

impl UnsentReply {
    fn lease_ends_at(&self) -> Option<DateTime> {
        self.attempt.as_ref().map(|attempt| attempt.began_at + ATTEMPT_LEASE)
    }

    /// The end of the reply's lifetime, or of the current attempt's lease if that is later.
    pub(super) fn expires_at(&self) -> DateTime {
        self.lease_ends_at().unwrap_or(self.queued_at).max(self.queued_at + REPLY_LIFETIME)
    }
}

impl Ticket {
    /// When the oldest unsent reply can next be tried.
    pub fn send_at(&self) -> Option<DateTime> {
        self.outbox.first().map(|reply| reply.lease_ends_at().or(reply.retry_at).unwrap_or(reply.queued_at))
    }

    /// A first attempt is always due, because `queued_at` is on the clock of a replica, which may be ahead.
    pub fn is_send_due(&self, database_now: DateTime) -> bool {
        self.outbox.first().is_some_and(|reply| reply.tries == 0) || self.send_at().is_some_and(|at| at <= database_now)
    }

    /// The end of the start window of an attempt that began before a takeover, and so could yet send its request.
    pub fn outdated_send_starts_by(&self) -> Option<DateTime> {
        let attempt = self.outbox.first().filter(|reply| reply.is_outdated)?.attempt.as_ref()?;
        (!attempt.is_check_only).then(|| attempt.began_at + START_WINDOW)
    }
}

impl Transition<'_> {
    pub(super) fn has_reply_route(&self) -> bool {
        self.environment.targets.reply_route(&self.ticket.id).is_some()
    }

    pub(super) fn check_can_send(&self) -> Result<(), Problem> {
        if !self.has_reply_route() {
            let detail = "Nothing was stored: handoffd has no way to send replies on this ticket. An admin gives its \
                          connector a `reply_as`, or adds a subscription of the kind `replies`. Or leave `send` out, and \
                          send the reply yourself once it is recorded.";
            return Err(Problem::new(Code::NoReplyRoute, detail));
        }
        if self.ticket.outbox.len() >= MAX_UNSENT_REPLIES {
            let detail =
                format!("Nothing was stored: {MAX_UNSENT_REPLIES} replies on this ticket are waiting to be sent.");
            return Err(Problem::new(Code::TooManyUnsent, detail));
        }
        Ok(())
    }

    pub(super) fn queue_reply(&mut self, id: Uuid, author: &str, text: &str) {
        let answers =
            Answered { unanswered_since: self.ticket.unanswered_since, replied_at: self.ticket.last_replied_at() };
        self.queue(id, author, self.command.caller.role, Some(answers), text);
    }

    pub(super) fn queue_notice(&mut self, id: Uuid, agent: &str, text: &str) {
        self.remember_reply(text, true);
        self.queue(id, agent, Role::Agent, None, text);
    }

    fn queue(&mut self, id: Uuid, author: &str, role: Role, answers: Option<Answered>, text: &str) {
        let (is_outdated, tries, attempt, retry_at, failure, failed_at) = Default::default();
        let (author, queued_at) = (author.into(), self.now);
        let reply = UnsentReply {
            id,
            author,
            role,
            queued_at,
            answers,
            is_outdated,
            tries,
            attempt,
            retry_at,
            failure,
            failed_at,
        };
        self.ticket.outbox.push(reply);
        self.outgoing.push((id, text.into()));
    }

    pub(super) fn withdraw_agents_replies(&mut self) {
        self.withdraw_where(|reply| reply.role == Role::Agent);
    }

    /// Marks the matching replies as outdated, and withdraws those that were never tried. A reply that was tried may
    /// have arrived, so it stays in the outbox until the relay decides its outcome.
    pub(super) fn withdraw_where(&mut self, should_withdraw: impl Fn(&UnsentReply) -> bool) {
        let now = self.environment.database_now;
        for reply in self.ticket.outbox.iter_mut().filter(|reply| should_withdraw(reply)) {
            (reply.is_outdated, reply.retry_at, reply.failure) = (true, Some(now), None);
        }
        while let Some(index) = self.ticket.outbox.iter().position(|reply| reply.is_outdated && reply.tries == 0) {
            self.end_reply(index, EventType::MessageWithdrawn);
        }
    }

    pub(super) fn relay(&mut self, step: &RelayStep) {
        let now = self.environment.database_now;
        let is_due = self.ticket.is_send_due(now);
        let Some(reply) = self.ticket.outbox.first_mut() else { return };
        let (RelayStep::Begin { attempt } | RelayStep::End { attempt, .. }) = *step;
        let holds_lease = reply.attempt.as_ref().is_some_and(|current| current.id == attempt);
        match step {
            RelayStep::Begin { .. } if holds_lease || is_due => {
                reply.tries += u32::from(!holds_lease);
                reply.attempt = Some(Attempt { id: attempt, began_at: now, is_check_only: reply.is_outdated });
            }
            RelayStep::End { message_id, outcome, .. } if *message_id == reply.id => match outcome {
                // A success counts even if the attempt has lost its lease. Any other outcome of such an attempt is
                // ignored.
                SendOutcome::Sent => self.end_reply(0, EventType::MessageSent),
                _ if !holds_lease => {}
                SendOutcome::Withdrawn => self.end_reply(0, EventType::MessageWithdrawn),
                SendOutcome::Failed(failure) => {
                    reply.failure = Some(failure.clone());
                    self.abandon_oldest_reply();
                }
                // An outdated reply must not delay the replies behind it, so it gets one check, with no backoff. Its
                // failure is not stored, because the response could quote text that has been erased.
                SendOutcome::Retry(..) if reply.is_outdated => {
                    reply.retry_at = Some(now);
                    if reply.attempt.take().is_some_and(|attempt| attempt.is_check_only) {
                        self.end_reply(0, EventType::MessageWithdrawn);
                    }
                }
                SendOutcome::Retry(failure, retry_after) => {
                    let backoff = MAX_RETRY_DELAY.min(TimeDelta::milliseconds(250 << reply.tries.min(8)));
                    reply.retry_at = Some(now + backoff.max(retry_after.unwrap_or_default()));
                    (reply.attempt, reply.failure, reply.failed_at) = (None, Some(failure.clone()), Some(now));
                }
            },
            RelayStep::Begin { .. } | RelayStep::End { .. } => {}
        }
    }

    pub(super) fn abandon_oldest_reply(&mut self) {
        let is_outdated = self.ticket.outbox.first().is_some_and(|reply| reply.is_outdated);
        self.end_reply(0, if is_outdated { EventType::MessageWithdrawn } else { EventType::MessageFailed });
    }

    /// Removes a reply from the outbox and emits its last event. If the reply was not sent, the customer counts as
    /// unanswered again.
    fn end_reply(&mut self, index: usize, kind: EventType) {
        let reply = self.ticket.outbox.remove(index);
        let failure = reply.failure.filter(|_| kind == EventType::MessageFailed);
        let (reason, answer) = failure.map(|failure| (failure.reason, failure.answer)).unzip();
        let facts = Facts {
            message_id: Some(reply.id),
            role: Some(reply.role),
            tries: Some(reply.tries),
            reason: reason.or_else(|| (kind == EventType::MessageFailed).then(|| "not sent in ten minutes".into())),
            ..Facts::default()
        };
        self.emit(kind, facts, TextFields { answer: answer.flatten(), ..TextFields::default() });
        let Some(answered) = reply.answers.filter(|_| kind != EventType::MessageSent) else { return };
        let ticket = &mut self.ticket;
        // The customer never got this reply, so it must not be shown as the agent's last reply.
        if reply.role == Role::Agent && ticket.last_reply.take_if(|last| last.value.at == reply.queued_at).is_some() {
            ticket.last_reply_body = None;
        }
        let oldest = |other: Option<DateTime>| answered.unanswered_since.into_iter().chain(other).min();
        // This reply never went out, so `unanswered_since` and `replied_at` get their earlier values back, unless someone
        // has replied since. If another reply is queued, it keeps those values in case it fails too.
        if let Some(next) = ticket.outbox[index..].iter_mut().find_map(|later| later.answers.as_mut()) {
            *next = Answered { unanswered_since: oldest(next.unanswered_since), replied_at: answered.replied_at };
        } else if ticket.replied_at == Some(reply.queued_at) {
            (ticket.unanswered_since, ticket.replied_at) = (oldest(ticket.unanswered_since), answered.replied_at);
            match ticket.phase {
                // The person resolved the ticket believing that the customer had been answered.
                Phase::Resolved if kind == EventType::MessageFailed => self.reopen(self.now),
                Phase::Finished if kind == EventType::MessageFailed && ticket.unanswered_since.is_some() => {
                    self.ensure_job(None);
                }
                Phase::Resolved | Phase::Finished => ticket.unanswered_since = None,
                Phase::WithAgent | Phase::Queued | Phase::Claimed => {}
            }
        }
    }
}
