//! Parses and validates ticket ids and desk ids.

use serde_json::Value;

use super::Field;
use crate::domain::ids::{DeskId, TicketId};

/// JavaScript's `Number.MAX_SAFE_INTEGER`. A sender may already have rounded a larger number.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;
pub const MAX_DESK_ID: usize = 32;

impl Field<'_> {
    pub fn ticket_id(self) -> Option<TicketId> {
        if let Value::Number(number) = self.value()
            && number.as_i64().is_none_or(|n| n.unsigned_abs() > MAX_SAFE_INTEGER)
        {
            return self.invalid("is a number that may have been rounded; send it as a string");
        }
        let id = self.line(512)?;
        if id == "." || id == ".." {
            return self.invalid("cannot be `.` or `..`, which no URL path can carry");
        }
        Some(TicketId::unchecked(&id))
    }

    pub fn desk_id(self) -> Option<DeskId> {
        let id = self.line(MAX_DESK_ID)?;
        let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
        if !id.starts_with(|c: char| c.is_ascii_lowercase()) || !id.chars().all(allowed) {
            return self.invalid("must be a desk id: a lower-case letter, then lower-case letters, digits, `-` or `_`");
        }
        Some(DeskId::unchecked(&id))
    }
}
