//! A stacked bar chart over time, as SVG. Widths are percentages, so the chart fits any screen and its text keeps its
//! size.

use chrono::{NaiveDate, TimeDelta};
use maud::{Html, html};

use crate::domain::score::{DayScore, Score};

/// More bars than this would be thinner than a phone can show. The table has every day.
const MAX_BARS: i64 = 92;
const HEIGHT: f64 = 190.0;
const BASELINE: f64 = 166.0;
const MAX_BAR_HEIGHT: f64 = 146.0;
/// The percentage of the width that is reserved for the y-axis labels.
const GUTTER: f64 = 7.0;

/// A series' name, the CSS class of its colour, and the function that gives its value for a day.
type Series = (&'static str, &'static str, fn(&Score) -> i64);

pub struct Plot<'a> {
    pub title: &'static str,
    pub series: &'a [Series],
}

/// The top of the y-axis: the smallest round, even number that is at least `peak`. It is even so that the middle
/// gridline is a whole number.
fn scale_top(peak: i64) -> i64 {
    let magnitude = 10_i64.pow(peak.max(1).ilog10());
    [2, 4, 6, 8].map(|step| step * magnitude).into_iter().find(|top| *top >= peak).unwrap_or(10 * magnitude)
}

impl Plot<'_> {
    pub fn draw(&self, daily: &[DayScore], first: NaiveDate, last: NaiveDate) -> Html {
        // A long period is trimmed to the first and last days with data. If it is still too long, each bar sums several
        // days.
        let is_long = (last - first).num_days() >= MAX_BARS;
        let (first, last) = match (daily.first(), daily.last()) {
            (Some(oldest), Some(newest)) if is_long => (oldest.date, newest.date),
            _ => (first.min(last), last),
        };
        let days_per_bar = (last - first).num_days() / MAX_BARS + 1;
        let bar_index = |date: NaiveDate| (date - first).num_days() / days_per_bar;
        let sums = |days: &[DayScore]| {
            let sum = |(.., figure): &Series| days.iter().map(|day| figure(&day.score)).sum();
            (bar_index(days[0].date), self.series.iter().map(sum).collect::<Vec<i64>>())
        };
        let bars = daily.chunk_by(|a, b| bar_index(a.date) == bar_index(b.date)).map(sums);
        let bars: Vec<_> = bars.filter(|(at, _)| (0..=bar_index(last)).contains(at)).collect();
        let top = scale_top(bars.iter().map(|(_, counts)| counts.iter().sum()).max().unwrap_or_default());
        let slot = (100.0 - GUTTER) / (bar_index(last) + 1) as f64;
        let title = match days_per_bar {
            1 => format!("{} a day", self.title),
            days => format!("{} every {days} days", self.title),
        };
        html! {
            figure.card {
                figcaption {
                    h2 { (title) }
                    ul.legend { @for (name, tone, _) in self.series { li class=(tone) { (name) } } }
                }
                svg.plot width="100%" height=(HEIGHT) role="img" aria-label={ (title) ". The table By day has the figures." } {
                    @for mark in [0, top / 2, top] {
                        line x1="0" x2="100%" y1=(y_of(mark, top)) y2=(y_of(mark, top)) {}
                        text x="0" y=(y_of(mark, top) - 5.0) { (mark) }
                    }
                    @for (at, counts) in &bars {
                        (self.bar(first + TimeDelta::days(at * days_per_bar), counts, GUTTER + slot * *at as f64, slot, top))
                    }
                    text x={ (GUTTER) "%" } y=(HEIGHT - 4.0) { (first.format("%-d %b %Y")) }
                    text x="100%" y=(HEIGHT - 4.0) text-anchor="end" { (last.format("%-d %b %Y")) }
                }
            }
        }
    }

    fn bar(&self, date: NaiveDate, counts: &[i64], left: f64, slot: f64, top: i64) -> Html {
        let pieces = self.series.iter().zip(counts).scan(0, |stacked, ((name, tone, _), &count)| {
            *stacked += count;
            Some((name, tone, count, y_of(*stacked, top)))
        });
        html! {
            @for (name, tone, count, y) in pieces.filter(|(_, _, count, _)| *count > 0) {
                rect class=(tone) x=(format!("{:.2}%", left + slot * 0.15)) width=(format!("{:.2}%", slot * 0.7))
                    y=(format!("{y:.1}")) height=(format!("{:.1}", BASELINE - y_of(count, top))) {
                    title { (date.format("%-d %b")) ", " (name) ": " (count) }
                }
            }
        }
    }
}

fn y_of(count: i64, top: i64) -> f64 {
    BASELINE - MAX_BAR_HEIGHT * count as f64 / top as f64
}
