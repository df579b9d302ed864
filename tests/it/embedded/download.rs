//! The download of a pinned release from a loopback mirror, and the fallback to a cached release.

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use flate2::{Compression, write::GzEncoder};
use handoffd::embedded::{Postgres, Release, Sources};
use sha2::{Digest, Sha256};
use tar::EntryType;
use tempfile::{TempDir, tempdir};

use super::{folder_with_mode, psql, refusal};

const PROGRAMS: [&str; 3] = ["postgres", "initdb", "psql"];
const LOADER_ERROR: &str = "libc.so.6: version GLIBC_2.36 not found";

/// An archive whose programs are symlinks to those in `bin_dir`. Like a real release, it also has a hard link between
/// time zones and a relative symlink between libraries.
fn build_archive(name: &str, bin_dir: &Path) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    let build_header = |entry_type, size| {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(entry_type);
        header.set_size(size);
        header.set_mode(0o755);
        header
    };
    for directory in ["", "bin", "lib", "share", "share/timezone"] {
        tar.append_data(&mut build_header(EntryType::Directory, 0), format!("{name}/{directory}"), io::empty())
            .unwrap();
    }
    for (path, content) in [("share/timezone/UTC", b"TZif"), ("lib/libpq.so.5.18", b"\x7fELF")] {
        tar.append_data(&mut build_header(EntryType::Regular, 4), format!("{name}/{path}"), &content[..]).unwrap();
    }
    let mut append_link = |entry_type, path: &str, target: &Path| {
        tar.append_link(&mut build_header(entry_type, 0), format!("{name}/{path}"), target).unwrap();
    };
    append_link(EntryType::Link, "share/timezone/Zulu", &Path::new(name).join("share/timezone/UTC"));
    append_link(EntryType::Symlink, "lib/libpq.so.5", Path::new("libpq.so.5.18"));
    for program in PROGRAMS {
        append_link(EntryType::Symlink, &format!("bin/{program}"), &bin_dir.join(program));
    }
    tar.into_inner().unwrap().finish().unwrap()
}

fn compute_sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[derive(Clone, Copy, PartialEq)]
enum MirrorMode {
    Complete,
    Truncated,
    Unavailable,
}

/// Serves an archive of `bin_dir` under any name, and a matching `.sha256`. Returns the URL and the requested paths.
fn start_mirror(bin_dir: &Path, mode: MirrorMode) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let bin_dir = bin_dir.to_owned();
    let (sender, requested_paths) = mpsc::channel();
    thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = stream.unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            // The test may have dropped the receiver.
            let _ = sender.send(path.to_owned());
            if mode == MirrorMode::Unavailable {
                continue;
            }
            let (name, suffix) = path.rsplit('/').next().unwrap().split_once(".tar.gz").unwrap();
            let mut body = build_archive(name, &bin_dir);
            if suffix == ".sha256" {
                body = format!("{}  {name}.tar.gz\n", compute_sha256(&body)).into();
            } else if mode == MirrorMode::Truncated {
                body.pop();
            }
            stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n").unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    (url, requested_paths)
}

/// A data directory with one table, and an empty cache.
struct Fixture {
    data_dir: TempDir,
    scratch_dir: TempDir,
    cache_dir: PathBuf,
    /// The machine's own programs, which made `data_dir`.
    bin_dir: PathBuf,
    major: u32,
}

impl Fixture {
    fn new() -> Self {
        let (data_dir, scratch_dir) = (tempdir().unwrap(), folder_with_mode(0o755));
        let postgres = Postgres::start(data_dir.path()).unwrap();
        psql(&postgres, "CREATE TABLE kept AS SELECT 7").unwrap();
        let major = psql(&postgres, "SHOW server_version_num").unwrap().parse::<u32>().unwrap() / 10_000;
        let cache_dir = scratch_dir.path().join("releases");
        Self { data_dir, scratch_dir, cache_dir, bin_dir: postgres.bin_dir().to_owned(), major }
    }

    /// A release of the data directory's major version, pinned to the archive of `bin_dir`.
    fn pin_release(&self, minor: u32, bin_dir: &Path) -> Release {
        let mut release = Release { version: format!("{}.{minor}.0", self.major), sha256: String::new() };
        release.sha256 = compute_sha256(&build_archive(&release.format_name(), bin_dir));
        release
    }

    fn build_sources(&self, mirror: &str, releases: &[Release]) -> Sources {
        let cache_dir = self.cache_dir.clone();
        Sources { releases: releases.to_vec(), cache_dir, ..Sources::new(Some("download"), Some(mirror)) }
    }

    /// Starts and stops the server, and returns the name of the cached release that read the table.
    fn read_table(&self, sources: &Sources) -> String {
        let postgres = Postgres::start_with(self.data_dir.path(), sources).unwrap();
        assert_eq!(psql(&postgres, "TABLE kept").unwrap(), "7");
        postgres.bin_dir().parent().unwrap().strip_prefix(&self.cache_dir).unwrap().display().to_string()
    }

    /// Downloads a working release as an earlier handoffd did, and returns its name.
    fn cache_release(&self, minor: u32) -> String {
        let (url, _) = start_mirror(&self.bin_dir, MirrorMode::Complete);
        self.read_table(&self.build_sources(&url, &[self.pin_release(minor, &self.bin_dir)]))
    }

    /// Programs that fail as they do when the system's libc is too old.
    fn create_incompatible_programs(&self) -> PathBuf {
        let bin_dir = self.scratch_dir.path().join("incompatible");
        fs::create_dir(&bin_dir).unwrap();
        fs::set_permissions(&bin_dir, Permissions::from_mode(0o755)).unwrap();
        let script = bin_dir.join("script");
        fs::write(&script, format!("#!/bin/sh\necho '{LOADER_ERROR}' >&2\nexit 1\n")).unwrap();
        // Executing a file that this process wrote can fail with ETXTBSY while another test forks.
        let mut install = Command::new("install");
        assert!(install.args(["-m", "755"]).arg(script).arg(bin_dir.join("postgres")).status().unwrap().success());
        symlink("postgres", bin_dir.join("initdb")).unwrap();
        bin_dir
    }
}

#[test]
fn an_archive_that_differs_from_the_pinned_sha256_is_refused_despite_a_matching_checksum_file() {
    let fixture = Fixture::new();
    let (url, _) = start_mirror(&fixture.bin_dir, MirrorMode::Complete);
    let sources = Sources { cache_dir: fixture.cache_dir.clone(), ..Sources::new(Some("download"), Some(&url)) };

    let message = refusal(Postgres::start_with(tempdir().unwrap().path(), &sources));
    assert!(message.contains("SHA-256 checksum") && message.contains("the pinned one is"), "{message}");
    let cached: Vec<_> = fs::read_dir(&fixture.cache_dir).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(cached, ["download.lock"]);
}

#[tokio::test]
async fn a_machine_without_postgres_downloads_a_checked_release_once() {
    let fixture = Fixture::new();
    let release = fixture.pin_release(7, &fixture.bin_dir);
    let name = release.format_name();
    let releases = [Release { version: "99.0.0".into(), ..release.clone() }, release];

    let (url, _) = start_mirror(&fixture.bin_dir, MirrorMode::Truncated);
    let message = refusal(Postgres::start_with(fixture.data_dir.path(), &fixture.build_sources(&url, &releases)));
    assert!(message.contains("SHA-256 checksum"), "{message}");

    let (url, requested_paths) = start_mirror(&fixture.bin_dir, MirrorMode::Complete);
    let sources = fixture.build_sources(&url, &releases);
    assert_eq!(fixture.read_table(&sources), name);
    assert_eq!(fixture.read_table(&sources), name);
    assert_eq!(Vec::from_iter(requested_paths.try_iter()), [format!("/{}.7.0/{name}.tar.gz", fixture.major)]);

    let release_dir = fixture.cache_dir.join(name);
    assert_eq!(fs::read(release_dir.join("share/timezone/Zulu")).unwrap(), b"TZif");
    assert_eq!(fs::read(release_dir.join("lib/libpq.so.5")).unwrap(), b"\x7fELF");
}

#[test]
fn a_version_with_no_pinned_sha256_is_not_downloaded() {
    let fixture = Fixture::new();
    let (url, requested_paths) = start_mirror(&fixture.bin_dir, MirrorMode::Complete);
    let sources = fixture.build_sources(&url, &[]);

    let message = refusal(Postgres::start_with(fixture.data_dir.path(), &sources));
    for expected in ["no SHA-256 checksum is pinned", "install them", "HANDOFFD_POSTGRES_BIN"] {
        assert!(message.contains(expected), "{message}");
    }
    let cached_name = fixture.cache_release(3);
    assert_eq!(fixture.read_table(&sources), cached_name);
    assert_eq!(requested_paths.try_iter().count(), 0);
}

#[test]
fn an_offline_machine_uses_its_newest_cached_release_until_the_download_succeeds() {
    let fixture = Fixture::new();
    // As text, minor version 9 sorts after 10.
    let newest_name = fixture.cache_release(10);
    fixture.cache_release(9);
    let releases = [fixture.pin_release(12, &fixture.bin_dir)];

    let (url, _) = start_mirror(&fixture.bin_dir, MirrorMode::Unavailable);
    assert_eq!(fixture.read_table(&fixture.build_sources(&url, &releases)), newest_name);

    let (url, _) = start_mirror(&fixture.bin_dir, MirrorMode::Complete);
    assert_eq!(fixture.read_table(&fixture.build_sources(&url, &releases)), releases[0].format_name());
}

#[test]
fn an_older_system_reports_the_minimum_version_or_uses_a_cached_release() {
    let fixture = Fixture::new();
    let incompatible_bin_dir = fixture.create_incompatible_programs();
    let (url, requested_paths) = start_mirror(&incompatible_bin_dir, MirrorMode::Complete);
    let sources = fixture.build_sources(&url, &[fixture.pin_release(7, &incompatible_bin_dir)]);
    let new_data_dir = tempdir().unwrap();

    let message = refusal(Postgres::start_with(new_data_dir.path(), &sources));
    let minimum_system = cfg_select! {
        target_os = "macos" => "needs macOS 15 or later",
        target_env = "musl" => "needs musl 1.2.4 or later",
        _ => "needs glibc 2.36 or later",
    };
    for expected in [minimum_system, LOADER_ERROR, "HANDOFFD_POSTGRES_BIN", "DATABASE_URL"] {
        assert!(message.contains(expected), "{message}");
    }

    let cached_name = fixture.cache_release(3);
    assert_eq!(fixture.read_table(&sources), cached_name);
    // A restore needs a new data directory.
    let postgres = Postgres::start_with(new_data_dir.path(), &sources).unwrap();
    assert_eq!(postgres.bin_dir(), fixture.cache_dir.join(cached_name).join("bin"));
    assert_eq!(requested_paths.try_iter().count(), 1);
}
