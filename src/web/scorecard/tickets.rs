//! The tickets behind one figure of the scorecard.

use axum::{
    extract::{RawQuery, State},
    response::{IntoResponse, Response},
};
use maud::html;
use url::form_urlencoded::{Serializer, parse};

use crate::{
    domain::{problem::Problem, view::EventView},
    http::{extract::App, query::read_page_query},
    render::findings::{describe_fault, describe_warning},
    service::{Figure, FigureFilter, Paging, ScoreFilter, Service},
    web::{
        SCORECARD, SCORECARD_TICKETS,
        layout::{ErrorPage, Screen},
        parts::{ticket_path, timestamp},
        session::Session,
    },
};

/// The URL of the tickets behind a figure. It keeps the scorecard's filter, and adds `extra_filters`.
pub fn link(filter: &ScoreFilter, figure: Figure, extra_filters: &[(&str, &str)]) -> String {
    let (from, to) = (filter.from.map(|at| at.to_rfc3339()), filter.to.map(|at| at.to_rfc3339()));
    let mut query = Serializer::new(String::new());
    query.append_pair("figure", figure.into()).extend_pairs(extra_filters);
    for (name, value) in [("desk", &filter.desk), ("agent", &filter.agent), ("from", &from), ("to", &to)] {
        query.extend_pairs(value.iter().map(|value| (name, value)));
    }
    format!("{SCORECARD_TICKETS}?{}", query.finish())
}

pub async fn show(State(service): App, session: Session, RawQuery(query): RawQuery) -> Result<Response, ErrorPage> {
    page(&service, &session, query.as_deref()).await.map_err(|problem| session.error_page(problem))
}

async fn page(service: &Service, session: &Session, query: Option<&str>) -> Result<Response, Problem> {
    let (wanted, filter, paging) =
        read_page_query(query, |fields| (FigureFilter::read(fields), ScoreFilter::read(fields), Paging::read(fields)))?;
    let events = service.score_events(&session.caller, &wanted, &filter, &paging).await?;
    let title = match wanted.figure {
        Figure::PacketsRefused => "Refused packets",
        Figure::Warnings => "Packets with warnings",
        Figure::Unusable => "Packets that were not usable",
    };
    let older = events.next_cursor.as_ref().map(|cursor| {
        let kept = parse(query.unwrap_or_default().as_bytes()).filter(|(name, _)| name != "cursor");
        Serializer::new(String::new()).extend_pairs(kept).append_pair("cursor", cursor).finish()
    });
    let content = html! {
        div.heading { div { h1 { (title) } p.quiet { "Newest first. Erased tickets keep no packet." } } }
        div.stack {
            @if events.data.is_empty() { p.card.quiet { "None found here." } }
            @for event in &events.data {
                section.card {
                    h2 { a href=(ticket_path(&event.ticket_id)) { bdi { (&*event.ticket_id) } } }
                    p.quiet { bdi { (event.actor) } ", " (timestamp(event.at)) }
                    @for line in findings(event) { p.text dir="auto" { (line) } }
                }
            }
        }
        @if let Some(query) = older { p.pager { a.button href={ (SCORECARD_TICKETS) "?" (query) } { "Older" } } }
    };
    Ok(Screen { section: SCORECARD, ..Screen::new(title, Some(session), content) }.into_response())
}

fn findings(event: &EventView) -> Vec<String> {
    let mut lines: Vec<_> = event.data.text.comment.iter().cloned().collect();
    if let Some(brief) = &event.data.brief {
        lines.extend(brief.refused.iter().flat_map(|refused| &refused.faults).map(describe_fault));
        lines.extend(brief.warnings.iter().map(describe_warning));
        lines.extend(brief.packet.iter().map(|packet| format!("Next action: {}", packet.next_action)));
    }
    lines
}
