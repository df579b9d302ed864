//! Finds the tickets whose timers or retention period are due.

use sqlx::{Postgres, postgres::PgArguments, query::QueryScalar};

use super::{Store, StoreError};
use crate::domain::{DateTime, ids::TicketId};

pub const DUE_TICKETS: &str = "(select id from tickets where wake_at <= $1 order by wake_at limit $2)
    union all
    select waiting.id from unnest($3::text[], $4::timestamptz[]) wait (at_desk, since), lateral (
        select id from tickets where desk = at_desk and waiting_since <= since
        order by waiting_since limit $2) waiting
    limit $2";

impl Store {
    /// The tickets that have a timer due, or that have waited longer than their desk allows.
    pub async fn due_tickets(&self, limit: usize) -> Result<Vec<TicketId>, StoreError> {
        let (now, settings) = (self.clock.agreed_now(), self.settings_cache.cached());
        let desks = settings.desks.all().map(|desk| Some(&desk.id)).chain([None]);
        let (desks, since): (Vec<&str>, Vec<_>) =
            desks.filter_map(|desk| Some((desk.map_or("", |id| &**id), now - settings.desks.max_wait(desk)?))).unzip();
        self.ids(sqlx::query_scalar(DUE_TICKETS).bind(now).bind(limit as i64).bind(desks).bind(since)).await
    }

    /// The tickets that retention may erase, because they have had no activity after `since`.
    pub async fn tickets_quiet_since(&self, since: DateTime, limit: usize) -> Result<Vec<TicketId>, StoreError> {
        let sql = "select id from tickets where quiet_since <= $1 order by quiet_since limit $2";
        self.ids(sqlx::query_scalar(sql).bind(since).bind(limit as i64)).await
    }

    pub(super) async fn ids(
        &self,
        query: QueryScalar<'_, Postgres, String, PgArguments>,
    ) -> Result<Vec<TicketId>, StoreError> {
        let ids = self.pool.run(async |db| query.fetch_all(db).await).await?;
        Ok(ids.iter().map(|id| TicketId::unchecked(id)).collect())
    }
}
