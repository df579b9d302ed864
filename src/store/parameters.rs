//! Converts Rust values to the parameters of a SQL statement.

use serde::Serialize;

pub fn json(value: &impl Serialize) -> String {
    // Preallocate enough for a typical ticket or packet, to avoid reallocating.
    let mut json = Vec::with_capacity(1024);
    serde_json::to_writer(&mut json, value).expect("stored types have string keys");
    String::from_utf8(json).expect("JSON is UTF-8")
}

/// Collects one field of each row into an array parameter, for a statement that takes many rows.
pub fn column<R, T>(rows: impl IntoIterator<Item = R>, cell: impl FnMut(R) -> T) -> Vec<T> {
    rows.into_iter().map(cell).collect()
}
