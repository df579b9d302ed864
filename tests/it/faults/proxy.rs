//! Stands between the replicas and Postgres, so that their connections can be cut, stalled or moved.

use std::sync::{Arc, Mutex};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
};
use tokio_util::sync::CancellationToken;

#[derive(Default)]
struct Route {
    upstream: u16,
    cut: CancellationToken,
    /// Once cancelled, connections stay open and carry nothing, as across a dead link.
    stall: CancellationToken,
    /// Once set, each connection carries this many more of its client's sends, and then stalls.
    sends_left: watch::Sender<Option<u32>>,
}

pub struct Proxy {
    pub port: u16,
    route: Arc<Mutex<Route>>,
}

impl Proxy {
    pub async fn start(upstream: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Self {
            port: listener.local_addr().unwrap().port(),
            route: Arc::new(Mutex::new(Route { upstream, ..Route::default() })),
        };
        let route = proxy.route.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let route = route.lock().unwrap();
                tokio::spawn(route.cut.clone().run_until_cancelled_owned(carry(
                    client,
                    route.upstream,
                    route.stall.clone(),
                    route.sends_left.subscribe(),
                )));
            }
        });
        proxy
    }

    pub fn point_at(&self, upstream: u16) {
        self.route.lock().unwrap().upstream = upstream;
    }

    pub fn cut(&self) {
        std::mem::take(&mut self.route.lock().unwrap().cut).cancel();
    }

    pub fn stall(&self) {
        self.route.lock().unwrap().stall.cancel();
    }

    /// Lets each open connection send `sends` more times, and returns once all have stalled. New connections work.
    pub async fn stall_after(&self, sends: u32) {
        let sends_left = std::mem::take(&mut self.route.lock().unwrap().sends_left);
        sends_left.send_replace(Some(sends));
        sends_left.closed().await;
    }

    /// New connections work again. The stalled ones stay stalled until the next cut.
    pub fn heal(&self) {
        self.route.lock().unwrap().stall = CancellationToken::new();
    }
}

async fn carry(
    mut client: TcpStream,
    upstream: u16,
    stall: CancellationToken,
    sends_left: watch::Receiver<Option<u32>>,
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", upstream)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    let send_until_stalled = async move {
        let (mut buffer, mut counted) = ([0; 8192], 0);
        loop {
            let length = from_client.read(&mut buffer).await?;
            match *sends_left.borrow() {
                _ if length == 0 => return Err(std::io::ErrorKind::UnexpectedEof.into()),
                Some(limit) if counted == limit => return std::io::Result::Ok(()),
                limit => counted += u32::from(limit.is_some()),
            }
            to_server.write_all(&buffer[..length]).await?;
        }
    };
    tokio::select! {
        biased;
        () = stall.cancelled() => {}
        stalled = send_until_stalled => stalled?,
        ended = tokio::io::copy(&mut from_server, &mut to_client) => return ended.map(drop),
    }
    std::future::pending().await
}
