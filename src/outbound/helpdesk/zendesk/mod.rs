//! The Zendesk Support client. A read fetches the ticket and its audits (Zendesk's change log), and every update is
//! conditional on that read. Chats in Zendesk messaging arrive only through callbacks.

mod authors;
mod callback;
mod oauth;
mod read;
mod write;

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::{Method, StatusCode, header::HeaderMap};
use serde_json::Value;
use sha2::Sha256;
use uuid::Uuid;

use super::{
    Callback, Helpdesk, TicketUpdate,
    api::{HelpdeskApi, permanent_error, read_json, text},
    signature::{header, hmac_matches, is_fresh},
};
use crate::{
    domain::{DateTime, helpdesk::Conversation},
    outbound::CallError,
};

/// The metadata key that holds a relayed reply's id. Zendesk stores an update's metadata on its audit.
const RELAY_ID_KEY: &str = "handoffd_message_id";
/// The `role_type` of light agents and contributors, whose comments Zendesk makes private.
const PRIVATE_ROLES: [u64; 2] = [1, 3];

pub struct Zendesk {
    api: HelpdeskApi,
}

impl Zendesk {
    pub fn new(api: HelpdeskApi) -> Self {
        Self { api }
    }

    /// Returns `Value::Null` on a 404.
    async fn get(&self, path: &str, query: &[(&str, &str)], action: &str) -> Result<Value, CallError> {
        let request = self.api.request(Method::GET, &format!("/api/v2/{path}"))?.query(query);
        let response = oauth::send(&self.api, request).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(Value::Null);
        }
        read_json(response, action).await
    }

    /// A group or user, or null if there is none.
    async fn find(&self, kind: &str, id: &str) -> Result<Value, CallError> {
        let answer = self.get(&format!("{kind}s/{id}"), &[], &format!("reading the {kind}")).await?;
        Ok(answer[kind].clone())
    }

    async fn check_reply_as(&self, id: &str) -> Result<(), CallError> {
        let user = self.find("user", id).await?;
        let fault = if user.is_null() || user["active"] == false || user["suspended"] == true {
            "is no active user in Zendesk"
        } else if user["role"] == "end-user" {
            "is an end user, whose comments would count as the customer's"
        } else if PRIVATE_ROLES.iter().any(|role| user["role_type"] == *role) {
            "is a light agent or contributor, who cannot comment in public"
        } else {
            return Ok(());
        };
        Err(permanent_error(format!("reply_as {id} {fault}")))
    }
}

/// Whether a ticket is a chat in Zendesk messaging. Callbacks lack `from_messaging_channel`, so the channel is checked
/// too.
fn is_messaging(ticket: &Value) -> bool {
    let channel = text(&ticket["via"]["channel"]).to_ascii_lowercase();
    ticket["from_messaging_channel"] == true
        || channel.starts_with("sunshine_conversations")
        || matches!(channel.as_str(), "native_messaging" | "whatsapp" | "instagram_dm" | "line" | "wechat")
}

#[async_trait]
impl Helpdesk for Zendesk {
    async fn check(&self) -> Result<String, CallError> {
        oauth::renew(&self.api).await?;
        // Zendesk answers 200 with an anonymous user when the credentials are invalid.
        let me = self.find("user", "me").await?;
        let id = authors::user_id(&me["id"]).ok_or_else(|| permanent_error("the credentials act as no user"))?;
        if me["role"] == "end-user" {
            return Err(permanent_error("the credentials act as an end user, who cannot write private notes"));
        }
        let settings = &self.api.connector.settings;
        for (desk, team) in &settings.desks {
            let group = self.find("group", team).await?;
            if group.is_null() || group["deleted"] == true {
                return Err(permanent_error(format!(
                    "Zendesk has no group {team}, which is given for the desk {desk}"
                )));
            }
        }
        if let Some(user) = &settings.reply_as {
            self.check_reply_as(user).await?;
        }
        Ok(id)
    }

    async fn read(&self, ticket: &str, since: DateTime) -> Result<Conversation, CallError> {
        self.conversation(ticket, since).await
    }

    async fn write(&self, ticket: &str, seen: &Conversation, change: &TicketUpdate) -> Result<(), CallError> {
        self.apply(ticket, seen, change).await
    }

    async fn reply(&self, ticket: &str, seen: &Conversation, id: Uuid, body: &str) -> Result<(), CallError> {
        self.comment_in_public(ticket, seen, id, body).await
    }

    fn is_signed(&self, secret: &[u8], headers: &HeaderMap, body: &[u8]) -> bool {
        let signature =
            header(headers, "x-zendesk-webhook-signature").and_then(|text| BASE64_STANDARD.decode(text).ok());
        let timestamp = header(headers, "x-zendesk-webhook-signature-timestamp");
        signature.zip(timestamp).is_some_and(|(signature, timestamp)| {
            timestamp.parse().is_ok_and(is_fresh)
                && hmac_matches::<Sha256>(secret, &[timestamp.as_bytes(), body], &signature)
        })
    }

    fn read_callback(&self, body: &Value) -> Option<Callback> {
        callback::read(&self.api, body)
    }
}
