//! Intercom's API and inbox, with the API's traps: any text but a note reaches the customer, and a 429
//! has no `Retry-After`.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use chrono::Utc;
use serde_json::{Value, json};

use super::workspace::{
    ADMINS, AGENT, NOBODY, OPERATOR, OWN_USER, REPLY_AS, STAFF, Workspace, admin, customer, html, shown, teammate,
};
use crate::{
    deliveries::listen,
    helpdesks::simulator::{Act, CALLBACK_SECRET, Callback, PEOPLE, Queue, Screen, Simulator, TEAMS},
};

pub const TOKEN: &str = "the-intercom-access-token";

pub enum Trap {
    Status(StatusCode),
    /// For this many seconds.
    RateLimit(i64),
    /// The write is stored, and the connection drops.
    LostAnswer,
    /// This happens just before the request is served.
    Race(Box<dyn FnOnce(&mut Workspace) + Send>),
}

#[derive(Default)]
pub struct Server {
    pub workspace: Workspace,
    pub token_is_revoked: bool,
    /// Each springs once, on the next request whose path ends so.
    pub traps: HashMap<String, Trap>,
    pub removed_admin: Option<u64>,
    is_down: bool,
    loses_next_reply: bool,
    writes: usize,
}

pub struct Intercom {
    url: String,
    server: Arc<Mutex<Server>>,
}

impl Intercom {
    pub fn server(&self) -> MutexGuard<'_, Server> {
        self.server.lock().unwrap()
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Workspace) -> T) -> T {
        work(&mut self.server().workspace)
    }

    pub fn trap(&self, path_end: &str, trap: Trap) {
        self.server().traps.insert(path_end.into(), trap);
    }
}

impl Simulator for Intercom {
    async fn start() -> Self {
        let server = Arc::<Mutex<Server>>::default();
        Self { url: listen(Router::new().fallback(serve).with_state(server.clone())).await, server }
    }

    fn settings(&self) -> Value {
        json!({
            "kind": "intercom", "url": self.url, "token": TOKEN, "callback_secret": CALLBACK_SECRET, "prefix": "hd-",
            "desks": {"refunds": TEAMS[0], "billing": TEAMS[1]}, "agent_user_ids": [AGENT.to_string()],
            "reply_as": REPLY_AS.to_string()
        })
    }

    fn open(&self, text: &str) -> u64 {
        self.with(|workspace| {
            let id = workspace.begin(customer(), "customer_initiated", text);
            workspace.assign(id, OPERATOR, "admin", AGENT);
            id
        })
    }

    fn act(&self, id: u64, act: Act) {
        self.with(|workspace| {
            let mut assign = |by, to| {
                if workspace.get(id).admin != to {
                    workspace.assign(id, by, "admin", to);
                }
            };
            match act {
                Act::Assign(person) => assign(STAFF[person], STAFF[person]),
                Act::Unassign => assign(STAFF[0], NOBODY),
                Act::GiveToBot => assign(STAFF[0], AGENT),
                Act::CustomerWrites(text) => workspace.comment(id, customer(), &html(&text)),
                Act::PersonReplies(person, text) => workspace.comment(id, teammate(STAFF[person]), &html(&text)),
                Act::PersonNotes(person, text) => workspace.note(id, STAFF[person], &html(&text)),
                Act::AgentReplies(text) => workspace.comment(id, teammate(AGENT), &html(&text)),
                Act::AgentNotes(text) => workspace.note(id, AGENT, &html(&text)),
                Act::Snooze(person) => workspace.snooze(id, STAFF[person], Utc::now().timestamp() + 24 * 3_600),
                Act::Resolve(person) => workspace.close(id, STAFF[person], None),
                Act::Reopen(person) => workspace.open(id, STAFF[person]),
            }
        })
    }

    fn take_callbacks(&self) -> Vec<Callback> {
        self.with(|workspace| std::mem::take(&mut workspace.callbacks))
    }

    fn screen(&self, id: u64) -> Screen {
        let mut server = self.server();
        let conversation = server.workspace.get(id);
        let person = STAFF.iter().position(|id| *id == conversation.admin).map(|index| PEOPLE[index].to_owned());
        let texts = |are_notes: bool, authors: &[u64]| {
            let parts = conversation.parts.iter().filter(|part| {
                part["part_type"].as_str().unwrap().starts_with("note") == are_notes
                    && number(&part["author"]["id"]).is_some_and(|id| authors.contains(&id))
            });
            parts.filter_map(|part| part["body"].as_str()).map(shown).collect()
        };
        Screen {
            queue: match conversation.state {
                "closed" => Queue::Resolved,
                "snoozed" => Queue::Snoozed,
                _ if conversation.admin == NOBODY || person.is_some() => Queue::People,
                _ => Queue::Bot,
            },
            person,
            team: (conversation.team != NOBODY).then(|| conversation.team.to_string()),
            notes: texts(true, &[OWN_USER]),
            bot_replies: texts(false, &[OWN_USER, AGENT, REPLY_AS, OPERATOR]),
        }
    }

    fn set_auto_assign(&self, is_on: bool) {
        self.server().workspace.has_round_robin = is_on;
    }

    fn lose_next_answer(&self) {
        self.server().loses_next_reply = true;
    }

    fn set_down(&self, is_down: bool) {
        self.server().is_down = is_down;
    }

    fn writes(&self) -> usize {
        self.server().writes
    }
}

/// Ids are strings in requests and in parts.
fn number(id: &Value) -> Option<u64> {
    id.as_str()?.parse().ok()
}

fn error(status: StatusCode) -> Response {
    let errors = [json!({"code": "error", "message": status.canonical_reason()})];
    (status, Json(json!({"type": "error.list", "request_id": "1", "errors": errors}))).into_response()
}

async fn serve(
    State(server): State<Arc<Mutex<Server>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let (mut server, body) = (server.lock().unwrap(), serde_json::from_slice(&body).unwrap_or(Value::Null));
    server.writes += usize::from(method != Method::GET);
    if server.is_down {
        return error(StatusCode::SERVICE_UNAVAILABLE);
    }
    if server.token_is_revoked || headers["authorization"] != format!("Bearer {TOKEN}") {
        return error(StatusCode::UNAUTHORIZED);
    }
    if headers.get("intercom-version").is_none_or(|version| version != "2.16") {
        return error(StatusCode::BAD_REQUEST);
    }
    let mut is_lost = body["message_type"] == "comment" && std::mem::take(&mut server.loses_next_reply);
    let trap = server.traps.extract_if(|end, _| uri.path().ends_with(end)).next();
    match trap.map(|(_, trap)| trap) {
        None => {}
        Some(Trap::Status(status)) => return error(status),
        Some(Trap::RateLimit(seconds)) => {
            let reset = (Utc::now().timestamp() + seconds).to_string();
            return ([("x-ratelimit-reset", reset)], error(StatusCode::TOO_MANY_REQUESTS)).into_response();
        }
        Some(Trap::LostAnswer) => is_lost = true,
        Some(Trap::Race(happen)) => happen(&mut server.workspace),
    }
    let answer = server.answer(&method, uri.path(), &body);
    if is_lost {
        let broken = futures_util::stream::iter([Err::<Bytes, _>(std::io::Error::other("dropped"))]);
        return Body::from_stream(broken).into_response();
    }
    answer.map(Json).map_err(error).into_response()
}

impl Server {
    fn answer(&mut self, method: &Method, path: &str, body: &Value) -> Result<Value, StatusCode> {
        let segments: Vec<_> = path.split('/').skip(1).collect();
        let id = segments.get(1).and_then(|id| id.parse().ok());
        let conversation = id.filter(|id| self.workspace.conversations.contains_key(id)).ok_or(StatusCode::NOT_FOUND);
        match (method.as_str(), &segments[..]) {
            ("GET", ["me"]) => self.admin(Some(OWN_USER)),
            ("GET", ["admins"]) => Ok(json!({"type": "admin.list", "admins": ADMINS.map(|(id, _)| admin(id))})),
            ("GET", ["admins", _]) => self.admin(id),
            ("GET", ["teams"]) => {
                Ok(json!({"type": "team.list", "teams": TEAMS.map(|id| json!({"type": "team", "id": id}))}))
            }
            ("GET", ["conversations"]) => Ok(json!({"type": "conversation.list", "conversations": []})),
            ("GET", ["conversations", _]) => Ok(self.workspace.json(conversation?)),
            ("POST", ["conversations", _, route]) => {
                self.add_part(conversation?, route, body)?;
                Ok(self.workspace.json(conversation?))
            }
            _ => Err(StatusCode::NOT_FOUND),
        }
    }

    fn admin(&self, id: Option<u64>) -> Result<Value, StatusCode> {
        id.filter(|id| Some(*id) != self.removed_admin).and_then(admin).ok_or(StatusCode::NOT_FOUND)
    }

    fn add_part(&mut self, id: u64, route: &str, request: &Value) -> Result<(), StatusCode> {
        const INVALID: StatusCode = StatusCode::BAD_REQUEST;
        let by = number(&request["admin_id"]).ok_or(INVALID)?;
        self.admin(Some(by))?;
        let body = request["body"].as_str();
        match (route, request["message_type"].as_str().ok_or(INVALID)?, request["type"].as_str()) {
            ("reply", "comment", Some("admin")) => self.workspace.comment(id, teammate(by), body.ok_or(INVALID)?),
            ("reply", "note", Some("admin")) => self.workspace.note(id, by, body.ok_or(INVALID)?),
            ("parts", "open", _) => self.workspace.open(id, by),
            ("parts", "close", Some("admin")) => self.workspace.close(id, by, body),
            ("parts", "snoozed", _) => self.workspace.snooze(id, by, request["snoozed_until"].as_i64().ok_or(INVALID)?),
            ("parts", "assignment", Some(kind @ ("admin" | "team"))) => {
                let to = number(&request["assignee_id"]).ok_or(INVALID)?;
                let is_known = match kind {
                    "team" => TEAMS.contains(&to.to_string().as_str()),
                    _ => self.admin(Some(to)).is_ok(),
                };
                if to != NOBODY && !is_known {
                    return Err(StatusCode::NOT_FOUND);
                }
                self.workspace.assign(id, by, kind, to);
                if let Some(body) = body {
                    self.workspace.comment(id, teammate(by), body);
                }
            }
            _ => return Err(INVALID),
        }
        Ok(())
    }
}
