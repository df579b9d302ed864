//! Handing a ticket off, and fetching it.

use axum::{
    extract::{RawQuery, Request, State},
    http::StatusCode,
    response::Response,
};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    Routes,
    actions::created_or_repeated,
    parameters::{DeskPath, TicketIdempotencyKey, TicketPath},
};
use crate::{
    domain::{input::Field, packet::HandoffRequest, problem::Problem, view::TicketView},
    http::{
        answer::Tagged,
        extract::{App, Auth, Id, IdempotencyKey, JsonBody},
        query::read_query,
    },
    render::note::Note,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(hand_off)).routes(routes!(get_ticket))
}

/// Hand a ticket off to a desk
///
/// Checks the packet and, in one commit, stores it, sets the owner and the clock, and locks the
/// agent out. The same request again is a 200 and changes nothing. Agent keys only.
#[utoipa::path(post, path = "/v1/desks/{desk}/handoffs", tag = "Agents", request_body = HandoffRequest,
    params(DeskPath, ("dry_run" = Option<bool>, Query, description = "Answer with what would be stored, and store nothing."), TicketIdempotencyKey),
    responses((status = 201, description = "Stored durably.", body = TicketView), (status = 200, description = "A replay or a dry run.", body = TicketView)))]
async fn hand_off(
    State(service): App,
    Auth(caller): Auth,
    Id(desk): Id,
    RawQuery(query): RawQuery,
    key: IdempotencyKey,
    JsonBody(body): JsonBody,
) -> Result<(StatusCode, Tagged), Problem> {
    if read_query(query.as_deref(), |fields| fields.switch("dry_run"))? {
        return Ok((StatusCode::OK, Tagged::json(&service.dry_run_handoff(&caller, &desk, body, key.bytes()).await?)));
    }
    service.hand_off(&caller, &desk, body, key.bytes()).await.map(created_or_repeated)
}

#[derive(Clone, Copy, Default, IntoStaticStr, VariantArray, ToSchema)]
#[strum(serialize_all = "lowercase")]
#[schema(rename_all = "lowercase")]
enum Format {
    #[default]
    Json,
    Text,
    Markdown,
    Html,
    Slack,
}

/// Fetch a ticket and its packet
///
/// With `format`, the answer is the note for a person. An agent key sees a packet only if it wrote
/// it or its desk holds it.
#[utoipa::path(get, path = "/v1/tickets/{id}", tag = "Tickets",
    params(TicketPath, ("format" = inline(Option<Format>), Query, description = "Any but `json` gives the note, which a generated client must read raw: `text/plain`, `text/markdown`, `text/html`, or for `slack` the JSON of `TicketOrSlack`.")),
    responses(
        (status = 200, description = "The ticket, unless `format` asks for its note.", headers(("ETag" = String)), body = TicketView),
        (status = 304, description = "If-None-Match has its ETag.")))]
async fn get_ticket(
    State(service): App,
    Auth(caller): Auth,
    Id(id): Id,
    RawQuery(query): RawQuery,
    request: Request,
) -> Result<Response, Problem> {
    let format = match read_query(query.as_deref(), |fields| fields.optional("format").and_then(Field::choice)) {
        Ok(format) => format,
        Err(problem) => return Err(service.explain(&caller, &id, problem).await),
    };
    let ticket = service.ticket(&caller, &id).await?;
    let note = || Note::of_ticket(&ticket, &service.ticket_link(&ticket.ticket_id));
    let body = match format.unwrap_or_default() {
        Format::Json => Tagged::json(&ticket),
        Format::Text => Tagged::new("text/plain; charset=utf-8", note().text()),
        Format::Markdown => Tagged::new("text/markdown; charset=utf-8", note().markdown()),
        Format::Html => Tagged::new("text/html; charset=utf-8", note().html()),
        Format::Slack => Tagged::json(&note().slack()),
    };
    Ok(body.or_not_modified(request.headers()))
}
