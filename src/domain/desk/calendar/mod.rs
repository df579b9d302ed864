//! Working-time arithmetic. A desk is open whenever its local clock shows a time within a shift. When daylight saving
//! changes, the repeated hour therefore counts twice and the skipped hour does not count.

mod parts;

use std::collections::{BTreeMap, BTreeSet};

use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta};
use parts::{Day, Holiday, Shift, Zone};
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use utoipa::ToSchema;

use crate::domain::{
    DateTime,
    input::{Field, Unknown},
};

/// How far ahead a deadline is searched for: ten years. A desk whose SLA would not expire by then cannot be saved.
const MAX_LOOKAHEAD: TimeDelta = TimeDelta::days(3_653);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Calendar {
    /// An IANA name.
    #[schema(value_type = String, example = "Europe/Berlin")]
    timezone: Zone,
    /// By day, `mon` to `sun`. A range that ends before it starts runs into the next day.
    #[schema(value_type = BTreeMap<String, Vec<String>>, example = json!({"mon": ["09:00-12:00", "13:00-17:00"]}))]
    hours: BTreeMap<Day, BTreeSet<Shift>>,
    /// Closed local dates: `2027-05-06` once, `12-24` every year, `2027-12-24/2027-12-31` for up to 366 days.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    holidays: BTreeSet<Holiday>,
}

impl Calendar {
    pub fn read(field: Field<'_>) -> Option<Self> {
        let location = field.without_value();
        let mut fields = field.object()?;
        let timezone = fields.required("timezone", "an IANA time zone, like Europe/Berlin").and_then(Field::parsed);
        let days =
            fields.required("hours", r#"the working hours, like {"mon": ["09:00-17:00"]}"#).and_then(Field::object);
        let mut hours = BTreeMap::<Day, BTreeSet<Shift>>::new();
        for (name, shifts) in days.map_or_default(|days| days.entries()) {
            match name.trim().parse::<chrono::Weekday>() {
                Ok(day) => hours
                    .entry(Day::of(day))
                    .or_default()
                    .extend(shifts.items().into_iter().filter_map(Field::parsed::<Shift>)),
                Err(_) => drop(shifts.invalid::<()>("is not a day; use mon, tue, wed, thu, fri, sat or sun")),
            }
        }
        let holidays = fields.list("holidays", Field::parsed).into_iter().collect();
        fields.finish(Unknown::Refuse);
        (!location.has_fault()).then_some(Self { timezone: timezone?, hours, holidays })
    }

    /// Whether the desk is open for `work` in total within `MAX_LOOKAHEAD` of `from`.
    pub fn has_working_time(&self, from: DateTime, work: TimeDelta) -> bool {
        self.after(from, work) < from + MAX_LOOKAHEAD
    }

    /// The moment at which `work` of working time has passed since `from`, capped at `MAX_LOOKAHEAD`.
    pub fn after(&self, from: DateTime, work: TimeDelta) -> DateTime {
        if work <= TimeDelta::zero() {
            return from;
        }
        let mut left = work;
        for (start, end) in self.open_spans(from, from + MAX_LOOKAHEAD) {
            if end - start >= left {
                return start + left;
            }
            left -= end - start;
        }
        from + MAX_LOOKAHEAD
    }

    pub fn between(&self, from: DateTime, to: DateTime) -> TimeDelta {
        self.open_spans(from, to).map(|(start, end)| end - start).sum()
    }

    /// The intervals between `from` and `to` in which the desk is open. Each step advances to the next start or end of
    /// a shift, midnight, or change of UTC offset.
    fn open_spans(&self, from: DateTime, to: DateTime) -> impl Iterator<Item = (DateTime, DateTime)> {
        let mut at = from;
        let (mut offset, mut offset_ends) = self.timezone.offset_at(from);
        std::iter::from_fn(move || {
            while at < to {
                if at >= offset_ends {
                    (offset, offset_ends) = self.timezone.offset_at(at);
                }
                let wall = (at + offset).naive_utc();
                let since_midnight = wall.time() - NaiveTime::MIN;
                let (open, until) = self.state_at(wall.date(), since_midnight.num_minutes());
                let start = at;
                at = (at - since_midnight + TimeDelta::minutes(until)).min(offset_ends).min(to);
                if open {
                    return Some((start, at));
                }
            }
            None
        })
    }

    /// Whether the desk is open in this minute of the day, and the next minute when that may change.
    fn state_at(&self, date: NaiveDate, minute: i64) -> (bool, i64) {
        if self.holidays.iter().any(|holiday| holiday.closes(date)) {
            return (false, Shift::DAY);
        }
        let shifts = |day| self.hours.get(&Day::of(day)).into_iter().flatten().map(Shift::minutes);
        let overnight = shifts(date.weekday().pred()).map(|(start, end)| (start - Shift::DAY, end - Shift::DAY));
        let (mut open_until, mut opens) = (None, Shift::DAY);
        for (start, end) in shifts(date.weekday()).chain(overnight).filter(|(_, end)| *end > minute) {
            if start <= minute {
                open_until = open_until.max(Some(end.min(Shift::DAY)));
            }
            opens = opens.min(start);
        }
        (open_until.is_some(), open_until.unwrap_or(opens))
    }
}

impl Day {
    fn of(weekday: chrono::Weekday) -> Self {
        Self::VARIANTS[weekday.num_days_from_monday() as usize]
    }
}

impl Zone {
    /// The offset from UTC at a moment, and when it next changes.
    fn offset_at(&self, at: DateTime) -> (TimeDelta, DateTime) {
        let moment = jiff::Timestamp::from_second(at.timestamp()).unwrap_or(jiff::Timestamp::MAX);
        let change = self
            .rules
            .following(moment)
            .next()
            .and_then(|next| DateTime::from_timestamp(next.timestamp().as_second(), 0));
        (TimeDelta::seconds(self.rules.to_offset(moment).seconds().into()), change.unwrap_or(DateTime::MAX_UTC))
    }
}
