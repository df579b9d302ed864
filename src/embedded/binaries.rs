//! Finds Postgres programs that can open the data folder.

use std::cmp::Reverse;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use directories::ProjectDirs;
use nix::unistd::Uid;

use super::account::Account;
use super::download;
use super::releases::{self, MINIMUM_SYSTEM, Release};

const MIN_MAJOR: u32 = 15;
const INSTALL_PATTERNS: [&str; 6] = [
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/usr/local/pgsql/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
];

/// Where the Postgres programs may come from.
#[derive(Clone, Debug)]
pub struct Sources {
    /// Folders that may hold `postgres` and `initdb`.
    pub bin_dirs: Vec<PathBuf>,
    /// The base URL of the pinned releases, used when no folder fits. `None` forbids a download.
    pub mirror: Option<String>,
    /// The releases that may be downloaded. The first is for a new data directory.
    pub releases: Vec<Release>,
    /// Where a downloaded release is kept.
    pub cache_dir: PathBuf,
}

impl Sources {
    /// Reads `HANDOFFD_POSTGRES_BIN` and `HANDOFFD_POSTGRES_MIRROR`. Empty counts as unset.
    pub fn from_env() -> Self {
        let setting = |name| env::var(name).ok().filter(|value| !value.is_empty());
        Self::new(setting("HANDOFFD_POSTGRES_BIN").as_deref(), setting("HANDOFFD_POSTGRES_MIRROR").as_deref())
    }

    /// `bin` is the only folder to try, or `download` to skip the machine's own programs.
    pub fn new(bin: Option<&str>, mirror: Option<&str>) -> Self {
        let mirror = mirror.unwrap_or(releases::DEFAULT_MIRROR).to_owned();
        let (bin_dirs, mirror) = match bin {
            Some("download") => (Vec::new(), Some(mirror)),
            Some(folder) => (vec![folder.into()], None),
            None => (installed(), Some(mirror)),
        };
        // The account that runs the programs cannot read root's cache folder, so root uses `/var/cache`.
        let cache_dir = ProjectDirs::from("", "", "handoffd")
            .filter(|_| !Uid::effective().is_root())
            .map_or("/var/cache/handoffd".into(), |dirs| dirs.cache_dir().into());
        Self { bin_dirs, mirror, releases: releases::list_pinned(&releases::detect_target()), cache_dir }
    }
}

/// The folders that hold a `postgres`. Symlinks are resolved, so that `initdb` and the rest are found beside it.
fn installed() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let packaged =
        INSTALL_PATTERNS.into_iter().flat_map(|pattern| glob::glob(pattern).expect("a valid pattern").flatten());
    env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .chain(packaged)
        .filter_map(|folder| Some(folder.join("postgres").canonicalize().ok()?.parent()?.into()))
        .collect()
}

/// The folder of programs of version `needed`, or of the newest version when any will do.
pub fn find(sources: &Sources, needed: Option<u32>, account: Account) -> Result<PathBuf> {
    let mut rejected = String::new();
    if let Some(bin_dir) = select_newest(&sources.bin_dirs, needed, account, &mut rejected)? {
        return Ok(bin_dir);
    }
    let Some(mirror) = sources.mirror.as_ref().filter(|_| needed.is_none_or(|major| major >= MIN_MAJOR)) else {
        bail!(format_advice(needed, &rejected));
    };
    let error = match install_pinned_release(sources, mirror, needed, account) {
        Ok(bin_dir) => return Ok(bin_dir),
        Err(error) => error,
    };

    // A release that another version of handoffd downloaded still opens the data directory when the mirror is
    // unreachable, or the system is too old for the pinned release.
    let cached_bin_dirs = download::list_cached_bin_dirs(&sources.cache_dir);
    let Some(bin_dir) = select_newest(&cached_bin_dirs, needed, account, &mut rejected)? else {
        return Err(error.context(format_advice(needed, &rejected)));
    };
    tracing::warn!(
        bin_dir = %bin_dir.display(),
        error = format!("{error:#}"),
        "the pinned Postgres release is unavailable; using a cached release, which may lack security fixes"
    );
    Ok(bin_dir)
}

/// The first usable directory of the highest major version. Appends each unusable one, with the cause, to `rejected`.
fn select_newest(
    bin_dirs: &[PathBuf],
    needed: Option<u32>,
    account: Account,
    rejected: &mut String,
) -> Result<Option<PathBuf>> {
    let mut usable = Vec::new();
    for bin_dir in bin_dirs {
        let bin_dir = std::path::absolute(bin_dir)?;
        match check(&bin_dir, needed, account) {
            Ok(major) => usable.push((major, bin_dir)),
            Err(error) => *rejected += &format!(" ({}: {error:#})", bin_dir.display()),
        }
    }
    Ok(usable.into_iter().min_by_key(|(major, _)| Reverse(*major)).map(|(_, bin_dir)| bin_dir))
}

/// Downloads the pinned release of version `needed` unless it is cached, and checks that it runs on this system.
fn install_pinned_release(sources: &Sources, mirror: &str, needed: Option<u32>, account: Account) -> Result<PathBuf> {
    let is_suitable = |release: &&Release| needed.is_none() || leading_number(&release.version) == needed;
    let Some(release) = sources.releases.iter().find(is_suitable) else {
        let major = needed.map(|major| format!(" {major}")).unwrap_or_default();
        bail!("cannot download PostgreSQL{major} for {}: no SHA-256 checksum is pinned", releases::detect_target());
    };
    let bin_dir = download::install_release(release, mirror, &sources.cache_dir)?;
    check(&bin_dir, needed, account).with_context(|| {
        format!("cannot use the downloaded release {}, which needs {MINIMUM_SYSTEM} or later", release.version)
    })?;
    Ok(bin_dir)
}

/// Tells the user what to do when no programs of version `needed` are usable.
fn format_advice(needed: Option<u32>, rejected: &str) -> String {
    match needed {
        Some(major) if major < MIN_MAJOR => format!(
            "the data folder was made by PostgreSQL {major}, and handoffd needs {MIN_MAJOR} or \
             later; convert it with pg_upgrade, or set HANDOFFD_DATA_DIR to a new folder"
        ),
        Some(major) => format!(
            "the data folder was made by PostgreSQL {major}, and no programs of that major version \
             were found{rejected}; install them, name their folder in HANDOFFD_POSTGRES_BIN, or \
             convert the data with pg_upgrade"
        ),
        None => format!(
            "no usable PostgreSQL {MIN_MAJOR} or later was found{rejected}; install one, name \
             its folder in HANDOFFD_POSTGRES_BIN, or set DATABASE_URL"
        ),
    }
}

/// Returns the major version of the programs in `folder`, if they are usable. It runs `postgres --version` as
/// `account`, which also reveals missing libraries and permission errors.
fn check(folder: &Path, needed: Option<u32>, account: Account) -> Result<u32> {
    ensure!(folder.join("initdb").is_file(), "it holds no initdb");
    let output = account
        .command(&folder.join("postgres"))
        .arg("--version")
        .output()
        .context("the user who runs Postgres cannot execute it")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    let major =
        leading_number(&String::from_utf8_lossy(&output.stdout)).context("postgres --version printed no version")?;
    ensure!(major >= MIN_MAJOR && needed.is_none_or(|needed| needed == major), "it is PostgreSQL {major}");
    Ok(major)
}

/// The first run of digits: 15 in `postgres (PostgreSQL) 15.4`.
pub fn leading_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}
