//! Erasure by customer.

use axum::{Json, extract::State};
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::problem::Problem,
    http::extract::{App, Auth, JsonBody},
    service::{Erased, Erasure},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(erase_customer))
}

/// Erase a customer's tickets
///
/// Erases the text of every ticket that has this `customer`, and the reference itself. It cannot be undone.
#[utoipa::path(post, path = "/v1/erasures", tag = "Admin", request_body = Erasure,
    responses((status = 200, description = "Erased.", body = Erased)))]
async fn erase_customer(
    State(service): App,
    Auth(caller): Auth,
    JsonBody(body): JsonBody,
) -> Result<Json<Erased>, Problem> {
    service.erase_customer(&caller, body).await.map(Json)
}
