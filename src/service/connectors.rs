//! Making, changing and reading connectors.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Collection, Service, TargetHealth};
use crate::{
    domain::{
        DateTime,
        ids::DeskId,
        key::Caller,
        problem::{Code, Problem},
        target::{Channel, Connector, ConnectorRequest, HelpdeskKind, Target},
    },
    outbound::helpdesk,
    store::Settings,
};

const TRIES_ON_CONFLICT: usize = 5;

#[derive(Serialize, ToSchema)]
#[schema(as = Connector)]
pub struct ConnectorView {
    pub id: Uuid,
    pub kind: HelpdeskKind,
    pub url: String,
    pub prefix: String,
    #[schema(value_type = BTreeMap<String, String>)]
    pub desks: BTreeMap<DeskId, String>,
    pub agent_user_ids: Vec<String>,
    pub reply_as: Option<String>,
    /// The helpdesk user that the credentials act as.
    pub own_user_id: String,
    /// Where the helpdesk posts its webhooks.
    pub callback_url: String,
    pub has_callback_secret: bool,
    pub created_at: DateTime,
    pub health: TargetHealth,
}

fn others(settings: &Settings, id: Uuid) -> impl Iterator<Item = &Connector> {
    settings.targets.values().filter(move |target| target.id != id).filter_map(Target::connector)
}

impl Service {
    fn connector_view(&self, target: &Target, health: TargetHealth) -> Option<ConnectorView> {
        let Connector { settings, own_user_id } = target.connector()?.clone();
        Some(ConnectorView {
            id: target.id,
            kind: settings.kind,
            url: settings.url,
            prefix: settings.prefix,
            desks: settings.desks,
            agent_user_ids: settings.agent_user_ids,
            reply_as: settings.reply_as,
            own_user_id,
            callback_url: format!("{}/v1/connectors/{}/callback", self.public_url, target.id),
            has_callback_secret: settings.callback_secret.is_some(),
            created_at: target.created_at,
            health,
        })
    }

    pub async fn connectors(&self, caller: &Caller) -> Result<Vec<ConnectorView>, Problem> {
        self.views(caller, |target, health| self.connector_view(target, health)).await
    }

    pub async fn connector(&self, caller: &Caller, id: &str) -> Result<ConnectorView, Problem> {
        self.view(caller, Collection::Connectors, id, |target, health| self.connector_view(target, health)).await
    }

    pub async fn connect(&self, caller: &Caller, body: Value) -> Result<ConnectorView, Problem> {
        let known = self.settings_for_admin(caller).await?;
        self.save_connector(caller, &known, None, body).await
    }

    /// The check with the helpdesk can be slow. If another edit lands meanwhile, this one is made again on top of it.
    pub async fn change_connector(&self, caller: &Caller, id: &str, changes: Value) -> Result<ConnectorView, Problem> {
        let mut tries = 0;
        loop {
            let known = self.settings_for_admin(caller).await?;
            let target = Collection::Connectors.find(&known, id)?;
            let body = target.connector().ok_or_else(Problem::internal)?.settings.merged_with(&changes)?;
            match self.save_connector(caller, &known, Some(target), body).await {
                Err(problem) if problem.code == Code::InvalidState && tries < TRIES_ON_CONFLICT => tries += 1,
                outcome => return outcome,
            }
        }
    }

    async fn save_connector(
        &self,
        caller: &Caller,
        known: &Settings,
        replaced: Option<&Target>,
        body: Value,
    ) -> Result<ConnectorView, Problem> {
        let (id, created_at) = replaced.map_or((Uuid::now_v7(), self.now()), |target| (target.id, target.created_at));
        let settings = ConnectorRequest::read(body, &known.desks, others(known, id))?;
        self.store.require_secret_key()?;
        self.outbound.check(&settings.url).await?;
        let mut connector = Connector { settings, own_user_id: String::new() };
        let checked = helpdesk::client_for(connector.clone(), self.outbound.clone()).check().await;
        connector.own_user_id = checked.map_err(|failure| {
            Problem::invalid_field("", &format!("failed the check with the helpdesk: {}", failure.reason))
        })?;
        let save = |current: &Settings| {
            if current.targets.get(&id) != replaced {
                return Err(Problem::new(
                    Code::InvalidState,
                    "Others keep changing this connector. Send the change again.",
                ));
            }
            connector.settings.check_prefix_overlap(others(current, id))?;
            Ok(Target { id, created_at, channel: Channel::Connector(Box::new(connector)) })
        };
        self.save_target(caller, save).await?;
        self.connector(caller, &id.to_string()).await
    }
}
