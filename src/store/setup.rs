//! Stores key rotations, and the receipts that make set-up requests idempotent. Both are written under the settings
//! lock, so concurrent retries of a request run one at a time.

use uuid::Uuid;

use super::{SettingsEdit, StoreError, timeouts::with_timeout};
use crate::domain::{DateTime, ids::Digest, key::KeyHash, setup::Receipt};

impl SettingsEdit<'_> {
    /// Gives the key a new secret. All its earlier secrets expire at `until` at the latest.
    pub async fn rotate_key(&mut self, id: Uuid, hash: KeyHash, until: DateTime) -> Result<(), StoreError> {
        let sql =
            "with shortened as (update replaced_keys set works_until = $3 where key_id = $1 and works_until > $3),
                        replaced as (insert into replaced_keys select hash, id, $3 from keys where id = $1)
                   update keys set hash = $2 where id = $1";
        self.run(sqlx::query(sql).bind(id).bind(hash).bind(until)).await.map(drop)
    }

    pub async fn receipt(&mut self, id: Digest) -> Result<Option<Receipt>, StoreError> {
        let query = sqlx::query_as("select fingerprint, subject, salt from setup_requests where id = $1").bind(id);
        let row = with_timeout(query.fetch_optional(&mut *self.transaction)).await?;
        Ok(row.map(|(fingerprint, subject, salt)| Receipt { fingerprint, subject, salt }))
    }

    pub async fn add_receipt(&mut self, id: Digest, receipt: &Receipt) -> Result<(), StoreError> {
        let insert = sqlx::query("insert into setup_requests values ($1, $2, $3, $4)").bind(id);
        self.run(insert.bind(receipt.fingerprint).bind(receipt.subject).bind(receipt.salt)).await.map(drop)
    }
}
