use serde_json::json;

use super::{Browser, between, location};
use crate::support::{App, handoff};

async fn with_a_ticket() -> (App, Browser) {
    let app = App::start().await;
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    let browser = Browser::signed_in(&app.helpdesk, "tier-1").await;
    (app, browser)
}

#[tokio::test]
async fn every_action_is_offered_in_turn_and_done_under_the_persons_name() {
    let (app, mut browser) = with_a_ticket().await;
    app.admin.desk("billing", json!({})).await;
    let visit: [(_, &[(&str, &str)], _); 8] = [
        ("claim", &[], "ticket.claimed"),
        ("pause", &[], "sla.paused"),
        ("resume", &[], "sla.resumed"),
        ("feedback", &[("usable", "false"), ("clarifying_pings", "2"), ("comment", "")], "feedback.recorded"),
        ("transfer", &[("desk", "billing"), ("assignee", ""), ("next_action", "")], "ticket.transferred"),
        ("resolve", &[("summary", "Refunded.\r\nClosed.")], "ticket.resolved"),
        ("reopen", &[], "ticket.reopened"),
        ("hand_back", &[("note", "Tell the customer."), ("agent_desk", "")], "ticket.handed_back"),
    ];
    let mut page = browser.page("/desk/tickets/T-1").await;
    for (command, fields, event) in visit {
        let button = match command {
            "feedback" => r#"name="usable""#.into(),
            _ => format!(r#"name="command" value="{command}""#),
        };
        assert!(page.contains(&button), "{command} is not offered");
        let answer = browser.act("T-1", command, fields).await;
        page = browser.page(location(&answer)).await;
        let last = app.helpdesk.history("T-1").await.pop().unwrap();
        assert_eq!((&last["type"], &last["actor"]), (&json!(event), &json!("tier-1")));
    }
    let history = app.helpdesk.history("T-1").await;
    assert_eq!(history[1]["data"]["assignee"], "tier-1");
    assert_eq!(history[4]["data"]["clarifying_pings"], 2);
    assert_eq!(history[6]["data"]["summary"], "Refunded.\nClosed.");
    app.agent.reply("T-1", "Your refund is posted.").await.expect(201);
}

#[tokio::test]
async fn losing_a_claim_says_who_won() {
    let (app, mut browser) = with_a_ticket().await;
    location(&Browser::signed_in(&app.helpdesk, "tier-2").await.act("T-1", "claim", &[]).await);
    let answer = browser.act("T-1", "claim", &[]).await;
    assert_eq!(answer.status, 409);
    assert!(between(&answer.text, r#"role="alert""#, "</p>").contains("tier-2 has claimed"));
}

#[tokio::test]
async fn a_refusal_keeps_what_was_typed_even_when_the_ticket_has_moved_on() {
    let (app, mut browser) = with_a_ticket().await;
    let typed = [("assignee", "tier-2"), ("next_action", "Reissue <INV-441>.")];
    app.helpdesk.act("T-1", "resolve", json!({})).await.expect(200);
    let answer = browser.act("T-1", "transfer", &typed).await;
    assert_eq!(answer.status, 409);
    for kept in ["Reopen it first.", r#"value="tier-2""#, "Reissue &lt;INV-441&gt;.</textarea>"] {
        assert!(answer.text.contains(kept), "{kept}");
    }

    app.admin.desk("legal", json!({"restricted": true})).await;
    app.admin.act("T-1", "reopen", json!({})).await.expect(200);
    app.admin.act("T-1", "transfer", json!({"desk": "legal"})).await.expect(200);
    let answer = browser.act("T-1", "transfer", &typed).await;
    assert_eq!(answer.status, 404);
    assert!(answer.text.contains("Reissue &lt;INV-441&gt;.") && !answer.text.contains("legal"));
}

#[tokio::test]
async fn a_transfer_out_of_sight_leads_back_to_the_queue() {
    let (app, mut browser) = with_a_ticket().await;
    app.admin.desk("legal", json!({"restricted": true})).await;
    let answer = browser.act("T-1", "transfer", &[("desk", "legal")]).await;
    assert!(location(&answer).starts_with("/desk?"));
    let queue = browser.page(location(&answer)).await;
    assert!(queue.contains("was transferred") && !queue.contains("T-1"));
}

#[tokio::test]
async fn the_pages_take_only_their_own_commands() {
    let (app, _) = with_a_ticket().await;
    assert_eq!(Browser::signed_in(&app.admin, "lead").await.act("T-1", "erase", &[]).await.status, 400);
    assert!(app.admin.ticket("T-1").await["packet"].is_object());
}
