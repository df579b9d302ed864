//! The lines of the README and the walk-through, and the example script, against the binary and its private Postgres.

use std::{
    path::Path,
    process::{Command, Output},
};

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::{Process, handoff};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/refund.sh");

/// A new user's shell.
fn bash(home: &Path) -> Command {
    let mut bash = Command::new("bash");
    bash.env_clear().env("HOME", home).env("PATH", std::env::var_os("PATH").unwrap());
    bash
}

async fn first_start(home: &Path) -> Process {
    let mut command = Process::command_in(home);
    command.env_remove("HANDOFFD_DATA_DIR").env_remove("XDG_DATA_HOME").env("HOME", home);
    Process::start(&mut command).await
}

#[track_caller]
fn printed(output: Output) -> String {
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{text}\n{}", String::from_utf8_lossy(&output.stderr));
    text
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "the README's lines name Linux's data folder")]
async fn a_new_user_follows_the_readme_and_runs_the_example_twice() {
    let home = tempdir().unwrap();
    let process = first_start(home.path()).await;
    let url = &process.admin.base;

    let (_, rest) = include_str!("../../README.md").split_once("```bash\n").unwrap();
    let (lines, _) = rest.split_once("```").unwrap();
    let lines = lines.replace("http://127.0.0.1:8080", url);
    assert!(lines.contains(url));
    let text = printed(bash(home.path()).args(["-euc", &lines]).output().unwrap());
    let (answers, note): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with('{'));
    let answers: Vec<Value> = answers.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [desk, ticket, refusal] = &answers[..] else { panic!("{text}") };
    assert_eq!(desk["description"], "Refunds above 200.");
    assert_eq!(ticket["human_took_over"], true, "{ticket}");
    assert_eq!(ticket["handoff"]["warnings"], json!([]));
    assert!(note.concat().contains("Approve or refuse the refund on order 9f3c."), "{text}");
    assert_eq!((&refusal["status"], &refusal["code"]), (&409.into(), &"human_took_over".into()));

    let script = || {
        let mut bash = bash(home.path());
        bash.arg(SCRIPT).env("HANDOFFD_URL", url);
        bash
    };
    for _ in 0..2 {
        let story = printed(script().output().unwrap());
        for part in ["vague_action", r#""code":"human_took_over""#, r#""status":"resolved""#] {
            assert!(story.contains(part), "no {part} in {story}");
        }
    }

    let wrong_keys = ["ADMIN", "AGENT", "HELPDESK"].map(|role| (format!("HANDOFFD_{role}_KEY"), "wrong"));
    let failed = script().envs(wrong_keys).output().unwrap();
    assert!(!failed.status.success());
    assert!(String::from_utf8_lossy(&failed.stderr).contains("but got 401"));
}

/// Steps 3 and 4 need Python, so a plain request hands the ticket off in their place.
#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "the walk-through's lines name Linux's data folder")]
async fn a_new_user_follows_the_curl_steps_of_the_walkthrough() {
    let home = tempdir().unwrap();
    let process = first_start(home.path()).await;
    let lines_of = |step: u8| -> String {
        let (_, rest) = include_str!("../../docs/walkthrough.md").split_once(&format!("\n## {step}. ")).unwrap();
        let blocks = rest.split_once("\n## ").unwrap().0.split("```bash\n").skip(1);
        blocks.map(|block| block.split_once("```").unwrap().0).collect()
    };
    let hand_off = r#"curl -fsS -o /dev/null $api/desks/refunds/handoffs -H "Authorization: Bearer $HANDOFFD_AGENT_KEY" -d "$BODY""#;
    let lines = [&lines_of(2), hand_off, &lines_of(5)].join("\n").replace("http://127.0.0.1:8080", &process.admin.base);
    assert!(lines.contains(&process.admin.base));

    let body = handoff("T-2001");
    let text = printed(bash(home.path()).args(["-euc", &lines]).env("BODY", body.to_string()).output().unwrap());
    let (answers, note): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with('{'));
    let answers: Vec<Value> = answers.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [desk, claimed, resolved, handed_back, gate] = &answers[..] else { panic!("{text}") };
    assert_eq!(desk["default"], true, "{desk}");
    assert!(note.concat().contains(body["packet"]["next_action"].as_str().unwrap()), "{text}");
    let states = [claimed, resolved, handed_back].map(|ticket| json!([ticket["status"], ticket["human_took_over"]]));
    assert_eq!(json!(states), json!([["claimed", true], ["resolved", true], ["with_agent", false]]));
    assert_eq!(gate["agent_may_write"], true, "{gate}");
}
