//! What must hold before a command is applied: the lock lets its sender write, and the ticket is
//! still at the epoch and the version that the sender saw.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    Action, ActionKind, Event, EventText, Facts, Metric, Subject, TextFields, Ticket, replay::Replay,
    transition::Transition,
};
use crate::domain::{
    event_type::EventType,
    ids::DeskId,
    packet::Brief,
    problem::{Code, Problem},
};

/// Only this many refusals in an epoch become events. Later ones are only counted, so a looping agent cannot flood the
/// feed.
pub(super) const MAX_REFUSAL_EVENTS: u64 = 20;

/// An event after which an older `version` is stale.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LastChange {
    pub version: i64,
    pub kind: Option<EventType>,
    pub by: Option<String>,
    pub desk: Option<DeskId>,
}

/// The fields whose change makes a person's `version` stale: the owner, status, packet, resolution and verdict.
fn significant_fields(ticket: &Ticket) -> impl PartialEq {
    let packet = (ticket.handoff.as_ref().map(|handoff| handoff.id), &ticket.next_action, ticket.erased_version);
    (ticket.phase, &ticket.desk, &ticket.assignee, packet, &ticket.resolution, &ticket.verdict)
}

/// How a `stale_version` error describes an event of this type.
fn describe_change(kind: EventType) -> Option<&'static str> {
    Some(match kind {
        EventType::HandoffCreated => "handed it off",
        EventType::Claimed => "claimed it",
        EventType::Transferred => "transferred it",
        EventType::Resolved => "resolved it",
        EventType::Reopened => "reopened it",
        EventType::HandedBack => "handed it back",
        EventType::Erased => "erased its text",
        EventType::FeedbackRecorded => "gave a verdict on it",
        EventType::CustomerWrote => "wrote",
        _ => return None,
    })
}

impl Ticket {
    /// Updates `last_change` if `events` include a customer's message or changed a significant field of `before`.
    pub(super) fn update_last_change(&mut self, before: &Ticket, events: &[Event]) {
        let Some(last) = events.last() else { return };
        let customer_wrote = events.iter().any(|event| event.kind == EventType::CustomerWrote);
        if !customer_wrote && before.version > 0 && significant_fields(before) == significant_fields(self) {
            // A ticket may have been stored without `last_change`. Assume that its last event was significant.
            self.last_change.get_or_insert(LastChange { version: before.version, ..LastChange::default() });
            return;
        }
        let event = events.iter().rfind(|event| describe_change(event.kind).is_some()).unwrap_or(last);
        let (kind, by) = match event.kind {
            _ if customer_wrote => (EventType::CustomerWrote, None),
            EventType::Claimed => (event.kind, event.facts.assignee.clone()),
            kind => (kind, Some(event.actor.clone())),
        };
        self.last_change = Some(LastChange { version: event.version, kind: Some(kind), by, desk: event.desk.clone() });
    }
}

impl Transition<'_> {
    pub(super) fn check_preconditions(&mut self, replay: Replay) -> Result<(), Problem> {
        let is_agent = self.command.caller.is_agent();
        match (self.write_refusal(), replay) {
            // The agent is retrying an accepted write, but has lost the ticket since. It would read a 200 as permission
            // to send, so it is refused. The refusal is not counted against it.
            (Some((code, cause)), Replay::Recorded) if is_agent => {
                let what = if self.command.is_reply() { "reply" } else { "request" };
                let detail = format!(
                    "{cause} This {what} was recorded before that. Send nothing more to the customer, and end this run."
                );
                let mut problem = Problem::new(code, detail);
                problem.recorded = true;
                Err(problem)
            }
            (_, Replay::Recorded) => Ok(()),
            (Some((code, cause)), _) => {
                if is_agent && self.ticket.exists() {
                    self.log_refusal(code);
                }
                let advice = "Nothing was stored. Send nothing to the customer, do not retry, and end this run.";
                Err(Problem::new(code, format!("{cause} {advice}")))
            }
            (None, _) => self.check_version(),
        }
    }

    /// The error code and its cause, if the lock, the desk or a stale epoch forbids this write.
    fn write_refusal(&self) -> Option<(Code, String)> {
        let (ticket, command) = (&self.ticket, self.command);
        let locked_out = command.caller.is_agent()
            && command.kind() != ActionKind::Inbound
            && !ticket.agent_may_write(&command.caller);
        Some(match command.epoch() {
            _ if locked_out && ticket.human_took_over() => {
                (Code::HumanTookOver, "A person has taken over this ticket.".into())
            }
            _ if locked_out => {
                (Code::NotOwner, "This ticket belongs to an agent desk that this key does not work for.".into())
            }
            Some(epoch) if epoch != ticket.epoch => (
                Code::StaleEpoch,
                format!(
                    "This request is for epoch {epoch}, but the ticket is at epoch {}: it changed hands.",
                    ticket.epoch
                ),
            ),
            _ => return None,
        })
    }

    fn check_version(&self) -> Result<(), Problem> {
        let (ticket, change) = (&self.ticket, self.ticket.last_change.as_ref());
        let current = change.map_or(ticket.version, |change| change.version)..=ticket.version;
        let Some(seen) = self.command.version.filter(|seen| !current.contains(seen)) else { return Ok(()) };
        let visible = change.filter(|change| self.command.caller.sees_tickets_at(change.desk.as_ref(), self.desks));
        let cause = match visible.and_then(|change| Some((change.by.as_deref(), describe_change(change.kind?)))) {
            _ if seen > ticket.version => format!("The ticket has not reached version {seen}."),
            Some((by, description)) => format!(
                "The ticket has changed since you saw it: {} {}.",
                by.unwrap_or("the customer"),
                description.unwrap_or("wrote to it")
            ),
            None => "The ticket has changed since you saw it.".into(),
        };
        Err(Problem::new(Code::StaleVersion, format!("{cause} Nothing was stored. Look at it again before you act.")))
    }

    fn log_refusal(&mut self, code: Code) {
        let command = self.command;
        let subject = Subject { agent: Some(command.caller.name.clone()), ..self.current_subject() };
        self.count(&subject, Metric::WritesRefused, "", 1);
        self.ticket.writes_refused += 1;
        self.ticket.refusals_this_epoch += 1;
        if self.ticket.refusals_this_epoch > MAX_REFUSAL_EVENTS {
            return;
        }
        let wanted = self.named_desk();
        let mut facts = Facts {
            attempt: Some(<&str>::from(command.kind()).into()),
            code: Some(<&str>::from(code).into()),
            to_desk: wanted.map(|desk| desk.id.clone()),
            ..Facts::default()
        };
        let mut text = EventText::default();
        match command.action() {
            // Text meant for a restricted desk must not appear in an event at the current desk.
            _ if wanted.is_some_and(|desk| desk.restricted) => {}
            Some(Action::Handoff(_, request)) => text.brief = Some(Arc::new(self.brief_of(request))),
            Some(Action::GiveUp(give_up)) => text.brief = Some(Arc::new(Brief::from(give_up))),
            Some(Action::Message(message)) => {
                facts.kind = Some(message.kind);
                text = TextFields { body: Some(message.body.clone()), ..TextFields::default() }.into();
            }
            _ => {}
        }
        self.emit(EventType::WriteRefused, facts, text);
    }
}
