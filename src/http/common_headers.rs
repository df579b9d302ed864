//! The headers that every response gets.

use axum::http::{HeaderMap, HeaderValue, header};

use super::answer::{JSON, PROBLEM_JSON};

pub fn add(headers: &mut HeaderMap, accept: Option<&HeaderValue>) {
    // A client that asks for plain JSON gets a problem under that type. n8n parses no other.
    if headers.get(header::CONTENT_TYPE).is_some_and(|given| given == PROBLEM_JSON) {
        let accept = accept.and_then(|value| value.to_str().ok()).unwrap_or_default().to_ascii_lowercase();
        if accept.contains(JSON) && !accept.contains(PROBLEM_JSON) {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON));
        }
    }
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // A cached answer from the gate could let an agent write after a takeover.
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("private, no-cache"));
}
