//! Evaluations. A frozen set is a file that says which tickets should escalate, and an evaluation compares that file
//! with what the agents did.

mod cases;
mod file;

pub use cases::read_cases;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    desk::{DeskKind, Desks},
    ids::{DeskId, TicketId},
    key::Caller,
};

/// One row of a frozen set.
#[derive(Clone, Debug, PartialEq, ToSchema)]
#[schema(as = EvaluationCase)]
pub struct Case {
    pub ticket_id: TicketId,
    pub should_escalate: bool,
    /// Where it should go. Without it, any human desk will do.
    pub desk: Option<DeskId>,
}

/// What agents did with one ticket, over all its jobs.
pub struct Outcome {
    /// The ticket's current desk.
    pub now_at: Option<DeskId>,
    pub handed_to: Vec<DeskId>,
    pub gave_up: bool,
    /// The ticket's handoffs belong to more than one job.
    pub spans_jobs: bool,
}

/// Each ticket is in exactly one of the first six lists, in the order of the set.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Evaluation {
    pub correct: Vec<TicketId>,
    /// It escalated and should not have.
    pub false_escalations: Vec<TicketId>,
    /// It should have escalated and did not.
    pub missed_escalations: Vec<TicketId>,
    /// It rightly escalated, but never to the row's desk.
    pub wrong_desk: Vec<TicketId>,
    /// The agent gave up on it, whatever else happened.
    pub gave_up: Vec<TicketId>,
    /// There is no such ticket, or this key may not see it or one of its handoffs.
    pub unseen: Vec<TicketId>,
    /// It has handoffs from more than one job, so an earlier run with the same id may have earned its result.
    pub several_jobs: Vec<TicketId>,
}

impl Evaluation {
    /// Adds the case's ticket to the list for its result. `outcome` is `None` if the ticket does not exist.
    pub fn judge(&mut self, case: &Case, outcome: Option<&Outcome>, caller: &Caller, desks: &Desks) {
        let seen = outcome.filter(|outcome| caller.sees_handoffs(outcome.now_at.as_ref(), &outcome.handed_to, desks));
        if seen.is_some_and(|outcome| outcome.spans_jobs) {
            self.several_jobs.push(case.ticket_id.clone());
        }
        let list = match seen {
            None => &mut self.unseen,
            Some(Outcome { gave_up: true, .. }) => &mut self.gave_up,
            Some(Outcome { handed_to, .. }) => {
                let is_human = |id: &DeskId| desks.get(id).is_some_and(|desk| desk.kind == DeskKind::Human);
                let reached_own_desk = case.desk.as_ref().map(|desk| handed_to.contains(desk));
                let escalated = reached_own_desk == Some(true) || handed_to.iter().any(is_human);
                match (case.should_escalate, escalated) {
                    (true, false) => &mut self.missed_escalations,
                    (false, true) => &mut self.false_escalations,
                    (true, true) if reached_own_desk == Some(false) => &mut self.wrong_desk,
                    (true, true) | (false, false) => &mut self.correct,
                }
            }
        };
        list.push(case.ticket_id.clone());
    }
}
