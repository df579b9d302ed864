//! What the agent's runtime knows and its model should not choose: the ticket id above all.

use axum::http::request::Parts;
use serde_json::{Map, Value};

use crate::{
    domain::{
        input::same_name,
        problem::{Code, Problem},
    },
    http::query::read_query,
    render::tools::RUNTIME_FIELDS,
};

const TICKET_ID: &str = "ticket_id";

#[derive(Clone, Default)]
pub struct Runtime(Map<String, Value>);

impl Runtime {
    /// From `?ticket_id=` and `X-Ticket-Id`, and likewise for the other fields.
    pub fn of_request(request: &Parts) -> Result<Self, Problem> {
        let mut runtime = Self::default();
        let query = request.uri.query();
        // Read as a space, the plus of a mail address would name another ticket, and so get past the lock.
        if query.unwrap_or_default().split('&').any(|pair| pair.contains('+') && !pair.contains('%')) {
            let detail = "A `+` in the URL could be a plus or a space. Write `%2B` for a plus and `%20` for a space.";
            return Err(Problem::new(Code::BadRequest, detail));
        }
        let in_query = read_query(query, |fields| {
            RUNTIME_FIELDS.map(|name| {
                let field = if name == TICKET_ID { fields.remove(name) } else { fields.optional(name) };
                Some(field?.value().clone())
            })
        })?;
        for (name, in_query) in RUNTIME_FIELDS.into_iter().zip(in_query) {
            runtime.set(name, in_query)?;
            for header in request.headers.get_all(format!("x-{}", name.replace('_', "-"))) {
                let text = str::from_utf8(header.as_bytes());
                let text = text.map_err(|_| {
                    Problem::new(
                        Code::BadRequest,
                        format!("The header for `{name}` is not UTF-8; give it in the query."),
                    )
                })?;
                runtime.set(name, Some(text.into()))?;
            }
        }
        Ok(runtime)
    }

    pub fn with_meta(mut self, meta: &Map<String, Value>) -> Result<Self, Problem> {
        for name in RUNTIME_FIELDS {
            self.set(name, meta.get(name).cloned())?;
        }
        Ok(self)
    }

    fn set(&mut self, name: &str, value: Option<Value>) -> Result<(), Problem> {
        let spelled = |value: &Value| value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
        let Some(value) = value.filter(|value| !value.is_null()) else { return Ok(()) };
        match spelled(&value).is_empty() {
            // Most likely an unset variable, which must not leave the choice of ticket to the model.
            true if name == TICKET_ID => {
                let detail = "The runtime gives an empty `ticket_id`. Give the ticket's id, or leave the field out.";
                return Err(Problem::new(Code::BadRequest, detail));
            }
            true => return Ok(()),
            false => {}
        }
        if self.0.get(name).is_some_and(|known| spelled(known) != spelled(&value)) {
            let detail =
                format!("The URL, the headers and `_meta` give different values for `{name}`. Give it in one place.");
            return Err(Problem::new(Code::BadRequest, detail));
        }
        self.0.insert(name.into(), value);
        Ok(())
    }

    pub fn knows(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Overrides whatever the model gave for these fields.
    pub fn fill(&self, arguments: &mut Map<String, Value>, names: &[&str]) {
        // A model that could name the customer could put a ticket beyond that customer's erasure.
        arguments.retain(|given, _| !same_name(given, "customer"));
        for (name, value) in self.0.iter().filter(|(name, _)| names.contains(&name.as_str())) {
            arguments.retain(|given, _| !same_name(given, name));
            arguments.insert(name.clone(), value.clone());
        }
    }
}
