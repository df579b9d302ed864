//! Checks the server at startup, and migrates its schema in one transaction.

use anyhow::{Context, bail};
use sqlx::{
    Connection, PgConnection, PgTransaction,
    migrate::{MigrateError, Migrator},
    postgres::PgConnectOptions,
};

use super::{Cipher, KeyError, StoreError, connection, hashes, secrets};

static MIGRATIONS: Migrator = sqlx::migrate!();
/// The version of the migration that creates the `targets` table.
const TARGETS_MIGRATION: i64 = 2;

const OWN_SCHEMA_ADVICE: &str = "Nothing was changed. Give handoffd a database or a schema of its own: run `create schema handoffd`, \
                          and add `options=-csearch_path%3Dhandoffd` to the query of DATABASE_URL";

pub async fn run(options: &PgConnectOptions, cipher: &Cipher) -> anyhow::Result<()> {
    let mut connection = connection::connect(options).await?;
    let mut transaction = begin(&mut connection).await?;
    if check_history(&mut transaction).await? {
        secrets::check(cipher, &mut transaction).await.map_err(explain_key_error)?;
    }
    migrate(&mut transaction).await?;
    secrets::encrypt_stored(cipher, &mut transaction).await.map_err(explain_key_error)?;
    transaction.commit().await?;
    Ok(connection.close().await?)
}

pub async fn forget_secrets(url: &str) -> anyhow::Result<()> {
    let mut connection = connection::connect(&connection::options(url)?).await?;
    let mut transaction = begin(&mut connection).await?;
    if !check_history(&mut transaction).await? {
        bail!("handoffd has never used this database; check DATABASE_URL or HANDOFFD_DATA_DIR");
    }
    migrate(&mut transaction).await?;
    secrets::forget(&mut transaction).await?;
    transaction.commit().await?;
    Ok(connection.close().await?)
}

fn explain_key_error(error: StoreError) -> anyhow::Error {
    let StoreError::Key(error) = error else { return error.into() };
    let advice = match error {
        KeyError::Missing => {
            "Set the key that its secrets were encrypted with. If this is an upgrade from 0.1.0, \
                              make one with `openssl rand -hex 32`, and give it to every replica"
        }
        KeyError::Wrong => {
            "Set the right key, or put its secret.key back in the data folder. To change the key, \
                            give the earlier one as HANDOFFD_OLD_SECRET_KEY"
        }
    };
    anyhow::Error::new(error).context(format!(
        "this database holds secrets. Nothing was changed. {advice}. If the key is lost, run `handoffd forget-secrets`. The cause"
    ))
}

async fn begin(connection: &mut PgConnection) -> anyhow::Result<PgTransaction<'_>> {
    check_server(connection).await?;
    // Replicas may start together, so they take turns. Unlike sqlx's migration lock, this lock is held until the
    // commit.
    let begin = "begin isolation level read committed; select pg_advisory_xact_lock(7521983763843720805)";
    Ok(connection.begin_with(begin).await?)
}

async fn migrate(connection: &mut PgConnection) -> anyhow::Result<()> {
    let had_hashes = hashes::columns_exist(connection).await?;
    match MIGRATIONS.run_direct(None, &mut *connection, false).await {
        Err(MigrateError::ExecuteMigration(error, _)) => {
            let error = StoreError::from(error);
            // Duplicate table or index, duplicate function, and duplicate type.
            if error.sql_state().is_some_and(|state| ["42P07", "42723", "42710"].contains(&&*state)) {
                bail!(
                    "another program uses this database, and has a name that handoffd needs ({error}). {OWN_SCHEMA_ADVICE}"
                );
            }
            bail!("cannot migrate the database: {error}");
        }
        outcome => outcome.context("cannot migrate the database")?,
    }
    if !had_hashes {
        hashes::backfill(connection).await.context("cannot index the stored tickets")?;
    }
    Ok(())
}

async fn check_server(connection: &mut PgConnection) -> anyhow::Result<()> {
    let facts = sqlx::query_as(
        "select current_setting('server_version_num')::int, current_setting('server_encoding'), current_setting('fsync'),
                pg_is_in_recovery(), current_schema() is not null",
    );
    let (version, encoding, fsync, is_standby, has_schema): (i32, String, String, bool, bool) =
        facts.fetch_one(connection).await?;
    if version < 150_000 {
        bail!("handoffd needs PostgreSQL 15 or later, and this server is {}", version / 10_000);
    }
    if encoding != "UTF8" {
        bail!("the database's encoding is {encoding}; create one with ENCODING 'UTF8'");
    }
    if is_standby {
        bail!("DATABASE_URL leads to a standby; give it the primary's address");
    }
    if !has_schema {
        bail!("no schema on the search path exists or is open to this user; create the one that DATABASE_URL names");
    }
    if fsync != "on" {
        tracing::warn!("this Postgres runs with fsync off, so a crash of its machine can lose acknowledged handoffs");
    }
    Ok(())
}

/// Fails if `_sqlx_migrations` lists a migration that this version does not know, from a newer handoffd or from another
/// program that uses sqlx. Returns whether the `targets` table exists.
async fn check_history(connection: &mut PgConnection) -> anyhow::Result<bool> {
    let exists =
        sqlx::query_scalar("select to_regclass(quote_ident(current_schema()) || '._sqlx_migrations') is not null");
    if !exists.fetch_one(&mut *connection).await? {
        return Ok(false);
    }
    let applied = sqlx::query_as("select version, checksum from _sqlx_migrations order by version");
    let applied: Vec<(i64, Vec<u8>)> = applied.fetch_all(connection).await?;
    let is_own = |(version, checksum): &(i64, Vec<u8>)| {
        MIGRATIONS.iter().any(|own| own.version == *version && *own.checksum == *checksum)
    };
    match applied.iter().enumerate().find(|(_, migration)| !is_own(migration)) {
        None => Ok(applied.iter().any(|(version, _)| *version == TARGETS_MIGRATION)),
        // handoffd's versions have at most four digits, while sqlx's default is a timestamp. So a small version after
        // all the known ones comes from a newer handoffd.
        Some((known, (version @ ..10_000, _))) if known == MIGRATIONS.iter().count() => bail!(
            "this database was upgraded by a newer handoffd (it has migration {version}); run that version or a later one"
        ),
        Some((_, (version, _))) => {
            bail!(
                "another program keeps its migrations in this database (number {version} is not handoffd's). {OWN_SCHEMA_ADVICE}"
            )
        }
    }
}
