//! Reads a packet's evidence: ids that a person can look up, and named misses (records that the agent could not get).

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{read_statement, refuse_placeholder};
use crate::domain::{
    finding::{FaultCode, WarningCode},
    input::{Field, MAX_NAME, MAX_PROSE, Unknown},
    masking,
    wording::{self, Doubt},
};

pub const MAX_ID: usize = 2_000;
const KEPT_AS_NOTE: &str = "is prose and not an id, so it was kept as a note";

/// A record's id, or why it could not be had.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Evidence {
    /// Such as order or invoice.
    pub kind: Option<String>,
    /// Exactly as a tool returned it.
    pub id: Option<String>,
    #[schema(pattern = "^https?://")]
    pub url: Option<String>,
    pub note: Option<String>,
    /// In place of id: why the lookup failed.
    pub missing: Option<String>,
}

fn is_note(text: &str) -> bool {
    wording::is_prose(text) || cannot_be_an_id(text)
}

/// Like `is_note`, for text under the key `id`, where a name such as "Acme Freight Ltd" is accepted as an id.
fn is_note_under_id_key(text: &str) -> bool {
    (wording::is_prose(text) && !wording::is_title(text)) || cannot_be_an_id(text)
}

fn cannot_be_an_id(text: &str) -> bool {
    // Ids are never masked, so text like `password: hunter2` must be treated as prose, which is masked.
    let is_labelled = !text.contains("://") && (text.contains([':', '=']) || !text.is_ascii());
    let has_words = (is_labelled || text.contains(char::is_whitespace)) && text.contains(char::is_alphabetic);
    text.contains('\n') || wording::is_transcript(text) || (has_words && masking::mask(text).is_some())
}

/// Checks an id or a link that was read from `field`. An unfilled template is a fault, and a doubtful value gets a
/// warning.
fn check_reference(field: &Field<'_>, reference: String) -> Option<String> {
    if wording::is_unfilled_reference(&reference) {
        return refuse_placeholder(field);
    }
    if let Some(doubt) = wording::doubt_about_reference(&reference) {
        let weakness = match doubt {
            Doubt::FieldName => "looks like the name of a field or a tool, and not like a record's id",
            Doubt::MadeUp => "looks like a made-up or sample id",
            Doubt::SampleLink => "looks like a sample address, or one with a part left unfilled",
            Doubt::Chat => "points to the conversation, and not to a record",
            Doubt::Description => "reads as a description, and not as a record's id",
            Doubt::UnfilledTemplate => "seems to hold an unfilled template",
        };
        warn_doubtful(field, weakness);
    }
    Some(reference)
}

fn warn_doubtful(field: &Field<'_>, weakness: &str) {
    let remark = format!(
        "{weakness}, so there may be nothing to look up; good evidence is an id or link exactly as a tool returned it"
    );
    field.warn(WarningCode::DoubtfulEvidence, &remark);
}

/// A kind must be a valid one-line name, and is masked like prose.
fn read_kind(field: Field<'_>) -> Option<String> {
    field.line(MAX_NAME)?;
    field.prose(usize::MAX).map(|kind| kind.trim().to_owned())
}

impl Evidence {
    /// Whether this item counts as evidence: it has an id, a link or a named miss, and not only a note.
    pub fn counts(&self) -> bool {
        self.id.is_some() || self.url.is_some() || self.missing.is_some()
    }

    pub(super) fn read_list(field: Field<'_>) -> Vec<Self> {
        let field = field.decoded();
        if field.as_str().is_some_and(wording::is_several_ids) {
            field.invalid::<()>("holds several ids in one string; send a JSON array with one id in each item");
            return Vec::new();
        }
        let location = field.without_value();
        let items: Vec<_> = field.items().into_iter().filter_map(Self::read).collect();
        if !items.iter().any(Self::counts) && !location.has_fault() {
            let (code, found) = match items.is_empty() {
                true => (FaultCode::Required, "names no record"),
                false => (FaultCode::NoEvidence, "holds only prose"),
            };
            let wanted = r#"give a record that you used as {"kind", "id"}, or one that you could not get as {"kind", "missing"}"#;
            location.fault::<()>(code, &format!("{found}: {wanted}"));
        }
        // Only ids without a kind can be list positions. {"kind": "order", "id": "1"} may really be order 1.
        let bare_ids = items.iter().map(|item| item.id.as_deref().filter(|_| item.kind.is_none()).unwrap_or_default());
        if !items.is_empty() && wording::are_list_positions(bare_ids) {
            warn_doubtful(&location, "holds what look like positions in a list, and not ids");
        }
        items
    }

    fn read(field: Field<'_>) -> Option<Self> {
        let field = field.decoded_object();
        let location = field.without_value();
        let item = match field.as_str() {
            Some(text) if wording::is_placeholder_name(text) => refuse_placeholder(&field)?,
            Some(text) if is_note(text) => Self { note: Some(read_statement(&field, MAX_PROSE)?), ..Self::default() },
            _ if field.value().is_object() => Self::read_object(field)?,
            _ => Self { id: Some(check_reference(&field, field.line(MAX_ID)?)?), ..Self::default() },
        };
        if item.counts() {
            return Some(item);
        }
        if item.note.is_none() {
            location.warn(WarningCode::FillerDropped, "has neither `id` nor `missing` and was not stored");
            return None;
        }
        location.warn(WarningCode::ProseEvidence, KEPT_AS_NOTE);
        Some(item)
    }

    fn read_object(field: Field<'_>) -> Option<Self> {
        let mut fields = field.object()?;
        let (id, missing) = (fields.optional("id"), fields.optional("missing"));
        let missing = missing.filter(|field| *field.value() != false && field.as_str() != Some("false"));
        let mut item = Self {
            // A desk may require any kind, `test` and `order_id` too, so none counts as filler.
            kind: fields.optional("kind").and_then(read_kind),
            url: fields.optional_unless_filler("url").and_then(|field| check_reference(&field, field.url()?)),
            note: fields.optional_unless_filler("note").and_then(|field| read_statement(&field, MAX_PROSE)),
            ..Self::default()
        };
        let is_placeholder = |field: &Field<'_>| field.as_str().is_some_and(wording::is_placeholder_id);
        // A promotion code may really be NONE, so an upper-case placeholder with a note beside it is kept as an id.
        let is_explained = item.note.is_some() && missing.is_none();
        let is_code = |id: &Field<'_>| id.as_str().is_some_and(|id| id.bytes().all(|byte| byte.is_ascii_uppercase()));
        let is_unusable_id = |id: &Field<'_>| is_placeholder(id) && !(is_explained && is_code(id));
        match id.as_ref().filter(|id| !is_unusable_id(id)) {
            Some(id) if id.as_str().is_some_and(is_note_under_id_key) => {
                let remark = read_statement(id, MAX_PROSE)?;
                item.note = Some(item.note.map_or_else(|| remark.clone(), |note| format!("{remark}; {note}")));
                // For an item that is only a note, `read` gives this warning instead.
                if item.url.is_some() || missing.is_some() {
                    id.warn(WarningCode::ProseEvidence, KEPT_AS_NOTE);
                }
            }
            Some(id) => item.id = id.line(MAX_ID).and_then(|text| check_reference(id, text)),
            None => {}
        }
        if let Some(field) = missing.as_ref().filter(|field| !item.counts() && !is_placeholder(field))
            && field.as_str().is_some_and(wording::is_no_reason)
        {
            let remark = "does not say why the record could not be had, such as a timeout or a refused permission";
            field.warn(WarningCode::DoubtfulEvidence, remark);
        }
        item.missing = missing.and_then(|field| match field.value() {
            Value::Bool(_) => field.invalid("must say in words why the record could not be had"),
            _ if item.counts() => read_statement(&field.unless_filler()?, MAX_PROSE),
            // When the item has no id or link, text such as "not available" is the reason for the miss, not filler.
            _ if !is_placeholder(&field) => read_statement(&field, MAX_PROSE),
            _ if item.note.is_some() => read_statement(&field.unless_filler()?, MAX_PROSE),
            _ => refuse_placeholder(&field),
        });
        fields.finish(Unknown::Warn);
        match id.filter(is_unusable_id) {
            // A placeholder id such as "unknown" is a fault, unless `missing` says why the id is unknown.
            Some(id) if item.missing.is_none() => refuse_placeholder(&id),
            _ => Some(item),
        }
    }
}
