//! Desks: where a ticket can be sent, what a packet must hold there, and the desk's SLA.
//!
//! To add a desk setting:
//! 1. Add a field to [`Desk`] below, with a serde default so that stored desks still load. No migration is needed.
//! 2. Parse it in `Desk::read_settings` in `settings.rs`. A rule across settings or desks goes in `check_routing`.
//! 3. Describe it in `docs/desks.md`, and run `cargo run -- openapi > openapi.yaml`.

mod calendar;
mod directory;
mod duration;
mod settings;

use std::collections::BTreeMap;

pub use calendar::Calendar;
use chrono::TimeDelta;
pub use directory::Desks;
pub use duration::{Delay, DurationSetting};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::{
    DateTime,
    ids::DeskId,
    input::same_name,
    packet::{Brief, ContextField},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DeskKind {
    #[default]
    Human,
    Agent,
}

/// Where the clock starts: when the customer wrote, or at the handoff.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Starts {
    #[default]
    Inbound,
    Handoff,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Sla {
    /// Working time, from 1s to 365d.
    #[schema(value_type = String, example = "4h")]
    pub within: DurationSetting,
    pub starts: Starts,
    /// The human desk that gets an unclaimed ticket on breach. An agent desk must have one.
    pub escalate_to: Option<DeskId>,
    /// Without one the desk is always open.
    pub calendar: Option<Calendar>,
}

impl Sla {
    /// The moment at which `work` of working time has passed since `from`.
    pub fn after(&self, from: DateTime, work: TimeDelta) -> DateTime {
        self.calendar.as_ref().map_or(from + work, |calendar| calendar.after(from, work))
    }

    /// The working time from `from` to `to`. It is never negative.
    pub fn between(&self, from: DateTime, to: DateTime) -> TimeDelta {
        self.calendar.as_ref().map_or((to - from).max(TimeDelta::zero()), |calendar| calendar.between(from, to))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(example = json!({
    "description": "Refunds above the agent's cap, and exceptions to the refund policy.",
    "conditions": ["refund above 200"],
    "required_evidence": ["order"],
    "evidence_links": {"order": "https://shop.example/orders/{id}"},
    "sla": {"within": "4h"}
}))]
pub struct Desk {
    #[schema(value_type = String, read_only, required = false)]
    pub id: DeskId,
    /// What this desk is for. Models read it to choose a desk.
    pub description: String,
    #[serde(default)]
    pub kind: DeskKind,
    /// When to hand off here.
    #[serde(default)]
    pub conditions: Vec<String>,
    /// Evidence kinds that a packet must hold, as an id or a named miss.
    #[serde(default)]
    pub required_evidence: Vec<String>,
    /// By evidence kind, a URL with `{id}` in it.
    #[serde(default)]
    pub evidence_links: BTreeMap<String, String>,
    pub default_assignee: Option<String>,
    #[serde(default)]
    pub sla: Sla,
    /// Context fields that are not shown while a ticket is here.
    #[serde(default)]
    pub omit: Vec<ContextField>,
    /// Only admins, and keys that name this desk, see its tickets. Stays until it is set to false.
    #[serde(default)]
    pub restricted: bool,
    #[serde(default)]
    pub needs_consent: bool,
    /// A doubtful packet is refused once, so that the agent can improve it.
    #[serde(default)]
    pub strict: bool,
    /// The one thing that the agent may still send after a handoff.
    #[schema(required = false)]
    pub customer_notice: String,
    /// After a refused packet, how long the ticket may go without a write before it comes here anyway. Or `never`.
    #[serde(default = "Delay::default_rescue_after")]
    #[schema(value_type = String, default = "10m")]
    pub rescue_after: Delay,
    /// How long after a person's resolve the ticket is handed back by itself. Or `never`.
    #[serde(default)]
    #[schema(value_type = String, default = "never")]
    pub release_after: Delay,
    /// It gets the tickets that name no desk. Only one desk can, which is human and not restricted.
    #[serde(default)]
    pub default: bool,
    /// On the default desk: a ticket at no desk comes here once its customer has had no reply for this long.
    #[serde(default)]
    #[schema(value_type = String, default = "never")]
    pub unanswered_after: Delay,
    /// False keeps it out of the agents' tools.
    #[serde(default = "offered_by_default")]
    pub offered: bool,
    #[serde(default)]
    #[schema(read_only)]
    pub archived: bool,
}

fn offered_by_default() -> bool {
    true
}

/// Escapes text for one segment of a URL's path or query.
pub fn url_segment(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Desk {
    /// Whether a timer may move a ticket, or its text, from this desk to `other`. Only an explicit request may take a
    /// ticket from a restricted desk to an unrestricted one.
    pub fn may_pass_to(&self, other: &Desk) -> bool {
        !self.restricted || other.restricted
    }

    /// Prepares a brief for display at this desk: removes the fields in `omit`, and adds links from `evidence_links`.
    pub fn present(&self, brief: &mut Brief) {
        for field in &self.omit {
            brief.omit(*field);
        }
        for item in brief.evidence_mut().iter_mut().filter(|item| item.url.is_none()) {
            let (Some(kind), Some(id)) = (&item.kind, &item.id) else { continue };
            let template = self.evidence_links.iter().find(|(linked, _)| same_name(linked, kind));
            item.url = template.map(|(_, template)| template.replace("{id}", &url_segment(id)));
        }
    }
}
