//! The card that shows the packet's four fields, or explains why there is no packet.

use maud::{Html, html};

use super::background::{self, resolution};
use crate::{
    domain::{
        packet::{Brief, Evidence, GiveUpNote, Limits, Packet, RefusedField, RefusedPacket},
        view::TicketView,
    },
    render::findings::describe_fault,
    web::parts::{humanise, timestamp},
};

pub fn card(ticket: &TicketView) -> Html {
    let (packet, handoff) = (ticket.packet.as_ref(), ticket.handoff.as_ref());
    let give_up = handoff.and_then(|handoff| handoff.give_up.as_ref());
    let is_earlier = handoff.is_some_and(|handoff| handoff.earlier_job) && (packet.is_some() || give_up.is_some());
    let now = action_and_finish_line(ticket.next_action.as_deref(), ticket.finish_line.as_deref());
    let no_packet_reason = match handoff {
        _ if ticket.erased => "This ticket's text was erased.",
        Some(_) => "This key may not see the packet.",
        None => "There is no handoff to show for this ticket.",
    };
    html! {
        article.card.brief aria-label="Packet" {
            @if let Some(reopened) = &ticket.reopened {
                section {
                    p.message.warn {
                        "Resolved before, and reopened " (timestamp(reopened.at)) ". Check what was done before you do it again."
                    }
                    @if let Some(given) = &reopened.resolution { (resolution(given)) }
                }
            }
            @if let Some(since) = ticket.unanswered_since {
                p.message.bad {
                    strong { "The customer is waiting for a reply" } " since " (timestamp(since)) ". "
                    a href="#conversation" { "Read what they wrote" }
                }
            }
            @if packet.is_none() || is_earlier { (now) }
            @if is_earlier { p.message.warn { "The handoff below is from an earlier job, which has ended." } }
            @if let Some(packet) = packet {
                (fields(packet))
            } @else if let Some(give_up) = give_up {
                (without_packet(give_up, ticket.next_action.is_some()))
            } @else {
                section { h2 { "No packet" } p { (no_packet_reason) } }
            }
            @if let Some(handoff) = handoff {
                footer.facts {
                    span { "Handed off by " bdi { (handoff.from) } }
                    span { (timestamp(handoff.at)) }
                    @if let Some(reason) = ticket.context.reason { span { (humanise(reason.into())) } }
                    @if let Some(category) = &ticket.context.category { bdi { (category) } }
                    @if let Some(url) = &ticket.context.thread_url { span { (external_link(url, "Thread")) } }
                    @if let Some(url) = &ticket.context.trace_url { span { (external_link(url, "Trace")) } }
                }
            }
        }
    }
}

/// A handoff that a later one has replaced.
pub fn earlier(brief: &Brief) -> Html {
    html! {
        div.brief {
            @if let Some(packet) = &brief.packet { (fields(packet)) }
            @if let Some(give_up) = &brief.give_up { (without_packet(give_up, false)) }
            (background::context(&brief.context, &brief.warnings))
        }
    }
}

fn fields(packet: &Packet) -> Html {
    html! {
        (action_and_finish_line(Some(&packet.next_action), Some(&packet.finish_line)))
        div.columns { (evidence(&packet.evidence_ids)) (limits(&packet.limits)) }
    }
}

/// The refused value gets its own block, because it may be right-to-left text.
fn fault(fault: &RefusedField) -> Html {
    html! {
        (describe_fault(&RefusedField { value: None, ..fault.clone() }))
        @if let Some(value) = &fault.value { blockquote.text dir="auto" { (value) } }
    }
}

fn without_packet(give_up: &GiveUpNote, has_next_action: bool) -> Html {
    let nothing = RefusedPacket::default();
    let refused = give_up.refused.as_deref().unwrap_or(&nothing);
    html! {
        (action_and_finish_line(refused.next_action.as_deref().filter(|_| !has_next_action), None))
        section {
            h2.flag { @if give_up.rescued { "Rescued from the agent" } @else { "The agent gave up and wrote no packet" } }
            p.text dir="auto" { (give_up.detail) }
            @if !refused.faults.is_empty() { ul { @for found in &refused.faults { li { (fault(found)) } } } }
        }
        @if !refused.evidence_ids.is_empty() { (evidence(&refused.evidence_ids)) }
        (limits(&give_up.limits))
    }
}

fn action_and_finish_line(next_action: Option<&str>, finish_line: Option<&str>) -> Html {
    html! {
        @if let Some(text) = next_action { section.next { h2 { "Next action" } p.text dir="auto" { (text) } } }
        @if let Some(text) = finish_line { section { h2 { "Finish line" } p.text dir="auto" { (text) } } }
    }
}

/// `url` is safe in an `href`, because only http and https URLs are ever stored.
fn external_link(url: &str, text: &str) -> Html {
    html! { a.outside href=(url) title=(url) target="_blank" rel="noopener noreferrer" { (text) } }
}

fn evidence(records: &[Evidence]) -> Html {
    let mut records: Vec<_> = records.iter().collect();
    records.sort_by_key(|record| record.missing.is_none());
    html! {
        section {
            h2 { "Evidence" }
            ul.evidence {
                @for record in records {
                    li.miss[record.missing.is_some()] {
                        @if record.missing.is_some() { strong { "Missing" } " " }
                        @if let Some(kind) = &record.kind { bdi { (kind) } " " }
                        @match (&record.url, &record.id) {
                            (Some(url), id) => bdi.id { (external_link(url, id.as_ref().unwrap_or(url))) },
                            (None, Some(id)) => bdi.id { (id) },
                            (None, None) => {},
                        }
                        @for remark in record.missing.iter().chain(&record.note) { small.text dir="auto" { (remark) } }
                    }
                }
            }
        }
    }
}

fn limits(limits: &Limits) -> Html {
    let retries = limits.retries_used.map(|count| count.to_string());
    let rows = [
        ("Forbidden", true, &limits.forbidden[..]),
        ("Grant refused", true, &limits.grants_refused),
        ("Grant given", false, &limits.grants_given),
        ("Already done", false, &limits.already_done),
        ("Spend left", false, limits.spend_left.as_slice()),
        ("Retries used", false, retries.as_slice()),
        ("Notes", false, &limits.notes),
    ];
    html! {
        @if limits.deadline.is_some() || rows.iter().any(|(.., texts)| !texts.is_empty()) {
            section {
                h2 { "Limits" }
                dl {
                    @if let Some(deadline) = limits.deadline { dt { "Deadline" } dd { (timestamp(deadline.to_utc())) } }
                    @for (label, is_ban, texts) in rows {
                        @if !texts.is_empty() { dt.flag[is_ban] { (label) } }
                        @for text in texts { dd.text dir="auto" { (text) } }
                    }
                }
            }
        }
    }
}
