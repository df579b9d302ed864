//! The position of a value in its request. It is formatted as a string only for a fault or a warning, so valid values
//! do not pay for that.

use std::{borrow::Cow, fmt, rc::Rc};

#[derive(Clone, Default)]
pub(super) enum Pointer {
    #[default]
    Root,
    Field(Rc<Pointer>, Cow<'static, str>),
    Item(Rc<Pointer>, usize),
}

/// Formats as a JSON Pointer, such as `/packet/evidence_ids/0`.
impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Field(object, name) => write!(f, "{object}/{}", name.replace('~', "~0").replace('/', "~1")),
            Self::Item(list, index) => write!(f, "{list}/{index}"),
        }
    }
}
