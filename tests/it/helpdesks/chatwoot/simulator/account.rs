//! Account 1, whose one inbox has a bot: its rules, and the shapes that it gives its records.

use std::collections::HashMap;

use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::{Value, json};

use super::{AGENT_USER, BOT, OWN_USER, STAFF, Trouble, text};
use crate::{helpdesks::simulator::PEOPLE, support::with};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sender {
    Contact,
    User(u64),
    AgentBot(u64),
    Captain,
    Nobody,
}

#[derive(Clone)]
pub struct Message {
    pub id: u64,
    pub at: DateTime<Utc>,
    pub kind: &'static str,
    pub sender: Sender,
    pub content: String,
    pub content_type: &'static str,
    pub is_private: bool,
    pub content_attributes: Value,
    /// Only callbacks show these.
    pub additional_attributes: Value,
}

impl Message {
    pub fn from(sender: Sender, content: &str) -> Self {
        Self {
            id: 0,
            at: Utc::now(),
            kind: if sender == Sender::Contact { "incoming" } else { "outgoing" },
            sender,
            content: content.into(),
            content_type: "text",
            is_private: false,
            content_attributes: json!({}),
            additional_attributes: json!({}),
        }
    }

    pub fn note(sender: Sender, content: &str) -> Self {
        Self { is_private: true, ..Self::from(sender, content) }
    }

    pub fn listed(&self) -> Value {
        let kind = ["incoming", "outgoing", "activity", "template"].iter().position(|kind| *kind == self.kind);
        let mut listed = json!({
            "id": self.id, "content": self.content, "message_type": kind, "content_type": self.content_type,
            "content_attributes": self.content_attributes, "created_at": self.at.timestamp(),
            "private": self.is_private, "status": "sent", "source_id": null
        });
        if self.sender != Sender::Nobody {
            listed["sender"] = self.sender.json();
        }
        listed
    }
}

impl Sender {
    pub fn json(self) -> Value {
        match self {
            // Contacts, users and bots are numbered apart.
            Self::Contact => json!({"id": STAFF[0], "name": "The Customer", "type": "contact"}),
            Self::User(id) => json!({"id": id, "name": name_of(id), "type": "user"}),
            Self::AgentBot(id) => json!({"id": id, "name": "Inbox bot", "type": "agent_bot"}),
            Self::Captain => json!({"id": STAFF[0], "name": "Captain", "type": "captain_assistant"}),
            Self::Nobody => Value::Null,
        }
    }
}

pub fn name_of(user: u64) -> &'static str {
    STAFF.iter().position(|id| *id == user).map_or("Automation", |index| PEOPLE[index])
}

#[derive(Clone, PartialEq)]
pub struct Fields {
    pub status: String,
    pub snoozed_until: Option<DateTime<Utc>>,
    pub assignee: Sender,
    pub team: Option<u64>,
    pub waiting_since: Option<DateTime<Utc>>,
}

pub struct Conversation {
    pub fields: Fields,
    pub is_muted: bool,
    pub can_reply: bool,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub messages: Vec<Message>,
}

#[derive(Default)]
pub struct Account {
    pub token: String,
    pub channel: &'static str,
    /// Each team's members.
    pub teams: HashMap<u64, Vec<u64>>,
    pub auto_assigns: bool,
    /// As versions before about 4.13 do for the widget and mail.
    pub sends_html: bool,
    pub is_down: bool,
    pub loses_next_reply: bool,
    /// Each strikes once, at the next POST to a path with this ending.
    pub troubles: HashMap<&'static str, Trouble>,
    pub conversations: HashMap<u64, Conversation>,
    pub callbacks: Vec<Value>,
    pub reads: usize,
    pub writes: usize,
    pub last_message: u64,
}

impl Account {
    pub fn conversation(&mut self, id: u64) -> &mut Conversation {
        self.conversations.get_mut(&id).unwrap()
    }

    pub fn begin(&mut self, first: Message) -> u64 {
        let id = 1842 + self.conversations.len() as u64;
        let (status, at) = ("pending".into(), first.at);
        let fields =
            Fields { status, snoozed_until: None, assignee: Sender::Nobody, team: None, waiting_since: Some(at) };
        let conversation =
            Conversation { fields, is_muted: false, can_reply: true, created_at: at, updated_at: at, messages: vec![] };
        self.conversations.insert(id, conversation);
        self.add(id, first);
        id
    }

    pub fn add(&mut self, id: u64, mut message: Message) -> Value {
        self.last_message += 1;
        message.id = self.last_message;
        if matches!(message.kind, "outgoing" | "template") {
            message.content = text::liquid(&message.content);
        }
        let conversation = self.conversation(id);
        conversation.messages.push(message.clone());
        conversation.updated_at = Utc::now();
        let is_incoming = message.kind == "incoming";
        if is_incoming && !conversation.is_muted {
            match conversation.fields.status.as_str() {
                "snoozed" => self.change(id, |fields| fields.status = "open".into()),
                "resolved" => self.change(id, |fields| fields.status = "pending".into()),
                _ => {}
            }
        }
        if message.kind != "activity" {
            self.callbacks.push(self.message_created(id, &message));
        }
        if is_incoming {
            self.change(id, |fields| fields.waiting_since = fields.waiting_since.or(Some(message.at)));
        } else if matches!(message.sender, Sender::User(_)) && !message.is_private {
            self.change(id, |fields| fields.waiting_since = None);
        }
        message.listed()
    }

    fn message_created(&self, id: u64, message: &Message) -> Value {
        let is_html = self.sends_html && self.channel == "Channel::WebWidget";
        let mut sender = message.sender.json();
        if message.sender == Sender::Contact {
            sender.as_object_mut().unwrap().remove("type");
        }
        let changes = json!({
            "/event": "message_created", "/account/id": 1, "/inbox/id": 2, "/conversation": self.shown(id),
            "/content": if is_html { text::html(&message.content) } else { message.content.clone() },
            "/message_type": message.kind, "/sender": sender, "/created_at": iso(message.at),
            "/additional_attributes": message.additional_attributes
        });
        with(message.listed(), changes)
    }

    /// One save of a conversation.
    pub fn change(&mut self, id: u64, change: impl FnOnce(&mut Fields)) {
        let old = self.conversation(id).fields.clone();
        let mut new = old.clone();
        change(&mut new);
        new.snoozed_until = new.snoozed_until.filter(|_| new.status == "snoozed");
        if let Some(members) = new.team.filter(|_| new.team != old.team).map(|team| &self.teams[&team]) {
            if matches!(new.assignee, Sender::User(user) if !members.contains(&user)) {
                new.assignee = Sender::Nobody;
            }
            if self.auto_assigns && new.assignee == Sender::Nobody {
                new.assignee = members.first().map_or(Sender::Nobody, |user| Sender::User(*user));
            }
        }
        if new == old {
            return;
        }
        let conversation = self.conversation(id);
        let (before, now) = (columns(&old, conversation.updated_at), Utc::now());
        let changed: Vec<_> = (before.into_iter().zip(columns(&new, now)))
            .filter(|(old, new)| old != new)
            .map(|((name, old), (_, new))| json!({name: {"previous_value": old, "current_value": new}}))
            .collect();
        (conversation.fields, conversation.updated_at) = (new.clone(), now);
        let event = json!({"/event": "conversation_updated", "/changed_attributes": changed});
        self.callbacks.push(with(self.shown(id), event));
        if (&new.status, new.assignee, new.team) != (&old.status, old.assignee, old.team) {
            self.add(id, Message { kind: "activity", ..Message::from(Sender::Nobody, "Conversation was changed") });
        }
    }

    pub fn set_status(&mut self, id: u64, user: u64, status: &str) {
        self.change(id, |fields| fields.status = status.into());
        // The first of the staff is the only administrator.
        if status == "open" && user != STAFF[0] {
            self.change(id, |fields| fields.assignee = Sender::User(user));
        }
    }

    /// An id that no user has unassigns.
    pub fn assign(&mut self, id: u64, user: Option<u64>) -> Sender {
        let user = user.filter(|user| STAFF.contains(user) || [OWN_USER, AGENT_USER].contains(user));
        let assignee = user.map_or(Sender::Nobody, Sender::User);
        self.change(id, |fields| {
            if user.is_some() && fields.assignee == Sender::AgentBot(BOT) && fields.status == "pending" {
                fields.status = "open".into();
            }
            fields.assignee = assignee;
        });
        assignee
    }

    pub fn shown(&self, id: u64) -> Value {
        let Conversation { fields, is_muted, can_reply, created_at, updated_at, .. } = &self.conversations[&id];
        let mut meta = json!({"channel": self.channel, "sender": Sender::Contact.json()});
        if fields.assignee != Sender::Nobody {
            meta["assignee"] = json!({"id": fields.assignee.json()["id"], "name": fields.assignee.json()["name"]});
            meta["assignee_type"] = if let Sender::User(_) = fields.assignee { "User" } else { "AgentBot" }.into();
        }
        if let Some(team) = fields.team {
            meta["team"] = json!({"id": team});
        }
        json!({
            "id": id, "inbox_id": 2, "meta": meta, "status": fields.status, "muted": is_muted, "can_reply": can_reply,
            "snoozed_until": fields.snoozed_until.map(iso), "created_at": created_at.timestamp(),
            "updated_at": updated_at.timestamp_micros() as f64 / 1e6
        })
    }
}

fn columns(fields: &Fields, updated_at: DateTime<Utc>) -> [(&'static str, Value); 7] {
    let (user, bot) = match fields.assignee {
        Sender::User(id) => (Some(id), None),
        Sender::AgentBot(id) => (None, Some(id)),
        _ => (None, None),
    };
    [
        ("status", json!(fields.status)),
        ("snoozed_until", json!(fields.snoozed_until.map(iso))),
        ("assignee_id", json!(user)),
        ("assignee_agent_bot_id", json!(bot)),
        ("team_id", json!(fields.team)),
        ("waiting_since", json!(fields.waiting_since.map(iso))),
        ("updated_at", json!(iso(updated_at))),
    ]
}

fn iso(at: DateTime<Utc>) -> String {
    at.to_rfc3339_opts(SecondsFormat::Millis, true)
}
