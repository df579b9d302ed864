//! Formatting helpers and HTML fragments that several pages share.

use chrono::SecondsFormat;
use maud::{Html, html};

use super::QUEUE;
use crate::domain::{
    DateTime,
    desk::{Desk, url_segment},
    ownership::Status,
    view::{SlaState, TicketView},
};

pub fn ticket_path(id: &str) -> String {
    format!("{QUEUE}/tickets/{}", url_segment(id))
}

pub fn query_parameter(query: Option<&str>, name: &str) -> Option<String> {
    url::form_urlencoded::parse(query?.as_bytes()).find_map(|(key, value)| (key == name).then(|| value.into()))
}

/// Turns a code such as `missing_grant` into "missing grant".
pub fn humanise(code: &str) -> String {
    code.replace('_', " ")
}

/// A `<time>` element in UTC. `desk.js` converts it to the reader's time zone.
pub fn timestamp(at: DateTime) -> Html {
    html! { time datetime=(at.to_rfc3339_opts(SecondsFormat::Secs, true)) { (at.format("%-d %b %Y, %H:%M UTC")) } }
}

/// Formats a duration in at most two units, such as "2 h 5 min".
pub fn duration(seconds: u64) -> String {
    match (seconds / 86_400, seconds / 3_600 % 24, seconds / 60 % 60) {
        (0, 0, 0) => format!("{seconds} s"),
        (0, 0, minutes) => format!("{minutes} min"),
        (0, hours, 0) => format!("{hours} h"),
        (0, hours, minutes) => format!("{hours} h {minutes} min"),
        (days, 0, _) => format!("{days} d"),
        (days, hours, _) => format!("{days} d {hours} h"),
    }
}

pub fn time_left(ticket: &TicketView, now: DateTime) -> Html {
    let Some(sla) = &ticket.sla else { return html! { span.pill { "No clock" } } };
    let gap = duration((sla.due_at - now).num_seconds().unsigned_abs());
    let (tone, text) = match (sla.state, sla.breached) {
        (SlaState::Running, true) if sla.due_at <= now => ("bad", format!("{gap} overdue")),
        (SlaState::Running, true) => ("bad", format!("Breached, {gap} left")),
        (SlaState::Running, false) if sla.at_risk => ("warn", format!("At risk, {gap} left")),
        (SlaState::Running, false) => ("calm", format!("{gap} left")),
        (SlaState::Paused, true) => ("bad", "Paused, breached".into()),
        (SlaState::Paused, false) => ("", "Paused".into()),
        (SlaState::Stopped, true) => ("bad", "SLA breached".into()),
        (SlaState::Stopped, false) if ticket.breached_before_reopen => ("bad", "SLA breached earlier".into()),
        (SlaState::Stopped, false) => ("good", "SLA met".into()),
    };
    html! { span class={ "pill " (tone) } { (text) } }
}

pub fn owner_label(ticket: &TicketView) -> Html {
    let assignee = ticket.owner.as_ref().and_then(|owner| owner.assignee.as_deref());
    html! {
        @match (ticket.status, assignee) {
            (Status::WithAgent, _) => "With an agent",
            (Status::Queued, None) => "Unclaimed",
            (Status::Queued, Some(name)) => { "Waiting for " bdi { (name) } },
            (Status::Claimed, Some(name)) if ticket.claim_was_passed => { "Assigned to " bdi { (name) } },
            (Status::Claimed, name) => { "Claimed by " bdi { (name.unwrap_or("a person")) } },
            (Status::Resolved, _) => "Resolved",
        }
    }
}

pub fn desk_of(ticket: &TicketView) -> Option<&str> {
    ticket.owner.as_ref()?.desk.as_deref()
}

/// The options of a desk menu. The first, `none`, sends no desk.
pub fn desk_options<'d>(none: &str, desks: impl IntoIterator<Item = &'d Desk>, chosen: Option<&str>) -> Html {
    html! {
        option value="" { (none) }
        @for desk in desks { option value=(desk.id) selected[chosen == Some(&*desk.id)] { (desk.id) } }
    }
}
