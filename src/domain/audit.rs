//! Builds audit log entries. A target's fields are logged from an allowlist, so that a secret field added later stays
//! out of the log.

use serde::Serialize;
use serde_json::{Value, json};
use strum::{EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{
    DateTime,
    desk::Desk,
    key::Caller,
    target::{Channel, ConnectorRequest, Target},
};

macro_rules! actions {
    ($($variant:ident = $name:tt,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, IntoStaticStr, EnumString, VariantArray)]
        pub enum AuditAction {
            $(#[serde(rename = $name)] #[strum(serialize = $name)] $variant,)*
        }
    };
}

actions! {
    DeskCreated = "desk.created",
    DeskChanged = "desk.changed",
    DeskArchived = "desk.archived",
    KeyCreated = "key.created",
    KeyRotated = "key.rotated",
    KeyRevoked = "key.revoked",
    SubscriptionCreated = "subscription.created",
    SubscriptionSecretRotated = "subscription.secret_rotated",
    SubscriptionDeleted = "subscription.deleted",
    ConnectorCreated = "connector.created",
    ConnectorChanged = "connector.changed",
    ConnectorDeleted = "connector.deleted",
    TicketErased = "ticket.erased",
}

#[derive(Debug, Serialize, ToSchema)]
pub struct AuditEntry {
    pub at: DateTime,
    /// The name of the key that was used.
    pub actor: String,
    /// That key's id, since two keys can have one name.
    pub actor_id: Uuid,
    #[serde(flatten)]
    pub change: AuditChange,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct AuditChange {
    pub action: AuditAction,
    /// The id of the desk, key, subscription, connector or ticket.
    pub subject: String,
    #[schema(value_type = Option<Object>)]
    pub before: Option<Value>,
    #[schema(value_type = Option<Object>)]
    pub after: Option<Value>,
}

impl AuditChange {
    pub fn by(self, caller: &Caller, at: DateTime) -> AuditEntry {
        AuditEntry { at, actor: caller.name.clone(), actor_id: caller.id, change: self }
    }

    /// Returns `None` if the desk is unchanged.
    pub fn of_desk(stored: Option<&Desk>, desk: &Desk) -> Option<Self> {
        let action = match stored {
            None => AuditAction::DeskCreated,
            Some(_) if desk.archived => AuditAction::DeskArchived,
            Some(_) => AuditAction::DeskChanged,
        };
        let (before, after) = (stored.map(|desk| json!(desk)), Some(json!(desk)));
        (before != after).then(|| Self { action, subject: desk.id.to_string(), before, after })
    }

    pub fn key_created(key: &Caller) -> Self {
        Self { action: AuditAction::KeyCreated, subject: key.id.to_string(), before: None, after: Some(json!(key)) }
    }

    pub fn key_rotated(key: &Caller) -> Self {
        Self { action: AuditAction::KeyRotated, before: Some(json!(key)), ..Self::key_created(key) }
    }

    pub fn key_revoked(key: &Caller) -> Self {
        Self { action: AuditAction::KeyRevoked, subject: key.id.to_string(), before: Some(json!(key)), after: None }
    }

    /// Returns `None` if the target is unchanged.
    pub fn of_target(stored: Option<&Target>, target: &Target) -> Option<Self> {
        let mut after = loggable_fields(target);
        let action = match (stored.map(Target::connector), target.connector()) {
            (None, None) => AuditAction::SubscriptionCreated,
            (None, Some(_)) => AuditAction::ConnectorCreated,
            (Some(Some(old)), Some(new)) => {
                after["changed_secrets"] = json!(changed_secrets(&old.settings, &new.settings));
                AuditAction::ConnectorChanged
            }
            // Rotating the secret is the only way to change a subscription.
            (Some(_), _) => AuditAction::SubscriptionSecretRotated,
        };
        let change =
            Self { action, subject: target.id.to_string(), before: stored.map(loggable_fields), after: Some(after) };
        (stored != Some(target)).then_some(change)
    }

    pub fn target_deleted(target: &Target) -> Self {
        let action = target.connector().map_or(AuditAction::SubscriptionDeleted, |_| AuditAction::ConnectorDeleted);
        Self { action, subject: target.id.to_string(), before: Some(loggable_fields(target)), after: None }
    }

    pub fn ticket_erased(id: &str) -> Self {
        Self { action: AuditAction::TicketErased, subject: id.into(), before: None, after: None }
    }
}

/// The fields of a target that are safe to log.
fn loggable_fields(target: &Target) -> Value {
    match &target.channel {
        Channel::Subscription(it) => {
            // Log only the origin, because a webhook's path may be its credential and the log outlives the
            // subscription.
            let origin = url::Url::parse(&it.shown_url()).ok().map(|url| url.origin().ascii_serialization());
            json!({"kind": it.kind, "url": origin, "desks": it.desks, "types": it.types, "prefix": target.reply_prefix()})
        }
        Channel::Connector(connector) => {
            let it = &connector.settings;
            json!({
                "kind": it.kind, "url": it.url, "prefix": it.prefix, "desks": it.desks, "account_id": it.account_id,
                "agent_user_ids": it.agent_user_ids, "reply_as": it.reply_as, "own_user_id": connector.own_user_id,
                "has_callback_secret": it.callback_secret.is_some(),
            })
        }
    }
}

fn changed_secrets(old: &ConnectorRequest, new: &ConnectorRequest) -> Vec<&'static str> {
    let secrets = [
        ("client_id", old.client_id != new.client_id),
        ("client_secret", old.client_secret != new.client_secret),
        ("token", old.token != new.token),
        ("callback_secret", old.callback_secret != new.callback_secret),
    ];
    secrets.into_iter().filter_map(|(name, differs)| differs.then_some(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn connector(token: &str) -> Target {
        let settings = json!({"kind": "intercom", "url": "https://api.example", "desks": {"refunds": "1"},
            "token": token, "callback_secret": "hush-callback"});
        let channel = json!({"connector": {"settings": settings, "own_user_id": "7"}});
        Target { id: Uuid::nil(), created_at: DateTime::UNIX_EPOCH, channel: serde_json::from_value(channel).unwrap() }
    }

    #[test]
    fn a_connectors_new_secret_is_named_and_not_shown() {
        let (old, new) = (connector("hush-old"), connector("hush-new"));
        let change = json!(AuditChange::of_target(Some(&old), &new));
        assert_eq!(change["action"], "connector.changed");
        assert_eq!(change["after"]["changed_secrets"], json!(["token"]));
        assert!(!change.to_string().contains("hush"), "{change}");
        assert!(AuditChange::of_target(Some(&old), &old).is_none());
    }
}
