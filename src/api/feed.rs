//! The feed of all events.

use axum::{
    Json,
    extract::{RawQuery, State},
    http::HeaderMap,
};
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{problem::Problem, view::EventView},
    http::{
        extract::{App, Auth, bearer_key},
        query::read_query,
    },
    service::{FeedFilter, Page, Paging},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(feed))
}

/// Follow every event
///
/// Without a cursor it starts at the beginning. No event is skipped or repeated.
#[utoipa::path(get, path = "/v1/events", tag = "People", params(FeedFilter, Paging),
    responses((status = 200, description = "A page of events.", body = Page<EventView>)))]
async fn feed(
    State(service): App,
    Auth(caller): Auth,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
) -> Result<Json<Page<EventView>>, Problem> {
    let (filter, paging) = read_query(query.as_deref(), |fields| (FeedFilter::read(fields), Paging::read(fields)))?;
    let page = service.feed(&caller, &filter, &paging).await?;
    // A long poll can outlast the grace of a rotated key.
    service.authenticate(bearer_key(&headers)?).await?;
    Ok(Json(page))
}
