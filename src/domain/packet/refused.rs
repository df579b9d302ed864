//! What is kept of a refused packet, so that a person can work from it if no better one follows.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{Evidence, Limits, PacketDraft};
use crate::domain::{
    finding::{Fault, FaultCode},
    is_default,
};

/// The faults of a refused packet, and its fields that passed.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RefusedPacket {
    pub faults: Vec<RefusedField>,
    #[schema(nullable = false)]
    pub finish_line: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence_ids: Vec<Evidence>,
    #[schema(nullable = false)]
    pub next_action: Option<String>,
    /// In a give-up these are in its own `limits`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: Limits,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RefusedField {
    /// JSON Pointer into the request body.
    pub pointer: String,
    pub code: FaultCode,
    /// The first 200 characters of what was sent.
    #[schema(nullable = false)]
    pub value: Option<String>,
}

impl RefusedPacket {
    pub fn new(passed: PacketDraft, faults: &[Fault]) -> Self {
        let field = |fault: &Fault| RefusedField {
            pointer: fault.pointer.clone(),
            code: fault.code,
            value: fault.value.clone(),
        };
        Self {
            faults: faults.iter().map(field).collect(),
            finish_line: passed.finish_line,
            evidence_ids: passed.evidence_ids,
            next_action: passed.next_action,
            limits: passed.limits,
        }
    }
}
