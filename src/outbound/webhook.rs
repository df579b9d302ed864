//! Posts to a webhook or Slack subscription, signed as the Standard Webhooks specification prescribes.

use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Method, StatusCode, header::CONTENT_TYPE};
use serde::Serialize;
use sha2::Sha256;
use uuid::Uuid;

use super::{CallError, Outbound, RetryPolicy, client::read_body};
use crate::domain::{
    DateTime,
    target::{Secret, Subscription, SubscriptionKind},
};

const SECRET_PREFIX: &str = "whsec_";

pub fn new_secret() -> String {
    format!("{SECRET_PREFIX}{}", STANDARD.encode(rand::random::<[u8; 32]>()))
}

fn sign(secret: &Secret, id: &str, timestamp: &str, body: &[u8]) -> String {
    let key = STANDARD.decode(secret.reveal().trim_start_matches(SECRET_PREFIX)).expect("made by new_secret");
    let mac =
        Hmac::<Sha256>::new_from_slice(&key).expect("any length is a key").chain_update(format!("{id}.{timestamp}."));
    format!("v1,{}", STANDARD.encode(mac.chain_update(body).finalize().into_bytes()))
}

pub async fn post(
    outbound: &Outbound,
    to: &Subscription,
    id: Uuid,
    body: &impl Serialize,
    now: DateTime,
) -> Result<(), CallError> {
    let body = serde_json::to_vec(body).expect("bodies have string keys");
    // The timestamp is the real time and not `now`, because the receiver compares it with its own clock.
    let (id, timestamp) = (id.to_string(), chrono::Utc::now().timestamp().to_string());
    let signatures: Vec<_> = to.live_secrets(now).map(|secret| sign(secret, &id, &timestamp, &body)).collect();
    let request = (outbound.request(Method::POST, to.url.reveal())?.header(CONTENT_TYPE, "application/json"))
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp)
        .header("webhook-signature", signatures.join(" "));
    let response = request.body(body).send().await?;
    let status = response.status();
    if status.is_success() {
        // Draining the body lets the connection be reused.
        let _ = read_body(response, 16 * 1024).await;
        return Ok(());
    }
    let mut failure = CallError::from_response(response).await;
    match (status, to.kind) {
        (StatusCode::GONE, _) => failure.policy = RetryPolicy::Disable,
        (StatusCode::BAD_REQUEST, SubscriptionKind::Slack) => failure.policy = RetryPolicy::Permanent,
        _ => {}
    }
    // Slack's error body is a code such as `invalid_blocks`, which quotes no ticket and so is safe to log.
    let is_code =
        |text: &&String| text.len() <= 60 && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    if let Some(code) = failure.answer.as_ref().filter(is_code).filter(|_| to.kind == SubscriptionKind::Slack) {
        failure.reason = format!("{}: {code}", failure.reason);
    }
    Err(failure)
}
