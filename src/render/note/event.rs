//! Builds the note that announces an event.

use super::{Note, Section, format_time, owner, sections};
use crate::domain::{
    event_type::EventType,
    packet::Brief,
    ticket::CustomerMessage,
    view::{EventData, EventView},
};

impl Note {
    /// Includes the packet if the event brings a ticket to a desk. Other events get only a short notice.
    pub fn of_event(event: &EventView, link: &str) -> Self {
        let (facts, text) = (&event.data.facts, &event.data.text);
        let mut body: Vec<_> = text.reopened.iter().map(sections::of_reopened).collect();
        if matches!(event.r#type, EventType::HandoffCreated | EventType::Transferred) {
            body.extend(packet(&event.data));
        }
        let written = facts.written_at.map(|at| CustomerMessage { body: text.body.clone(), at });
        body.extend(written.iter().chain(&text.last_customer_message).map(sections::of_customer_message));
        Self::new(&format!("Ticket {} {}", event.ticket_id, what_happened(event)), &status_line(event), body, link)
    }
}

/// What happened, as a phrase to follow the ticket's id, such as "was claimed".
fn what_happened(event: &EventView) -> String {
    let (actor, facts) = (&event.actor, &event.data.facts);
    let from = facts.from_desk.as_ref().map_or_default(|desk| format!(" from {desk}"));
    let until = facts.until.map_or_default(|until| format!(" until {}", format_time(until)));
    match event.r#type {
        EventType::Opened => format!("was opened by {actor}"),
        EventType::HandoffCreated if facts.rescued == Some(true) => {
            "was rescued from an agent that did not finish it".into()
        }
        EventType::HandoffRefused => format!("had a packet from {actor} refused"),
        EventType::MessageSent => "had a reply delivered".into(),
        EventType::MessageWithdrawn => "had a reply withdrawn".into(),
        EventType::MessageFailed => {
            format!("has a reply that did NOT reach the customer ({})", facts.reason.as_deref().unwrap_or_default())
        }
        EventType::CustomerWrote => "has a new message from the customer".into(),
        EventType::HandoffCreated => format!("was handed off by {actor}"),
        EventType::MessageRecorded => {
            let kind = facts.kind.map_or("message", <&str>::from);
            format!("has a new {kind} from {}", event.data.text.author.as_ref().unwrap_or(actor))
        }
        EventType::WriteRefused => format!("refused a write from {actor}"),
        EventType::Claimed => "was claimed".into(),
        EventType::Transferred if facts.escalated == Some(true) => format!("was escalated{from}"),
        EventType::Transferred => format!("was transferred{from} by {actor}"),
        EventType::Resolved => format!("was resolved by {actor}"),
        EventType::Reopened => "was reopened".into(),
        EventType::HandedBack if facts.released == Some(true) => "was released to the agents".into(),
        EventType::HandedBack => format!("was handed back by {actor}"),
        EventType::Erased => "had its text erased".into(),
        EventType::Paused => format!("is paused{until}"),
        EventType::Resumed => "is no longer paused".into(),
        EventType::AtRisk => "is at risk of breaching its SLA".into(),
        EventType::Breached => "has BREACHED its SLA".into(),
        EventType::FeedbackRecorded => format!("has feedback from {actor}"),
        EventType::DoubleReply => "got an agent's reply after a person took over".into(),
    }
}

fn status_line(event: &EventView) -> Vec<String> {
    let facts = &event.data.facts;
    let owner_sentence = match event.r#type {
        // For a hand-back, `data.desk` is the desk that the ticket left, so use `to_desk`.
        EventType::HandedBack => owner(facts.to_desk.as_deref(), Some("an agent")),
        // For a refused handoff, `data.desk` is the requested desk, which never got the ticket.
        EventType::HandoffRefused => None,
        _ => owner(event.data.desk.as_deref(), facts.assignee.as_deref()),
    };
    let hides_deadline = matches!(event.r#type, EventType::Resolved | EventType::HandedBack | EventType::CustomerWrote);
    let deadline = facts
        .due_at
        .filter(|_| !hides_deadline)
        .map(|due| format!("Due {}{}.", format_time(due), if due < event.at { ", which has passed" } else { "" }));
    owner_sentence.into_iter().chain(deadline).collect()
}

fn packet(data: &EventData) -> Vec<Section> {
    const NO_PACKET_REASON: &str = "This event carries no packet. Open the ticket to see where it stands.";
    let empty = Brief::default();
    let brief = data.brief.as_ref().unwrap_or(&empty);
    let (finish_line, next_action) = (data.text.finish_line.as_deref(), data.text.next_action.as_deref());
    let mut body = match &brief.packet {
        Some(packet) => sections::of_packet(packet),
        None => sections::without_packet(brief.give_up.as_ref(), NO_PACKET_REASON, finish_line, next_action),
    };
    body.extend(sections::of_context(&brief.context, None, &brief.warnings));
    body
}
