//! Runs the shell lines of the manual's pages on day-to-day work, as they stand there.

use std::{path::Path, process::Command};

use chrono::TimeDelta;
use serde_json::json;

use crate::support::{App, handoff, with};

const PAGES: &str = concat!(include_str!("../../docs/operating.md"), include_str!("../../docs/access.md"));
const DESKS: &str = include_str!("../../docs/desks.md");

fn lines_under(heading: &str) -> &'static str {
    let (_, section) = [PAGES, DESKS].iter().find_map(|page| page.split_once(&format!("## {heading}\n"))).unwrap();
    section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0
}

async fn run(app: &App, folder: &Path, heading: &str) -> String {
    let mut shell = Command::new("bash");
    shell
        .args(["-euo", "pipefail", "-c", &[lines_under("With curl"), lines_under(heading)].concat()])
        .current_dir(folder);
    shell.env("HANDOFFD_URL", &app.admin.base).env("no_proxy", "127.0.0.1");
    shell.env("HANDOFFD_HELPDESK_KEY", &app.helpdesk.key).env("HANDOFFD_ADMIN_KEY", &app.admin.key);
    let output = tokio::task::spawn_blocking(move || shell.output().unwrap()).await.unwrap();
    assert!(output.status.success(), "{heading}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn each_line_on_the_page_answers_its_question() {
    let (app, folder) = (App::start().await, tempfile::tempdir().unwrap());
    app.agent.hand_off("refunds", handoff("T-1842")).await.expect(201);
    app.helpdesk.act("T-1842", "claim", json!({"assignee": "nights"})).await.expect(200);
    app.agent.reply("T-1842", "One more thing.").await.expect(409);
    app.advance(TimeDelta::hours(25));
    app.agent.hand_off("refunds", with(handoff("T-2"), json!({"/customer": "c-7731"}))).await.expect(201);
    let answers = [
        ("What is due next", "T-2\trefunds\trunning\t"),
        ("What breached", "T-1842\trefunds\tnights\t"),
        ("Who has this ticket", r#"{"status":"claimed","owner":{"desk":"refunds","assignee":"nights"}}"#),
        ("What did the agent try after the handoff", "inbox-agent\tmessage\tOne more thing.\t"),
        ("Lists and paging", "T-1842\nT-2\n"),
        ("Follow the feed", "T-1842\thandoff.created\t"),
        ("Who changed a desk or made a key", "admin\tdesk.created\trefunds\t"),
        ("Make, list and revoke keys", "hd_helpdesk_"),
        ("Rotate a key", "hd_agent_"),
        ("Run a set-up script twice", "hd_metrics_"),
        ("Find the ticket for an order number", "T-1842\tclaimed\t"),
        ("Find one customer's tickets", "T-2\tqueued\t"),
        ("Export a month", "ticket_id,status,desk,"),
        ("Erase one customer's tickets", r#"{"erased":1}"#),
        ("Erase a ticket", r#"{"erased":true,"packet":null,"human_took_over":true}"#),
    ];
    assert_eq!(PAGES.matches("```sh").count(), answers.len() + 1, "a block on the pages is not run here");
    let plan = run(&app, folder.path(), "Many desks at once").await;
    assert!(plan.starts_with(r#"{"created":[],"changed":[],"unchanged":["refunds"]}"#), "{plan}");
    for (heading, start) in answers {
        let printed = run(&app, folder.path(), heading).await;
        assert!(printed.starts_with(start), "{heading}: {printed}");
    }
    let since = run(&app, folder.path(), "Follow the feed").await;
    assert!(since.contains("ticket.erased") && !since.contains("handoff.created"), "{since}");
}
