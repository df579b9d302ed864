//! Gives each request an id, a log line and a count in the metrics.

use std::time::Duration;

use axum::{
    extract::{MatchedPath, Request},
    http::{HeaderName, HeaderValue, Method},
    response::Response,
};

use crate::{
    domain::problem::Code,
    metrics::{Metrics, RouteLabel},
};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub struct RequestLog {
    id: HeaderValue,
    method: Method,
    route: RouteLabel,
}

/// A caller's own id is used only if it is safe to log.
fn is_plain_id(id: &&HeaderValue) -> bool {
    (1..=128).contains(&id.len())
        && id.as_bytes().iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:".contains(byte))
}

fn new_id() -> HeaderValue {
    HeaderValue::from_str(uuid::Uuid::now_v7().hyphenated().encode_lower(&mut [0; 36])).expect("ASCII")
}

impl RequestLog {
    pub fn start(request: &Request) -> Self {
        Self {
            id: request.headers().get(REQUEST_ID).filter(is_plain_id).cloned().unwrap_or_else(new_id),
            method: request.method().clone(),
            route: RouteLabel(request.extensions().get::<MatchedPath>().cloned()),
        }
    }

    pub fn finish(self, response: &mut Response, took: Duration, metrics: &Metrics) {
        let (request_id, method, route) =
            (self.id.to_str().unwrap_or_default(), self.method.as_str(), self.route.as_str());
        let (status, micros) = (response.status().as_u16(), took.as_micros() as u64);
        let code = response.extensions().get::<Code>().map(<&str>::from);
        if status < 400 && self.method.is_safe() {
            tracing::debug!(request_id, method, route, status, micros, "request");
        } else {
            tracing::info!(request_id, method, route, status, code, micros, "request");
        }
        metrics.record(self.route, &self.method, status, code, took);
        response.headers_mut().insert(REQUEST_ID, self.id);
    }
}
