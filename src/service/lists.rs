//! Lists of tickets, and of one ticket's events.

use strum::VariantArray;
use utoipa::IntoParams;

use super::{Page, Paging, ScoreFilter, Service};
use crate::{
    domain::{
        DateTime,
        desk::{Desk, Desks},
        input::{Field, Object},
        key::{Audience, Caller},
        ownership::Status,
        packet::{MAX_CUSTOMER, MAX_ID},
        problem::{Code, Problem},
        ticket::Ticket,
        view::{EventView, TicketView},
    },
    store::{Lookup, QueuePosition, QueueQuery, Sort},
};

#[derive(Clone, Debug, Default, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TicketFilter {
    pub desk: Option<String>,
    /// Without it, the open tickets that are at a desk. May be repeated.
    #[param(required = false)]
    pub status: Vec<Status>,
    /// The letters A to Z match in either case.
    pub assignee: Option<String>,
    pub breached: Option<bool>,
    /// If true, only tickets whose clock is running towards a deadline that has not passed.
    #[param(required = false)]
    pub upcoming: bool,
    /// A whole evidence id of any handoff, in any letter case. Tickets of every status are then listed.
    pub evidence: Option<String>,
    /// The runtime's reference for the customer. Tickets of every status are then listed.
    pub customer: Option<String>,
    /// The name of the key that made the last handoff.
    pub agent: Option<String>,
    /// The earliest time of the last handoff, or a UTC date.
    #[param(value_type = Option<String>)]
    pub from: Option<DateTime>,
    /// The first moment that no longer counts, or the last UTC date that does.
    #[param(value_type = Option<String>)]
    pub to: Option<DateTime>,
    /// Earliest deadline first, which is the default, or latest handoff first.
    #[param(inline)]
    pub sort: Option<Sort>,
}

impl TicketFilter {
    pub fn read(fields: &mut Object<'_>) -> Self {
        let ScoreFilter { desk, agent, from, to } = ScoreFilter::read(fields);
        Self {
            desk,
            agent,
            from,
            to,
            status: fields.choices("status"),
            assignee: fields.optional("assignee").and_then(Field::name),
            breached: fields.optional("breached").and_then(Field::flag),
            upcoming: fields.optional("upcoming").and_then(Field::flag).unwrap_or_default(),
            evidence: fields.optional("evidence").and_then(|field| field.line(MAX_ID)),
            customer: fields.optional("customer").and_then(|field| field.line(MAX_CUSTOMER)),
            sort: fields.optional("sort").and_then(Field::choice),
        }
    }

    fn is_by_reference(&self) -> bool {
        self.evidence.is_some() || self.customer.is_some()
    }

    /// Whether the queue's own indexes cannot answer it.
    fn is_lookup(&self) -> bool {
        self.is_by_reference()
            || self.agent.is_some()
            || self.from.or(self.to).is_some()
            || self.sort == Some(Sort::Recent)
    }

    pub(super) fn lookup(&self) -> Lookup {
        let Self { evidence, customer, agent, from, to, sort, .. } = self.clone();
        Lookup { evidence, customer, agent, from, to, sort: sort.unwrap_or_default() }
    }

    /// The desks, statuses and so on that it asks for. The caller sets `after` and `limit`.
    pub(super) fn queue<'a>(
        &'a self,
        caller: &Caller,
        desks: &'a Desks,
        now: DateTime,
    ) -> Result<QueueQuery<'a>, Problem> {
        let wanted: Vec<_> = match filter_desk(desks, caller, self.desk.as_deref())? {
            Some(desk) => vec![&desk.id],
            None => caller.visible_desks(desks).map(|desk| &desk.id).collect(),
        };
        let is_beyond_queues = self.is_by_reference() || !self.status.is_empty();
        Ok(QueueQuery {
            is_every_desk: wanted.len() == desks.all().count(),
            desks: wanted,
            with_deskless: self.desk.is_none() && is_beyond_queues && !caller.is_agent(),
            statuses: match &self.status[..] {
                [] if self.is_by_reference() => Status::VARIANTS,
                [] => &Status::OPEN,
                given => given,
            },
            assignee: self.assignee.as_deref(),
            breached: self.breached,
            upcoming: self.upcoming,
            after: None,
            limit: 0,
            now,
        })
    }
}

/// The desk that a filter names. One that the caller does not see is an error and not an empty list.
pub(super) fn filter_desk<'d>(
    desks: &'d Desks,
    caller: &Caller,
    id: Option<&str>,
) -> Result<Option<&'d Desk>, Problem> {
    let Some(id) = id else { return Ok(None) };
    match desks.get(id) {
        Some(desk) if caller.sees_desk(desk) => Ok(Some(desk)),
        // An agent knows every desk, so "there is no such desk" would mislead it.
        Some(desk) if caller.knows(desk) => Err(Problem::new(
            Code::Forbidden,
            format!("An agent key lists only the desks that it works for, and `{id}` is not one. Leave `desk` out."),
        )),
        _ => Err(desks.unknown(id, caller)),
    }
}

impl Service {
    pub async fn tickets(
        &self,
        caller: &Caller,
        filter: &TicketFilter,
        paging: &Paging,
    ) -> Result<Page<TicketView>, Problem> {
        if filter.is_lookup() {
            return self.look_up(caller, filter, paging).await;
        }
        let desks = &self.store.settings_cache.fresh().await?.desks;
        let now = self.now();
        let query = QueueQuery {
            after: paging.after("tickets")?,
            limit: paging.limit + 1,
            ..filter.queue(caller, desks, now)?
        };
        let page = paging.cut("tickets", self.store.queue(&query).await?, QueuePosition::of);
        // A query for every desk also returns tickets of a desk that was made after the settings were read.
        // That desk may be restricted, so its tickets are left out.
        let is_wanted = |ticket: &Ticket| ticket.desk.as_ref().is_none_or(|desk| desks.get(desk).is_some());
        Ok(page.map(|ticket| is_wanted(&ticket).then(|| caller.view(ticket, desks, now))))
    }

    /// How many tickets pass the filter's desk, status, assignee and clock, counting no further than `limit`.
    pub async fn count_queue(&self, caller: &Caller, filter: &TicketFilter, limit: usize) -> Result<usize, Problem> {
        let desks = &self.store.settings_cache.fresh().await?.desks;
        Ok(self.store.any_in_queue(&filter.queue(caller, desks, self.now())?, limit).await?.len())
    }

    pub async fn history(&self, caller: &Caller, id: &str, paging: &Paging) -> Result<Page<EventView>, Problem> {
        let (ticket, settings) = self.visible(caller, id, Audience::People).await?;
        let events =
            self.store.history(&ticket.id, paging.after("history")?.unwrap_or_default(), paging.limit + 1).await?;
        let page = paging.cut("history", events, |stored| stored.event.version);
        Ok(page.map(|stored| caller.view_event(stored.event, stored.now_at.as_ref(), &settings.desks)))
    }
}
