//! The scorecard, as JSON or CSV.

use axum::{
    Json,
    extract::{RawQuery, State},
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{input::Field, problem::Problem, score::Scorecard, view::EventView},
    http::{
        extract::{App, Auth},
        query::read_query,
    },
    render,
    service::{FigureFilter, Page, Paging, ScoreFilter},
};

const CSV_HEADERS: [(header::HeaderName, &str); 2] = [
    (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
    (header::CONTENT_DISPOSITION, "attachment; filename=\"scorecard.csv\""),
];

pub fn routes() -> Routes {
    Routes::new().routes(routes!(scorecard)).routes(routes!(score_events))
}

#[derive(Clone, Copy, IntoStaticStr, VariantArray, ToSchema)]
#[strum(serialize_all = "lowercase")]
#[schema(rename_all = "lowercase")]
pub(super) enum Format {
    Json,
    Csv,
}

impl Format {
    /// CSV if that is the first type in the `Accept` header.
    fn accepted(headers: &HeaderMap) -> Self {
        let first = headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok()?.split([',', ';']).next());
        if first.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("text/csv")) {
            Self::Csv
        } else {
            Self::Json
        }
    }
}

/// Score the handoffs of a period
///
/// In total, and by desk, agent and UTC day. A key counts only the desks that it sees.
#[utoipa::path(get, path = "/v1/scorecard", tag = "People", params(ScoreFilter, ("format" = inline(Option<Format>), Query)),
    responses((status = 200, description = "The scorecard.", content((Scorecard = "application/json"), (String = "text/csv")))))]
async fn scorecard(
    State(service): App,
    Auth(caller): Auth,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let (filter, format) = read_query(query.as_deref(), |fields| {
        (ScoreFilter::read(fields), fields.optional("format").and_then(Field::choice))
    })?;
    let scorecard = service.scorecard(&caller, &filter).await?;
    Ok(match format.unwrap_or_else(|| Format::accepted(&headers)) {
        Format::Json => Json(scorecard).into_response(),
        Format::Csv => (CSV_HEADERS, render::scorecard::csv(&scorecard)).into_response(),
    })
}

/// List the events behind a figure
///
/// The refused packets, the handoffs with warnings or the "not usable" verdicts that a scorecard counts, newest first.
#[utoipa::path(get, path = "/v1/scorecard/events", tag = "People", params(FigureFilter, ScoreFilter, Paging),
    responses((status = 200, description = "A page of events.", body = Page<EventView>)))]
async fn score_events(
    State(service): App,
    Auth(caller): Auth,
    RawQuery(query): RawQuery,
) -> Result<Json<Page<EventView>>, Problem> {
    let (wanted, filter, paging) = read_query(query.as_deref(), |fields| {
        (FigureFilter::read(fields), ScoreFilter::read(fields), Paging::read(fields))
    })?;
    Ok(Json(service.score_events(&caller, &wanted, &filter, &paging).await?))
}
