//! Desks.

use std::collections::BTreeMap;

use axum::{
    Json,
    body::Body,
    extract::{RawQuery, State},
    http::{HeaderMap, StatusCode},
};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Routes, parameters::DeskPath};
use crate::{
    domain::{desk::Desk, key::Audience, problem::Problem},
    http::{
        extract::{App, Auth, Id, JsonBody, MAX_BODY, decode_json, read_body},
        query::read_query,
    },
    service::{DeskPlan, Page, Paging},
};

/// Enough for 500 desks with calendars and long descriptions, as indented JSON.
const MAX_DESK_SET_BYTES: usize = 8 * 1024 * 1024;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_desks, put_desks)).routes(routes!(put_desk, get_desk, archive_desk))
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
struct WriteOptions {
    /// Check the request and answer it, but store nothing.
    #[param(required = false)]
    dry_run: bool,
}

impl WriteOptions {
    fn read(query: Option<&str>) -> Result<Self, Problem> {
        read_query(query, |fields| Self { dry_run: fields.switch("dry_run") })
    }
}

#[derive(ToSchema)]
#[schema(example = json!({"desks": {
    "refunds": {"description": "Refunds above the cap."},
    "billing": {"description": "Wrong or missing invoices."},
    "seasonal": {"description": "Gift orders in December."}
}}))]
#[expect(dead_code, reason = "only its schema is used")]
struct DeskSet {
    /// By id, at most 500.
    desks: BTreeMap<String, Desk>,
}

/// Register or replace a desk
///
/// Deadlines that are already set do not change. Admin keys only.
#[utoipa::path(put, path = "/v1/desks/{desk}", tag = "Desks", request_body = Desk, params(DeskPath, WriteOptions),
    responses((status = 201, description = "Registered.", body = Desk), (status = 200, description = "Replaced, or a dry run.", body = Desk)))]
async fn put_desk(
    State(service): App,
    Auth(caller): Auth,
    Id(id): Id,
    RawQuery(query): RawQuery,
    JsonBody(body): JsonBody,
) -> Result<(StatusCode, Json<Desk>), Problem> {
    let WriteOptions { dry_run } = WriteOptions::read(query.as_deref())?;
    let (desk, is_new) = service.put_desk(&caller, &id, body, dry_run).await?;
    Ok((if is_new && !dry_run { StatusCode::CREATED } else { StatusCode::OK }, Json(desk)))
}

/// Register or replace many desks
///
/// Up to 500 desks and 8 MiB, in any order, and all or none. Desks that it does not name are left alone. Admin keys only.
#[utoipa::path(put, path = "/v1/desks", tag = "Desks", request_body = DeskSet, params(WriteOptions),
    responses((status = 200, description = "What was done, or in a dry run what would be.", body = DeskPlan)))]
async fn put_desks(
    State(service): App,
    Auth(caller): Auth,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<DeskPlan>, Problem> {
    let limit = if caller.require(Audience::Admins).is_ok() { MAX_DESK_SET_BYTES } else { MAX_BODY };
    let body = decode_json(&headers, &read_body(body, limit).await?)?;
    service.put_desks(&caller, body, WriteOptions::read(query.as_deref())?.dry_run).await.map(Json)
}

/// List the desks that take handoffs
#[utoipa::path(get, path = "/v1/desks", tag = "Desks", params(Paging), responses((status = 200, description = "A page of desks.", body = Page<Desk>)))]
async fn list_desks(
    State(service): App,
    Auth(caller): Auth,
    RawQuery(query): RawQuery,
) -> Result<Json<Page<Desk>>, Problem> {
    read_query(query.as_deref(), Paging::read)?
        .of("desks", service.desks(&caller).await?, |desk| desk.id.to_string())
        .map(Json)
}

/// Read a desk
#[utoipa::path(get, path = "/v1/desks/{desk}", tag = "Desks", params(DeskPath),
    responses((status = 200, description = "The desk.", body = Desk)))]
async fn get_desk(State(service): App, Auth(caller): Auth, Id(id): Id) -> Result<Json<Desk>, Problem> {
    service.desk(&caller, &id).await.map(Json)
}

/// Archive a desk
///
/// Refused while it has open tickets or another desk escalates to it. A PUT brings it back. Admin keys only.
#[utoipa::path(delete, path = "/v1/desks/{desk}", tag = "Desks", params(DeskPath),
    responses((status = 204, description = "Archived.")))]
async fn archive_desk(State(service): App, Auth(caller): Auth, Id(id): Id) -> Result<StatusCode, Problem> {
    service.archive_desk(&caller, &id).await.map(|()| StatusCode::NO_CONTENT)
}
