//! Builds the note for a ticket's current state.

use super::{Item, Note, Section, format_time, owner, sections};
use crate::domain::{
    ownership::Status,
    ticket::NoteKind,
    view::{SlaState, SlaView, TicketView},
};

const HOW_TO_HAND_BACK: &str = "The agent is locked out, so this ticket was opened for people again. To give it to the \
                                agent, write a private note that begins with !handback and says what the agent needs to know.";

impl Note {
    /// `link` is the full URL of the ticket's page.
    pub fn of_ticket(ticket: &TicketView, link: &str) -> Self {
        let warnings = ticket.handoff.as_ref().map_or(&[][..], |handoff| &handoff.warnings);
        let last_reply = ticket.last_agent_reply.as_ref().map(|reply| {
            Section::prose("The agent's last reply", Some(format!("{}\n({})", reply.body, format_time(reply.at))))
        });
        let mut body: Vec<_> = ticket.reopened.iter().map(sections::of_reopened).collect();
        let customer = ticket.last_customer_message.iter().map(sections::of_customer_message);
        // A customer's message from after the handoff goes above the packet, because it may overrule the packet.
        let written_at = ticket.last_customer_message.as_ref().map(|message| message.at);
        if written_at > ticket.handoff.as_ref().map(|handoff| handoff.at) {
            body.extend(customer.chain(packet_sections(ticket)));
        } else {
            body.extend(packet_sections(ticket).into_iter().chain(customer));
        }
        body.extend(sections::of_context(&ticket.context, last_reply, warnings));
        body.push(Section::prose("Hand-back note", ticket.hand_back_note.as_ref()));
        body.extend(ticket.resolution.as_ref().map(sections::of_resolution));
        Self::new(&format!("Ticket {}", ticket.ticket_id), &status_line(ticket), body, link)
    }

    pub fn for_helpdesk(kind: NoteKind, ticket: &TicketView, link: &str) -> Self {
        let (what_happened, section) = match kind {
            NoteKind::Packet | NoteKind::Reopened => return Self::of_ticket(ticket, link),
            NoteKind::HandBack => {
                ("is back with the agent", Section::prose("Hand-back note", ticket.hand_back_note.as_ref()))
            }
            NoteKind::HowToHandBack => {
                ("is still with people", Section::prose("To hand it back", Some(HOW_TO_HAND_BACK)))
            }
        };
        Self::new(&format!("Ticket {} {what_happened}", ticket.ticket_id), &[], vec![section], link)
    }
}

fn status_line(ticket: &TicketView) -> Vec<String> {
    let status = match ticket.status {
        Status::WithAgent => "With an agent.",
        Status::Queued => "Queued.",
        Status::Claimed => "Claimed.",
        Status::Resolved => "Resolved.",
    };
    let next_stop = if ticket.human_took_over { "Escalates" } else { "Goes to a person" };
    let sentences = [
        ticket.owner.as_ref().and_then(|held| owner(held.desk.as_deref(), held.assignee.as_deref())),
        Some(status.into()),
        ticket.sla.as_ref().map(deadline),
        ticket.unanswered_since.map(|at| format!("The customer has waited for a reply since {}.", format_time(at))),
        ticket.escalates_at.map(|at| format!("{next_stop} at {}.", format_time(at))),
        ticket
            .handoff
            .as_ref()
            .map(|handoff| format!("Handed off by {} at {}.", handoff.from, format_time(handoff.at))),
    ];
    sentences.into_iter().flatten().collect()
}

fn deadline(sla: &SlaView) -> String {
    let due = format_time(sla.due_at);
    let breach = if sla.breached { ", SLA BREACHED" } else { "" };
    let clock = match (sla.state, sla.paused_until) {
        (SlaState::Running, _) if sla.at_risk && !sla.breached => ", at risk".into(),
        (SlaState::Running, _) => String::new(),
        (SlaState::Paused, Some(until)) => format!(", clock paused until {}", format_time(until)),
        (SlaState::Paused, None) => ", clock paused".into(),
        (SlaState::Stopped, _) => ", clock stopped".into(),
    };
    format!("Due {due}{breach}{clock}.")
}

/// The sections for the packet's four fields, or an explanation of why there is no packet.
fn packet_sections(ticket: &TicketView) -> Vec<Section> {
    let (finish_line, next_action) = (ticket.finish_line.as_deref(), ticket.next_action.as_deref());
    let give_up = ticket.handoff.as_ref().and_then(|handoff| handoff.give_up.as_ref());
    let no_packet_reason = match &ticket.handoff {
        _ if ticket.erased => "This ticket's text was erased.",
        Some(_) => "This key may not see the packet.",
        None => "There is no handoff to show for this ticket.",
    };
    let is_earlier = ticket.handoff.as_ref().is_some_and(|handoff| handoff.earlier_job)
        && (ticket.packet.is_some() || give_up.is_some());
    let mut body = match &ticket.packet {
        Some(packet) => sections::of_packet(packet),
        None if is_earlier => sections::without_packet(give_up, no_packet_reason, None, None),
        None => sections::without_packet(give_up, no_packet_reason, finish_line, next_action),
    };
    if is_earlier {
        let notice = [
            Item::new("The handoff below is from an earlier job, which has ended."),
            Item::labelled("Finish line now", finish_line.unwrap_or_default()),
            Item::labelled("Next action now", next_action.unwrap_or_default()),
        ];
        body.insert(0, Section::list(sections::EARLIER_JOB, notice));
    }
    body
}
