//! A Zendesk account: its users and tickets, the rules that every update obeys, and the events that it sends.

use std::collections::{BTreeMap, VecDeque};

use chrono::{DateTime, SecondsFormat, SubsecRound, Utc};
use regex::Regex;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::helpdesks::simulator::PEOPLE;

pub const SYSTEM: i64 = -1;
pub const OWN_USER: i64 = 900;
pub const BOT: i64 = 333;
/// The users of `PEOPLE`.
pub const STAFF: [i64; 2] = [221, 222];
pub const LIGHT_AGENT: i64 = 230;
pub const CUSTOMER: i64 = 555;
/// An end user who is not the requester.
pub const OTHER_END_USER: i64 = 556;
pub const BOT_GROUP: i64 = 2;
pub const DESK_GROUPS: [i64; 2] = [3, 4];
pub const DELETED_GROUP: i64 = 5;

const LARGEST_COMMENT: usize = 64 * 1024;

pub struct User {
    pub name: &'static str,
    pub role: &'static str,
    pub is_light: bool,
    /// The default one first.
    pub groups: Vec<i64>,
}

#[derive(Clone)]
pub struct Ticket {
    pub status: String,
    pub requester: i64,
    pub assignee: Option<i64>,
    pub group: Option<i64>,
    pub tags: Value,
    pub channel: &'static str,
    pub updated_at: DateTime<Utc>,
    /// Oldest first.
    pub audits: Vec<Value>,
}

/// What happens to the next update through the API.
pub enum Trap {
    /// Just before it, a second after the ticket's last change, this user makes this update.
    Overtaken(i64, Value),
    RateLimit,
    LostAnswer,
}

#[derive(Default)]
pub struct Account {
    pub users: BTreeMap<i64, User>,
    pub tickets: BTreeMap<u64, Ticket>,
    /// Not yet posted.
    pub events: Vec<Value>,
    pub last_id: i64,
    pub auto_assigns: bool,
    pub is_down: bool,
    pub loses_next_reply: bool,
    /// Users neither come along with other records nor can be listed.
    pub hides_users: bool,
    /// Text that is blacked out in each new comment, as a card number would be.
    pub redacts: Option<&'static str>,
    pub traps: VecDeque<Trap>,
    /// The method, path and query of each call to the API.
    pub requests: Vec<String>,
    pub me: Option<i64>,
    pub scope: &'static str,
    pub token_life: u64,
    pub tokens_made: usize,
    pub valid_tokens: Vec<String>,
    pub refused_calls: usize,
}

pub fn stamp(at: DateTime<Utc>) -> String {
    at.to_rfc3339_opts(SecondsFormat::Secs, true)
}

pub fn via(channel: &str) -> Value {
    json!({"channel": channel, "source": {"from": {}, "to": {}, "rel": null}})
}

/// Ids are strings in audits' changes and in events, unlike in a ticket.
fn string(id: Option<i64>) -> Value {
    json!(id.map(|id| id.to_string()))
}

fn replace(text: &str, pattern: &str, with: &str) -> String {
    Regex::new(pattern).unwrap().replace_all(text, with).into()
}

/// The text that a browser would show.
fn shown(html: &str) -> String {
    let lines = replace(&replace(html, r"[ \t\r\n]+", " "), r" ?(<br>|</(p|li|h2)>) ?", "\n");
    html_escape::decode_html_entities(replace(&lines, "<[^>]*>", "").trim()).into()
}

impl Ticket {
    pub fn comments(&self) -> impl Iterator<Item = &Value> {
        let events = self.audits.iter().flat_map(|audit| audit["events"].as_array().unwrap());
        events.filter(|event| event["type"] == "Comment")
    }

    fn fields(&self) -> [(&'static str, &'static str, Value); 4] {
        [
            ("status", "status_changed", json!(self.status)),
            ("assignee_id", "agent_assignment_changed", string(self.assignee)),
            ("group_id", "group_assignment_changed", string(self.group)),
            ("tags", "tags_changed", self.tags.clone()),
        ]
    }
}

impl Account {
    pub fn new() -> Self {
        let user = |name, role, groups: &[i64]| User { name, role, is_light: false, groups: groups.into() };
        let users = BTreeMap::from([
            (OWN_USER, user("Connector", "admin", &[BOT_GROUP])),
            (BOT, user("AI Agent", "agent", &[BOT_GROUP])),
            (STAFF[0], user(PEOPLE[0], "agent", &DESK_GROUPS)),
            (STAFF[1], user(PEOPLE[1], "admin", &DESK_GROUPS)),
            (LIGHT_AGENT, User { is_light: true, ..user("Warehouse", "agent", &DESK_GROUPS) }),
            (CUSTOMER, user("Customer", "end-user", &[])),
            (OTHER_END_USER, user("Accounts Payable", "end-user", &[])),
        ]);
        Self { users, me: Some(OWN_USER), scope: "read write", token_life: 1_800, ..Self::default() }
    }

    pub fn ticket(&mut self, number: u64) -> &mut Ticket {
        self.tickets.get_mut(&number).unwrap()
    }

    pub fn user(&mut self, id: i64) -> &mut User {
        self.users.get_mut(&id).unwrap()
    }

    fn is_staff(&self, id: i64) -> bool {
        self.users.get(&id).is_some_and(|user| user.role != "end-user")
    }

    pub fn next_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }

    /// A trigger gives each new ticket to the bot.
    pub fn create(&mut self, requester: i64, channel: &'static str, comment: Value) -> u64 {
        let number = 1_842 + self.tickets.len() as u64;
        let ticket = Ticket {
            status: "open".into(),
            requester,
            assignee: Some(BOT),
            group: Some(BOT_GROUP),
            tags: json!(["vip"]),
            channel,
            updated_at: Utc::now().trunc_subsecs(0),
            audits: Vec::new(),
        };
        self.tickets.insert(number, ticket);
        self.emit(number, requester, "created", json!({}));
        self.update(number, requester, via(channel), &json!({"comment": comment})).unwrap();
        number
    }

    /// `changes` are as in the API. A refusal names the field at fault, and changes nothing.
    pub fn update(&mut self, number: u64, actor: i64, via: Value, changes: &Value) -> Result<(), &'static str> {
        let before = self.tickets[&number].clone();
        let mut ticket = self.changed(&before, actor, changes)?;
        let (mut audited, mut events) = (Vec::new(), Vec::new());
        if let Some(comment) = changes.get("comment") {
            let comment = self.comment(actor, comment);
            let author = comment["author_id"].as_i64().unwrap();
            let name = self.users.get(&author).map_or("System", |user| user.name);
            let author = json!({"id": author.to_string(), "is_staff": self.is_staff(author), "name": name});
            let told = json!({
                "id": comment["id"].to_string(), "body": comment["body"], "html_body": comment["html_body"],
                "is_public": comment["public"], "author": author,
            });
            events.push(("comment_added", json!({"comment": told})));
            audited.push(comment);
        }
        for ((field, event, value), (_, _, previous)) in ticket.fields().into_iter().zip(before.fields()) {
            if value != previous {
                let upper = |value: &Value| value.as_str().map_or(value.clone(), |text| text.to_uppercase().into());
                events.push((event, json!({"current": upper(&value), "previous": upper(&previous)})));
                audited.push(json!({
                    "id": self.next_id(), "type": "Change", "field_name": field,
                    "value": value, "previous_value": previous,
                }));
            }
        }
        if audited.is_empty() {
            return Ok(());
        }
        ticket.updated_at = ticket.updated_at.max(Utc::now().trunc_subsecs(0));
        ticket.audits.push(json!({
            "id": self.next_id(), "ticket_id": number, "created_at": stamp(ticket.updated_at), "author_id": actor,
            "metadata": {"system": {}, "custom": changes.get("metadata").unwrap_or(&json!({}))},
            "via": via, "events": audited,
        }));
        self.tickets.insert(number, ticket);
        for (kind, event) in events {
            self.emit(number, actor, kind, event);
        }
        Ok(())
    }

    /// Zendesk's system rules.
    fn changed(&self, before: &Ticket, actor: i64, changes: &Value) -> Result<Ticket, &'static str> {
        if before.status == "closed" {
            return Err("status");
        }
        let mut ticket = before.clone();
        ticket.status = changes["status"].as_str().unwrap_or(&before.status).into();
        ticket.tags = changes.get("tags").unwrap_or(&before.tags).clone();
        ticket.group = changes["group_id"].as_i64().or(before.group);
        ticket.assignee = changes.get("assignee_id").map_or(before.assignee, Value::as_i64);
        if ticket.group.is_some_and(|group| group != BOT_GROUP && !DESK_GROUPS.contains(&group)) {
            return Err("group_id");
        }
        let author = changes["comment"]["author_id"].as_i64().unwrap_or(actor);
        if changes.get("comment").is_some() && changes["comment"]["public"] != false && author != SYSTEM {
            let is_waiting = matches!(before.status.as_str(), "pending" | "hold" | "solved");
            if is_waiting && !self.is_staff(author) {
                ticket.status = "open".into();
            }
        }
        if let Some(assignee) = ticket.assignee {
            let user = self.users.get(&assignee).filter(|user| !user.is_light).ok_or("assignee")?;
            if !ticket.group.is_some_and(|group| user.groups.contains(&group)) {
                match (changes.get("assignee_id"), changes.get("group_id")) {
                    (Some(_), Some(_)) => return Err("assignee"),
                    (Some(_), None) => ticket.group = Some(*user.groups.first().ok_or("assignee")?),
                    (None, _) => ticket.assignee = None,
                }
            }
        }
        let reaches_a_desk = ticket.group != before.group && ticket.group != Some(BOT_GROUP);
        if self.auto_assigns && reaches_a_desk && ticket.assignee.is_none() {
            ticket.assignee = Some(STAFF[0]);
        }
        if ticket.status == "solved" && ticket.assignee.is_none() {
            if before.status == "solved" || !self.is_staff(actor) {
                return Err("assignee");
            }
            let groups = &self.users[&actor].groups;
            ticket.group = ticket.group.filter(|group| groups.contains(group)).or(groups.first().copied());
            ticket.assignee = Some(actor);
        }
        Ok(ticket)
    }

    fn comment(&mut self, actor: i64, comment: &Value) -> Value {
        let author = comment["author_id"].as_i64().unwrap_or(actor);
        let mut html = match comment["html_body"].as_str() {
            // The sanitiser writes a brace's entity as the brace.
            Some(html) => replace(html, "(?i)&(#123|#x7b|lbrace);", "{"),
            None => html_escape::encode_text(comment["body"].as_str().unwrap()).replace('\n', "<br>"),
        };
        if self.is_staff(author) {
            html = replace(&html, r"\{\{.*?\}\}|\{%.*?%\}", "(filled in)");
        }
        if let Some(secret) = self.redacts {
            html = html.replace(secret, "▇▇▇");
        }
        html.truncate(html.floor_char_boundary(LARGEST_COMMENT));
        let is_light = self.users.get(&author).is_some_and(|user| user.is_light);
        json!({
            "id": self.next_id(), "type": "Comment", "author_id": author, "attachments": [],
            "public": comment["public"] != false && !is_light, "body": shown(&html), "plain_body": shown(&html),
            "html_body": format!(r#"<div class="zd-comment" dir="auto">{html}</div>"#),
        })
    }

    pub fn emit(&mut self, number: u64, actor: i64, kind: &str, event: Value) {
        let ticket = &self.tickets[&number];
        let detail = json!({
            "id": number.to_string(), "actor_id": actor.to_string(), "requester_id": ticket.requester.to_string(),
            "assignee_id": string(ticket.assignee), "group_id": string(ticket.group), "tags": ticket.tags,
            "status": ticket.status.to_uppercase(), "updated_at": stamp(ticket.updated_at),
            "via": {"channel": ticket.channel},
        });
        self.send(number, &format!("ticket.{kind}"), detail, event);
    }

    pub fn send(&mut self, number: u64, kind: &str, detail: Value, event: Value) {
        self.events.push(json!({
            "type": format!("zen:event-type:{kind}"), "id": Uuid::now_v7(), "account_id": 1, "time": Utc::now(),
            "subject": format!("zen:ticket:{number}"), "zendesk_event_version": "2022-11-06",
            "detail": detail, "event": event,
        }));
    }
}
