//! The checks of a handoff that need its desk or its ticket. The checks of the body alone are in `packet/`.

use std::collections::BTreeSet;

use super::{Command, Metric, Subject, Tally, Ticket};
use crate::domain::{
    DateTime,
    desk::{Desk, DeskKind, Desks},
    finding::{Fault, FaultCode, Warning, WarningCode},
    input::same_name,
    listing,
    ownership::Phase,
    packet::{HandoffRequest, field_of},
    problem::Problem,
};

const MAX_AGENT_HOPS: u8 = 5;

pub(super) struct HandoffCheck<'a> {
    pub command: &'a Command,
    pub request: &'a HandoffRequest,
    pub desk: &'a Desk,
    pub desks: &'a Desks,
    /// `None` if the handoff names no ticket.
    pub ticket: Option<&'a Ticket>,
}

/// Why a handoff was refused.
pub(super) struct Refusal {
    pub faults: Vec<Fault>,
    /// Whether some of the faults are the judge's doubts, which only a strict desk treats as faults.
    pub has_doubts: bool,
}

impl HandoffCheck<'_> {
    /// Lists every fault at once, since the model may have only one retry.
    pub fn refusal(&self, body_faults: &[Fault]) -> Option<Refusal> {
        let mut faults = Vec::from_iter(self.ticket.and_then(Ticket::id_fault));
        faults.extend_from_slice(body_faults);
        let is_reported = |missing: &Fault| body_faults.iter().any(|fault| missing.pointer.starts_with(&fault.pointer));
        faults.extend(
            self.missing_finish_line().into_iter().chain(self.missing_consent()).filter(|fault| !is_reported(fault)),
        );
        faults.extend(self.missing_evidence().chain(self.too_many_hops()));
        let doubts = self.doubts();
        let has_doubts = !doubts.is_empty();
        faults.extend(doubts);
        (!faults.is_empty()).then_some(Refusal { faults, has_doubts })
    }

    fn missing_finish_line(&self) -> Option<Fault> {
        let stored = self.ticket.and_then(|ticket| ticket.job.finish_line.as_ref());
        let complaint = "is missing or empty: say what is true when the ticket is done";
        (self.request.packet.finish_line.is_none() && stored.is_none())
            .then(|| Fault::new("/packet/finish_line", FaultCode::Required, complaint))
    }

    fn missing_consent(&self) -> Option<Fault> {
        let complaint = "must be true at this desk: ask the customer before you hand off";
        (self.desk.needs_consent && !self.request.consent)
            .then(|| Fault::new("/consent", FaultCode::Required, complaint))
    }

    fn missing_evidence(&self) -> impl Iterator<Item = Fault> {
        let evidence = self.request.packet.evidence_ids.iter().filter(|item| item.counts());
        let kinds = evidence.filter_map(|item| item.kind.as_ref());
        let is_missing = move |kind: &&String| !kinds.clone().any(|given| same_name(given, kind));
        self.desk.required_evidence.iter().filter(is_missing).map(|kind| {
            let forms = format!(
                r#"{{"kind": "{kind}", "id": "..."}}, or {{"kind": "{kind}", "missing": "why"}} if you could not get it"#
            );
            let complaint = format!("lacks what this desk requires: add {forms}");
            Fault::new("/packet/evidence_ids", FaultCode::Required, &complaint)
        })
    }

    fn too_many_hops(&self) -> Option<Fault> {
        let ticket = self.ticket.filter(|ticket| ticket.phase == Phase::WithAgent)?;
        (self.desk.kind == DeskKind::Agent && ticket.job.agent_hops >= MAX_AGENT_HOPS).then(|| {
            let humans = listing(self.desks.active_human().filter(|desk| desk.offered).map(|desk| &desk.id));
            let complaint =
                format!("follows {MAX_AGENT_HOPS} agent-to-agent hops, so it must go to a human desk: {humans}");
            Fault::new("", FaultCode::TooManyHops, &complaint)
        })
    }

    /// At a strict desk, turns the judge's warnings into faults. The judge can be wrong, so this happens only once in
    /// an epoch.
    fn doubts(&self) -> Vec<Fault> {
        if !self.desk.strict || self.ticket.is_some_and(|ticket| ticket.doubts_refused) {
            return Vec::new();
        }
        packet_warnings(self.command, self.ticket).filter_map(Warning::as_fault).collect()
    }
}

/// The command's warnings. A doubt about the finish line is left out if the job's is fixed, since the packet cannot
/// change it.
pub(super) fn packet_warnings<'c>(
    command: &'c Command,
    ticket: Option<&Ticket>,
) -> impl Iterator<Item = &'c Warning> + use<'c> {
    let is_fixed = ticket.is_some_and(|ticket| ticket.job.fixed_finish_line().is_some());
    command.warnings.iter().filter(move |warning| !(is_fixed && warning.code == WarningCode::DoubtfulFinishLine))
}

impl Refusal {
    /// The scorecard counts the refusal, and each kind of fault once for each field.
    pub fn tallies(&self, command: &Command, desk: &Desk, at: DateTime) -> Vec<Tally> {
        let subject = Subject { at, desk: Some(desk.id.clone()), agent: Some(command.caller.name.clone()) };
        let label = |fault: &Fault| format!("{} {}", <&str>::from(fault.code), field_of(&fault.pointer));
        let labels: BTreeSet<_> = self.faults.iter().map(label).collect();
        let counted = labels.into_iter().map(|label| (Metric::Fault, label));
        let tally = |(metric, label)| Tally { subject: subject.clone(), metric, label, count: 1 };
        counted.chain([(Metric::PacketsRefused, String::new())]).map(tally).collect()
    }

    pub fn into_problem(self, command: &Command) -> Problem {
        Problem::invalid_packet(self.faults).with_warnings(command.warnings.clone())
    }
}
