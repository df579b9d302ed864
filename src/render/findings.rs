//! Describes a packet's faults and warnings for the person who gets the ticket.

use crate::domain::{
    finding::{FaultCode, Warning, WarningCode},
    packet::RefusedField,
};

fn field_name(pointer: &str) -> String {
    let mut path = pointer.split('/').skip(1).skip_while(|part| matches!(*part, "packet" | "context"));
    match path.next() {
        Some("evidence_ids") => "evidence".into(),
        Some("limits") => "list of limits".into(),
        Some("body") => "text".into(),
        Some("from") => "start date".into(),
        Some("to") => "end date".into(),
        Some(name) => name.replace("_url", " link").replace('_', " "),
        None => "handoff".into(),
    }
}

/// Rewrites a fault's or a warning's `detail` for people, replacing the leading field path with a readable name.
pub fn describe_detail(pointer: &str, detail: &str) -> String {
    match detail.strip_prefix('`').and_then(|rest| rest.split_once("` ")) {
        Some((_, remark)) => format!("The {} {}", field_name(pointer), remark.replace('`', "\"")),
        None => detail.into(),
    }
}

pub fn describe_warning(warning: &Warning) -> String {
    match warning.code {
        WarningCode::UnknownField => {
            let name = warning.pointer.rsplit('/').next().unwrap_or_default();
            format!("The agent sent a field \"{name}\", which was not stored.")
        }
        _ => describe_detail(&warning.pointer, &warning.detail),
    }
}

/// Describes a fault, for example `The next action names no step: "Please advise."`
pub fn describe_fault(fault: &RefusedField) -> String {
    let field = field_name(&fault.pointer);
    let complaint = match fault.code {
        FaultCode::Required if field == "evidence" => "lacks a record that is required",
        FaultCode::Required => "is missing",
        FaultCode::Placeholder => "is filler",
        FaultCode::NoEvidence => "names no record",
        FaultCode::VagueAction => "names no step",
        FaultCode::SeveralActions => "lists several steps",
        FaultCode::Transcript => "is a pasted conversation",
        FaultCode::DoubtfulAction => "did not seem to name a step",
        FaultCode::DoubtfulFinishLine => "did not seem to name a result",
        FaultCode::DoubtfulEvidence => "did not seem to be real",
        FaultCode::TooLong => "is too long",
        FaultCode::Invalid => "could not be read",
        FaultCode::TooManyHops => "would have passed the ticket between too many agents",
    };
    match &fault.value {
        Some(value) => format!("The {field} {complaint}: \"{value}\""),
        None => format!("The {field} {complaint}."),
    }
}
