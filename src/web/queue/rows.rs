//! Tickets as the rows of a list.

use maud::{Html, html};

use crate::{
    domain::{DateTime, ownership::Status, packet::Packet, view::TicketView},
    web::parts::{desk_of, humanise, owner_label, ticket_path, time_left, timestamp},
};

pub fn rows(tickets: &[TicketView], now: DateTime) -> Html {
    html! { ol.card.queue { @for ticket in tickets { (row(ticket, now)) } } }
}

fn current_packet(ticket: &TicketView) -> Option<&Packet> {
    ticket.packet.as_ref().filter(|_| ticket.handoff.as_ref().is_some_and(|handoff| !handoff.earlier_job))
}

/// A ticket's title in a list: its next action, or else its finish line.
pub fn title(ticket: &TicketView) -> &str {
    let next_action = ticket.next_action.as_ref().or(current_packet(ticket).map(|packet| &packet.next_action));
    next_action.or(ticket.finish_line.as_ref()).map_or("Open the ticket to see where it stands.", String::as_str)
}

/// When the ticket was resolved, when its pause ends, or else when it is due. A timed pause hides the deadline, which
/// will move when the clock resumes.
fn relevant_time(ticket: &TicketView) -> Html {
    let sla = ticket.sla.as_ref();
    html! {
        @if let Some(at) = ticket.resolved_at.filter(|_| ticket.status == Status::Resolved) {
            small { "resolved " (timestamp(at)) }
        } @else if let Some(until) = sla.and_then(|sla| sla.paused_until) {
            small { "until " (timestamp(until)) }
        } @else if let Some(sla) = sla {
            small { "due " (timestamp(sla.due_at)) }
        }
    }
}

fn row(ticket: &TicketView, now: DateTime) -> Html {
    let handoff = ticket.handoff.as_ref().filter(|handoff| !handoff.earlier_job);
    let has_missing_evidence =
        current_packet(ticket).is_some_and(|packet| packet.evidence_ids.iter().any(|record| record.missing.is_some()));
    html! {
        li { a href=(ticket_path(&ticket.ticket_id)) {
            div.clock {
                (time_left(ticket, now))
                (relevant_time(ticket))
            }
            div.job {
                strong dir="auto" { (title(ticket)) }
                small.facts {
                    @if ticket.unanswered_since.is_some() && ticket.status != Status::Resolved { span.awaited { "Customer waiting" } }
                    bdi.id { (ticket.ticket_id) }
                    @if let Some(reason) = ticket.context.reason { span { (humanise(reason.into())) } }
                    @if has_missing_evidence { span.flag { "evidence missing" } }
                    @if handoff.is_some_and(|handoff| handoff.give_up.is_some()) { span.flag { "the agent gave up" } }
                }
            }
            div.owner { span { (owner_label(ticket)) } small { (desk_of(ticket).unwrap_or("no desk")) } }
        } }
    }
}
