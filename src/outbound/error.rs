//! Why an outbound call failed, and whether to retry it.
//!
//! `Retry-After` is read here because `headers::RetryAfter` gives no way to get its value out.

use std::error::Error;

use chrono::{DateTime, TimeDelta, Utc};
use reqwest::{Response, StatusCode, header::RETRY_AFTER};

use crate::domain::{masking, problem::Problem};

/// A longer `Retry-After` is capped to this.
const MAX_RETRY_AFTER: TimeDelta = TimeDelta::hours(6);
/// Only 200 characters of a response are kept. More is masked first, so that no secret is cut in two before that.
const MAX_MASKED_BYTES: usize = 8 * 1024;

/// What the caller should do after a failed call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RetryPolicy {
    Retry,
    /// The helpdesk's ticket changed after it was read. Read the ticket again, and retry at once.
    ReadAgain,
    /// The target is rate limiting. Retry later, and send the target nothing else in the meantime.
    RateLimited,
    /// Do not retry, because a retry would fail the same way.
    Permanent,
    /// The receiver answered 410 Gone, so disable the target.
    Disable,
}

#[derive(Debug)]
pub struct CallError {
    /// The reason is stored and logged, so it must hold no secret, URL or ticket text.
    pub reason: String,
    /// The start of the response body, masked. It could quote a ticket, so it is never logged, and erasure drops it.
    pub answer: Option<String>,
    pub policy: RetryPolicy,
    pub retry_after: Option<TimeDelta>,
}

impl CallError {
    pub fn new(policy: RetryPolicy, reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), answer: None, policy, retry_after: None }
    }

    /// Builds the error for a response whose status is not 2xx.
    pub async fn from_response(mut response: Response) -> Self {
        let status = response.status();
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()).and_then(|text| {
            let seconds = text.parse::<u32>().ok().map(|seconds| TimeDelta::seconds(seconds.into()));
            seconds.or_else(|| Some(DateTime::parse_from_rfc2822(text).ok()?.to_utc() - Utc::now()))
        });
        let policy =
            if status == StatusCode::TOO_MANY_REQUESTS { RetryPolicy::RateLimited } else { RetryPolicy::Retry };
        let remark = if status.is_redirection() { "; redirects are not followed" } else { "" };
        let start = response.chunk().await.ok().flatten().unwrap_or_default();
        let start = &start[..start.len().min(MAX_MASKED_BYTES)];
        let answer = Some(masking::quote(String::from_utf8_lossy(start).trim())).filter(|text| !text.is_empty());
        Self { answer, ..Self::new(policy, format!("HTTP {status}{remark}")).with_retry_after(retry_after) }
    }

    /// How long to pause the target, if it is rate limiting.
    pub fn rate_limit_pause(&self) -> Option<TimeDelta> {
        (self.policy == RetryPolicy::RateLimited).then(|| self.retry_after.unwrap_or(TimeDelta::seconds(1)))
    }

    /// Sets `retry_after`, capped at `MAX_RETRY_AFTER`. `None` keeps the current value.
    pub fn with_retry_after(self, wait: Option<TimeDelta>) -> Self {
        Self {
            retry_after: wait.map(|wait| wait.clamp(TimeDelta::zero(), MAX_RETRY_AFTER)).or(self.retry_after),
            ..self
        }
    }
}

impl From<reqwest::Error> for CallError {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let root = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source()).last();
        let reason =
            if error.is_timeout() { "no answer in time".into() } else { root.map_or_default(ToString::to_string) };
        Self::new(RetryPolicy::Retry, reason)
    }
}

/// For a failure of handoffd's own database during a delivery attempt. The cause has already been logged.
impl From<Problem> for CallError {
    fn from(_: Problem) -> Self {
        Self::new(RetryPolicy::Retry, "handoffd could not read or store the ticket")
    }
}
