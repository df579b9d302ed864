//! The sign-in sessions of the web pages.

use super::{Store, StoreError};
use crate::domain::{DateTime, key::KeyHash};

impl Store {
    /// Also deletes the expired sessions, so the table needs no cleanup job.
    pub async fn add_session(
        &self,
        token: KeyHash,
        key: KeyHash,
        name: &str,
        expires_at: DateTime,
    ) -> Result<(), StoreError> {
        let query = sqlx::query(
            "with cleared as (delete from sessions where expires_at <= $5)
             insert into sessions (token_hash, key_hash, name, expires_at) values ($1, $2, $3, $4)",
        );
        let query = query.bind(token).bind(key).bind(name).bind(expires_at).bind(self.clock.now());
        self.pool.run(async |db| query.execute(db).await).await.map(drop)
    }

    /// The key and the name that a live session was opened with.
    pub async fn session(&self, token: KeyHash) -> Result<Option<(KeyHash, String)>, StoreError> {
        let query = sqlx::query_as("select key_hash, name from sessions where token_hash = $1 and expires_at > $2");
        self.pool.run(async |db| query.bind(token).bind(self.clock.now()).fetch_optional(db).await).await
    }

    /// For each key, the names of the people who are signed in with it.
    pub async fn names_by_key(&self) -> Result<Vec<(KeyHash, Vec<String>)>, StoreError> {
        let query = sqlx::query_as(
            "select key_hash, array_agg(distinct name) from sessions where expires_at > $1 group by key_hash",
        );
        self.pool.run(async |db| query.bind(self.clock.now()).fetch_all(db).await).await
    }

    pub async fn remove_session(&self, token: KeyHash) -> Result<(), StoreError> {
        let query = sqlx::query("delete from sessions where token_hash = $1");
        self.pool.run(async |db| query.bind(token).execute(db).await).await.map(drop)
    }
}
