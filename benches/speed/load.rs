//! A load generator that is light enough to share the machine with what it measures.

use std::{
    cell::{Cell, RefCell},
    net::SocketAddr,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

/// One request as it goes on the wire.
pub struct Request(pub String);

impl Request {
    /// `credential` is a whole header line, or several.
    pub fn new(method_and_path: &str, credential: &str, body: &str) -> Self {
        let length = body.len();
        Self(format!(
            "{method_and_path} HTTP/1.1\r\nhost: localhost\r\n{credential}\r\ncontent-length: {length}\r\n\r\n{body}"
        ))
    }
}

pub struct Connection {
    stream: TcpStream,
    buffer: Vec<u8>,
}

impl Connection {
    pub async fn open(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Self { stream, buffer: Vec::with_capacity(8192) }
    }

    /// Returns the answer's head and body. A refusal ends the benchmark, so none is counted as work.
    pub async fn send(&mut self, request: &Request) -> (&[u8], &[u8]) {
        self.send_expecting(request, |status| status < 400).await
    }

    pub async fn send_expecting(&mut self, request: &Request, is_expected: fn(u16) -> bool) -> (&[u8], &[u8]) {
        self.stream.write_all(request.0.as_bytes()).await.unwrap();
        self.buffer.clear();
        let mut shape = None;
        while shape.is_none_or(|(_, head, body)| self.buffer.len() < head + body) {
            assert!(self.stream.read_buf(&mut self.buffer).await.unwrap() > 0, "the connection was closed");
            shape = shape.or_else(|| read_head(&self.buffer));
        }
        let (status, head, _) = shape.unwrap();
        assert!(
            is_expected(status),
            "{}: {}",
            request.0.lines().next().unwrap(),
            String::from_utf8_lossy(&self.buffer)
        );
        self.buffer.split_at(head)
    }
}

/// The status, and the lengths of the head and the body.
fn read_head(bytes: &[u8]) -> Option<(u16, usize, usize)> {
    let mut headers = [httparse::EMPTY_HEADER; 24];
    let mut response = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(head) = response.parse(bytes).unwrap() else { return None };
    let length = response.headers.iter().find(|header| header.name == "content-length");
    Some((response.code?, head, length.map_or(0, |header| str::from_utf8(header.value).unwrap().parse().unwrap())))
}

#[derive(Clone, Copy)]
pub enum Until {
    Seconds(u64),
    Requests(u64),
}

#[derive(Clone)]
pub struct Sample {
    pub rate: f64,
    /// Microseconds, sorted.
    latencies: Vec<u32>,
}

impl Sample {
    pub fn new(mut latencies: Vec<u32>, elapsed: Duration) -> Self {
        latencies.sort_unstable();
        Self { rate: latencies.len() as f64 / elapsed.as_secs_f64(), latencies }
    }

    pub fn millis(&self, percentile: usize) -> f64 {
        f64::from(self.latencies[(self.latencies.len() - 1) * percentile / 100]) / 1000.0
    }

    pub fn median_of(mut rounds: Vec<Self>) -> Self {
        rounds.sort_by(|a, b| a.rate.total_cmp(&b.rate));
        rounds.swap_remove(rounds.len() / 2)
    }
}

/// Each connection sends its next request when it has the answer. Requests are numbered from 0.
pub async fn load(address: SocketAddr, connections: usize, until: Until, request: impl Fn(u64) -> Request) -> Sample {
    load_in_turn(address, connections, until, |n| [request(n)]).await
}

/// As `load`, where each number stands for several requests that one connection sends in order.
pub async fn load_in_turn<const N: usize>(
    address: SocketAddr,
    connections: usize,
    until: Until,
    requests: impl Fn(u64) -> [Request; N],
) -> Sample {
    let opened = join_all((0..connections).map(|_| Connection::open(address))).await;
    let (next, latencies, began) = (Cell::new(0), RefCell::new(Vec::new()), Instant::now());
    let goes_on = || match until {
        Until::Seconds(seconds) => began.elapsed().as_secs() < seconds,
        Until::Requests(count) => next.get() < count,
    };
    let caller = async |mut connection: Connection| {
        while goes_on() {
            for request in requests(next.replace(next.get() + 1)) {
                let sent = Instant::now();
                connection.send(&request).await;
                latencies.borrow_mut().push(sent.elapsed().as_micros() as u32);
            }
        }
    };
    join_all(opened.into_iter().map(caller)).await;
    Sample::new(latencies.into_inner(), began.elapsed())
}
