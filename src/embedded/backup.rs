//! Dumps the private Postgres, running or not, and restores a dump into a new one.

use std::{
    fs::{self, File},
    io::{Read, read_to_string},
    path::Path,
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::{Postgres, Sources, account::Account, folder::Folder};

/// Holds the server's URL and the folder of its programs. Root may run those programs, so this file is in the data
/// folder, which the Postgres account cannot write to.
const ADDRESS_FILE: &str = "postgres.address";
const DUMP_MAGIC: &[u8] = b"PGDMP";

/// Tells a later `backup` where the running server is.
pub(super) fn write_address(data_dir: &Path, url: &str, bin_dir: &Path) -> Result<()> {
    Ok(fs::write(data_dir.join(ADDRESS_FILE), format!("{url}\n{}", bin_dir.display()))?)
}

/// A Postgres program, such as `pg_dump`, that connects to the folder's running server.
fn client(data_dir: &Path, program: &str) -> Result<Command> {
    let file = File::open(data_dir.join(ADDRESS_FILE)).context("cannot find the private Postgres's address")?;
    let address = read_to_string(&file)?;
    let (url, bin_dir) = address.split_once('\n').context("the private Postgres is still starting")?;
    let mut command = Account::owner_of(&file.metadata()?).command(&Path::new(bin_dir).join(program));
    command.args(["--dbname", url]);
    Ok(command)
}

/// Runs the command, and returns its standard output.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// Whether the file starts with the magic bytes of `pg_dump`'s custom format.
fn is_dump(file: &Path) -> Result<bool> {
    let mut start = Vec::new();
    let read = File::open(file).and_then(|opened| opened.take(DUMP_MAGIC.len() as u64).read_to_end(&mut start));
    read.with_context(|| format!("cannot read {}", file.display()))?;
    Ok(start == DUMP_MAGIC)
}

/// Dumps the database to `file`, which appears only when the dump is complete. Only its owner can read it.
pub fn backup(data_dir: &Path, sources: &Sources, file: &Path) -> Result<()> {
    // Check the lock rather than the address file, because a copied folder still names the original's server.
    let _started = if Folder::is_in_use(data_dir)? { None } else { Some(Postgres::start_with(data_dir, sources)?) };
    let file = std::path::absolute(file)?;
    if let Ok(old) = fs::symlink_metadata(&file) {
        ensure!(old.is_file(), "{} is not a regular file; name the file to write", file.display());
        ensure!(old.len() == 0 || is_dump(&file)?, "{} exists and is not a backup; name another file", file.display());
    }
    let folder = file.parent().unwrap_or(&file);
    let dump = tempfile::NamedTempFile::new_in(folder).with_context(|| format!("cannot write {}", file.display()))?;
    run(client(data_dir, "pg_dump")?.arg("--format=custom").stdout(dump.reopen()?))?;
    dump.as_file().sync_all()?;
    dump.persist(&file)?;
    Ok(File::open(folder)?.sync_all()?)
}

/// Restores a dump in one transaction. Fails if the database already has tables.
pub fn restore(data_dir: &Path, sources: &Sources, file: &Path) -> Result<()> {
    let dump = File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
    let _started = Postgres::start_with(data_dir, sources)?;
    let schema = run(client(data_dir, "pg_dump")?.arg("--schema-only"))?;
    ensure!(
        !schema.contains("CREATE TABLE"),
        "nothing was restored: {} holds data already; name a new data folder",
        data_dir.display()
    );
    run(client(data_dir, "pg_restore")?.args(["--single-transaction", "--no-owner", "--no-privileges"]).stdin(dump))
        .with_context(|| {
            format!("nothing was restored: {} is not a whole backup that this Postgres can read", file.display())
        })
        .map(drop)
}
