//! Query strings, read by the same readers as bodies.

use serde_json::{Map, Value};

use crate::domain::{
    input::{Findings, Object, Unknown},
    problem::{Code, Problem},
};

/// An unknown parameter is refused: ignored, it would widen a list or turn a dry run into a handoff.
pub fn read_query<T>(query: Option<&str>, read: impl FnOnce(&mut Object<'_>) -> T) -> Result<T, Problem> {
    read_parameters(query, Unknown::Refuse, read)
}

/// Mail and chat programs add parameters of their own to a page's link, so those are ignored.
pub fn read_page_query<T>(query: Option<&str>, read: impl FnOnce(&mut Object<'_>) -> T) -> Result<T, Problem> {
    read_parameters(query, Unknown::Warn, read)
}

fn read_parameters<T>(
    query: Option<&str>,
    unknown: Unknown,
    read: impl FnOnce(&mut Object<'_>) -> T,
) -> Result<T, Problem> {
    let mut params = Map::new();
    for (name, value) in url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
        match params.get_mut(&*name) {
            None => drop(params.insert(name.into(), value.into())),
            Some(Value::Array(values)) => values.push(value.into()),
            Some(first) => *first = Value::Array(vec![first.take(), value.into()]),
        }
    }
    let outcome = Findings::check(|findings| {
        let mut fields = findings.root(Value::Object(params)).object()?;
        let value = read(&mut fields);
        fields.finish(unknown);
        Some(value)
    });
    outcome.map_err(|mut problem| {
        Problem::of_faults(Code::BadRequest, "Fix the query string:", std::mem::take(&mut problem.errors))
    })
}
