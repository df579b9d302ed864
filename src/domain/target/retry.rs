//! The backoff schedule for failed deliveries.

use chrono::TimeDelta;

/// The delay in seconds after each failure: about 33 hours in all.
const BACKOFF_SECONDS: [i64; 10] = [5, 30, 120, 600, 1_800, 3_600, 7_200, 18_000, 36_000, 50_400];

/// The delay before the next attempt, or `None` when no attempts are left. `jitter`, from 0 to 1, adds up to 20%. The
/// receiver's `retry_after` wins if it is longer.
pub fn retry_delay(failures: u32, retry_after: Option<TimeDelta>, jitter: f64) -> Option<TimeDelta> {
    let seconds = *BACKOFF_SECONDS.get(failures.saturating_sub(1) as usize)?;
    let backoff = TimeDelta::milliseconds(seconds * (1_000 + (200.0 * jitter) as i64));
    Some(backoff.max(retry_after.unwrap_or_default()))
}
