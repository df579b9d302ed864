//! The scorecard page, which shows whether people could act on the agents' packets.

mod plot;
mod tables;
pub mod tickets;

use std::collections::BTreeSet;

use axum::{
    extract::{RawQuery, State},
    response::{IntoResponse, Response},
};
use chrono::{NaiveDate, NaiveTime, TimeDelta};
use maud::{Html, html};

use self::plot::Plot;
use super::{
    SCORECARD,
    layout::{ErrorPage, Screen},
    parts::{desk_options, duration, query_parameter},
    session::Session,
};
use crate::{
    domain::{
        desk::Desk,
        problem::Problem,
        score::{Score, Scorecard},
    },
    http::{extract::App, query::read_page_query},
    service::{ScoreFilter, Service},
};

const DEFAULT_DAYS: i64 = 30;

pub async fn show(State(service): App, session: Session, RawQuery(query): RawQuery) -> Result<Response, ErrorPage> {
    page(&service, &session, query.as_deref()).await.map_err(|problem| session.error_page(problem))
}

async fn page(service: &Service, session: &Session, query: Option<&str>) -> Result<Response, Problem> {
    let desks = service.scored_desks(&session.caller).await?;
    let screen = |content| Screen { section: SCORECARD, ..Screen::new("Scorecard", Some(session), content) };
    let mut filter = match read_page_query(query, ScoreFilter::read) {
        Ok(filter) => filter,
        Err(problem) => {
            let period = ["from", "to"].map(|name| query_parameter(query, name).unwrap_or_default());
            return Ok(
                Screen { problem: Some(&problem), ..screen(heading(query, &desks, &[], period)) }.into_response()
            );
        }
    };
    let last = filter.to.map_or(service.now(), |end| end - TimeDelta::microseconds(1)).date_naive();
    let default_start = (last - TimeDelta::days(DEFAULT_DAYS - 1)).and_time(NaiveTime::MIN).and_utc();
    let first = filter.from.get_or_insert(default_start).date_naive();
    let card = service.scorecard(&session.caller, &filter).await?;
    let agents = match filter.agent {
        Some(_) => {
            agents_of(&service.scorecard(&session.caller, &ScoreFilter { agent: None, ..filter.clone() }).await?)
        }
        None => agents_of(&card),
    };
    let content = html! {
        (heading(query, &desks, &agents, [first, last].map(|date| date.to_string())))
        @if card.daily.is_empty() {
            div.card.empty {
                h2 { "Nothing to score in this period" }
                p.quiet { "Figures appear once an agent hands off a ticket. Try a longer period or fewer filters." }
            }
        } @else {
            div.stack { (headlines(&card.total)) (plots(&card, first, last)) (tables::all(&card, &filter)) }
        }
    };
    Ok(screen(content).into_response())
}

fn agents_of(card: &Scorecard) -> Vec<String> {
    card.by_agent.iter().filter_map(|row| row.agent.clone()).collect()
}

fn heading(query: Option<&str>, desks: &[Desk], agents: &[String], [from, to]: [String; 2]) -> Html {
    let (desk, agent) =
        (query_parameter(query, "desk"), query_parameter(query, "agent").filter(|name| !name.is_empty()));
    // The chosen agent stays in the menu, even if it did nothing in this period.
    let agents: BTreeSet<_> = agents.iter().chain(&agent).collect();
    html! {
        div.heading {
            div { h1 { "Scorecard" } p.quiet { "Could people act from the packets? Days are in UTC." } }
            form.filters action=(SCORECARD) {
                label { "Desk" select name="desk" { (desk_options("All desks", desks, desk.as_deref())) } }
                label { "Agent" select name="agent" {
                    option value="" { "All agents" }
                    @for name in agents { option value=(name) selected[Some(name) == agent.as_ref()] { (name) } }
                } }
                label { "From" input type="date" name="from" value=(from); }
                label { "To" input type="date" name="to" value=(to); }
                button { "Show" }
            }
        }
    }
}

/// The percentage of packets judged usable. It never rounds to 0% or 100%, which would hide a rare verdict.
fn usable_share(score: &Score) -> String {
    match (score.usable, score.unusable) {
        (0, 0) => "–".into(),
        (0, _) => "0%".into(),
        (_, 0) => "100%".into(),
        (usable, unusable) => format!("{:.0}%", (100.0 * usable as f64 / (usable + unusable) as f64).clamp(1.0, 99.0)),
    }
}

fn format_wait(seconds: Option<u32>) -> String {
    seconds.map_or("–".into(), |seconds| duration(seconds.into()))
}

fn headlines(total: &Score) -> Html {
    let waits = total.seconds_to_first_action;
    let figures = [
        ("Usable packets", usable_share(total), format!("{} usable, {} not", total.usable, total.unusable)),
        (
            "Handoffs",
            total.handoffs.to_string(),
            format!("{} refused, {} given up", total.packets_refused, total.gave_up),
        ),
        ("Median time to first action", format_wait(waits.p50), format!("90th percentile: {}", format_wait(waits.p90))),
        ("SLA breaches", total.sla_breaches.to_string(), "deadlines that passed".into()),
    ];
    html! {
        dl.headlines {
            @for (name, figure, remark) in figures { div.card { dt { (name) } dd.figure { (figure) } dd.quiet { (remark) } } }
        }
    }
}

fn plots(card: &Scorecard, first: NaiveDate, last: NaiveDate) -> Html {
    let plots = [
        Plot {
            title: "Packets",
            series: &[
                ("Accepted", "calm", |score| score.handoffs),
                ("Refused", "warn", |score| score.packets_refused),
                ("Given up", "bad", |score| score.gave_up),
            ],
        },
        Plot {
            title: "Verdicts",
            series: &[("Usable", "calm", |score| score.usable), ("Not usable", "bad", |score| score.unusable)],
        },
    ];
    html! { div.columns { @for plot in plots { (plot.draw(&card.daily, first, last)) } } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_all_is_100_percent_and_only_none_is_0() {
        for (usable, unusable, shown) in
            [(199, 1, "99%"), (1, 999, "1%"), (200, 0, "100%"), (0, 3, "0%"), (2, 1, "67%")]
        {
            assert_eq!(usable_share(&Score { usable, unusable, ..Score::default() }), shown);
        }
    }
}
