use chrono::TimeDelta;
use serde_json::json;

use super::{Browser, between, location, path_of};
use crate::support::{App, handoff, with};

fn listed(queue: &str) -> Vec<&str> {
    queue.split(r#"href="/desk/tickets/"#).skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}

#[tokio::test]
async fn the_queue_is_in_deadline_order_and_can_be_narrowed() {
    let app = App::start().await;
    app.admin.desk("urgent", json!({"sla": {"within": "1h"}})).await;
    for (desk, id) in [("refunds", "T-1"), ("urgent", "T-2"), ("refunds", "T-3")] {
        app.agent.hand_off(desk, handoff(id)).await.expect(201);
    }
    let mut browser = Browser::signed_in(&app.helpdesk, "tier-1").await;
    location(&browser.act("T-3", "claim", &[]).await);
    app.advance(TimeDelta::minutes(90));
    let views = [
        ("", &["T-2", "T-1", "T-3"][..]),
        ("?view=open&desk=refunds", &["T-1", "T-3"]),
        ("?view=unclaimed&desk=", &["T-2", "T-1"]),
        ("?view=mine", &["T-3"]),
        ("?view=breached", &["T-2"]),
        ("?view=resolved", &[]),
    ];
    for (query, expected) in views {
        assert_eq!(listed(&browser.page(&format!("/desk{query}")).await), expected, "{query}");
    }
    let first = browser.page("/desk?limit=2").await;
    assert!(first.contains("30 min overdue"));
    let later = between(&first, r#"<a class="button" href=""#, "\"").replace("&amp;", "&");
    assert_eq!(listed(&browser.page(&later).await), ["T-3"]);
}

#[tokio::test]
async fn any_ticket_id_has_a_page_that_acts_on_it() {
    let app = App::start().await;
    let mut browser = Browser::signed_in(&app.helpdesk, "tier-1").await;
    for id in ["a/b/../c", "<m1@mail.example>", "50% off?x=1#top", "a+b c", "注文 7", "%2e%2e", &"é1".repeat(256)] {
        app.agent.hand_off("refunds", handoff(id)).await.expect(201);
        assert!(browser.page("/desk").await.contains(&format!(r#"href="{}""#, path_of(id))), "{id}");
        let answer = browser.act(id, "claim", &[]).await;
        assert!(browser.page(location(&answer)).await.contains("Approve the exception"), "{id}");
        assert_eq!(app.helpdesk.ticket(id).await["owner"]["assignee"], "tier-1");
    }
    for (path, status) in [("/desk/tickets/unseen", 404), ("/desk/tickets/%00", 404), ("/desk/tickets/%FF", 400)] {
        let answer = browser.get(path).await;
        assert!(answer.status == status && answer.text.contains("Back to the queue"), "{path}");
    }
}

#[tokio::test]
async fn a_restricted_desk_shows_only_to_keys_that_name_it() {
    let app = App::start().await;
    app.admin.desk("legal", json!({"restricted": true})).await;
    app.agent.hand_off("legal", handoff("T-1")).await.expect(201);
    let mut insider = Browser::signed_in(&app.admin.new_key("counsel", "helpdesk", &["legal"]).await, "counsel").await;
    let mut outsider = Browser::signed_in(&app.helpdesk, "tier-1").await;
    for path in ["/desk", "/desk/scorecard", "/desk/tickets/T-1"] {
        assert!(insider.page(path).await.contains("legal"), "{path}");
        let seen = outsider.get(path).await.text;
        assert!(!seen.contains("legal") && !seen.contains("Approve the exception"), "{path}");
    }
    assert_eq!(outsider.act("T-1", "claim", &[]).await.status, 404);
}

#[tokio::test]
async fn what_a_desk_omits_is_not_on_the_page() {
    let app = App::start().await;
    app.admin.desk("billing", json!({"omit": ["draft"]})).await;
    let mut browser = Browser::signed_in(&app.admin, "lead").await;
    for (desk, is_shown) in [("refunds", true), ("billing", false)] {
        let body = with(handoff(desk), json!({"/context/draft": "We cannot refund this order."}));
        app.agent.hand_off(desk, body).await.expect(201);
        assert_eq!(browser.page(&path_of(desk)).await.contains("We cannot refund"), is_shown);
    }
}

#[tokio::test]
async fn a_ticket_with_no_packet_says_why() {
    let app = App::start().await;
    app.agent.act("T-1", "give-up", json!({"desk": "refunds", "detail": "Refused three times."})).await.expect(200);
    app.agent.hand_off("refunds", handoff("T-2")).await.expect(201);
    app.admin.act("T-2", "erase", json!({})).await.expect(200);
    app.agent.reply("T-3", "I am checking your order.").await.expect(201);
    let mut browser = Browser::signed_in(&app.helpdesk, "tier-1").await;
    for (id, why) in [("T-1", "Refused three times."), ("T-2", "was erased"), ("T-3", "no handoff")] {
        assert!(between(&browser.page(&path_of(id)).await, "<article", "</article>").contains(why), "{id}");
    }
}

#[tokio::test]
async fn the_scorecard_shows_the_figures_of_its_period() {
    let app = App::start().await;
    for (id, usable) in [("T-1", true), ("T-2", true), ("T-3", true), ("T-4", false)] {
        app.agent.hand_off("refunds", handoff(id)).await.expect(201);
        app.helpdesk.act(id, "feedback", json!({"usable": usable})).await.expect(200);
        // Left open, it would breach when the clock moves on, and so count in the later period.
        app.helpdesk.act(id, "resolve", json!({})).await.expect(200);
    }
    let mut browser = Browser::signed_in(&app.helpdesk, "tier-1").await;
    let page = browser.page("/desk/scorecard").await;
    for figure in [">75%<", "3 usable, 1 not", "Not usable: 1</title>", "By day"] {
        assert!(page.contains(figure), "{figure}");
    }
    let link = page.split('"').find(|part| part.contains("figure=unusable")).unwrap().replace("&amp;", "&");
    let behind = browser.page(&link).await;
    assert!(behind.contains("/desk/tickets/T-4") && !behind.contains("T-3"), "{behind}");
    app.advance(TimeDelta::days(31));
    let mut browser = Browser::signed_in(&app.helpdesk, "tier-1").await;
    assert!(browser.page("/desk/scorecard").await.contains("Nothing to score"));
    app.admin.delete("/v1/desks/refunds").await;
    let long = browser.page("/desk/scorecard?from=1970-01-01&to=9999-12-31&desk=&agent=&utm_source=mail").await;
    for part in [">75%<", "Not usable: 1</title>", r#"<option value="refunds">"#, r#"<option value="inbox-agent">"#] {
        assert!(long.contains(part), "{part}");
    }
    let reversed = browser.get("/desk/scorecard?from=2027-02-01&to=2027-01-01").await;
    assert_eq!(reversed.status, 400);
    assert!(reversed.text.contains(r#"value="2027-02-01""#) && reversed.text.contains("The end date is before"));
    assert!(!browser.get("/desk/tickets/unseen").await.text.contains("percent-encoded"));
}

#[tokio::test]
async fn every_page_carries_the_policy_and_is_not_stored() {
    let app = App::start().await;
    let mut browser = Browser::signed_in(&app.helpdesk, "tier-1").await;
    for path in ["/desk", "/desk/sign-in", "/desk/scorecard", "/desk/tickets/unseen", "/desk/x", "/desk?view=x"] {
        let headers = browser.get(path).await.headers;
        let policy = headers["content-security-policy"].to_str().unwrap();
        assert!(policy.contains("default-src 'none'") && !policy.contains("unsafe"), "{path}");
        assert_eq!(headers["cache-control"], "no-store");
    }
}
