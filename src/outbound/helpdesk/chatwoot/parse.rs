//! Converts Chatwoot's JSON to the types in `domain::helpdesk`. A message has one shape in a list and another in a
//! callback.

use serde_json::Value;

use super::content;
use crate::{
    domain::{
        DateTime,
        helpdesk::{Assignee, Author, Person, RemoteMessage, RemoteState, RemoteStatus},
        target::Connector,
    },
    outbound::helpdesk::{
        Callback,
        api::{id_of, items, text},
    },
};

/// The key in `content_attributes` that holds a relayed reply's id.
pub const RELAY_ID_KEY: &str = "handoffd_message_id";
/// For a person whom Chatwoot does not name.
const UNNAMED: &str = "A person in Chatwoot";
/// Attributes that say nothing about who has a conversation. Most messages change one, so a callback that reports only
/// these is ignored.
const IGNORED_ATTRIBUTES: [&str; 8] = [
    "updated_at",
    "last_activity_at",
    "waiting_since",
    "first_reply_created_at",
    "priority",
    "label_list",
    "cached_label_list",
    "custom_attributes",
];

/// Returns `None` if the conversation's status is not a known one.
pub fn state(connector: &Connector, conversation: &Value) -> Option<RemoteState> {
    let status = match text(&conversation["status"]) {
        "pending" => RemoteStatus::WithBot,
        "open" => RemoteStatus::Open,
        "snoozed" => RemoteStatus::Snoozed { until: time_of(&conversation["snoozed_until"]) },
        // `muted` means that the contact is blocked, so no new message from them reopens the conversation.
        "resolved" if conversation["muted"] == true => RemoteStatus::Closed,
        // Who resolved it is unknown, because Chatwoot says so only in a localised sentence in the timeline.
        "resolved" => RemoteStatus::Resolved { by_person: None },
        _ => return None,
    };
    let meta = &conversation["meta"];
    let is_user = meta["assignee_type"].as_str().is_none_or(|kind| kind == "User");
    let assignee = match id_of(&meta["assignee"]["id"]) {
        None => Assignee::Nobody,
        Some(_) if !is_user => Assignee::Bot { id: None },
        Some(id) => person(connector, &meta["assignee"]).map_or(Assignee::Bot { id: Some(id) }, Assignee::Person),
    };
    Some(RemoteState { status, assignee, team: id_of(&meta["team"]["id"]) })
}

/// The user as a person, or `None` for the connector or an AI agent. `HelpdeskApi::is_person` would be wrong: it
/// excludes the `reply_as` id, but Chatwoot numbers bots and users separately, so a person can share a bot's id.
fn person(connector: &Connector, user: &Value) -> Option<Person> {
    let id = id_of(&user["id"])?;
    let is_machine = id == connector.own_user_id || connector.settings.agent_user_ids.contains(&id);
    (!is_machine).then(|| Person { id, name: first_nonblank_name([&user["name"], &user["email"]]) })
}

fn first_nonblank_name(candidates: [&Value; 2]) -> String {
    candidates.into_iter().map(text).find(|name| !name.trim().is_empty()).unwrap_or(UNNAMED).into()
}

pub fn message(connector: &Connector, message: &Value) -> Option<RemoteMessage> {
    let (author, is_private) = (author(connector, message)?, message["private"] == true);
    let content = text(&message["content"]);
    let rendered = message.get("event").and_then(|_| content::from_html(content));
    let as_typed = || if author == Author::Customer { content.into() } else { content::unescape_markdown(content) };
    Some(RemoteMessage {
        id: format!("message {}", id_of(&message["id"])?),
        at: time_of(&message["created_at"])?,
        body: rendered.unwrap_or_else(as_typed),
        relay_id: text(&message["content_attributes"][RELAY_ID_KEY]).parse().ok().filter(|_| author == Author::Bot),
        author,
        is_private,
    })
}

/// Who wrote a message. Returns `None` if the message must be ignored.
fn author(connector: &Connector, message: &Value) -> Option<Author> {
    let (sender, attributes, additional) =
        (&message["sender"], &message["content_attributes"], &message["additional_attributes"]);
    // Ignore automation rules and campaigns. Ignore deleted messages too, because deletion replaces the text and
    // removes `automation_rule_id`.
    if !attributes["automation_rule_id"].is_null()
        || !additional["campaign_id"].is_null()
        || attributes["deleted"] == true
    {
        return None;
    }
    let (kind, is_private) = (&message["message_type"], message["private"] == true);
    if *kind == "incoming" || *kind == 0 {
        return (!is_private).then_some(Author::Customer);
    }
    // The remaining message types are timeline entries, greetings and surveys.
    if *kind != "outgoing" && *kind != 1 {
        return None;
    }
    if sender["type"] == "user" {
        let is_own = id_of(&sender["id"])? == connector.own_user_id;
        return person(connector, sender).map(Author::Person).or((is_own || !is_private).then_some(Author::Bot));
    }
    if is_private {
        return None;
    }
    // Rich content, such as a card or a menu, comes from a bot.
    let is_typed = message["content_type"].as_str().is_none_or(|kind| matches!(kind, "text" | "sticker"));
    if !sender.is_null() || !is_typed || !attributes[RELAY_ID_KEY].is_null() {
        return Some(Author::Bot);
    }
    // Typed text with no sender comes from a person who replied in Slack, on a paired phone or in the channel's own
    // app.
    let name = first_nonblank_name([&additional["sender_name"], &attributes["external_sender_name"]]);
    Some(Author::Person(Person { id: String::new(), name }))
}

/// Whether the first message came from a campaign, which sends under a person's name. The message list omits
/// `campaign_id`, so look for an outgoing message created together with a widget conversation. Otherwise the customer
/// writes first in the widget.
pub fn is_campaign(conversation: &Value, first: &Value) -> bool {
    let times = time_of(&first["created_at"]).zip(time_of(&conversation["created_at"]));
    conversation["meta"]["channel"] == "Channel::WebWidget"
        && first["message_type"] == 1
        && first["private"] != true
        && times.is_some_and(|(sent, begun)| (sent - begun).num_seconds() <= 1)
}

pub fn callback(connector: &Connector, body: &Value) -> Option<Callback> {
    // Display ids are unique only within an account, so ignore callbacks from other accounts.
    if id_of(&body["account"]["id"]).is_some_and(|account| Some(account) != connector.settings.account_id) {
        return None;
    }
    match text(&body["event"]) {
        // If the message changes the status, Chatwoot sends a separate callback for that.
        "message_created" => Some(Callback {
            ticket: id_of(&body["conversation"]["id"])?,
            messages: vec![message(connector, body)?],
            is_only_messages: true,
        }),
        "conversation_updated" if has_only_ignored_changes(&body["changed_attributes"]) => None,
        "conversation_created" | "conversation_updated" | "conversation_status_changed" => {
            Some(Callback { ticket: id_of(&body["id"])?, messages: Vec::new(), is_only_messages: false })
        }
        _ => None,
    }
}

fn has_only_ignored_changes(changes: &Value) -> bool {
    let mut names = items(changes).filter_map(Value::as_object).flat_map(|change| change.keys()).peekable();
    names.peek().is_some() && names.all(|name| IGNORED_ATTRIBUTES.contains(&name.as_str()))
}

/// Reads a time, which Chatwoot sends as ISO 8601 or as Unix seconds, with or without a fraction.
pub fn time_of(value: &Value) -> Option<DateTime> {
    match value {
        Value::String(text) => text.parse().ok(),
        _ => DateTime::from_timestamp_micros((value.as_f64()? * 1e6).round() as i64),
    }
}
