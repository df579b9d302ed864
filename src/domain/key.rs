//! API keys: their roles, which operations each role may call, and the requests that create and rotate keys.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{
    DateTime,
    desk::{DeskKind, Desks, DurationSetting},
    ids::DeskId,
    input::{Field, Findings, Unknown},
    problem::{Code, Problem},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Agent,
    Helpdesk,
    Admin,
    Metrics,
}

/// Who may call an operation. `Caller::require` maps each audience to roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Every role that works with tickets.
    Anyone,
    Agents,
    /// Writes over MCP. These need an agent key, because the lock stops no other role.
    Models,
    People,
    Admins,
    /// Readers of `/metrics`.
    Scrapers,
}

/// Who is asking: a key, or handoffd itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Key)]
pub struct Caller {
    pub id: Uuid,
    pub name: String,
    pub role: Role,
    /// For an agent, the agent desks that it works for. For a helpdesk, the only desks that it
    /// sees; none means all that are not restricted.
    pub desks: Vec<DeskId>,
}

#[derive(Debug, ToSchema)]
#[schema(example = json!({"name": "inbox-agent", "role": "agent"}))]
pub struct KeyRequest {
    pub name: String,
    pub role: Role,
    #[schema(required = false)]
    pub desks: Vec<DeskId>,
}

impl KeyRequest {
    pub fn read(body: Value, desks: &Desks) -> Result<Self, Problem> {
        Findings::check(|findings| {
            let mut fields = findings.root(body).object()?;
            let name =
                fields.required("name", "a name for the key, shown as the actor of its writes").and_then(Field::name);
            let role = fields.required("role", "agent, helpdesk, admin or metrics").and_then(Field::choice);
            let desks = fields.list("desks", |field| match (role?, desks.named_by(&field)?) {
                (Role::Admin, _) => field.invalid("cannot narrow an admin key; make a helpdesk key"),
                (Role::Metrics, _) => field.invalid("cannot narrow a metrics key, which reads no tickets"),
                (Role::Agent, desk) if desk.kind == DeskKind::Human => {
                    field.invalid("is a human desk; an agent key names only the agent desks that it works for, and may hand off to any desk")
                }
                (_, desk) => Some(desk.id.clone()),
            });
            fields.finish(Unknown::Refuse);
            Some(Self { name: name?, role: role?, desks })
        })
    }
}

#[derive(Debug, ToSchema)]
#[schema(example = json!({"grace": "1h"}))]
pub struct RotationRequest {
    /// How long the old secret still works: `24h` by default, and `0s` to end it at once.
    #[schema(value_type = Option<String>)]
    pub grace: TimeDelta,
}

impl RotationRequest {
    /// When the old secret stops working. A grace of zero gives a time far in the past, so that a replica with a slow
    /// clock also refuses the secret at once.
    pub fn grace_ends(&self, now: DateTime) -> DateTime {
        if self.grace.is_zero() { DateTime::UNIX_EPOCH } else { now + self.grace }
    }

    pub fn read(body: Value) -> Result<Self, Problem> {
        let read_grace = |field: Field<'_>| {
            let text = field.line(64)?;
            if text == "0" || text.parse::<jiff::Span>().is_ok_and(|span| span.is_zero()) {
                return Some(TimeDelta::zero());
            }
            let length = DurationSetting::try_from(text).ok().map(|within| within.length);
            length.or_else(|| field.invalid("must be a length of time from 0s to 365d, like 0s, 90m or 24h"))
        };
        Findings::check(|findings| {
            let mut fields = findings.root(body).object()?;
            let grace = fields.optional("grace").and_then(read_grace).unwrap_or(TimeDelta::hours(24));
            fields.finish(Unknown::Refuse);
            Some(Self { grace })
        })
    }
}

impl Caller {
    /// The caller for changes that handoffd makes by itself, such as when a timer fires.
    pub fn system() -> Self {
        Self { id: Uuid::max(), name: "handoffd".into(), role: Role::Admin, desks: Vec::new() }
    }

    pub fn is_agent(&self) -> bool {
        self.role == Role::Agent
    }

    pub fn require(&self, audience: Audience) -> Result<(), Problem> {
        let needed = match (audience, self.role) {
            (Audience::Scrapers, Role::Admin | Role::Metrics) => return Ok(()),
            (Audience::Scrapers, _) => "This needs a metrics or admin key.",
            (_, Role::Metrics) => "A metrics key reads /metrics and nothing else.",
            (Audience::Agents, Role::Helpdesk | Role::Admin) => {
                "Only an agent key may hand off, because the lock binds only agent keys. People use claim and transfer."
            }
            (Audience::Models, Role::Helpdesk | Role::Admin) => {
                "Only an agent key may write over MCP, because the lock binds only agent keys."
            }
            (Audience::People, Role::Agent) => "This needs a helpdesk or admin key.",
            (Audience::Admins, Role::Agent | Role::Helpdesk) => "This needs an admin key.",
            _ => return Ok(()),
        };
        Err(Problem::new(Code::Forbidden, format!("{needed} This key's role is {}.", <&str>::from(self.role))))
    }
}

/// Keys are long and random, so a fast hash is enough, and only the hash is stored.
pub type KeyHash = [u8; 32];

pub fn hash_key(secret: &str) -> KeyHash {
    Sha256::digest(secret).into()
}
