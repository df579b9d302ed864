//! Encrypts, re-encrypts and deletes the stored secrets: targets' credentials, unsent replies, and the response bodies
//! of failed deliveries.

use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use super::{Cipher, KeyError, Store, StoreError, parameters::json};
use crate::domain::target::{Channel, Target};

impl Store {
    pub fn require_secret_key(&self) -> Result<(), StoreError> {
        Ok(self.settings_cache.cipher.prefix().map(drop)?)
    }
}

pub(super) fn encrypt_target(cipher: &Cipher, target: &Target) -> Result<String, KeyError> {
    let mut stored = target.clone();
    for secret in stored.secrets_mut() {
        *secret = cipher.encrypt(target.id, secret)?;
    }
    Ok(json(&stored))
}

pub(super) async fn read_targets(cipher: &Cipher, connection: &mut PgConnection) -> Result<Vec<Target>, StoreError> {
    let mut targets = stored_targets(connection).await?;
    for target in &mut targets {
        let id = target.id;
        for secret in target.secrets_mut() {
            *secret = cipher.decrypt(id, secret)?;
        }
    }
    Ok(targets)
}

async fn stored_targets(connection: &mut PgConnection) -> Result<Vec<Target>, StoreError> {
    let rows: Vec<String> = sqlx::query_scalar("select settings from targets").fetch_all(connection).await?;
    Ok(rows.iter().map(|row| serde_json::from_str(row)).collect::<Result<_, _>>()?)
}

async fn replace_target(connection: &mut PgConnection, id: Uuid, settings: String) -> sqlx::Result<()> {
    let update = sqlx::query("update targets set settings = $2 where id = $1");
    update.bind(id).bind(settings).execute(connection).await.map(drop)
}

/// Fails unless every target's secrets can be decrypted. Returns whether any is in plain text or under the old key.
pub(super) async fn check(cipher: &Cipher, connection: &mut PgConnection) -> Result<bool, StoreError> {
    let mut is_outdated = false;
    for mut target in stored_targets(connection).await? {
        let id = target.id;
        for secret in target.secrets_mut() {
            is_outdated |= !secret.starts_with(cipher.prefix()?);
            cipher.decrypt(id, secret)?;
        }
    }
    Ok(is_outdated)
}

/// Encrypts with the current key every secret that is in plain text or under the old key.
pub(super) async fn encrypt_stored(cipher: &Cipher, connection: &mut PgConnection) -> Result<(), StoreError> {
    if check(cipher, connection).await? {
        sqlx::query("select lock_settings_edits(), lock_settings(true)").execute(&mut *connection).await?;
        for target in read_targets(cipher, connection).await? {
            replace_target(connection, target.id, encrypt_target(cipher, &target)?).await?;
        }
        tracing::info!("encrypting the stored secrets with the current key");
    }
    for (table, owner, column) in [("unsent_replies", "id", "body"), ("deliveries", "target_id", "answer")] {
        // With no key set, the prefix is null and every value matches, so any stored value causes `KeyError::Missing`.
        let find = format!(
            "select ctid::text, {owner}, {column} from {table}
             where {column} is not null and starts_with({column}, $1) is not true for update"
        );
        let find = sqlx::query_as(AssertSqlSafe(find)).bind(cipher.prefix().ok());
        let rows: Vec<(String, Uuid, String)> = find.fetch_all(&mut *connection).await?;
        for rows in rows.chunks(1_000) {
            let (mut row_ids, mut values) = (Vec::new(), Vec::new());
            for (row_id, owner, stored) in rows {
                cipher.prefix()?;
                row_ids.push(row_id.as_str());
                values.push(cipher.encrypt(*owner, &cipher.decrypt(*owner, stored)?)?);
            }
            let update = format!(
                "update {table} set {column} = ($2::text[])[array_position($1::text[], ctid::text)]
                 where ctid = any($1::text[]::tid[])"
            );
            sqlx::query(AssertSqlSafe(update)).bind(row_ids).bind(values).execute(&mut *connection).await?;
        }
    }
    Ok(())
}

/// Deletes every secret, for when the key is lost. A connector is kept without its credentials, because its helpdesk is
/// configured with its callback URL. A subscription is deleted, because its URL is one of the secrets.
pub(super) async fn forget(connection: &mut PgConnection) -> Result<(), StoreError> {
    let clear = "select lock_settings_edits(), lock_settings(true);
                 delete from unsent_replies;
                 update deliveries set answer = null where answer is not null";
    sqlx::raw_sql(clear).execute(&mut *connection).await?;
    for mut target in stored_targets(connection).await? {
        let id = target.id;
        match &mut target.channel {
            Channel::Connector(connector) => {
                connector.forget_credentials();
                replace_target(connection, id, json(&target)).await?;
                tracing::warn!(%id, "clearing a connector's credentials and reply_as");
            }
            Channel::Subscription(subscription) => {
                sqlx::query("delete from targets where id = $1").bind(id).execute(&mut *connection).await?;
                let (kind, desks, types) =
                    (<&str>::from(subscription.kind), json(&subscription.desks), json(&subscription.types));
                tracing::warn!(%id, kind, desks, types, prefix = subscription.prefix, "deleting a subscription");
            }
        }
    }
    Ok(())
}
