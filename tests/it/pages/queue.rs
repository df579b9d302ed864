use chrono::TimeDelta;
use serde_json::json;

use super::{Browser, between, location, showing::listed};
use crate::support::{App, handoff, with};

fn count<'p>(page: &'p str, tab: &str) -> &'p str {
    between(page, &format!(r#">{tab} <span class="count">"#), "<")
}

#[tokio::test]
async fn tabs_count_their_tickets_and_due_next_holds_only_deadlines_that_can_be_met() {
    let app = App::start().await;
    app.admin.desk("urgent", json!({"sla": {"within": "1h"}})).await;
    for (desk, id) in
        [("urgent", "late"), ("urgent", "paused"), ("refunds", "ahead"), ("refunds", "a"), ("refunds", "b")]
    {
        app.agent.hand_off(desk, handoff(id)).await.expect(201);
        app.advance(TimeDelta::minutes(1));
    }
    let mut browser = Browser::signed_in(&app.helpdesk, "Tier-1").await;
    for (id, command) in [("paused", "pause"), ("ahead", "claim"), ("a", "resolve"), ("b", "resolve")] {
        location(&browser.act(id, command, &[]).await);
    }
    app.advance(TimeDelta::minutes(90));
    let mut browser = Browser::signed_in(&app.helpdesk, "tIER-1").await;
    let page = browser.page("/desk").await;
    assert_eq!(
        ["Open", "Due next", "Mine", "Breached", "Resolved"].map(|tab| count(&page, tab)),
        ["3", "1", "1", "1", "2"]
    );
    assert!(between(&page, "/desk/tickets/paused", "</li>").contains("<small>until "));
    for (view, expected) in [("due_next", &["ahead"][..]), ("mine", &["ahead"]), ("resolved", &["b", "a"])] {
        assert_eq!(listed(&browser.page(&format!("/desk?view={view}")).await), expected, "{view}");
    }
    let hand_off = async |n| app.agent.hand_off("refunds", handoff(&format!("T-{n}"))).await.expect(201);
    for round in 0..5 {
        futures_util::future::join_all((0..100).map(|n| hand_off(round * 100 + n))).await;
    }
    assert_eq!(count(&browser.page("/desk").await, "Open"), "500+");
}

#[tokio::test]
async fn search_finds_a_loosely_typed_id_or_a_customer() {
    let app = App::start().await;
    for id in ["ZD-12", "ZD-112", "INC77"] {
        app.agent.hand_off("refunds", with(handoff(id), json!({"/customer": "c-9"}))).await.expect(201);
    }
    let mut browser = Browser::signed_in(&app.helpdesk, "tier-1").await;
    for (text, id) in [("zd-12", "ZD-12"), ("12", "ZD-12"), ("+%23112", "ZD-112"), ("77", "INC77")] {
        assert_eq!(location(&browser.get(&format!("/desk?search={text}")).await), format!("/desk/tickets/{id}"));
    }
    assert_eq!(listed(&browser.page("/desk?search=c-9").await).len(), 3);
    for miss in ["2", "%00", "%25"] {
        let page = browser.page(&format!("/desk?search={miss}")).await;
        assert!(page.contains("No ticket matches") && page.contains(r#"role="search""#), "{miss}");
    }
}

#[tokio::test]
async fn a_colleagues_tickets_move_at_once_except_one_that_is_no_longer_theirs() {
    let app = App::start().await;
    let mut absent = Browser::signed_in(&app.helpdesk, "Tier-1").await;
    for id in ["T-1", "T-2", "T-3"] {
        app.agent.hand_off("refunds", handoff(id)).await.expect(201);
        location(&absent.act(id, "claim", &[]).await);
    }
    let mut browser = Browser::signed_in(&app.helpdesk, "tier-2").await;
    let token = browser.token("/desk/move?from=tier-1").await;
    location(&absent.act("T-2", "transfer", &[("assignee", "tier-3")]).await);
    let fields =
        [("csrf", &*token), ("from", "tier-1"), ("assignee", "tier-2"), ("ticket-0", "T-1"), ("ticket-1", "T-2")];
    assert_eq!(browser.post("/desk/move", &fields[1..]).await.status, 403);
    let answer = browser.post("/desk/move", &fields).await;
    assert!(answer.status == 409 && answer.text.contains("Moved 1 ticket."), "{}", answer.text);
    assert_eq!(listed(&browser.page("/desk?view=mine").await), ["T-1"]);
    location(&browser.post("/desk/move", &[fields[0], fields[1], ("ticket-0", "T-3")]).await);
    assert_eq!(listed(&browser.page("/desk?view=unclaimed").await), ["T-3"]);
}

#[tokio::test]
async fn search_and_counts_leave_out_a_hidden_desk() {
    let app = App::start().await;
    app.admin.desk("legal", json!({"restricted": true})).await;
    let evidence = json!({"/packet/evidence_ids": [{"kind": "order", "id": "ORD-9f3c"}]});
    app.agent.hand_off("legal", with(handoff("T-1"), evidence)).await.expect(201);
    let mut insider = Browser::signed_in(&app.admin.new_key("counsel", "helpdesk", &["legal"]).await, "counsel").await;
    let mut outsider = Browser::signed_in(&app.helpdesk, "tier-1").await;
    for path in ["/desk?search=t-1", "/desk?search=ord-9F3C"] {
        assert_eq!(location(&insider.get(path).await), "/desk/tickets/T-1");
        assert!(outsider.page(path).await.contains("No ticket matches"), "{path}");
    }
    assert_eq!(count(&insider.page("/desk").await, "Open"), "1");
    assert_eq!(count(&outsider.page("/desk").await, "Open"), "0");
}
