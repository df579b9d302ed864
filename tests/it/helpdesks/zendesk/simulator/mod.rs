//! A simulated Zendesk, in which the bot works on the tickets that are assigned to its user.

pub mod account;
mod api;

use std::sync::{Arc, Mutex, MutexGuard};

use account::{Account, BOT, CUSTOMER, OWN_USER, STAFF, SYSTEM, stamp, via};
use axum::Router;
use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::Utc;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use sha2::Sha256;

use crate::{
    deliveries::listen,
    helpdesks::simulator::{Act, CALLBACK_SECRET, Callback, Queue, Screen, Simulator, TEAMS},
};

pub const CLIENT_SECRET: &str = "the-oauth-client-secret";

#[derive(Clone)]
pub struct Zendesk {
    account: Arc<Mutex<Account>>,
    url: String,
}

pub fn signature(secret: &str, text: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    BASE64_STANDARD.encode(mac.chain_update(text).finalize().into_bytes())
}

pub fn callback(body: &str, timestamp: &str, signature: &str) -> Callback {
    let mut headers = HeaderMap::new();
    headers.insert("content-type", "application/json".parse().unwrap());
    headers.insert("x-zendesk-webhook-signature-timestamp", timestamp.parse().unwrap());
    headers.insert("x-zendesk-webhook-signature", signature.parse().unwrap());
    Callback { headers, body: body.into() }
}

pub fn reply(text: &str) -> Value {
    json!({"comment": {"body": text, "public": true}})
}

pub fn note(text: &str) -> Value {
    json!({"comment": {"body": text, "public": false}})
}

impl Zendesk {
    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap()
    }

    /// An update that Zendesk must accept.
    pub fn update(&self, ticket: u64, actor: i64, changes: Value) {
        self.account().update(ticket, actor, via("web"), &changes).unwrap();
    }

    pub fn merge(&self, source: u64, target: u64, actor: i64, is_public: bool) {
        let from =
            |other: u64| json!({"channel": "web", "source": {"from": {"ticket_id": other}, "to": {}, "rel": "merge"}});
        let comment = |body: String| json!({"body": body, "public": is_public});
        let mut account = self.account();
        let arrival = json!({"comment": comment(format!("Request #{source} is now part of this one."))});
        account.update(target, actor, from(source), &arrival).unwrap();
        let closing = json!({
            "comment": comment("We will go on in your other request.".into()),
            "status": "closed", "tags": ["closed_by_merge", "vip"],
        });
        account.update(source, actor, from(target), &closing).unwrap();
        account.emit(source, actor, "merged", json!({"target_ticket_id": target.to_string()}));
    }

    /// A conversation in messaging, whose messages are no comments.
    pub fn open_chat(&self) -> u64 {
        let start = json!({"body": "Conversation with Customer", "public": false, "author_id": SYSTEM});
        self.account().create(CUSTOMER, "native_messaging", start)
    }

    pub fn chat(&self, ticket: u64, actor: Value, text: &str) {
        let mut account = self.account();
        let message = json!({"id": format!("{:024x}", account.next_id()), "body": text});
        let event = json!({"actor": actor, "conversation_id": format!("{ticket:024x}"), "message": message});
        account.send(ticket, "messaging_ticket.message_added", json!({"id": ticket.to_string()}), event);
    }
}

impl Simulator for Zendesk {
    async fn start() -> Self {
        let zendesk = Self { account: Arc::new(Mutex::new(Account::new())), url: String::new() };
        let url = listen(Router::new().fallback(api::serve).with_state(zendesk.clone())).await;
        Self { url, ..zendesk }
    }

    fn settings(&self) -> Value {
        json!({
            "kind": "zendesk", "url": self.url, "prefix": "hd-", "client_id": "handoffd",
            "client_secret": CLIENT_SECRET, "callback_secret": CALLBACK_SECRET,
            "desks": {"refunds": TEAMS[0], "billing": TEAMS[1]},
            "agent_user_ids": [BOT.to_string()], "reply_as": BOT.to_string(),
        })
    }

    fn open(&self, text: &str) -> u64 {
        self.account().create(CUSTOMER, "email", json!({"body": text}))
    }

    fn act(&self, ticket: u64, act: Act) {
        let mut account = self.account();
        let is_solved = account.ticket(ticket).status == "solved";
        let (actor, changes) = match act {
            Act::CustomerWrites(text) => (CUSTOMER, reply(&text)),
            Act::PersonReplies(person, text) => (STAFF[person], reply(&text)),
            Act::PersonNotes(person, text) => (STAFF[person], note(&text)),
            Act::AgentReplies(text) => (BOT, reply(&text)),
            Act::AgentNotes(text) => (BOT, note(&text)),
            Act::Assign(person) => (STAFF[person], json!({"assignee_id": STAFF[person]})),
            Act::Unassign => (STAFF[0], json!({"assignee_id": null})),
            Act::GiveToBot => {
                (STAFF[0], json!({"assignee_id": BOT, "status": if is_solved { "solved" } else { "open" }}))
            }
            Act::Snooze(person) => (STAFF[person], json!({"status": "pending"})),
            Act::Resolve(person) => (STAFF[person], json!({"status": "solved"})),
            Act::Reopen(person) => (STAFF[person], json!({"status": "open"})),
        };
        _ = account.update(ticket, actor, via("web"), &changes);
    }

    fn take_callbacks(&self) -> Vec<Callback> {
        let now = stamp(Utc::now());
        let signed = |event| callback(&format!("{event}"), &now, &signature(CALLBACK_SECRET, &format!("{now}{event}")));
        self.account().events.drain(..).map(signed).collect()
    }

    fn screen(&self, ticket: u64) -> Screen {
        let account = self.account();
        let ticket = &account.tickets[&ticket];
        let texts = |is_public: bool, authors: &[i64]| {
            let is_theirs = |comment: &&Value| authors.iter().any(|author| comment["author_id"] == *author);
            let comments = ticket.comments().filter(is_theirs).filter(|comment| comment["public"] == is_public);
            // A reader sees no word joiner, and cannot tell one kind of space from another.
            comments.map(|each| each["body"].as_str().unwrap().replace('\u{2060}', "").replace('\u{a0}', " ")).collect()
        };
        Screen {
            queue: match ticket.status.as_str() {
                "solved" | "closed" => Queue::Resolved,
                "pending" | "hold" => Queue::Snoozed,
                _ if ticket.assignee == Some(BOT) => Queue::Bot,
                _ => Queue::People,
            },
            person: ticket.assignee.filter(|id| STAFF.contains(id)).map(|id| account.users[&id].name.into()),
            team: ticket.group.map(|group| group.to_string()),
            notes: texts(false, &[OWN_USER]),
            bot_replies: texts(true, &[OWN_USER, BOT]),
        }
    }

    fn set_auto_assign(&self, is_on: bool) {
        self.account().auto_assigns = is_on;
    }

    fn lose_next_answer(&self) {
        self.account().loses_next_reply = true;
    }

    fn set_down(&self, is_down: bool) {
        self.account().is_down = is_down;
    }

    fn writes(&self) -> usize {
        self.account().requests.iter().filter(|request| request.starts_with("PUT ")).count()
    }
}
