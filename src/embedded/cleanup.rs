//! Removes the processes and lock files that a killed Postgres or handoffd left behind.
//!
//! Every process of a server inherits one locked descriptor of the folder, so the lock is free exactly when all of them
//! have ended. A process id cannot show that, because it may have been reused.

use std::fs::{self, File};
use std::io;
use std::time::Duration;

use anyhow::{Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::folder::{Folder, lock_within, remove_if_present};
use super::socket::SocketDir;

const LAST_PID_FILE: &str = "server.pid";
/// How long old processes get to exit before they are killed. The write-ahead log makes killing them safe.
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);
const KILL_TIMEOUT: Duration = Duration::from_secs(30);

/// Waits for or kills the previous server's processes, and removes its lock files. Returns the locked descriptor for
/// the next server to inherit.
pub fn remove_previous_run(folder: &Folder, socket_dir: &SocketDir) -> Result<File> {
    let handle = File::open(&folder.path)?;
    if !lock_within(&handle, EXIT_TIMEOUT)? {
        tracing::warn!("ending the processes left by an earlier Postgres");
        for pid in processes_of(&folder.cluster_name) {
            // The process may have ended already. The lock below shows whether all of them have.
            let _ = kill(pid, Signal::SIGKILL);
        }
        ensure!(
            lock_within(&handle, KILL_TIMEOUT)?,
            "processes of an earlier Postgres still hold the folder; end those that `ps` shows \
             with the name {}",
            folder.cluster_name
        );
    }

    // Remove only a pid file that is empty or from handoffd's last server. If someone started a server by hand, its
    // file stays, and Postgres refuses to start.
    let pid_file = folder.pid_file();
    let pid_file_text = fs::read_to_string(&pid_file).unwrap_or_default();
    let last_pid = fs::read_to_string(folder.path.join(LAST_PID_FILE)).unwrap_or_default();
    if pid_file_text.lines().next().is_none_or(|pid| pid == last_pid) {
        remove_if_present(&pid_file)?;
        remove_if_present(&socket_dir.lock_file())?;
    }
    Ok(handle)
}

pub fn record_pid(folder: &Folder, pid: u32) -> io::Result<()> {
    fs::write(folder.path.join(LAST_PID_FILE), pid.to_string())
}

/// Finds a server's processes by their titles. Each backend calls `setsid`, so no process group ties it to its server.
/// Without `/proc` this finds none, and the caller can only wait.
fn processes_of(cluster_name: &str) -> impl Iterator<Item = Pid> {
    let backend_title = format!("postgres: {cluster_name}: ");
    let server_argument = format!("\0--cluster_name={cluster_name}\0");
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |process| {
        let pid = process.file_name().to_str()?.parse().ok()?;
        let title = fs::read(process.path().join("cmdline")).ok()?;
        let title = String::from_utf8_lossy(&title);
        (title.starts_with(&backend_title) || title.contains(&server_argument)).then(|| Pid::from_raw(pid))
    })
}
