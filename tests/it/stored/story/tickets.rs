//! Tickets in every state that needs no helpdesk and no relay.

use chrono::TimeDelta;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::{Answer, App, Client, handoff, with};

pub fn repeatable_reply(agent: &Client) -> RequestBuilder {
    let request = agent.request(Method::POST, "/v1/tickets/with-agent/messages").header("idempotency-key", "reply-1");
    request.json(&json!({"kind": "reply", "body": "Grüße, 你好: it's \"on its way\".\nMore soon."}))
}

pub(super) fn full_handoff(id: &str) -> Value {
    let limits = json!({
        "spend_left": "200 USD", "retries_used": 1, "deadline": "2100-06-01T00:00:00Z", "already_done": ["Checked the order."],
        "grants_given": ["read orders"], "grants_refused": ["refund above 200"], "forbidden": ["close the account"],
        "notes": ["Second contact."]
    });
    let context = json!({
        "reason": "missing_grant", "category": "refund", "asked": "A refund of 740.", "draft": "We are sorry.",
        "thread_url": "http://127.0.0.1/threads/1", "trace_url": "http://127.0.0.1/traces/1", "promised": ["An answer today"],
        "decisions": ["No voucher."], "unverified": ["The parcel is lost."], "unsure": ["Which card was used."],
        "tool_errors": ["CRM timed out."], "facts": [{"claim": "Paid twice.", "source": "ledger", "at": "2100-01-01T00:00:00Z"}]
    });
    let order = json!({"kind": "order", "id": "9f3c", "url": "http://127.0.0.1/orders/9f3c", "note": "Paid twice."});
    let evidence = json!(["INV-441", order, {"kind": "account", "missing": "CRM timed out twice"}]);
    let changes = json!({"/packet/limits": limits, "/packet/evidence_ids": evidence, "/context": context, "/customer": format!("c-{id}"), "/colour": "blue"});
    with(handoff(id), changes)
}

async fn run(commands: &[(&Client, &str, &str, Value)]) {
    for (caller, id, command, body) in commands {
        let answer = caller.act(id, command, body.clone()).await;
        assert!(answer.status < 300, "{command} {id}: {}", answer.text);
    }
}

/// Those that are silent for years afterwards.
pub(super) async fn early(app: &App) {
    assert!(app.agent.put("/v1/tickets/idle", json!({"finish_line": "Invoice sent again."})).await.status < 300);
    app.agent.reply("idle", "It is on its way.").await.expect(201);
}

pub(super) async fn by_agents(app: &App) {
    let agent = &app.agent;
    agent.reply("idle", "Did it arrive?").await.expect(201);
    let intake = json!({"finish_line": "Parcel found or replaced.", "opened_at": "2100-01-04T08:00:00Z"});
    assert!(agent.put("/v1/tickets/with-agent", intake).await.status < 300);
    Answer::of(repeatable_reply(agent)).await.expect(201);
    let inbound = json!({"body": "I was charged twice.", "thread_url": "http://127.0.0.1/threads/1"});
    agent.act("queued", "inbound", inbound).await.expect(200);
    agent.reply("queued", "I am checking your order.").await.expect(201);
    agent.hand_off("billing", full_handoff("queued")).await.expect(201);
    agent.reply("queued", "Too late.").await.expect(409);
    agent.hand_off("legal", with(handoff("restricted"), json!({"/consent": true}))).await.expect(201);
    agent.inbound("rescued", "I want 740 back.").await;
    let no_order = with(handoff("rescued"), json!({"/packet/evidence_ids": ["INV-441"]}));
    agent.hand_off("billing", no_order).await.expect(422);
    agent.act("given-up", "give-up", json!({"desk": "refunds", "detail": "The packet was refused."})).await.expect(200);
    for (desk, id) in [
        ("triage", "at-agent-desk"),
        ("urgent", "breached"),
        ("urgent", "reopened"),
        ("urgent", "released"),
        ("closed", "archived"),
    ] {
        agent.hand_off(desk, handoff(id)).await.expect(201);
    }
    for id in ["transferred", "erased"] {
        agent.hand_off("refunds", full_handoff(id)).await.expect(201);
    }
    for id in ["claimed", "paused", "resumed", "resolved", "handed-back", "to-specialist"] {
        agent.hand_off("refunds", handoff(id)).await.expect(201);
    }
}

pub(super) async fn by_people(app: &App) {
    let App { admin, agent, helpdesk, .. } = app;
    let resolution = json!({"summary": "Refunded.", "actions_taken": ["Posted the refund."], "follow_up_needed": true});
    let verdict = json!({
        "usable": true, "false_escalation": true, "missed_escalation": true, "clarifying_pings": 2,
        "reopened_by_guess": true, "comment": "Clear."
    });
    let to_specialist = json!({"note": "Check the address.", "finish_line": "Address confirmed.", "desk": "triage"});
    run(&[
        (agent, "finished", "messages", json!({"kind": "draft", "body": "A draft."})),
        (agent, "finished", "resolve", json!({})),
        (helpdesk, "claimed", "claim", json!({"assignee": "refund-lead"})),
        (helpdesk, "claimed", "messages", json!({"kind": "note", "body": "A note.", "author": "refund-lead"})),
        (helpdesk, "claimed", "transfer", json!({"assignee": "refund-deputy"})),
        (helpdesk, "claimed", "feedback", json!({"usable": false})),
        (helpdesk, "taken-over", "messages", json!({"kind": "reply", "body": "I have this.", "author": "refund-lead"})),
        (helpdesk, "transferred", "transfer", json!({"desk": "billing", "next_action": "Reissue invoice INV-441."})),
        (helpdesk, "paused", "pause", json!({})),
        (helpdesk, "resumed", "pause", json!({})),
        (agent, "resumed", "inbound", json!({})),
        (helpdesk, "resolved", "resolve", resolution.clone()),
        (helpdesk, "resolved", "feedback", verdict),
        (helpdesk, "released", "resolve", json!({})),
        (helpdesk, "handed-back", "hand-back", json!({"note": "Refund posted. Tell the customer."})),
        (helpdesk, "to-specialist", "hand-back", to_specialist),
        (helpdesk, "archived", "resolve", json!({})),
        (helpdesk, "erased", "transfer", json!({"desk": "billing"})),
        (admin, "erased", "erase", json!({})),
    ])
    .await;
    assert!(admin.delete("/v1/desks/closed").await.status < 300);
    // Until now there was no default desk, so that a person could have a ticket at no desk.
    admin.desk("front", json!({"default": true, "unanswered_after": "1h"})).await;
    agent.inbound("unanswered", "Is anyone there?").await;

    app.advance(TimeDelta::hours(2));
    run(&[(helpdesk, "reopened", "resolve", resolution), (helpdesk, "reopened", "reopen", json!({}))]).await;
}
