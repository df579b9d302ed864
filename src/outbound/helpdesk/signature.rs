//! Helpers for verifying a callback's signature.

use chrono::{TimeDelta, Utc};
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use reqwest::header::HeaderMap;

use crate::domain::DateTime;

const MAX_SIGNATURE_AGE: TimeDelta = TimeDelta::minutes(5);

pub fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

/// Whether `signature` is the HMAC of the concatenated `parts`. Compares in constant time.
pub fn hmac_matches<H: EagerHash>(secret: &[u8], parts: &[&[u8]], signature: &[u8]) -> bool {
    let mac = Hmac::<H>::new_from_slice(secret).expect("any length is a key");
    parts.iter().fold(mac, Mac::chain_update).verify_slice(signature).is_ok()
}

/// Whether a signed timestamp is close to the current time. An old timestamp may be a replayed request.
pub fn is_fresh(signed_at: DateTime) -> bool {
    (Utc::now() - signed_at).abs() <= MAX_SIGNATURE_AGE
}
