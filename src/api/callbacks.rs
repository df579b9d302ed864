//! The address to which a helpdesk sends its webhooks.

use axum::{body::Body, extract::State, http::HeaderMap};
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::problem::Problem,
    http::extract::{App, Id, read_body},
};

/// A helpdesk may send a whole conversation.
const MAX_CALLBACK: usize = 1024 * 1024;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(callback, probe_callback))
}

/// Take a helpdesk's webhook
///
/// It needs no key, but the helpdesk's signature, so only the helpdesk can call it.
#[utoipa::path(post, path = "/v1/connectors/{id}/callback", tag = "Deliveries", security(()), request_body = Object,
    responses((status = 200, description = "Stored, or of no consequence.")))]
async fn callback(State(service): App, Id(id): Id, headers: HeaderMap, body: Body) -> Result<(), Problem> {
    service.take_callback(&id, &headers, &read_body(body, MAX_CALLBACK).await?).await
}

/// Show that a callback URL answers
///
/// Intercom asks before it accepts the URL. The answer is the same for every id.
#[utoipa::path(head, path = "/v1/connectors/{id}/callback", tag = "Deliveries", security(()),
    responses((status = 200, description = "It answers.")))]
async fn probe_callback() {}
