//! Finding tickets by evidence, customer, agent or time, and exporting them. A ticket is matched by what
//! the caller's views show, so neither a match nor a cursor reveals anything hidden from the caller.

use std::{collections::HashSet, sync::Arc};

use futures_util::{Stream, stream};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    Page, Paging, Service, TicketFilter,
    lists::filter_desk,
    paging::{cursor, invalid_cursor},
};
use crate::{
    domain::{desk::Desks, ids::TicketId, key::Caller, problem::Problem, view::TicketView},
    store::{CandidateFilter, ListPosition, Lookup, QueueQuery, Scan, Sort},
};

/// Tickets read at a time by an export, or by a search whose first read did not fill its page.
const BATCH: usize = 500;
/// Each read is limited in bytes, so this limits the size of a page of large tickets.
const MAX_READS_WITH_MATCHES: usize = 8;
/// The `Scan::cost` at which a page ends, however few matches it has.
const MAX_COST_PER_PAGE: usize = 30_000;

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum SearchCursor {
    /// The position of the last ticket of a page.
    Plain(ListPosition),
    /// The position at which a page reached its bound. It may be that of a ticket which the caller does not see.
    Encrypted(String),
}

struct Search {
    caller: Caller,
    filter: TicketFilter,
    lookup: Lookup,
    scan: Scan,
}

/// Checks every filter of the lookup except the evidence, which may need the ticket's history.
fn matches_lookup(view: &TicketView, lookup: &Lookup) -> bool {
    let handoff = view.handoff.as_ref();
    (lookup.customer.is_none() || lookup.customer == view.customer)
        && lookup.agent.as_ref().is_none_or(|agent| handoff.is_some_and(|handoff| handoff.from == *agent))
        && lookup.from.is_none_or(|from| handoff.is_some_and(|handoff| from <= handoff.at))
        && lookup.to.is_none_or(|to| handoff.is_some_and(|handoff| handoff.at < to))
}

fn contains_id<'a>(mut ids: impl Iterator<Item = &'a str>, wanted: &str) -> bool {
    let wanted = wanted.to_lowercase();
    ids.any(|id| id.to_lowercase() == wanted)
}

fn shows_evidence(view: &TicketView, wanted: &str) -> bool {
    let refused = view.handoff.as_ref().and_then(|handoff| handoff.give_up.as_ref()?.refused.as_ref());
    let of_packet = view.packet.iter().flat_map(|packet| &packet.evidence_ids);
    let items = of_packet.chain(refused.into_iter().flat_map(|refused| &refused.evidence_ids));
    contains_id(items.filter_map(|item| item.id.as_deref()), wanted)
}

impl Service {
    pub(super) async fn look_up(
        &self,
        caller: &Caller,
        filter: &TicketFilter,
        paging: &Paging,
    ) -> Result<Page<TicketView>, Problem> {
        let list = if filter.sort == Some(Sort::Recent) { "recent tickets" } else { "tickets" };
        let after = paging.after(list)?.map(|cursor| self.decode_cursor(cursor)).transpose()?;
        let mut search = self.start_search(caller, filter, after).await?;
        let (mut items, mut limit, mut reads_with_matches) = (Vec::new(), paging.limit + 1, 0);
        while items.len() <= paging.limit && !search.scan.is_finished() {
            let is_at_bound = reads_with_matches == MAX_READS_WITH_MATCHES || search.scan.cost() >= MAX_COST_PER_PAGE;
            if let Some(position) = search.scan.position().filter(|_| is_at_bound) {
                let data = items.into_iter().map(|(_, view)| view).collect();
                return Ok(Page {
                    data,
                    next_cursor: Some(cursor(list, &self.encrypt_position(position)?)),
                    has_more: true,
                });
            }
            let found = self.continue_search(&mut search, limit).await?;
            reads_with_matches += usize::from(!found.is_empty());
            items.extend(found);
            limit = BATCH;
        }
        Ok(paging.cut(list, items, |(position, _)| position.clone()).map(|(_, view)| Some(view)))
    }

    fn encrypt_position(&self, position: &ListPosition) -> Result<SearchCursor, Problem> {
        let json = serde_json::to_string(position).expect("positions are plain values");
        self.store
            .cursor_cipher
            .encrypt(Uuid::nil(), &json)
            .map(SearchCursor::Encrypted)
            .map_err(|_| Problem::internal())
    }

    fn decode_cursor(&self, cursor: SearchCursor) -> Result<ListPosition, Problem> {
        match cursor {
            SearchCursor::Plain(position) => Ok(position),
            SearchCursor::Encrypted(text) => {
                let json = self.store.cursor_cipher.decrypt(Uuid::nil(), &text).ok().filter(|json| *json != text);
                json.and_then(|json| serde_json::from_str(&json).ok()).ok_or_else(invalid_cursor)
            }
        }
    }

    /// Every match, in batches. No connection is held between them, so a slow reader costs the database nothing.
    pub async fn export(
        self: Arc<Self>,
        caller: &Caller,
        filter: &TicketFilter,
    ) -> Result<impl Stream<Item = Result<Vec<TicketView>, Problem>> + use<>, Problem> {
        let search = self.start_search(caller, filter, None).await?;
        Ok(stream::try_unfold((self, search), |(service, mut search)| async move {
            if search.scan.is_finished() {
                return Ok(None);
            }
            let found = service.continue_search(&mut search, BATCH).await?;
            Ok(Some((found.into_iter().map(|(_, view)| view).collect(), (service, search))))
        }))
    }

    async fn start_search(
        &self,
        caller: &Caller,
        filter: &TicketFilter,
        after: Option<ListPosition>,
    ) -> Result<Search, Problem> {
        // An unknown desk must be an error before an export's response has begun.
        filter_desk(&self.store.settings_cache.fresh().await?.desks, caller, filter.desk.as_deref())?;
        Ok(Search { caller: caller.clone(), filter: filter.clone(), lookup: filter.lookup(), scan: Scan::new(after) })
    }

    /// The matches of the scan's next step, at most `limit`.
    async fn continue_search(
        &self,
        Search { caller, filter, lookup, scan }: &mut Search,
        limit: usize,
    ) -> Result<Vec<(ListPosition, TicketView)>, Problem> {
        let (settings, now) = (self.store.settings_cache.cached(), self.now());
        let queue = QueueQuery { limit, ..filter.queue(caller, &settings.desks, now)? };
        let tickets = self.store.continue_scan(scan, lookup, &queue).await?;
        if tickets.is_empty() {
            return Ok(Vec::new());
        }
        // The settings are read after the tickets, so a desk that has just been restricted is known to be.
        let desks = &self.store.settings_cache.fresh().await?.desks;
        let queue = filter.queue(caller, desks, now)?;
        let candidate_filter = CandidateFilter::new(lookup, &queue);
        let mut found: Vec<_> = (tickets.into_iter().filter(|(_, ticket)| candidate_filter.matches(&ticket.into())))
            .map(|(position, ticket)| (position, caller.view(ticket, desks, now)))
            .filter(|(_, view)| matches_lookup(view, lookup))
            .collect();
        if let Some(id) = &lookup.evidence {
            let others = found.iter().filter(|(_, view)| !shows_evidence(view, id));
            let others: Vec<&str> = others.map(|(_, view)| &*view.ticket_id).collect();
            let earlier = self.with_earlier_evidence(caller, &others, id, desks).await?;
            found.retain(|(_, view)| shows_evidence(view, id) || earlier.contains(&view.ticket_id));
        }
        Ok(found)
    }

    /// Those of `tickets` in whose history the caller can read a handoff with this evidence.
    async fn with_earlier_evidence(
        &self,
        caller: &Caller,
        tickets: &[&str],
        id: &str,
        desks: &Desks,
    ) -> Result<HashSet<TicketId>, Problem> {
        if tickets.is_empty() {
            return Ok(HashSet::new());
        }
        let events = self.store.handoffs_with_evidence(tickets, id).await?;
        Ok((events.into_iter().filter_map(|stored| caller.view_event(stored.event, stored.now_at.as_ref(), desks)))
            .filter(|event| event.data.brief.as_ref().is_some_and(|brief| contains_id(brief.evidence_ids(), id)))
            .map(|event| event.ticket_id)
            .collect())
    }
}
