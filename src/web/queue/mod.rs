//! The queue page: a tab with a count for each view, and one page of the selected view's tickets.

pub mod reassign;
mod rows;
mod search;
mod view;

use axum::{
    extract::{RawQuery, State},
    response::{IntoResponse, Response},
};
use maud::{Html, html};
use strum::VariantArray;

use self::{rows::rows, view::View};
use super::{
    QUEUE, REASSIGN,
    layout::{ErrorPage, Screen},
    parts::desk_options,
    session::Session,
    ticket::FormAction,
};
use crate::{
    domain::{
        DateTime,
        desk::Desk,
        input::{Field, Object},
        problem::Problem,
        view::TicketView,
    },
    http::{extract::App, query::read_page_query},
    service::{Page, Paging, Service},
};

/// A tab's count stops at this number, so that the page costs the same however many tickets there are.
const MAX_TAB_COUNT: usize = 500;

struct Query {
    view: View,
    desk: Option<String>,
    paging: Paging,
    search: Option<String>,
    done: Option<FormAction>,
}

impl Query {
    fn read(fields: &mut Object<'_>) -> Self {
        Self {
            view: fields.optional("view").and_then(Field::choice).unwrap_or_default(),
            desk: fields.optional("desk").and_then(Field::name),
            paging: Paging::read(fields),
            search: fields.optional("search").and_then(|field| field.as_str().map(String::from)),
            done: fields.optional("done").and_then(Field::choice),
        }
    }

    fn link(&self, view: View, cursor: Option<&str>) -> String {
        let pairs = [("view", Some(view.into())), ("desk", self.desk.as_deref()), ("cursor", cursor)];
        let given = pairs.into_iter().filter_map(|(name, value)| Some((name, value?)));
        format!("{QUEUE}?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
    }
}

pub async fn show(State(service): App, session: Session, RawQuery(query): RawQuery) -> Result<Response, ErrorPage> {
    page(&service, &session, query.as_deref()).await.map_err(|problem| session.error_page(problem))
}

async fn page(service: &Service, session: &Session, query: Option<&str>) -> Result<Response, Problem> {
    let query = read_page_query(query, Query::read)?;
    if let Some(text) = &query.search {
        return search::page(service, session, text).await;
    }
    let filter = |view: View| view.filter(query.desk.as_deref(), &session.caller.name);
    let tickets = service.tickets(&session.caller, &filter(query.view), &query.paging).await?;
    let mut counts = Vec::new();
    for &view in View::VARIANTS {
        counts.push((view, service.count_queue(&session.caller, &filter(view), MAX_TAB_COUNT + 1).await?));
    }
    let desks = service.desks(&session.caller).await?;
    let content = html! {
        div.heading {
            div { h1 { "Queue" } p.quiet { (query.view.order().caption) } }
            (filters(&query, &desks))
        }
        div #tickets data-refresh-seconds="5" {
            (tabs(&query, &counts))
            (list(&query, &tickets, desks.is_empty(), service.now()))
        }
    };
    let notice = query.done.map(FormAction::confirmation);
    Ok(Screen { section: QUEUE, notice, ..Screen::new("Queue", Some(session), content) }.into_response())
}

fn tabs(query: &Query, counts: &[(View, usize)]) -> Html {
    html! {
        nav.tabs aria-label="Views" {
            @for &(view, count) in counts {
                a href=(query.link(view, None)) aria-current=[(view == query.view).then_some("true")] {
                    (view.labels().tab) " "
                    span.count { (count.min(MAX_TAB_COUNT)) @if count > MAX_TAB_COUNT { "+" } }
                }
            }
            a.aside href=(REASSIGN) { "Move a colleague's tickets" }
        }
    }
}

fn filters(query: &Query, desks: &[Desk]) -> Html {
    html! {
        div.filters {
            form action=(QUEUE) {
                input type="hidden" name="view" value=(<&str>::from(query.view));
                select name="desk" aria-label="Desk" { (desk_options("All desks", desks, query.desk.as_deref())) }
                button { "Filter" }
            }
            (search::form(""))
        }
    }
}

fn list(query: &Query, tickets: &Page<TicketView>, has_no_desks: bool, now: DateTime) -> Html {
    html! {
        @if !tickets.data.is_empty() {
            (rows(&tickets.data, now))
        } @else if tickets.has_more {
            div.card.empty {
                h2 { "No match so far" }
                p.quiet { "The search continues on the next page." }
            }
        } @else if has_no_desks {
            div.card.empty {
                h2 { "No desks yet" }
                p.quiet { "An admin registers one with " code { "PUT /v1/desks/{desk}" } ". Agents can then hand tickets to it." }
            }
        } @else {
            div.card.empty {
                h2 { @if query.paging.cursor.is_some() { "No more tickets" } @else { (query.view.labels().when_empty) } }
                p.quiet { "Tickets appear here as they arrive." }
            }
        }
        p.pager {
            @if query.paging.cursor.is_some() { a.button href=(query.link(query.view, None)) { (query.view.order().first) } }
            @if let Some(cursor) = &tickets.next_cursor {
                a.button href=(query.link(query.view, Some(cursor))) { (query.view.order().next) }
            }
        }
    }
}
