//! Fetches one page of a list, with a limit on its size in bytes.

use futures_util::TryStreamExt;
use sqlx::{
    Postgres, Row,
    postgres::{PgArguments, PgRow},
    query::Query,
};

use super::{StoreError, pool::Pool};

/// A limit on rows is not enough: 500 of the largest packets would be 128 MB.
const MAX_PAGE_BYTES: usize = 2 * 1024 * 1024;

/// What was read for one page of a list.
pub struct Fetched<T> {
    pub items: Vec<T>,
    /// Whether rows were left unread because the page passed `MAX_PAGE_BYTES`.
    pub truncated: bool,
}

impl<T> From<Vec<T>> for Fetched<T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, truncated: false }
    }
}

pub async fn fetch_page<T>(
    query: Query<'_, Postgres, PgArguments>,
    pool: &Pool,
    read: fn(&PgRow) -> Result<T, StoreError>,
) -> Result<Fetched<T>, StoreError> {
    pool.run(async |db| {
        let (mut rows, mut items, mut bytes) = (query.fetch(db), Vec::new(), 0);
        while let Some(row) = rows.try_next().await? {
            if bytes > MAX_PAGE_BYTES {
                return Ok(Fetched { items, truncated: true });
            }
            bytes += (0..row.len())
                .filter_map(|index| Some(row.try_get_raw(index).ok()?.as_bytes().ok()?.len()))
                .sum::<usize>();
            items.push(read(&row)?);
        }
        Ok::<_, StoreError>(items.into())
    })
    .await
}
