//! Desks, keys, a session and subscriptions.

use serde_json::json;

use crate::{
    deliveries::receiver::{Receiver, answer},
    pages::Browser,
    support::{Answer, App, Client},
};

pub async fn repeatable_key(admin: &Client) -> Answer {
    admin.keyed("key-1", "/v1/keys", json!({"name": "from-a-script", "role": "agent"})).await
}

pub(super) async fn desks(app: &App) {
    let hours = json!({"mon": ["09:00-12:00", "13:00-17:00"], "fri": ["22:00-06:00"]});
    let holidays = ["12-24", "2100-01-08", "2100-04-02/2100-04-05"];
    let calendar = json!({"timezone": "Etc/GMT-1", "hours": hours, "holidays": holidays});
    let billing = json!({
        "conditions": ["An invoice is wrong."], "required_evidence": ["order"], "default_assignee": "billing-lead",
        "evidence_links": {"order": "http://127.0.0.1/orders/{id}"}, "omit": ["draft"], "rescue_after": "30m",
        "customer_notice": "Billing will reply here.", "sla": {"within": "20h", "starts": "handoff", "calendar": calendar}
    });
    for (id, settings) in [
        ("billing", billing),
        ("legal", json!({"restricted": true, "needs_consent": true, "offered": false, "rescue_after": "never"})),
        ("urgent", json!({"release_after": "1h", "sla": {"within": "1h", "escalate_to": "refunds"}})),
        ("triage", json!({"kind": "agent", "sla": {"within": "8h", "escalate_to": "refunds"}})),
        ("returns", json!({})),
        ("returns", json!({"strict": true, "needs_consent": true})),
        ("closed", json!({})),
    ] {
        app.admin.desk(id, settings).await;
    }
}

/// Returns the callers, by name.
pub(super) async fn keys(app: &App) -> Vec<(&'static str, Client)> {
    let admin = &app.admin;
    let mut callers = vec![("inbox-agent", app.agent.clone()), ("helpdesk", app.helpdesk.clone())];
    for (name, role, desks) in [
        ("admin", "admin", &[][..]),
        ("legal-team", "helpdesk", &["legal"]),
        ("refunds-team", "helpdesk", &["refunds"]),
        ("triage-agent", "agent", &["triage"]),
        ("metrics", "metrics", &[]),
    ] {
        callers.push((name, admin.new_key(name, role, desks).await));
    }
    for (name, grace) in [("revoked", None), ("rotated", Some("24h")), ("rotated-at-once", Some("0s"))] {
        let made = admin.post("/v1/keys", json!({"name": name, "role": "agent"})).await.expect(201);
        let path = format!("/v1/keys/{}", made["id"].as_str().unwrap());
        match grace {
            None => admin.delete(&path).await.expect(204),
            Some(grace) => admin.keyed(name, &format!("{path}/rotate"), json!({"grace": grace})).await.expect(200),
        };
        callers.push((name, Client::new(&admin.base, made["key"].as_str().unwrap())));
    }
    repeatable_key(admin).await.expect(201);
    Browser::signed_in(&app.helpdesk, "refund-lead").await;
    callers
}

/// Their receivers take, fail and refuse.
pub(super) async fn subscriptions(app: &App) {
    for status in [200, 500, 429, 410] {
        let receiver = Receiver::start().await;
        receiver.follow(move |_| answer(status, &[("retry-after", "21600")], "An answer."));
        let changes = json!({"/desks": ["refunds"], "/types": ["handoff.created"]});
        receiver.subscribe(&app.admin, changes).await.act("rotate-secret", json!({})).await;
    }
    let receiver = Receiver::start().await;
    let slack = json!({"kind": "slack", "url": receiver.url, "desks": ["legal"]});
    app.admin.keyed("slack-1", "/v1/subscriptions", slack).await.expect(201);
    app.admin.delete(&receiver.subscribe(&app.admin, json!({})).await.path()).await.expect(204);
}
