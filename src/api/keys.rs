//! Keys.

use axum::{
    Json,
    extract::{RawQuery, State},
    http::{HeaderMap, StatusCode},
};
use utoipa_axum::routes;

use super::{Routes, parameters::SetupIdempotencyKey};
use crate::{
    domain::{
        key::{KeyRequest, RotationRequest},
        problem::Problem,
    },
    http::{
        extract::{App, Auth, Id, JsonBody, idempotency_headers},
        query::read_query,
    },
    service::{KeyAnswer, KeyListing, Page, Paging},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(create_key, list_keys)).routes(routes!(rotate_key)).routes(routes!(revoke_key))
}

/// Make a key
#[utoipa::path(post, path = "/v1/keys", tag = "Admin", request_body = KeyRequest, params(SetupIdempotencyKey),
    responses((status = 201, description = "The key, with its secret.", body = KeyAnswer)))]
async fn create_key(
    State(service): App,
    Auth(caller): Auth,
    headers: HeaderMap,
    JsonBody(body): JsonBody,
) -> Result<(StatusCode, Json<KeyAnswer>), Problem> {
    Ok((StatusCode::CREATED, Json(service.create_key(&caller, body, idempotency_headers(&headers)).await?)))
}

/// Rotate a key
///
/// It gets a new secret and keeps its id, so an agent keeps its packets and its retries. No earlier secret works after the grace.
#[utoipa::path(post, path = "/v1/keys/{id}/rotate", tag = "Admin", request_body = RotationRequest, params(SetupIdempotencyKey),
    responses((status = 200, description = "The key, with its new secret.", body = KeyAnswer)))]
async fn rotate_key(
    State(service): App,
    Auth(caller): Auth,
    Id(id): Id,
    headers: HeaderMap,
    JsonBody(body): JsonBody,
) -> Result<Json<KeyAnswer>, Problem> {
    service.rotate_key(&caller, &id, body, idempotency_headers(&headers)).await.map(Json)
}

/// List keys, without their secrets
#[utoipa::path(get, path = "/v1/keys", tag = "Admin", params(Paging), responses((status = 200, description = "A page of keys.", body = Page<KeyListing>)))]
async fn list_keys(
    State(service): App,
    Auth(caller): Auth,
    RawQuery(query): RawQuery,
) -> Result<Json<Page<KeyListing>>, Problem> {
    read_query(query.as_deref(), Paging::read)?
        .of("keys", service.keys(&caller).await?, |key| key.caller.id.to_string())
        .map(Json)
}

/// Revoke a key
///
/// It stops working on every replica within two seconds.
#[utoipa::path(delete, path = "/v1/keys/{id}", tag = "Admin", responses((status = 204, description = "Revoked.")))]
async fn revoke_key(State(service): App, Auth(caller): Auth, Id(id): Id) -> Result<StatusCode, Problem> {
    service.revoke_key(&caller, &id).await.map(|()| StatusCode::NO_CONTENT)
}
