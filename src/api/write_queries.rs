//! Refuses a write with a query parameter that its OpenAPI entry does not list, before its handler runs. Ignored, a
//! `dry_run` would really write.

use std::{collections::HashMap, sync::LazyLock};

use axum::{
    extract::{FromRequestParts, MatchedPath, Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    domain::{ids::TicketId, problem::Problem},
    http::{
        extract::{App, Auth, Id, read_json},
        query::read_query,
    },
};

/// What the OpenAPI document says of one write.
struct Write {
    parameters: Vec<String>,
    /// It needs no key, so a helpdesk calls it, and may add any parameter.
    is_callback: bool,
    has_ticket_in_path: bool,
}

impl Write {
    fn of(operation: &Value) -> Self {
        let all = || operation["parameters"].as_array().into_iter().flatten();
        let in_query = all().filter(|parameter| parameter["in"] == "query");
        let ticket_id = format!("#/components/schemas/{}", TicketId::name());
        Self {
            parameters: in_query.filter_map(|parameter| parameter["name"].as_str().map(String::from)).collect(),
            is_callback: operation.get("security").is_some(),
            has_ticket_in_path: all().any(|it| it["in"] == "path" && it["schema"]["$ref"] == ticket_id),
        }
    }
}

/// By method and route, such as `POST /v1/keys`.
static WRITES: LazyLock<HashMap<String, Write>> = LazyLock::new(|| {
    let (spec, mut writes) = (super::routes().1, HashMap::new());
    for (path, item) in spec["paths"].as_object().into_iter().flatten() {
        for (method, operation) in item.as_object().into_iter().flatten() {
            writes.insert(format!("{} {path}", method.to_uppercase()), Write::of(operation));
        }
    }
    writes
});

pub async fn refuse_unknown(app: App, route: MatchedPath, request: Request, next: Next) -> Response {
    if let Some(query) = request.uri().query().filter(|_| !request.method().is_safe())
        && let Some(write) = WRITES.get(&format!("{} {}", request.method(), route.as_str()))
        && !write.is_callback
        && let Err(problem) =
            read_query(Some(query), |fields| write.parameters.iter().for_each(|name| drop(fields.remove(name))))
    {
        // Boxed, or every request would carry a future that few of them need.
        return Box::pin(explain(app, write, request, problem)).await.into_response();
    }
    next.run(request).await
}

/// As with any refusal, the key is checked first, and an agent learns whether it must stop.
async fn explain(State(service): App, write: &Write, request: Request, problem: Problem) -> Problem {
    let (mut parts, body) = request.into_parts();
    let caller = match Auth::from_request_parts(&mut parts, &service).await {
        Ok(Auth(caller)) => caller,
        Err(unauthorized) => return unauthorized,
    };
    // An unread body would end the connection.
    let body = read_json(&parts.headers, body).await.unwrap_or_default();
    let ticket_id = match &body["ticket_id"] {
        _ if write.has_ticket_in_path => Id::from_request_parts(&mut parts, &()).await.ok().map(|Id(id)| id),
        Value::String(id) => Some(id.clone()),
        Value::Number(id) => Some(id.to_string()),
        _ => None,
    };
    match ticket_id {
        Some(id) => service.explain(&caller, &id, problem).await,
        None => problem,
    }
}
