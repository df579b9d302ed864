//! Clears the rows of erased tickets. A ticket can have any number of events, so this runs in chunks and outside the
//! writers, whose statement only inserts a row into `erasures`. Until the rows are cleared, `is_erased!` hides their text.

use super::{Store, StoreError, timeouts};
use crate::domain::ids::TicketId;

/// How many events, and how many idempotency keys, one statement clears.
const CHUNK_SIZE: i64 = 500;

/// The SQL condition that the ticket of the event `e` was erased after that event.
macro_rules! is_erased {
    () => {
        "exists (select from erasures where erasures.ticket_id = e.ticket_id and erasures.version > e.version)"
    };
}
pub(super) use is_erased;

/// Clears the next `$2` events and keys of the first pending erasure of the ticket `$1`. Affects no row if there is none.
pub const CLEAR_CHUNK: &str = "
    with erasure as materialized (
        select version, cleared_version, cleared_key from erasures
        where ticket_id = $1 and is_pending order by version limit 1 for update
    ), event_chunk as materialized (
        select seq, text is not null as has_text from events
        where ticket_id = $1 and version > (select cleared_version from erasure) and version < (select version from erasure)
        order by version limit $2
    ), key_chunk as materialized (
        select key from idempotency_keys where ticket_id = $1 and key > (select cleared_key from erasure)
        order by key limit $2
    ), last_key as materialized (
        select key from key_chunk order by key desc limit 1
    ), texts as (
        update events set text = null, evidence_hashes = null
        where seq = any(array(select seq from event_chunk where has_text))
    ), responses as (
        update deliveries set answer = null where answer is not null and position = any(array(select seq from event_chunk))
    ), fingerprints as (
        update idempotency_keys set fingerprint = null
        where ticket_id = $1 and key > (select cleared_key from erasure) and key <= (select key from last_key)
          and version < (select version from erasure) and fingerprint is not null
    )
    update erasures
    set cleared_version = cleared_version + $2, cleared_key = coalesce((select key from last_key), cleared_key),
        is_pending = $2 in ((select count(*) from event_chunk), (select count(*) from key_chunk))
    where ticket_id = $1 and version = (select version from erasure)";

impl Store {
    /// Returns once every row that the ticket's erasures cover is cleared. Concurrent calls share the work.
    pub async fn complete_erasures(&self, id: &TicketId) -> Result<(), StoreError> {
        loop {
            timeouts::renew();
            let query = sqlx::query(CLEAR_CHUNK).bind(&**id).bind(CHUNK_SIZE);
            if self.in_background(self.pool.run(async |db| query.execute(db).await)).await?.rows_affected() == 0 {
                return Ok(());
            }
        }
    }

    pub async fn list_pending_erasures(&self, limit: usize) -> Result<Vec<TicketId>, StoreError> {
        let sql = "select ticket_id from erasures where is_pending order by ticket_id limit $1";
        self.ids(sqlx::query_scalar(sql).bind(limit as i64)).await
    }
}
