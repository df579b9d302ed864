//! Walks the candidates of a ticket search in sort order. If some filter matches few tickets, they are read from that
//! filter's index and sorted in memory. Otherwise the index of the sort order is scanned. If matches prove to be rare
//! there, the filters get a second chance with a higher limit.

use std::collections::VecDeque;

use super::{
    Candidate, CandidateFilter, ListPosition, Lookup, QueuePosition, QueueQuery, Sort, Store, StoreError,
    parameters::column,
};
use crate::domain::ticket::Ticket;

/// The most candidates that are sorted in memory at the start of a search, and at its second chance.
const SORT_LIMITS: [usize; 2] = [1_000, 16_000];
/// How many candidates one query reads from the index of the sort order, after a first query for one page.
const CANDIDATES_PER_QUERY: usize = 2_000;
/// Loading a ticket costs about as much as reading this many candidates.
const COST_PER_TICKET: usize = 10;

pub struct Scan {
    /// Every match up to here has been returned.
    position: Option<ListPosition>,
    /// The candidates after `position` that passed the filter and are not loaded yet.
    unloaded: VecDeque<ListPosition>,
    /// The last candidate that was read, whether or not it passed the filter.
    read_to: Option<ListPosition>,
    /// Whether there is no candidate after `unloaded`.
    is_read_to_end: bool,
    read_count: usize,
    sort_attempts: usize,
    cost: usize,
}

impl Scan {
    pub fn new(after: Option<ListPosition>) -> Self {
        let (unloaded, is_read_to_end, read_count, sort_attempts, cost) = Default::default();
        Self { position: after.clone(), read_to: after, unloaded, is_read_to_end, read_count, sort_attempts, cost }
    }

    pub fn is_finished(&self) -> bool {
        self.is_read_to_end && self.unloaded.is_empty()
    }

    /// Where a later scan can continue. This can be the position of a ticket that did not pass the filter.
    pub fn position(&self) -> Option<&ListPosition> {
        self.position.as_ref()
    }

    /// The work done so far, in candidates read. The sort attempts are not counted, since they have their own limits.
    pub fn cost(&self) -> usize {
        self.cost
    }

    fn next_sort_limit(&self) -> Option<usize> {
        SORT_LIMITS
            .get(self.sort_attempts)
            .copied()
            .filter(|_| self.read_count >= self.sort_attempts * CANDIDATES_PER_QUERY)
    }

    fn set_all_candidates(&mut self, candidates: &[Candidate], filter: &CandidateFilter<'_>, sort: Sort) {
        let matching = candidates.iter().filter(|candidate| filter.matches(candidate));
        let mut positions = column(matching, |candidate| candidate.to_position(sort));
        let compare = |a: &ListPosition, b: &ListPosition| if sort == Sort::Recent { b.cmp(a) } else { a.cmp(b) };
        positions.retain(|position| self.read_to.as_ref().is_none_or(|read_to| compare(read_to, position).is_lt()));
        positions.sort_unstable_by(compare);
        positions.dedup();
        (self.unloaded, self.is_read_to_end) = (positions.into(), true);
    }
}

impl Store {
    /// Takes one step of bounded cost, and returns at most `queue.limit` tickets, each with its position. It can return
    /// none although the scan is not finished. A ticket may have changed since it passed the filter.
    pub async fn continue_scan(
        &self,
        scan: &mut Scan,
        lookup: &Lookup,
        queue: &QueueQuery<'_>,
    ) -> Result<Vec<(ListPosition, Ticket)>, StoreError> {
        if scan.unloaded.is_empty() && !scan.is_read_to_end {
            self.read_candidates(scan, lookup, queue).await?;
        }
        let ids = column(scan.unloaded.iter().take(queue.limit), |ListPosition(_, id)| id.clone());
        let tickets = if ids.is_empty() { Vec::new() } else { self.tickets_in_order(&ids).await?.items };
        scan.cost += tickets.len() * COST_PER_TICKET;
        let loaded: Vec<_> = scan.unloaded.drain(..tickets.len()).zip(tickets).collect();
        scan.position = match loaded.last() {
            Some((position, _)) if !scan.unloaded.is_empty() => Some(position.clone()),
            _ => scan.read_to.clone(),
        };
        Ok(loaded)
    }

    async fn read_candidates(
        &self,
        scan: &mut Scan,
        lookup: &Lookup,
        queue: &QueueQuery<'_>,
    ) -> Result<(), StoreError> {
        let filter = CandidateFilter::new(lookup, queue);
        if let Some(limit) = scan.next_sort_limit() {
            scan.sort_attempts += 1;
            if let Some(candidates) = self.find_selective_candidates(lookup, queue, limit).await? {
                scan.set_all_candidates(&candidates, &filter, lookup.sort);
                return Ok(());
            }
        }
        let limit = if scan.read_count == 0 { queue.limit } else { CANDIDATES_PER_QUERY };
        let candidates = match lookup.sort {
            Sort::Recent => self.list_by_handoff_time(lookup, scan.read_to.as_ref(), limit).await?,
            Sort::Deadline => {
                let after = scan.read_to.clone().map(|ListPosition(at, id)| QueuePosition(at, id));
                self.list_queue_candidates(&QueueQuery { after, ..queue.clone() }, limit).await?
            }
        };
        scan.read_count += candidates.len();
        scan.cost += candidates.len();
        scan.is_read_to_end = candidates.len() < limit;
        scan.read_to = candidates.last().map(|last| last.to_position(lookup.sort));
        let matching = candidates.iter().filter(|candidate| filter.matches(candidate));
        let mut positions = column(matching, |candidate| candidate.to_position(lookup.sort));
        if let Some(id) = &lookup.evidence {
            scan.cost += positions.len();
            self.retain_having_evidence(&mut positions, id).await?;
        }
        scan.unloaded = positions.into();
        Ok(())
    }
}
