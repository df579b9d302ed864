use chrono::TimeDelta;
use serde_json::json;

use super::{Browser, between, location};
use crate::support::{App, handoff};

const PATH: &str = "/desk/tickets/T-1";

async fn with_a_ticket() -> (App, Browser) {
    let app = App::start().await;
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    let browser = Browser::signed_in(&app.helpdesk, "tier-1").await;
    (app, browser)
}

fn hidden(page: &str) -> [(&'static str, &str); 2] {
    ["version", "idempotency_key"].map(|name| (name, between(page, &format!(r#"name="{name}" value=""#), "\"")))
}

#[tokio::test]
async fn a_form_that_is_sent_twice_acts_once() {
    let (app, mut browser) = with_a_ticket().await;
    for (command, field) in
        [("feedback", ("usable", "true")), ("note", ("body", "Called.")), ("hand_back", ("note", "Paid."))]
    {
        let (page, before) = (browser.page(PATH).await, app.helpdesk.history("T-1").await.len());
        let fields = [&hidden(&page)[..], &[field]].concat();
        for _ in 0..2 {
            location(&browser.act("T-1", command, &fields).await);
        }
        assert_eq!(app.helpdesk.history("T-1").await.len(), before + 1, "{command}");
    }
}

#[tokio::test]
async fn text_outlives_its_session() {
    let (app, mut browser) = with_a_ticket().await;
    let token = browser.token(PATH).await;
    app.advance(TimeDelta::days(8));
    let asked = browser.post(PATH, &[("csrf", &token), ("command", "note"), ("body", "Called twice.")]).await.text;
    let carried = between(&asked, r#"name="carried" value=""#, "\"").replace("&amp;", "&");
    let token = between(&asked, r#"name="csrf" value=""#, "\"");
    let fields =
        [("csrf", token), ("name", "tier-1"), ("key", &app.helpdesk.key), ("next", PATH), ("carried", &carried)];
    assert_eq!(browser.post("/desk/sign-in", &fields).await.status, 307);
    let page = browser.post(PATH, &fields).await.text;
    assert!(page.contains("Called twice.</textarea>") && !page.contains(&app.helpdesk.key));
}

#[tokio::test]
async fn a_failed_sign_out_says_so() {
    let (_app, mut browser) = with_a_ticket().await;
    assert!(browser.post("/desk/sign-out", &[]).await.text.contains("You are still signed in"));
    assert!(browser.is_signed_in().await);
}

#[tokio::test]
async fn a_key_for_one_desk_is_offered_other_desks_and_people_but_nothing_restricted() {
    let (app, _) = with_a_ticket().await;
    app.admin.desk("billing", json!({})).await;
    app.admin.desk("legal", json!({"restricted": true})).await;
    Browser::signed_in(&app.admin.new_key("counsel", "helpdesk", &["legal"]).await, "counsel").await;
    let mut browser = Browser::signed_in(&app.admin.new_key("floor", "helpdesk", &["refunds"]).await, "tier-2").await;
    let page = browser.page(PATH).await;
    assert!(page.contains(r#"<option value="billing""#) && page.contains(r#"<option value="tier-1""#));
    assert!(!page.contains("legal") && !page.contains("counsel"));
    assert!(page.contains("needs a reply route") && !page.contains("Send to customer"));
}
