//! Backup and restore with the real binary, and the way from the private Postgres to a server.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::{Client, Database, Process, handoff, postgres};

fn succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn on_folder(data_dir: &Path, verb: &str, file: &Path) -> Command {
    let mut command = Process::command_in(data_dir);
    command.arg(verb).arg(file);
    command
}

async fn stop(mut process: Process) {
    process.signal(Signal::SIGTERM);
    assert!(process.ended().await.success());
}

/// What callers knew when the backup was taken.
struct Before {
    agent: Client,
    helpdesk: Client,
    ticket: Value,
    cursor: String,
}

impl Before {
    async fn serving(data_dir: &Path) -> (Process, Self) {
        let process = Process::start(&mut Process::command_in(data_dir)).await;
        let [admin, agent, helpdesk] = ["ADMIN", "AGENT", "HELPDESK"].map(|role| process.first_key(data_dir, role));
        admin.desk("refunds", json!({})).await;
        agent.hand_off("refunds", handoff("T-1")).await.expect(201);
        let cursor = helpdesk.get("/v1/events").await.expect(200)["next_cursor"].as_str().unwrap().into();
        (process, Self { ticket: helpdesk.ticket("T-1").await, cursor, agent, helpdesk })
    }

    async fn still_holds_at(&self, process: &Process) {
        let (agent, helpdesk) = (self.agent.at(&process.admin), self.helpdesk.at(&process.admin));
        assert_eq!(helpdesk.ticket("T-1").await, self.ticket);
        agent.reply("T-1", "Too late.").await.refused(409, "human_took_over");
        let feed = helpdesk.get(&format!("/v1/events?cursor={}", self.cursor)).await.expect(200);
        let since: Vec<_> = feed["data"].as_array().unwrap().iter().map(|event| &event["type"]).collect();
        assert_eq!(since, ["write.refused"]);
    }
}

#[tokio::test]
async fn a_backup_of_a_running_service_restores_into_a_new_folder_or_onto_a_server() {
    let (old, new, files) = (tempdir().unwrap(), tempdir().unwrap(), tempdir().unwrap());
    let (dump, cut) = (files.path().join("handoffd.dump"), files.path().join("cut.dump"));
    let (_serving, before) = Before::serving(old.path()).await;
    succeeds(&mut on_folder(old.path(), "backup", &dump));
    assert_eq!(fs::metadata(&dump).unwrap().permissions().mode() & 0o777, 0o600);
    before.agent.hand_off("refunds", handoff("T-2")).await.expect(201);

    let whole = fs::read(&dump).unwrap();
    // PostgreSQL 18 ends a dump with a second table of contents, so a short cut would lose nothing.
    fs::write(&cut, &whole[..whole.len() / 3]).unwrap();
    let refusal = Process::refusal(&mut on_folder(new.path(), "restore", &cut)).await;
    assert!(refusal.contains("not a whole backup"), "{refusal}");
    succeeds(&mut on_folder(new.path(), "restore", &dump));
    before.still_holds_at(&Process::start(&mut Process::command_in(new.path())).await).await;

    let server = Database::create().await;
    let arguments = ["--single-transaction", "--no-owner", "--no-privileges", "--dbname", &server.url];
    succeeds(Command::new(postgres().bin_dir().join("pg_restore")).args(arguments).arg(&dump));
    before.still_holds_at(&Process::on(&server).await).await;
}

#[tokio::test]
async fn a_stopped_folder_is_backed_up_and_a_used_one_is_never_restored_over() {
    let (old, new, files) = (tempdir().unwrap(), tempdir().unwrap(), tempdir().unwrap());
    let (dump, copy) = (files.path().join("handoffd.dump"), files.path().join("copy"));
    let (serving, before) = Before::serving(old.path()).await;
    stop(serving).await;
    succeeds(Command::new("cp").arg("-pR").args([old.path(), &copy]));

    // The original moves on, and none of that may reach the backup of its copy.
    let serving = Process::start(&mut Process::command_in(old.path())).await;
    before.agent.at(&serving.admin).hand_off("refunds", handoff("T-2")).await.expect(201);
    succeeds(&mut on_folder(&copy, "backup", &dump));
    succeeds(&mut on_folder(new.path(), "restore", &dump));
    before.still_holds_at(&Process::start(&mut Process::command_in(new.path())).await).await;

    let refusal = Process::refusal(&mut on_folder(old.path(), "restore", &dump)).await;
    assert!(refusal.contains("already using this data folder"), "{refusal}");
    let refusal = Process::refusal(&mut on_folder(old.path(), "backup", files.path())).await;
    assert!(refusal.contains("not a regular file"), "{refusal}");
    let notes = files.path().join("notes.txt");
    fs::write(&notes, "keep").unwrap();
    let refusal = Process::refusal(&mut on_folder(old.path(), "backup", &notes)).await;
    assert!(refusal.contains("is not a backup") && fs::read(&notes).unwrap() == b"keep", "{refusal}");
    succeeds(&mut on_folder(old.path(), "backup", &dump));
    stop(serving).await;
    let refusal = Process::refusal(&mut on_folder(old.path(), "restore", &dump)).await;
    assert!(refusal.contains("holds data already"), "{refusal}");
    let serving = Process::start(&mut Process::command_in(old.path())).await;
    assert_eq!(before.helpdesk.at(&serving.admin).ticket("T-2").await["status"], "queued");
}

#[tokio::test]
async fn a_backup_of_the_wrong_place_fails_and_makes_nothing() {
    let empty = tempdir().unwrap();
    let mut command = on_folder(empty.path(), "backup", &empty.path().join("handoffd.dump"));
    let refusal = Process::refusal(&mut command).await;
    assert!(refusal.contains("no private Postgres"), "{refusal}");
    let refusal = Process::refusal(command.env("DATABASE_URL", postgres().url())).await;
    assert!(refusal.contains("use pg_dump"), "{refusal}");
    assert_eq!(fs::read_dir(&empty).unwrap().count(), 0);
}
