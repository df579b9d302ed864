//! Desks as tools.

use axum::{
    extract::{RawQuery, State},
    http::HeaderMap,
    response::Response,
};
use utoipa_axum::routes;

use super::{Routes, tool_schemas::Tool};
use crate::{
    domain::{input::Field, problem::Problem},
    http::{
        answer::Tagged,
        extract::{App, Auth},
        query::read_query,
    },
    render::tools::{Dialect, schemas_digest, transfer_tool},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(tools))
}

/// Get a `transfer_to_<desk>` tool for each desk that is offered
///
/// Ready to pass to that model API. Post a call's arguments, with `ticket_id` added, to the desk's
/// handoffs. A tool's name has `_` where the desk's id has `-`; the handoff route takes that name too.
#[utoipa::path(get, path = "/v1/tools", tag = "Agents", params(("dialect" = inline(Option<Dialect>), Query)),
    responses((status = 200, description = "The tools, all in the dialect that was asked for.", headers(("ETag" = String)), body = Vec<Tool>),
        (status = 304, description = "If-None-Match has their ETag.")))]
async fn tools(
    State(service): App,
    Auth(caller): Auth,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let dialect =
        read_query(query.as_deref(), |fields| fields.optional("dialect").and_then(Field::choice))?.unwrap_or_default();
    let source = (service.desks_digest(&caller).await?, <&str>::from(dialect), schemas_digest());
    let tools = async {
        Ok(service.offered_desks(&caller).await?.iter().map(|desk| transfer_tool(desk, dialect)).collect::<Vec<_>>())
    };
    Tagged::json_or_not_modified(&source, tools, &headers).await
}
