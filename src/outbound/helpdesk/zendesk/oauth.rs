//! Fetches and caches Zendesk access tokens, using OAuth's client-credentials grant.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex},
    time::{Duration, Instant},
};

use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::json;

use crate::{
    domain::{ids::digest, target::Secret},
    outbound::{
        CallError, RetryPolicy,
        helpdesk::api::{HelpdeskApi, read_json},
    },
};

const SCOPES: [&str; 2] = ["read", "write"];
const TOKEN_TTL_SECONDS: u64 = 1_800;
/// A token is renewed this long before it expires, so that it cannot expire during a request.
const RENEWAL_MARGIN: Duration = Duration::from_mins(1);

struct Token {
    bearer: String,
    renew_at: Instant,
}

/// One cached token. The lock is held during a renewal, so that concurrent requests share the new token.
type Slot = Arc<tokio::sync::Mutex<Option<Token>>>;

/// The token cache, keyed by a digest of the credentials. It is global because each operation builds a new client.
static TOKEN_CACHE: LazyLock<Mutex<HashMap<String, Slot>>> = LazyLock::new(Mutex::default);

/// Sends the request with a cached token. On a 401, retries once with a new token.
pub async fn send(api: &HelpdeskApi, request: RequestBuilder) -> Result<Response, CallError> {
    let retry = request.try_clone().expect("the body is no stream");
    let first = bearer(api, |_| true).await?;
    let response = request.bearer_auth(&first).send().await?;
    if response.status() != StatusCode::UNAUTHORIZED {
        return Ok(response);
    }
    Ok(retry.bearer_auth(bearer(api, |cached| cached != first).await?).send().await?)
}

/// Fetches a new token to verify the client secret. A cached token can still work after the secret was changed.
pub async fn renew(api: &HelpdeskApi) -> Result<(), CallError> {
    bearer(api, |_| false).await.map(drop)
}

/// Returns the cached token if it has not expired and `may_reuse` accepts it. Otherwise fetches a new one.
async fn bearer(api: &HelpdeskApi, may_reuse: impl Fn(&str) -> bool) -> Result<String, CallError> {
    let settings = &api.connector.settings;
    let credentials = digest(&(&settings.url, &settings.client_id, &settings.client_secret)).to_string();
    let slot = TOKEN_CACHE.lock().expect("nothing panics under this lock").entry(credentials).or_default().clone();
    let mut slot = slot.lock().await;
    match slot.as_ref().filter(|token| Instant::now() < token.renew_at && may_reuse(&token.bearer)) {
        Some(token) => Ok(token.bearer.clone()),
        None => Ok(slot.insert(fetch_token(api).await?).bearer.clone()),
    }
}

async fn fetch_token(api: &HelpdeskApi) -> Result<Token, CallError> {
    // These errors are retried, because an operator can fix the OAuth client in the meantime.
    let failure = |reason: &str| CallError::new(RetryPolicy::Retry, format!("getting a token: {reason}"));
    let settings = &api.connector.settings;
    let body = json!({
        "grant_type": "client_credentials",
        "client_id": settings.client_id,
        "client_secret": settings.client_secret.as_ref().map(Secret::reveal),
        "scope": SCOPES.join(" "),
        "expires_in": TOKEN_TTL_SECONDS,
    });
    let response = api.request(Method::POST, "/oauth/tokens")?.json(&body).send().await?;
    if matches!(response.status().as_u16(), 400 | 401 | 403 | 422) {
        return Err(failure(
            "the credentials were refused; check client_id and client_secret, and that the OAuth client is \
             confidential and allows the scopes read and write",
        ));
    }
    let answer = read_json(response, "getting a token").await?;
    if let Some(granted) = answer["scope"].as_str()
        && let Some(missing) = SCOPES.iter().find(|scope| !granted.split([' ', ',']).any(|each| each == **scope))
    {
        return Err(failure(&format!("the OAuth client does not allow the scope {missing}")));
    }
    let bearer = answer["access_token"].as_str().ok_or_else(|| failure("the answer has none; check the url"))?;
    let ttl = Duration::from_secs(answer["expires_in"].as_u64().unwrap_or(TOKEN_TTL_SECONDS).min(TOKEN_TTL_SECONDS));
    Ok(Token { bearer: bearer.into(), renew_at: Instant::now() + ttl.saturating_sub(RENEWAL_MARGIN) })
}
