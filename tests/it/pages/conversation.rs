use chrono::TimeDelta;
use serde_json::json;

use super::{Browser, between, path_of};
use crate::support::{App, handoff, with};

#[tokio::test]
async fn a_long_conversation_shows_its_end_and_links_to_its_start() {
    let app = App::start().await;
    app.agent.reply("T-1", "I am checking your order.").await.expect(201);
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    for number in 1..=110 {
        app.helpdesk.act("T-1", "inbound", json!({"body": format!("Question {number}?")})).await.expect(200);
    }
    let mut browser = Browser::signed_in(&app.helpdesk, "tier-1").await;
    let page = browser.page(&path_of("T-1")).await;
    assert!(between(&page, "<article", "</article>").contains("The customer is waiting"));
    let conversation = between(&page, r#"id="conversation""#, "</section>");
    assert!(conversation.split_once("</details>").unwrap().1.contains("Question 110?"));
    assert!(!conversation.contains("I am checking"));
    let earlier = browser.page(between(conversation, r#"href=""#, "#")).await;
    assert!(between(&earlier, r#"id="conversation""#, "</section>").contains("I am checking"));
}

#[tokio::test]
async fn the_history_keeps_earlier_handoffs_and_names_receivers_and_causes() {
    let app = App::start().await;
    app.admin.desk("billing", json!({})).await;
    app.agent.act("T-1", "give-up", json!({"desk": "refunds", "detail": "Refused three times."})).await.expect(200);
    app.helpdesk.act("T-1", "hand-back", json!({"note": "Try the order lookup again."})).await.expect(200);
    let paid = with(handoff("T-1"), json!({"/context/promised": ["A voucher by Friday."]}));
    app.agent.hand_off("refunds", paid).await.expect(201);
    app.helpdesk.act("T-1", "hand-back", json!({"note": "Send the voucher."})).await.expect(200);
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    let mut browser = Browser::signed_in(&app.helpdesk, "tier-1").await;
    app.helpdesk.act("T-1", "transfer", json!({"desk": "billing"})).await.expect(200);
    app.helpdesk.act("T-1", "claim", json!({})).await.expect(200);
    app.helpdesk.act("T-1", "transfer", json!({"assignee": "tier-2"})).await.expect(200);
    assert!(browser.page(&path_of("T-1")).await.contains("Assigned to <bdi>tier-2"));
    app.advance(TimeDelta::days(2));
    app.helpdesk.act("T-1", "resolve", json!({})).await.expect(200);
    app.helpdesk.act("T-1", "inbound", json!({"body": "It has not come."})).await.expect(200);
    app.helpdesk.act("T-1", "resolve", json!({})).await.expect(200);
    let page = browser.page(&path_of("T-1")).await;
    assert!(page.contains("SLA breached earlier"));
    let history = between(&page, r#"id="history""#, "</main>");
    for text in [
        "gave up",
        "Refused three times.",
        "A voucher by Friday.",
        "from refunds to billing",
        "assigned the ticket to <bdi>tier-2",
        "Reopened because the customer wrote",
    ] {
        assert!(history.contains(text), "{text}");
    }
}
