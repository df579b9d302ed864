//! Which desks a caller sees, whether an agent may write, and what a caller is told of a ticket's owner.

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    desk::{Desk, DeskKind, Desks},
    ids::DeskId,
    input::excerpt,
    key::{Caller, Role},
    listing,
    ownership::{Owner, Ownership, Phase},
    problem::{Code, Problem},
};

/// Whether an agent may write to a ticket now.
#[derive(Debug, Serialize, ToSchema)]
pub struct Gate {
    pub agent_may_write: bool,
    pub human_took_over: bool,
    pub epoch: u32,
    /// Null when nobody in particular has the ticket, or its desk is hidden from this key.
    pub owner: Option<Owner>,
    /// For agent keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub agent_must_stop: Option<bool>,
}

impl Caller {
    /// Whether the key lists this desk. An admin key counts as listing all.
    pub(super) fn lists_desk(&self, desk: &DeskId) -> bool {
        self.role == Role::Admin || self.desks.contains(desk)
    }

    /// Whether the caller may read the desk's settings. Agents may read every desk's, because they must choose a desk.
    pub fn knows(&self, desk: &Desk) -> bool {
        self.is_agent() || self.lists_desk(&desk.id) || self.desks.is_empty() && !desk.restricted
    }

    /// Whether the caller may list the desk's tickets.
    pub fn sees_desk(&self, desk: &Desk) -> bool {
        let is_open_to_caller = self.role == Role::Helpdesk && (self.desks.is_empty() || desk.kind == DeskKind::Agent);
        self.lists_desk(&desk.id) || is_open_to_caller && !desk.restricted
    }

    /// Includes archived desks, since their tickets and scorecard figures remain.
    pub fn visible_desks<'d>(&self, desks: &'d Desks) -> impl Iterator<Item = &'d Desk> {
        desks.all().filter(|desk| self.sees_desk(desk))
    }

    /// A desk's settings. `escalate_to` is left out if it names a restricted desk that is hidden from the caller.
    pub fn view_desk(&self, desk: &Desk, desks: &Desks) -> Desk {
        let mut desk = desk.clone();
        desk.sla.escalate_to.take_if(|next| !self.is_agent() && self.restricted_from(Some(next), desks));
        desk
    }

    /// Whether the desk is restricted and the key does not list it. An unknown desk counts as restricted.
    pub(super) fn restricted_from(&self, desk: Option<&DeskId>, desks: &Desks) -> bool {
        desk.is_some_and(|id| !self.lists_desk(id) && desks.get(id).is_none_or(|desk| desk.restricted))
    }

    /// Whether the caller sees tickets at this desk, where `None` means at no desk. The same rule covers text that was
    /// written at the desk, wherever the ticket is now.
    pub fn sees_tickets_at(&self, desk: Option<&DeskId>, desks: &Desks) -> bool {
        match self.role {
            Role::Agent => !self.restricted_from(desk, desks),
            Role::Metrics => false,
            Role::Helpdesk | Role::Admin => {
                desk.is_none_or(|id| desks.get(id).is_some_and(|desk| self.sees_desk(desk)))
            }
        }
    }

    /// Whether the caller sees both the ticket's current desk and every desk that the ticket was handed off to.
    pub fn sees_handoffs(&self, current_desk: Option<&DeskId>, handed_to: &[DeskId], desks: &Desks) -> bool {
        self.sees_tickets_at(current_desk, desks)
            && handed_to.iter().all(|desk| self.sees_tickets_at(Some(desk), desks))
    }

    /// The rule of the lock: no agent writes after a takeover, and at an agent desk only that desk's keys write. If the
    /// caller is not an agent, this says whether any agent may write.
    pub fn agent_may_write(&self, phase: Phase, desk: Option<&DeskId>) -> bool {
        match (phase, desk) {
            (Phase::WithAgent, Some(desk)) => !self.is_agent() || self.desks.contains(desk),
            _ => !phase.human_took_over(),
        }
    }

    pub fn gate(&self, Ownership { phase, owner, epoch }: Ownership, desks: &Desks) -> Gate {
        let (desk, human_took_over) = (owner.desk.as_ref(), phase.human_took_over());
        let agent_may_write = self.agent_may_write(phase, desk);
        let shows_owner = (desk.is_some() || human_took_over) && self.sees_tickets_at(desk, desks);
        Gate {
            agent_may_write,
            human_took_over,
            epoch,
            owner: shows_owner.then_some(owner),
            agent_must_stop: self.is_agent().then_some(!agent_may_write),
        }
    }

    /// Adds to a refusal whether the agent must stop and, on a conflict, who has the ticket.
    pub fn explain(&self, problem: &mut Problem, ownership: Ownership, desks: &Desks) {
        let gate = self.gate(ownership, desks);
        problem.agent_must_stop = gate.agent_must_stop.is_some_and(|stop| stop || problem.code == Code::StaleEpoch);
        if matches!(problem.code, Code::HumanTookOver | Code::NotOwner | Code::AlreadyClaimed) {
            problem.owner = Some(gate.owner);
        }
    }
}

impl Desks {
    /// Looks up a desk that a ticket is being sent to. An archived desk counts as unknown.
    pub fn destination(&self, id: &str, caller: &Caller) -> Result<&Desk, Problem> {
        self.get(id).filter(|desk| !desk.archived).ok_or_else(|| self.unknown(id, caller))
    }

    /// The error for an unknown desk. It lists the desks that the caller may know of.
    pub fn unknown(&self, id: &str, caller: &Caller) -> Problem {
        let known: Vec<_> = self.active().filter(|desk| caller.knows(desk)).map(|desk| desk.id.clone()).collect();
        let advice = match known.is_empty() {
            true => "An admin registers one with PUT /v1/desks/{desk}.".into(),
            false => format!("Use one of: {}.", listing(&known)),
        };
        let mut problem =
            Problem::new(Code::UnknownDesk, format!("There is no desk `{}` for this key. {advice}", excerpt(id)));
        problem.desks = Some(known);
        problem
    }
}
