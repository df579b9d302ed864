//! What can be wrong with one field of a request. A fault refuses the request, and a warning does not.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FaultCode {
    Required,
    Placeholder,
    NoEvidence,
    VagueAction,
    SeveralActions,
    Transcript,
    TooLong,
    Invalid,
    TooManyHops,
    DoubtfulAction,
    DoubtfulFinishLine,
    DoubtfulEvidence,
}

/// One reason why a request was refused.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Fault {
    /// JSON Pointer into the request body.
    pub pointer: String,
    pub code: FaultCode,
    pub detail: String,
    /// A value that would pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub example: Option<&'static str>,
    /// The masked start of what was sent, for the record of a refused packet.
    #[serde(skip)]
    pub value: Option<String>,
}

impl Fault {
    /// `complaint` completes a sentence that starts with the field's name, such as "is empty".
    pub fn new(pointer: &str, code: FaultCode, complaint: &str) -> Self {
        let detail = sentence(pointer, complaint);
        Self { pointer: pointer.into(), code, detail, example: example_for(pointer), value: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum WarningCode {
    DoubtfulAction,
    DoubtfulFinishLine,
    ProseEvidence,
    UnsourcedFact,
    FinishLineDiffers,
    DeadlinePassed,
    UnknownField,
    UnknownReason,
    Masked,
    BrokenText,
    FillerDropped,
    NoConsent,
    DoubtfulEvidence,
}

/// Something doubtful that was accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    pub code: WarningCode,
    pub pointer: String,
    pub detail: String,
}

impl Warning {
    pub fn new(pointer: &str, code: WarningCode, remark: &str) -> Self {
        Self { code, pointer: pointer.into(), detail: sentence(pointer, remark) }
    }

    /// The fault that this warning becomes at a `strict` desk. Only the `Doubtful*` warnings become faults.
    pub fn as_fault(&self) -> Option<Fault> {
        let (code, advice) = match self.code {
            WarningCode::DoubtfulAction => {
                (FaultCode::DoubtfulAction, "Say what the person should do or decide, and on which record.")
            }
            WarningCode::DoubtfulFinishLine => {
                (FaultCode::DoubtfulFinishLine, "Say what will be true of this customer's case once it is done.")
            }
            WarningCode::DoubtfulEvidence => {
                (FaultCode::DoubtfulEvidence, "Give each id exactly as a tool returned it, or say why it is `missing`.")
            }
            _ => return None,
        };
        let detail = format!("{} {advice} If it is right as it is, send it again.", self.detail);
        Some(Fault { detail, ..Fault::new(&self.pointer, code, "") })
    }
}

fn sentence(pointer: &str, predicate: &str) -> String {
    match pointer.strip_prefix('/') {
        Some(path) => format!("`{}` {predicate}.", path.replace('/', ".")),
        None => format!("The request {predicate}."),
    }
}

/// A value that would pass, for the fields of a handoff.
fn example_for(pointer: &str) -> Option<&'static str> {
    const EXAMPLES: [(&str, &str); 6] = [
        ("/ticket_id", "T-1842"),
        ("/packet/finish_line", "Refund posted or written refusal citing the policy; ticket closed."),
        (
            "/packet/evidence_ids",
            r#"[{"kind": "order", "id": "9f3c"}, {"kind": "account", "missing": "CRM timed out twice"}]"#,
        ),
        ("/packet/next_action", "Approve the 740 refund on order 9f3c or send the drafted refusal."),
        ("/packet/limits/deadline", "2027-01-12T16:00:00+01:00"),
        ("/packet/limits", r#"{"grants_refused": ["refund above 200"], "retries_used": 1}"#),
    ];
    EXAMPLES.iter().find(|(field, _)| pointer.starts_with(field)).map(|(_, example)| *example)
}
