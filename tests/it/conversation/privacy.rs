use chrono::TimeDelta;
use serde_json::{Value, json};

use super::vague;
use crate::support::{App, Client, handoff, with};

async fn everything(caller: &Client, ticket_id: &str) -> String {
    let ticket = caller.get(&format!("/v1/tickets/{ticket_id}")).await.text;
    ticket + &caller.get("/v1/events?limit=500").await.text
}

#[tokio::test]
async fn what_a_customer_writes_at_a_restricted_desk_stays_there() {
    let app = App::start().await;
    app.admin.desk("legal", json!({"restricted": true})).await;
    app.agent.hand_off("legal", handoff("T-1")).await.expect(201);
    app.admin.act("T-1", "resolve", json!({"summary": "Secret settlement."})).await.expect(200);
    for agent in [&app.agent, &app.admin.new_key("other", "agent", &[]).await] {
        assert_eq!(agent.inbound("T-1", "Secret claim.").await, agent.get("/v1/tickets/T-1/gate").await.json);
        assert!(!everything(agent, "T-1").await.contains("Secret"));
    }
    assert!(everything(&app.admin, "T-1").await.contains("Secret claim."));

    app.admin.act("T-1", "transfer", json!({"desk": "refunds"})).await.expect(200);
    assert!(app.helpdesk.ticket("T-1").await["reopened"].is_object());
    app.admin.act("T-1", "hand-back", json!({"note": "Yours."})).await.expect(200);
    app.agent.act("T-1", "give-up", json!({"desk": "refunds", "detail": "Stuck."})).await.expect(200);
    assert!(!everything(&app.helpdesk, "T-1").await.contains("Secret"));
}

#[tokio::test]
async fn a_refused_packet_is_seen_as_at_the_desk_that_it_was_for() {
    let app = App::start().await;
    app.admin.desk("legal", json!({"restricted": true})).await;
    app.admin.desk("billing", json!({"omit": ["draft", "trace_url"]})).await;
    app.agent.hand_off("legal", vague("T-1")).await.expect(422);
    app.agent.act("T-1", "give-up", json!({"desk": "refunds", "detail": "Stuck."})).await.expect(200);
    assert!(!everything(&app.helpdesk, "T-1").await.contains("9f3c"));

    let changes = json!({"/context": {"draft": "Omitted draft", "trace_url": "Omitted link"}});
    app.agent.hand_off("billing", with(vague("T-2"), changes)).await.expect(422);
    let seen = everything(&app.helpdesk, "T-2").await;
    assert!(seen.contains("9f3c") && !seen.contains("Omitted"), "{seen}");
    let narrow = app.admin.new_key("narrow", "helpdesk", &["refunds"]).await;
    assert!(!everything(&narrow, "T-2").await.contains("9f3c"));
}

#[tokio::test]
async fn customers_text_and_refused_packets_are_masked_erased_and_expired() {
    let app = App::start_with(|config| config.retention = Some("30d".into())).await;
    app.admin.desk("refunds", json!({"rescue_after": "never"})).await;
    let card = ["4111"; 1].into_iter().chain(["1111"; 3]).collect::<Vec<_>>().join(" ");
    for id in ["erased", "expired"] {
        let inbound = json!({"body": format!("Private {card}"), "customer": "Private-7", "thread_url": "https://a.example/Private"});
        app.agent.act(id, "inbound", inbound).await.expect(200);
        // The cut at 200 characters falls inside the number.
        let long = format!("Private {} {card} {}", "x".repeat(178), "y".repeat(1_000));
        app.agent.hand_off("refunds", with(vague(id), json!({"/packet/next_action": long}))).await.expect(422);
    }
    let value = app.admin.history("erased").await[1]["data"]["refused"]["faults"][0]["value"].clone();
    assert_eq!(value.as_str().unwrap().chars().count(), 200);
    assert!(!app.database.dump().contains(&card[..9]));

    assert_eq!(app.admin.act("erased", "erase", json!({})).await.expect(200)["erased"], true);
    app.advance(TimeDelta::days(31));
    app.admin.ticket_once("expired", "/erased", true).await;
    let dump = app.database.dump();
    assert!(!dump.contains("Private") && !dump.contains("INV-441"));
}

#[tokio::test]
async fn a_new_packet_after_an_erasure_is_not_marked_as_erased() {
    let app = App::start().await;
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    app.admin.act("T-1", "erase", json!({})).await.expect(200);
    assert_eq!(app.helpdesk.act("T-1", "hand-back", json!({"note": "Yours."})).await.expect(200)["erased"], true);
    assert_eq!(app.agent.hand_off("refunds", handoff("T-1")).await.expect(201)["erased"], Value::Null);
}

#[tokio::test]
async fn a_give_up_carries_a_refused_packet_only_if_the_same_key_wrote_it() {
    let app = App::start().await;
    app.admin.desk("billing", json!({})).await;
    // Two keys can have one name.
    let other_agent = app.admin.new_key("inbox-agent", "agent", &[]).await;
    let refund_team = app.admin.new_key("refund-team", "helpdesk", &["refunds"]).await;
    let give_up = json!({"desk": "refunds", "detail": "Stuck."});
    for (id, sender, is_carried) in [("other-key", &other_agent, false), ("same-key", &app.agent, true)] {
        app.agent.hand_off("billing", with(vague(id), json!({"/context/draft": "Private draft"}))).await.expect(422);
        let response = sender.act(id, "give-up", give_up.clone()).await.expect(200).to_string();
        for text in [response, everything(&refund_team, id).await, refund_team.note(id).await] {
            for part in ["INV-441", "An answer today", "Refund posted"] {
                assert_eq!(text.contains(part), is_carried, "{part} in {text}");
            }
            assert!(is_carried || !text.contains("Private draft"), "{text}");
        }
    }
}

#[tokio::test]
async fn a_rescue_carries_no_packet_of_another_key() {
    let app = App::start().await;
    app.admin.desk("billing", json!({"rescue_after": "never"})).await;
    let other_agent = app.admin.new_key("other-agent", "agent", &[]).await;
    other_agent.hand_off("refunds", with(vague("T-1"), json!({"/packet/evidence_ids": ["INV-7"]}))).await.expect(422);
    app.agent.hand_off("billing", vague("T-1")).await.expect(422);
    app.advance(TimeDelta::minutes(11));
    app.admin.ticket_once("T-1", "/owner/desk", "refunds").await;
    assert!(!other_agent.ticket("T-1").await.to_string().contains("INV-441"));
}
