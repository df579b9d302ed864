//! Sends a request to a batching task (a writer or a reader), and waits for the reply.

use tokio::sync::{mpsc, oneshot};

use super::timeouts::with_request_timeout;
use crate::domain::problem::Problem;

/// Requests that may wait for one writer or one reader.
pub const QUEUE_CAPACITY: usize = 4_096;

pub type Reply<T> = oneshot::Sender<Result<T, Problem>>;

/// Puts a request in a task's queue and waits for the reply. A full queue is refused at once.
pub async fn send_request<Q, T>(queue: &mpsc::Sender<(Q, Reply<T>)>, request: Q) -> Result<T, Problem> {
    let overloaded = || Problem::unavailable("handoffd is overloaded, or its database is slow.");
    let (reply, answer) = oneshot::channel();
    queue.try_send((request, reply)).map_err(|_| overloaded())?;
    with_request_timeout(answer).await.map_err(|_| overloaded())?.map_err(|_| Problem::internal())?
}
