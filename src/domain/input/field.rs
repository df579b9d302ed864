//! One value of a request, with methods that read it as a given type and record a fault if it does not fit.

use std::{borrow::Cow, rc::Rc};

use chrono::{Datelike, FixedOffset};
use serde_json::Value;
use strum::VariantArray;
use url::Url;

use super::{Findings, Object, json, pointer::Pointer, same_name};
use crate::domain::{
    finding::{Fault, FaultCode, WarningCode},
    listing, masking, wording,
};

pub const MAX_NAME: usize = 200;
pub const MAX_PROSE: usize = 8_000;
pub const MAX_TEXT_BYTES: usize = 64 * 1024;
const YEARS: std::ops::Range<i32> = 1970..9000;
const MAX_URL: usize = 4_000;
const MAX_ITEMS: usize = 100;

pub struct Field<'r> {
    value: Value,
    pointer: Pointer,
    findings: &'r Findings,
}

impl<'r> Field<'r> {
    pub(super) fn new(value: Value, pointer: Pointer, findings: &'r Findings) -> Self {
        Self { value, pointer, findings }
    }

    pub(super) fn with(self, value: Value) -> Self {
        Self { value, ..self }
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    /// A null field with the same pointer. Use it to report a fault after `object` or `items` has consumed this field.
    pub fn without_value(&self) -> Self {
        Self::new(Value::Null, self.pointer.clone(), self.findings)
    }

    /// Like `without_value`, but with a copy of the value, so that a later fault can quote the value.
    pub fn duplicate(&self) -> Self {
        self.without_value().with(self.value.clone())
    }

    pub fn has_fault(&self) -> bool {
        self.findings.has_fault_under(&self.pointer.to_string())
    }

    /// The trimmed text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        self.value.as_str().map(str::trim)
    }

    pub(super) fn is_blank(&self) -> bool {
        let invisible = |c: char| c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{feff}');
        self.value.is_null() || self.value.as_str().is_some_and(|text| text.chars().all(invisible))
    }

    pub(super) fn is_absent(&self) -> bool {
        self.is_blank() || self.as_str() == Some("null")
    }

    /// Records a fault on this field. Always returns `None`, so that a read function can return the result.
    pub fn fault<T>(&self, code: FaultCode, complaint: &str) -> Option<T> {
        self.findings.add(|| Fault { value: self.quoted(), ..Fault::new(&self.pointer.to_string(), code, complaint) });
        None
    }

    fn quoted(&self) -> Option<String> {
        match &self.value {
            Value::Null => None,
            Value::String(text) => Some(masking::quote(text)),
            other => Some(masking::quote(&other.to_string())),
        }
    }

    pub fn invalid<T>(&self, complaint: &str) -> Option<T> {
        self.fault(FaultCode::Invalid, complaint)
    }

    pub fn warn(&self, code: WarningCode, remark: &str) {
        self.findings.warn(&self.pointer.to_string(), code, remark);
    }

    /// Drops the field with a warning if it is filler, such as `TBD` or `{{name}}`.
    pub fn unless_filler(self) -> Option<Self> {
        self.unless(wording::is_placeholder)
    }

    /// Like `unless_filler`, for a name or a reference, where `test` or `Na` may be a real value.
    pub fn unless_filler_name(self) -> Option<Self> {
        self.unless(wording::is_placeholder_name)
    }

    fn unless(self, is_filler: fn(&str) -> bool) -> Option<Self> {
        if self.as_str().is_some_and(is_filler) {
            self.warn(WarningCode::FillerDropped, "is filler or an unfilled template and was not stored");
            return None;
        }
        Some(self)
    }

    /// Parses a list or an object that was sent as a JSON string. Any other value is unchanged.
    pub fn decoded(self) -> Self {
        self.decoded_from(&['[', '{'])
    }

    /// Like `decoded`, but only for objects. Where no list is expected, `[1842]` is plain text.
    pub fn decoded_object(self) -> Self {
        self.decoded_from(&['{'])
    }

    fn decoded_from(self, openers: &[char]) -> Self {
        match self.as_str().filter(|text| text.starts_with(openers)).map(json::parse) {
            Some(Ok(value)) => self.with(value),
            _ => self,
        }
    }

    pub fn object(self) -> Option<Object<'r>> {
        let this = self.decoded();
        match this.value {
            Value::Object(map) => Some(Object::new(map, this.pointer, this.findings)),
            _ => this.invalid("must be a JSON object"),
        }
    }

    /// The items of a list, without blank items. A single value is read as a list of one.
    pub fn items(self) -> Vec<Field<'r>> {
        // Do not decode a string like `{...}` yet: it may be a text item, such as a tool's error message.
        let this = self.decoded_from(&['[']);
        let Value::Array(items) = this.value else {
            return Some(this).into_iter().filter(|one| !one.is_blank()).collect();
        };
        let (list, mut fields) = (Rc::new(this.pointer), Vec::with_capacity(items.len().min(MAX_ITEMS + 1)));
        let item = |(index, item)| Field::new(item, Pointer::Item(list.clone(), index), this.findings);
        fields.extend(items.into_iter().enumerate().map(item).filter(|item| !item.is_absent()).take(MAX_ITEMS + 1));
        if fields.len() > MAX_ITEMS {
            let complaint = format!("has more than {MAX_ITEMS} items; keep those that matter");
            this.findings.fault(&list.to_string(), FaultCode::TooLong, &complaint);
            fields.truncate(MAX_ITEMS);
        }
        fields
    }

    fn text(&self) -> Option<Cow<'_, str>> {
        match &self.value {
            Value::String(text) => Some(text.into()),
            Value::Number(number) => Some(number.to_string().into()),
            _ => self.invalid("must be a string"),
        }
    }

    fn check_length(&self, text: &str, max: usize) -> Option<()> {
        if text.len() > max && text.chars().count() > max {
            return self.fault(FaultCode::TooLong, &format!("is longer than {max} characters; shorten it"));
        }
        Some(())
    }

    /// One line of at most `max` characters, such as an id or a name. It is trimmed but never masked.
    pub fn line(&self, max: usize) -> Option<String> {
        if self.value.is_f64() {
            return self.invalid("is a number that may have been rounded; send it as a string");
        }
        let text = self.text()?;
        let text = text.trim();
        self.check_length(text, max)?;
        if text.is_empty() {
            return self.fault(FaultCode::Required, "is empty");
        }
        if text.contains(char::is_control) {
            return self.invalid("holds a control character, such as a line break");
        }
        Some(text.into())
    }

    pub fn name(self) -> Option<String> {
        self.line(MAX_NAME)
    }

    /// A short string that `T` parses, such as a duration or a time zone. The parse error becomes the fault.
    pub fn parsed<T: TryFrom<String, Error = &'static str>>(self) -> Option<T> {
        T::try_from(self.line(64)?).map_or_else(|complaint| self.invalid(complaint), Some)
    }

    /// Text for a person to read, with its secrets masked.
    pub fn prose(&self, max: usize) -> Option<String> {
        let mut text = self.text()?;
        self.check_length(&text, max)?;
        if text.contains('\0') {
            self.warn(WarningCode::BrokenText, "held a NUL or half a surrogate pair, now U+FFFD");
            text = text.replace('\0', "\u{fffd}").into();
        }
        let masked = masking::mask(&text);
        if masked.is_some() {
            self.warn(WarningCode::Masked, "held a secret, such as a card number, a password or a key, now masked");
        }
        Some(masked.unwrap_or_else(|| text.into_owned()))
    }

    /// Unmasked text, for a reply that is sent to the customer.
    pub fn verbatim(&self) -> Option<String> {
        self.value.as_str().map(|text| text.replace('\0', "\u{fffd}"))
    }

    /// `prose` with the usual length limit.
    pub fn short_prose(self) -> Option<String> {
        self.prose(MAX_PROSE)
    }

    /// `prose` with the larger limit for a message or a draft.
    pub fn long_prose(self) -> Option<String> {
        if self.value.as_str().is_some_and(|text| text.len() > MAX_TEXT_BYTES) {
            return self.fault(FaultCode::TooLong, "is larger than 64 KiB; shorten it");
        }
        self.prose(MAX_TEXT_BYTES)
    }

    pub fn flag(self) -> Option<bool> {
        let from_text = || match &*self.as_str()?.to_ascii_lowercase() {
            "true" | "1" => Some(true),
            "false" | "0" => Some(false),
            _ => None,
        };
        self.value.as_bool().or_else(from_text).or_else(|| self.invalid("must be true or false"))
    }

    pub fn count(self) -> Option<u32> {
        let number = self.value.as_f64().or_else(|| self.as_str()?.parse().ok());
        match number.filter(|n| n.fract() == 0.0 && (0.0..=f64::from(i32::MAX)).contains(n)) {
            Some(whole) => Some(whole as u32),
            None => self.invalid("must be a whole number from 0 to 2147483647"),
        }
    }

    /// A time that a model fills in. Models write the year 1 or 9999 to mean "none", so such a time is dropped with a
    /// warning.
    pub fn filled_time(self) -> Option<chrono::DateTime<FixedOffset>> {
        let written = self.as_str().and_then(|text| chrono::DateTime::parse_from_rfc3339(text).ok());
        if written.is_some_and(|time| !YEARS.contains(&time.to_utc().year())) {
            self.warn(WarningCode::FillerDropped, "is no real date and was not stored");
            return None;
        }
        self.zoned_time()
    }

    /// A timestamp that keeps the UTC offset it was written with.
    fn zoned_time(self) -> Option<chrono::DateTime<FixedOffset>> {
        let parse = |text: &str| {
            let moment =
                crate::domain::DateTime::from_timestamp_micros(text.parse::<jiff::Timestamp>().ok()?.as_microsecond())?;
            let offset = jiff::fmt::temporal::Pieces::parse(text).ok()?.to_numeric_offset()?;
            // RFC 3339 has no seconds in an offset.
            let offset = FixedOffset::east_opt(offset.seconds() / 60 * 60)?;
            YEARS.contains(&moment.year()).then(|| moment.with_timezone(&offset))
        };
        let complaint = "must be a date and time with an offset, from 1970 on, like 2027-01-12T16:00:00+01:00";
        self.as_str().and_then(parse).or_else(|| self.invalid(complaint))
    }

    pub fn time(self) -> Option<crate::domain::DateTime> {
        self.zoned_time().map(|time| time.to_utc())
    }

    pub fn url(&self) -> Option<String> {
        let text = self.line(MAX_URL)?;
        // Require `://`. The URL parser also accepts `https:host`, which a browser would treat as a relative link.
        let has_scheme_and_slashes = text.split_once("://").is_some_and(|(scheme, _)| scheme.len() <= 5);
        match Url::parse(&text) {
            Ok(url) if has_scheme_and_slashes && matches!(url.scheme(), "http" | "https") => Some(text),
            _ => self.invalid("must be a full http or https URL"),
        }
    }

    /// Like `choice`, but records no fault for an unknown value.
    pub fn known_choice<T: VariantArray + Copy + Into<&'static str>>(&self) -> Option<T> {
        let text = self.as_str()?;
        T::VARIANTS.iter().copied().find(|choice| same_name((*choice).into(), text))
    }

    /// The enum variant that the text names, ignoring case and separators.
    pub fn choice<T: VariantArray + Copy + Into<&'static str>>(self) -> Option<T> {
        let choices = || listing(T::VARIANTS.iter().map(|choice| (*choice).into()));
        self.known_choice().or_else(|| self.invalid(&format!("must be one of {}", choices())))
    }
}
