//! Every route in `openapi.yaml`, with every role and with no key.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    deliveries::{self, receiver::Receiver},
    support::{Answer, App, handoff},
};

const PUBLIC: &[&str] = &["nobody", "agent", "helpdesk", "admin", "metrics"];
const ANY_KEY: &[&str] = &["agent", "helpdesk", "admin"];
const AGENTS: &[&str] = &["agent"];
const PEOPLE: &[&str] = &["helpdesk", "admin"];
const ADMINS: &[&str] = &["admin"];
const SCRAPERS: &[&str] = &["metrics", "admin"];
/// No key stands in for a helpdesk's signature.
const SIGNED: &[&str] = &[];

/// The route, who may use it, and a body with which it succeeds for them.
fn table(ticket_id: &str, receiver: &str) -> Vec<(&'static str, &'static [&'static str], Value)> {
    vec![
        ("GET /healthz", PUBLIC, Value::Null),
        ("GET /readyz", PUBLIC, Value::Null),
        ("GET /metrics", SCRAPERS, Value::Null),
        ("POST /v1/evaluations", PEOPLE, json!([{"ticket_id": ticket_id, "should_escalate": true}])),
        ("GET /v1/desks", ANY_KEY, Value::Null),
        ("PUT /v1/desks", ADMINS, json!({"desks": {"billing": {"description": "Invoices."}}})),
        ("GET /v1/audit", ADMINS, Value::Null),
        ("GET /v1/desks/{desk}", ANY_KEY, Value::Null),
        ("PUT /v1/desks/{desk}", ADMINS, json!({"description": "Invoices."})),
        ("DELETE /v1/desks/{desk}", ADMINS, Value::Null),
        ("POST /v1/desks/{desk}/handoffs", AGENTS, handoff(ticket_id)),
        ("GET /v1/keys", ADMINS, Value::Null),
        ("POST /v1/keys", ADMINS, json!({"name": "new", "role": "admin"})),
        ("DELETE /v1/keys/{id}", ADMINS, Value::Null),
        ("POST /v1/keys/{id}/rotate", ADMINS, json!({})),
        ("GET /v1/tools", ANY_KEY, Value::Null),
        ("GET /v1/events", PEOPLE, Value::Null),
        ("GET /v1/scorecard", PEOPLE, Value::Null),
        ("GET /v1/scorecard/events", PEOPLE, Value::Null),
        ("GET /v1/tickets", ANY_KEY, Value::Null),
        ("GET /v1/tickets/{id}", ANY_KEY, Value::Null),
        ("PUT /v1/tickets/{id}", ANY_KEY, json!({})),
        ("GET /v1/tickets/{id}/gate", ANY_KEY, Value::Null),
        ("GET /v1/tickets/{id}/events", PEOPLE, Value::Null),
        ("POST /v1/tickets/{id}/messages", ANY_KEY, json!({"kind": "note", "body": "Checked."})),
        ("POST /v1/tickets/{id}/inbound", ANY_KEY, json!({})),
        ("POST /v1/tickets/{id}/resolve", ANY_KEY, json!({})),
        ("POST /v1/tickets/{id}/give-up", AGENTS, json!({"desk": "refunds", "detail": "Refused twice."})),
        ("POST /v1/tickets/{id}/claim", PEOPLE, json!({})),
        ("POST /v1/tickets/{id}/transfer", PEOPLE, json!({"assignee": "second-line"})),
        ("POST /v1/tickets/{id}/pause", PEOPLE, json!({})),
        ("POST /v1/tickets/{id}/resume", PEOPLE, json!({})),
        ("POST /v1/tickets/{id}/reopen", PEOPLE, json!({})),
        ("POST /v1/tickets/{id}/hand-back", PEOPLE, json!({"note": "Approved."})),
        ("POST /v1/tickets/{id}/feedback", PEOPLE, json!({"usable": true})),
        ("POST /v1/tickets/{id}/erase", ADMINS, json!({})),
        ("POST /v1/erasures", ADMINS, json!({"customer": "c-7731"})),
        ("GET /v1/deliveries", ADMINS, Value::Null),
        ("GET /v1/subscriptions", ADMINS, Value::Null),
        ("POST /v1/subscriptions", ADMINS, json!({"kind": "webhook", "url": receiver})),
        ("GET /v1/subscriptions/{id}", ADMINS, Value::Null),
        ("DELETE /v1/subscriptions/{id}", ADMINS, Value::Null),
        ("POST /v1/subscriptions/{id}/rotate-secret", ADMINS, json!({})),
        ("POST /v1/subscriptions/{id}/test", ADMINS, json!({})),
        ("POST /v1/subscriptions/{id}/resend", ADMINS, json!({})),
        ("GET /v1/connectors", ADMINS, Value::Null),
        ("POST /v1/connectors", ADMINS, json!({})),
        ("GET /v1/connectors/{id}", ADMINS, Value::Null),
        ("PATCH /v1/connectors/{id}", ADMINS, json!({})),
        ("DELETE /v1/connectors/{id}", ADMINS, Value::Null),
        ("POST /v1/connectors/{id}/test", ADMINS, json!({})),
        ("POST /v1/connectors/{id}/resend", ADMINS, json!({})),
        ("POST /v1/connectors/{id}/callback", SIGNED, json!({})),
        ("HEAD /v1/connectors/{id}/callback", PUBLIC, Value::Null),
    ]
}

#[test]
fn the_table_has_every_route() {
    let spec: Value = yaml_serde::from_str(include_str!("../../openapi.yaml")).unwrap();
    let mut documented = BTreeSet::new();
    for (path, item) in spec["paths"].as_object().unwrap() {
        let operations = item.as_object().unwrap().iter().filter(|(_, value)| value.get("responses").is_some());
        documented.extend(operations.map(|(method, _)| format!("{} {path}", method.to_uppercase())));
    }
    let tabled: BTreeSet<_> = table("T-1", "").into_iter().map(|(route, ..)| route.to_owned()).collect();
    let differing: Vec<_> = documented.symmetric_difference(&tabled).collect();
    assert!(differing.is_empty(), "in only one of openapi.yaml and the permission table: {differing:?}");
}

/// Makes what the route acts on, in a state in which it can succeed, and returns its path.
async fn prepare(app: &App, receiver: &Receiver, path: &str, allowed: &[&str], id: &str) -> String {
    if path.contains("{desk}") {
        app.admin.desk(id, json!({})).await;
    } else if path.starts_with("/v1/keys/{id}") {
        let key = app.admin.post("/v1/keys", json!({"name": id, "role": "agent"})).await.expect(201);
        return path.replace("{id}", key["id"].as_str().unwrap());
    } else if path.starts_with("/v1/subscriptions/") {
        return path.replace("{id}", &receiver.subscribe(&app.admin, json!({})).await.id);
    } else if path.contains("{id}") && allowed.contains(&"agent") {
        app.agent.reply(id, "I am checking.").await.expect(201);
    } else if path.contains("{id}") {
        app.agent.hand_off("refunds", handoff(id)).await.expect(201);
    }
    path.replace("{desk}", id).replace("{id}", id)
}

#[tokio::test]
async fn each_route_admits_exactly_its_roles() {
    let (app, receiver) = (deliveries::app().await, Receiver::start().await);
    let metrics = app.admin.new_key("prometheus", "metrics", &[]).await;
    let callers = [
        ("nobody", None),
        ("nobody", Some("a-key-that-was-never-made-here")),
        ("agent", Some(&*app.agent.key)),
        ("helpdesk", Some(&*app.helpdesk.key)),
        ("admin", Some(&*app.admin.key)),
        ("metrics", Some(&*metrics.key)),
    ];
    for row in 0..table("", "").len() {
        for (column, (role, key)) in callers.into_iter().enumerate() {
            let id = format!("case-{row}-{column}");
            let (route, allowed, body) = table(&id, &receiver.url).swap_remove(row);
            let (method, path) = route.split_once(' ').unwrap();
            let path = prepare(&app, &receiver, path, allowed, &id).await;
            let mut request = app.admin.http.request(method.parse().unwrap(), format!("{}{path}", app.admin.base));
            if let Some(key) = key {
                request = request.bearer_auth(key);
            }
            let answer = Answer::of(if body.is_null() { request } else { request.json(&body) }).await;
            let expected = match role {
                // There is no helpdesk here, so an admitted caller gets as far as the id or the settings.
                "admin" if allowed == ADMINS && path.starts_with("/v1/connectors/") => 404..=404,
                "admin" if route == "POST /v1/connectors" => 422..=422,
                _ if allowed == SIGNED => 401..=401,
                _ if allowed.contains(&role) => 200..=204,
                "nobody" => 401..=401,
                _ => 403..=403,
            };
            assert!(expected.contains(&answer.status), "{route} as {role}: {} {}", answer.status, answer.text);
        }
    }
}
