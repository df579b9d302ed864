//! Registering, reading and archiving desks.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{Service, offload::run_blocking};
use crate::{
    domain::{
        DateTime,
        audit::{AuditChange, AuditEntry},
        desk::{Desk, Desks},
        ids::{DeskId, Digest, digest},
        key::{Audience, Caller},
        problem::Problem,
    },
    store::{Settings, SettingsEdit},
};

#[derive(Default, Serialize, ToSchema)]
pub struct DeskPlan {
    pub created: Vec<DeskId>,
    /// With those that come back from the archive.
    pub changed: Vec<DeskId>,
    pub unchanged: Vec<DeskId>,
}

/// The desks of a request that differ from the stored ones, with their audit entries.
#[derive(Default)]
struct DeskChanges {
    plan: DeskPlan,
    desks: Vec<Desk>,
    audit_entries: Vec<AuditEntry>,
}

impl DeskChanges {
    fn new(requested: &[Desk], stored: &Desks, caller: &Caller, now: DateTime) -> Self {
        let mut changes = Self::default();
        for desk in requested {
            let Some(change) = AuditChange::of_desk(stored.get(&desk.id), desk) else {
                changes.plan.unchanged.push(desk.id.clone());
                continue;
            };
            let ids = if change.before.is_none() { &mut changes.plan.created } else { &mut changes.plan.changed };
            ids.push(desk.id.clone());
            changes.desks.push(desk.clone());
            changes.audit_entries.push(change.by(caller, now));
        }
        changes
    }

    async fn save(&self, edit: &mut SettingsEdit<'_>) -> Result<(), Problem> {
        // Even a statement that stores no desk raises the settings' revision.
        if !self.desks.is_empty() {
            edit.save_desks(&self.desks).await?;
            edit.insert_audit_entries(&self.audit_entries).await?;
        }
        Ok(())
    }
}

impl Service {
    /// Returns the desk, and whether it is new.
    pub async fn put_desk(
        &self,
        caller: &Caller,
        id: &str,
        body: Value,
        dry_run: bool,
    ) -> Result<(Desk, bool), Problem> {
        let id = id.to_owned();
        let parse = move |body, stored: &Desks, now| Ok(vec![Desk::read(&id, body, stored, now)?]);
        let (mut desks, plan) = self.apply_desks(caller, body, dry_run, parse).await?;
        Ok((desks.remove(0), !plan.created.is_empty()))
    }

    pub async fn put_desks(&self, caller: &Caller, body: Value, dry_run: bool) -> Result<DeskPlan, Problem> {
        Ok(self.apply_desks(caller, body, dry_run, Desk::read_many).await?.1)
    }

    async fn apply_desks(
        &self,
        caller: &Caller,
        body: Value,
        dry_run: bool,
        parse: impl Fn(Value, &Desks, DateTime) -> Result<Vec<Desk>, Problem> + Send + Sync + 'static,
    ) -> Result<(Vec<Desk>, DeskPlan), Problem> {
        caller.require(Audience::Admins)?;
        let (request, now) = (Arc::new((caller.clone(), body, parse)), self.now());
        let plan_against = |settings: Arc<Settings>| {
            let request = request.clone();
            run_blocking(move || {
                let (caller, body, parse) = &*request;
                let desks = parse(body.clone(), &settings.desks, now)?;
                Ok::<_, Problem>((DeskChanges::new(&desks, &settings.desks, caller, now), desks))
            })
        };
        // Checking many desks takes long, so it comes before the edit's transaction, and is seldom repeated inside it.
        let settings = self.store.settings_cache.fresh().await?;
        let (mut changes, mut desks) = plan_against(settings.clone()).await??;
        if !dry_run {
            let mut edit = self.store.edit_settings().await?;
            if edit.current.desks_digest != settings.desks_digest {
                (changes, desks) = plan_against(edit.current.clone()).await??;
            }
            changes.save(&mut edit).await?;
            edit.commit().await?;
        }
        Ok((desks, changes.plan))
    }

    /// Leaves out archived desks.
    pub async fn desks(&self, caller: &Caller) -> Result<Vec<Desk>, Problem> {
        let desks = &self.store.settings_cache.fresh().await?.desks;
        Ok(desks.active().filter(|desk| caller.knows(desk)).map(|desk| caller.view_desk(desk, desks)).collect())
    }

    /// For an ETag: it changes whenever the result of `offered_desks` could, and is far cheaper to get.
    pub async fn desks_digest(&self, caller: &Caller) -> Result<Digest, Problem> {
        Ok(digest(&(self.store.settings_cache.fresh().await?.desks_digest, caller.role, &caller.desks)))
    }

    /// The desks for which an agent gets a transfer tool.
    pub async fn offered_desks(&self, caller: &Caller) -> Result<Vec<Desk>, Problem> {
        Ok(self.desks(caller).await?.into_iter().filter(|desk| desk.offered).collect())
    }

    pub async fn desk(&self, caller: &Caller, id: &str) -> Result<Desk, Problem> {
        let desks = &self.store.settings_cache.fresh().await?.desks;
        let desk = desks.get(id).filter(|desk| caller.knows(desk)).ok_or_else(|| desks.unknown(id, caller))?;
        Ok(caller.view_desk(desk, desks))
    }

    pub async fn archive_desk(&self, caller: &Caller, id: &str) -> Result<(), Problem> {
        caller.require(Audience::Admins)?;
        let mut edit = self.store.edit_settings().await?;
        let settings = edit.current.clone();
        let desk = settings.desks.get(id).ok_or_else(|| settings.desks.unknown(id, caller))?;
        let archived = Desk { archived: true, ..desk.clone() };
        DeskChanges::new(&[archived], &settings.desks, caller, self.now()).save(&mut edit).await?;
        settings.desks.check_archivable(&desk.id, edit.has_open_tickets(id).await?)?;
        Ok(edit.commit().await?)
    }
}
