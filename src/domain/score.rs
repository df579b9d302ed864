//! The scorecard's types, and how they are built from sums of tallies.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde::Serialize;
use utoipa::ToSchema;

use super::ticket::Metric;

#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Scorecard {
    #[serde(flatten)]
    pub total: Score,
    pub by_desk: Vec<DeskScore>,
    pub by_agent: Vec<AgentScore>,
    /// The UTC days on which anything counted, oldest first.
    pub daily: Vec<DayScore>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct DeskScore {
    /// Null for tickets that were at no desk.
    pub desk: Option<String>,
    #[serde(flatten)]
    pub score: Score,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct AgentScore {
    /// The name of the agent's key, or null if no agent was involved.
    pub agent: Option<String>,
    #[serde(flatten)]
    pub score: Score,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct DayScore {
    pub date: NaiveDate,
    #[serde(flatten)]
    pub score: Score,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Score {
    /// Accepted packets.
    pub handoffs: i64,
    pub gave_up: i64,
    /// The give-ups that handoffd made for an agent.
    pub rescued: i64,
    pub packets_refused: i64,
    /// The faults of refused packets, by code.
    pub faults: BTreeMap<String, i64>,
    /// The same faults by field, then by code.
    pub faults_by_field: BTreeMap<String, BTreeMap<String, i64>>,
    /// The warnings of stored handoffs, by code.
    pub warnings: BTreeMap<String, i64>,
    pub usable: i64,
    pub unusable: i64,
    pub clarifying_pings: i64,
    pub false_escalations: i64,
    pub missed_escalations: i64,
    pub reopened_by_guess: i64,
    pub sla_breaches: i64,
    pub writes_refused: i64,
    pub double_replies: i64,
    pub seconds_to_first_action: Percentiles,
}

/// Exact, by nearest rank. Null while nobody has acted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Percentiles {
    pub p50: Option<u32>,
    pub p90: Option<u32>,
}

impl Percentiles {
    fn of(values: &mut [u32]) -> Self {
        let count = values.len();
        let mut at = |percent: usize| {
            let index = (count * percent).div_ceil(100).checked_sub(1)?;
            Some(*values.select_nth_unstable(index).1)
        };
        Self { p50: at(50), p90: at(90) }
    }
}

/// The sum of the tallies with one metric and label in one group. Each tally is summed twice: once by desk and agent,
/// and once by day.
pub struct Sum {
    pub group: Group,
    pub metric: Metric,
    pub label: String,
    pub count: i64,
    /// For `Metric::FirstAction`, how many seconds each first action took.
    pub seconds: Vec<u32>,
}

pub enum Group {
    DeskAndAgent(Option<String>, Option<String>),
    Day(NaiveDate),
}

impl FromIterator<Sum> for Scorecard {
    fn from_iter<I: IntoIterator<Item = Sum>>(sums: I) -> Self {
        let mut total = Counter::default();
        let (mut desks, mut agents, mut days) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        // A verdict that was later changed sums to zero, and must not add an empty row.
        for sum in sums.into_iter().filter(|sum| sum.count != 0) {
            match &sum.group {
                Group::DeskAndAgent(desk, agent) => {
                    total.add(&sum);
                    Counter::add(desks.entry(desk.clone()).or_default(), &sum);
                    Counter::add(agents.entry(agent.clone()).or_default(), &sum);
                }
                Group::Day(date) => Counter::add(days.entry(*date).or_default(), &sum),
            }
        }
        Self {
            total: total.finish(),
            by_desk: desks.into_iter().map(|(desk, counter)| DeskScore { desk, score: counter.finish() }).collect(),
            by_agent: agents
                .into_iter()
                .map(|(agent, counter)| AgentScore { agent, score: counter.finish() })
                .collect(),
            daily: days.into_iter().map(|(date, counter)| DayScore { date, score: counter.finish() }).collect(),
        }
    }
}

#[derive(Default)]
struct Counter {
    score: Score,
    seconds: Vec<u32>,
}

impl Counter {
    fn add(&mut self, sum: &Sum) {
        let score = &mut self.score;
        let figure = match sum.metric {
            Metric::Handoffs => &mut score.handoffs,
            Metric::GaveUp => &mut score.gave_up,
            Metric::Rescued => &mut score.rescued,
            Metric::PacketsRefused => &mut score.packets_refused,
            Metric::Fault => {
                let (code, field) = sum.label.split_once(' ').unwrap_or((&sum.label, ""));
                let field = if field.is_empty() { "body" } else { field };
                *score.faults_by_field.entry(field.into()).or_default().entry(code.into()).or_default() += sum.count;
                score.faults.entry(code.into()).or_default()
            }
            Metric::Warning => score.warnings.entry(sum.label.clone()).or_default(),
            Metric::Usable => &mut score.usable,
            Metric::Unusable => &mut score.unusable,
            Metric::ClarifyingPings => &mut score.clarifying_pings,
            Metric::FalseEscalations => &mut score.false_escalations,
            Metric::MissedEscalations => &mut score.missed_escalations,
            Metric::ReopenedByGuess => &mut score.reopened_by_guess,
            Metric::SlaBreaches => &mut score.sla_breaches,
            Metric::WritesRefused => &mut score.writes_refused,
            Metric::DoubleReplies => &mut score.double_replies,
            Metric::FirstAction => return self.seconds.extend_from_slice(&sum.seconds),
        };
        *figure += sum.count;
    }

    fn finish(mut self) -> Score {
        Score { seconds_to_first_action: Percentiles::of(&mut self.seconds), ..self.score }
    }
}
