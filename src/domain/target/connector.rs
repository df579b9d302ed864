//! A helpdesk connector's settings, and the mapping between ticket ids in handoffd and in the helpdesk.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::Secret;
use crate::domain::{
    desk::{DeskKind, Desks},
    finding::FaultCode,
    ids::{DeskId, TicketId},
    input::{Field, Findings, Object, Unknown, same_name},
    problem::Problem,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum HelpdeskKind {
    Zendesk,
    Intercom,
    Chatwoot,
}

impl HelpdeskKind {
    /// The pause between routine polls of the helpdesk. Polling uses about a third of the rate limit of Zendesk's
    /// smallest plan, and a far smaller share at the other helpdesks.
    pub fn poll_interval(self) -> Duration {
        Duration::from_millis(if self == Self::Zendesk { 2_000 } else { 250 })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(example = json!({
    "kind": "zendesk", "url": "https://shop.zendesk.example", "client_id": "handoffd", "client_secret": "...",
    "desks": {"refunds": "111"}, "agent_user_ids": ["333"]
}))]
pub struct ConnectorRequest {
    pub kind: HelpdeskKind,
    /// The base address of the helpdesk's API.
    pub url: String,
    /// Its tickets are those whose id is this prefix and then the helpdesk's own number.
    #[serde(default)]
    pub prefix: String,
    /// By desk, the id of the helpdesk's group or team. Only these desks' handoffs are written.
    #[schema(value_type = BTreeMap<String, String>)]
    pub desks: BTreeMap<DeskId, String>,
    /// The helpdesk users that AI agents write as. Their messages never count as a person's.
    #[serde(default)]
    pub agent_user_ids: Vec<String>,
    /// The helpdesk user that relayed replies are sent as. Without it, this connector relays none.
    pub reply_as: Option<String>,
    /// Zendesk's OAuth client.
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    /// Intercom's or Chatwoot's access token.
    pub token: Option<Secret>,
    /// Chatwoot's account.
    pub account_id: Option<String>,
    /// What the helpdesk signs its callbacks with. Until it is set, none is accepted.
    pub callback_secret: Option<Secret>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Connector {
    pub settings: ConnectorRequest,
    /// The helpdesk user that the credentials act as.
    pub own_user_id: String,
}

/// Whether the text is a helpdesk's id: digits with no leading zero. A helpdesk would read `007` as 7, while handoffd
/// would treat the two as different tickets.
fn is_number(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn number(field: Field<'_>) -> Option<String> {
    let text = field.line(19)?;
    if is_number(&text) { Some(text) } else { field.invalid("must be the helpdesk's numeric id") }
}

fn secret(field: Field<'_>) -> Option<Secret> {
    field.line(4_000).map(Secret)
}

impl ConnectorRequest {
    pub fn read<'c>(body: Value, desks: &Desks, others: impl Iterator<Item = &'c Connector>) -> Result<Self, Problem> {
        let settings = Findings::check(|findings| {
            let mut fields = findings.root(body).object()?;
            let kind = fields.required("kind", "zendesk, intercom or chatwoot").and_then(Field::choice)?;
            let mut credential = |name, kinds: &[HelpdeskKind]| match kinds.contains(&kind) {
                true => fields.required(name, &format!("the {name} for {}", <&str>::from(kind))),
                false => fields.optional(name)?.invalid(&format!("is not a setting for {}", <&str>::from(kind))),
            };
            let client_id = credential("client_id", &[HelpdeskKind::Zendesk]).and_then(Field::name);
            let client_secret = credential("client_secret", &[HelpdeskKind::Zendesk]).and_then(secret);
            let token = credential("token", &[HelpdeskKind::Intercom, HelpdeskKind::Chatwoot]).and_then(secret);
            let account_id = credential("account_id", &[HelpdeskKind::Chatwoot]).and_then(number);
            let settings = Self {
                url: fields
                    .required("url", "the base address of the helpdesk's API")
                    .and_then(read_base_url)
                    .unwrap_or_default(),
                prefix: fields.optional("prefix").and_then(Field::name).unwrap_or_default(),
                desks: read_teams(&mut fields, desks).unwrap_or_default(),
                agent_user_ids: fields.list("agent_user_ids", number),
                reply_as: fields.optional("reply_as").and_then(number),
                callback_secret: fields.optional("callback_secret").and_then(secret),
                kind,
                client_id,
                client_secret,
                token,
                account_id,
            };
            fields.finish(Unknown::Refuse);
            Some(settings)
        })?;
        settings.check_prefix_overlap(others)?;
        Ok(settings)
    }

    /// Applies `changes` to these settings, and returns a full request body. Omitted secrets are kept, unless `url`
    /// changes.
    pub fn merged_with(&self, changes: &Value) -> Result<Value, Problem> {
        let (Value::Object(mut body), Value::Object(changes)) = (json!(self), changes) else {
            return Err(Problem::invalid_field("", "must be a JSON object"));
        };
        let is_given = |name: &str| changes.keys().any(|changed| same_name(changed, name));
        // A new URL needs the credentials again. Otherwise a caller could have stored secrets sent to their own server.
        let url_changes = changes.iter().any(|(name, url)| same_name(name, "url") && Some(url) != body.get("url"));
        body.retain(|name, _| !(is_given(name) || url_changes && ["token", "client_secret"].contains(&name.as_str())));
        body.extend(changes.clone());
        Ok(body.into())
    }

    /// Refuses a prefix under which one ticket id could belong to two connectors, such as `zd-` and `zd-1`.
    pub fn check_prefix_overlap<'c>(&self, mut others: impl Iterator<Item = &'c Connector>) -> Result<(), Problem> {
        let covers = |a: &Self, b: &Self| a.remote_id(&format!("{}1", b.prefix)).is_some();
        match others.find(|other| covers(self, &other.settings) || covers(&other.settings, self)) {
            Some(other) => {
                let (kind, prefix) = (<&str>::from(other.settings.kind), &other.settings.prefix);
                let complaint = format!(
                    "would share ticket ids with the {kind} connector whose prefix is \"{prefix}\"; give each its own, like \"zd-\""
                );
                Err(Problem::invalid_field("/prefix", &complaint))
            }
            None => Ok(()),
        }
    }

    /// The helpdesk's own number for a ticket, if the ticket is this connector's.
    pub fn remote_id<'t>(&self, ticket_id: &'t str) -> Option<&'t str> {
        ticket_id.strip_prefix(&self.prefix).filter(|rest| is_number(rest))
    }

    pub fn ticket_id(&self, remote_id: &str) -> Option<TicketId> {
        (is_number(remote_id) && remote_id.len() <= 64)
            .then(|| TicketId::unchecked(&format!("{}{remote_id}", self.prefix)))
    }
}

fn read_base_url(field: Field<'_>) -> Option<String> {
    let url = field.url()?;
    if url.contains(['?', '#', '@']) {
        return field.invalid("must be a base address, with no query or password");
    }
    Some(url.trim_end_matches('/').into())
}

fn read_teams(fields: &mut Object<'_>, desks: &Desks) -> Option<BTreeMap<DeskId, String>> {
    let field = fields.required("desks", r#"the group or team of each desk, like {"refunds": "111"}"#)?;
    let location = field.without_value();
    let entries = field.object()?.entries();
    if entries.is_empty() {
        return location.fault(FaultCode::Required, "is empty: map at least one desk to a group or team");
    }
    let read = |(id, team): (String, Field<'_>)| match desks.get(&id).filter(|desk| desk.kind == DeskKind::Human) {
        Some(desk) => Some((desk.id.clone(), number(team)?)),
        None => team.invalid("is not a registered human desk"),
    };
    Some(entries.into_iter().filter_map(read).collect())
}
