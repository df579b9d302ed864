//! The search box and what it finds.

use axum::response::{IntoResponse, Redirect, Response};
use maud::{Html, html};

use super::rows::rows;
use crate::{
    domain::problem::Problem,
    service::Service,
    web::{QUEUE, layout::Screen, parts::ticket_path, session::Session},
};

const MAX_RESULTS: usize = 50;

pub fn form(text: &str) -> Html {
    html! {
        form.search action=(QUEUE) role="search" {
            input type="search" name="search" value=(text) dir="auto" required
                aria-label="Ticket, evidence or customer" placeholder="Id, evidence or customer";
            button { "Search" }
        }
    }
}

pub async fn page(service: &Service, session: &Session, text: &str) -> Result<Response, Problem> {
    let found = service.search(&session.caller, text, MAX_RESULTS).await?;
    if let [only] = &found[..] {
        return Ok(Redirect::to(&ticket_path(&only.ticket_id)).into_response());
    }
    let content = html! {
        div.heading { h1 { "Search" } div.filters { (form(text)) } }
        @if found.is_empty() {
            div.card.empty {
                h2 { "No ticket matches “" bdi { (text) } "”" }
                p.quiet {
                    "Try a ticket's id or just its number, a whole evidence id such as an order number, "
                    "or the customer's exact reference."
                }
            }
        } @else {
            (rows(&found, service.now()))
            @if found.len() == MAX_RESULTS { p.hint { "Only the first " (MAX_RESULTS) " matches are shown." } }
        }
        p.pager { a.button href=(QUEUE) { "Back to the queue" } }
    };
    Ok(Screen { section: QUEUE, ..Screen::new("Search", Some(session), content) }.into_response())
}
