//! What is accepted: short forms, and doubtful things with their warnings.

use serde_json::{Value, json};

use super::{HANDOFFS, assert_holds, names, post_bytes, rows, send};
use crate::support::{App, handoff, with};

#[tokio::test]
async fn every_recorded_case_holds() {
    let app = App::start().await;
    let fixture: Value = serde_json::from_str(include_str!("../../fixtures/packets.json")).unwrap();
    for (index, case) in rows(&fixture["cases"]).iter().enumerate() {
        let base = with(fixture["base"].clone(), json!({"/ticket_id": format!("case-{index}")}));
        let answer = app.agent.hand_off("refunds", with(base, case["set"].clone())).await;
        assert_eq!(case["status"], answer.status, "{}: {}", case["name"], answer.text);
        if answer.status == 422 {
            for fault in rows(&case["faults"]) {
                let (pointer, code) = (fault["pointer"].as_str().unwrap(), fault["code"].as_str().unwrap());
                assert!(names(&answer.json["errors"], pointer, code), "{}: {}", case["name"], answer.text);
            }
            let ticket = app.helpdesk.get(&format!("/v1/tickets/case-{index}")).await.json;
            assert!(ticket["handoff"].is_null() && ticket["human_took_over"] != true, "{}: {ticket}", case["name"]);
            continue;
        }
        let id = answer.json["ticket_id"].as_str().unwrap();
        let ticket = app.helpdesk.ticket(id).await;
        assert_holds(&ticket, &case["expect"]);
        assert!(case["warns"] != true || !rows(&ticket["handoff"]["warnings"]).is_empty(), "{ticket}");
        if let Some(secret) = case["never_shown"].as_str() {
            assert!(!json!([answer.text, ticket, app.helpdesk.history(id).await]).to_string().contains(secret));
        }
    }
}

#[tokio::test]
async fn short_forms_and_odd_but_real_values_are_stored_with_no_warning() {
    let app = App::start().await;
    let table = json!([
        ["/packet/evidence_ids", [441, {"id": 7}], [{"id": "441"}, {"id": "7"}]],
        ["/packet/evidence_ids", 441, [{"id": "441"}]],
        ["/packet/evidence_ids", {"Kind": "order", "ID": "a"}, [{"kind": "order", "id": "a"}]],
        ["/packet/evidence_ids", ["{\"id\": \"a\"}", null, ""], [{"id": "a"}]],
        ["/packet/evidence_ids", ["a1, b2", "NA", "[1842]"], [{"id": "a1, b2"}, {"id": "NA"}, {"id": "[1842]"}]],
        ["/packet/evidence_ids", [{"kind": "order_id", "id": "0"}], [{"kind": "order_id", "id": "0"}]],
        ["/packet/evidence_ids", [{"kind": "test", "missing": "not provided"}], [{"kind": "test", "missing": "not provided"}]],
        ["/packet/evidence_ids", [{"id": "unknown", "missing": "CRM down"}], [{"missing": "CRM down"}]],
        ["/packet/evidence_ids", [{"id": "a", "missing": false, "url": "null"}], [{"id": "a"}]],
        ["/packet/limits", "none", {"notes": ["none"]}],
        ["/packet/limits", ["no refunds", "one retry"], {"notes": ["no refunds", "one retry"]}],
        ["/packet/limits", "{\"retriesUsed\": \"2\", \"forbidden\": \"send\"}", {"retries_used": 2, "forbidden": ["send"]}],
        ["/packet/limits", {"forbidden": ["test"]}, {"forbidden": ["test"]}],
        ["/packet/limits", {"spend_left": 0}, {"spend_left": "0"}],
        ["/packet/limits", {"spend_left": "∞"}, {"spend_left": "∞"}],
        ["/packet/next_action", ["Approve or refuse"], "Approve or refuse"],
        ["/packet/next_action", "fetch the id, then apply the cap", "fetch the id, then apply the cap"],
        ["/context", "{\"reason\": \"Missing Grant\"}", {"reason": "missing_grant"}],
        ["/context/category", "test", "test"],
        ["/context/tool_errors", "{\"error\": 504}", ["{\"error\": 504}"]],
        ["/context/facts", "{\"claim\": \"It fails\", \"source\": \"test\"}", [{"claim": "It fails", "source": "test"}]],
        ["/ticket_id", 9007199254740991_u64, "9007199254740991"],
        ["/ticket_id", "  t-1 ", "t-1"],
        ["/ticket_id", "T-1", "T-1"],
        ["/ticket_id", "🎫", "🎫"],
    ]);
    for row in rows(&table) {
        let pointer = row[0].as_str().unwrap();
        let answer = send(&app, &json!({pointer: row[1]})).await.expect(201);
        let ticket = app.helpdesk.ticket(answer["ticket_id"].as_str().unwrap()).await;
        assert_holds(&ticket, &json!({pointer: row[2], "/handoff/warnings": []}));
    }
    assert_eq!(send(&app, &json!({"/assignee": "Na"})).await.expect(201)["owner"]["assignee"], "Na");
}

#[tokio::test]
async fn whatever_is_dropped_moved_or_changed_has_a_warning() {
    let app = App::start().await;
    let table = json!([
        ["/context/reason", "felt unsure", "unknown_reason", null],
        ["/context/reasoning", "thoughts", "unknown_field", null],
        ["/context/facts", [{"claim": "Paid", "source": "n/a"}], "unsourced_fact", null],
        ["/context/facts", [{"source": "call 7"}], "filler_dropped", null],
        ["/context/asked", "SSN 123-45-6789", "masked", "SSN ***-**-6789"],
        ["/packet/evidence_ids", ["4242424242424242", "order 4242424242424242", "paid by card 4242424242424242", "SSN 123-45-6789"], "masked",
         [{"id": "4242424242424242"}, {"id": "order 4242424242424242"}, {"note": "paid by card ************4242"}, {"note": "SSN ***-**-6789"}]],
        ["/packet/limits/spend_left", "TBD", "filler_dropped", null],
        ["/packet/limits/deadline", "2020-01-01T00:00:00Z", "deadline_passed", "2020-01-01T00:00:00Z"],
        ["/packet/evidence_ids", ["a", {"kind": "order"}], "filler_dropped", [{"id": "a"}]],
        ["/packet/evidence_ids", [{"id": "a", "missing": "not applicable"}], "filler_dropped", [{"id": "a"}]],
        ["/packet/evidence_ids", ["a", "常連です。\n怒っています。"], "prose_evidence", [{"id": "a"}, {"note": "常連です。\n怒っています。"}]],
    ]);
    for row in rows(&table) {
        let pointer = row[0].as_str().unwrap();
        let ticket = send(&app, &json!({pointer: row[1]})).await.expect(201);
        assert!(names(&ticket["handoff"]["warnings"], pointer, row[2].as_str().unwrap()), "{row}: {ticket}");
        assert_holds(&ticket, &json!({pointer: row[3]}));
    }
}

#[tokio::test]
async fn a_byte_order_mark_and_half_a_surrogate_pair_are_read() {
    let app = App::start().await;
    let body = with(handoff("T-1"), json!({"/context/asked": "HERE"})).to_string();
    let body = format!("\u{feff}{}", body.replace("HERE", r"cut \ud83d, whole \ud83d\ude00, spelled \\ud83d"));
    let ticket = post_bytes(&app.agent, HANDOFFS, body).await.expect(201);
    assert_eq!(ticket["context"]["asked"], "cut \u{fffd}, whole 😀, spelled \\ud83d");

    let broken_id = handoff("HERE").to_string().replace("HERE", r"T-\ud83d");
    let problem = post_bytes(&app.agent, HANDOFFS, broken_id).await.expect(422);
    assert!(names(&problem["errors"], "/ticket_id", "invalid"));
}

#[tokio::test]
async fn evidence_links_reach_the_person_with_the_id_encoded() {
    let app = App::start().await;
    app.admin.desk("refunds", json!({"evidence_links": {"order": "https://shop.example/orders/{id}"}})).await;
    let evidence =
        json!([{"kind": "order", "id": "a/b c"}, {"kind": "order", "id": "2", "url": "https://own.example/2"}]);
    app.agent.hand_off("refunds", with(handoff("T-1"), json!({"/packet/evidence_ids": evidence}))).await.expect(201);
    let note = app.helpdesk.get("/v1/tickets/T-1?format=text").await.text;
    assert!(note.contains("https://shop.example/orders/a%2Fb%20c") && note.contains("https://own.example/2"), "{note}");
}

#[tokio::test]
async fn a_date_that_stands_for_never_is_dropped_and_flagged() {
    let app = App::start().await;
    let body = with(handoff("T-1"), json!({"/packet/limits/deadline": "9999-12-31T23:59:59Z"}));
    let ticket = app.agent.hand_off("refunds", body).await.expect(201);
    assert!(ticket["packet"]["limits"]["deadline"].is_null());
    assert_eq!(ticket["handoff"]["warnings"][0]["pointer"], "/packet/limits/deadline");
}
