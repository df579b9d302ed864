//! Moves CPU-bound work off the async runtime, where it would delay every request that shares the thread.

use std::sync::LazyLock;

use serde_json::Value;
use tokio::sync::Semaphore;

use crate::domain::problem::Problem;

/// Checking a smaller input takes about as long as handing it to another thread.
const MAX_INLINE_BYTES: usize = 8 * 1024;
/// What each JSON value counts for beside its text, since each is parsed and checked by itself.
const BYTES_PER_VALUE: usize = 16;

/// One permit for each core. More threads would only take CPU time from the runtime.
static PERMITS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)));

pub(super) async fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Problem> {
    let permit = PERMITS.acquire().await;
    // The closure holds the permit, because it runs to its end even if the request is cancelled.
    let task = tokio::task::spawn_blocking(move || (work(), drop(permit)).0);
    task.await.map_err(|_| Problem::internal())
}

/// Runs `work`, whose input has `byte_count` bytes, on another thread if that input is large.
pub(super) async fn run_by_size<T: Send + 'static>(
    byte_count: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Problem> {
    if byte_count <= MAX_INLINE_BYTES { Ok(work()) } else { Box::pin(run_blocking(work)).await }
}

pub(super) fn estimate_bytes(value: &Value) -> usize {
    BYTES_PER_VALUE
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(estimate_bytes).sum(),
            Value::Object(fields) => fields.iter().map(|(name, value)| name.len() + estimate_bytes(value)).sum(),
            Value::Null | Value::Bool(_) | Value::Number(_) => 0,
        }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn only_a_large_body_leaves_the_runtimes_thread() {
        for (body, is_inline) in [
            (json!({"body": "Hello."}), true),
            (json!({"body": "a ".repeat(MAX_INLINE_BYTES)}), false),
            (json!({"evidence_ids": vec![""; MAX_INLINE_BYTES]}), false),
        ] {
            let thread_id = run_by_size(estimate_bytes(&body), || thread::current().id()).await.unwrap();
            assert_eq!(thread_id == thread::current().id(), is_inline);
        }
    }
}
