//! The polling schedule of connectors: when each ticket is next read from its helpdesk.

use sqlx::FromRow;
use uuid::Uuid;

use super::{Store, StoreError};
use crate::domain::DateTime;

#[derive(FromRow)]
pub struct Watch {
    pub ticket_id: String,
    pub active_at: DateTime,
    pub is_urgent: bool,
}

impl Store {
    /// Records activity on the ticket, and schedules a poll no later than `look_at`.
    pub async fn watch(
        &self,
        target: Uuid,
        ticket: &str,
        look_at: DateTime,
        is_urgent: bool,
    ) -> Result<(), StoreError> {
        let sql = "insert into helpdesk_watches as old select id, $2, $3, $4, $5 from targets where id = $1
                   on conflict (target_id, ticket_id) do update
                   set look_at = least(old.look_at, $3), active_at = $4, is_urgent = old.is_urgent or $5";
        let query = sqlx::query(sql).bind(target).bind(ticket).bind(look_at).bind(self.clock.now()).bind(is_urgent);
        self.pool.run(async |db| query.execute(db).await).await.map(drop)
    }

    pub async fn due_watches(&self, target: Uuid, urgent: usize, routine: usize) -> Result<Vec<Watch>, StoreError> {
        let sql = "select due.* from (values (true, $3), (false, $4)) kind (urgent, most), lateral (
                       select * from helpdesk_watches where target_id = $1 and is_urgent = urgent and look_at <= $2
                       order by look_at limit most) due";
        let query = sqlx::query_as(sql).bind(target).bind(self.clock.now()).bind(urgent as i64).bind(routine as i64);
        self.pool.run(async |db| query.fetch_all(db).await).await
    }

    /// Schedules the next poll, or deletes the watch if `next` is `None`. Does nothing if the ticket has had activity
    /// since `watch` was read, so that the poll scheduled by that activity is kept.
    pub async fn reschedule(&self, target: Uuid, watch: &Watch, next: Option<DateTime>) -> Result<(), StoreError> {
        let sql = "with ended as (
                       delete from helpdesk_watches where target_id = $1 and ticket_id = $2 and active_at = $3 and $4::timestamptz is null)
                   update helpdesk_watches set look_at = $4, is_urgent = $5
                   where target_id = $1 and ticket_id = $2 and active_at = $3 and $4 is not null";
        let query = sqlx::query(sql).bind(target).bind(&watch.ticket_id).bind(watch.active_at).bind(next);
        self.pool.run(async |db| query.bind(watch.is_urgent).execute(db).await).await.map(drop)
    }
}
