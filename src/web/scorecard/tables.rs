//! Every figure of the scorecard, as tables.

use std::cmp::Reverse;

use maud::{Html, html};

use super::{format_wait, tickets::link, usable_share};
use crate::{
    domain::score::{Score, Scorecard},
    service::{Figure, ScoreFilter},
    web::parts::humanise,
};

type Column = (&'static str, fn(&Score) -> String);

const COLUMNS: [Column; 10] = [
    ("Handoffs", |score| score.handoffs.to_string()),
    ("Refused", |score| score.packets_refused.to_string()),
    ("Doubts", |score| doubts(score).to_string()),
    ("Given up", |score| score.gave_up.to_string()),
    ("Rescued", |score| score.rescued.to_string()),
    ("Usable", |score| score.usable.to_string()),
    ("Not usable", |score| score.unusable.to_string()),
    ("Usable share", usable_share),
    ("First action", |score| format_wait(score.seconds_to_first_action.p50)),
    ("Breaches", |score| score.sla_breaches.to_string()),
];

fn doubts(score: &Score) -> i64 {
    score.warnings.iter().filter(|(code, _)| code.starts_with("doubtful_")).map(|(_, count)| count).sum()
}

pub fn all(card: &Scorecard, filter: &ScoreFilter) -> Html {
    let total = &card.total;
    let linked = |name: String, figure, extra_filters: &[(&str, &str)]| html! { a href=(link(filter, figure, extra_filters)) { (name) } };
    let faults = total.faults_by_field.iter().flat_map(|(field, codes)| {
        codes.iter().map(move |(code, count)| {
            let name = format!("{field}: {}", humanise(code));
            (linked(name, Figure::PacketsRefused, &[("field", field), ("code", code)]), *count)
        })
    });
    let warnings = total
        .warnings
        .iter()
        .map(|(code, count)| (linked(humanise(code), Figure::Warnings, &[("code", code)]), *count));
    let trouble = [
        ("Clarifying questions", total.clarifying_pings),
        ("False escalations", total.false_escalations),
        ("Missed escalations", total.missed_escalations),
        ("Reopened by a guess", total.reopened_by_guess),
        ("Agent writes refused", total.writes_refused),
        ("Double replies", total.double_replies),
    ];
    let unusable = (linked("Not usable".into(), Figure::Unusable, &[]), total.unusable);
    let trouble = [unusable].into_iter().chain(trouble.map(|(name, count)| (html! { (name) }, count)));
    let desks = card.by_desk.iter().map(|row| (row.desk.clone().unwrap_or("No desk".into()), &row.score));
    let agents = card.by_agent.iter().map(|row| (row.agent.clone().unwrap_or("No agent".into()), &row.score));
    let days = card.daily.iter().rev().map(|row| (row.date.to_string(), &row.score));
    html! {
        div.columns {
            (counts("Why packets were refused", largest_first(faults)))
            (counts("Warnings on accepted packets", largest_first(warnings)))
            (counts("After the handoff", trouble.collect()))
        }
        section.card { h2 { "By desk" } (breakdown("Desk", desks)) }
        section.card { h2 { "By agent" } (breakdown("Agent", agents)) }
        details.card { summary { "By day" } (breakdown("Day", days)) }
    }
}

fn largest_first(rows: impl Iterator<Item = (Html, i64)>) -> Vec<(Html, i64)> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|(_, count)| Reverse(*count));
    rows
}

fn counts(title: &str, rows: Vec<(Html, i64)>) -> Html {
    html! {
        section.card {
            h2 { (title) }
            @if rows.is_empty() { p.quiet { "None in this period." } }
            @else { table { @for (name, count) in rows { tr { th scope="row" { (name) } td { (count) } } } } }
        }
    }
}

fn breakdown<'s>(subject: &str, rows: impl Iterator<Item = (String, &'s Score)>) -> Html {
    html! {
        div.scroll tabindex="0" role="group" aria-label={ "Figures by " (subject) } {
            table {
                thead { tr { th scope="col" { (subject) } @for (name, _) in COLUMNS { th scope="col" { (name) } } } }
                tbody {
                    @for (name, score) in rows {
                        tr { th scope="row" { bdi { (name) } } @for (name, figure) in COLUMNS { td data-label=(name) { (figure(score)) } } }
                    }
                }
            }
        }
    }
}
