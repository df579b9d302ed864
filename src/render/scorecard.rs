//! The scorecard as CSV: a row for the total and for each desk, agent and day.

use std::collections::BTreeMap;

use crate::domain::score::{Score, Scorecard};

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn csv(scorecard: &Scorecard) -> Vec<u8> {
    let name = |name: &Option<String>| name.clone().unwrap_or_default();
    let rows = std::iter::once(("total", String::new(), &scorecard.total))
        .chain(scorecard.by_desk.iter().map(|row| ("desk", name(&row.desk), &row.score)))
        .chain(scorecard.by_agent.iter().map(|row| ("agent", name(&row.agent), &row.score)))
        .chain(scorecard.daily.iter().map(|row| ("day", row.date.to_string(), &row.score)));
    // Take the fault and warning columns from the total, which has every code that any row has.
    let code_columns: Vec<_> = counts_by_code(&scorecard.total).into_keys().collect();

    let mut writer = csv::Writer::from_writer(Vec::new());
    let mut write = |record: Vec<String>| writer.write_record(record).expect("rows are of one length, in memory");
    let header = ["group", "name"].into_iter().chain(figures(&scorecard.total).map(|(column, _)| column));
    write(header.chain(code_columns.iter().map(String::as_str)).map(escape_formulas).collect());
    for (group, name, score) in rows {
        let counts = counts_by_code(score);
        let coded = code_columns.iter().map(|column| Some(counts.get(column).copied().unwrap_or_default()));
        let numbers = figures(score).into_iter().map(|(_, figure)| figure).chain(coded);
        let cells = numbers.map(|number| number.map_or_default(|number| number.to_string()));
        write([group.into(), escape_formulas(&name)].into_iter().chain(cells).collect());
    }
    writer.into_inner().expect("memory takes any bytes")
}

fn figures(score: &Score) -> [(&'static str, Option<i64>); 15] {
    [
        ("handoffs", Some(score.handoffs)),
        ("gave_up", Some(score.gave_up)),
        ("packets_refused", Some(score.packets_refused)),
        ("usable", Some(score.usable)),
        ("unusable", Some(score.unusable)),
        ("clarifying_pings", Some(score.clarifying_pings)),
        ("false_escalations", Some(score.false_escalations)),
        ("missed_escalations", Some(score.missed_escalations)),
        ("reopened_by_guess", Some(score.reopened_by_guess)),
        ("sla_breaches", Some(score.sla_breaches)),
        ("writes_refused", Some(score.writes_refused)),
        ("double_replies", Some(score.double_replies)),
        ("seconds_to_first_action.p50", score.seconds_to_first_action.p50.map(i64::from)),
        ("seconds_to_first_action.p90", score.seconds_to_first_action.p90.map(i64::from)),
        ("rescued", Some(score.rescued)),
    ]
}

/// The counts for each fault and warning code, keyed by their path in the JSON scorecard.
fn counts_by_code(score: &Score) -> BTreeMap<String, i64> {
    let by_field = score.faults_by_field.iter().map(|(field, codes)| (format!("faults_by_field.{field}"), codes));
    let maps = [("faults".into(), &score.faults), ("warnings".into(), &score.warnings)].into_iter().chain(by_field);
    maps.flat_map(|(path, codes)| codes.iter().map(move |(code, count)| (format!("{path}.{code}"), *count))).collect()
}

/// Prevents CSV injection by putting an apostrophe before text that would run as a formula. Text after a semicolon is
/// checked too, because spreadsheets in many locales start a new cell there.
pub(super) fn escape_formulas(cell: &str) -> String {
    let is_formula =
        |part: &str| part.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(FORMULA_STARTS);
    cell.split_inclusive(';').flat_map(|part| [if is_formula(part) { "'" } else { "" }, part]).collect()
}
