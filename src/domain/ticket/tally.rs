//! What a decision adds to the scorecard. Tallies hold no free text and no ticket id, so erasure can leave them alone.

use chrono::serde::ts_microseconds;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use super::Verdict;
use crate::domain::{DateTime, ids::DeskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, IntoStaticStr, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Metric {
    Handoffs,
    GaveUp,
    Rescued,
    PacketsRefused,
    /// The label is the fault's code, a space and the field.
    Fault,
    /// The label is the warning's code.
    Warning,
    Usable,
    Unusable,
    ClarifyingPings,
    FalseEscalations,
    MissedEscalations,
    ReopenedByGuess,
    SlaBreaches,
    WritesRefused,
    DoubleReplies,
    /// The label is the number of seconds from the handoff to a person's first action.
    FirstAction,
}

/// The time, desk and agent that a tally is attributed to.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subject {
    #[serde(with = "ts_microseconds")]
    pub at: DateTime,
    pub desk: Option<DeskId>,
    pub agent: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tally {
    pub subject: Subject,
    pub metric: Metric,
    pub label: String,
    /// Negative when a later verdict takes back an earlier one.
    pub count: i64,
}

impl Verdict {
    pub(super) fn counts(&self) -> [(Metric, i64); 6] {
        let yes = |answer: Option<bool>| i64::from(answer == Some(true));
        [
            (Metric::Usable, yes(self.usable)),
            (Metric::Unusable, yes(self.usable.map(|usable| !usable))),
            (Metric::ClarifyingPings, self.clarifying_pings.unwrap_or_default().into()),
            (Metric::FalseEscalations, yes(self.false_escalation)),
            (Metric::MissedEscalations, yes(self.missed_escalation)),
            (Metric::ReopenedByGuess, yes(self.reopened_by_guess)),
        ]
    }
}
