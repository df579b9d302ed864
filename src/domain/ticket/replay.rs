//! Recognises a command that was already accepted, so that its repeat changes nothing.

use super::{Action, ActionKind, Body, transition::Transition};
use crate::domain::{
    ownership::Phase,
    problem::{Code, Problem},
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Replay {
    New,
    /// The ticket still shows the command's effect, so the repeat succeeds whoever has the ticket now.
    InEffect,
    /// The Idempotency-Key shows that the command was accepted. The ticket may have changed since.
    Recorded,
    /// The Idempotency-Key was used for a different request.
    KeyReused,
}

impl Transition<'_> {
    pub(super) fn replay(&self) -> Replay {
        let (command, ticket) = (self.command, &self.ticket);
        let is_finished = ticket.phase == Phase::Finished;
        let has_new_key = command.idempotency_key.is_some() && self.environment.stored_fingerprint.is_none();
        let is_in_effect = |action: &Action, fingerprint| match action {
            Action::Handoff(..) | Action::GiveUp(_) => {
                // Once the job has finished, the same handoff with a new key starts a new job.
                ticket.job.handoffs.contains(fingerprint) && !(is_finished && has_new_key)
            }
            // The first resolve may have raised the epoch, so its retry must be recognised before the epoch is checked.
            Action::Resolve(resolve) => is_finished && !self.changes_resolution(&resolve.resolution),
            _ => false,
        };
        match (&command.body, self.environment.stored_fingerprint) {
            (Body::Valid { action, fingerprint }, _) if is_in_effect(action, fingerprint) => Replay::InEffect,
            (Body::Valid { fingerprint, .. }, Some(earlier)) if earlier == *fingerprint => Replay::Recorded,
            (_, Some(_)) => Replay::KeyReused,
            (_, None) => Replay::New,
        }
    }
}

impl Replay {
    pub fn check_key(self, kind: ActionKind) -> Result<(), Problem> {
        let detail = match self {
            // The handoff is no longer in effect, and a 200 would tell the agent that the desk has the ticket.
            Self::Recorded if matches!(kind, ActionKind::Handoff | ActionKind::GiveUp) => {
                "This Idempotency-Key was already used for a handoff whose job has ended."
            }
            Self::KeyReused => "This Idempotency-Key was already used on this ticket for another request.",
            _ => return Ok(()),
        };
        Err(Problem::new(Code::IdempotencyConflict, format!("{detail} If this one is new, send it with a new key.")))
    }
}
