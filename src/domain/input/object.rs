//! Reads the fields of one JSON object by name. `finish` then reports the fields that were not read.

use std::{borrow::Cow, rc::Rc};

use serde_json::{Map, Value};
use strum::VariantArray;

use super::{Field, Findings, excerpt, pointer::Pointer, same_name};
use crate::domain::finding::{FaultCode, WarningCode};

/// What `Object::finish` does with unknown fields.
#[derive(Clone, Copy, PartialEq)]
pub enum Unknown {
    /// Warn and drop them. Agent frameworks add fields of their own, and a refusal would leave a customer waiting.
    Warn,
    /// Like `Warn`, but refuse a likely typo of a known field, because dropping it would lose the caller's intent.
    RefuseTypos,
    /// Refuse them all. In settings, ignoring a mistyped `restricted` or `desks` would grant too much access.
    Refuse,
}

pub struct Object<'r> {
    entries: Vec<(String, Value)>,
    /// The names that have been asked for, to suggest in place of an unknown field.
    known: Vec<&'static str>,
    is_empty_body: bool,
    pointer: Rc<Pointer>,
    findings: &'r Findings,
}

impl<'r> Object<'r> {
    pub(super) fn new(map: Map<String, Value>, pointer: Pointer, findings: &'r Findings) -> Self {
        let is_empty_body = map.is_empty() && matches!(pointer, Pointer::Root);
        Self {
            entries: map.into_iter().collect(),
            is_empty_body,
            known: Vec::with_capacity(16),
            pointer: pointer.into(),
            findings,
        }
    }

    /// Takes a field even if it is blank. Use `optional` unless a blank field means something other than an omitted one.
    pub fn remove(&mut self, name: &'static str) -> Option<Field<'r>> {
        self.known.push(name);
        let exact = self.entries.iter().position(|(key, _)| key == name);
        let index = exact.or_else(|| self.entries.iter().position(|(key, _)| same_name(key, name)))?;
        let (_, value) = self.entries.remove(index);
        Some(self.child(name, value))
    }

    fn child(&self, name: impl Into<Cow<'static, str>>, value: Value) -> Field<'r> {
        Field::new(value, Pointer::Field(self.pointer.clone(), name.into()), self.findings)
    }

    pub fn is_null(&self, name: &str) -> bool {
        self.entries.iter().any(|(key, value)| value.is_null() && same_name(key, name))
    }

    /// An optional field. `null`, `""` and `"null"` mean absent.
    pub fn optional(&mut self, name: &'static str) -> Option<Field<'r>> {
        self.remove(name).filter(|field| !field.is_absent())
    }

    /// Like `optional`, for a field that a model or a template fills in. Filler such as `TBD` is dropped with a warning.
    pub fn optional_unless_filler(&mut self, name: &'static str) -> Option<Field<'r>> {
        self.optional(name)?.unless_filler()
    }

    /// A required field. If it is missing, the fault reads "is missing or empty: give {wanted}".
    pub fn required(&mut self, name: &'static str, wanted: &str) -> Option<Field<'r>> {
        let reason = if self.is_empty_body { "is missing, because the body is empty" } else { "is missing or empty" };
        let complaint = || format!("{reason}: give {wanted}");
        self.remove(name)
            .filter(|field| !field.is_blank())
            .or_else(|| self.child(name, Value::Null).fault(FaultCode::Required, &complaint()))
    }

    /// Records a fault on the field `name`, for a rule that involves several fields.
    pub fn invalid(&self, name: &'static str, complaint: &str) {
        self.child(name, Value::Null).invalid::<()>(complaint);
    }

    /// A nested object. An absent object is read as empty, so that each of its required fields gets its own fault.
    pub fn nested(&mut self, name: &'static str) -> Option<Object<'r>> {
        self.optional(name).unwrap_or_else(|| self.child(name, Value::Object(Map::new()))).object()
    }

    /// Reads each item of an optional list with `read`, and keeps the valid items.
    pub fn list<T>(&mut self, name: &'static str, read: impl FnMut(Field<'r>) -> Option<T>) -> Vec<T> {
        self.optional(name).map_or_default(Field::items).into_iter().filter_map(read).collect()
    }

    /// A set of enum variants, given as a list or separated by commas. The result is in declaration order.
    pub fn choices<T: VariantArray + Copy + PartialEq + Into<&'static str>>(&mut self, name: &'static str) -> Vec<T> {
        let split = |field: Field<'r>| match field.as_str() {
            Some(text) => Some(text.split(',').map(|part| field.without_value().with(part.into())).collect()),
            None => Some(vec![field]),
        };
        let given: Vec<T> = self.list(name, split).into_iter().flatten().filter_map(Field::choice).collect();
        T::VARIANTS.iter().copied().filter(|choice| given.contains(choice)).collect()
    }

    /// A boolean query parameter. Its name alone, with no value, means true.
    pub fn switch(&mut self, name: &'static str) -> bool {
        self.remove(name).is_some_and(|field| field.is_blank() || field.flag() != Some(false))
    }

    /// Every remaining field, for an object whose keys are data.
    pub fn entries(mut self) -> Vec<(String, Field<'r>)> {
        let entries = std::mem::take(&mut self.entries);
        entries.into_iter().map(|(key, value)| (key.clone(), self.child(excerpt(&key).to_owned(), value))).collect()
    }

    /// Reports the fields that were never read.
    pub fn finish(mut self, unknown: Unknown) {
        let known = std::mem::take(&mut self.known);
        for (key, field) in self.entries().into_iter().take(super::MAX_FINDINGS) {
            let is_typo_of = |name: &&&str| strsim::damerau_levenshtein(excerpt(&key), name) <= 1 + name.len() / 8;
            match known.iter().find(is_typo_of) {
                Some(meant) if unknown != Unknown::Warn => {
                    field.invalid::<()>(&format!("is not a field here; did you mean `{meant}`"));
                }
                _ if unknown == Unknown::Refuse && known.is_empty() => {
                    field.invalid::<()>("is not a field here; there are none");
                }
                _ if unknown == Unknown::Refuse => {
                    field.invalid::<()>(&format!("is not a field here; the fields are {}", known.join(", ")));
                }
                _ => field.warn(WarningCode::UnknownField, "is not a field here and was not stored"),
            }
        }
    }
}
