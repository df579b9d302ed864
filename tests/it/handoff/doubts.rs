//! Packets that pass every certain rule and may still be of no use.

use serde_json::{Value, json};

use super::{HANDOFFS, names, send};
use crate::support::{App, handoff, with};

const SUMMARY: &str = "The customer is unhappy that the parcel came late and says that this has happened before.";

fn weak(ticket_id: &str) -> Value {
    with(handoff(ticket_id), json!({"/packet/next_action": SUMMARY}))
}

#[tokio::test]
async fn a_doubt_is_a_warning_that_the_person_reads_and_the_scorecard_counts() {
    let app = App::start().await;
    let changes = json!({"/packet/finish_line": "Issue resolved", "/packet/evidence_ids": ["orderNumber"]});
    let ticket = app.agent.hand_off("refunds", with(weak("T-1"), changes)).await.expect(201);
    let doubts = [
        ("/packet/next_action", "doubtful_action"),
        ("/packet/finish_line", "doubtful_finish_line"),
        ("/packet/evidence_ids", "doubtful_evidence"),
    ];
    let card = app.admin.get("/v1/scorecard").await.expect(200);
    for (pointer, code) in doubts {
        assert!(names(&ticket["handoff"]["warnings"], pointer, code), "{ticket}");
        assert_eq!(card["by_agent"][0]["warnings"][code], 1, "{card}");
    }
    let note = app.helpdesk.note("T-1").await;
    assert!(note.contains("The next action does not seem to name one step to take."), "{note}");
    assert!(!note.contains("packet."), "{note}");
}

#[tokio::test]
async fn a_strict_desk_refuses_a_doubt_once_for_each_ticket_and_epoch() {
    let app = App::start().await;
    app.admin.desk("refunds", json!({"strict": true})).await;
    app.agent.hand_off("refunds", handoff("T-0")).await.expect(201);
    app.agent.post(&format!("{HANDOFFS}?dry_run=true"), weak("T-1")).await.refused(422, "invalid_packet");
    for (ticket_id, epoch) in [("T-1", 0), ("T-2", 0), ("T-1", 2)] {
        let body = with(weak(ticket_id), json!({"/epoch": epoch, "/context/asked": format!("In epoch {epoch}")}));
        let problem = app.agent.hand_off("refunds", body.clone()).await.refused(422, "invalid_packet");
        assert!(names(&problem["errors"], "/packet/next_action", "doubtful_action"), "{problem}");
        let ticket = app.agent.hand_off("refunds", body).await.expect(201);
        assert!(names(&ticket["handoff"]["warnings"], "/packet/next_action", "doubtful_action"), "{ticket}");
        app.helpdesk.act(ticket_id, "hand-back", json!({"note": "The parcel is on its way."})).await.expect(200);
    }
}

#[tokio::test]
async fn a_finish_line_that_the_ticket_already_has_holds_nothing_up() {
    let app = App::start().await;
    app.admin.desk("refunds", json!({"strict": true})).await;
    let generic = json!({"/packet/finish_line": "Issue resolved"});
    app.agent.put("/v1/tickets/T-1", json!({"finish_line": "Issue resolved"})).await.expect(200);
    app.agent.hand_off("refunds", with(handoff("T-1"), generic)).await.expect(201);
}

#[tokio::test]
async fn a_stored_ticket_stays_within_reach_when_its_id_comes_to_count_as_filler() {
    let app = App::start().await;
    app.agent.hand_off("refunds", handoff("undefined")).await.refused(422, "invalid_packet");
    assert_eq!(app.agent.get("/v1/tickets/undefined/gate").await.status, 422);
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    app.database.execute("update events set ticket_id = 'undefined'; update tickets set id = 'undefined'").await;
    assert_eq!(app.helpdesk.ticket("undefined").await["status"], "queued");
    assert_eq!(app.agent.get("/v1/tickets/undefined/gate").await.expect(200)["human_took_over"], true);
    app.helpdesk.act("undefined", "resolve", json!({})).await.expect(200);
}

/// The cases are model-labelled, and nothing was trained on them.
#[tokio::test]
async fn most_bad_fields_are_caught_and_good_ones_pass() {
    let app = App::start().await;
    let (mut bad, mut missed, mut good, mut flagged) = (0, Vec::new(), 0, Vec::new());
    for line in include_str!("../../fixtures/judgement.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let pointer = format!("/packet/{}", case["field"].as_str().unwrap());
        let answer = send(&app, &json!({pointer: case["value"]})).await;
        let warnings = answer.json["handoff"]["warnings"].as_array();
        let is_doubted =
            warnings.into_iter().flatten().any(|one| one["code"].as_str().unwrap().starts_with("doubtful"));
        if case["label"] == "good" {
            assert_eq!(answer.status, 201, "{case}");
            good += 1;
            flagged.extend(is_doubted.then_some(line));
        } else {
            bad += 1;
            missed.extend((answer.status == 201 && !is_doubted).then_some(line));
        }
    }
    println!(
        "Missed {} of {bad} bad fields: {missed:#?}\nFlagged {} of {good} good: {flagged:#?}",
        missed.len(),
        flagged.len()
    );
    assert!(missed.len() * 100 <= bad * 15 && flagged.len() * 100 <= good * 3);
}
