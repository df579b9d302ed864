//! Picks the Unix user who runs Postgres. Postgres refuses to run as root, so root uses an unprivileged account.

use std::os::unix::fs::{MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use nix::unistd::{Uid, User};

#[derive(Clone, Copy)]
pub enum Account {
    /// The user who runs handoffd.
    Current,
    /// Another user, because handoffd runs as root.
    Other { uid: u32, gid: u32 },
}

impl Account {
    pub fn choose(data_dir: &Path, cluster: &Path) -> Result<Self> {
        if !Uid::effective().is_root() {
            return Ok(Self::Current);
        }
        let folder = fs::metadata(data_dir)?;
        let cluster_owner = fs::metadata(cluster).ok().and_then(|cluster| User::from_uid(cluster.uid().into()).ok()?);
        // Skip the data folder's owner, who could replace the key files in that folder.
        let fallbacks = ["postgres", "nobody"]
            .into_iter()
            .filter_map(|name| User::from_name(name).ok()?)
            .filter(|user| user.uid.as_raw() != folder.uid());
        let user = cluster_owner.into_iter().chain(fallbacks).find(|user| !user.uid.is_root()).context(
            "Postgres cannot run as root, and there is no `postgres` or `nobody` user to run \
                 it; start handoffd as an ordinary user, or set DATABASE_URL",
        )?;
        let (uid, gid) = (user.uid.as_raw(), user.gid.as_raw());

        let write_bit = if folder.gid() == gid { 0o020 } else { 0o002 };
        let sticky = folder.mode() & 0o1000 != 0;
        ensure!(
            folder.mode() & write_bit == 0 || sticky || folder.uid() == uid,
            "the user `{}`, who runs Postgres, could replace the keys in {path}; \
             run `chmod go-w` on that folder",
            user.name,
            path = data_dir.display(),
        );
        Ok(Self::Other { uid, gid })
    }

    /// The account with which to run a program whose path was read from `file`. Root switches to the file's owner,
    /// because that user could have written any path there.
    pub fn owner_of(file: &fs::Metadata) -> Self {
        if Uid::effective().is_root() { Self::Other { uid: file.uid(), gid: file.gid() } } else { Self::Current }
    }

    /// A command that runs as this account. Its environment is cleared, because handoffd's holds secrets, and `PG*`
    /// variables change what Postgres does.
    pub fn command(self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("LC_ALL", "C").env("TZ", "UTC");
        for name in ["PATH", "LD_LIBRARY_PATH"] {
            command.envs(env::var_os(name).map(|value| (name, value)));
        }
        command.current_dir("/").stdin(Stdio::null());
        if let Self::Other { uid, gid } = self {
            command.uid(uid).gid(gid);
        }
        command
    }

    /// Makes this account the owner of `path`, recursively. `path` itself changes last, so that an interrupted run is
    /// repeated at the next start.
    pub fn chown(self, path: &Path) -> io::Result<()> {
        let Self::Other { uid, gid } = self else {
            return Ok(());
        };
        let metadata = fs::symlink_metadata(path)?;
        if metadata.uid() == uid {
            return Ok(());
        }
        if metadata.is_dir() {
            for entry in fs::read_dir(path)? {
                self.chown(&entry?.path())?;
            }
        }
        lchown(path, Some(uid), Some(gid))
    }
}
