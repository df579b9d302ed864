//! What one process counts as it runs. Every label comes from a fixed set, and recording allocates
//! only the first time that it meets a combination of them.

use std::{
    fmt,
    hash::{Hash, Hasher},
    time::Duration,
};

use axum::{extract::MatchedPath, http::Method};
use prometheus_client::{
    encoding::{EncodeLabelSet, EncodeLabelValue, LabelValueEncoder},
    metrics::{counter::Counter, family::Family, histogram::Histogram},
    registry::Registry,
};

const SECONDS: [f64; 13] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0];
const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

/// A route's pattern and not its path: a ticket id can be a customer's mail address.
#[derive(Clone, Debug)]
pub struct RouteLabel(pub Option<MatchedPath>);

impl RouteLabel {
    pub fn as_str(&self) -> &str {
        self.0.as_ref().map_or("unmatched", MatchedPath::as_str)
    }
}

impl PartialEq for RouteLabel {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for RouteLabel {}

impl Hash for RouteLabel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl EncodeLabelValue for RouteLabel {
    fn encode(&self, encoder: &mut LabelValueEncoder<'_>) -> fmt::Result {
        EncodeLabelValue::encode(&self.as_str(), encoder)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Request {
    route: RouteLabel,
    method: &'static str,
    status: u16,
}

pub struct Metrics {
    requests: Family<Request, Counter>,
    durations: Family<Request, Histogram>,
    refusals: Family<[(&'static str, &'static str); 1], Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(SECONDS)),
            refusals: Family::default(),
        }
    }
}

impl Metrics {
    pub fn record(&self, route: RouteLabel, method: &Method, status: u16, code: Option<&'static str>, took: Duration) {
        let method = METHODS.into_iter().find(|known| *known == method.as_str()).unwrap_or("other");
        let request = Request { route, method, status };
        self.requests.get_or_create(&request).inc();
        self.durations.get_or_create(&request).observe(took.as_secs_f64());
        if let Some(code) = code {
            self.refusals.get_or_create(&[("code", code)]).inc();
        }
    }

    pub fn register(&self, registry: &mut Registry) {
        registry.register("http_requests", "Requests answered", self.requests.clone());
        registry.register("http_request_duration_seconds", "Time to answer a request", self.durations.clone());
        registry.register("refusals", "Requests answered with a problem", self.refusals.clone());
    }
}
