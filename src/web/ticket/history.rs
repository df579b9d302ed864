//! The collapsible history of a ticket's events.

use std::collections::HashSet;

use maud::{Html, html};

use super::{background, packet};
use crate::{
    domain::{
        event_type::EventType,
        ticket::Resolution,
        view::{EventView, TicketView},
    },
    service::Timeline,
    web::parts::{ticket_path, timestamp},
};

pub fn card(ticket: &TicketView, timeline: &Timeline) -> Html {
    // Show each handoff's packet only once. A transfer event repeats it, and the newest is already at the top of the
    // page.
    let mut shown: HashSet<_> = ticket.handoff.iter().map(|handoff| handoff.id).collect();
    let events = &timeline.events;
    html! {
        details.card #history open[!timeline.is_latest] {
            summary { "History" }
            (earlier_link(ticket, timeline, "history", "Earlier events"))
            ol.history {
                @for (index, event) in events.iter().enumerate() {
                    @let brief = event.data.brief.as_ref();
                    @let earlier = brief.filter(|_| event.data.facts.handoff_id.is_some_and(|id| shown.insert(id)));
                    li {
                        p { (sentence(event, events[..index].last())) "." }
                        small.facts { span { (timestamp(event.at)) } @if let Some(desk) = &event.data.desk { span { (desk) } } }
                        (texts(event))
                        @if let Some(earlier) = earlier {
                            details id={ "handoff-" (event.version) } { summary { "Read this handoff" } (packet::earlier(earlier)) }
                        }
                    }
                }
            }
            (latest_link(ticket, timeline, "history", "Newest events"))
        }
    }
}

pub fn earlier_link(ticket: &TicketView, timeline: &Timeline, anchor: &str, text: &str) -> Html {
    html! {
        @if let Some(cursor) = &timeline.earlier {
            a.button href={ (ticket_path(&ticket.ticket_id)) "?cursor=" (cursor) "#" (anchor) } { (text) }
        }
    }
}

pub fn latest_link(ticket: &TicketView, timeline: &Timeline, anchor: &str, text: &str) -> Html {
    html! { @if !timeline.is_latest { a.button href={ (ticket_path(&ticket.ticket_id)) "#" (anchor) } { (text) } } }
}

fn sentence(event: &EventView, previous: Option<&EventView>) -> Html {
    let (facts, desk) = (&event.data.facts, event.data.desk.as_deref());
    let actor = html! { bdi { (event.actor) } };
    let receiver = receiver(desk, facts.assignee.as_deref());
    let from = html! { @if let Some(desk) = &facts.from_desk { " from " (desk) } };
    // Events from one command have the same timestamp, so a previous event with this timestamp is the cause.
    let cause = previous.filter(|previous| previous.at == event.at).map(|previous| previous.r#type);
    html! {
        @match event.r#type {
            EventType::Opened => { (actor) " opened the ticket" },
            EventType::HandoffCreated if facts.rescued == Some(true) => {
                "Rescued from an agent that did not finish, and sent" (receiver)
            },
            EventType::HandoffCreated if facts.gave_up == Some(true) => { (actor) " gave up, and the ticket went" (receiver) },
            EventType::HandoffCreated => { (actor) " handed the ticket off" (receiver) },
            EventType::HandoffRefused => { "A packet from " (actor) " was refused" },
            EventType::WriteRefused => { "A write from " (actor) " was refused" },
            EventType::CustomerWrote => "The customer wrote",
            EventType::MessageRecorded => {
                bdi { (event.data.text.author.as_ref().unwrap_or(&event.actor)) }
                " wrote a " (facts.kind.map_or("message", <&str>::from))
            },
            EventType::MessageSent => "A reply was delivered",
            EventType::MessageWithdrawn => "A reply was withdrawn",
            EventType::MessageFailed => {
                "A reply was not delivered" @if let Some(reason) = &facts.reason { ": " bdi { (reason) } }
            },
            EventType::DoubleReply => "An agent replied after a person took over",
            EventType::Claimed => @match facts.assignee.as_ref().filter(|name| **name != event.actor) {
                Some(name) => { (actor) " assigned the ticket to " bdi { (name) } },
                None => { (actor) " claimed the ticket" },
            },
            EventType::Transferred if facts.escalated == Some(true) => { "Escalated" (from) (receiver) },
            EventType::Transferred if facts.from_desk == event.data.desk => @match &facts.assignee {
                Some(name) => { (actor) " assigned the ticket to " bdi { (name) } },
                None => { (actor) " left the ticket for anyone to claim" },
            },
            EventType::Transferred => { (actor) " transferred the ticket" (from) (receiver) },
            EventType::Resolved => { (actor) " resolved the ticket" },
            EventType::Reopened => @match cause {
                Some(EventType::CustomerWrote) => "Reopened because the customer wrote",
                Some(EventType::MessageFailed) => "Reopened because a reply was not delivered",
                _ => { (actor) " reopened the ticket" },
            },
            EventType::HandedBack if facts.released == Some(true) => "Released to the agents",
            EventType::HandedBack => {
                (actor) " handed the ticket back to " (facts.to_desk.as_deref().unwrap_or("the agents"))
            },
            EventType::Erased => "The ticket's text was erased",
            EventType::Paused => { (actor) " paused the clock" @if let Some(until) = facts.until { " until " (timestamp(until)) } },
            EventType::Resumed => "The clock started again",
            EventType::AtRisk => "The SLA was at risk",
            EventType::Breached => "The SLA was breached",
            EventType::FeedbackRecorded => {
                (actor)
                @match facts.verdict.usable {
                    Some(true) => " judged the packet usable",
                    Some(false) => " judged the packet not usable",
                    None => " gave feedback",
                }
            },
        }
    }
}

fn receiver(desk: Option<&str>, person: Option<&str>) -> Html {
    html! {
        " to "
        @match person {
            Some(person) => { bdi { (person) } @if let Some(desk) = desk { " at " (desk) } },
            None => (desk.unwrap_or("people")),
        }
    }
}

/// The text that an event carries, such as a note or a comment. Messages are left to the conversation card.
fn texts(event: &EventView) -> Html {
    let text = &event.data.text;
    let brief = event.data.brief.as_ref().filter(|_| event.r#type == EventType::HandoffCreated);
    let asked = brief.and_then(|brief| brief.packet.as_ref()).map(|packet| &packet.next_action);
    let why = brief.and_then(|brief| brief.give_up.as_ref()).map(|give_up| &give_up.detail);
    let refused = text.body.as_ref().filter(|_| event.r#type == EventType::WriteRefused);
    let own = [&text.next_action, &text.note, &text.finish_line, &text.comment].map(Option::as_ref);
    html! {
        @for text in [asked, why, refused].into_iter().chain(own).flatten() { blockquote.text dir="auto" { (text) } }
        @if text.resolution != Resolution::default() { blockquote { (background::resolution(&text.resolution)) } }
    }
}
