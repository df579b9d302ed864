//! Queries for relayed replies, which handoffd sends to the customer itself.

use futures_util::TryStreamExt;
use serde::Deserialize;
use uuid::Uuid;

use super::{Store, StoreError};
use crate::domain::{DateTime, event_type::EventType, ids::TicketId, ticket::UnsentReply};

impl Store {
    /// The reply's unmasked text. Returns `None` once the reply is sent, withdrawn or failed, or its ticket is erased.
    pub async fn unsent_reply(&self, ticket: &str, id: Uuid) -> Result<Option<String>, StoreError> {
        let query = sqlx::query_scalar("select body from unsent_replies where ticket_id = $1 and id = $2");
        let body: Option<String> =
            self.pool.run(async |db| query.bind(ticket).bind(id).fetch_optional(db).await).await?;
        Ok(body.map(|body| self.settings_cache.cipher.decrypt(id, &body)).transpose()?)
    }

    /// The tickets whose oldest unsent reply became due between `after` and the database's time, each with that due time.
    pub async fn due_replies(&self, after: DateTime, limit: usize) -> Result<Vec<(DateTime, TicketId)>, StoreError> {
        let sql = "select send_at, id from tickets where send_at >= $1 and send_at <= $2 order by send_at limit $3";
        let query = sqlx::query_as(sql).bind(after).bind(self.clock.database_now()).bind(limit as i64);
        let rows: Vec<(DateTime, String)> = self.pool.run(async |db| query.fetch_all(db).await).await?;
        Ok(rows.into_iter().map(|(at, id)| (at, TicketId::unchecked(&id))).collect())
    }

    /// The outboxes of at most `limit` tickets, those that have been due for longest first.
    pub async fn list_outboxes(&self, limit: usize) -> Result<Vec<(String, Vec<UnsentReply>)>, StoreError> {
        #[derive(Deserialize)]
        struct State {
            outbox: Vec<UnsentReply>,
        }
        let sql = "select id, state from tickets where send_at is not null order by send_at limit $1";
        let query = sqlx::query_as(sql).bind(limit as i64);
        let parse = async |(id, state): (String, String)| Ok((id, serde_json::from_str::<State>(&state)?.outbox));
        self.pool.run(async |db| query.fetch(db).err_into::<StoreError>().and_then(parse).try_collect().await).await
    }

    /// The type of the last event that names this message.
    pub async fn last_event_of_message(&self, ticket: &str, id: Uuid) -> Result<Option<EventType>, StoreError> {
        let sql =
            "select type from events where ticket_id = $1 and strpos(facts, $2) > 0 order by version desc limit 1";
        let query = sqlx::query_scalar(sql).bind(ticket).bind(format!(r#""message_id":"{id}""#));
        let kind: Option<String> = self.pool.run(async |db| query.fetch_optional(db).await).await?;
        Ok(kind.and_then(|kind| kind.parse().ok()))
    }
}
