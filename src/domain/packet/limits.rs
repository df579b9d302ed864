//! Reads a packet's limits: what the agent has spent, has done, was granted and has ruled out.

use chrono::FixedOffset;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{read_statement, refuse_placeholder};
use crate::domain::{
    finding::FaultCode,
    input::{Field, MAX_PROSE, Unknown},
    wording::{is_placeholder, is_placeholder_name},
};

/// What is used up, done or ruled out. Fill at least one.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Limits {
    pub spend_left: Option<String>,
    #[schema(maximum = 2147483647)]
    pub retries_used: Option<u32>,
    /// Steps that must not be repeated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub already_done: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grants_given: Vec<String>,
    /// What you were not allowed to do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grants_refused: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forbidden: Vec<String>,
    /// RFC 3339, with offset.
    pub deadline: Option<chrono::DateTime<FixedOffset>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// Whether `rule` calls the field filler. "None" is exempt, because in `limits` it means that there are no limits.
fn is_filler(field: &Field<'_>, rule: fn(&str) -> bool) -> bool {
    let says_none = |text: &str| text.trim_end_matches('.').eq_ignore_ascii_case("none");
    field.as_str().is_some_and(|text| !says_none(text) && rule(text))
}

impl Limits {
    pub(super) fn read(field: Field<'_>) -> Option<Self> {
        let field = field.decoded();
        let location = field.without_value();
        // Set filler aside. It is a fault if the limits hold nothing else, and otherwise only a warning.
        let mut filler = Vec::new();
        let mut entry = |field, rule: fn(&str) -> bool| match is_filler(&field, rule) {
            true => {
                filler.push(field);
                None
            }
            false => read_statement(&field, MAX_PROSE),
        };
        let limits = if field.value().is_object() {
            let mut fields = field.object()?;
            let limits = Self {
                spend_left: fields.optional("spend_left").and_then(|field| entry(field, is_placeholder)),
                retries_used: fields.optional_unless_filler("retries_used").and_then(Field::count),
                already_done: fields.list("already_done", |field| entry(field, is_placeholder)),
                grants_given: fields.list("grants_given", |field| entry(field, is_placeholder_name)),
                grants_refused: fields.list("grants_refused", |field| entry(field, is_placeholder_name)),
                forbidden: fields.list("forbidden", |field| entry(field, is_placeholder_name)),
                deadline: fields.optional_unless_filler("deadline").and_then(Field::filled_time),
                notes: fields.list("notes", |field| entry(field, is_placeholder)),
            };
            fields.finish(Unknown::Warn);
            limits
        } else if field.value().is_number() || field.value().is_boolean() {
            return field.invalid("must be an object, a sentence or a list of sentences");
        } else {
            let notes = field.items().into_iter().filter_map(|field| entry(field, is_placeholder));
            Self { notes: notes.collect(), ..Self::default() }
        };
        if limits != Self::default() {
            filler.into_iter().for_each(|field| drop(field.unless_filler()));
            return Some(limits);
        }
        if let Some(field) = filler.first() {
            return refuse_placeholder(field);
        }
        if !location.has_fault() {
            let complaint = "says nothing: fill one of spend_left, retries_used, already_done, grants_given, grants_refused, \
                             forbidden, deadline or notes, or send \"none\"";
            location.fault::<()>(FaultCode::Required, complaint);
        }
        None
    }
}
