//! The private folder that holds the server's Unix socket, and the URL that reaches it.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tempfile::TempDir;

use super::folder::{Folder, create_dir};
use super::initdb::SUPERUSER;

/// Only a part of the socket's name; no TCP port is opened.
pub const PORT: u16 = 5432;
const RUN: &str = "run";
/// The longest socket path on macOS, in bytes. Linux allows 107.
const MAX_SOCKET_PATH: usize = 103;

pub struct SocketDir {
    path: PathBuf,
    /// A folder in `/tmp`, used when the data folder's path does not suit a socket.
    fallback: Option<TempDir>,
}

impl SocketDir {
    pub fn create(folder: &Folder) -> Result<Self> {
        let mut socket_dir = Self { path: folder.path.join(RUN), fallback: None };
        // libpq reads a comma as the start of a second host.
        let fits = |path: &str| path.len() <= MAX_SOCKET_PATH && !path.contains(',');
        if socket_dir.socket().to_str().is_some_and(fits) {
            create_dir(&socket_dir.path, 0o700)?;
        } else {
            // Not TMPDIR, which may be too long as well.
            let short = tempfile::Builder::new()
                .prefix("handoffd-")
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in("/tmp")
                .context("the data folder's path is too long for a socket, and /tmp is unusable")?;
            socket_dir = Self { path: short.path().into(), fallback: Some(short) };
        }
        folder.account.chown(&socket_dir.path)?;
        Ok(socket_dir)
    }

    /// The value of `unix_socket_directories`, for a server that reaches the `postgres` folder at `child_path`.
    pub fn setting(&self, child_path: &Path) -> String {
        let path = if self.fallback.is_some() { &self.path } else { &child_path.join(RUN) };
        format!("\"{}\"", path.to_string_lossy().replace('"', "\"\""))
    }

    pub fn lock_file(&self) -> PathBuf {
        self.socket().with_added_extension("lock")
    }

    /// The URL includes the port and the TLS mode, so that `PGPORT` and `PGSSLMODE` cannot change them.
    pub fn url(&self) -> String {
        let path = self.path.to_string_lossy();
        let host = utf8_percent_encode(&path, NON_ALPHANUMERIC);
        format!("postgres://{SUPERUSER}@{host}:{PORT}/postgres?sslmode=disable")
    }

    fn socket(&self) -> PathBuf {
        self.path.join(format!(".s.PGSQL.{PORT}"))
    }
}
