//! `/mcp`: the agent's operations as MCP tools, over stateless streamable HTTP with JSON answers.

mod runtime;
mod tools;

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
    routing::post,
};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};

use crate::{
    domain::{input, problem::Problem},
    http::{
        answer::JSON,
        extract::{App, Auth, MAX_BODY, decode_json, read_body},
    },
    service::{Service, timeouts},
};

pub fn router() -> Router<Arc<Service>> {
    Router::new().route("/mcp", post(serve)).route("/mcp/", post(serve))
}

async fn serve(State(service): App, Auth(caller): Auth, request: Request) -> Result<Response, Problem> {
    let (mut parts, body) = request.into_parts();
    let (body, headers) = (read_body(body, MAX_BODY).await?, parts.headers.clone());
    let message = input::normalize(&body).unwrap_or_default();
    parts.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON));
    parts.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    let own_origin = service.public_origin().to_owned();
    let tools =
        tools::Tools { service, caller, runtime: runtime::Runtime::of_request(&parts)?, waited: timeouts::waited() };
    // Sessions would tie a client to one replica. The Host check guards servers that have no key.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts()
        .with_allowed_origins([own_origin])
        .enforce_origin_validation();
    let transport =
        StreamableHttpService::new(move || Ok(tools.clone()), Arc::new(NeverSessionManager::default()), config);
    let response = transport.handle(Request::from_parts(parts, Body::from(message))).await;
    if response.status() == StatusCode::BAD_REQUEST {
        // If the body is not JSON, the REST API's problem says better what to fix.
        decode_json(&headers, &body)?;
    }
    Ok(response.into_response())
}
