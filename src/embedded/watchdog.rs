//! A child process that ends when this process does, even by `kill -9`.
//!
//! The watchdog is a shell that reads a pipe whose other end only this process holds, and sends the child SIGINT when
//! the pipe closes. Unlike Linux's parent-death signal, this does not depend on a thread and works on macOS.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

pub struct WatchedChild {
    pub child: Child,
    watchdog: Child,
}

impl WatchedChild {
    /// The child and the watchdog each get their own process group, so the terminal's Ctrl-C does not reach them.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let mut child = command.process_group(0).spawn()?;
        let watchdog = Command::new("/bin/sh")
            .args(["-c", r#"read -r _; kill -INT "$1""#, "postgres-tether"])
            .arg(child.id().to_string())
            .env_clear()
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .inspect_err(|_| kill_and_wait(&mut child))?;
        Ok(Self { child, watchdog })
    }
}

impl Drop for WatchedChild {
    fn drop(&mut self) {
        kill_and_wait(&mut self.watchdog);
        kill_and_wait(&mut self.child);
    }
}

/// Kills and reaps the process. `Child::kill` skips a process that is already reaped, so a reused id is never
/// signalled.
fn kill_and_wait(process: &mut Child) {
    let _ = process.kill();
    let _ = process.wait();
}
