//! Recognising, making, rotating and revoking keys.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Service, setup};
use crate::{
    domain::{
        DateTime,
        audit::AuditChange,
        key::{Audience, Caller, KeyHash, KeyRequest, Role, RotationRequest, hash_key},
        problem::{Code, Problem},
        setup::{IdempotencyHeaders, Operation, Receipt, SetupRequest, already_used},
    },
    store::{Settings, SettingsEdit, StoredKey},
};

pub struct NewKey {
    pub caller: Caller,
    pub key: String,
}

#[derive(Serialize, ToSchema)]
#[schema(as = NewKey)]
pub struct KeyAnswer {
    #[serde(flatten)]
    pub caller: Caller,
    /// The secret. It is shown only here, and is null on a repeat that cannot give it again.
    pub key: Option<String>,
    /// Why `key` is null.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub notice: Option<&'static str>,
    /// After a rotation with some grace: when the last of the earlier secrets stops working.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub old_key_expires_at: Option<DateTime>,
}

impl From<NewKey> for KeyAnswer {
    fn from(NewKey { caller, key }: NewKey) -> Self {
        Self { caller, key: Some(key), notice: None, old_key_expires_at: None }
    }
}

#[derive(Serialize, ToSchema)]
pub struct KeyListing {
    #[serde(flatten)]
    pub caller: Caller,
    pub created_at: DateTime,
    pub revoked_at: Option<DateTime>,
    /// After a rotation with some grace: when the last of the earlier secrets stops working.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub old_key_expires_at: Option<DateTime>,
}

fn key_text(role: Role, secret: [u8; 32]) -> String {
    format!("hd_{}_{}", <&str>::from(role), hex::encode(&secret[..24]))
}

fn unknown() -> Problem {
    let detail = "There is no key with that id. GET /v1/keys lists them. \
                  To replace the key in HANDOFFD_ADMIN_KEY, change that setting and restart.";
    Problem::new(Code::NotFound, detail)
}

fn secrets_of(settings: &Settings, id: Uuid) -> impl Iterator<Item = &StoredKey> {
    settings.keys.values().filter(move |key| key.caller.id == id)
}

/// A rotation with no grace is stored as one whose grace ended in 1970.
fn grace_end(until: DateTime) -> Option<DateTime> {
    (until > DateTime::UNIX_EPOCH).then_some(until)
}

fn old_key_expires_at(settings: &Settings, id: Uuid) -> Option<DateTime> {
    secrets_of(settings, id).filter_map(|key| key.works_until).max().and_then(grace_end)
}

/// Answers a repeated request. The secret is not stored, so it is derived again from the admin key.
fn answer_repeat(settings: &Settings, request: &SetupRequest<'_>, receipt: &Receipt) -> Result<KeyAnswer, Problem> {
    let stored = secrets_of(settings, receipt.subject).find(|key| key.revoked_at.is_none());
    let caller = (*stored.ok_or_else(|| already_used("a key that has since been revoked"))?.caller).clone();
    let key = key_text(caller.role, request.secret(&receipt.salt));
    let notice = match settings.keys.get(&hash_key(&key)) {
        Some(stored) if stored.works_until.is_none() => None,
        Some(_) => {
            Some("This request was already carried out, and the key has been rotated since. Use the newer secret.")
        }
        None => Some(
            "This request was already carried out with another admin key, and only that one can show the secret again. \
             Keep the secret that you have, or rotate this key for a new one.",
        ),
    };
    let old_key_expires_at = old_key_expires_at(settings, caller.id);
    Ok(KeyAnswer { caller, key: notice.is_none().then_some(key), notice, old_key_expires_at })
}

async fn issue(
    edit: &mut SettingsEdit<'_>,
    KeyRequest { name, role, desks }: KeyRequest,
    repeatable: Option<&SetupRequest<'_>>,
) -> Result<NewKey, Problem> {
    let caller = Caller { id: Uuid::now_v7(), name, role, desks };
    let key = key_text(role, setup::record(edit, repeatable, caller.id).await?);
    edit.add_key(&caller, hash_key(&key)).await?;
    Ok(NewKey { caller, key })
}

fn revoked() -> Problem {
    Problem::new(Code::Unauthorized, "This key was revoked. Ask an admin for a new one.")
}

impl Service {
    /// For a request that outlasts its authentication, such as a long poll.
    pub(super) fn check_not_revoked(&self, caller: &Caller, settings: &Settings) -> Result<(), Problem> {
        match settings.keys.values().any(|key| key.caller.id == caller.id && key.revoked_at.is_some()) {
            true => Err(revoked()),
            false => Ok(()),
        }
    }

    /// Every route with a key starts here, except `/metrics`. A metrics key is therefore refused here.
    pub async fn authenticate(&self, secret: &str) -> Result<Arc<Caller>, Problem> {
        let caller = self.holder_of(hash_key(secret)).await?;
        caller.require(Audience::Anyone)?;
        Ok(caller)
    }

    pub(super) async fn holder_of(&self, hash: KeyHash) -> Result<Arc<Caller>, Problem> {
        let mut settings = self.store.settings_cache.recent().await?;
        if self.configured(hash).is_none() && !settings.keys.contains_key(&hash) {
            // It may just have been made on another replica.
            settings = self.store.settings_cache.fresh().await?;
        }
        self.recognise(hash, &settings)
    }

    fn configured(&self, hash: KeyHash) -> Option<&(KeyHash, Arc<Caller>)> {
        self.configured_admin.as_ref().filter(|(admin, _)| *admin == hash)
    }

    pub(super) fn recognise(&self, hash: KeyHash, settings: &Settings) -> Result<Arc<Caller>, Problem> {
        match (settings.keys.get(&hash), self.configured(hash)) {
            (Some(key), _) if key.revoked_at.is_some() => Err(revoked()),
            (Some(key), _) if key.works_until.is_some_and(|until| until <= self.now()) => {
                Err(Problem::new(Code::Unauthorized, "This key was rotated, and its grace has ended. Use the new one."))
            }
            (Some(key), _) => Ok(key.caller.clone()),
            (None, Some((_, admin))) => Ok(admin.clone()),
            (None, None) => {
                Err(Problem::new(Code::Unauthorized, "This key is not known here. Check that it was copied whole."))
            }
        }
    }

    pub async fn create_key(
        &self,
        caller: &Caller,
        body: Value,
        retry: Option<IdempotencyHeaders<'_>>,
    ) -> Result<KeyAnswer, Problem> {
        caller.require(Audience::Admins)?;
        let mut edit = self.store.edit_settings().await?;
        let repeatable = retry.map(|retry| retry.of(Operation::CreateKey, &body));
        if let Some((receipt, request)) = setup::earlier(&mut edit, repeatable.as_ref()).await?.zip(repeatable.as_ref())
        {
            return answer_repeat(&edit.current, request, &receipt);
        }
        let request = KeyRequest::read(body, &edit.current.desks)?;
        let key = issue(&mut edit, request, repeatable.as_ref()).await?;
        edit.audit(AuditChange::key_created(&key.caller).by(caller, self.now())).await?;
        edit.commit().await?;
        Ok(key.into())
    }

    /// The key keeps its id, so an agent still sees the packets that it sent.
    pub async fn rotate_key(
        &self,
        caller: &Caller,
        id: &str,
        body: Value,
        retry: Option<IdempotencyHeaders<'_>>,
    ) -> Result<KeyAnswer, Problem> {
        caller.require(Audience::Admins)?;
        let id = id.parse().map_err(|_| unknown())?;
        let mut edit = self.store.edit_settings().await?;
        let repeatable = retry.map(|retry| retry.of(Operation::RotateKey(id), &body));
        if let Some((receipt, request)) = setup::earlier(&mut edit, repeatable.as_ref()).await?.zip(repeatable.as_ref())
        {
            return answer_repeat(&edit.current, request, &receipt);
        }
        let stored = secrets_of(&edit.current, id).next().ok_or_else(unknown)?;
        if stored.revoked_at.is_some() {
            return Err(Problem::new(
                Code::InvalidState,
                "This key was revoked, so it cannot be rotated. Make a new one.",
            ));
        }
        let (holder, until) = ((*stored.caller).clone(), RotationRequest::read(body)?.grace_ends(self.now()));
        let key = key_text(holder.role, setup::record(&mut edit, repeatable.as_ref(), id).await?);
        edit.rotate_key(id, hash_key(&key), until).await?;
        edit.audit(AuditChange::key_rotated(&holder).by(caller, self.now())).await?;
        edit.commit().await?;
        Ok(KeyAnswer { old_key_expires_at: grace_end(until), ..NewKey { caller: holder, key }.into() })
    }

    /// On a database with no keys, makes an admin, an agent and a helpdesk key. They are committed only if `keep`,
    /// which saves their secrets, succeeds.
    pub async fn create_first_keys(&self, keep: impl FnOnce(&[NewKey]) -> anyhow::Result<()>) -> anyhow::Result<bool> {
        let mut edit = self.store.edit_settings().await?;
        if !edit.current.keys.is_empty() {
            return Ok(false);
        }
        let mut keys = Vec::new();
        for role in [Role::Admin, Role::Agent, Role::Helpdesk] {
            keys.push(
                issue(&mut edit, KeyRequest { name: <&str>::from(role).into(), role, desks: Vec::new() }, None).await?,
            );
        }
        for key in &keys {
            edit.audit(AuditChange::key_created(&key.caller).by(&Caller::system(), self.now())).await?;
        }
        keep(&keys)?;
        edit.commit().await?;
        Ok(true)
    }

    pub async fn keys(&self, caller: &Caller) -> Result<Vec<KeyListing>, Problem> {
        caller.require(Audience::Admins)?;
        let settings = self.store.settings_cache.fresh().await?;
        let listing = settings.keys.values().filter(|key| key.works_until.is_none());
        Ok(listing
            .map(|key| KeyListing {
                caller: (*key.caller).clone(),
                created_at: key.created_at,
                revoked_at: key.revoked_at,
                old_key_expires_at: old_key_expires_at(&settings, key.caller.id),
            })
            .collect())
    }

    pub async fn revoke_key(&self, caller: &Caller, id: &str) -> Result<(), Problem> {
        caller.require(Audience::Admins)?;
        let id = id.parse().map_err(|_| unknown())?;
        let mut edit = self.store.edit_settings().await?;
        if !edit.revoke_key(id).await? {
            return Err(unknown());
        }
        let live = edit.current.keys.values().find(|key| key.caller.id == id && key.revoked_at.is_none());
        if let Some(change) = live.map(|key| AuditChange::key_revoked(&key.caller)) {
            edit.audit(change.by(caller, self.now())).await?;
        }
        Ok(edit.commit().await?)
    }
}
