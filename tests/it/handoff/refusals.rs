//! Packets that are refused, and the edge of each limit.

use serde_json::{Value, json};

use super::{HANDOFFS, names, post_bytes, rows, send};
use crate::support::{App, handoff};

#[tokio::test]
async fn each_fault_has_its_code_and_place() {
    let app = App::start().await;
    let chat = "User: where is my order?\nAssistant: It shipped.";
    let table = json!([
        ["/ticket_id", null, "required"],
        ["/ticket_id", "..", "invalid"],
        ["/ticket_id", "a\nb", "invalid"],
        ["/ticket_id", 9007199254740992_u64, "invalid"],
        ["/packet", null, "required"],
        ["/packet", [1], "invalid"],
        ["/packet/finish_line", 7, "invalid"],
        ["/packet/evidence_ids", [{"kind": "order"}], "required"],
        ["/packet/evidence_ids", [{"note": "a loyal customer"}], "no_evidence"],
        ["/packet/evidence_ids", [{"id": "{{ $json.id }}"}], "placeholder"],
        ["/packet/evidence_ids", [{"kind": "order", "missing": "TBD"}], "placeholder"],
        ["/packet/evidence_ids", [{"id": "a", "url": "ftp://shop.example/a"}], "invalid"],
        ["/packet/evidence_ids", [1.5], "invalid"],
        ["/packet/evidence_ids", ["a", chat], "transcript"],
        ["/packet/next_action", "n/a", "placeholder"],
        ["/packet/next_action", "- Call the buyer\n- Refund the order", "several_actions"],
        ["/packet/next_action", "[\"Call the buyer\", \"Refund it\"]", "several_actions"],
        ["/packet/next_action", chat, "transcript"],
        ["/packet/limits", "n/a", "placeholder"],
        ["/packet/limits", {"notes": ["TBD"]}, "placeholder"],
        ["/packet/limits", 200, "invalid"],
        ["/packet/limits", chat, "transcript"],
        ["/packet/limits/retries_used", -1, "invalid"],
        ["/opened_at", "2027-01-12", "invalid"],
        ["/epoch", "first", "invalid"],
    ]);
    for row in rows(&table) {
        let pointer = row[0].as_str().unwrap();
        let answer = send(&app, &json!({pointer: row[1]})).await;
        assert_eq!(answer.status, 422, "{row}: {}", answer.text);
        assert!(names(&answer.json["errors"], pointer, row[2].as_str().unwrap()), "{row}: {}", answer.text);
    }
    assert!(app.admin.all("/v1/events").await.iter().all(|event| event["type"] == "handoff.refused"));
}

#[tokio::test]
async fn a_value_at_its_limit_passes_and_one_past_it_does_not() {
    let app = App::start().await;
    let characters: fn(usize) -> Value = |count| "é".repeat(count).into();
    let bytes: fn(usize) -> Value = |count| "a".repeat(count).into();
    let items: fn(usize) -> Value = |count| (0..count).map(|n| format!("INV-{n}")).collect();
    for (pointer, limit, fill) in [
        ("/ticket_id", 512, characters),
        ("/packet/finish_line", 2_000, characters),
        ("/packet/next_action", 1_000, characters),
        ("/packet/evidence_ids", 100, items),
        ("/context/promised", 100, items),
        ("/context/draft", 64 * 1024, bytes),
    ] {
        send(&app, &json!({pointer: fill(limit)})).await.expect(201);
        let problem = send(&app, &json!({pointer: fill(limit + 1)})).await.expect(422);
        assert!(names(&problem["errors"], pointer, "too_long"), "{problem}");
    }
    let mut body = handoff("T-1").to_string().into_bytes();
    body.resize(256 * 1024 + 1, b' ');
    post_bytes(&app.agent, HANDOFFS, &body[..]).await.expect(413);
    post_bytes(&app.agent, HANDOFFS, &body[..256 * 1024]).await.expect(201);
}

#[tokio::test]
async fn one_answer_has_the_faults_of_the_body_and_of_the_desk() {
    let app = App::start().await;
    app.admin.desk("refunds", json!({"needs_consent": true, "required_evidence": ["account"]})).await;
    let changes = json!({"/packet/finish_line": null, "/packet/next_action": "Handle it", "/packet/limits": "TBD"});
    let problem = send(&app, &changes).await.refused(422, "invalid_packet");
    for (pointer, code) in [
        ("/packet/finish_line", "required"),
        ("/packet/next_action", "vague_action"),
        ("/packet/limits", "placeholder"),
        ("/packet/evidence_ids", "required"),
        ("/consent", "required"),
    ] {
        assert!(names(&problem["errors"], pointer, code), "{pointer}: {problem}");
    }
    for error in rows(&problem["errors"]) {
        assert!(problem["detail"].as_str().unwrap().contains(error["detail"].as_str().unwrap()));
    }
    let miss = json!([{"kind": "Account", "missing": "CRM timed out"}]);
    send(&app, &json!({"/packet/evidence_ids": miss, "/consent": false})).await.expect(422);
    send(&app, &json!({"/packet/evidence_ids": miss, "/consent": true})).await.expect(201);
}

#[tokio::test]
async fn the_detail_names_a_value_that_came_under_the_wrong_name() {
    let app = App::start().await;
    for (changes, misplaced) in [
        (json!({"/packet/next_action": null, "/next_action": "Refund order 9f3c."}), "`next_action`"),
        (json!({"/packet/next_action": null, "/packet/next_step": "Refund order 9f3c."}), "`packet.next_step`"),
        (json!({"/packet/evidence_ids": [{"order_id": "9f3c"}]}), "`packet.evidence_ids.0.order_id`"),
        (json!({"/packet/evidence_ids": [{"value": "9f3c", "note": "paid"}]}), "`packet.evidence_ids.0.value`"),
        (json!({"/packet/limits": {"max_refund": 200}}), "`packet.limits.max_refund`"),
    ] {
        let problem = send(&app, &changes).await.refused(422, "invalid_packet");
        assert!(problem["detail"].as_str().unwrap().contains(misplaced), "{problem}");
    }
    let problem = send(&app, &json!({"/packet/next_action": "Handle it", "/reasoning": "Unsure."})).await.expect(422);
    assert!(!problem["detail"].as_str().unwrap().contains("reasoning"), "{problem}");
}
