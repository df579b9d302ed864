//! Durations in settings, such as `4h`. Each keeps its original text, so that the API returns what was sent.

use chrono::TimeDelta;
use jiff::{Span, SpanRelativeTo};
use serde::{Deserialize, Serialize};

/// A duration from one second to 365 days.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct DurationSetting {
    text: String,
    pub length: TimeDelta,
    /// The text uses days or weeks. With a calendar that is ambiguous: a day could be 24 working hours or one shift.
    pub uses_days: bool,
}

impl Default for DurationSetting {
    fn default() -> Self {
        Self { text: "24h".into(), length: TimeDelta::hours(24), uses_days: false }
    }
}

impl TryFrom<String> for DurationSetting {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const EXPECTED: &str = "must be a length of time from 1s to 365d, like 90m, 4h or 1h 30m";
        let span: Span = text.to_lowercase().parse().map_err(|_| EXPECTED)?;
        let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).map_err(|_| EXPECTED)?;
        let length = TimeDelta::milliseconds(length.as_millis() as i64);
        if length < TimeDelta::seconds(1) || length > TimeDelta::days(365) {
            return Err(EXPECTED);
        }
        Ok(Self { text, length, uses_days: span.get_days() != 0 || span.get_weeks() != 0 })
    }
}

impl From<DurationSetting> for String {
    fn from(within: DurationSetting) -> Self {
        within.text
    }
}

/// How long a timer waits, in elapsed time and not working time. `None` is written `never`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Delay(Option<DurationSetting>);

impl Delay {
    pub fn length(&self) -> Option<TimeDelta> {
        self.0.as_ref().map(|within| within.length)
    }

    pub(super) fn default_rescue_after() -> Self {
        Self(Some(DurationSetting { text: "10m".into(), length: TimeDelta::minutes(10), uses_days: false }))
    }
}

impl TryFrom<String> for Delay {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let within = (!text.eq_ignore_ascii_case("never")).then(|| DurationSetting::try_from(text)).transpose();
        within.map(Self).map_err(|_| "must be `never`, or a length of time from 1s to 365d, like 10m or 2h")
    }
}

impl From<Delay> for String {
    fn from(delay: Delay) -> Self {
        delay.0.map_or_else(|| "never".into(), Into::into)
    }
}
