//! Lenient parsing of requests, which collects every fault in one pass instead of stopping at the first. Start with
//! [`Findings::check`]. A read function returns `None` for an unusable value, after recording why in the [`Findings`].

mod field;
mod ids;
mod json;
mod object;
mod pointer;

use std::cell::RefCell;

pub use field::{Field, MAX_NAME, MAX_PROSE, MAX_TEXT_BYTES};
pub use ids::MAX_DESK_ID;
pub use json::{compressed, decode, normalize};
pub use object::{Object, Unknown};
use pointer::Pointer;
use serde_json::Value;

use super::{
    finding::{Fault, FaultCode, Warning, WarningCode},
    problem::Problem,
};

/// Caps the faults and the warnings, each, so that an error response stays small.
pub const MAX_FINDINGS: usize = 100;

/// The faults and warnings of one request.
#[derive(Debug, Default)]
pub struct Findings {
    faults: RefCell<Vec<Fault>>,
    warnings: RefCell<Vec<Warning>>,
}

impl Findings {
    pub fn root(&self, value: Value) -> Field<'_> {
        Field::new(value, Pointer::Root, self)
    }

    /// An empty object, to read from when the body is not a JSON object.
    pub fn no_fields(&self) -> Object<'_> {
        Object::new(Default::default(), Pointer::Root, self)
    }

    /// A value from outside the body, such as a path segment.
    pub fn named(&self, name: &'static str, value: impl Into<Value>) -> Field<'_> {
        Field::new(value.into(), Pointer::Field(Default::default(), name.into()), self)
    }

    pub fn fault(&self, pointer: &str, code: FaultCode, complaint: &str) {
        self.add(|| Fault::new(pointer, code, complaint));
    }

    fn add(&self, fault: impl FnOnce() -> Fault) {
        let mut faults = self.faults.borrow_mut();
        if faults.len() < MAX_FINDINGS {
            faults.push(fault());
        }
    }

    pub fn warn(&self, pointer: &str, code: WarningCode, remark: &str) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < MAX_FINDINGS {
            warnings.push(Warning::new(pointer, code, remark));
        }
    }

    /// Whether any recorded fault has a JSON Pointer that starts with `pointer`.
    pub fn has_fault_under(&self, pointer: &str) -> bool {
        self.faults.borrow().iter().any(|fault| fault.pointer.starts_with(pointer))
    }

    pub fn into_findings(self) -> (Vec<Fault>, Vec<Warning>) {
        (self.faults.into_inner(), self.warnings.into_inner())
    }

    /// Runs `read`, and returns a 422 if it recorded any fault. Warnings are discarded.
    pub fn check<T>(read: impl FnOnce(&Findings) -> Option<T>) -> Result<T, Problem> {
        let findings = Findings::default();
        let value = read(&findings);
        let (faults, _) = findings.into_findings();
        value.filter(|_| faults.is_empty()).ok_or_else(|| Problem::invalid(faults))
    }
}

/// Names match whatever their letter case and separators: `nextAction` is `next_action`.
pub fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|b| !matches!(b, b'_' | b'-' | b' ')).map(|b| b.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

/// The first 64 bytes of a caller's text, for quoting in an error message.
pub fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(64)]
}
