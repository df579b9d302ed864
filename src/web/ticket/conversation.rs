//! What the customer, the agents and people wrote, and what became of each relayed reply.

use maud::{Html, html};

use super::history::{earlier_link, latest_link};
use crate::{
    domain::{
        event_type::EventType,
        key::Role,
        ticket::MessageKind,
        view::{EventView, MessageState, TicketView},
    },
    service::Timeline,
    web::parts::timestamp,
};

/// Older messages are collapsed, so that the newest stay near the packet.
const MAX_EXPANDED_MESSAGES: usize = 8;

pub fn card(ticket: &TicketView, timeline: &Timeline) -> Html {
    let messages: Vec<_> = timeline.events.iter().filter_map(|event| message(event, timeline)).collect();
    let (older, newest) = messages.split_at(messages.len().saturating_sub(MAX_EXPANDED_MESSAGES));
    let list = |messages: &[Html]| html! { ol { @for message in messages { (message) } } };
    html! {
        section.card.conversation #conversation aria-labelledby="conversation-title" {
            h2 #conversation-title { "Conversation" }
            (earlier_link(ticket, timeline, "conversation", "Earlier messages"))
            @if !older.is_empty() {
                details #older-messages open[!timeline.is_latest] {
                    summary { (older.len()) @if older.len() == 1 { " older message" } @else { " older messages" } }
                    (list(older))
                }
            }
            @if !newest.is_empty() { (list(newest)) }
            @else if timeline.is_latest && timeline.earlier.is_none() { p.quiet { "No messages to show." } }
            (latest_link(ticket, timeline, "conversation", "Newest messages"))
        }
    }
}

fn message(event: &EventView, timeline: &Timeline) -> Option<Html> {
    let (facts, text) = (&event.data.facts, &event.data.text);
    let author = text.author.as_deref().unwrap_or(&event.actor);
    let (class, author, kind) = match (event.r#type, facts.kind) {
        (EventType::CustomerWrote, _) => ("customer", "Customer", None),
        (EventType::MessageRecorded, Some(MessageKind::Reply)) => ("reply", author, Some("reply")),
        (EventType::MessageRecorded, Some(MessageKind::Draft)) => ("internal", author, Some("draft, not sent")),
        (EventType::MessageRecorded, _) => ("internal", author, Some("internal note")),
        (EventType::DoubleReply, _) => ("reply", "An agent", Some("reply after a person took over")),
        (EventType::HandoffCreated, _) if facts.message_id.is_some() => ("reply", author, Some("handoff notice")),
        _ => return None,
    };
    let state = facts.message_id.and_then(|id| timeline.relayed.get(&id));
    Some(html! {
        li class=(class) {
            small.facts {
                strong { bdi { (author) } @if facts.role == Some(Role::Agent) { " (agent)" } }
                @if let Some(kind) = kind { span { (kind) } }
                span { (timestamp(facts.written_at.unwrap_or(event.at))) }
            }
            @match &text.body {
                Some(body) => p.text dir="auto" { (body) },
                None if event.r#type == EventType::HandoffCreated => p.quiet { "The desk's notice to the customer." },
                None => p.quiet { "The text is not stored here." },
            }
            @if let Some(state) = state { (delivery(event, *state, timeline)) }
            @else if facts.kind == Some(MessageKind::Reply) { small { "Recorded here, not sent by handoffd" } }
        }
    })
}

fn delivery(message: &EventView, state: MessageState, timeline: &Timeline) -> Html {
    let mut all_facts = timeline.events.iter().map(|event| &event.data.facts);
    let latest = all_facts.rfind(|facts| facts.message_id == message.data.facts.message_id);
    let was_tried = latest.is_some_and(|latest| latest.tries > Some(0));
    let (tone, text) = match state {
        MessageState::Queued => ("warn", "Waiting to be sent"),
        MessageState::Sent => ("good", "Sent"),
        MessageState::Withdrawn if was_tried => ("warn", "Withdrawn, but may have arrived"),
        MessageState::Withdrawn => ("", "Withdrawn"),
        MessageState::Failed => ("bad", "Not delivered"),
    };
    html! {
        span class={ "pill " (tone) } { (text) }
        @if let Some(reason) = latest.and_then(|latest| latest.reason.as_ref()) { small.text dir="auto" { (reason) } }
    }
}
