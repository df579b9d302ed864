//! The cache of desks, keys and targets. Every ticket query also returns the settings' revision, and the cache is
//! refreshed if that differs, so a ticket is never decided or shown under stale settings.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use sqlx::PgConnection;
use tokio::sync::Mutex;

use super::{Cipher, StoreError, pool::Pool, secrets::read_targets, timeouts::with_timeout};
use crate::domain::{
    DateTime,
    desk::Desks,
    ids::{Digest, digest},
    key::{Caller, KeyHash},
    target::Targets,
};

/// How stale `recent` may be. A revoked key must stop working within two seconds, even if the periodic refresh stalls.
const MAX_STALENESS: Duration = Duration::from_millis(1_500);

pub struct StoredKey {
    pub caller: Arc<Caller>,
    pub created_at: DateTime,
    pub revoked_at: Option<DateTime>,
    /// When this secret expires. Set only if a rotation has replaced it.
    pub works_until: Option<DateTime>,
}

pub struct Settings {
    pub revision: i64,
    pub desks: Desks,
    /// Changes when a desk does, and is the same on every replica.
    pub desks_digest: Digest,
    pub keys: HashMap<KeyHash, StoredKey>,
    pub targets: Targets,
}

impl Settings {
    /// The caller has read `revision` first, so the rest is at least that new.
    async fn load(connection: &mut PgConnection, cipher: &Cipher, revision: i64) -> Result<Self, StoreError> {
        let desks: Vec<String> =
            sqlx::query_scalar("select settings from desks order by id").fetch_all(&mut *connection).await?;
        let keys = "select hash, caller, created_at, revoked_at, null::timestamptz from keys union all
                    select r.hash, caller, created_at, revoked_at, works_until from replaced_keys r join keys on id = key_id";
        let keys = sqlx::query_as(keys).fetch_all(&mut *connection).await?;
        let targets = read_targets(cipher, connection).await?;
        let read_key = |(hash, caller, created_at, revoked_at, works_until): (KeyHash, String, _, _, _)| {
            Ok((hash, StoredKey { caller: serde_json::from_str(&caller)?, created_at, revoked_at, works_until }))
        };
        Ok(Self {
            revision,
            desks_digest: digest(&desks),
            targets: targets.into_iter().collect(),
            desks: desks.iter().map(|desk| serde_json::from_str(desk)).collect::<Result<_, _>>()?,
            keys: keys.into_iter().map(read_key).collect::<Result<_, StoreError>>()?,
        })
    }
}

async fn revision(connection: &mut PgConnection) -> sqlx::Result<i64> {
    sqlx::query_scalar("select revision from settings_revision where sole").fetch_one(connection).await
}

pub struct SettingsCache {
    pool: Pool,
    pub(super) cipher: Arc<Cipher>,
    settings: ArcSwap<Settings>,
    /// When the last successful check began.
    checked_at: ArcSwap<Instant>,
    checking: Mutex<()>,
}

impl SettingsCache {
    pub(super) async fn load(pool: Pool, cipher: Arc<Cipher>) -> Result<Self, StoreError> {
        let checked_at = ArcSwap::from_pointee(Instant::now());
        let mut connection = pool.acquire().await?;
        let revision = revision(&mut connection).await?;
        let settings = ArcSwap::from_pointee(Settings::load(&mut connection, &cipher, revision).await?);
        Ok(Self { pool, cipher, settings, checked_at, checking: Mutex::default() })
    }

    pub fn cached(&self) -> Arc<Settings> {
        self.settings.load_full()
    }

    /// The cached settings, refreshed first if they were last checked more than `MAX_STALENESS` ago.
    pub async fn recent(&self) -> Result<Arc<Settings>, StoreError> {
        if self.checked_at.load().elapsed() < MAX_STALENESS { Ok(self.cached()) } else { self.fresh().await }
    }

    /// The settings for a query that saw `revision`. Any other cached revision causes a refresh, even a higher one,
    /// because a failover or a restore can move the revision back.
    pub(super) async fn at(&self, revision: i64) -> Result<Arc<Settings>, StoreError> {
        let cached = self.cached();
        if cached.revision == revision { Ok(cached) } else { self.fresh().await }
    }

    /// The settings that `connection` sees. They are loaded only if the cached revision differs, and are not cached.
    pub(super) async fn load_if_changed(&self, connection: &mut PgConnection) -> Result<Arc<Settings>, StoreError> {
        let (cached, revision) = (self.cached(), revision(connection).await?);
        Ok(if revision == cached.revision {
            cached
        } else {
            Arc::new(Settings::load(connection, &self.cipher, revision).await?)
        })
    }

    /// Checks the database, and returns the current settings. Concurrent callers share one check, so requests with
    /// unknown API keys cannot flood the database.
    pub async fn fresh(&self) -> Result<Arc<Settings>, StoreError> {
        let asked_at = Instant::now();
        // Boxed, because this large, rarely needed future would otherwise enlarge the future of every request.
        with_timeout(Box::pin(async {
            let _permit = self.checking.lock().await;
            if **self.checked_at.load() <= asked_at {
                let began = Instant::now();
                self.settings.store(self.load_if_changed(&mut *self.pool.acquire().await?).await?);
                self.checked_at.store(Arc::new(began));
            }
            Ok::<_, StoreError>(self.cached())
        }))
        .await
    }
}
