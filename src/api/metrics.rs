//! The scrape for Prometheus.

use axum::{
    extract::State,
    http::{HeaderMap, header},
    response::IntoResponse,
};
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::problem::Problem,
    http::extract::{App, bearer_key},
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes() -> Routes {
    Routes::new().routes(routes!(metrics))
}

/// Read metrics for Prometheus
///
/// For metrics and admin keys. While the database is down it still answers, with this process's own metrics.
#[utoipa::path(get, path = "/metrics", tag = "Admin", responses(
    (status = 200, description = "OpenMetrics text.", body = String, content_type = "application/openmetrics-text")))]
async fn metrics(State(service): App, headers: HeaderMap) -> Result<impl IntoResponse, Problem> {
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], service.scrape(bearer_key(&headers)?).await?))
}
