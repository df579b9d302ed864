//! Problems and tagged bodies as responses.

use axum::{
    Extension,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use headers::{ETag, HeaderMapExt, IfNoneMatch};
use serde::Serialize;

use crate::domain::problem::{Code, Problem};

pub const JSON: &str = "application/json";
pub const PROBLEM_JSON: &str = "application/problem+json";

pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(2048);
    serde_json::to_writer(&mut json, value).expect("answers have string keys");
    json
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response =
            (status, [(header::CONTENT_TYPE, PROBLEM_JSON)], Extension(self.code), to_json(&self)).into_response();
        if self.retryable {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(1));
        }
        if self.code == Code::Unauthorized {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

/// A body with an ETag. The tag is a hash of the bytes, because what a ticket shows also depends on
/// the key, the desk's settings and the time.
pub struct Tagged {
    media_type: &'static str,
    body: Vec<u8>,
    tag: String,
}

impl Tagged {
    pub fn new(media_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        Self { media_type, tag: format!("\"{:016x}\"", xxhash_rust::xxh3::xxh3_64(&body)), body }
    }

    pub fn json(value: &impl Serialize) -> Self {
        Self::new(JSON, to_json(value))
    }

    /// Takes the ETag from `source`, which must determine the body. A 304 then skips building the body.
    pub async fn json_or_not_modified(
        source: &impl Serialize,
        body: impl Future<Output = Result<impl Serialize, Problem>>,
        request: &HeaderMap,
    ) -> Result<Response, Problem> {
        let of_source = Self::json(source);
        let body = if of_source.client_has_it(request) { Vec::new() } else { to_json(&body.await?) };
        Ok(Self { body, ..of_source }.or_not_modified(request))
    }

    fn client_has_it(&self, request: &HeaderMap) -> bool {
        let Some(held) = request.typed_get::<IfNoneMatch>() else { return false };
        !held.precondition_passes(&self.tag.parse::<ETag>().expect("hex digits in quotes"))
    }

    pub fn or_not_modified(self, request: &HeaderMap) -> Response {
        if self.client_has_it(request) {
            return (StatusCode::NOT_MODIFIED, [(header::ETAG, self.tag)]).into_response();
        }
        self.into_response()
    }
}

impl IntoResponse for Tagged {
    fn into_response(self) -> Response {
        let media_type = [(header::CONTENT_TYPE, HeaderValue::from_static(self.media_type))];
        (media_type, [(header::ETAG, self.tag)], axum::body::Body::from(self.body)).into_response()
    }
}
