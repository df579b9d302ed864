//! One run of the Postgres server: its settings, its start and its clean stop.

use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::cleanup;
use super::folder::{CLUSTER, Folder};
use super::socket::{PORT, SocketDir};
use super::watchdog::WatchedChild;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
const SLOW_START: Duration = Duration::from_secs(5);
const STOP_TIMEOUT: Duration = Duration::from_mins(1);

/// Passed on the command line, where they override every configuration file.
const SETTINGS: &[&str] = &[
    "--listen_addresses=",
    "--unix_socket_permissions=0700",
    "--max_connections=200",
    // An acknowledged write must survive a power cut.
    "--fsync=on",
    "--synchronous_commit=on",
    "--full_page_writes=on",
    // Keep checkpoints rare, because after each one the first write to a page logs the whole page.
    "--shared_buffers=256MB",
    "--max_wal_size=2GB",
    "--checkpoint_timeout=15min",
    // Short indexed queries never earn back the time to compile them.
    "--jit=off",
    // Parameters, statements and error details can all quote a customer's text.
    "--log_parameter_max_length=0",
    "--log_parameter_max_length_on_error=0",
    "--log_min_error_statement=panic",
    "--log_error_verbosity=terse",
    "--log_checkpoints=off",
    // Some packages turn this on, which would hide the cause of a failed start.
    "--logging_collector=off",
];

pub struct Server {
    process: WatchedChild,
    log_start: u64,
}

impl Server {
    pub fn spawn(folder: &Folder, socket_dir: &SocketDir, bin_dir: &Path) -> Result<Self> {
        let handle = cleanup::remove_previous_run(folder, socket_dir)?;
        let mut command = folder.account.command(&bin_dir.join("postgres"));
        let child_path = folder.pass_to(handle, &mut command);
        let log_start = folder.log_output(&mut command)?;
        command
            .arg("-D")
            .arg(child_path.join(CLUSTER))
            .arg(format!("--cluster_name={}", folder.cluster_name))
            .arg(format!("--port={PORT}"))
            .arg(format!("--unix_socket_directories={}", socket_dir.setting(&child_path)))
            .args(SETTINGS);
        let process = WatchedChild::spawn(command).context("cannot run postgres")?;
        cleanup::record_pid(folder, process.child.id())?;
        Ok(Self { process, log_start })
    }

    /// Has no timeout, because crash recovery takes time in proportion to the write-ahead log.
    pub fn wait_until_ready(&mut self, folder: &Folder) -> Result<()> {
        let mut next_notice = Instant::now() + SLOW_START;
        while !self.is_ready(folder) {
            self.ensure_running(folder)?;
            if Instant::now() >= next_notice {
                tracing::info!("waiting for the private Postgres to start");
                next_notice += SLOW_START;
            }
            thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    pub fn ensure_running(&mut self, folder: &Folder) -> Result<()> {
        match self.exit_status() {
            Some(status) => bail!("Postgres ended ({status}); {}", folder.log_since(self.log_start)),
            None => Ok(()),
        }
    }

    /// Reads the pid file as `pg_ctl` does: the id is on line 1 and the state on line 8.
    fn is_ready(&self, folder: &Folder) -> bool {
        let text = fs::read_to_string(folder.pid_file()).unwrap_or_default();
        let mut lines = text.lines().map(str::trim);
        lines.next() == Some(&self.process.child.id().to_string()) && lines.nth(6) == Some("ready")
    }

    fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.child.try_wait().ok().flatten()
    }
}

impl Drop for Server {
    /// Asks for Postgres's fast shutdown. If that times out, dropping `process` kills the server.
    fn drop(&mut self) {
        let pid = Pid::from_raw(self.process.child.id().cast_signed());
        let deadline = Instant::now() + STOP_TIMEOUT;
        while self.exit_status().is_none() && Instant::now() < deadline {
            // The signal is repeated, because a server that has only just been spawned may miss it.
            let _ = kill(pid, Signal::SIGINT);
            thread::sleep(POLL_INTERVAL);
        }
    }
}
