//! The error type of every refusal and failure, in the format of RFC 9457. The reader is often a model with one retry
//! left, so `detail` alone must say what is wrong and what to do next.

use std::ops::{Deref, DerefMut};

use serde::Serialize;
use strum::IntoStaticStr;
use utoipa::ToSchema;

use super::{
    finding::{Fault, FaultCode, Warning, WarningCode},
    ids::DeskId,
    ownership::Owner,
};

/// How many unknown fields `detail` names. More would bury the faults.
const MAX_UNKNOWN_FIELDS_IN_DETAIL: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Code {
    MalformedJson,
    BadRequest,
    StaleCursor,
    Unauthorized,
    Forbidden,
    NotFound,
    UnknownDesk,
    UnknownTicket,
    MethodNotAllowed,
    RequestTimeout,
    HumanTookOver,
    NotOwner,
    StaleEpoch,
    StaleVersion,
    IdempotencyConflict,
    AlreadyClaimed,
    InvalidState,
    DeskConflict,
    DeskInUse,
    BodyTooLarge,
    InvalidPacket,
    InvalidRequest,
    NoReplyRoute,
    TooManyUnsent,
    Internal,
    Unavailable,
}

impl Code {
    fn status_and_title(self) -> (u16, &'static str) {
        match self {
            Self::MalformedJson => (400, "Malformed JSON"),
            Self::BadRequest => (400, "Bad request"),
            Self::StaleCursor => (400, "The cursor is from another history"),
            Self::Unauthorized => (401, "No valid key"),
            Self::Forbidden => (403, "Not for this key"),
            Self::NotFound => (404, "Not found"),
            Self::UnknownDesk => (404, "Unknown desk"),
            Self::UnknownTicket => (404, "Unknown ticket"),
            Self::MethodNotAllowed => (405, "Method not allowed"),
            Self::RequestTimeout => (408, "Request timed out"),
            Self::HumanTookOver => (409, "A person owns this ticket"),
            Self::NotOwner => (409, "Another agent owns this ticket"),
            Self::StaleEpoch => (409, "The ticket has changed hands"),
            Self::StaleVersion => (409, "The ticket has changed"),
            Self::IdempotencyConflict => (409, "Idempotency key already used"),
            Self::AlreadyClaimed => (409, "Already claimed"),
            Self::InvalidState => (409, "Not possible in this state"),
            Self::DeskConflict => (409, "Desk id conflicts with another"),
            Self::DeskInUse => (409, "Desk in use"),
            Self::BodyTooLarge => (413, "Body too large"),
            Self::InvalidPacket => (422, "Invalid packet"),
            Self::InvalidRequest => (422, "Invalid request"),
            Self::NoReplyRoute => (422, "No way to send a reply"),
            Self::TooManyUnsent => (429, "Too many unsent replies"),
            Self::Internal => (500, "Internal error"),
            Self::Unavailable => (503, "Unavailable"),
        }
    }
}

/// An RFC 9457 problem.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ProblemDetails {
    pub r#type: String,
    pub title: &'static str,
    pub status: u16,
    pub code: Code,
    /// What is wrong and what to do next; complete by itself.
    pub detail: String,
    /// The same request may succeed later.
    pub retryable: bool,
    /// The agent must end its run and send nothing more on this ticket.
    pub agent_must_stop: bool,
    /// Always false, and only on the gate's errors: the gate fails closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub agent_may_write: Option<bool>,
    /// The request is a repeat, and was stored before the ticket changed hands.
    #[serde(skip_serializing_if = "super::is_default")]
    #[schema(required = false)]
    pub recorded: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Fault>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    /// On a conflict over a ticket: who has it, or null at a restricted desk.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Owner>)]
    pub owner: Option<Option<Owner>>,
    /// With `unknown_desk`: the desks that there are.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub desks: Option<Vec<DeskId>>,
}

/// Boxed, so that a `Result` stays small.
#[derive(Clone, Debug, Serialize)]
pub struct Problem(Box<ProblemDetails>);

impl Problem {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        let (status, title) = code.status_and_title();
        Self(Box::new(ProblemDetails {
            r#type: format!("urn:handoffd:problem:{}", <&str>::from(code)),
            title,
            status,
            code,
            detail: detail.into(),
            retryable: matches!(code, Code::Unavailable | Code::RequestTimeout | Code::TooManyUnsent),
            agent_must_stop: false,
            agent_may_write: None,
            recorded: false,
            errors: Vec::new(),
            warnings: Vec::new(),
            owner: None,
            desks: None,
        }))
    }

    pub fn invalid(faults: Vec<Fault>) -> Self {
        Self::of_faults(Code::InvalidRequest, "Nothing was stored. Fix this and send it again:", faults)
    }

    pub fn invalid_field(pointer: &str, complaint: &str) -> Self {
        Self::invalid(vec![Fault::new(pointer, FaultCode::Invalid, complaint)])
    }

    pub fn invalid_packet(faults: Vec<Fault>) -> Self {
        let lead = "The ticket was not handed off and is still yours. Fix this and send the handoff again:";
        Self::of_faults(Code::InvalidPacket, lead, faults)
    }

    /// Attaches warnings. If a field is missing, `detail` also names the unknown fields, because the missing field was
    /// often sent under another name or at another level.
    pub fn with_warnings(mut self, warnings: Vec<Warning>) -> Self {
        if self.errors.iter().any(|fault| matches!(fault.code, FaultCode::Required | FaultCode::NoEvidence)) {
            let unknown = warnings.iter().filter(|warning| warning.code == WarningCode::UnknownField);
            for warning in unknown.take(MAX_UNKNOWN_FIELDS_IN_DETAIL) {
                self.detail.extend([" ", &warning.detail]);
            }
        }
        self.warnings = warnings;
        self
    }

    pub fn of_faults(code: Code, lead: &str, faults: Vec<Fault>) -> Self {
        let mut problem = Self::new(code, lead);
        for fault in &faults {
            problem.detail.extend([" ", &fault.detail]);
        }
        problem.errors = faults;
        problem
    }

    pub fn unavailable(cause: &str) -> Self {
        let advice = "A write may or may not have been stored. Send nothing to the customer, and repeat the same request in a second.";
        Self::new(Code::Unavailable, format!("{cause} {advice}"))
    }

    /// Marks an error from the gate endpoint. The gate fails closed, so any error tells the agent not to write.
    pub fn gate_closed(mut self) -> Self {
        (self.agent_may_write, self.agent_must_stop) = (Some(false), true);
        self
    }

    pub fn internal() -> Self {
        Self::new(
            Code::Internal,
            "handoffd failed on this request. Its log has the cause, just before the line with this X-Request-Id.",
        )
    }

    pub fn unknown_ticket() -> Self {
        Self::new(
            Code::UnknownTicket,
            "This key sees no ticket with that id. Ids are case-sensitive, and percent-encoded in a path.",
        )
    }
}

impl Deref for Problem {
    type Target = ProblemDetails;
    fn deref(&self) -> &ProblemDetails {
        &self.0
    }
}

impl DerefMut for Problem {
    fn deref_mut(&mut self) -> &mut ProblemDetails {
        &mut self.0
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Problem {}
