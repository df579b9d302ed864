//! Lists of tickets, and a ticket's history.

use axum::{
    Json,
    body::Body,
    extract::{RawQuery, State},
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, TryStreamExt, stream};
use utoipa_axum::routes;

use super::{Routes, parameters::TicketPath, scorecard::Format};
use crate::{
    domain::{
        input::Field,
        problem::Problem,
        view::{EventView, TicketView},
    },
    http::{
        extract::{App, Auth, Id},
        query::read_query,
    },
    render::export,
    service::{Page, Paging, TicketFilter},
};

const CSV_HEADERS: [(header::HeaderName, &str); 2] = [
    (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
    (header::CONTENT_DISPOSITION, "attachment; filename=\"tickets.csv\""),
];

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_tickets)).routes(routes!(history))
}

/// List, find or export tickets
///
/// An agent key lists only its own desks. `format=csv` streams every match, whatever `limit` and `cursor` say.
#[utoipa::path(get, path = "/v1/tickets", tag = "Tickets", params(TicketFilter, Paging, ("format" = inline(Option<Format>), Query)),
    responses((status = 200, description = "A page of tickets, or all of them as CSV.",
        content((Page<TicketView> = "application/json"), (String = "text/csv")))))]
async fn list_tickets(State(service): App, Auth(caller): Auth, RawQuery(query): RawQuery) -> Result<Response, Problem> {
    let (filter, paging, format) = read_query(query.as_deref(), |fields| {
        (TicketFilter::read(fields), Paging::read(fields), fields.optional("format").and_then(Field::choice))
    })?;
    let Some(Format::Csv) = format else {
        return Ok(Json(service.tickets(&caller, &filter, &paging).await?).into_response());
    };
    // A failure breaks the connection, so that no client takes a part for the whole.
    let rows = service.export(&caller, &filter).await?.map_ok(|tickets| export::rows(&tickets));
    let rows = rows.map_err(|problem| std::io::Error::other(problem.detail.clone()));
    Ok((CSV_HEADERS, Body::from_stream(stream::iter([Ok(export::header())]).chain(rows))).into_response())
}

/// Read a ticket's history
#[utoipa::path(get, path = "/v1/tickets/{id}/events", tag = "People", params(TicketPath, Paging),
    responses((status = 200, description = "A page of events, oldest first.", body = Page<EventView>)))]
async fn history(
    State(service): App,
    Auth(caller): Auth,
    Id(id): Id,
    RawQuery(query): RawQuery,
) -> Result<Json<Page<EventView>>, Problem> {
    service.history(&caller, &id, &read_query(query.as_deref(), Paging::read)?).await.map(Json)
}
