//! Extracts the status and the messages from a conversation's parts, which have the same shape in a read and a
//! callback.

use chrono::Utc;
use serde_json::Value;

use super::has_id;
use crate::{
    domain::{
        DateTime,
        helpdesk::{Author, RemoteMessage, RemoteStatus, plain_text},
    },
    outbound::helpdesk::api::{HelpdeskApi, id_of, items, text},
};

/// How the conversation's JSON reached handoffd.
#[derive(Clone, Copy, PartialEq)]
pub enum Via {
    Read,
    Callback { is_about_reply: bool },
}

/// The conversation's parts, oldest first. Intercom returns only the latest 500, with no further pages.
pub fn all(conversation: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    items(&conversation["conversation_parts"]["conversation_parts"])
}

pub fn status(api: &HelpdeskApi, conversation: &Value) -> Option<RemoteStatus> {
    match text(&conversation["state"]) {
        "open" => Some(RemoteStatus::Open),
        "snoozed" => Some(RemoteStatus::Snoozed { until: time(&conversation["snoozed_until"]) }),
        "closed" => Some(closed_status(api, conversation)),
        _ => None,
    }
}

/// Replays the parts to learn whether a closed conversation was merged or resolved, and whether a person resolved it.
fn closed_status(api: &HelpdeskApi, conversation: &Value) -> RemoteStatus {
    let (mut by_person, mut is_merged, mut we_reopened) = (None, false, false);
    for part in all(conversation) {
        let is_ours = has_id(&part["author"], &api.connector.own_user_id);
        match kind(part) {
            // The connector only undid its own accidental reopening, so the earlier close still counts.
            "close" if is_ours && we_reopened => {}
            "close" => by_person = Some(matches!(author(api, &part["author"]), Some(Author::Person(_)))),
            "merged_secondary_conversation" => is_merged = true,
            "open" => (by_person, is_merged, we_reopened) = (None, false, false),
            other if other.ends_with("_and_reopen") => (is_merged, we_reopened) = (false, is_ours),
            _ => {}
        }
    }
    // Intercom does not say which conversation this one was merged into.
    if is_merged { RemoteStatus::Merged { into: None } } else { RemoteStatus::Resolved { by_person } }
}

/// The opening message, which Intercom keeps in `source` and not in a part. A campaign message is skipped, because it
/// bears a teammate's name although no person wrote it to this customer.
pub fn first_message(api: &HelpdeskApi, ticket: &str, conversation: &Value, via: Via) -> Option<RemoteMessage> {
    let source = &conversation["source"];
    let author = author(api, &source["author"])
        .filter(|author| *author == Author::Customer || source["delivered_as"] == "admin_initiated")?;
    Some(RemoteMessage {
        id: format!("{ticket}:created"),
        at: time(&conversation["created_at"]).unwrap_or_else(Utc::now),
        author,
        is_private: false,
        body: body(source, via),
        relay_id: None,
    })
}

pub fn messages(api: &HelpdeskApi, conversation: &Value, via: Via) -> Vec<RemoteMessage> {
    all(conversation).filter_map(|part| message(api, part, via)).collect()
}

fn message(api: &HelpdeskApi, part: &Value, via: Via) -> Option<RemoteMessage> {
    let author = author(api, &part["author"])?;
    // The prefix also matches types such as `note_and_reopen`.
    let is_private = kind(part).starts_with("note");
    let is_message = if is_private { is_teammate(&part["author"]) } else { is_reply(api, part, via) };
    is_message.then_some(RemoteMessage {
        id: format!("{}:wrote", id_of(&part["id"])?),
        at: time(&part["created_at"]).unwrap_or_else(Utc::now),
        author,
        is_private,
        body: body(part, via),
        relay_id: None,
    })
}

/// Whether a part is a public message. A reply that also assigns, closes or reopens has that action as its `part_type`,
/// instead of `comment`.
fn is_reply(api: &HelpdeskApi, part: &Value, via: Via) -> bool {
    let has_content = !text(&part["body"]).trim().is_empty() || items(&part["attachments"]).next().is_some();
    let author = &part["author"];
    let is_by = |id: &String| has_id(author, id);
    match kind(part) {
        "comment" => true,
        _ if !has_content => false,
        _ if via == (Via::Callback { is_about_reply: true }) => true,
        "open" | "close" | "snoozed" | "unsnoozed" | "quick_reply" => true,
        // A reply assigns the conversation to its own author. Text on an assignment to someone else may be private.
        other if other.contains("assign") => {
            is_customer(author)
                || id_of(&part["assigned_to"]["id"]).iter().chain(&api.connector.settings.reply_as).any(is_by)
        }
        _ => false,
    }
}

/// Whether a part is only a comment or a note, and changes neither the state nor the assignee.
pub fn is_only_text(part: &Value) -> bool {
    matches!(kind(part), "comment" | "note") && part["assigned_to"].is_null()
}

/// Whether a part reopened the conversation as a side effect, as `note_and_unsnooze` and `assign_and_reopen` do.
pub fn reopens_as_side_effect(part: &Value) -> bool {
    kind(part).ends_with("_and_reopen") || kind(part).ends_with("_and_unsnooze")
}

/// Returns `None` for an automated workflow, which writes as a team or as Intercom's bot, Operator.
fn author(api: &HelpdeskApi, user: &Value) -> Option<Author> {
    let id = id_of(&user["id"]);
    match id {
        _ if is_customer(user) => Some(Author::Customer),
        _ if user["from_ai_agent"] == true => Some(Author::Bot),
        Some(id) if is_teammate(user) || !api.is_person(&id) => Some(api.author(&id, &name_or_id(user, &id))),
        _ => None,
    }
}

/// Finds the teammate or bot with this id in the parts. Returns only an entry that is complete enough to save a lookup.
pub fn teammate<'c>(conversation: &'c Value, id: &str) -> Option<&'c Value> {
    let mut mentioned = all(conversation).rev().flat_map(|part| [&part["author"], &part["assigned_to"]]);
    mentioned.find(|user| has_id(user, id) && (is_bot(user) || is_teammate(user) && user["name"].is_string()))
}

/// Whether a user is one of Intercom's bots, Fin or Operator. In the list of teammates, only the email address marks a
/// bot.
pub fn is_bot(user: &Value) -> bool {
    let email = text(&user["email"]);
    user["type"] == "bot"
        || user["from_ai_agent"] == true
        || email.starts_with("operator") && email.ends_with("@intercom.io")
}

fn is_teammate(user: &Value) -> bool {
    user["type"] == "admin" && !is_bot(user)
}

fn is_customer(user: &Value) -> bool {
    matches!(text(&user["type"]), "user" | "lead" | "contact")
}

pub fn name_or_id(teammate: &Value, id: &str) -> String {
    match text(&teammate["name"]).trim() {
        "" => format!("Intercom teammate {id}"),
        name => name.into(),
    }
}

pub fn time(seconds: &Value) -> Option<DateTime> {
    DateTime::from_timestamp_secs(seconds.as_i64()?)
}

fn kind(part: &Value) -> &str {
    text(&part["part_type"])
}

fn body(message: &Value, via: Via) -> String {
    let body = text(&message["body"]);
    match via {
        Via::Read => plain_text(body),
        // Callbacks carry plain text from version 2.15 on.
        Via::Callback { .. } => body.trim().into(),
    }
}
