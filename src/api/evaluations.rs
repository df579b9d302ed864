//! Evaluations: comparing a file of expected outcomes with what happened.

use axum::{
    Json,
    body::Body,
    extract::State,
    http::{HeaderMap, header::CONTENT_TYPE},
};
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{
        evaluation::{Case, Evaluation},
        problem::{Code, Problem},
    },
    http::extract::{App, Auth, read_body},
};

const MAX_FILE: usize = 4 * 1024 * 1024;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(evaluate))
}

/// Compare a frozen set with what happened
///
/// A JSON array, JSON Lines or CSV, told apart by content: up to 4 MiB and 50,000 rows. Nothing is stored.
// Only the array is typed: with several bodies, openapi-python-client writes code that does not run.
#[utoipa::path(post, path = "/v1/evaluations", tag = "People", request_body = Vec<Case>,
    responses((status = 200, description = "Each ticket in one list.", body = Evaluation)))]
async fn evaluate(
    State(service): App,
    Auth(caller): Auth,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Evaluation>, Problem> {
    let file = read_body(body, MAX_FILE).await?;
    if headers.get(CONTENT_TYPE).is_some_and(|given| given.as_bytes().starts_with(b"multipart/")) {
        let detail = "Send the file as the whole body and not as a form upload; with curl, `--data-binary @file`.";
        return Err(Problem::new(Code::BadRequest, detail));
    }
    service.evaluate(&caller, file).await.map(Json)
}
