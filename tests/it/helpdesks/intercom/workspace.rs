//! An Intercom workspace: its conversations, what a part does to one, and the callbacks that follow.

use std::{collections::HashMap, sync::LazyLock};

use chrono::Utc;
use hmac::{Hmac, KeyInit, Mac};
use regex::Regex;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use crate::helpdesks::simulator::{CALLBACK_SECRET, Callback, PEOPLE};

pub const OWN_USER: u64 = 100;
pub const AGENT: u64 = 200;
pub const REPLY_AS: u64 = 210;
/// The ids of `PEOPLE`.
pub const STAFF: [u64; 2] = [301, 302];
/// Fin and the workflows share it.
pub const OPERATOR: u64 = 900;
pub const NOBODY: u64 = 0;
pub const ADMINS: [(u64, &str); 6] = [
    (OWN_USER, "Handoffs"),
    (AGENT, "Assistant"),
    (REPLY_AS, "Support"),
    (STAFF[0], PEOPLE[0]),
    (STAFF[1], PEOPLE[1]),
    (OPERATOR, "Fin"),
];
const MOST_PARTS: usize = 500;

#[derive(Default)]
pub struct Conversation {
    pub state: &'static str,
    pub snoozed_until: Option<i64>,
    pub admin: u64,
    pub team: u64,
    pub created_at: i64,
    pub source: Value,
    pub parts: Vec<Value>,
}

#[derive(Default)]
pub struct Workspace {
    pub conversations: HashMap<u64, Conversation>,
    pub callbacks: Vec<Callback>,
    pub has_round_robin: bool,
    /// Intercom's reference shows a note that leaves a conversation closed, but also has `note_and_reopen`.
    /// With this, a note reopens and assigns as a reply does.
    pub notes_act_as_replies: bool,
    last_id: u64,
}

/// As `/admins` lists them, where Operator is one more admin.
pub fn admin(id: u64) -> Option<Value> {
    let (_, name) = ADMINS.iter().find(|(known, _)| *known == id)?;
    let email = if id == OPERATOR { "operator+abc123@intercom.io".into() } else { format!("{id}@example.com") };
    Some(json!({"type": "admin", "id": id.to_string(), "name": name, "email": email}))
}

/// As the author of a part.
pub fn teammate(id: u64) -> Value {
    let mut author = admin(id).unwrap();
    author["from_ai_agent"] = false.into();
    if id == OPERATOR {
        author["type"] = "bot".into();
    }
    author
}

pub fn customer() -> Value {
    json!({"type": "user", "id": "5ee3d479", "name": null, "email": "customer@example.com"})
}

/// What the Messenger and the inbox make of typed text.
pub fn html(text: &str) -> String {
    format!("<p>{}</p>", html_escape::encode_text(text).replace('\n', "<br>"))
}

/// What a browser shows.
pub fn shown(html: &str) -> String {
    static MARKUP: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
        [(r"[ \t\n]+", " "), (r" ?(<br>|</(p|li|h2)>) ?", "\n"), ("<[^>]*>", "")]
            .map(|(pattern, shown)| (Regex::new(pattern).unwrap(), shown))
    });
    let text = MARKUP.iter().fold(html.to_owned(), |text, (markup, shown)| markup.replace_all(&text, *shown).into());
    html_escape::decode_html_entities(text.trim()).replace('\u{a0}', " ")
}

pub fn signed(secret: &str, body: String) -> Callback {
    let mac = Hmac::<sha1::Sha1>::new_from_slice(secret.as_bytes()).unwrap().chain_update(&body);
    let signature = format!("sha1={}", hex::encode(mac.finalize().into_bytes()));
    let mut headers = HeaderMap::new();
    headers.insert("x-hub-signature", signature.parse().unwrap());
    Callback { headers, body }
}

impl Workspace {
    pub fn get(&mut self, id: u64) -> &mut Conversation {
        self.conversations.get_mut(&id).unwrap()
    }

    pub fn begin(&mut self, author: Value, delivered_as: &str, text: &str) -> u64 {
        let topic = if author["type"] == "admin" { "admin.single.created" } else { "user.created" };
        let source = json!({
            "type": "conversation", "id": self.next_id().to_string(), "delivered_as": delivered_as, "subject": "",
            "body": html(text), "author": author, "attachments": []
        });
        let id = self.next_id();
        let created_at = Utc::now().timestamp();
        self.conversations.insert(id, Conversation { state: "open", created_at, source, ..Default::default() });
        self.notify(id, topic, None);
        id
    }

    /// A public message. It opens the conversation, and gives it to a teammate if none has it.
    pub fn comment(&mut self, id: u64, author: Value, body: &str) {
        let (was, taker) = (self.wake(id), self.self_assign(id, &author));
        let kind = match (was, taker.is_some()) {
            ("closed", true) => "assign_and_reopen",
            ("snoozed", true) => "assign_and_unsnooze",
            (_, true) => "assignment",
            ("closed", false) => "open",
            (_, false) => "comment",
        };
        let mut topics = vec![match author["type"].as_str().unwrap() {
            "admin" => "admin.replied",
            "bot" | "team" => "operator.replied",
            _ => "user.replied",
        }];
        topics.extend(taker.is_some().then_some("admin.assigned"));
        self.add(id, &topics, json!({"part_type": kind, "author": author, "body": body, "assigned_to": taker}));
    }

    /// A note wakes a snoozed conversation, unless its author is the one who has it.
    pub fn note(&mut self, id: u64, by: u64, body: &str) {
        let (author, as_reply) = (teammate(by), self.notes_act_as_replies);
        let wakes = as_reply || self.get(id).state == "snoozed" && self.get(id).admin != by;
        let kind = match wakes.then(|| self.wake(id)) {
            Some("closed") => "note_and_reopen",
            Some("snoozed") => "note_and_unsnooze",
            _ => "note",
        };
        let taker = as_reply.then(|| self.self_assign(id, &author));
        self.add(
            id,
            &["admin.noted"],
            json!({"part_type": kind, "author": author, "body": body, "assigned_to": taker}),
        );
    }

    /// `kind` is `admin` or `team`; each stays when the other changes. Any assignment opens the conversation.
    pub fn assign(&mut self, id: u64, by: u64, kind: &str, to: u64) {
        let part_type = match self.wake(id) {
            "closed" => "assign_and_reopen",
            "snoozed" => "assign_and_unsnooze",
            _ => "assignment",
        };
        let conversation = self.get(id);
        *(if kind == "team" { &mut conversation.team } else { &mut conversation.admin }) = to;
        let assigned_to = json!({"type": if to == NOBODY { "nobody_admin" } else { kind }, "id": to.to_string()});
        let part = json!({"part_type": part_type, "author": teammate(by), "assigned_to": assigned_to});
        self.add(id, &["admin.assigned"], part);
        if kind == "team" && to != NOBODY && self.has_round_robin {
            self.assign(id, OPERATOR, "admin", STAFF[0]);
        }
    }

    pub fn close(&mut self, id: u64, by: u64, body: Option<&str>) {
        let conversation = self.get(id);
        if conversation.state != "closed" {
            (conversation.state, conversation.snoozed_until) = ("closed", None);
            self.add(id, &["admin.closed"], json!({"part_type": "close", "author": teammate(by), "body": body}));
        }
    }

    pub fn snooze(&mut self, id: u64, by: u64, until: i64) {
        let conversation = self.get(id);
        if conversation.state != "closed" {
            (conversation.state, conversation.snoozed_until) = ("snoozed", Some(until));
            self.add(id, &["admin.snoozed"], json!({"part_type": "snoozed", "author": teammate(by)}));
        }
    }

    pub fn open(&mut self, id: u64, by: u64) {
        let (topic, kind) = match self.wake(id) {
            "closed" => ("admin.opened", "open"),
            "snoozed" => ("admin.unsnoozed", "unsnoozed"),
            _ => return,
        };
        self.add(id, &[topic], json!({"part_type": kind, "author": teammate(by)}));
    }

    /// Adds a part as it is given, with a callback for each topic.
    pub fn add(&mut self, id: u64, topics: &[&str], fields: Value) {
        let now = Utc::now().timestamp();
        let mut part = json!({
            "type": "conversation_part", "id": self.next_id().to_string(), "body": null, "created_at": now,
            "updated_at": now, "notified_at": now, "assigned_to": null, "attachments": [], "external_id": null,
            "redacted": false
        });
        part.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.get(id).parts.push(part.clone());
        for topic in topics {
            self.notify(id, topic, Some(&part));
        }
    }

    pub fn json(&self, id: u64) -> Value {
        let Conversation { state, snoozed_until, admin, team, created_at, source, parts } = &self.conversations[&id];
        let latest = &parts[parts.len().saturating_sub(MOST_PARTS)..];
        json!({
            "type": "conversation", "id": id.to_string(), "created_at": created_at,
            "updated_at": parts.last().map_or(json!(created_at), |part| part["created_at"].clone()),
            "state": state, "open": *state != "closed", "snoozed_until": snoozed_until,
            "admin_assignee_id": admin, "team_assignee_id": team, "source": source,
            "conversation_parts": {
                "type": "conversation_part.list", "conversation_parts": latest, "total_count": latest.len()
            }
        })
    }

    /// A callback has only the new part, and plain text in place of HTML.
    fn notify(&mut self, id: u64, topic: &str, part: Option<&Value>) {
        let plain = |message: &Value| {
            let mut message = message.clone();
            message["body"] = message["body"].as_str().map(shown).into();
            message
        };
        let mut item = self.json(id);
        item["source"] = plain(&item["source"]);
        item["conversation_parts"]["conversation_parts"] = part.into_iter().map(plain).collect();
        item["conversation_parts"]["total_count"] = part.iter().len().into();
        let body = json!({
            "type": "notification_event", "id": format!("notif_{}", uuid::Uuid::now_v7()), "app_id": "abc123",
            "topic": format!("conversation.{topic}"), "created_at": Utc::now().timestamp(), "delivery_attempts": 1,
            "data": {"type": "notification_event_data", "item": item}
        });
        self.callbacks.push(signed(CALLBACK_SECRET, body.to_string()));
    }

    /// Opens it, and returns the state that it had.
    fn wake(&mut self, id: u64) -> &'static str {
        let conversation = self.get(id);
        conversation.snoozed_until = None;
        std::mem::replace(&mut conversation.state, "open")
    }

    fn self_assign(&mut self, id: u64, author: &Value) -> Option<Value> {
        let conversation = self.get(id);
        (author["type"] == "admin" && conversation.admin == NOBODY).then(|| {
            conversation.admin = author["id"].as_str().unwrap().parse().unwrap();
            json!({"type": "admin", "id": author["id"]})
        })
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        215_470_000_000_000 + self.last_id
    }
}
