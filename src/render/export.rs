//! Tickets as CSV, a row for each.

use chrono::SecondsFormat;

use super::scorecard::escape_formulas;
use crate::domain::{DateTime, view::TicketView};

type Cell = fn(&TicketView) -> Option<String>;

const COLUMNS: [(&str, Cell); 15] = [
    ("ticket_id", |ticket| Some(ticket.ticket_id.to_string())),
    ("status", |ticket| Some(<&str>::from(ticket.status).into())),
    ("desk", |ticket| Some(ticket.owner.as_ref()?.desk.as_ref()?.to_string())),
    ("assignee", |ticket| ticket.owner.as_ref()?.assignee.clone()),
    ("customer", |ticket| ticket.customer.clone()),
    ("agent", |ticket| Some(ticket.handoff.as_ref()?.from.clone())),
    ("opened_at", |ticket| ticket.opened_at.map(time)),
    ("handed_off_at", |ticket| Some(time(ticket.handoff.as_ref()?.at))),
    ("due_at", |ticket| Some(time(ticket.sla.as_ref()?.due_at))),
    ("breached", |ticket| Some(ticket.sla.as_ref()?.breached.to_string())),
    ("resolved_at", |ticket| ticket.resolved_at.map(time)),
    ("finish_line", |ticket| {
        ticket.packet.as_ref().map(|packet| &packet.finish_line).or(ticket.finish_line.as_ref()).cloned()
    }),
    ("next_action", |ticket| {
        ticket.next_action.as_ref().or(ticket.packet.as_ref().map(|packet| &packet.next_action)).cloned()
    }),
    ("evidence_ids", |ticket| {
        let ids: Vec<_> = ticket.packet.as_ref()?.evidence_ids.iter().filter_map(|item| item.id.as_deref()).collect();
        Some(ids.join("; "))
    }),
    ("erased", |ticket| Some(ticket.erased.to_string())),
];

fn time(at: DateTime) -> String {
    at.to_rfc3339_opts(SecondsFormat::Secs, true)
}

pub fn header() -> Vec<u8> {
    write([COLUMNS.map(|(name, _)| name.to_owned())])
}

pub fn rows(tickets: &[TicketView]) -> Vec<u8> {
    // Line breaks become spaces. A spreadsheet that splits on semicolons ignores the CSV quotes, so the text after a
    // line break would start a new cell and could run as a formula.
    let safe = |text: String| escape_formulas(&text.replace(char::is_control, " "));
    write(tickets.iter().map(|ticket| COLUMNS.map(|(_, cell)| cell(ticket).map_or_default(safe))))
}

fn write(records: impl IntoIterator<Item = [String; COLUMNS.len()]>) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for record in records {
        writer.write_record(record).expect("rows are of one length, in memory");
    }
    writer.into_inner().expect("memory takes any bytes")
}
