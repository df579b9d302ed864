//! Starts the private Postgres, and runs the thread that restarts it when it dies.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::binaries::{self, Sources};
use super::folder::Folder;
use super::initdb;
use super::server::Server;
use super::socket::SocketDir;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(5);

/// A running private Postgres. It stops when this is dropped or the process ends.
#[derive(Debug)]
pub struct Postgres {
    url: String,
    bin_dir: PathBuf,
    stop: Sender<()>,
    supervisor: Option<JoinHandle<()>>,
}

impl Postgres {
    /// Starts the server of `data_dir`, creating its cluster if needed, and blocks until it accepts connections.
    pub fn start(data_dir: &Path) -> Result<Self> {
        Self::start_with(data_dir, &Sources::from_env())
    }

    /// Like [`Postgres::start`], with the programs taken from `sources`.
    pub fn start_with(data_dir: &Path, sources: &Sources) -> Result<Self> {
        Self::launch(data_dir, sources)
            .with_context(|| format!("cannot start the private Postgres in {}", data_dir.display()))
    }

    /// The URL of a UTF-8 database, as its superuser. It stays the same when the server restarts.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// The folder of `pg_dump`, `psql` and the other programs of the server's version.
    pub fn bin_dir(&self) -> &Path {
        &self.bin_dir
    }

    fn launch(data_dir: &Path, sources: &Sources) -> Result<Self> {
        let folder = Folder::open(data_dir)?;
        let major = folder.major()?;
        let bin_dir = binaries::find(sources, major, folder.account)?;
        initdb::remove_unfinished(&folder)?;
        match major {
            // If root copied the cluster here, it belongs to root, and Postgres could not open it.
            Some(_) => folder.account.chown(&folder.cluster())?,
            None => initdb::create_cluster(&folder, &bin_dir)?,
        }

        let socket_dir = SocketDir::create(&folder)?;
        let mut server = Server::spawn(&folder, &socket_dir, &bin_dir)?;
        server.wait_until_ready(&folder)?;

        let url = socket_dir.url();
        super::backup::write_address(data_dir, &url, &bin_dir)?;
        let (stop, stopped) = mpsc::channel();
        let supervisor = Supervisor { socket_dir, folder, bin_dir: bin_dir.clone(), stopped };
        let supervisor =
            thread::Builder::new().name("postgres-supervisor".into()).spawn(move || supervisor.run(server))?;
        Ok(Self { url, bin_dir, stop, supervisor: Some(supervisor) })
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        if let Some(supervisor) = self.supervisor.take() {
            let _ = supervisor.join();
        }
    }
}

struct Supervisor {
    socket_dir: SocketDir,
    folder: Folder,
    bin_dir: PathBuf,
    stopped: Receiver<()>,
}

impl Supervisor {
    fn run(&self, first: Server) {
        let mut attempt = Ok(first);
        let mut backoff = POLL_INTERVAL;
        loop {
            let began = Instant::now();
            let Err(error) = attempt.and_then(|server| self.watch(server)) else {
                return;
            };
            tracing::error!("restarting the private Postgres: {error:#}");
            // Back off exponentially only while the server keeps dying soon after it starts.
            let died_early = began.elapsed() < MAX_BACKOFF;
            backoff = if died_early { MAX_BACKOFF.min(backoff * 2) } else { POLL_INTERVAL };
            if self.told_to_stop_within(backoff) {
                return;
            }
            attempt = Server::spawn(&self.folder, &self.socket_dir, &self.bin_dir);
        }
    }

    /// Returns `Ok` when told to stop, and an error when the server ends by itself.
    fn watch(&self, mut server: Server) -> Result<()> {
        while !self.told_to_stop_within(POLL_INTERVAL) {
            server.ensure_running(&self.folder)?;
        }
        Ok(())
    }

    fn told_to_stop_within(&self, time: Duration) -> bool {
        self.stopped.recv_timeout(time) != Err(RecvTimeoutError::Timeout)
    }
}
