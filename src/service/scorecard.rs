//! The scorecard, and the background task that sums its counts ahead of time.

use chrono::{NaiveDate, NaiveTime, TimeDelta};
use utoipa::IntoParams;

use super::{Service, lists::filter_desk, offload::run_blocking};
use crate::{
    domain::{
        DateTime,
        desk::Desk,
        input::{Field, Object},
        key::{Audience, Caller},
        problem::Problem,
        score::Scorecard,
    },
    store::{ScoreQuery, StoreError},
};

const DATE_LENGTH: usize = "2027-01-12".len();
/// The start of the year 10000, for a period with no end.
const END_OF_TIME: DateTime = DateTime::from_timestamp(253_402_300_800, 0).expect("a valid time");

#[derive(Clone, Debug, Default, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ScoreFilter {
    pub desk: Option<String>,
    /// The name of an agent key.
    pub agent: Option<String>,
    /// The first moment that counts, or a UTC date.
    #[param(value_type = Option<String>)]
    pub from: Option<DateTime>,
    /// The first moment that no longer counts, or the last UTC date that does.
    #[param(value_type = Option<String>)]
    pub to: Option<DateTime>,
}

impl ScoreFilter {
    pub fn read(fields: &mut Object<'_>) -> Self {
        let filter = Self {
            desk: fields.optional("desk").and_then(Field::name),
            agent: fields.optional("agent").and_then(Field::name),
            from: fields.optional("from").and_then(|field| read_bound(&field, TimeDelta::zero())),
            to: fields.optional("to").and_then(|field| read_bound(&field, TimeDelta::days(1))),
        };
        if filter.from.zip(filter.to).is_some_and(|(from, to)| from > to) {
            fields.invalid("to", "is before `from`");
        }
        filter
    }
}

/// A moment, or a date, which stands for the moment `into_day` after its UTC midnight.
fn read_bound(field: &Field<'_>, into_day: TimeDelta) -> Option<DateTime> {
    let parse = |text: &str| match text.split_at_checked(DATE_LENGTH + 1) {
        // A query string turns the unescaped `+` of an offset into a space.
        Some((date, time)) => {
            let moment: jiff::Timestamp = [date, &time.replace(' ', "+")].concat().parse().ok()?;
            DateTime::from_timestamp_micros(moment.as_microsecond())
        }
        None => text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN).and_utc().checked_add_signed(into_day),
    };
    let bound = field.as_str().and_then(parse).filter(|bound| (DateTime::UNIX_EPOCH..=END_OF_TIME).contains(bound));
    bound.or_else(|| {
        field
            .invalid("must be a date like 2027-01-12, or a time with an offset like 2027-01-12T16:00:00Z, from 1970 on")
    })
}

impl Service {
    pub async fn scorecard(&self, caller: &Caller, filter: &ScoreFilter) -> Result<Scorecard, Problem> {
        caller.require(Audience::People)?;
        let desks = &self.store.settings_cache.fresh().await?.desks;
        let seen = caller.visible_desks(desks).map(|desk| Some(&desk.id));
        let query = ScoreQuery {
            desks: match filter_desk(desks, caller, filter.desk.as_deref())? {
                Some(desk) => vec![Some(&desk.id)],
                None => seen.chain([None]).collect(),
            },
            agent: filter.agent.as_deref(),
            period: filter.from.unwrap_or(DateTime::UNIX_EPOCH)..filter.to.unwrap_or(END_OF_TIME),
        };
        let sums = self.store.tally_sums(&query).await?;
        // Percentiles over a million response times would hold up the requests that share this thread.
        Ok(run_blocking(|| sums.collect::<Result<_, StoreError>>()).await??)
    }

    /// The desks that a scorecard can be narrowed to. Archived desks are included, since their figures remain.
    pub async fn scored_desks(&self, caller: &Caller) -> Result<Vec<Desk>, Problem> {
        Ok(caller.visible_desks(&self.store.settings_cache.fresh().await?.desks).cloned().collect())
    }

    /// Returns whether there is more to do.
    pub async fn roll_up_tallies(&self) -> Result<bool, Problem> {
        Ok(self.store.roll_up_tallies().await?)
    }
}
