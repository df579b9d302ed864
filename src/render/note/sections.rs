//! Builds a note's sections from a packet and its context, in the order that a person needs them.

use super::{Item, Section, format_time, join_nonempty};
use crate::{
    domain::{
        finding::Warning,
        packet::{Context, Evidence, Fact, GiveUpNote, Limits, Packet},
        ticket::{CustomerMessage, Reopened, Resolution},
    },
    render::findings,
};

const REOPENED: &str = "Reopened";
const CUSTOMER: &str = "The customer's last message";
const NO_PACKET: &str = "No packet";
const FINISH_LINE: &str = "Finish line";
const NEXT_ACTION: &str = "Next action";
const EVIDENCE: &str = "Evidence";
const LIMITS: &str = "Limits";
const PROMISED: &str = "Promised to the customer";
pub const EARLIER_JOB: &str = "Earlier job";
/// The sections that a shortened note still has.
pub const ESSENTIAL_TITLES: [&str; 9] =
    [REOPENED, CUSTOMER, EARLIER_JOB, NO_PACKET, FINISH_LINE, EVIDENCE, NEXT_ACTION, LIMITS, PROMISED];

/// This section comes first in the note, so that nobody does the packet's next action a second time.
pub fn of_reopened(reopened: &Reopened) -> Section {
    let warning = format!(
        "This ticket was resolved before, and reopened at {}. Check what was done before you do it again.",
        format_time(reopened.at)
    );
    Section::list(REOPENED, [Item::new(warning)].into_iter().chain(reopened.resolution.iter().flat_map(outcome)))
}

pub fn of_resolution(resolution: &Resolution) -> Section {
    Section::list("Resolution", outcome(resolution))
}

fn outcome(resolution: &Resolution) -> impl Iterator<Item = Item> {
    let summary = resolution.summary.iter().map(Item::new);
    let actions = resolution.actions_taken.iter().map(|action| Item::labelled("Done", action));
    let follow_up = resolution
        .follow_up_needed
        .map(|needed| Item::labelled("Follow-up", if needed { "needed" } else { "not needed" }));
    summary.chain(actions).chain(follow_up)
}

pub fn of_customer_message(message: &CustomerMessage) -> Section {
    let body = message.body.as_deref().unwrap_or("Its text is not recorded here. Read it in the conversation.");
    Section::prose(CUSTOMER, Some(format!("{body}\n({})", format_time(message.at))))
}

pub fn of_packet(packet: &Packet) -> Vec<Section> {
    vec![
        Section::prose(FINISH_LINE, Some(&packet.finish_line)),
        evidence_section(&packet.evidence_ids),
        Section::prose(NEXT_ACTION, Some(&packet.next_action)),
        limits(&packet.limits),
    ]
}

fn evidence_section(records: &[Evidence]) -> Section {
    // Missing records come first, so that they are seen first and survive truncation.
    let mut records: Vec<_> = records.iter().collect();
    records.sort_by_key(|record| record.missing.is_none());
    Section::list(EVIDENCE, records.into_iter().map(evidence))
}

/// Says why there is no packet, then shows whatever is known of the packet's four fields.
pub fn without_packet(
    give_up: Option<&GiveUpNote>,
    default_reason: &str,
    finish_line: Option<&str>,
    next_action: Option<&str>,
) -> Vec<Section> {
    let why = give_up.map(|note| match note.rescued {
        true => note.detail.clone(),
        false => format!("The agent gave up and wrote no packet: {}", note.detail),
    });
    let empty = Default::default();
    let refused = give_up.and_then(|note| note.refused.as_deref()).unwrap_or(&empty);
    let mut sections = vec![
        Section::prose(NO_PACKET, why.as_deref().or(Some(default_reason))),
        Section::prose(FINISH_LINE, finish_line.or(refused.finish_line.as_deref())),
        evidence_section(&refused.evidence_ids),
        Section::prose(NEXT_ACTION, next_action.or(refused.next_action.as_deref())),
    ];
    sections.extend(give_up.map(|note| limits(&note.limits)));
    let faults = refused.faults.iter().map(|fault| Item::new(findings::describe_fault(fault)));
    sections.push(Section::list("Why the agent's packet was refused", faults));
    sections
}

pub fn of_context(context: &Context, last_reply: Option<Section>, warnings: &[Warning]) -> Vec<Section> {
    let list = |title, texts: &[String]| Section::list(title, texts.iter().map(Item::new));
    let reason = context.reason.map(|reason| Item::new(<&str>::from(reason).replace('_', " ")));
    let category = context.category.iter().map(|category| Item::labelled("Category", category));
    let links = [("Thread", &context.thread_url), ("Trace", &context.trace_url)]
        .map(|(label, url)| Item::labelled(label, "").linked(url.as_deref()));
    let mut sections = vec![
        list(PROMISED, &context.promised),
        list("Decisions", &context.decisions),
        Section::list("Facts", context.facts.iter().map(fact)),
        list("Unverified", &context.unverified),
        Section::prose("The customer asked", context.asked.as_ref()),
        Section::list("Reason", reason.into_iter().chain(category)),
        list("The agent is unsure", &context.unsure),
        list("Tool errors", &context.tool_errors),
        Section::prose("Draft (not sent)", context.draft.as_ref()),
    ];
    sections.extend(last_reply);
    sections.push(Section::list("Links", links));
    sections
        .push(Section::list("Warnings", warnings.iter().map(|warning| Item::new(findings::describe_warning(warning)))));
    sections
}

fn evidence(record: &Evidence) -> Item {
    let name = join_nonempty([record.kind.as_ref(), record.id.as_ref()], " ");
    let remarks = join_nonempty([record.missing.as_ref(), record.note.as_ref()], "; ");
    let label = if record.missing.is_some() { Some("MISSING") } else { (!record.counts()).then_some("Note") };
    Item { label, ..Item::new(join_nonempty([Some(name), Some(remarks)], ": ")) }.linked(record.url.as_deref())
}

fn fact(fact: &Fact) -> Item {
    let source = join_nonempty([Some(fact.source.clone()), fact.at.map(format_time)], ", ");
    Item::new(format!("{} (source: {source})", fact.claim))
}

fn limits(limits: &Limits) -> Section {
    let figures = [
        ("Deadline", limits.deadline.map(format_time)),
        ("Spend left", limits.spend_left.clone()),
        ("Retries used", limits.retries_used.map(|count| count.to_string())),
    ];
    let lists = [
        ("Forbidden", &limits.forbidden),
        ("Already done", &limits.already_done),
        ("Grant refused", &limits.grants_refused),
        ("Grant given", &limits.grants_given),
    ];
    let figures = figures.into_iter().filter_map(|(label, text)| Some(Item::labelled(label, text?)));
    let lists = lists.into_iter().flat_map(|(label, texts)| texts.iter().map(move |text| Item::labelled(label, text)));
    Section::list(LIMITS, figures.chain(lists).chain(limits.notes.iter().map(Item::new)))
}
