//! Validates the rows of a frozen set, and turns them into cases. Faults are reported with their line numbers.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    Case,
    file::{read_rows, refuse},
};
use crate::domain::{
    desk::Desks,
    finding::FaultCode,
    ids::{DeskId, TicketId},
    input::{Field, Findings, MAX_FINDINGS, MAX_NAME, excerpt, same_name},
    key::Caller,
    listing,
    pattern::{Pattern, define_patterns},
    problem::Problem,
};

/// A spreadsheet writes TRUE and FALSE in its user's language.
const YES: [&str; 10] = ["true", "yes", "y", "1", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"];
const NO: [&str; 8] = ["false", "no", "n", "0", "falsch", "faux", "falso", "onwaar"];

/// Returns one case for each ticket, in the order of the file. Duplicate rows are allowed if they agree.
pub fn read_cases(body: &[u8], caller: &Caller, desks: &Desks) -> Result<Vec<Case>, Problem> {
    // Include archived desks, because the set may have been written before they were archived.
    let known = desks.all().filter(|desk| caller.knows(desk) || caller.sees_desk(desk));
    let known: Vec<_> = known.map(|desk| &desk.id).collect();
    let (mut cases, mut faults) = (Vec::<Case>::new(), Vec::new());
    let mut first_seen: HashMap<TicketId, (usize, String)> = HashMap::new();
    for (index, row) in read_rows(body)?.into_iter().enumerate() {
        let findings = Findings::default();
        let fields = row.fields.inspect_err(|why| findings.fault("", FaultCode::Invalid, why));
        if let Some(case) = fields.as_ref().ok().and_then(|fields| read_case(fields, &findings, &known)) {
            let (first, location) =
                first_seen.entry(case.ticket_id.clone()).or_insert_with(|| (cases.len(), row.location.clone()));
            match cases.get(*first) {
                None => cases.push(case),
                Some(earlier) if *earlier == case => {}
                Some(_) => {
                    let complaint = format!("is also on {location}, which says otherwise; keep one of them");
                    findings.fault("/ticket_id", FaultCode::Invalid, &complaint);
                }
            }
        }
        for mut fault in findings.into_findings().0 {
            let complaint = fields.as_ref().err().map_or(fault.detail, |why| format!("{why}."));
            fault.detail = format!("On {}: {complaint}", row.location);
            fault.pointer = format!("/{index}{}", fault.pointer);
            faults.push(fault);
        }
        if faults.len() >= MAX_FINDINGS {
            let mut problem = refuse(faults);
            problem.detail += &format!(" Rows after {} were not checked.", row.location);
            return Err(problem);
        }
    }
    if faults.is_empty() { Ok(cases) } else { Err(refuse(faults)) }
}

fn read_case(fields: &Value, findings: &Findings, known: &[&DeskId]) -> Option<Case> {
    let mut fields = findings.root(fields.clone()).object()?;
    let ticket_id = fields.required("ticket_id", "the ticket's id").and_then(read_id);
    let should_escalate = fields.required("should_escalate", "true or false").and_then(read_label);
    let desk = fields.optional("desk").map_or(Some(None), |field| read_desk(&field, known).map(Some));
    Some(Case { ticket_id: ticket_id?, should_escalate: should_escalate?, desk: desk? })
}

define_patterns!(
    /// Scientific notation, such as `1.23457E+11`.
    static ROUNDED: Pattern = Pattern::new(r"^\d(?:[.,]\d+)?e\+\d+$");
);

fn read_id(field: Field<'_>) -> Option<TicketId> {
    match field.as_str() {
        Some(id) if ROUNDED.is_match(id) => field.invalid(&format!(
            "is `{}`, a number that a spreadsheet has rounded; format the column as text and enter the ids again",
            excerpt(id)
        )),
        Some(id) if id.contains('\u{fffd}') => field.invalid("is not UTF-8; save the file as CSV UTF-8"),
        _ => field.ticket_id(),
    }
}

fn read_label(field: Field<'_>) -> Option<bool> {
    let raw = field.as_str().map_or_else(|| field.value().to_string(), str::to_owned);
    let among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(&raw));
    if among(&YES) || among(&NO) {
        return Some(among(&YES));
    }
    field.invalid(&format!("is `{}`; write true or false, yes or no, 1 or 0", excerpt(&raw)))
}

fn read_desk(field: &Field<'_>, known: &[&DeskId]) -> Option<DeskId> {
    let name = field.line(MAX_NAME)?;
    let exact = known.iter().find(|id| id.eq_ignore_ascii_case(&name));
    exact.or_else(|| known.iter().find(|id| same_name(id, &name))).map(|&id| id.clone()).or_else(|| {
        field.invalid(&format!("is `{}`, which is no desk for this key (it has: {})", excerpt(&name), listing(known)))
    })
}
