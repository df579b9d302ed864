//! Who sees what: marker text is planted, and every answer that a key can get is searched for it.

use serde_json::{Value, json};

use crate::support::{App, Client, handoff, with};

/// A handoff with `marker` in every text field.
fn marked(marker: &str) -> Value {
    let text = format!("Check order 77 for {marker}.");
    json!({
        "ticket_id": "T-1",
        "packet": {
            "finish_line": text, "next_action": text,
            "evidence_ids": [
                {"kind": marker, "id": marker, "url": format!("https://shop.example/{marker}"), "note": text},
                {"kind": "account", "missing": text}
            ],
            "limits": {"spend_left": text, "already_done": [text], "grants_given": [text], "grants_refused": [text],
                       "forbidden": [text], "notes": [text]}
        },
        "context": marked_context(marker),
        marker: "an unknown field, which a warning names"
    })
}

fn marked_context(marker: &str) -> Value {
    let link = format!("https://shop.example/{marker}");
    json!({
        "category": marker, "asked": marker, "promised": [marker], "decisions": [marker],
        "facts": [{"claim": marker, "source": marker}, {"claim": marker}], "unverified": [marker], "unsure": [marker],
        "tool_errors": [marker], "draft": marker, "thread_url": link, "trace_url": link
    })
}

/// All that a key can learn of T-1: from reads, and from writes that move nothing.
async fn all_answers(key: &Client) -> String {
    let mut paths = ["/v1/tickets", "/v1/tickets?status=with_agent,queued,claimed,resolved", "/v1/events?limit=500"]
        .map(String::from)
        .to_vec();
    let views = ["", "?format=text", "?format=markdown", "?format=html", "?format=slack", "/gate", "/events?limit=500"];
    paths.extend(views.map(|view| format!("/v1/tickets/T-1{view}")));
    for desk in ["refunds", "billing", "legal", "triage"] {
        paths.extend([format!("/v1/tickets?desk={desk}"), format!("/v1/events?limit=500&desk={desk}")]);
    }
    let mut answers = Vec::new();
    for path in paths {
        answers.push(key.get(&path).await);
    }
    answers.push(key.put("/v1/tickets/T-1", json!({})).await);
    answers.push(key.post("/v1/desks/refunds/handoffs?dry_run=true", json!({"ticket_id": "T-1"})).await);
    answers.push(key.act("T-1", "inbound", json!({})).await);
    for command in ["messages", "give-up", "transfer", "hand-back", "feedback"] {
        answers.push(key.act("T-1", command, json!({})).await);
    }
    assert!(answers.iter().all(|answer| answer.status < 500), "{answers:?}");
    answers.iter().map(|answer| format!("{}\n", answer.text)).collect()
}

async fn check(key: &Client, shown: &[&str], hidden: &[&str]) {
    let answers = all_answers(key).await;
    for marker in shown {
        assert!(answers.contains(marker), "{marker} is missing from {answers}");
    }
    for marker in hidden {
        assert_eq!(answers.lines().find(|line| line.contains(marker)), None, "{marker} leaks");
    }
}

struct Office {
    app: App,
    legal: Client,
    refunds: Client,
    billing: Client,
    triage: Client,
    stranger: Client,
}

async fn office() -> Office {
    let app = App::start().await;
    app.admin.desk("billing", json!({})).await;
    app.admin.desk("legal", json!({"restricted": true})).await;
    app.admin.desk("triage", json!({"kind": "agent", "sla": {"escalate_to": "refunds"}})).await;
    Office {
        legal: app.admin.new_key("counsel", "helpdesk", &["legal"]).await,
        refunds: app.admin.new_key("refunds-team", "helpdesk", &["refunds"]).await,
        billing: app.admin.new_key("billing-team", "helpdesk", &["billing"]).await,
        triage: app.admin.new_key("triage-agent", "agent", &["triage"]).await,
        stranger: app.admin.new_key("other-agent", "agent", &[]).await,
        app,
    }
}

/// A person's day on T-1, with `marker` in all that they write. It ends claimed.
async fn work(person: &Client, marker: &str) {
    for kind in ["reply", "draft", "note"] {
        person.act("T-1", "messages", json!({"kind": kind, "body": marker})).await.expect(201);
    }
    person.act("T-1", "feedback", json!({"usable": true, "comment": marker})).await.expect(200);
    person.act("T-1", "resolve", json!({"summary": marker, "actions_taken": [marker]})).await.expect(200);
    person.act("T-1", "reopen", json!({})).await.expect(200);
    person.act("T-1", "claim", json!({})).await.expect(200);
}

#[tokio::test]
async fn a_scoped_key_sees_nothing_of_a_ticket_at_another_desk() {
    let Office { app, refunds, billing, triage, .. } = office().await;
    app.agent.reply("T-1", "EARLY").await.expect(201);
    app.agent.hand_off("triage", marked("FIRSTHOP")).await.expect(201);
    check(&refunds, &["EARLY", "FIRSTHOP"], &[]).await;
    triage.hand_off("billing", marked("PACKET")).await.expect(201);
    work(&billing, "WORK").await;
    let all = ["EARLY", "FIRSTHOP", "PACKET", "WORK", "billing-team"];
    check(&billing, &all, &[]).await;
    check(&refunds, &[], &all).await;
    refunds.get("/v1/desks/billing").await.refused(404, "unknown_desk");
    for command in ["claim", "pause", "resume", "resolve", "reopen", "inbound"] {
        assert_eq!(refunds.act("T-1", command, json!({})).await.status, 404, "{command}");
    }

    let moved = billing.act("T-1", "transfer", json!({"desk": "refunds"})).await.expect(200);
    assert_eq!(moved["packet"], Value::Null);
    work(&refunds, "LATER").await;
    check(&billing, &["ticket.transferred"], &["LATER"]).await;
    check(&refunds, &["PACKET", "WORK", "LATER"], &[]).await;
}

#[tokio::test]
async fn an_agent_sees_its_own_packet_and_of_peoples_text_only_the_note() {
    let Office { app, triage, stranger, .. } = office().await;
    app.agent.hand_off("triage", marked("FIRSTHOP")).await.expect(201);
    check(&triage, &["FIRSTHOP"], &[]).await;
    check(&stranger, &[], &["FIRSTHOP"]).await;
    triage.hand_off("refunds", marked("PACKET")).await.expect(201);
    work(&app.helpdesk, "WORK").await;
    app.helpdesk.act("T-1", "transfer", json!({"next_action": "Call about STEP."})).await.expect(200);
    app.helpdesk.act("T-1", "resolve", json!({"summary": "WORK"})).await.expect(200);
    check(&triage, &["PACKET"], &["WORK", "STEP"]).await;
    check(&app.agent, &[], &["PACKET", "WORK", "STEP"]).await;
    app.helpdesk.act("T-1", "hand-back", json!({"note": "BACK"})).await.expect(200);
    check(&stranger, &["BACK"], &["PACKET", "WORK", "STEP"]).await;
    stranger.get("/v1/tickets?desk=refunds").await.refused(403, "forbidden");
}

#[tokio::test]
async fn a_restricted_desks_ticket_stays_hidden_also_after_a_hand_back() {
    let Office { app, legal, refunds, triage, stranger, .. } = office().await;
    app.agent.hand_off("legal", marked("PACKET")).await.expect(201);
    work(&legal, "WORK").await;
    app.agent.reply("T-1", "LATE").await.refused(409, "human_took_over");
    let all = ["PACKET", "WORK", "LATE", "counsel"];
    check(&legal, &all, &[]).await;
    check(&app.admin, &all, &[]).await;
    check(&app.agent, &["PACKET"], &all[1..]).await;
    for outsider in [&app.helpdesk, &refunds, &stranger] {
        check(outsider, &[], &all).await;
        let gate = outsider.get("/v1/tickets/T-1/gate").await.expect(200);
        assert_eq!((&gate["human_took_over"], &gate["owner"]), (&json!(true), &Value::Null));
    }
    let refusal = stranger.hand_off("refunds", handoff("T-1")).await.refused(409, "human_took_over");
    assert_eq!(refusal.get("owner"), Some(&Value::Null));
    let replay = app.agent.hand_off("legal", marked("PACKET")).await.expect(200);
    assert_eq!(replay["owner"]["assignee"], Value::Null);

    let back = json!({"note": "BACK", "finish_line": "The customer has the BACK letter.", "desk": "triage"});
    legal.act("T-1", "hand-back", back).await.expect(200);
    check(&triage, &["BACK"], &all).await;
    for outsider in [&app.helpdesk, &refunds, &stranger] {
        check(outsider, &[], &[&all[..], &["BACK"]].concat()).await;
    }
    app.helpdesk.act("T-1", "claim", json!({"desk": "refunds"})).await.expect(200);
    check(&app.helpdesk, &[], &all).await;
}

#[tokio::test]
async fn a_transfer_hides_a_ticket_going_in_and_passes_on_only_the_packet_coming_out() {
    let Office { app, legal, refunds, .. } = office().await;
    app.agent.hand_off("refunds", marked("PACKET")).await.expect(201);
    work(&refunds, "BEFORE").await;
    let moved = app.helpdesk.act("T-1", "transfer", json!({"desk": "legal"})).await;
    assert!(moved.status == 200 && !moved.text.contains("PACKET"), "{}", moved.text);
    work(&legal, "INSIDE").await;
    for outsider in [&app.helpdesk, &refunds] {
        check(outsider, &[], &["PACKET", "BEFORE", "INSIDE"]).await;
    }
    assert_eq!(app.agent.hand_off("refunds", marked("PACKET")).await.expect(200)["owner"], Value::Null);
    legal.act("T-1", "transfer", json!({"desk": "refunds"})).await.expect(200);
    check(&refunds, &["PACKET", "BEFORE"], &["INSIDE", r#""legal""#]).await;
}

#[tokio::test]
async fn what_a_restricted_desk_wrote_does_not_show_beside_an_earlier_jobs_packet() {
    let Office { app, legal, .. } = office().await;
    app.agent.hand_off("refunds", marked("PACKET")).await.expect(201);
    app.helpdesk.act("T-1", "hand-back", json!({"note": "Go on."})).await.expect(200);
    legal.act("T-1", "claim", json!({"desk": "legal"})).await.expect(200);
    work(&legal, "INSIDE").await;
    legal.act("T-1", "transfer", json!({"next_action": "Call about INSIDE."})).await.expect(200);
    legal.act("T-1", "hand-back", json!({"note": "INSIDE"})).await.expect(200);
    check(&app.helpdesk, &["PACKET"], &["INSIDE", r#""usable":true"#]).await;
}

#[tokio::test]
async fn a_lost_handoff_is_as_restricted_as_the_desk_it_wanted() {
    let Office { app, stranger, .. } = office().await;
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    stranger.hand_off("legal", marked("FORLEGAL")).await.refused(409, "human_took_over");
    stranger.act("T-1", "give-up", json!({"desk": "legal", "detail": "FORLEGAL"})).await.expect(409);
    stranger.hand_off("billing", marked("FORBILLING")).await.refused(409, "human_took_over");
    check(&app.helpdesk, &["FORBILLING"], &["FORLEGAL"]).await;
    app.admin.desk("billing", json!({"restricted": true})).await;
    check(&app.helpdesk, &["write.refused"], &["FORLEGAL", "FORBILLING"]).await;
}

#[tokio::test]
async fn omitted_fields_show_nowhere_while_the_ticket_is_at_the_desk() {
    let Office { app, billing, stranger, .. } = office().await;
    let context = marked_context("OMITTED");
    app.admin.desk("billing", json!({"omit": context.as_object().unwrap().keys().collect::<Vec<_>>()})).await;
    let body = with(marked("PACKET"), json!({"/context": context}));
    for (query, status) in [("?dry_run=true", 200), ("", 201), ("", 200)] {
        let answer = app.agent.post(&format!("/v1/desks/billing/handoffs{query}"), body.clone()).await;
        assert!(answer.status == status && !answer.text.contains("OMITTED"), "{}", answer.text);
    }
    stranger.hand_off("refunds", body).await.expect(409);
    for key in [&billing, &app.admin, &app.agent] {
        check(key, &["PACKET"], &["OMITTED"]).await;
    }
    billing.act("T-1", "transfer", json!({"desk": "refunds"})).await.expect(200);
    check(&app.helpdesk, &["OMITTED"], &[]).await;
    check(&billing, &[], &["OMITTED"]).await;
    app.helpdesk.act("T-1", "transfer", json!({"desk": "billing"})).await.expect(200);
    check(&app.helpdesk, &["PACKET"], &["OMITTED"]).await;
}

#[tokio::test]
async fn after_erasure_no_table_holds_the_tickets_text() {
    let Office { app, triage, stranger, .. } = office().await;
    let (agent, person, text) = (&app.agent, &app.helpdesk, "Order 77 is settled for SECRET.");
    agent.hand_off("refunds", with(marked("KEPT"), json!({"/ticket_id": "T-2"}))).await.expect(201);
    agent.put("/v1/tickets/T-1", json!({"finish_line": text})).await.expect(200);
    agent.act("T-1", "resolve", json!({"summary": text, "actions_taken": [text]})).await.expect(200);
    agent.reply("T-1", text).await.expect(201);
    agent.hand_off("refunds", with(marked("SECRET"), json!({"/packet/next_action": "TBD"}))).await.expect(422);
    agent.act("T-1", "give-up", json!({"desk": "refunds", "detail": text})).await.expect(200);
    person.act("T-1", "hand-back", json!({"note": text, "finish_line": text})).await.expect(200);
    agent.hand_off("triage", marked("SECRET")).await.expect(201);
    triage.hand_off("refunds", marked("SECRET")).await.expect(201);
    stranger.hand_off("billing", marked("SECRET")).await.expect(409);
    stranger.reply("T-1", text).await.expect(409);
    stranger.act("T-1", "give-up", json!({"desk": "billing", "detail": text})).await.expect(409);
    work(person, text).await;
    person.act("T-1", "transfer", json!({"desk": "billing", "next_action": text})).await.expect(200);
    let before = person.act("T-1", "resolve", json!({"summary": text})).await.expect(200);
    let mut history = person.event_types("T-1").await;
    let counted = app.database.count("select count(*) from tallies").await;
    assert!(app.database.dump().contains("SECRET"));

    let after = app.admin.act("T-1", "erase", json!({})).await.expect(200);
    let dump = app.database.dump();
    assert_eq!(dump.lines().find(|line| line.contains("SECRET")), None);
    assert!(dump.contains("KEPT"));
    for kept in ["ticket_id", "status", "human_took_over", "owner", "epoch", "writes_refused"] {
        assert_eq!(after[kept], before[kept], "{kept}");
    }
    history.push("ticket.erased".into());
    assert_eq!(person.event_types("T-1").await, history);
    assert_eq!(app.database.count("select count(*) from tallies").await, counted);
    check(&app.admin, &["ticket.erased"], &["SECRET"]).await;
    agent.reply("T-1", "Hello again.").await.refused(409, "human_took_over");
}

#[tokio::test]
async fn what_was_written_at_a_human_desk_stays_with_the_keys_that_see_it() {
    let app = App::start().await;
    app.admin.desk("billing", json!({})).await;
    let refunds = app.admin.new_key("refunds team", "helpdesk", &["refunds"]).await;
    let private = json!({"/packet/next_action": "Void the SECRET invoice."});
    for id in ["back", "moved"] {
        app.agent
            .hand_off("billing", with(handoff(id), if id == "back" { private.clone() } else { json!({}) }))
            .await
            .expect(201);
        app.helpdesk.act(id, "messages", json!({"kind": "note", "body": "SECRET note"})).await.expect(201);
        app.helpdesk.act(id, "feedback", json!({"usable": false, "comment": "SECRET comment"})).await.expect(200);
    }
    app.helpdesk.act("back", "hand-back", json!({"note": "SECRET outcome"})).await.expect(200);
    app.agent.inbound("moved", "Where is my money?").await;
    app.helpdesk.act("moved", "transfer", json!({"desk": "refunds"})).await.expect(200);

    let lists = ["/v1/tickets/back", "/v1/tickets/back/events", "/v1/tickets/moved/events", "/v1/events"];
    for path in lists.into_iter().chain(["/v1/tickets?status=with_agent", "/v1/scorecard/events?figure=unusable"]) {
        assert!(app.helpdesk.get(path).await.expect(200).to_string().contains("SECRET"), "{path}");
        let seen = refunds.get(path).await.expect(200).to_string();
        assert!(!seen.contains("SECRET"), "{path}: {seen}");
    }
    let moved = refunds.ticket("moved").await;
    assert!(moved["packet"].is_object() && moved.to_string().contains("Where is my money?"), "{moved}");
}

#[tokio::test]
async fn a_restricted_desk_is_not_named_by_another_desks_settings() {
    let app = App::start().await;
    app.admin.desk("legal", json!({"restricted": true})).await;
    app.admin.desk("refunds", json!({"sla": {"escalate_to": "legal"}})).await;
    for path in ["/v1/desks", "/v1/desks/refunds"] {
        assert!(app.admin.get(path).await.text.contains("legal"));
        assert!(!app.helpdesk.get(path).await.expect(200).to_string().contains("legal"));
    }
}
