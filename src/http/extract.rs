//! Extractors whose refusals are problems like any other.

use std::{sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::{FromRequest, FromRequestParts, Path, Request},
    http::{
        HeaderMap,
        header::{AUTHORIZATION, CONTENT_ENCODING},
        request::Parts,
    },
};
use http_body_util::BodyExt;
use serde_json::Value;

use crate::{
    domain::{
        input,
        key::Caller,
        problem::{Code, Problem},
        setup::IdempotencyHeaders,
    },
    service::Service,
};

pub const MAX_BODY: usize = 256 * 1024;
/// A client that is still sending would see a reset in place of the 413, so some excess is read and dropped.
const MAX_DROPPED: usize = 16 * 1024 * 1024;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
const IDEMPOTENCY_KEY: &str = "idempotency-key";

pub type App = axum::extract::State<Arc<Service>>;

pub struct Auth(pub Arc<Caller>);

impl FromRequestParts<Arc<Service>> for Auth {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self, Problem> {
        service.authenticate(bearer_key(&parts.headers)?).await.map(Self)
    }
}

pub fn bearer_key(headers: &HeaderMap) -> Result<&str, Problem> {
    let header = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    match header.and_then(|value| value.trim().split_once(' ')) {
        Some((scheme, key)) if scheme.eq_ignore_ascii_case("bearer") => Ok(key.trim()),
        _ => Err(Problem::new(Code::Unauthorized, "Send a key in the header `Authorization: Bearer <key>`.")),
    }
}

/// A route's one path parameter.
pub struct Id(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(id)| Self(id))
            .map_err(|_| Problem::new(Code::BadRequest, "The id in the path is not percent-encoded UTF-8."))
    }
}

pub struct IdempotencyKey(Option<axum::http::HeaderValue>);

impl IdempotencyKey {
    pub fn of(headers: &HeaderMap) -> Self {
        Self(headers.get(IDEMPOTENCY_KEY).cloned())
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        self.0.as_ref().map(|value| value.as_bytes())
    }
}

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        Ok(Self::of(&parts.headers))
    }
}

/// For a request that makes a key or a subscription.
pub fn idempotency_headers(headers: &HeaderMap) -> Option<IdempotencyHeaders<'_>> {
    let idempotency_key = headers.get(IDEMPOTENCY_KEY).filter(|value| !value.is_empty())?.as_bytes();
    Some(IdempotencyHeaders { idempotency_key, admin_key: bearer_key(headers).ok()? })
}

/// A body as JSON, whatever its Content-Type.
pub struct JsonBody(pub Value);

impl<S: Sync> FromRequest<S> for JsonBody {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let (parts, body) = request.into_parts();
        read_json(&parts.headers, body).await.map(Self)
    }
}

pub async fn read_json(headers: &HeaderMap, body: Body) -> Result<Value, Problem> {
    decode_json(headers, &read_body(body, MAX_BODY).await?)
}

/// Content-Encoding only explains a failure, since some clients put a charset there, and a proxy
/// may unpack a body and leave the header.
pub fn decode_json(headers: &HeaderMap, body: &[u8]) -> Result<Value, Problem> {
    input::decode(body).map_err(|problem| {
        let header = headers.get(CONTENT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let is_named = |coding: &&str| header.split(',').any(|named| named.trim().eq_ignore_ascii_case(coding));
        ["gzip", "deflate", "br", "zstd", "compress"].into_iter().find(is_named).map_or(problem, input::compressed)
    })
}

pub async fn read_body(mut body: Body, limit: usize) -> Result<Vec<u8>, Problem> {
    let too_large = || {
        let advice =
            if limit == MAX_BODY { "Send less: ids and links, not copies." } else { "Split it into several requests." };
        Problem::new(Code::BodyTooLarge, format!("The body is larger than {} KiB. {advice}", limit / 1024))
    };
    if axum::body::HttpBody::size_hint(&body).lower() > (limit + MAX_DROPPED) as u64 {
        return Err(too_large());
    }
    let (mut bytes, mut seen) = (Vec::new(), 0);
    let read = async {
        while seen <= limit + MAX_DROPPED
            && let Some(frame) = body.frame().await
        {
            let chunk = frame?.into_data().unwrap_or_default();
            seen += chunk.len();
            if seen <= limit {
                bytes.extend_from_slice(&chunk);
            }
        }
        Ok::<_, axum::Error>(())
    };
    match tokio::time::timeout(BODY_TIMEOUT, read).await {
        _ if seen > limit => Err(too_large()),
        Ok(Ok(())) => Ok(bytes),
        Ok(Err(_)) => Err(Problem::new(Code::BadRequest, "The body broke off. Send the request again.")),
        Err(_) => Err(Problem::new(
            Code::RequestTimeout,
            "The body did not arrive within 10 seconds. Send the request again.",
        )),
    }
}
