//! Creates a new cluster in a staging folder and then renames it, so a half-made cluster is never used.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::folder::Folder;
use super::watchdog::WatchedChild;

pub const SUPERUSER: &str = "handoffd";
const STAGING_PREFIX: &str = "initdb-";

pub fn create_cluster(folder: &Folder, bin_dir: &Path) -> Result<()> {
    tracing::info!(folder = %folder.path.display(), "creating the private Postgres");
    // Use a new folder each time, because the initdb of a killed handoffd may still be writing to its old one.
    let staging = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(&folder.path)?;
    folder.account.chown(staging.path())?;

    let mut command = folder.account.command(&bin_dir.join("initdb"));
    let child_path = folder.pass_to(File::open(&folder.path)?, &mut command);
    let log_start = folder.log_output(&mut command)?;
    command
        .arg("--pgdata")
        .arg(child_path.join(staging.path().strip_prefix(&folder.path)?))
        .args(["--username", SUPERUSER, "--encoding=UTF8", "--data-checksums", "--no-instructions"])
        // The C locale sorts the same on every system, so a libc upgrade cannot corrupt an index.
        .arg("--locale=C")
        // The permissions of the socket's folder decide who connects.
        .args(["--auth-local=trust", "--auth-host=reject"]);
    let status = WatchedChild::spawn(command).context("cannot run initdb")?.child.wait()?;
    ensure!(status.success(), "initdb failed ({status}); {}", folder.log_since(log_start));

    fs::rename(staging.path(), folder.cluster())?;
    Ok(File::open(&folder.path)?.sync_all()?)
}

pub fn remove_unfinished(folder: &Folder) -> Result<()> {
    for entry in fs::read_dir(&folder.path)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX) {
            // Ignore errors: the folder's initdb may be removing it too, and the next start tries again.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    Ok(())
}
