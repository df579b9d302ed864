//! Maps the ticket page's buttons to commands, and lists the form fields that each command sends.

use serde_json::{Map, Value, json};
use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::{domain::ticket::Verb, web::form::Form};

/// The free-text fields, whose contents must not be lost when a form fails.
const TEXT_FIELDS: [&str; 7] = ["body", "summary", "assignee", "next_action", "note", "finish_line", "comment"];

pub fn texts_in(form: &Form) -> Vec<String> {
    TEXT_FIELDS.into_iter().map(|name| form.get(name)).filter(|text| !text.is_empty()).map(String::from).collect()
}

#[derive(Clone, Copy, PartialEq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum FormAction {
    Claim,
    Resolve,
    Transfer,
    Pause,
    Resume,
    Reopen,
    HandBack,
    Feedback,
    Reply,
    Note,
}

impl FormAction {
    /// The action of the pressed button. A button sends only one field, so the verdict buttons send `usable` and no
    /// `command`.
    pub fn pressed(form: &Form) -> Option<Self> {
        form.get("command").parse().ok().or(form.has("usable").then_some(Self::Feedback))
    }

    pub fn verb(self) -> Verb {
        match self {
            Self::Claim => Verb::Claim,
            Self::Resolve => Verb::Resolve,
            Self::Transfer => Verb::Transfer,
            Self::Pause => Verb::Pause,
            Self::Resume => Verb::Resume,
            Self::Reopen => Verb::Reopen,
            Self::HandBack => Verb::HandBack,
            Self::Feedback => Verb::Feedback,
            Self::Reply | Self::Note => Verb::Message,
        }
    }

    pub fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Claim | Self::Pause | Self::Resume | Self::Reopen => &[],
            Self::Resolve => &["summary", "follow_up_needed"],
            Self::Transfer => &["desk", "assignee", "next_action"],
            Self::HandBack => &["note", "finish_line", "agent_desk"],
            Self::Feedback => {
                &["usable", "false_escalation", "missed_escalation", "reopened_by_guess", "clarifying_pings", "comment"]
            }
            Self::Reply | Self::Note => &["body"],
        }
    }

    /// The request body in the API's shape. Form values stay strings, because the API's parsers accept a string for a
    /// number or a boolean.
    pub fn body(self, form: &Form) -> Value {
        let sent = self.fields().iter().copied().chain(["version"]).filter(|name| form.has(name));
        let named = sent.map(|name| (if name == "agent_desk" { "desk" } else { name }.into(), form.get(name).into()));
        let mut body = Value::Object(named.collect::<Map<_, _>>());
        if self.verb() == Verb::Message {
            body["kind"] = json!(<&str>::from(self));
            body["send"] = json!(self == Self::Reply);
        }
        body
    }

    pub fn confirmation(self) -> &'static str {
        match self {
            Self::Claim => "You claimed the ticket.",
            Self::Resolve => "The ticket is resolved.",
            Self::Transfer => "The ticket was transferred.",
            Self::Pause => "The clock is paused.",
            Self::Resume => "The clock is running again.",
            Self::Reopen => "The ticket is open again.",
            Self::HandBack => "The ticket was handed back. An agent may write to it again.",
            Self::Feedback => "Your verdict was recorded.",
            Self::Reply => "Your reply is queued. The conversation shows when it is sent.",
            Self::Note => "Your note was added.",
        }
    }
}
