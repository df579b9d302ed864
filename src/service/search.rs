//! One search box for whatever a person has at hand: part of a ticket's id, an evidence id or a customer.

use std::collections::HashSet;

use super::{Paging, Service, TicketFilter};
use crate::{
    domain::{
        key::{Audience, Caller},
        problem::Problem,
        view::TicketView,
    },
    store::Sort,
};

impl Service {
    /// Up to `limit` tickets of any status. Matches by id come first.
    pub async fn search(&self, caller: &Caller, text: &str, limit: usize) -> Result<Vec<TicketView>, Problem> {
        caller.require(Audience::People)?;
        let text = text.trim();
        // No id holds a control character, and Postgres refuses a NUL.
        if text.is_empty() || text.contains(char::is_control) {
            return Ok(Vec::new());
        }
        let ending = text.strip_prefix('#').filter(|rest| !rest.is_empty()).unwrap_or(text);
        let mut tickets = self.store.tickets_by_id_suffix(ending).await?;
        tickets.sort_by_key(|ticket| (&*ticket.id != text, ticket.id.len()));
        let (desks, now) = (&self.store.settings_cache.fresh().await?.desks, self.now());
        let mut found: Vec<_> = (tickets.into_iter())
            .filter(|ticket| ticket.exists() && ticket.is_visible_to(caller, desks))
            .map(|ticket| caller.view(ticket, desks, now))
            .collect();
        let recent = TicketFilter { sort: Some(Sort::Recent), ..TicketFilter::default() };
        for filter in [
            TicketFilter { evidence: Some(text.into()), ..recent.clone() },
            TicketFilter { customer: Some(text.into()), ..recent },
        ] {
            found.extend(self.tickets(caller, &filter, &Paging { limit, cursor: None }).await?.data);
        }
        let mut seen = HashSet::new();
        found.retain(|ticket| seen.insert(ticket.ticket_id.clone()));
        found.truncate(limit);
        Ok(found)
    }
}
