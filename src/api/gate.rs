//! The gate.

use axum::{Json, extract::State};
use utoipa_axum::routes;

use super::{Routes, parameters::TicketPath};
use crate::{
    domain::{access::Gate, problem::Problem},
    http::extract::{App, Auth, Id},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(gate))
}

/// Ask whether an agent may write
///
/// Open for an unseen id; closed on any error. The answer can be out of date by the time of a send,
/// so record a reply before sending it.
#[utoipa::path(get, path = "/v1/tickets/{id}/gate", tag = "Agents", params(TicketPath),
    responses((status = 200, description = "The gate.", body = Gate)))]
async fn gate(
    State(service): App,
    auth: Result<Auth, Problem>,
    id: Result<Id, Problem>,
) -> Result<Json<Gate>, Problem> {
    let gate = async { service.gate(&auth?.0, &id?.0).await }.await;
    gate.map(Json).map_err(Problem::gate_closed)
}
