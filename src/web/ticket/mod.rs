//! The ticket page: the packet, its context, the conversation, and the controls that act on the ticket.

mod actions;
mod background;
mod command;
mod conversation;
mod history;
mod packet;
mod submit;

use axum::{
    extract::{RawQuery, State},
    response::{IntoResponse, Response},
};
use maud::{Html, html};

use self::actions::Actions;
pub use self::{command::FormAction, submit::act};
use super::{
    form::Form,
    layout::{ErrorPage, Screen},
    parts::{desk_of, owner_label, query_parameter, time_left, timestamp},
    session::Session,
};
use crate::{
    domain::{DateTime, problem::Problem, view::TicketView},
    http::extract::{App, Id},
    service::{Paging, Service},
};

const EVENTS_PER_PAGE: usize = 100;

/// A submitted form that is shown again, with its confirmation or error.
#[derive(Default)]
struct Submission {
    form: Form,
    notice: Option<&'static str>,
    problem: Option<Problem>,
}

pub async fn show(
    State(service): App,
    session: Session,
    id: Result<Id, Problem>,
    RawQuery(query): RawQuery,
) -> Result<Response, ErrorPage> {
    let showing = async { page(&service, &session, &id?.0, query.as_deref(), &Submission::default()).await };
    showing.await.map_err(|problem| session.error_page(problem))
}

async fn page(
    service: &Service,
    session: &Session,
    id: &str,
    query: Option<&str>,
    submission: &Submission,
) -> Result<Response, Problem> {
    let caller = &session.caller;
    let paging = Paging { limit: EVENTS_PER_PAGE, cursor: query_parameter(query, "cursor") };
    let (ticket, events, choices) = tokio::try_join!(
        service.ticket(caller, id),
        service.timeline(caller, id, &paging),
        service.choices(caller, id)
    )?;
    let actions = Actions { ticket: &ticket, choices: &choices, session, submission };
    let content = html! {
        div.heading {
            div { h1 { bdi { (ticket.ticket_id) } } (status_line(&ticket, service.now())) }
            (actions.buttons())
        }
        div.ticket {
            (packet::card(&ticket))
            aside aria-label="Actions" { (actions.verdict()) (actions.forms()) }
            div.background {
                (background::cards(&ticket))
                (conversation::card(&ticket, &events))
                (actions.composer(&events.events))
                (history::card(&ticket, &events))
            }
        }
    };
    let notice = query_parameter(query, "done").and_then(|done| done.parse().ok()).map(FormAction::confirmation);
    let screen = Screen::new(&ticket.ticket_id, Some(session), actions.form(content));
    Ok(Screen { notice: submission.notice.or(notice), problem: submission.problem.as_ref(), ..screen }.into_response())
}

fn status_line(ticket: &TicketView, now: DateTime) -> Html {
    html! {
        p.standing #standing {
            (time_left(ticket, now))
            span.facts {
                strong { (owner_label(ticket)) }
                @if let Some(desk) = desk_of(ticket) { span { (desk) } }
                @if let Some(sla) = &ticket.sla {
                    @match sla.paused_until {
                        Some(until) => span { "paused until " (timestamp(until)) },
                        None => span { "due " (timestamp(sla.due_at)) },
                    }
                }
                @if let Some(at) = ticket.escalates_at {
                    span { @if ticket.human_took_over { "escalates " } @else { "goes to a person " } (timestamp(at)) }
                }
            }
        }
    }
}
