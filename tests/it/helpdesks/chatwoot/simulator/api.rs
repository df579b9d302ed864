//! The requests that a user's token can make.

use std::sync::{Arc, Mutex};

use axum::{
    Json,
    body::{Body, Bytes},
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::{Account, BOT, Message, OWN_USER, Sender};

pub enum Trouble {
    Status(u16),
    RateLimit {
        seconds: u32,
    },
    /// The write succeeds and the connection drops.
    NoAnswer,
}

pub async fn serve(
    State(account): State<Arc<Mutex<Account>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let mut account = account.lock().unwrap();
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let is_write = method == Method::POST;
    *if is_write { &mut account.writes } else { &mut account.reads } += 1;
    let refuse = |status| (StatusCode::from_u16(status).unwrap(), Json(json!({"error": "refused"}))).into_response();
    if account.is_down {
        return refuse(503);
    }
    if headers.get("api_access_token").is_none_or(|token| *token != account.token) {
        return refuse(401);
    }
    let ending = uri.path().rsplit('/').next().unwrap();
    let is_reply = is_write && ending == "messages" && body["private"] != true;
    let trouble = if is_reply && std::mem::take(&mut account.loses_next_reply) {
        Some(Trouble::NoAnswer)
    } else {
        is_write.then(|| account.troubles.remove(ending)).flatten()
    };
    match trouble {
        Some(Trouble::Status(status)) => refuse(status),
        Some(Trouble::RateLimit { seconds }) => ([("retry-after", seconds.to_string())], refuse(429)).into_response(),
        Some(Trouble::NoAnswer) => {
            account.answer(&method, &uri, &body).unwrap();
            let broken = futures_util::stream::iter([Err::<Bytes, _>(std::io::Error::other("dropped"))]);
            Body::from_stream(broken).into_response()
        }
        None => account.answer(&method, &uri, &body).map_or_else(refuse, |answer| Json(answer).into_response()),
    }
}

impl Account {
    fn answer(&mut self, method: &Method, uri: &Uri, body: &Value) -> Result<Value, u16> {
        let path: Vec<_> = uri.path().strip_prefix("/api/v1/").ok_or(404u16)?.split('/').collect();
        let (id, rest) = match path[..] {
            ["profile"] => return Ok(json!({"id": OWN_USER, "role": "agent"})),
            ["accounts", "1", "teams"] => return Ok(self.teams.keys().map(|id| json!({"id": id})).collect()),
            ["accounts", "1", "agent_bots"] => return Ok(json!([{"id": BOT, "name": "Inbox bot"}])),
            ["accounts", "1", "conversations", id, ref rest @ ..] => (id.parse().map_err(|_| 404u16)?, rest),
            _ => return Err(401),
        };
        let conversation = self.conversations.get(&id).ok_or(404u16)?;
        Ok(match (method.as_str(), rest) {
            ("GET", []) => self.shown(id),
            ("GET", ["messages"]) => {
                let before = uri.query().and_then(|query| query.strip_prefix("before=")?.parse().ok());
                let end = conversation.messages.partition_point(|message| message.id < before.unwrap_or(u64::MAX));
                let page: Value =
                    conversation.messages[end.saturating_sub(20)..end].iter().map(Message::listed).collect();
                json!({"meta": {}, "payload": page})
            }
            ("POST", ["messages"]) => {
                let content = body["content"].as_str().filter(|text| text.chars().count() <= 150_000).ok_or(422u16)?;
                // Any other sender is ignored.
                let is_bot = body["sender_type"] == "AgentBot" && body["sender_id"] == BOT;
                let sender = if is_bot { Sender::AgentBot(BOT) } else { Sender::User(OWN_USER) };
                let content_attributes = body.get("content_attributes").cloned().unwrap_or(json!({}));
                let is_private = body["private"] == true;
                self.add(id, Message { is_private, content_attributes, ..Message::from(sender, content) })
            }
            ("POST", ["assignments"]) if body.get("assignee_id").is_some() => {
                self.assign(id, body["assignee_id"].as_u64()).json()
            }
            ("POST", ["assignments"]) => {
                let team = body["team_id"].as_u64().filter(|team| self.teams.contains_key(team));
                self.change(id, |fields| fields.team = team);
                json!(team.map(|team| json!({"id": team})))
            }
            ("POST", ["toggle_status"]) => {
                let toggled = if conversation.fields.status == "open" { "resolved" } else { "open" };
                let status = body["status"].as_str().unwrap_or(toggled);
                self.set_status(id, OWN_USER, status);
                json!({"payload": {"success": true, "conversation_id": id, "current_status": status}})
            }
            _ => return Err(404),
        })
    }
}
