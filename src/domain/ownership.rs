//! Who has a ticket: the part of its state that the lock and the gate need.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::ids::DeskId;

/// The default value describes a ticket that is not stored yet, to which any agent may write.
#[derive(Debug, Default)]
pub struct Ownership {
    pub phase: Phase,
    pub owner: Owner,
    pub epoch: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Owner {
    pub desk: Option<DeskId>,
    pub assignee: Option<String>,
}

/// The internal form of `Status`. It splits `resolved` in two: `Finished` is unlocked, and `Resolved` is locked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    WithAgent,
    /// Resolved while no person owned it. The next write starts a new job.
    Finished,
    Queued,
    Claimed,
    /// Resolved while people owned the ticket. Agents stay locked out.
    Resolved,
}

impl Phase {
    pub fn of(status: Status, human_took_over: bool) -> Self {
        match status {
            Status::WithAgent => Self::WithAgent,
            Status::Queued => Self::Queued,
            Status::Claimed => Self::Claimed,
            Status::Resolved if human_took_over => Self::Resolved,
            Status::Resolved => Self::Finished,
        }
    }

    pub fn human_took_over(self) -> bool {
        matches!(self, Self::Queued | Self::Claimed | Self::Resolved)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, IntoStaticStr, EnumString, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    WithAgent,
    Queued,
    Claimed,
    Resolved,
}

impl Status {
    pub const OPEN: [Self; 3] = [Self::WithAgent, Self::Queued, Self::Claimed];
}
