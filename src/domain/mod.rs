//! The rules of a handoff: packets, desks, ticket transitions, calendars and who sees what. This layer does no I/O and
//! reads the clock only to make UUIDs, so every rule can be tested as a table or a property. Start with
//! `ticket/decide.rs`, through which every change to a ticket passes.

pub mod access;
pub mod audit;
pub mod desk;
pub mod evaluation;
pub mod event_type;
pub mod finding;
pub mod helpdesk;
pub mod ids;
pub mod input;
pub mod judge;
pub mod key;
pub mod masking;
pub mod ownership;
pub mod packet;
pub mod pattern;
pub mod problem;
pub mod score;
pub mod setup;
pub mod target;
pub mod ticket;
pub mod view;
pub mod wording;

/// utoipa recognises a date-time by the type's name, so this alias must be called `DateTime`.
pub type DateTime = chrono::DateTime<chrono::Utc>;

/// For `skip_serializing_if`: omits a field whose value deserialising would restore anyway.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Joins items for a message: "a, b, c", or "none" if there are no items.
pub fn listing<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let names: Vec<_> = items.into_iter().collect();
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
