//! The operations that subscriptions and connectors share. Both are targets, to which events are delivered.

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Service, TargetHealth};
use crate::{
    domain::{
        audit::AuditChange,
        key::{Audience, Caller},
        problem::{Code, Problem},
        target::{Channel, SubscriptionKind, Target},
    },
    outbound::{helpdesk, webhook},
    store::{Settings, SettingsEdit},
};

#[derive(Serialize, ToSchema)]
pub struct TestResult {
    pub ok: bool,
    /// Why not.
    pub reason: Option<String>,
    /// The start of the receiver's answer, if it was a refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub answer: Option<String>,
}

/// The kind of target that a route is about.
#[derive(Clone, Copy, PartialEq)]
pub enum Collection {
    Subscriptions,
    Connectors,
}

impl Collection {
    pub fn holds(self, target: &Target) -> bool {
        target.connector().is_some() == (self == Self::Connectors)
    }

    pub fn find<'s>(self, settings: &'s Settings, id: &str) -> Result<&'s Target, Problem> {
        let found = id.parse().ok().and_then(|id: Uuid| settings.targets.get(&id)).filter(|target| self.holds(target));
        let name = if self == Self::Connectors { "connector" } else { "subscription" };
        found.ok_or_else(|| {
            Problem::new(Code::NotFound, format!("There is no {name} with that id. GET /v1/{name}s lists them."))
        })
    }
}

impl Service {
    /// Applies `view` to each target and its health, and keeps those for which it gives `Some`.
    pub(super) async fn views<V>(
        &self,
        caller: &Caller,
        view: impl Fn(&Target, TargetHealth) -> Option<V>,
    ) -> Result<Vec<V>, Problem> {
        let (settings, health) = (self.settings_for_admin(caller).await?, self.target_health().await?);
        let health_of = |target: &Target| health.get(&target.id).copied().unwrap_or_default();
        Ok(settings.targets.values().filter_map(|target| view(target, health_of(target))).collect())
    }

    pub(super) async fn view<V>(
        &self,
        caller: &Caller,
        collection: Collection,
        id: &str,
        view: impl Fn(&Target, TargetHealth) -> Option<V>,
    ) -> Result<V, Problem> {
        let settings = self.settings_for_admin(caller).await?;
        let target = collection.find(&settings, id)?;
        let health = self.target_health().await?.remove(&target.id).unwrap_or_default();
        view(target, health).ok_or_else(Problem::internal)
    }

    /// Sends a test message to a subscription, or checks a connector's credentials again.
    pub async fn test(&self, caller: &Caller, collection: Collection, id: &str) -> Result<TestResult, Problem> {
        let settings = self.settings_for_admin(caller).await?;
        let outcome = match &collection.find(&settings, id)?.channel {
            Channel::Connector(connector) => {
                helpdesk::client_for((**connector).clone(), self.outbound.clone()).check().await.map(drop)
            }
            Channel::Subscription(to) => {
                let (id, now) = (Uuid::now_v7(), self.now());
                let body = match to.kind {
                    SubscriptionKind::Slack => json!({"text": "A test from handoffd. Handoffs will appear here."}),
                    _ => json!({"id": id, "type": "subscription.test", "timestamp": now, "data": {}}),
                };
                webhook::post(&self.outbound, to, id, &body, now).await
            }
        };
        let (reason, answer) = outcome.err().map(|failure| (failure.reason, failure.answer)).unzip();
        Ok(TestResult { ok: reason.is_none(), reason, answer: answer.flatten() })
    }

    pub(super) async fn settings_for_admin(&self, caller: &Caller) -> Result<Arc<Settings>, Problem> {
        caller.require(Audience::Admins)?;
        Ok(self.store.settings_cache.fresh().await?)
    }

    /// Locks the settings, and stores the target that `make` builds from them.
    pub(super) async fn save_target(
        &self,
        caller: &Caller,
        make: impl FnOnce(&Settings) -> Result<Target, Problem>,
    ) -> Result<Target, Problem> {
        caller.require(Audience::Admins)?;
        self.save_target_in(self.store.edit_settings().await?, caller, make).await
    }

    /// Like `save_target`, for an admin's edit that has already locked the settings.
    pub(super) async fn save_target_in(
        &self,
        mut edit: SettingsEdit<'_>,
        caller: &Caller,
        make: impl FnOnce(&Settings) -> Result<Target, Problem>,
    ) -> Result<Target, Problem> {
        let target = make(&edit.current)?;
        if let Some(change) = AuditChange::of_target(edit.current.targets.get(&target.id), &target) {
            edit.audit(change.by(caller, self.now())).await?;
        }
        edit.save_target(&target).await?;
        edit.commit().await?;
        Ok(target)
    }

    pub async fn delete_target(&self, caller: &Caller, collection: Collection, id: &str) -> Result<(), Problem> {
        caller.require(Audience::Admins)?;
        let mut edit = self.store.edit_settings().await?;
        let settings = edit.current.clone();
        let target = collection.find(&settings, id)?;
        edit.audit(AuditChange::target_deleted(target).by(caller, self.now())).await?;
        edit.delete_target(target.id).await?;
        Ok(edit.commit().await?)
    }
}
