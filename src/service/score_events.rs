//! The events behind a scorecard's figure, so that an agent's owner can see what to fix.

use std::time::{Duration, Instant};

use strum::{IntoStaticStr, VariantArray};
use utoipa::{IntoParams, ToSchema};

use super::{Page, Paging, ScoreFilter, Service, lists::filter_desk, paging::cursor};
use crate::{
    domain::{
        event_type::EventType,
        input::{Field, Object},
        key::{Audience, Caller},
        packet::field_of,
        problem::Problem,
        ticket::Event,
        view::EventView,
    },
    store::Fetched,
};

const LIST: &str = "score events";
const EVENTS_PER_QUERY: usize = 500;
/// How long one request may skip events that do not match. It then returns a short page with a cursor.
const SEARCH_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, IntoStaticStr, VariantArray, ToSchema)]
#[strum(serialize_all = "snake_case")]
#[schema(rename_all = "snake_case")]
pub enum Figure {
    #[default]
    PacketsRefused,
    Warnings,
    Unusable,
}

#[derive(Clone, Debug, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FigureFilter {
    #[param(inline, required = false, default = "packets_refused")]
    pub figure: Figure,
    /// The code of a fault or a warning.
    pub code: Option<String>,
    /// The field with that fault or warning, such as `packet.next_action`.
    pub field: Option<String>,
}

impl FigureFilter {
    pub fn read(fields: &mut Object<'_>) -> Self {
        Self {
            figure: fields.optional("figure").and_then(Field::choice).unwrap_or_default(),
            code: fields.optional("code").and_then(Field::name),
            field: fields.optional("field").and_then(Field::name),
        }
    }

    fn event_type(&self) -> EventType {
        match self.figure {
            Figure::PacketsRefused => EventType::HandoffRefused,
            Figure::Warnings => EventType::HandoffCreated,
            Figure::Unusable => EventType::FeedbackRecorded,
        }
    }

    fn matches(&self, event: &Event) -> bool {
        let is_wanted = |code: &str, pointer: &str| {
            self.code.as_ref().is_none_or(|wanted| wanted == code)
                && self.field.as_ref().is_none_or(|wanted| *wanted == field_of(pointer))
        };
        let mut brief = event.text.brief.iter();
        match self.figure {
            Figure::PacketsRefused => (brief.flat_map(|brief| &brief.refused).flat_map(|refused| &refused.faults))
                .any(|fault| is_wanted(fault.code.into(), &fault.pointer)),
            Figure::Warnings => {
                brief.any(|brief| brief.warnings.iter().any(|one| is_wanted(one.code.into(), &one.pointer)))
            }
            Figure::Unusable => event.facts.verdict.usable == Some(false),
        }
    }
}

impl ScoreFilter {
    fn includes(&self, event: &Event) -> bool {
        self.desk.as_deref().is_none_or(|desk| event.desk.as_deref() == Some(desk))
            && self.agent.as_ref().is_none_or(|agent| *agent == event.actor)
            && self.from.is_none_or(|from| from <= event.at)
            && self.to.is_none_or(|to| event.at < to)
    }
}

impl Service {
    /// Newest first.
    pub async fn score_events(
        &self,
        caller: &Caller,
        wanted: &FigureFilter,
        filter: &ScoreFilter,
        paging: &Paging,
    ) -> Result<Page<EventView>, Problem> {
        caller.require(Audience::People)?;
        let desks = &self.store.settings_cache.fresh().await?.desks;
        // A verdict counts for the desk of its handoff, and may have been given at another.
        let at_desks: Vec<_> = match filter_desk(desks, caller, filter.desk.as_deref())? {
            Some(desk) if wanted.figure != Figure::Unusable => vec![Some(&desk.id)],
            _ => caller.visible_desks(desks).map(|desk| Some(&desk.id)).chain([None]).collect(),
        };
        let (mut before, mut data, began) = (paging.after(LIST)?.unwrap_or(i64::MAX), Vec::new(), Instant::now());
        loop {
            let Fetched { items, truncated } =
                self.store.latest_events(wanted.event_type(), &at_desks, before, EVENTS_PER_QUERY).await?;
            let mut is_last = items.len() < EVENTS_PER_QUERY && !truncated;
            for stored in items {
                if data.len() == paging.limit || began.elapsed() > SEARCH_TIME {
                    return Ok(Page { data, next_cursor: Some(cursor(LIST, &before)), has_more: true });
                }
                before = stored.position;
                is_last |= filter.from.is_some_and(|from| stored.event.at < from);
                if wanted.matches(&stored.event) && self.is_counted(&stored.event, filter).await? {
                    data.extend(caller.view_event(stored.event, stored.now_at.as_ref(), desks));
                }
            }
            if is_last {
                return Ok(Page { data, next_cursor: None, has_more: false });
            }
        }
    }

    /// A verdict counts at the time, desk and agent of its handoff, unless a later one has replaced it.
    async fn is_counted(&self, event: &Event, filter: &ScoreFilter) -> Result<bool, Problem> {
        if event.kind != EventType::FeedbackRecorded {
            return Ok(filter.includes(event));
        }
        let others = self.store.handoffs_and_verdicts(&event.ticket_id).await?;
        let mut related = others.iter().filter(|other| other.facts.handoff_id == event.facts.handoff_id);
        let handoff = related.clone().find(|other| other.kind == EventType::HandoffCreated);
        let is_replaced =
            related.any(|other| other.version > event.version && other.facts.verdict != Default::default());
        Ok(!is_replaced && filter.includes(handoff.unwrap_or(event)))
    }
}
