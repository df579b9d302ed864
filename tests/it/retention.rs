//! `HANDOFFD_RETENTION` erases the text of tickets that are quiet and open at no desk, and of no others.

use chrono::TimeDelta;
use serde_json::json;

use crate::support::{App, Database, Process, eventually, handoff};

async fn is_erased(app: &App, id: &str) -> bool {
    app.admin.event_types(id).await.iter().any(|kind| kind == "ticket.erased")
}

async fn until_erased(app: &App, id: &str) {
    eventually("the ticket is erased", async || is_erased(app, id).await.then_some(())).await;
    assert!(!app.database.dump().contains(&format!("Private words in {id}.")));
}

#[tokio::test]
async fn only_tickets_that_stayed_quiet_and_wait_for_no_person_lose_their_text() {
    let app = App::start_with(|config| config.retention = Some("30d".into())).await;
    let ids = ["quiet", "by-agent", "reopened", "customer-wrote", "noted", "open", "with-agent"];
    for id in ids {
        app.agent.reply(id, &format!("Private words in {id}.")).await.expect(201);
    }
    app.agent.act("by-agent", "resolve", json!({})).await.expect(200);
    app.agent.hand_off("refunds", handoff("open")).await.expect(201);
    for id in ["quiet", "reopened", "customer-wrote", "noted"] {
        app.agent.hand_off("refunds", handoff(id)).await.expect(201);
        app.helpdesk.act(id, "resolve", json!({})).await.expect(200);
    }

    app.advance(TimeDelta::days(29));
    app.helpdesk.act("reopened", "reopen", json!({})).await.expect(200);
    app.agent.act("customer-wrote", "inbound", json!({})).await.expect(200);
    app.helpdesk.act("noted", "messages", json!({"kind": "note", "body": "Checked."})).await.expect(201);
    assert!(!is_erased(&app, "quiet").await);

    app.advance(TimeDelta::days(2));
    until_erased(&app, "quiet").await;
    until_erased(&app, "by-agent").await;
    until_erased(&app, "with-agent").await;
    assert!(!is_erased(&app, "noted").await);

    app.advance(TimeDelta::days(40));
    until_erased(&app, "noted").await;
    let dump = app.database.dump();
    for id in ["reopened", "customer-wrote", "open"] {
        assert!(!is_erased(&app, id).await && dump.contains(&format!("Private words in {id}.")), "{id}");
    }
    assert_eq!(app.admin.event_types("quiet").await.iter().filter(|kind| *kind == "ticket.erased").count(), 1);
    app.agent.reply("quiet", "Too late.").await.refused(409, "human_took_over");
}

#[tokio::test]
async fn a_period_that_is_not_in_days_stops_the_start() {
    let database = Database::create().await;
    for period in ["6m", "90", "0d", "-1d", "1.5d"] {
        let refusal = Process::refusal(Process::command_on(&database).env("HANDOFFD_RETENTION", period)).await;
        assert!(refusal.contains("HANDOFFD_RETENTION must be a number of days"), "{period}: {refusal}");
    }
}
