//! The event feed: every event once and in one order, as one caller sees it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};
use utoipa::IntoParams;
use uuid::Uuid;

use super::{Page, Paging, Service, lists::filter_desk, paging::cursor};
use crate::{
    domain::{
        event_type::EventType,
        input::{Field, Object},
        key::{Audience, Caller},
        problem::{Code, Problem},
        view::EventView,
    },
    store::{EventQuery, FeedHead, FeedMark, Fetched, timeouts},
};

const MAX_WAIT_SECONDS: u32 = 60;
/// How long one request may skip events that its key does not see. It then returns a short page with a cursor.
const FEED_SEARCH_TIME: Duration = Duration::from_secs(1);

/// The event's id shows whether a failover has given its position to another event. The start of the feed
/// has no event, and neither have the cursors of version 0.1.0.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Cursor {
    AtEvent(i64, Uuid),
    AtPosition(i64),
}

impl Cursor {
    fn of(mark: FeedMark) -> Self {
        mark.event.map_or(Self::AtPosition(mark.position), |event| Self::AtEvent(mark.position, event))
    }

    fn into_mark(self) -> FeedMark {
        match self {
            Self::AtEvent(position, event) => FeedMark { position, event: Some(event) },
            Self::AtPosition(position) => FeedMark { position, event: None },
        }
    }
}

#[derive(Clone, Debug, Default, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FeedFilter {
    /// May be repeated.
    #[param(required = false)]
    pub r#type: Vec<EventType>,
    /// The desk that an event was written for or at.
    pub desk: Option<String>,
    /// Seconds to wait for an event, up to 60.
    pub wait: Option<u32>,
}

impl FeedFilter {
    pub fn read(fields: &mut Object<'_>) -> Self {
        Self {
            r#type: fields.choices("type"),
            desk: fields.optional("desk").and_then(Field::name),
            wait: fields.optional("wait").and_then(Field::count),
        }
    }
}

impl Service {
    pub async fn feed(
        &self,
        caller: &Caller,
        filter: &FeedFilter,
        paging: &Paging,
    ) -> Result<Page<EventView>, Problem> {
        caller.require(Audience::People)?;
        let settings = self.store.settings_cache.fresh().await?;
        let desk = filter_desk(&settings.desks, caller, filter.desk.as_deref())?.map(|desk| desk.id.clone());
        let query = EventQuery { types: filter.r#type.clone(), desk };
        let mut mark = paging.after("feed")?.map_or_else(FeedMark::default, Cursor::into_mark);
        let deadline =
            Instant::now() + Duration::from_secs(filter.wait.unwrap_or_default().min(MAX_WAIT_SECONDS).into());
        let mut heads = self.store.feed.watch();
        let mut head = self.store.feed.settled_head().await?;
        loop {
            let from = mark;
            let data = self.scan_feed(caller, &query, &mut mark, head.mark, paging.limit).await?;
            // Checked afterwards, so that a failover during the scan is noticed too.
            if from != head.mark && !self.store.feed_has(from).await? {
                let detail = "`cursor` names an event that this database does not have: a failover or a restore has lost it, or it is from another database. Read again from an earlier cursor, or without one, and drop the event ids that you have seen.";
                return Err(Problem::new(Code::StaleCursor, detail));
            }
            let has_news =
                move |next: &FeedHead| next.mark.position > mark.position || next.generation != head.generation;
            let news = async { timeout_at(deadline, heads.wait_for(has_news)).await.ok()?.ok().map(|next| *next) };
            let waits = data.is_empty() && Instant::now() < deadline;
            let Some(next) = (if waits { self.stopping.run_until_cancelled(news).await.flatten() } else { None })
            else {
                let next_cursor = Some(cursor("feed", &Cursor::of(mark)));
                return Ok(Page { data, next_cursor, has_more: mark.position < head.mark.position });
            };
            head = next;
            timeouts::renew();
        }
    }

    /// Moves `mark` past every event that was read, whether or not the caller may see it.
    async fn scan_feed(
        &self,
        caller: &Caller,
        query: &EventQuery,
        mark: &mut FeedMark,
        head: FeedMark,
        limit: usize,
    ) -> Result<Vec<EventView>, Problem> {
        let (mut views, began) = (Vec::new(), Instant::now());
        let mut fetch = limit;
        while mark.position < head.position && views.len() < limit && began.elapsed() < FEED_SEARCH_TIME {
            let Fetched { items: events, truncated } =
                self.store.feed(query, mark.position, head.position, fetch).await?;
            let settings = self.store.settings_cache.fresh().await?;
            self.check_not_revoked(caller, &settings)?;
            let exhausted = events.len() < fetch && !truncated;
            for stored in events {
                *mark = FeedMark { position: stored.position, event: Some(stored.event.id) };
                views.extend(caller.view_event(stored.event, stored.now_at.as_ref(), &settings.desks));
                if views.len() == limit {
                    return Ok(views);
                }
            }
            if exhausted {
                *mark = head;
            } else if truncated && !views.is_empty() {
                break;
            }
            fetch = (fetch * 4).min(500);
        }
        Ok(views)
    }
}
