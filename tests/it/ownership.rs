//! Who has a ticket: the state table, retries, jobs and agent desks.

use chrono::TimeDelta;
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Answer, App, Client, eventually, handoff, time, with};

const STATES: [&str; 5] = ["with_agent", "finished", "queued", "claimed", "resolved"];

async fn bring_to(app: &App, id: &str, state: &str) {
    app.agent.reply(id, "I am checking.").await.expect(201);
    match state {
        "with_agent" => return,
        "finished" => return drop(app.agent.act(id, "resolve", json!({})).await.expect(200)),
        _ => app.agent.hand_off("refunds", handoff(id)).await.expect(201),
    };
    if state != "queued" {
        app.helpdesk.act(id, "claim", json!({"assignee": "first"})).await.expect(200);
    }
    if state == "resolved" {
        app.helpdesk.act(id, "resolve", json!({})).await.expect(200);
    }
}

async fn specialist(app: &App, desk: &str) -> Client {
    app.admin.desk(desk, json!({"kind": "agent", "sla": {"within": "10m", "escalate_to": "refunds"}})).await;
    app.admin.new_key(desk, "agent", &[desk]).await
}

async fn keyed(client: &Client, id: &str, command: &str, body: &Value) -> Answer {
    let request = client.request(Method::POST, &format!("/v1/tickets/{id}/{command}"));
    Answer::of(request.header("Idempotency-Key", "once").json(body)).await
}

#[tokio::test]
async fn every_command_has_its_result_in_every_state_and_is_safe_to_retry() {
    let app = App::start().await;
    app.admin.desk("billing", json!({})).await;
    let (agent, person) = (&app.agent, &app.helpdesk);
    let (no, locked) = ("invalid_state", "human_took_over");
    let (open, queued, claimed, resolved) = ("with_agent", "queued", "claimed", "resolved");
    let reply = json!({"kind": "reply", "body": "Hello."});
    let table = [
        (agent, "messages", reply.clone(), [open, open, locked, locked, locked]),
        (agent, "resolve", json!({}), [resolved, resolved, locked, locked, locked]),
        (agent, "give-up", json!({"desk": "billing", "detail": "Stuck."}), [queued, queued, locked, locked, locked]),
        (agent, "inbound", json!({}), [open, open, queued, claimed, queued]),
        (person, "messages", reply, [claimed, claimed, claimed, claimed, resolved]),
        (person, "messages", json!({"kind": "note", "body": "Seen."}), [open, open, queued, claimed, resolved]),
        (person, "claim", json!({}), [claimed, claimed, claimed, "already_claimed", no]),
        (person, "claim", json!({"assignee": "first"}), [claimed, claimed, claimed, claimed, no]),
        (person, "transfer", json!({"desk": "billing"}), [no, no, queued, queued, no]),
        (person, "transfer", json!({"assignee": "second"}), [no, no, queued, claimed, no]),
        (person, "pause", json!({}), [no, no, queued, claimed, no]),
        (person, "resume", json!({}), [no, no, queued, claimed, no]),
        (person, "resolve", json!({"summary": "Refunded."}), [resolved; 5]),
        (person, "reopen", json!({}), [no, no, queued, claimed, queued]),
        (person, "hand-back", json!({"note": "Yours."}), [no, no, open, open, open]),
        (person, "feedback", json!({"usable": true}), [open, resolved, queued, claimed, resolved]),
        (&app.admin, "erase", json!({}), [open, resolved, queued, claimed, resolved]),
    ];
    for (row, (client, command, body, results)) in table.iter().enumerate() {
        let cell = async |state: &str, expected: &str| {
            let id = format!("T-{row}-{state}");
            bring_to(&app, &id, state).await;
            let first = keyed(client, &id, command, body).await;
            let result = if first.status == 409 { &first.json["code"] } else { &first.json["status"] };
            assert_eq!(result, expected, "{command} when {state}: {}", first.text);
            if first.status == 409 {
                return;
            }
            let mut retries = vec![keyed(client, &id, command, body).await];
            if !["messages", "hand-back", "feedback", "inbound"].contains(command) {
                retries.push(client.act(&id, command, body.clone()).await);
            }
            for retry in retries {
                assert_eq!(retry.expect(200), first.json, "{command} again when {state}");
            }
        };
        join_all(STATES.iter().zip(results).map(|(state, expected)| cell(state, expected))).await;
    }
}

#[tokio::test]
async fn a_takeover_with_no_handoff_has_no_clock_until_it_reaches_a_desk() {
    let app = App::start().await;
    let claimed = app.helpdesk.act("T-1", "claim", json!({})).await.expect(200);
    app.agent.reply("T-2", "I am checking.").await.expect(201);
    let replied = app.helpdesk.reply("T-2", "I have this.").await.expect(201);
    assert_eq!(replied["last_agent_reply"]["body"], "I am checking.");
    for ticket in [claimed, replied] {
        assert_eq!(ticket["owner"], json!({"desk": null, "assignee": "helpdesk"}));
        assert_eq!(
            [&ticket["sla"], &ticket["human_took_over"], &ticket["epoch"]],
            [&json!(null), &json!(true), &json!(1)]
        );
    }
    let moved = app.helpdesk.act("T-1", "transfer", json!({"desk": "refunds"})).await.expect(200);
    assert_eq!(time(&moved["sla"]["due_at"]), time(&moved["opened_at"]) + TimeDelta::hours(24));
}

#[tokio::test]
async fn a_ticket_passes_between_people_with_its_deadline() {
    let app = App::start().await;
    specialist(&app, "bot").await;
    app.admin.desk("billing", json!({"sla": {"within": "100h"}})).await;
    let sent = app.agent.hand_off("refunds", with(handoff("T-1"), json!({"/assignee": "first"}))).await.expect(201);
    app.helpdesk.act("T-1", "claim", json!({"assignee": "second"})).await.expect(200);
    assert_eq!(app.helpdesk.reply("T-1", "Me too.").await.expect(201)["owner"]["assignee"], "second");
    app.helpdesk.act("T-1", "transfer", json!({"desk": "bot"})).await.expect(422);
    let unknown = app.helpdesk.act("T-1", "transfer", json!({"to": "third"})).await.expect(422);
    assert_eq!(unknown["errors"][0]["pointer"], "/to");
    app.helpdesk.act("T-1", "hand-back", json!({"note": "Yours.", "desk": "billing"})).await.expect(422);
    app.helpdesk.act("T-1", "transfer", json!({"desk": "billing", "asignee": "third"})).await.expect(422);
    let body = json!({"desk": "billing", "next_action": "Reissue INV-441.", "priority": 1});
    let moved = app.helpdesk.act("T-1", "transfer", body).await.expect(200);
    assert_eq!((&moved["owner"], &moved["sla"]), (&json!({"desk": "billing", "assignee": null}), &sent["sla"]));
    assert_eq!([&moved["packet"]["next_action"], &moved["warnings"][0]["code"]], ["Reissue INV-441.", "unknown_field"]);
}

#[tokio::test]
async fn of_eight_people_who_claim_at_once_one_wins() {
    let app = App::start().await;
    let replicas = [app.helpdesk.clone(), app.helpdesk.at(&app.replica().await)];
    for round in 0..6 {
        let id = format!("T-{round}");
        if round % 2 == 0 {
            app.agent.hand_off("refunds", handoff(&id)).await.expect(201);
        }
        let claim = |n: usize| replicas[n % 2].act(&id, "claim", json!({"assignee": format!("person-{n}")}));
        let (won, lost): (Vec<_>, Vec<_>) =
            join_all((0..8).map(claim)).await.into_iter().partition(|a| a.status == 200);
        assert_eq!(won.len(), 1);
        for answer in lost {
            assert_eq!(answer.refused(409, "already_claimed")["owner"], won[0].json["owner"]);
        }
        assert_eq!(app.admin.event_types(&id).await.iter().filter(|kind| *kind == "ticket.claimed").count(), 1);
    }
}

#[tokio::test]
async fn a_hand_back_starts_a_job_that_owes_nothing_to_the_last() {
    let app = App::start().await;
    let opened_at = app.clock.now() - TimeDelta::hours(3);
    let first = with(handoff("T-1"), json!({"/opened_at": opened_at, "/context/promised": ["An answer today"]}));
    let sent = app.agent.hand_off("refunds", first).await.expect(201);
    let back = app.helpdesk.act("T-1", "hand-back", json!({"note": "Tell the customer."})).await.expect(200);
    assert_eq!([&back["hand_back_note"], &back["sla"]["state"]], ["Tell the customer.", "stopped"]);
    assert_eq!([&back["packet"], &back["opened_at"], &back["epoch"]], [&sent["packet"], &json!(null), &json!(2)]);
    let late = json!({"kind": "reply", "body": "From the old run.", "epoch": 0});
    app.agent.act("T-1", "messages", late).await.refused(409, "stale_epoch");

    let changes = json!({"/opened_at": opened_at, "/packet/finish_line": "Address changed.", "/packet/limits": "none"});
    let second = app.agent.hand_off("refunds", with(handoff("T-1"), changes)).await.expect(201);
    assert_eq!(second["packet"]["finish_line"], "Address changed.");
    assert_eq!(second["sla"]["started_at"], second["handoff"]["at"]);
    assert!(!second.to_string().contains("An answer today") && !second.to_string().contains("above 200"));
}

#[tokio::test]
async fn intake_keeps_its_first_values_until_the_agent_resolves() {
    let app = App::start().await;
    let opened_at = app.clock.now() - TimeDelta::hours(3);
    let intake = async |line: &str, at| {
        app.agent.put("/v1/tickets/T-1", json!({"finish_line": line, "opened_at": at})).await.expect(200)
    };
    let first = intake("Refund posted.", opened_at).await;
    assert_eq!(intake("Address changed.", opened_at - TimeDelta::hours(1)).await, first);
    app.agent.act("T-1", "resolve", json!({"summary": "Refunded."})).await.expect(200);
    let next = intake("Address changed.", opened_at + TimeDelta::hours(1)).await;
    assert_eq!([&next["status"], &next["finish_line"]], ["with_agent", "Address changed."]);
    assert_eq!(time(&next["opened_at"]), opened_at + TimeDelta::hours(1));

    assert_eq!(app.helpdesk.act("T-1", "resolve", json!({})).await.expect(200)["human_took_over"], false);
    app.agent.act("T-1", "resolve", json!({"summary": "Sent the invoice too."})).await.expect(200);
    assert_eq!(app.helpdesk.ticket("T-1").await["resolution"]["summary"], "Sent the invoice too.");
}

#[tokio::test]
async fn a_specialist_locks_out_the_sender_and_what_was_said_reaches_the_person() {
    let app = App::start().await;
    let (orders, payments) = (specialist(&app, "orders").await, specialist(&app, "payments").await);
    for id in ["T-packet", "T-give-up"] {
        let first = with(handoff(id), json!({"/context/promised": ["An answer today"]}));
        let sent = app.agent.hand_off("orders", first).await.expect(201);
        assert_eq!([&sent["human_took_over"], &sent["agent_must_stop"]], [false, true]);
        for other in [&app.agent, &payments] {
            assert_eq!(other.reply(id, "Hello.").await.refused(409, "not_owner")["owner"]["desk"], "orders");
        }
        orders.reply(id, "Hello.").await.expect(201);
        let second = json!({"/packet/limits": {"forbidden": ["send"]}, "/context/decisions": ["9f3c is in scope"]});
        orders.hand_off("payments", with(handoff(id), second)).await.expect(201);
        orders.act(id, "resolve", json!({})).await.refused(409, "not_owner");
    }
    payments.hand_off("refunds", with(handoff("T-packet"), json!({"/packet/limits": "none"}))).await.expect(201);
    app.admin.desk("refunds", json!({"needs_consent": true})).await;
    let gave_up =
        payments.act("T-give-up", "give-up", json!({"desk": "refunds", "detail": "Stuck."})).await.expect(200);
    assert_eq!([&gave_up["packet"], &gave_up["handoff"]["warnings"][0]["code"]], [&json!(null), &json!("no_consent")]);
    for (id, limits) in [("T-packet", "/packet/limits"), ("T-give-up", "/handoff/give_up/limits")] {
        let ticket = app.helpdesk.ticket(id).await;
        let (context, limits) = (&ticket["context"], ticket.pointer(limits).unwrap());
        assert_eq!(
            json!([context["promised"], context["decisions"], limits["grants_refused"], limits["forbidden"]]),
            json!([["An answer today"], ["9f3c is in scope"], ["refund above 200"], ["send"]])
        );
    }
}

#[tokio::test]
async fn after_five_hops_only_a_human_desk_is_accepted() {
    let app = App::start().await;
    let (desks, keys) = (["ping", "pong"], [specialist(&app, "ping").await, specialist(&app, "pong").await]);
    let body = |hop: usize| with(handoff("T-1"), json!({"/packet/limits/retries_used": hop}));
    for hop in 0..5 {
        assert_eq!(keys[(hop + 1) % 2].hand_off(desks[hop % 2], body(hop)).await.expect(201)["epoch"], hop + 1);
    }
    let refusal = keys[0].hand_off("pong", body(5)).await.refused(422, "invalid_packet");
    assert_eq!(refusal["errors"][0]["code"], "too_many_hops");
    keys[0].hand_off("refunds", body(5)).await.expect(201);
}

#[tokio::test]
async fn a_silent_specialist_loses_the_ticket_to_a_person() {
    let app = App::start().await;
    let bot = specialist(&app, "bot").await;
    app.agent.hand_off("bot", handoff("T-sent")).await.expect(201);
    app.agent.hand_off("refunds", handoff("T-back")).await.expect(201);
    let back = app.helpdesk.act("T-back", "hand-back", json!({"note": "Yours.", "desk": "bot"})).await.expect(200);
    assert!(back["sla"]["state"] == "stopped" && time(&back["escalates_at"]) > app.clock.now());
    app.agent.hand_off("bot", handoff("T-done")).await.expect(201);
    for _ in 0..2 {
        bot.act("T-done", "resolve", json!({"summary": "Refunded.", "epoch": 1})).await.expect(200);
    }
    app.advance(TimeDelta::minutes(11));
    for id in ["T-sent", "T-back"] {
        let queued = async || Some(app.helpdesk.ticket(id).await).filter(|ticket| ticket["status"] == "queued");
        let ticket = eventually("the escalation", queued).await;
        assert_eq!([&ticket["owner"]["desk"], &ticket["sla"]["state"]], ["refunds", "running"]);
        assert_eq!(ticket["sla"]["breached"], false);
        bot.reply(id, "Too late.").await.refused(409, "human_took_over");
    }
    assert_eq!(app.admin.event_types("T-done").await, ["handoff.created", "ticket.resolved"]);
}
