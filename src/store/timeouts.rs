//! Timeouts for database calls. All the calls of one request share one time budget, so a stalled database gives a 503
//! within 5 s, however many queries the request needs.

use std::{cell::Cell, time::Duration};

use tokio::time::{Instant, error::Elapsed, timeout_at};

use super::StoreError;

pub const QUERY_TIMEOUT: Duration = Duration::from_secs(3);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);
/// The timeout of a request that has used up its budget, so that its last steps can still succeed.
const MIN_TIMEOUT: Duration = Duration::from_millis(500);

tokio::task_local! {
    static WAITED: Cell<Duration>;
}

/// Runs a request's `work` with a time budget, of which `waited` is already spent.
pub fn with_request_budget<F: Future>(waited: Duration, work: F) -> impl Future<Output = F::Output> {
    WAITED.scope(Cell::new(waited), work)
}

/// How much of its budget the current request has spent. Zero outside a request.
pub fn waited() -> Duration {
    WAITED.try_with(Cell::get).unwrap_or_default()
}

/// Resets the current request's budget. A request that is long by design calls this before each round of queries.
pub fn renew() {
    let _ = WAITED.try_with(Cell::take);
}

/// A guard that charges the time until it is dropped to the request's budget.
struct Wait(Instant);

impl Wait {
    fn deadline(&self, max_timeout: Duration) -> Instant {
        self.0 + REQUEST_TIMEOUT.saturating_sub(waited()).clamp(MIN_TIMEOUT, max_timeout)
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        let _ = WAITED.try_with(|waited| waited.update(|so_far| so_far + self.0.elapsed()));
    }
}

/// Waits for work that another task does, which may need more than one query.
pub(super) async fn with_request_timeout<F: Future>(work: F) -> Result<F::Output, Elapsed> {
    let wait = Wait(Instant::now());
    timeout_at(wait.deadline(REQUEST_TIMEOUT), work).await
}

/// Waits for one query.
pub async fn with_timeout<T, E: Into<StoreError>>(work: impl Future<Output = Result<T, E>>) -> Result<T, StoreError> {
    let wait = Wait(Instant::now());
    timeout_at(wait.deadline(QUERY_TIMEOUT), work).await.map_err(|_| StoreError::TimedOut)?.map_err(Into::into)
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    async fn query_of(millis: u64) -> bool {
        let work = async {
            sleep(Duration::from_millis(millis)).await;
            Ok::<_, StoreError>(())
        };
        with_timeout(work).await.is_ok()
    }

    #[tokio::test(start_paused = true)]
    async fn a_requests_waits_add_up() {
        let began = Instant::now();
        let admission = Duration::from_millis(900);
        with_request_budget(admission, async {
            assert!(query_of(2_000).await);
            assert!(!query_of(2_000).await);
            assert!(with_request_timeout(std::future::pending::<()>()).await.is_err());
        })
        .await;
        assert_eq!(admission + began.elapsed(), REQUEST_TIMEOUT + MIN_TIMEOUT);
    }

    #[tokio::test(start_paused = true)]
    async fn other_time_does_not_count_and_a_new_round_starts_afresh() {
        with_request_budget(Duration::ZERO, async {
            sleep(Duration::from_mins(1)).await;
            assert!(query_of(2_900).await);
            renew();
            assert!(query_of(2_900).await);
        })
        .await;
        assert!(query_of(2_900).await && query_of(2_900).await && !query_of(3_100).await);
    }
}
