//! The `postgres` folder inside the data folder, locked for one handoffd at a time.
//!
//! Only `data` and `run` belong to the account that runs Postgres. The rest belongs to handoffd's user, so that root
//! never writes to a path that the account could replace with a symlink.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};

use super::account::Account;
use super::binaries::leading_number;

pub const CLUSTER: &str = "data";
const FOLDER: &str = "postgres";
const LOCK: &str = "handoffd.lock";
const LOG: &str = "server.log";
const LOG_ROTATION_BYTES: u64 = 16 << 20;
/// A process that was just killed needs a moment to release its lock.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Folder {
    pub path: PathBuf,
    pub account: Account,
    /// Marks this folder's server in the process list.
    pub cluster_name: String,
    _lock: File,
}

impl Folder {
    pub fn open(data_dir: &Path) -> Result<Self> {
        create_dir(data_dir, 0o700)?;
        let data_dir = data_dir.canonicalize()?;
        let path = data_dir.join(FOLDER);
        create_dir(&path, 0o711)?;

        let lock = append(&path.join(LOCK))?;
        ensure!(
            lock_within(&lock, LOCK_TIMEOUT)?,
            "another handoffd is already using this data folder; stop it, set HANDOFFD_DATA_DIR \
             to another folder, or give both the same DATABASE_URL"
        );
        let account = Account::choose(&data_dir, &path.join(CLUSTER))?;
        let metadata = fs::metadata(&path)?;
        let cluster_name = format!("handoffd-{:x}-{:x}", metadata.dev(), metadata.ino());
        Ok(Self { path, account, cluster_name, _lock: lock })
    }

    /// Whether a handoffd holds the folder's lock. Fails if `data_dir` has no private Postgres, and creates nothing.
    pub fn is_in_use(data_dir: &Path) -> Result<bool> {
        let lock = File::open(data_dir.join(FOLDER).join(LOCK))
            .with_context(|| format!("found no private Postgres in {}", data_dir.display()))?;
        Ok(!lock_within(&lock, Duration::ZERO)?)
    }

    pub fn cluster(&self) -> PathBuf {
        self.path.join(CLUSTER)
    }

    pub fn pid_file(&self) -> PathBuf {
        self.cluster().join("postmaster.pid")
    }

    /// The major version that made the cluster, or `None` when there is no cluster yet.
    pub fn major(&self) -> Result<Option<u32>> {
        if !self.cluster().try_exists()? {
            return Ok(None);
        }
        let file = self.cluster().join("PG_VERSION");
        let text = fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let major = leading_number(&text).with_context(|| format!("{} holds no version", file.display()))?;
        Ok(Some(major))
    }

    /// Lets the command inherit `handle`, an open descriptor of this folder. Returns the path by which the command
    /// should reach the folder.
    ///
    /// On Linux, another account gets a path through `/proc/self/fd`, so it needs no permission on the parent folders,
    /// such as `/root`.
    pub fn pass_to(&self, handle: File, command: &mut Command) -> PathBuf {
        let path = match self.account {
            Account::Other { .. } if cfg!(target_os = "linux") => {
                format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
            }
            _ => self.path.clone(),
        };
        let keep_open = move || {
            fcntl(&handle, FcntlArg::F_SETFD(FdFlag::empty()))?;
            Ok(())
        };
        // SAFETY: the closure makes one async-signal-safe system call and allocates nothing.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(keep_open);
        }
        path
    }

    /// Sends the command's output to the log, and returns where in the log it will begin.
    pub fn log_output(&self, command: &mut Command) -> Result<u64> {
        let path = self.path.join(LOG);
        if fs::metadata(&path).is_ok_and(|log| log.len() > LOG_ROTATION_BYTES) {
            fs::rename(&path, path.with_extension("log.old"))?;
        }
        let log = append(&path)?;
        let start = log.metadata()?.len();
        command.stdout(log.try_clone()?).stderr(log);
        Ok(start)
    }

    /// Names the log and quotes the end of what was written since `start`, for an error message.
    pub fn log_since(&self, start: u64) -> String {
        let path = self.path.join(LOG);
        let mut tail = Vec::new();
        let read = File::open(&path).and_then(|mut log| {
            let near_end = log.metadata()?.len().saturating_sub(2000);
            log.seek(SeekFrom::Start(start.max(near_end)))?;
            log.read_to_end(&mut tail)
        });
        match read {
            Ok(_) => format!("{} says:\n{}", path.display(), String::from_utf8_lossy(&tail).trim()),
            Err(error) => format!("cannot read {}: {error}", path.display()),
        }
    }
}

/// Makes a folder with exactly `mode`, whatever the umask. One that exists is left as it is.
pub fn create_dir(path: &Path, mode: u32) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    DirBuilder::new()
        .recursive(true)
        .mode(mode)
        .create(path)
        .and_then(|()| fs::set_permissions(path, Permissions::from_mode(mode)))
        .with_context(|| format!("cannot create the folder {}", path.display()))
}

/// Takes an exclusive lock on `file`. Returns false on timeout.
pub fn lock_within(file: &File, timeout: Duration) -> Result<bool> {
    let deadline = Instant::now() + timeout;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => bail!("cannot lock the data folder: {error}"),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(false),
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(10)),
        }
    }
}

pub fn remove_if_present(file: &Path) -> io::Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

fn append(path: &Path) -> Result<File> {
    OpenOptions::new()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path)
        .with_context(|| format!("cannot open {}", path.display()))
}
