//! What `/docs` fills in. From the top of the page down, the examples play one story, on tickets that the README
//! does not use.

use serde_json::{Value, json};

const HANDED_OFF: &str = "T-2001";
const GIVEN_UP: &str = "T-2002";
const ANSWERED: &str = "T-2003";

pub fn add(spec: &mut Value) {
    let schemas = spec["components"]["schemas"].clone();
    for (path, item) in spec["paths"].as_object_mut().into_iter().flatten() {
        for operation in item.as_object_mut().into_iter().flat_map(|item| item.values_mut()) {
            let id = operation["operationId"].as_str().unwrap_or_default().to_owned();
            if let Some(parameter) = operation.pointer_mut("/parameters/0").filter(|it| it["in"] == "path") {
                fill_path(parameter, path, &id);
            }
            if let Some(example) = body(&id, &schemas) {
                operation["requestBody"]["content"]["application/json"]["example"] = example;
            }
        }
    }
}

fn fill_path(parameter: &mut Value, path: &str, operation: &str) {
    let collection = path.split('/').nth(2).unwrap_or_default();
    let example = match (collection, operation) {
        ("desks", "archive_desk") => "seasonal",
        ("desks", _) => "refunds",
        ("tickets", "give_up") => GIVEN_UP,
        ("tickets", "intake" | "inbound" | "record_message" | "resolve" | "erase") => ANSWERED,
        ("tickets", _) => HANDED_OFF,
        _ => {
            parameter["description"] = format!("Fill in the `id` that `POST /v1/{collection}` gave.").into();
            return;
        }
    };
    parameter["example"] = example.into();
}

/// For a body whose schema has no example that fits the story. With none, Swagger UI makes up a value for every field.
fn body(operation: &str, schemas: &Value) -> Option<Value> {
    Some(match operation {
        "hand_off" => {
            let mut handoff = schemas["HandoffRequest"]["example"].clone();
            handoff["ticket_id"] = HANDED_OFF.into();
            handoff
        }
        "claim" => json!({"assignee": "early-shift"}),
        "evaluate" => json!([{"ticket_id": HANDED_OFF, "should_escalate": true, "desk": "refunds"}]),
        "pause" | "resume" | "reopen" | "erase" | "resend_to_subscription" | "resend_to_connector" => json!({}),
        _ => return None,
    })
}
