//! Accepts connections, and keeps their number and their idle time bounded.

use std::{
    collections::BTreeMap,
    pin::Pin,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use axum::{
    Router,
    response::{IntoResponse, Response},
};
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tower_http::catch_panic::CatchPanic;

use super::answer::{PROBLEM_JSON, to_json};
use crate::domain::problem::Problem;

/// Past this each new connection closes the oldest, so idle clients cannot keep others out.
const SOFT_CONNECTION_LIMIT: usize = 2_048;
/// Past this, counting those that are still closing, a new one gets a 503.
const HARD_CONNECTION_LIMIT: usize = 3_072;
/// How long a connection may wait for its next request's headers. Longer than a load balancer's usual 60 s.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
/// Longer than any accepted request can take, once long polls have been told to end.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a closed connection is still read from, for a client that is sending when it is refused.
const LINGER_TIME: Duration = Duration::from_secs(1);
const MAX_HEAD_BYTES: usize = 64 * 1024;

/// Returns after `stopping`, once every accepted request is answered.
pub async fn serve(listener: TcpListener, router: Router, stopping: CancellationToken) {
    // Past the usual backlog of 128, each client in a burst would wait a second for its own retry.
    let _ = socket2::SockRef::from(&listener).listen(SOFT_CONNECTION_LIMIT as i32);
    let (mut tasks, mut open) = (JoinSet::new(), BTreeMap::<u64, CancellationToken>::new());
    for number in 0.. {
        let stream = match stopping.run_until_cancelled(listener.accept()).await {
            Some(Ok((stream, _))) => stream,
            Some(Err(error)) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
            None => break,
        };
        while let Some(ended) = tasks.try_join_next() {
            ended.map(|number| open.remove(&number)).ok();
        }
        if tasks.len() >= HARD_CONNECTION_LIMIT {
            tokio::spawn(timeout(Duration::from_millis(200), refuse_connection(stream)));
            continue;
        }
        if open.len() >= SOFT_CONNECTION_LIMIT
            && let Some((_, oldest)) = open.pop_first()
        {
            oldest.cancel();
        }
        let (close, router) = (stopping.child_token(), router.clone());
        open.insert(number, close.clone());
        tasks.spawn(async move {
            serve_connection(stream, router, close).await;
            number
        });
    }
    drop(listener);
    while tasks.join_next().await.is_some() {}
}

async fn serve_connection(mut stream: TcpStream, router: Router, close: CancellationToken) {
    let _ = stream.set_nodelay(true);
    // A client that stops reading would hold its answer in memory for ever.
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(IDLE_TIMEOUT));
    let mut settings = http1::Builder::new();
    settings.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
    let (routes, has_request) =
        (TowerToHyperService::new(CatchPanic::custom(router, answer_panic)), AtomicBool::new(false));
    let service = service_fn(|request| {
        has_request.store(true, Ordering::Relaxed);
        routes.call(request)
    });
    let mut connection = settings.serve_connection(TokioIo::new(&mut stream), service);
    if close.run_until_cancelled(&mut connection).await.is_some() {
        drop(connection);
        close.run_until_cancelled(timeout(LINGER_TIME, close_gracefully(&mut stream))).await;
    } else if has_request.load(Ordering::Relaxed) {
        // A connection that has sent no request is owed no answer, but hyper would wait for its headers.
        Pin::new(&mut connection).graceful_shutdown();
        let _ = timeout(DRAIN_TIMEOUT, connection).await;
    }
}

fn answer_panic(_: Box<dyn std::any::Any + Send>) -> Response {
    Problem::internal().into_response()
}

async fn refuse_connection(mut stream: TcpStream) -> std::io::Result<u64> {
    let body = to_json(&Problem::unavailable("handoffd has too many connections.").gate_closed());
    let head = format!(
        "HTTP/1.1 503 Service Unavailable\r\ncontent-type: {PROBLEM_JSON}\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    stream.write_all(&[head.as_bytes(), &body].concat()).await?;
    close_gracefully(&mut stream).await
}

/// Closing with a request unread would reset the connection before the client has the answer.
async fn close_gracefully(stream: &mut TcpStream) -> std::io::Result<u64> {
    // The only failure is that it is shut already.
    let _ = stream.shutdown().await;
    tokio::io::copy(stream, &mut tokio::io::sink()).await
}
