//! The parts of a calendar (day, time zone, shift, holiday), and their text formats.

use chrono::{Datelike, NaiveDate, NaiveTime};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, VariantArray)]
#[serde(rename_all = "lowercase")]
pub enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Zone {
    pub(super) rules: jiff::tz::TimeZone,
}

impl TryFrom<String> for Zone {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let rules = jiff::tz::TimeZone::get(&name).ok().filter(|zone| zone.iana_name().is_some());
        Ok(Self { rules: rules.ok_or("must be an IANA time zone, like Europe/Berlin")? })
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.rules.iana_name().unwrap_or("UTC").into()
    }
}

/// A range of opening hours, such as `09:00-17:00`, in minutes since midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shift {
    start: i64,
    end: i64,
}

impl Shift {
    pub const DAY: i64 = 24 * 60;

    /// The start and the end. The end of an overnight shift is greater than `DAY`.
    pub fn minutes(&self) -> (i64, i64) {
        (self.start, if self.end < self.start { self.end + Self::DAY } else { self.end })
    }
}

impl TryFrom<String> for Shift {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let minute =
            |time: &str| Some((NaiveTime::parse_from_str(time.trim(), "%H:%M").ok()? - NaiveTime::MIN).num_minutes());
        let read = |(start, end): (&str, &str)| {
            Some(Self { start: minute(start)?, end: if end.trim() == "24:00" { Self::DAY } else { minute(end)? } })
        };
        match text.split_once(['-', '–', '—']).and_then(read) {
            Some(shift) if shift.start == shift.end => {
                Err("starts and ends at the same time; the whole day is 00:00-24:00")
            }
            // `9:00-5:00` probably means 5 pm, not a 20-hour night shift. Writing `05:00` confirms the night shift.
            Some(shift)
                if shift.end < shift.start && shift.start < 13 * 60 && !text.contains(&clock_time(shift.end)) =>
            {
                Err(
                    "could end in the afternoon or the next morning; use the 24-hour clock with two-digit hours, like 09:00-17:00",
                )
            }
            Some(shift) => Ok(shift),
            None => Err("must be a range on the 24-hour clock, like 09:00-17:00"),
        }
    }
}

impl From<Shift> for String {
    fn from(Shift { start, end }: Shift) -> Self {
        format!("{}-{}", clock_time(start), clock_time(end))
    }
}

fn clock_time(minute: i64) -> String {
    format!("{:02}:{:02}", minute / 60, minute % 60)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Holiday {
    Once(NaiveDate),
    Yearly {
        month: u32,
        day: u32,
    },
    /// Includes the first and the last date.
    Range(NaiveDate, NaiveDate),
}

impl Holiday {
    /// A longer range is probably a mistyped year.
    const MAX_RANGE_DAYS: i64 = 366;

    pub fn closes(&self, date: NaiveDate) -> bool {
        match *self {
            Self::Once(closed) => date == closed,
            Self::Yearly { month, day } => (date.month(), date.day()) == (month, day),
            Self::Range(first, last) => (first..=last).contains(&date),
        }
    }
}

impl TryFrom<String> for Holiday {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // Require a four-digit year, because a two-digit year could be mistaken for the day.
        let date =
            |text: &str| text.trim().parse::<NaiveDate>().ok().filter(|date| (1970..=9999).contains(&date.year()));
        let Some((first, last)) = text.split_once('/') else {
            // Parse a month and day in the leap year 2000, so that `02-29` is valid.
            let in_a_leap_year =
                || date(&format!("2000-{text}")).map(|it| Self::Yearly { month: it.month(), day: it.day() });
            return (date(&text).map(Self::Once).or_else(in_a_leap_year))
                .ok_or("must be a date like 2027-05-06, or a month and day like 12-24 for every year");
        };
        match date(first).zip(date(last)) {
            None => Err("must be a date like 2027-05-06, or a range of two like 2027-12-24/2027-12-31"),
            Some((first, last)) if last < first => Err("ends before it starts"),
            Some((first, last)) if (last - first).num_days() >= Self::MAX_RANGE_DAYS => Err("is longer than 366 days"),
            Some((first, last)) => Ok(Self::Range(first, last)),
        }
    }
}

impl From<Holiday> for String {
    fn from(holiday: Holiday) -> Self {
        match holiday {
            Holiday::Once(date) => date.to_string(),
            Holiday::Yearly { month, day } => format!("{month:02}-{day:02}"),
            Holiday::Range(first, last) => format!("{first}/{last}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_of_holidays_closes_both_its_ends_and_is_bounded() {
        let read = |text: &str| Holiday::try_from(text.to_owned());
        let range = read("2027-12-24/2028-01-02").unwrap();
        let closed =
            ["2027-12-23", "2027-12-24", "2028-01-02", "2028-01-03"].map(|it| range.closes(it.parse().unwrap()));
        assert_eq!(closed, [false, true, true, false]);
        assert!(read("2028-01-01/2028-12-31").is_ok());
        for text in ["2028-01-01/2029-01-01", "2027-12-31/2027-12-24", "12-24/12-31", "2027-12-24/"] {
            assert!(read(text).is_err(), "{text}");
        }
    }
}
