//! Parses Zendesk's webhook events. A ticket update sends one event for each thing that it changed, in any order.

use chrono::Utc;
use serde_json::Value;

use super::{
    authors::{Commenter, name_of, user_id},
    is_messaging,
};
use crate::{
    domain::helpdesk::{Author, RemoteMessage},
    outbound::helpdesk::{
        Callback,
        api::{HelpdeskApi, id_of, text},
    },
    render::note::sanitise::WORD_JOINER,
};

/// The actor id of Zendesk's own AI agent in messaging.
const ANSWER_BOT: &str = "zd:answerBot";

pub fn read(api: &HelpdeskApi, body: &Value) -> Option<Callback> {
    let message = match body["type"].as_str()?.strip_prefix("zen:event-type:")? {
        "ticket.comment_added" => Some(comment(api, body)?).filter(|message| !needs_audit(message, body)),
        "messaging_ticket.message_added" => Some(chat_message(api, body)?),
        "ticket.created"
        | "ticket.agent_assignment_changed"
        | "ticket.group_assignment_changed"
        | "ticket.status_changed"
        | "ticket.merged"
        | "ticket.undeleted" => None,
        _ => return None,
    };
    Some(Callback {
        ticket: id_of(&body["detail"]["id"])?,
        is_only_messages: message.is_some(),
        messages: message.into_iter().collect(),
    })
}

/// Whether to leave a comment for the next read, which sees its audit. The event alone does not show that a comment is
/// a chat transcript, or that a trigger or a bot posted it under a person's name.
fn needs_audit(message: &RemoteMessage, body: &Value) -> bool {
    let actor = id_of(&body["detail"]["actor_id"]);
    is_messaging(&body["detail"])
        || matches!(&message.author, Author::Person(person) if actor.is_some_and(|actor| actor != person.id))
}

fn comment(api: &HelpdeskApi, body: &Value) -> Option<RemoteMessage> {
    let comment = &body["event"]["comment"];
    let (user, is_public) = (&comment["author"], comment["is_public"].as_bool()?);
    let id = user_id(&user["id"])?;
    let commenter = Commenter { name: name_of(user, &id), id, is_staff: user["is_staff"].as_bool() };
    let author = commenter.author(api, &body["detail"], is_public)?;
    Some(RemoteMessage { is_private: !is_public, ..message("comment", comment, author, body)? })
}

fn chat_message(api: &HelpdeskApi, body: &Value) -> Option<RemoteMessage> {
    let actor = &body["event"]["actor"];
    let actor_id = id_of(&actor["id"]).unwrap_or_default();
    // An actor's id can have a namespace prefix, such as `zd:`.
    let id = actor_id.rsplit(':').next()?;
    let author = match text(&actor["type"]) {
        "end_user" => Author::Customer,
        "agent" => api.author(id, &name_of(actor, id)),
        "system" if actor_id == ANSWER_BOT || !api.is_person(id) => Author::Bot,
        _ => return None,
    };
    message("message", &body["event"]["message"], author, body)
}

fn message(kind: &str, message: &Value, author: Author, body: &Value) -> Option<RemoteMessage> {
    Some(RemoteMessage {
        id: format!("{kind} {}", id_of(&message["id"])?),
        at: text(&body["time"]).parse().unwrap_or_else(|_| Utc::now()),
        author,
        is_private: false,
        body: text(&message["body"]).replace(WORD_JOINER, ""),
        relay_id: None,
    })
}
