//! Probes for a load balancer or an orchestrator.

use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use crate::{domain::problem::Problem, http::extract::App};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(healthz)).routes(routes!(readyz))
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "Operating", security(()), responses((status = 200, description = "Alive.", body = String)))]
async fn healthz(State(service): App) -> Result<&'static str, Problem> {
    service.check_alive().map(|()| "ok\n")
}

/// Whether it can store a handoff now
#[utoipa::path(get, path = "/readyz", tag = "Operating", security(()), responses((status = 200, description = "Ready.", body = String)))]
async fn readyz(State(service): App) -> Result<&'static str, Problem> {
    service.check_ready().await.map(|()| "ok\n")
}
