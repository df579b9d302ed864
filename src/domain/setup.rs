//! Idempotency for requests that create or rotate a key, or create a subscription. A key's secret is derived from the
//! request, so a retry can return the same secret although the secret is never stored.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;
use uuid::Uuid;

use super::{
    ids::{Digest, digest},
    problem::{Code, Problem},
};

/// The request headers that identify a retry and derive its secret.
#[derive(Clone, Copy)]
pub struct IdempotencyHeaders<'r> {
    pub idempotency_key: &'r [u8],
    pub admin_key: &'r str,
}

#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    CreateKey,
    RotateKey(Uuid),
    Subscribe,
}

/// The stored record of an accepted request.
pub struct Receipt {
    pub fingerprint: Digest,
    /// The id of the key or the subscription.
    pub subject: Uuid,
    pub salt: [u8; 32],
}

pub struct SetupRequest<'r> {
    /// Hashes the operation and the idempotency key, but not the admin key. A setup script therefore creates no
    /// duplicates when another admin runs it.
    pub id: Digest,
    fingerprint: Digest,
    retry: IdempotencyHeaders<'r>,
}

impl<'r> IdempotencyHeaders<'r> {
    pub fn of(self, operation: Operation, body: &Value) -> SetupRequest<'r> {
        let mut body = body.clone();
        body.sort_all_objects();
        let id = digest(&(operation, self.idempotency_key));
        SetupRequest { id, fingerprint: digest(&(self.idempotency_key, body)), retry: self }
    }
}

impl SetupRequest<'_> {
    pub fn receipt(&self, subject: Uuid, salt: [u8; 32]) -> Receipt {
        Receipt { fingerprint: self.fingerprint, subject, salt }
    }

    /// Refuses the request if its idempotency key was used earlier with a different body.
    pub fn check_repeats(&self, earlier: &Receipt) -> Result<(), Problem> {
        if earlier.fingerprint == self.fingerprint { Ok(()) } else { Err(already_used("another request")) }
    }

    /// Derives a key's secret. The salt is the HMAC key, as in HKDF. The admin key must not be: HMAC replaces a long
    /// key with its SHA-256, and the database stores exactly that hash.
    pub fn secret(&self, salt: &[u8; 32]) -> [u8; 32] {
        let mac = Hmac::<Sha256>::new_from_slice(salt).expect("any length is a key");
        let mac = mac.chain_update(self.retry.admin_key).chain_update("\n").chain_update(self.retry.idempotency_key);
        mac.finalize().into_bytes().into()
    }
}

pub fn already_used(purpose: &str) -> Problem {
    let detail =
        format!("This Idempotency-Key was already used for {purpose}. If this one is new, send it with a new key.");
    Problem::new(Code::IdempotencyConflict, detail)
}
