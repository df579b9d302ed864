//! The set of all desks: lookups, and the rules that involve more than one desk.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::{Desk, DeskKind};
use crate::domain::{
    ids::{DeskId, TOOL_PREFIX},
    input::{Field, MAX_DESK_ID},
    listing,
    problem::{Code, Problem},
};

/// Includes archived desks, because their tickets still follow their settings.
#[derive(Clone, Debug, Default)]
pub struct Desks(BTreeMap<DeskId, Desk>);

impl FromIterator<Desk> for Desks {
    fn from_iter<I: IntoIterator<Item = Desk>>(desks: I) -> Self {
        Self(desks.into_iter().map(|desk| (desk.id.clone(), desk)).collect())
    }
}

impl Desks {
    pub fn get(&self, id: &str) -> Option<&Desk> {
        self.0.get(id)
    }

    pub fn by_tool_name(&self, name: &str) -> Option<&Desk> {
        self.get(name.strip_prefix(TOOL_PREFIX)?).or_else(|| self.all().find(|desk| desk.id.tool_name() == name))
    }

    pub fn all(&self) -> impl Iterator<Item = &Desk> {
        self.0.values()
    }

    pub fn active(&self) -> impl Iterator<Item = &Desk> {
        self.all().filter(|desk| !desk.archived)
    }

    pub fn active_human(&self) -> impl Iterator<Item = &Desk> {
        self.active().filter(|desk| desk.kind == DeskKind::Human)
    }

    pub fn default_desk(&self) -> Option<&Desk> {
        self.active().find(|desk| desk.default)
    }

    /// The desk that a ticket escalates to when it breaches the SLA of `desk`.
    pub fn escalation_from(&self, desk: &Desk) -> Option<&Desk> {
        // A ticket can be reopened at an archived desk, whose `escalate_to` may have been archived since.
        self.get(desk.sla.escalate_to.as_ref()?).filter(|target| !target.archived && desk.may_pass_to(target))
    }

    /// How long after `Ticket::waiting_since` a timer moves the ticket: its desk's `release_after`, or for a ticket at
    /// no desk, the default desk's `unanswered_after`.
    pub fn max_wait(&self, desk: Option<&DeskId>) -> Option<TimeDelta> {
        match desk {
            Some(id) => self.get(id)?.release_after.length(),
            None => self.default_desk()?.unanswered_after.length(),
        }
    }

    /// The active desk whose id is in `field`. Records a fault if no such desk exists.
    pub fn named_by(&self, field: &Field<'_>) -> Option<&Desk> {
        let desk = self.get(&field.line(MAX_DESK_ID)?).filter(|desk| !desk.archived);
        desk.or_else(|| field.invalid(&self.not_registered_message()))
    }

    /// The fault message for an unknown or archived desk id.
    pub(super) fn not_registered_message(&self) -> String {
        let known = listing(self.active().map(|desk| &desk.id));
        format!("is not a registered desk; register it first (the desks are: {known})")
    }

    pub(super) fn insert(&mut self, desk: Desk) {
        self.0.insert(desk.id.clone(), desk);
    }

    /// Another desk whose id or tool name equals `id` or its tool name. A handoff may name a desk by either, so both
    /// must be unique.
    pub(super) fn name_conflict(&self, id: &DeskId) -> Option<&Desk> {
        let tool = id.tool_name();
        [self.by_tool_name(&tool), self.by_tool_name(id), self.get(&tool)]
            .into_iter()
            .flatten()
            .find(|desk| desk.id != *id)
    }

    /// Whether the chain of `escalate_to` that starts at `from` reaches `target`.
    pub(super) fn escalates_into(&self, from: &Desk, target: &DeskId) -> bool {
        let next = |desk: &&Desk| self.get(desk.sla.escalate_to.as_ref()?);
        std::iter::successors(self.get(&from.id), next).take(self.0.len()).any(|desk| desk.id == *target)
    }

    pub fn check_archivable(&self, id: &DeskId, has_open_tickets: bool) -> Result<(), Problem> {
        let sources: Vec<_> =
            self.active().filter(|desk| desk.sla.escalate_to.as_ref() == Some(id)).map(|desk| &desk.id).collect();
        let detail = if !sources.is_empty() {
            format!("`{id}` is the `sla.escalate_to` of {}. Change that first.", listing(sources))
        } else if has_open_tickets {
            format!("`{id}` has open tickets. Resolve or transfer them first; GET /v1/tickets?desk={id} lists them.")
        } else {
            return Ok(());
        };
        Err(Problem::new(Code::DeskInUse, detail))
    }
}
