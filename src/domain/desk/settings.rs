//! Parses and validates a desk's settings from a request. `Desk::read_settings` has one entry for each setting.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Calendar, Delay, Desk, DeskKind, Desks, DurationSetting, Sla, offered_by_default};
use crate::domain::{
    DateTime,
    finding::FaultCode,
    ids::DeskId,
    input::{Field, Findings, MAX_DESK_ID, Object, Unknown},
    problem::{Code, Problem},
};

const DEFAULT_NOTICE: &str = "A colleague has your request and will reply here.";
/// The same as the longest page of desks, so that a page can be sent back whole.
const MAX_DESKS_PER_REQUEST: usize = 500;

fn read_id(id: &str) -> Result<DeskId, Problem> {
    Findings::check(|findings| match findings.named("id", id) {
        // Trimming the id could overwrite a desk that the request does not name.
        field if id != id.trim() => field.invalid("must be a desk id, with no space around it"),
        field => field.desk_id(),
    })
}

impl Desk {
    /// Reads one desk, and validates it against the `stored` desks.
    pub fn read(id: &str, body: Value, stored: &Desks, now: DateTime) -> Result<Self, Problem> {
        let id = read_id(id)?;
        if let Some(other) = stored.name_conflict(&id) {
            let detail = format!(
                "`{id}` and the desk `{}` would share the tool name `{}`. Choose another id.",
                other.id,
                id.tool_name()
            );
            return Err(Problem::new(Code::DeskConflict, detail));
        }
        Findings::check(|findings| {
            let desk = Self::read_settings(id, findings.root(body), stored, now)?;
            let mut after = stored.clone();
            after.insert(desk.clone());
            desk.check_routing(stored, &after, findings, "");
            Some(desk)
        })
    }

    /// Reads `{desks: {id: settings}}`, and returns the desks in the order of their ids.
    pub fn read_many(body: Value, stored: &Desks, now: DateTime) -> Result<Vec<Self>, Problem> {
        Findings::check(|findings| {
            let mut fields = findings.root(body).object()?;
            let wanted = r#"each desk's settings by its id, like {"refunds": {"description": "..."}}"#;
            let given = fields.required("desks", wanted).and_then(Field::object);
            fields.finish(Unknown::Refuse);
            let given = given?.entries();
            if given.len() > MAX_DESKS_PER_REQUEST {
                findings.fault(
                    "/desks",
                    FaultCode::TooLong,
                    &format!("has more than {MAX_DESKS_PER_REQUEST} desks; send fewer"),
                );
                return None;
            }
            let (mut desks, mut after) = (Vec::<Self>::new(), stored.clone());
            for (id, field) in given {
                let desk = match read_id(&id).map(|id| (after.name_conflict(&id), id)) {
                    Err(_) => field.invalid("is not a desk id, which matches [a-z][a-z0-9_-]{0,31}"),
                    Ok((Some(other), _)) => field
                        .invalid(&format!("would share a tool name with the desk `{}`; choose another id", other.id)),
                    Ok((None, id)) => Self::read_settings(id, field, stored, now),
                };
                if let Some(desk) = desk {
                    after.insert(desk.clone());
                    desks.push(desk);
                }
            }
            desks.sort_by(|a, b| a.id.cmp(&b.id));
            for desk in &desks {
                desk.check_routing(stored, &after, findings, &format!("/desks/{}", desk.id));
            }
            Some(desks)
        })
    }

    /// Parses each setting of one desk. A new setting goes here. An omitted setting gets its default, except that
    /// `kind` and `restricted` keep their stored values.
    fn read_settings(id: DeskId, field: Field<'_>, stored: &Desks, now: DateTime) -> Option<Self> {
        let (mut fields, stored) = (field.object()?, stored.get(&id));
        // Ignore the read-only fields, which are present when a client fetches a desk, edits it and puts it back.
        let _ = (fields.optional("id"), fields.optional("archived"));
        let description = fields.required("description", "what this desk is for").and_then(|field| field.prose(2_000));
        let kind = fields.optional("kind").and_then(Field::choice).or(stored.map(|desk| desk.kind)).unwrap_or_default();
        if stored.is_some_and(|desk| desk.kind != kind) {
            fields.invalid("kind", "never changes; register a desk with another id");
        }
        let restricted = fields.optional("restricted").and_then(Field::flag).or(stored.map(|desk| desk.restricted));
        let desk = Desk {
            description: description.unwrap_or_default(),
            kind,
            conditions: fields.list("conditions", |field| field.prose(500)),
            required_evidence: fields.list("required_evidence", Field::name),
            evidence_links: fields.optional("evidence_links").and_then(read_links).unwrap_or_default(),
            default_assignee: fields.optional("default_assignee").and_then(Field::name),
            sla: fields.nested("sla").map_or_default(|sla| read_sla(sla, now)),
            omit: fields.choices("omit"),
            restricted: restricted.unwrap_or_default(),
            needs_consent: fields.optional("needs_consent").and_then(Field::flag).unwrap_or_default(),
            strict: fields.optional("strict").and_then(Field::flag).unwrap_or_default(),
            customer_notice: fields
                .optional("customer_notice")
                .and_then(Field::short_prose)
                .unwrap_or_else(|| DEFAULT_NOTICE.into()),
            rescue_after: fields
                .optional("rescue_after")
                .and_then(Field::parsed)
                .unwrap_or_else(Delay::default_rescue_after),
            release_after: fields.optional("release_after").and_then(Field::parsed).unwrap_or_default(),
            default: fields.optional("default").and_then(Field::flag).unwrap_or_default(),
            unanswered_after: fields.optional("unanswered_after").and_then(Field::parsed).unwrap_or_default(),
            offered: fields.optional("offered").and_then(Field::flag).unwrap_or_else(offered_by_default),
            archived: false,
            id,
        };
        fields.finish(Unknown::Refuse);
        Some(desk)
    }

    /// Why `sla.escalate_to` is invalid, or `None` if it is valid or unset.
    fn escalation_fault(&self, desks: &Desks) -> Option<String> {
        let complaint = match desks.get(self.sla.escalate_to.as_ref()?).filter(|desk| !desk.archived) {
            None => return Some(desks.not_registered_message()),
            Some(to) if to.id == self.id => "is this desk itself, which would escalate in a loop",
            Some(to) if to.kind == DeskKind::Agent => "is an agent desk; name a human desk",
            Some(to) if desks.escalates_into(to, &self.id) => "escalates back to this desk, in a loop",
            Some(to) if !self.may_pass_to(to) => {
                "is not restricted; a restricted desk may escalate only to a restricted desk"
            }
            Some(_) => return None,
        };
        Some(complaint.into())
    }

    /// Validates the rules across settings and desks: escalation, the default desk, timers and restrictions. `desks` is
    /// the state after the whole request, and `desk_pointer` is this desk's JSON Pointer in the request.
    fn check_routing(&self, stored: &Desks, desks: &Desks, findings: &Findings, desk_pointer: &str) {
        let refuse = |pointer: &str, complaint: &str| {
            findings.fault(&format!("{desk_pointer}{pointer}"), FaultCode::Invalid, complaint)
        };
        let others = || desks.active().filter(|desk| desk.id != self.id);
        let escalate_to = format!("{desk_pointer}/sla/escalate_to");
        if let Some(complaint) = self.escalation_fault(desks) {
            findings.fault(&escalate_to, FaultCode::Invalid, &complaint);
        } else if self.kind == DeskKind::Agent
            && self.sla.escalate_to.is_none()
            && !findings.has_fault_under(&escalate_to)
        {
            let complaint = "must name the human desk that gets the ticket when this agent desk runs out of time";
            findings.fault(&escalate_to, FaultCode::Required, complaint);
        }
        if self.default && (self.kind == DeskKind::Agent || self.restricted) {
            refuse("/default", "can be true only at a human desk that is not restricted");
        } else if let Some(other) = others().find(|desk| desk.default && self.default) {
            refuse("/default", &format!("is already true at `{}`; only one desk can be the default", other.id));
        }
        if self.unanswered_after.length().is_some() && !self.default {
            refuse("/unanswered_after", "applies only to the default desk; set `default` to true");
        }
        if self.release_after.length().is_some() && self.kind == DeskKind::Agent {
            refuse("/release_after", "applies only to a human desk");
        }
        let was_restricted = stored.get(&self.id).is_some_and(|stored| stored.restricted);
        let mut sources = others().filter(|desk| desk.sla.escalate_to.as_ref() == Some(&self.id));
        if let Some(source) = sources.find(|source| was_restricted && !source.may_pass_to(self)) {
            refuse("/restricted", &format!("must stay true while the restricted desk `{}` escalates here", source.id));
        }
    }
}

fn read_links(field: Field<'_>) -> Option<BTreeMap<String, String>> {
    let read = |(kind, field): (String, Field<'_>)| {
        let template = field.url()?;
        // With `{id}` in the host, an agent's evidence id could link a person to any site.
        let after_host = template.split_once("://")?.1.split_once(['/', '?', '#']);
        match after_host {
            Some((host, rest)) if rest.contains("{id}") && !host.contains("{id}") => Some((kind, template)),
            _ => field.invalid("must have `{id}` after the host, like https://shop.example/orders/{id}"),
        }
    };
    Some(field.object()?.entries().into_iter().filter_map(read).collect())
}

fn read_sla(mut fields: Object<'_>, now: DateTime) -> Sla {
    let calendar = fields.optional("calendar").and_then(Calendar::read);
    let read_within = |field: Field<'_>| match DurationSetting::try_from(field.line(64)?) {
        Ok(within) if within.uses_days && calendar.is_some() => {
            field.invalid("counts days, which with a calendar could mean shifts or 24 working hours; give hours")
        }
        Ok(within) => Some(within),
        Err(complaint) => field.invalid(complaint),
    };
    let within = fields.optional("within").and_then(read_within).unwrap_or_default();
    if calendar.as_ref().is_some_and(|calendar| !calendar.has_working_time(now, within.length)) {
        fields.invalid("calendar", "is never open, or too rarely to work off `within` in ten years");
    }
    let escalate_to =
        fields.optional("escalate_to").and_then(|field| field.line(MAX_DESK_ID)).map(|id| DeskId::unchecked(&id));
    let starts = fields.optional("starts").and_then(Field::choice).unwrap_or_default();
    fields.finish(Unknown::Refuse);
    Sla { within, starts, escalate_to, calendar }
}
