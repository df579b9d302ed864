//! Chatwoot, with a webhook for the events "Message created" and "Conversation updated".

mod account;
mod api;
mod text;

use std::sync::{Arc, Mutex, MutexGuard};

use account::{Account, name_of};
pub use account::{Message, Sender};
pub use api::Trouble;
use axum::Router;
use chrono::{DateTime, Utc};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use sha2::Sha256;

use crate::{
    deliveries::listen,
    helpdesks::simulator::{Act, CALLBACK_SECRET, Callback, Queue, Screen, Simulator, TEAMS},
};

pub const TOKEN: &str = "a-chatwoot-user-token";
pub const OWN_USER: u64 = 5;
pub const AGENT_USER: u64 = 6;
/// The users of `PEOPLE`.
pub const STAFF: [u64; 2] = [7, 8];
/// An agent bot. One of the staff has the same number, as is usual in a small account.
pub const BOT: u64 = 7;

pub struct Chatwoot {
    url: String,
    account: Arc<Mutex<Account>>,
}

impl Chatwoot {
    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap()
    }
}

pub fn signed(secret: &str, at: DateTime<Utc>, body: &Value) -> Callback {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    let signature = mac.chain_update(format!("{}.{body}", at.timestamp())).finalize().into_bytes();
    let mut headers = HeaderMap::new();
    headers.insert("x-chatwoot-timestamp", at.timestamp().into());
    headers.insert("x-chatwoot-signature", format!("sha256={}", hex::encode(signature)).parse().unwrap());
    Callback { headers, body: body.to_string() }
}

impl Simulator for Chatwoot {
    async fn start() -> Self {
        let account = Arc::new(Mutex::new(Account {
            token: TOKEN.into(),
            channel: "Channel::WebWidget",
            teams: TEAMS.iter().map(|team| (team.parse().unwrap(), STAFF.into())).collect(),
            sends_html: true,
            ..Account::default()
        }));
        Self { url: listen(Router::new().fallback(api::serve).with_state(account.clone())).await, account }
    }

    fn settings(&self) -> Value {
        json!({
            "kind": "chatwoot", "url": self.url, "account_id": "1", "token": TOKEN, "prefix": "hd-",
            "desks": {"refunds": TEAMS[0], "billing": TEAMS[1]}, "agent_user_ids": [AGENT_USER.to_string()],
            "reply_as": BOT.to_string(), "callback_secret": CALLBACK_SECRET
        })
    }

    fn open(&self, text: &str) -> u64 {
        self.account().begin(Message::from(Sender::Contact, text))
    }

    fn act(&self, ticket: u64, act: Act) {
        let mut account = self.account();
        let (person, agent) = (|index: usize| Sender::User(STAFF[index]), Sender::User(AGENT_USER));
        match act {
            Act::CustomerWrites(text) => _ = account.add(ticket, Message::from(Sender::Contact, &text)),
            Act::PersonReplies(who, text) => _ = account.add(ticket, Message::from(person(who), &text)),
            Act::PersonNotes(who, text) => _ = account.add(ticket, Message::note(person(who), &text)),
            Act::AgentReplies(text) => _ = account.add(ticket, Message::from(agent, &text)),
            Act::AgentNotes(text) => _ = account.add(ticket, Message::note(agent, &text)),
            Act::Assign(who) => _ = account.assign(ticket, Some(STAFF[who])),
            Act::Unassign => _ = account.assign(ticket, None),
            Act::GiveToBot => account.change(ticket, |fields| {
                (fields.status, fields.assignee) = ("pending".into(), Sender::AgentBot(BOT));
            }),
            Act::Snooze(who) => account.set_status(ticket, STAFF[who], "snoozed"),
            Act::Resolve(who) => account.set_status(ticket, STAFF[who], "resolved"),
            // An open conversation has no button for it.
            Act::Reopen(_) if account.conversation(ticket).fields.status == "open" => {}
            Act::Reopen(who) => account.set_status(ticket, STAFF[who], "open"),
        }
    }

    fn take_callbacks(&self) -> Vec<Callback> {
        self.account().callbacks.drain(..).map(|body| signed(CALLBACK_SECRET, Utc::now(), &body)).collect()
    }

    fn screen(&self, ticket: u64) -> Screen {
        let account = self.account();
        let conversation = &account.conversations[&ticket];
        let person = |sender| match sender {
            Sender::User(id) if STAFF.contains(&id) => Some(name_of(id).to_owned()),
            _ => None,
        };
        let (fields, outgoing) =
            (&conversation.fields, conversation.messages.iter().filter(|it| it.kind == "outgoing"));
        let notes = outgoing.clone().filter(|it| it.is_private && it.sender == Sender::User(OWN_USER));
        let replies = outgoing.filter(|it| !it.is_private && person(it.sender).is_none());
        let is_verbatim = account.channel == "Channel::Api";
        Screen {
            queue: match fields.status.as_str() {
                "resolved" => Queue::Resolved,
                "snoozed" => Queue::Snoozed,
                // Nobody picks up one that a machine has.
                "open" if fields.assignee == Sender::Nobody || person(fields.assignee).is_some() => Queue::People,
                _ => Queue::Bot,
            },
            person: person(fields.assignee),
            team: fields.team.map(|team| team.to_string()),
            notes: notes.map(|note| text::shown(&note.content)).collect(),
            bot_replies: replies
                .map(|it| if is_verbatim { it.content.clone() } else { text::shown(&it.content) })
                .collect(),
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
        self.account().writes
    }
}
