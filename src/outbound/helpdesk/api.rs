//! The request, error and JSON helpers that the three helpdesk clients share.

use reqwest::{Method, RequestBuilder, Response, StatusCode, header::ACCEPT};
use serde_json::Value;

use crate::{
    domain::{
        helpdesk::{Assignee, Author, Person},
        target::Connector,
    },
    outbound::{CallError, Outbound, RetryPolicy, client::read_body},
};

/// Large enough for one page of a long conversation.
const MAX_RESPONSE_BYTES: usize = 8 * 1024 * 1024;

pub struct HelpdeskApi {
    pub connector: Connector,
    pub outbound: Outbound,
}

impl HelpdeskApi {
    pub fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, CallError> {
        Ok(self
            .outbound
            .request(method, &format!("{}{path}", self.connector.settings.url))?
            .header(ACCEPT, "application/json"))
    }

    /// Whether a helpdesk user is a person, and not the connector's own user, its `reply_as` user or an AI agent.
    pub fn is_person(&self, user_id: &str) -> bool {
        let Connector { settings, own_user_id } = &self.connector;
        !settings.agent_user_ids.iter().chain(&settings.reply_as).chain([own_user_id]).any(|id| id == user_id)
    }

    /// Classifies one of the helpdesk's staff users as a person or a bot.
    pub fn author(&self, id: &str, name: &str) -> Author {
        if self.is_person(id) { Author::Person(Person { id: id.into(), name: name.into() }) } else { Author::Bot }
    }

    pub fn assignee(&self, id: &str, name: &str) -> Assignee {
        match self.author(id, name) {
            Author::Person(person) => Assignee::Person(person),
            _ => Assignee::Bot { id: Some(id.into()) },
        }
    }
}

/// Parses the JSON of a successful response. `action`, such as "reading the ticket", prefixes the reason of any error.
pub async fn read_json(response: Response, action: &str) -> Result<Value, CallError> {
    let status = response.status();
    if !status.is_success() {
        let failure = CallError::from_response(response).await;
        let is_permanent = matches!(status, StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY);
        let hint = match status {
            StatusCode::UNAUTHORIZED => "; the credentials were refused",
            StatusCode::FORBIDDEN => "; the credentials lack the scope or permission",
            _ => "",
        };
        let policy = if is_permanent { RetryPolicy::Permanent } else { failure.policy };
        return Err(CallError { reason: format!("{action}: {}{hint}", failure.reason), policy, ..failure });
    }
    let body = read_body(response, MAX_RESPONSE_BYTES).await?;
    serde_json::from_slice(&body)
        .map_err(|_| CallError::new(RetryPolicy::Retry, format!("{action}: the answer is not JSON; check the url")))
}

/// An error that a retry cannot fix.
pub fn permanent_error(reason: impl Into<String>) -> CallError {
    CallError::new(RetryPolicy::Permanent, reason)
}

/// Reads an id, which helpdesks send as a number in some places and as a string in others.
pub fn id_of(value: &Value) -> Option<String> {
    value.as_str().map(Into::into).or_else(|| value.as_i64().map(|id| id.to_string()))
}

/// The string, or "" if the value is not a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The array's elements, or no elements if the value is not an array.
pub fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
