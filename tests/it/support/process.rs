use std::{
    path::Path,
    process::{Child, Command, ExitStatus},
};

use nix::{sys::signal::Signal, unistd::Pid};
use tempfile::NamedTempFile;

use super::{ADMIN_KEY, Client, Database, SECRET_KEY, eventually, postgres};

/// The real binary. It is killed when dropped.
pub struct Process {
    child: Child,
    log: NamedTempFile,
    /// Holds `ADMIN_KEY`, whether or not the process was given it.
    pub admin: Client,
}

impl Process {
    /// The binary on a free port, with none of the shell's settings.
    pub fn command() -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_handoffd"));
        let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        for name in inherited
            .filter(|name| name == "DATABASE_URL" || name.starts_with("HANDOFFD_") && !name.contains("POSTGRES"))
        {
            command.env_remove(name);
        }
        command.env("HANDOFFD_LISTEN", "127.0.0.1:0");
        command
    }

    pub fn command_on(database: &Database) -> Command {
        let mut command = Self::command();
        command.env("DATABASE_URL", &database.url).env("HANDOFFD_ADMIN_KEY", ADMIN_KEY);
        command.env("HANDOFFD_SECRET_KEY", SECRET_KEY);
        command
    }

    /// With a private Postgres, and keys that it makes itself.
    pub fn command_in(data_dir: &Path) -> Command {
        let mut command = Self::command();
        command.env("HANDOFFD_DATA_DIR", data_dir).env("HANDOFFD_POSTGRES_BIN", postgres().bin_dir());
        command
    }

    /// What it says as it fails to start.
    pub async fn refusal(command: &mut Command) -> String {
        let mut process = Self::spawn(command);
        assert!(!process.ended().await.success(), "{}", process.log());
        process.log()
    }

    /// The caller whose key `keys.env` holds for `role`, such as `AGENT`.
    pub fn first_key(&self, data_dir: &Path, role: &str) -> Client {
        let keys = std::fs::read_to_string(data_dir.join("keys.env")).unwrap();
        let key = keys.lines().find_map(|line| line.strip_prefix(&format!("HANDOFFD_{role}_KEY=")));
        Client::new(&self.admin.base, key.unwrap())
    }

    fn spawn(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let child = command.stderr(log.reopen().unwrap()).spawn().unwrap();
        Self { child, log, admin: Client::new("", ADMIN_KEY) }
    }

    pub async fn on(database: &Database) -> Self {
        Self::start(&mut Self::command_on(database)).await
    }

    /// Returns once it listens.
    pub async fn start(command: &mut Command) -> Self {
        let mut process = Self::spawn(command);
        process.admin.base = eventually("handoffd listens", async || {
            assert!(process.child.try_wait().unwrap().is_none(), "handoffd ended: {}", process.log());
            let lines = process.log();
            let line: serde_json::Value =
                serde_json::from_str(lines.lines().find(|line| line.contains("\"listening\""))?).ok()?;
            Some(line["url"].as_str()?.to_owned())
        })
        .await;
        process
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        nix::sys::signal::kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    pub async fn ended(&mut self) -> ExitStatus {
        eventually("handoffd ends", async || self.child.try_wait().unwrap()).await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
