//! The private Postgres: its files, its recovery and its download.
#![cfg(unix)]

mod download;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use handoffd::embedded::Postgres;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, Uid};
use sqlx::{Connection, PgConnection};
use tempfile::{TempDir, tempdir};

/// The rows that psql prints, or its complaint.
fn psql(postgres: &Postgres, sql: &str) -> Result<String, String> {
    let output =
        Command::new(postgres.bin_dir().join("psql")).args(["-XAtq", "-c", sql, &postgres.url()]).output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

fn eventually(what: &str, mut happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_mins(1);
    while !happened() {
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

fn refusal(started: anyhow::Result<Postgres>) -> String {
    format!("{:#}", started.unwrap_err())
}

fn folder_with_mode(mode: u32) -> TempDir {
    let folder = tempdir().unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(mode)).unwrap();
    folder
}

#[tokio::test]
async fn data_outlives_a_clean_stop_in_an_awkward_folder() {
    let closed = folder_with_mode(0o700);
    let data_dir = closed.path().join("it's, \"ünusual\" $HOME ".repeat(5));
    let unfinished = data_dir.join("postgres/initdb-interrupted");
    fs::create_dir_all(&unfinished).unwrap();

    let postgres = Postgres::start(&data_dir).unwrap();
    psql(&postgres, "CREATE TABLE kept AS SELECT 'kept' AS word").unwrap();
    assert!(!unfinished.exists());
    drop(postgres);
    assert!(!data_dir.join("postgres/data/postmaster.pid").exists());

    let postgres = Postgres::start(&data_dir).unwrap();
    let mut connection = PgConnection::connect(&postgres.url()).await.unwrap();
    let word = sqlx::query_scalar::<_, String>("SELECT word FROM kept");
    assert_eq!(word.fetch_one(&mut connection).await.unwrap(), "kept");
    assert_eq!(fs::metadata(&closed).unwrap().permissions().mode() & 0o777, 0o700);
}

#[tokio::test]
async fn the_server_is_durable_private_and_alone_in_its_folder() {
    let parent = folder_with_mode(0o755);
    let data_dir = parent.path().join("a b%+");
    // The server must outlive the thread that started it.
    let start = || Postgres::start(&data_dir).unwrap();
    let postgres = thread::scope(|scope| scope.spawn(start).join().unwrap());

    let second = refusal(Postgres::start(&data_dir));
    assert!(second.contains("another handoffd is already using"), "{second}");

    let settings = "SHOW fsync; SHOW synchronous_commit; SHOW listen_addresses; SHOW server_encoding";
    assert_eq!(psql(&postgres, settings).unwrap(), "on\non\n\nUTF8");

    let mut connection = PgConnection::connect(&postgres.url()).await.unwrap();
    let table = sqlx::query("CREATE TABLE once (word text PRIMARY KEY)");
    table.execute(&mut connection).await.unwrap();
    let twice = sqlx::query("INSERT INTO once VALUES ($1), ($1)").bind("customer text");
    twice.execute(&mut connection).await.unwrap_err();
    let log = fs::read_to_string(data_dir.join("postgres/server.log")).unwrap();
    assert!(log.contains("duplicate key") && !log.contains("customer text"), "{log}");

    if Uid::effective().is_root() {
        let keys = data_dir.join("keys.env");
        fs::write(&keys, "secret").unwrap();
        fs::set_permissions(&keys, Permissions::from_mode(0o600)).unwrap();
        let read = psql(&postgres, "SELECT pg_read_file('../../keys.env')").unwrap_err();
        assert!(read.contains("Permission denied"), "{read}");

        let open = refusal(Postgres::start(folder_with_mode(0o777).path()));
        assert!(open.contains("could replace the keys"), "{open}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "backends are found through /proc")]
fn a_killed_server_comes_back_despite_a_busy_backend() {
    let data_dir = tempdir().unwrap();
    let postgres = Postgres::start(data_dir.path()).unwrap();
    psql(&postgres, "CREATE TABLE kept AS SELECT 7 AS n").unwrap();
    let pid_file = fs::read_to_string(data_dir.path().join("postgres/data/postmaster.pid")).unwrap();
    let server = Pid::from_raw(pid_file.lines().next().unwrap().parse().unwrap());

    thread::scope(|scope| {
        // A backend that never waits does not notice that its server is gone.
        let spin = "DO $$ BEGIN WHILE clock_timestamp() < now() + '90s' LOOP END LOOP; END $$";
        let busy = scope.spawn(|| psql(&postgres, spin));
        let spinning = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'DO %'";
        eventually("the backend is busy", || psql(&postgres, spinning).unwrap() == "1");

        kill(server, Signal::SIGKILL).unwrap();
        eventually("the backend is ended", || busy.is_finished());
    });
    eventually("the data is back", || psql(&postgres, "TABLE kept").as_deref() == Ok("7"));
}

#[test]
fn a_folder_of_another_major_version_is_named_and_left_alone() {
    for major in ["14", "99"] {
        let data_dir = tempdir().unwrap();
        let version = data_dir.path().join("postgres/data/PG_VERSION");
        fs::create_dir_all(version.parent().unwrap()).unwrap();
        fs::write(&version, major).unwrap();

        let message = refusal(Postgres::start(data_dir.path()));
        assert!(message.contains(&format!("made by PostgreSQL {major}")), "{message}");
        assert_eq!(fs::read_to_string(version).unwrap(), major);
    }
}
