//! The SLA clock.

use chrono::{
    SubsecRound, TimeDelta,
    serde::{ts_microseconds, ts_microseconds_option},
};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::domain::{
    DateTime,
    desk::{Desk, Sla},
    ids::DeskId,
    is_default,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClockState {
    #[default]
    Running,
    /// The remaining working time is stored at the pause, so that a later edit to the calendar cannot reduce it.
    Paused {
        #[serde(with = "ts_microseconds")]
        until: DateTime,
        left_to_risk: TimeDelta,
        left_to_due: TimeDelta,
    },
    Stopped,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    /// The desk that set the deadline. The clock follows that desk's calendar.
    pub desk: DeskId,
    #[serde(with = "ts_microseconds")]
    pub started_at: DateTime,
    #[serde(with = "ts_microseconds")]
    pub due_at: DateTime,
    /// When 80 % of the time is used up. It is cleared once `sla.at_risk` has fired.
    #[serde(default, with = "ts_microseconds_option")]
    pub at_risk_at: Option<DateTime>,
    /// Whether `sla.breached` has fired.
    #[serde(default, skip_serializing_if = "is_default")]
    pub breached: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub state: ClockState,
}

impl Clock {
    pub fn start(desk: &Desk, at: DateTime) -> Self {
        let within = desk.sla.within.length;
        let at_risk_at = desk.sla.after(at, within * 4 / 5);
        Self {
            desk: desk.id.clone(),
            started_at: at,
            due_at: desk.sla.after(at_risk_at, within / 5),
            at_risk_at: Some(at_risk_at),
            breached: false,
            state: ClockState::Running,
        }
    }

    pub fn bring_forward(&mut self, deadline: DateTime) {
        if deadline < self.due_at {
            let at_risk_at = (self.started_at + (deadline - self.started_at) * 4 / 5).trunc_subsecs(6);
            self.due_at = deadline;
            self.at_risk_at = self.at_risk_at.map(|at| at.min(at_risk_at));
        }
    }

    /// For a transfer: adopts the deadline that `desk` would set from `now`, if it is earlier than the current
    /// deadline. `current_sla` is the SLA that the clock has followed so far.
    pub fn shorten_for(&mut self, desk: &Desk, current_sla: &Sla, now: DateTime) {
        let (mut fresh, mut running) = (Self::start(desk, now), self.clone());
        running.resume(current_sla, now);
        if self.breached || running.due_at <= fresh.due_at {
            return;
        }
        fresh.at_risk_at = fresh.at_risk_at.min(running.at_risk_at);
        if let ClockState::Paused { until, .. } = self.state {
            fresh.pause(&desk.sla, now, until);
        }
        // A paused clock keeps its old `due_at` until it resumes, so that time may be the earlier of the two.
        *self = Self { started_at: self.started_at, due_at: fresh.due_at.min(self.due_at), ..fresh };
    }

    /// If the clock is already paused, this only changes when the pause ends.
    pub fn pause(&mut self, sla: &Sla, at: DateTime, until: DateTime) {
        if let ClockState::Paused { until: end, .. } = &mut self.state {
            *end = until;
            return;
        }
        let left_to_risk = sla.between(at, self.at_risk_at.unwrap_or(at));
        self.state = ClockState::Paused { until, left_to_risk, left_to_due: sla.between(at, self.due_at) };
    }

    /// Restarts a paused clock with the working time that was left at the pause.
    pub fn resume(&mut self, sla: &Sla, at: DateTime) {
        let ClockState::Paused { left_to_risk, left_to_due, .. } = self.state else { return };
        if !self.breached {
            self.due_at = sla.after(at, left_to_due).max(self.due_at);
            self.at_risk_at = self.at_risk_at.map(|moment| sla.after(at, left_to_risk).max(moment));
        }
        self.state = ClockState::Running;
    }

    /// Whether the clock counts as breached once `due_at` has passed. A clock that was paused or stopped in time does
    /// not.
    pub fn can_breach(&self) -> bool {
        self.breached || self.state == ClockState::Running
    }

    pub fn is_breached(&self, now: DateTime) -> bool {
        self.breached || self.can_breach() && self.due_at <= now
    }

    /// When the clock next needs a timer: at risk, due, or the end of a pause.
    pub fn wake_at(&self) -> Option<DateTime> {
        match self.state {
            ClockState::Running if !self.breached => self.at_risk_at.or(Some(self.due_at)),
            ClockState::Paused { until, .. } => Some(until),
            ClockState::Running | ClockState::Stopped => None,
        }
    }
}
