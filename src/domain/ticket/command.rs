//! A caller's request to change one ticket, after parsing and before `decide`.

use std::sync::Arc;

use serde_json::Value;
use uuid::Uuid;

use super::{Action, ActionKind, Verb, requests::*};
use crate::domain::{
    finding::{Fault, FaultCode, Warning},
    ids::{DeskId, Digest, TicketId, digest},
    input::{Findings, Unknown},
    key::Caller,
    packet::HandoffRequest,
};

#[derive(Clone, Debug)]
pub struct Command {
    /// `None` for a handoff whose `ticket_id` is missing or invalid.
    pub ticket_id: Option<TicketId>,
    pub caller: Arc<Caller>,
    pub body: Body,
    /// The ticket's version as the sender saw it.
    pub version: Option<i64>,
    pub warnings: Vec<Warning>,
    /// A hash of the Idempotency-Key with the caller, the ticket and the kind of action.
    pub idempotency_key: Option<Digest>,
    /// The id of the reply to relay, if there is one. It is derived from the Idempotency-Key when the request has one,
    /// so that a retry finds the same message.
    pub message_id: Option<Uuid>,
}

/// An invalid body also goes to `decide`, because an agent that has lost the ticket must be told to stop instead of
/// being told to fix its request.
#[derive(Clone, Debug)]
pub enum Body {
    Valid {
        action: Action,
        /// A hash of the caller and the parsed action. JSON key order, white space and unknown fields do not affect it.
        fingerprint: Digest,
    },
    Invalid(Box<InvalidBody>),
}

/// A body that failed validation. Its kind, desk and epoch are kept because access and the lock are checked before the
/// faults are reported.
#[derive(Clone, Debug)]
pub struct InvalidBody {
    pub faults: Vec<Fault>,
    kind: ActionKind,
    desk: Option<DeskId>,
    epoch: Option<u32>,
    /// For a handoff, the fields that passed. A rescue shows them to the person.
    pub handoff: Option<Box<HandoffRequest>>,
}

impl Body {
    fn valid(caller: &Caller, action: Action) -> Self {
        Self::Valid { fingerprint: digest(&(caller.id, &action)), action }
    }
}

impl Command {
    /// Builds a command from an action that needs no parsing, such as one that handoffd issues itself.
    pub fn new(caller: Arc<Caller>, ticket_id: TicketId, action: Action) -> Self {
        let body = Body::valid(&caller, action);
        Self::of_body(caller, Some(ticket_id), body, Vec::new())
    }

    fn of_body(caller: Arc<Caller>, ticket_id: Option<TicketId>, body: Body, warnings: Vec<Warning>) -> Self {
        let sends = matches!(body, Body::Valid { action: Action::Message(Message { send: true, .. }), .. });
        let message_id = sends.then(|| uuid::Builder::from_random_bytes(rand::random()).into_uuid());
        Self { ticket_id, caller, body, version: None, warnings, idempotency_key: None, message_id }
    }

    pub fn handoff(caller: Arc<Caller>, desk: &str, json: Value) -> Self {
        let findings = Findings::default();
        let request = Box::new(HandoffRequest::read(json, &findings));
        let (faults, warnings) = findings.into_findings();
        let (ticket_id, desk, epoch) = (request.ticket_id.clone(), DeskId::unchecked(desk), request.epoch);
        let body = if faults.is_empty() {
            Body::valid(&caller, Action::Handoff(desk, request))
        } else {
            let (kind, desk, handoff) = (ActionKind::Handoff, Some(desk), Some(request));
            Body::Invalid(Box::new(InvalidBody { faults, kind, desk, epoch, handoff }))
        };
        Self::of_body(caller, ticket_id, body, warnings)
    }

    pub fn read(caller: Arc<Caller>, ticket_id: TicketId, verb: Verb, json: Value) -> Self {
        let findings = Findings::default();
        let mut object = findings.root(json).object().unwrap_or_else(|| findings.no_fields());
        let fields = &mut object;
        // The desk id's format is not validated, so that a malformed id also gets the error that lists the known desks.
        let desk =
            verb.takes_desk().then(|| fields.optional("desk")?.name()).flatten().map(|id| DeskId::unchecked(&id));
        let epoch = verb.takes_epoch().then(|| fields.optional("epoch")?.count()).flatten();
        let action = match verb {
            Verb::GiveUp => GiveUp::read(fields, desk.clone(), epoch).map(Action::GiveUp),
            Verb::Intake => Some(Action::Intake(Intake::read(fields))),
            Verb::Message => Message::read(fields, epoch).map(Action::Message),
            Verb::Inbound => Some(Action::Inbound(Inbound::read(fields))),
            Verb::Claim => Some(Action::Claim(Claim::read(fields, desk.clone()))),
            Verb::Transfer => Some(Action::Transfer(Transfer::read(fields, desk.clone()))),
            Verb::Pause => Some(Action::Pause(Pause::read(fields))),
            Verb::Resume => Some(Action::Resume),
            Verb::Resolve => Some(Action::Resolve(Resolve::read(fields, epoch))),
            Verb::Reopen => Some(Action::Reopen),
            Verb::HandBack => HandBack::read(fields, desk.clone()).map(Action::HandBack),
            Verb::Feedback => Some(Action::Feedback(Feedback::read(fields))),
            Verb::Erase => Some(Action::Erase),
        };
        let version = verb.takes_version().then(|| fields.optional("version")?.count()).flatten().map(i64::from);
        let wanted = action.as_ref().and_then(expected_fields_if_empty);
        // If the body has no known field, its unknown fields are the likely mistake, so all of them are reported as
        // faults.
        object.finish(if wanted.is_some() { Unknown::Refuse } else { Unknown::RefuseTypos });
        if let Some(wanted) = wanted.filter(|_| !findings.has_fault_under("")) {
            findings.fault("", FaultCode::Required, &format!("says nothing: give {wanted}"));
        }
        let (faults, warnings) = findings.into_findings();
        let body = match action.filter(|_| faults.is_empty()) {
            Some(action) => Body::valid(&caller, action),
            None => Body::Invalid(Box::new(InvalidBody { faults, kind: verb.kind(), desk, epoch, handoff: None })),
        };
        Self { version, ..Self::of_body(caller, Some(ticket_id), body, warnings) }
    }

    /// Attaches the request's Idempotency-Key. A blank key counts as none.
    pub fn idempotent(mut self, key: Option<&[u8]>) -> Self {
        let key = key.map(<[u8]>::trim_ascii).filter(|key| !key.is_empty());
        self.idempotency_key = key.map(|key| digest(&(self.caller.id, &self.ticket_id, self.kind(), key)));
        let derived = self.idempotency_key.map(|key| uuid::Builder::from_custom_bytes(key.into_bytes()).into_uuid());
        self.message_id = self.message_id.map(|random| derived.unwrap_or(random));
        self
    }

    pub fn action(&self) -> Option<&Action> {
        match &self.body {
            Body::Valid { action, .. } => Some(action),
            Body::Invalid(_) => None,
        }
    }

    pub fn fingerprint(&self) -> Option<Digest> {
        match self.body {
            Body::Valid { fingerprint, .. } => Some(fingerprint),
            Body::Invalid(_) => None,
        }
    }

    pub fn kind(&self) -> ActionKind {
        match &self.body {
            Body::Valid { action, .. } => action.into(),
            Body::Invalid(invalid) => invalid.kind,
        }
    }

    pub fn desk(&self) -> Option<&DeskId> {
        match &self.body {
            Body::Valid { action, .. } => action.desk(),
            Body::Invalid(invalid) => invalid.desk.as_ref(),
        }
    }

    pub(super) fn epoch(&self) -> Option<u32> {
        match &self.body {
            Body::Valid { action, .. } => action.epoch(),
            Body::Invalid(invalid) => invalid.epoch,
        }
    }

    pub fn is_reply(&self) -> bool {
        matches!(self.action(), Some(Action::Message(message)) if message.kind == MessageKind::Reply)
    }
}

/// A transfer or feedback needs at least one of its optional fields. If none was given, this lists them for the error.
fn expected_fields_if_empty(action: &Action) -> Option<&'static str> {
    match action {
        Action::Transfer(transfer) if *transfer == Transfer::default() => Some("desk, assignee or next_action"),
        Action::Feedback(feedback) if *feedback == Feedback::default() => {
            Some("usable, false_escalation, missed_escalation, clarifying_pings, reopened_by_guess or comment")
        }
        _ => None,
    }
}
