//! The cards below the packet: the resolution and the handoff's context. Promises to the customer lead the context, and
//! sourced facts are kept apart from unverified claims.

use maud::{Html, html};

use crate::{
    domain::{
        finding::Warning,
        packet::{Context, Fact},
        ticket::Resolution,
        view::TicketView,
    },
    render::findings::describe_warning,
    web::parts::timestamp,
};

pub fn cards(ticket: &TicketView) -> Html {
    let warnings = ticket.handoff.as_ref().map_or(&[][..], |handoff| &handoff.warnings);
    let outcome = [
        ticket.resolution.as_ref().map(|given| section("Resolution", resolution(given))),
        quote("Hand-back note", ticket.hand_back_note.as_deref()),
    ];
    html! { (card("", &outcome)) (context(&ticket.context, warnings)) }
}

pub fn context(context: &Context, warnings: &[Warning]) -> Html {
    let warnings: Vec<_> = warnings.iter().map(describe_warning).collect();
    let conversation = [
        list("Promised to the customer", &context.promised),
        quote("The customer asked", context.asked.as_deref()),
        quote("Draft (not sent)", context.draft.as_deref()),
    ];
    let known = [facts(&context.facts), list("Decisions", &context.decisions)];
    let doubtful = [
        list("Unverified", &context.unverified),
        list("The agent is unsure", &context.unsure),
        list("Tool errors", &context.tool_errors),
        list("Warnings about the packet", &warnings),
    ];
    html! {
        (card("columns", &conversation))
        div.columns { (card("", &known)) (card("doubtful", &doubtful)) }
    }
}

fn card(class: &str, sections: &[Option<Html>]) -> Html {
    html! {
        @if sections.iter().any(Option::is_some) {
            div class={ "card " (class) } { @for section in sections.iter().flatten() { (section) } }
        }
    }
}

fn section(title: &str, body: Html) -> Html {
    html! { section { h2 { (title) } (body) } }
}

fn list(title: &str, texts: &[String]) -> Option<Html> {
    (!texts.is_empty()).then(|| section(title, html! { ul { @for text in texts { li.text dir="auto" { (text) } } } }))
}

fn quote(title: &str, text: Option<&str>) -> Option<Html> {
    text.map(|text| section(title, html! { blockquote.text dir="auto" { (text) } }))
}

fn facts(facts: &[Fact]) -> Option<Html> {
    let items = html! {
        @for fact in facts {
            li {
                p.text dir="auto" { (fact.claim) }
                small { "Source: " bdi { (fact.source) } @if let Some(at) = fact.at { ", " (timestamp(at.to_utc())) } }
            }
        }
    };
    (!facts.is_empty()).then(|| section("Facts", html! { ul { (items) } }))
}

pub fn resolution(resolution: &Resolution) -> Html {
    html! {
        @if let Some(summary) = &resolution.summary { p.text dir="auto" { (summary) } }
        @if !resolution.actions_taken.is_empty() {
            ul { @for action in &resolution.actions_taken { li.text dir="auto" { (action) } } }
        }
        @if resolution.follow_up_needed == Some(true) { span.pill.warn { "Follow-up needed" } }
    }
}
