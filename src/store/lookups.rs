//! The queries that find tickets by customer, evidence, agent, handoff time or the end of their id.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::{
    QueueQuery, Store, StoreError,
    candidate::{Candidate, candidate_columns},
    hashes::{evidence_hash, hash},
    pages::{Fetched, fetch_page},
    parameters::column,
    queue::{MIN_TIME, NO_DEADLINE},
    tickets::{read_ticket, whole_ticket},
    timeouts::with_timeout,
};
use crate::domain::{DateTime, ids::TicketId, ticket::Ticket};

/// The most tickets that are read from each of the two index ranges of `BY_ENDING`.
const MAX_SUFFIX_MATCHES: i64 = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, IntoStaticStr, VariantArray, ToSchema)]
#[strum(serialize_all = "lowercase")]
#[schema(rename_all = "lowercase")]
pub enum Sort {
    #[default]
    Deadline,
    Recent,
}

/// A ticket's position in a sorted list: its deadline or handoff time, depending on the `Sort`, and then its id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ListPosition(pub(super) DateTime, pub(super) TicketId);

#[derive(Clone, Debug, Default)]
pub struct Lookup {
    pub evidence: Option<String>,
    pub customer: Option<String>,
    pub agent: Option<String>,
    pub from: Option<DateTime>,
    pub to: Option<DateTime>,
    pub sort: Sort,
}

pub const BY_CUSTOMER: &str =
    concat!("select ", candidate_columns!(), " from tickets t where customer_hash = $1 limit $2");

pub const BY_EVIDENCE: &str = concat!(
    "select ",
    candidate_columns!(),
    " from (select ticket_id from events where evidence_hashes @> array[$1::bigint] limit $2) found,
      lateral (select * from tickets where id = ticket_id limit 1) t"
);

pub const BY_ID: &str = concat!(
    "select ",
    candidate_columns!(),
    " from unnest($1::text[]) given_id, lateral (select * from tickets where id = given_id limit 1) t"
);

/// Those of the tickets in `$1` that have a handoff with this evidence hash. `= any` keeps the planner off the evidence
/// index, where one id can match any number of tickets.
pub const HAVING_EVIDENCE: &str = "select given_id from unnest($1::text[]) given_id,
    lateral (select from events where ticket_id = given_id and ($2 = any(evidence_hashes)) is true limit 1) found";

/// Finds ids by suffix, in an index of reversed ids. The two ranges skip ids that have a digit before the suffix, so
/// `12` finds `T-12` and not `T-112`.
pub const BY_ENDING: &str = "select t.id
    from reverse(lower(right($1 collate \"C\", 100))) ending, (values ('', '0'), (':', chr(1114111))) next (low, high),
    lateral (select id from tickets
             where reverse(lower(right(id, 100))) >= ending || low and reverse(lower(right(id, 100))) < ending || high
             order by reverse(lower(right(id, 100))) limit $2) t";

/// Tickets by handoff time, newest first. The index starts with the agent, so if `$1` is null the query does a skip
/// scan over the agents, of which there are few.
pub const BY_HANDOFF: &str = concat!(
    "with recursive hop(agent) as (
        select coalesce($1, (select agent_hash from tickets where revision > 0 and agent_hash >= -9223372036854775808
                             order by agent_hash limit 1))
        union all
        select (select agent_hash from tickets where revision > 0 and agent_hash > agent order by agent_hash limit 1)
        from hop where agent is not null and $1::bigint is null)
    select t.* from hop, lateral (
        select ",
    candidate_columns!(),
    " from tickets t
        where revision > 0 and agent_hash = agent
          and handed_off_at >= $2 and handed_off_at <= $3 and (handed_off_at, id) < ($3, $4)
        order by handed_off_at desc, id desc limit $5) t
    order by handed_off_at desc, id desc limit $5"
);

/// The tickets with the ids in `$1`, in the order of `$1`.
pub const IN_ORDER: &str = concat!(
    "select ",
    whole_ticket!(),
    " from unnest($1::text[]) with ordinality wanted (wanted_id, place),
      lateral (select * from tickets where id = wanted_id limit 1) t order by place"
);

impl Store {
    pub(super) async fn list_by_handoff_time(
        &self,
        lookup: &Lookup,
        after: Option<&ListPosition>,
        limit: usize,
    ) -> Result<Vec<Candidate>, StoreError> {
        let end = (lookup.to.unwrap_or(NO_DEADLINE), "");
        let (at, id) = after.map_or(end, |ListPosition(at, id)| end.min((*at, &**id)));
        let query = sqlx::query_as(BY_HANDOFF)
            .bind(lookup.agent.as_deref().map(hash))
            .bind(lookup.from.unwrap_or(MIN_TIME).max(MIN_TIME))
            .bind(at.max(MIN_TIME))
            .bind(id)
            .bind(limit as i64);
        self.pool.run(async |db| query.fetch_all(db).await).await
    }

    async fn list_by_evidence(&self, id: &str, limit: usize) -> sqlx::Result<Vec<Candidate>> {
        // Sessions have bitmap scans turned off, and a GIN index supports no other scan.
        let mut transaction = self.pool.begin("begin; set local enable_bitmapscan = on").await?;
        let query = sqlx::query_as(BY_EVIDENCE).bind(evidence_hash(id)).bind(limit as i64);
        let candidates = query.fetch_all(&mut *transaction).await?;
        transaction.commit().await.map(|()| candidates)
    }

    pub(super) async fn retain_having_evidence(
        &self,
        positions: &mut Vec<ListPosition>,
        id: &str,
    ) -> Result<(), StoreError> {
        let ticket_ids = column(&*positions, |ListPosition(_, ticket_id)| &**ticket_id);
        let query = sqlx::query_scalar(HAVING_EVIDENCE).bind(ticket_ids).bind(evidence_hash(id));
        let found: HashSet<_> = self.ids(query).await?.into_iter().collect();
        positions.retain(|ListPosition(_, ticket_id)| found.contains(ticket_id));
        Ok(())
    }

    /// The candidates of the first filter that matches at most `limit` tickets, or `None` if no filter is that
    /// selective. A filter whose index gives the sort order is not tried, since scanning that index is cheaper.
    pub(super) async fn find_selective_candidates(
        &self,
        lookup: &Lookup,
        queue: &QueueQuery<'_>,
        limit: usize,
    ) -> Result<Option<Vec<Candidate>>, StoreError> {
        if let Some(customer) = &lookup.customer {
            let query = sqlx::query_as(BY_CUSTOMER).bind(hash(customer)).bind(limit as i64 + 1);
            let candidates = self.pool.run(async |db| query.fetch_all(db).await).await?;
            if candidates.len() <= limit {
                return Ok(Some(candidates));
            }
        }
        if let Some(id) = &lookup.evidence {
            let candidates = with_timeout(self.list_by_evidence(id, limit + 1)).await?;
            if candidates.len() <= limit {
                return Ok(Some(candidates));
            }
        }
        match lookup.sort {
            Sort::Deadline if lookup.agent.is_none() && lookup.from.or(lookup.to).is_none() => Ok(None),
            Sort::Deadline => {
                let candidates = self.list_by_handoff_time(lookup, None, limit + 1).await?;
                Ok((candidates.len() <= limit).then_some(candidates))
            }
            Sort::Recent => match self.any_in_queue(queue, limit + 1).await? {
                ids if ids.len() > limit => Ok(None),
                ids => self.pool.run(async |db| sqlx::query_as(BY_ID).bind(ids).fetch_all(db).await).await.map(Some),
            },
        }
    }

    /// Tickets whose id ends in this text, with the letters A to Z in either case.
    pub async fn tickets_by_id_suffix(&self, suffix: &str) -> Result<Vec<Ticket>, StoreError> {
        let query = sqlx::query_scalar(BY_ENDING).bind(suffix).bind(MAX_SUFFIX_MATCHES);
        let mut ids: Vec<String> = self.pool.run(async |db| query.fetch_all(db).await).await?;
        // The index holds only the last 100 characters of an id, so check the whole suffix.
        ids.retain(|id| id.to_ascii_lowercase().ends_with(&suffix.to_ascii_lowercase()));
        Ok(self.tickets_in_order(&column(&ids, |id| TicketId::unchecked(id))).await?.items)
    }

    pub(super) async fn tickets_in_order(&self, ids: &[TicketId]) -> Result<Fetched<Ticket>, StoreError> {
        fetch_page(sqlx::query(IN_ORDER).bind(column(ids, |id| &**id)), &self.pool, read_ticket).await
    }

    /// The tickets whose customer has the same hash as `customer`. The caller must check for collisions.
    pub async fn tickets_of_customer(&self, customer: &str) -> Result<Vec<TicketId>, StoreError> {
        self.ids(sqlx::query_scalar(BY_CUSTOMER).bind(hash(customer)).bind(i64::MAX)).await
    }
}
