//! Edits the settings in a transaction. Edits run one at a time, and ticket writes go on meanwhile. They are blocked only
//! for the commit, or from a step that reads tickets or events, so that a rule such as "no archiving a desk with open
//! tickets" is checked without a race. Such a step must be the last before the commit.

use std::sync::Arc;

use sqlx::Postgres;
use uuid::Uuid;

use super::{
    Settings, SettingsCache, Store, StoreError,
    parameters::{column, json},
    pool::PooledConnection,
    timeouts::with_timeout,
};
use crate::domain::{
    desk::Desk,
    key::{Caller, KeyHash},
};

pub const HAS_OPEN_TICKETS: &str =
    "select from tickets where desk = $1 and status in ('with_agent', 'queued', 'claimed') limit 1";

pub struct SettingsEdit<'s> {
    /// The settings as they were when the edit began.
    pub current: Arc<Settings>,
    pub(super) transaction: PooledConnection,
    pub(super) settings_cache: &'s SettingsCache,
}

impl Store {
    pub async fn edit_settings(&self) -> Result<SettingsEdit<'_>, StoreError> {
        with_timeout(async {
            let mut transaction = self.pool.begin("begin; select lock_settings_edits()").await?;
            let current = self.settings_cache.load_if_changed(&mut transaction).await?;
            Ok::<_, StoreError>(SettingsEdit { current, transaction, settings_cache: &self.settings_cache })
        })
        .await
    }
}

impl SettingsEdit<'_> {
    /// Runs a statement in the edit's transaction. Returns whether it affected or returned any row.
    pub(super) async fn run(
        &mut self,
        query: sqlx::query::Query<'_, Postgres, sqlx::postgres::PgArguments>,
    ) -> Result<bool, StoreError> {
        Ok(with_timeout(query.execute(&mut *self.transaction)).await?.rows_affected() > 0)
    }

    pub async fn save_desks(&mut self, desks: &[Desk]) -> Result<(), StoreError> {
        let upsert = sqlx::query(
            "insert into desks select * from unnest($1::text[], $2::text[])
             on conflict (id) do update set settings = excluded.settings",
        );
        self.run(upsert.bind(column(desks, |desk| &*desk.id)).bind(column(desks, json))).await.map(drop)
    }

    /// Waits for the ticket writes in progress, and blocks new ones until the edit ends.
    pub(super) async fn block_ticket_writes(&mut self) -> Result<(), StoreError> {
        self.run(sqlx::query("select lock_settings(true)")).await.map(drop)
    }

    /// Blocks ticket writes, so that the result holds until the commit.
    pub async fn has_open_tickets(&mut self, desk: &str) -> Result<bool, StoreError> {
        self.block_ticket_writes().await?;
        self.run(sqlx::query(HAS_OPEN_TICKETS).bind(desk)).await
    }

    pub async fn add_key(&mut self, caller: &Caller, hash: KeyHash) -> Result<(), StoreError> {
        self.run(
            sqlx::query("insert into keys (id, hash, caller) values ($1, $2, $3)")
                .bind(caller.id)
                .bind(hash)
                .bind(json(caller)),
        )
        .await
        .map(drop)
    }

    /// Returns whether there is such a key.
    pub async fn revoke_key(&mut self, id: Uuid) -> Result<bool, StoreError> {
        self.run(sqlx::query("update keys set revoked_at = coalesce(revoked_at, now()) where id = $1").bind(id)).await
    }

    pub async fn commit(self) -> Result<(), StoreError> {
        with_timeout(self.transaction.commit_with("select lock_settings(true); commit")).await?;
        // The change is committed, so a failed refresh must not fail the request. The periodic refresh will catch up.
        let _ = self.settings_cache.fresh().await;
        Ok(())
    }
}
