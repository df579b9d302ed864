//! Everything that can be done to a ticket, and who may do it.

use chrono::TimeDelta;
use serde::Serialize;
use strum::{EnumDiscriminants, IntoStaticStr};

use super::{HelpdeskEvent, RelayStep, requests::*};
use crate::domain::{ids::DeskId, key::Audience, packet::HandoffRequest};

/// Stored fingerprints and idempotency keys are hashes of this enum's JSON, so a variant's serialised name must not
/// change.
#[derive(Clone, Debug, Serialize, EnumDiscriminants)]
#[strum_discriminants(name(ActionKind), derive(Serialize, IntoStaticStr), strum(serialize_all = "snake_case"))]
pub enum Action {
    Handoff(DeskId, Box<HandoffRequest>),
    GiveUp(GiveUp),
    Intake(Intake),
    Message(Message),
    Inbound(Inbound),
    Claim(Claim),
    Transfer(Transfer),
    Pause(Pause),
    Resume,
    Resolve(Resolve),
    Reopen,
    HandBack(HandBack),
    Feedback(Feedback),
    Erase,
    /// Erases the ticket if retention applies to it and it has been quiet for this long.
    Expire(TimeDelta),
    /// What a connector learned from its helpdesk.
    #[serde(rename = "Observe")]
    #[strum_discriminants(serde(rename = "Observe"))]
    Helpdesk(HelpdeskEvent),
    /// The start or the end of an attempt to send a reply.
    Relay(RelayStep),
    /// Does nothing itself. It is sent so that the ticket's due timers fire.
    Tick,
}

impl Action {
    /// The desk that the request names.
    pub(super) fn desk(&self) -> Option<&DeskId> {
        match self {
            Self::Handoff(desk, _) => Some(desk),
            Self::GiveUp(GiveUp { desk, .. })
            | Self::Claim(Claim { desk, .. })
            | Self::Transfer(Transfer { desk, .. })
            | Self::HandBack(HandBack { desk, .. }) => desk.as_ref(),
            _ => None,
        }
    }

    /// The epoch that the sender last saw, if the request gives it.
    pub(super) fn epoch(&self) -> Option<u32> {
        match self {
            Self::Handoff(_, request) => request.epoch,
            Self::GiveUp(GiveUp { epoch, .. })
            | Self::Message(Message { epoch, .. })
            | Self::Resolve(Resolve { epoch, .. }) => *epoch,
            _ => None,
        }
    }
}

impl ActionKind {
    pub fn audience(self) -> Audience {
        match self {
            Self::Handoff | Self::GiveUp => Audience::Agents,
            Self::Intake | Self::Message | Self::Inbound | Self::Resolve => Audience::Anyone,
            Self::Claim
            | Self::Transfer
            | Self::Pause
            | Self::Resume
            | Self::Reopen
            | Self::HandBack
            | Self::Feedback
            | Self::Helpdesk => Audience::People,
            Self::Erase | Self::Expire | Self::Relay | Self::Tick => Audience::Admins,
        }
    }

    pub(super) fn creates_ticket(self) -> bool {
        use ActionKind::*;
        matches!(self, Handoff | GiveUp | Intake | Message | Inbound | Claim | Resolve | Helpdesk)
    }
}

/// The actions that a caller can send to `/v1/tickets/{id}`. A handoff is posted to a desk instead, and the remaining
/// actions are internal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    GiveUp,
    Intake,
    Message,
    Inbound,
    Claim,
    Transfer,
    Pause,
    Resume,
    Resolve,
    Reopen,
    HandBack,
    Feedback,
    Erase,
}

impl Verb {
    pub fn kind(self) -> ActionKind {
        match self {
            Self::GiveUp => ActionKind::GiveUp,
            Self::Intake => ActionKind::Intake,
            Self::Message => ActionKind::Message,
            Self::Inbound => ActionKind::Inbound,
            Self::Claim => ActionKind::Claim,
            Self::Transfer => ActionKind::Transfer,
            Self::Pause => ActionKind::Pause,
            Self::Resume => ActionKind::Resume,
            Self::Resolve => ActionKind::Resolve,
            Self::Reopen => ActionKind::Reopen,
            Self::HandBack => ActionKind::HandBack,
            Self::Feedback => ActionKind::Feedback,
            Self::Erase => ActionKind::Erase,
        }
    }

    pub(super) fn takes_desk(self) -> bool {
        matches!(self, Self::GiveUp | Self::Claim | Self::Transfer | Self::HandBack)
    }

    pub(super) fn takes_epoch(self) -> bool {
        matches!(self, Self::GiveUp | Self::Message | Self::Resolve)
    }

    /// `version` protects a person from acting on a stale ticket. Only agents give up, and a customer's message must be
    /// recorded whatever has changed.
    pub fn takes_version(self) -> bool {
        !matches!(self, Self::GiveUp | Self::Inbound)
    }
}
