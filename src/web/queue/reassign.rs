//! The page that reassigns a colleague's tickets in bulk. Each ticket goes through the ordinary transfer command.

use axum::{
    body::Body,
    extract::{RawQuery, State},
    http::HeaderMap,
    response::{IntoResponse, Redirect, Response},
};
use maud::{Html, html};
use serde_json::json;

use super::{
    rows::title,
    view::{View, WITH_PEOPLE},
};
use crate::{
    domain::{
        desk::{Desk, DeskKind, url_segment},
        input::Field,
        problem::{Code, Problem},
        ticket::Verb,
        view::TicketView,
    },
    http::{extract::App, query::read_page_query},
    service::{Paging, Service},
    web::{
        QUEUE, REASSIGN,
        form::{Form, token_field},
        layout::{ErrorPage, Screen},
        parts::{desk_of, desk_options},
        session::Session,
    },
};

const MAX_TICKETS_PER_MOVE: usize = 100;

/// The result of a submitted form.
#[derive(Default)]
struct Outcome {
    form: Form,
    moved: usize,
    problem: Option<Problem>,
}

fn checkbox_name(index: usize) -> String {
    format!("ticket-{index}")
}

fn chosen(form: &Form) -> impl Iterator<Item = &str> {
    (0..MAX_TICKETS_PER_MOVE).map(|index| form.get(&checkbox_name(index))).filter(|id| !id.is_empty())
}

pub async fn show(State(service): App, session: Session, RawQuery(query): RawQuery) -> Result<Response, ErrorPage> {
    let showing = async {
        let (from, moved) = read_page_query(query.as_deref(), |fields| {
            (fields.optional("from").and_then(Field::name), fields.optional("done").and_then(|field| field.count()))
        })?;
        let outcome = Outcome { moved: moved.unwrap_or_default() as usize, ..Outcome::default() };
        page(&service, &session, from.as_deref().unwrap_or_default(), &outcome).await
    };
    showing.await.map_err(|problem| session.error_page(problem))
}

pub async fn submit(
    State(service): App,
    session: Session,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ErrorPage> {
    let form = Form::read(body).await.map_err(|problem| session.error_page(problem))?;
    form.check_csrf(&headers, Some(&session.token)).map_err(|problem| session.error_page(problem))?;
    let (mut moved, mut problem) = (0, None);
    let ids: Vec<_> = chosen(&form).collect();
    for id in ids {
        match transfer(&service, &session, &form, id).await {
            Ok(()) => moved += 1,
            Err(refusal) => {
                // Stop on a server error, because each remaining ticket would wait just as long and fail too.
                let is_outage = refusal.status >= 500;
                problem = Some(refusal);
                if is_outage {
                    break;
                }
            }
        }
    }
    let from = form.get("from").to_owned();
    if problem.is_none() {
        return Ok(Redirect::to(&format!("{REASSIGN}?from={}&done={moved}", url_segment(&from))).into_response());
    }
    page(&service, &session, &from, &Outcome { form, moved, problem })
        .await
        .map_err(|problem| session.error_page(problem))
}

async fn transfer(service: &Service, session: &Session, form: &Form, id: &str) -> Result<(), Problem> {
    let ticket = service.ticket(&session.caller, id).await?;
    let assignee = ticket.owner.as_ref().and_then(|owner| owner.assignee.as_deref());
    if !WITH_PEOPLE.contains(&ticket.status)
        || !assignee.is_some_and(|name| name.eq_ignore_ascii_case(form.get("from")))
    {
        let detail = "A ticket that was closed or changed hands in the meantime was left where it is.";
        return Err(Problem::new(Code::InvalidState, detail));
    }
    let given = |name: &str| Some(form.get(name).trim().to_owned()).filter(|text| !text.is_empty());
    let body = json!({"desk": given("desk"), "assignee": given("assignee")});
    service.act(&session.caller, id, Verb::Transfer, Ok(body), None).await.map(drop)
}

async fn page(service: &Service, session: &Session, from: &str, outcome: &Outcome) -> Result<Response, Problem> {
    let (caller, paging) = (&session.caller, Paging { limit: MAX_TICKETS_PER_MOVE, cursor: None });
    let desks = service.desks(caller).await?;
    let tickets = match from.is_empty() || from.contains(char::is_control) {
        true => None,
        false => Some(service.tickets(caller, &View::Mine.filter(None, from), &paging).await?),
    };
    let content = html! {
        @if outcome.moved > 0 {
            p.message.good role="status" { "Moved " (outcome.moved) @if outcome.moved == 1 { " ticket." } @else { " tickets." } }
        }
        div.heading {
            h1 { "Move a colleague's tickets" }
            div.filters {
                form action=(REASSIGN) {
                    label { "Colleague" input name="from" value=(from) dir="auto" required; }
                    button { "Show tickets" }
                }
            }
        }
        @match &tickets {
            None => div.card.empty { p.quiet { "Enter a name as the queue shows it, then choose which tickets to move." } },
            Some(tickets) if tickets.data.is_empty() => div.card.empty { h2 { bdi { (from) } " has no open tickets" } },
            Some(tickets) => {
                (choices(session, from, &tickets.data, &desks, outcome))
                @if tickets.has_more { p.hint { "There are more. They appear here once these have moved." } }
            },
        }
        p.pager { a.button href=(QUEUE) { "Back to the queue" } }
    };
    let screen = Screen::new("Move tickets", Some(session), content);
    Ok(Screen { section: QUEUE, problem: outcome.problem.as_ref(), ..screen }.into_response())
}

fn choices(session: &Session, from: &str, tickets: &[TicketView], desks: &[Desk], outcome: &Outcome) -> Html {
    let form = &outcome.form;
    let is_checked = |ticket: &TicketView| outcome.problem.is_none() || chosen(form).any(|id| id == &*ticket.ticket_id);
    let for_people = desks.iter().filter(|desk| desk.kind == DeskKind::Human);
    html! {
        form.card.reassign method="post" action=(REASSIGN) {
            (token_field(&session.token))
            input type="hidden" name="from" value=(from);
            fieldset {
                legend { "Open tickets of " bdi { (from) } }
                @for (index, ticket) in tickets.iter().enumerate() {
                    label.check {
                        input type="checkbox" name=(checkbox_name(index)) value=(ticket.ticket_id) checked[is_checked(ticket)];
                        span {
                            bdi { (title(ticket)) }
                            small.facts { bdi.id { (ticket.ticket_id) } span { (desk_of(ticket).unwrap_or("no desk")) } }
                        }
                    }
                }
            }
            div.columns {
                label { "To person" input name="assignee" value=(form.get("assignee")) dir="auto"; }
                label { "To desk" select name="desk" { (desk_options("Keep each ticket's desk", for_people, Some(form.get("desk")))) } }
            }
            p.hint { "With neither, the tickets go back to their desks' queues, unclaimed." }
            button.primary { "Move tickets" }
        }
    }
}
