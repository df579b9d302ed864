//! The optional context sent with a packet. Filler and unknown reasons are dropped with a warning, and facts without a
//! source move to `unverified`, so that none of these refuses a handoff.

use chrono::FixedOffset;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::domain::{
    finding::WarningCode,
    input::{Field, Unknown},
    listing,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    MissingGrant,
    MissingId,
    IdentityUnverified,
    RecordsConflict,
    PolicyException,
    ToolError,
    HighCost,
    CustomerAsked,
    LegalSafetyHr,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Fact {
    pub claim: String,
    /// The tool call or record.
    pub source: String,
    /// RFC 3339, with offset.
    pub at: Option<chrono::DateTime<FixedOffset>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Context {
    pub reason: Option<Reason>,
    pub category: Option<String>,
    /// What the customer wants.
    pub asked: Option<String>,
    /// What the customer was told.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub promised: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<Fact>,
    /// Claims with no source.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unverified: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsure: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_errors: Vec<String>,
    /// An unsent reply.
    pub draft: Option<String>,
    #[schema(pattern = "^https?://")]
    pub thread_url: Option<String>,
    #[schema(pattern = "^https?://")]
    pub trace_url: Option<String>,
}

/// A field of the context, as a desk's `omit` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ContextField {
    Reason,
    Category,
    Asked,
    Promised,
    Decisions,
    Facts,
    Unverified,
    Unsure,
    ToolErrors,
    Draft,
    ThreadUrl,
    TraceUrl,
}

impl Context {
    pub fn omit(&mut self, field: ContextField) {
        match field {
            ContextField::Reason => self.reason = None,
            ContextField::Category => self.category = None,
            ContextField::Asked => self.asked = None,
            ContextField::Promised => self.promised.clear(),
            ContextField::Decisions => self.decisions.clear(),
            ContextField::Facts => self.facts.clear(),
            ContextField::Unverified => self.unverified.clear(),
            ContextField::Unsure => self.unsure.clear(),
            ContextField::ToolErrors => self.tool_errors.clear(),
            ContextField::Draft => self.draft = None,
            ContextField::ThreadUrl => self.thread_url = None,
            ContextField::TraceUrl => self.trace_url = None,
        }
    }

    pub(super) fn read(field: Field<'_>) -> Option<Self> {
        let mut fields = field.object()?;
        let mut unverified = fields.list("unverified", remark);
        let context = Self {
            reason: fields.optional_unless_filler("reason").and_then(read_reason),
            category: fields.optional("category").and_then(read_reference),
            asked: fields.optional("asked").and_then(remark),
            promised: fields.list("promised", remark),
            decisions: fields.list("decisions", remark),
            facts: fields.list("facts", |field| read_fact(field, &mut unverified)),
            unverified,
            unsure: fields.list("unsure", remark),
            tool_errors: fields.list("tool_errors", remark),
            draft: fields.optional_unless_filler("draft").and_then(Field::long_prose),
            thread_url: fields.optional_unless_filler("thread_url").and_then(|field| field.url()),
            trace_url: fields.optional_unless_filler("trace_url").and_then(|field| field.url()),
        };
        fields.finish(Unknown::Warn);
        Some(context)
    }
}

fn remark(field: Field<'_>) -> Option<String> {
    field.unless_filler()?.short_prose()
}

fn read_reference(field: Field<'_>) -> Option<String> {
    field.unless_filler_name()?.short_prose()
}

fn read_reason(field: Field<'_>) -> Option<Reason> {
    field.known_choice().or_else(|| {
        let reasons = listing(Reason::VARIANTS.iter().map(<&str>::from));
        field.warn(WarningCode::UnknownReason, &format!("was dropped; the reasons are {reasons}"));
        None
    })
}

/// Reads a fact. A claim without a source is added to `unverified` instead.
fn read_fact(field: Field<'_>, unverified: &mut Vec<String>) -> Option<Fact> {
    let field = field.decoded_object();
    let location = field.without_value();
    let claim = if field.value().is_object() {
        let mut fields = field.object()?;
        let claim = fields.optional("claim").and_then(remark);
        let source = fields.optional("source").and_then(read_reference);
        let at = fields.optional_unless_filler("at").and_then(Field::filled_time);
        fields.finish(Unknown::Warn);
        match (claim, source) {
            (Some(claim), Some(source)) => return Some(Fact { claim, source, at }),
            (Some(claim), None) => claim,
            (None, _) => {
                location.warn(WarningCode::FillerDropped, "has no `claim` and was not stored");
                return None;
            }
        }
    } else {
        remark(field)?
    };
    location.warn(WarningCode::UnsourcedFact, "has no source, so it moved to `unverified`");
    if !unverified.contains(&claim) {
        unverified.push(claim);
    }
    None
}
