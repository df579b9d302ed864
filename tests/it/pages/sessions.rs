use chrono::TimeDelta;
use serde_json::json;

use super::{Browser, between, location};
use crate::support::{App, Client, eventually, handoff, serve};

#[tokio::test]
async fn a_visitor_signs_in_and_returns_to_the_page_they_wanted() {
    let app = App::start().await;
    assert_eq!(location(&Browser::new(&app.helpdesk).get("/").await), "/desk");
    for wanted in ["/desk", "/desk?view=mine&desk=refunds", "/desk/tickets/a%2Fb%3F", "/desk/scorecard", "/desk/x"] {
        let mut browser = Browser::new(&app.helpdesk);
        let sent_away = browser.get(wanted).await;
        let form = browser.page(location(&sent_away)).await;
        let next = between(&form, r#"name="next" value=""#, "\"").replace("&amp;", "&");
        assert_eq!(location(&browser.sign_in("tier-1", &next).await), wanted);
    }
}

#[tokio::test]
async fn signing_in_leads_only_to_these_pages() {
    let app = App::start().await;
    let mut browser = Browser::new(&app.helpdesk);
    let elsewhere =
        ["https://other.example/desk/x", "//other.example/desk/x", "/\\other.example", "/desk/..//x", "/desks"];
    for next in elsewhere {
        assert_eq!(location(&browser.sign_in("tier-1", next).await), "/desk", "{next}");
    }
}

#[tokio::test]
async fn a_refused_sign_in_says_why_and_never_repeats_the_key() {
    let app = App::start().await;
    let unknown = Client::new(&app.admin.base, "hd_helpdesk_mistyped");
    let cases = [
        (&app.agent, "tier-1", 403, "helpdesk or admin key. This"),
        (&unknown, "tier-1", 401, "not known"),
        (&app.helpdesk, " ", 422, "missing or empty"),
    ];
    for (client, name, status, reason) in cases {
        let mut browser = Browser::new(client);
        let answer = browser.sign_in(name, "").await;
        assert_eq!(answer.status, status);
        assert!(answer.text.contains(reason) && answer.text.contains(&format!(r#"value="{name}""#)), "{}", answer.text);
        assert!(!answer.text.contains(&client.key) && !browser.is_signed_in().await);
    }
}

#[tokio::test]
async fn the_cookie_is_guarded_and_the_database_holds_neither_it_nor_the_key() {
    for (public_url, is_secure) in [("http://desk.example", false), ("https://desk.example", true)] {
        let app = App::start_with(|config| config.public_url = Some(public_url.into())).await;
        let mut browser = Browser::new(&app.helpdesk);
        let answer = browser.sign_in("tier-1", "").await;
        let cookie = answer.headers["set-cookie"].to_str().unwrap();
        assert!(cookie.contains("; HttpOnly") && cookie.contains("; SameSite=Lax"), "{cookie}");
        assert_eq!(cookie.contains("; Secure"), is_secure);
        assert!(app.database.holds("tier-1") && !app.database.holds(&app.helpdesk.key));
        assert!(!app.database.holds(&browser.cookies["handoffd_session"]));
    }
}

#[tokio::test]
async fn other_programs_cookies_on_the_host_do_not_hide_the_session() {
    let app = App::start().await;
    let mut browser = Browser::signed_in(&app.helpdesk, "tier-1").await;
    browser.cookies.extend([("city".into(), "Zürich".into()), ("draft".into(), "\"unclosed".into())]);
    assert!(browser.is_signed_in().await);
}

#[tokio::test]
async fn a_damaged_sign_in_cookie_is_replaced() {
    let app = App::start().await;
    let mut browser = Browser::new(&app.helpdesk);
    browser.cookies.insert("handoffd_sign_in".into(), "ü".into());
    assert_eq!(location(&browser.sign_in("tier-1", "").await), "/desk");
}

#[tokio::test]
async fn a_session_works_on_every_replica_until_its_key_is_revoked() {
    let app = App::start().await;
    let made = app.admin.post("/v1/keys", json!({"name": "floor", "role": "helpdesk"})).await.expect(201);
    let mut here = Browser::signed_in(&Client::new(&app.admin.base, made["key"].as_str().unwrap()), "tier-1").await;
    let mut there = Browser { client: app.replica().await, ..here.clone() };
    assert!(there.is_signed_in().await);

    assert!(app.admin.delete(&format!("/v1/keys/{}", made["id"].as_str().unwrap())).await.status < 300);
    for browser in [&mut here, &mut there] {
        eventually("the session ends", async || (!browser.is_signed_in().await).then_some(())).await;
    }
}

#[tokio::test]
async fn a_session_ends_when_the_configured_admin_key_changes() {
    let app = App::start().await;
    let mut browser = Browser::signed_in(&app.admin, "lead").await;
    assert!(browser.is_signed_in().await);
    let rotated = Some("another-admin-key-for-the-tests".into());
    browser.client = serve(&app.database, &app.clock, |config| config.admin_key = rotated).await;
    assert!(!browser.is_signed_in().await);
}

#[tokio::test]
async fn a_session_ends_at_sign_out_and_after_a_week() {
    let app = App::start().await;
    let mut leaving = Browser::signed_in(&app.helpdesk, "tier-1").await;
    let mut staying = Browser::signed_in(&app.helpdesk, "tier-2").await;
    let (mut copy, token) = (leaving.clone(), leaving.token("/desk").await);
    assert_eq!(location(&leaving.post("/desk/sign-out", &[("csrf", &token)]).await), "/desk/sign-in");
    assert!(!copy.is_signed_in().await);

    app.advance(TimeDelta::days(6));
    assert!(staying.is_signed_in().await);
    app.advance(TimeDelta::days(1));
    assert!(!staying.is_signed_in().await);
    Browser::signed_in(&app.helpdesk, "tier-3").await;
    assert_eq!(app.database.count("select count(*) from sessions").await, 1);
}

#[tokio::test]
async fn a_form_counts_only_with_this_browsers_token_and_from_this_site() {
    let app = App::start().await;
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    let mut browser = Browser::signed_in(&app.helpdesk, "tier-1").await;
    let mut other = Browser::signed_in(&app.helpdesk, "tier-2").await;
    let forms = [("/desk/tickets/T-1", "/desk"), ("/desk/sign-out", "/desk"), ("/desk/sign-in", "/desk/sign-in")];
    for (path, shown_on) in forms {
        let (own, foreign) = (browser.token(shown_on).await, other.token(shown_on).await);
        for (token, site) in [("", "same-origin"), (&foreign, "same-origin"), (&own, "same-site")] {
            let fields = [("csrf", token), ("command", "claim"), ("name", "tier-3"), ("key", &app.helpdesk.key)];
            let answer = browser.send(browser.form(path, &fields).header("sec-fetch-site", site)).await;
            assert_eq!(answer.status, 403, "{path} from {site}");
        }
    }
    assert!(browser.page("/desk").await.contains("tier-1"));
    assert_eq!(app.helpdesk.ticket("T-1").await["status"], "queued");
}

#[tokio::test]
async fn a_session_ends_with_the_grace_of_the_secret_that_opened_it() {
    let app = App::start().await;
    let mut old = Browser::signed_in(&app.helpdesk, "tier-1").await;
    let helpdesk = crate::key_rotation::rotate(&app, "helpdesk", json!({})).await;
    assert!(old.is_signed_in().await);
    let mut newer = Browser::signed_in(&helpdesk, "tier-2").await;
    crate::key_rotation::rotate(&app, "helpdesk", json!({"grace": "0s"})).await;
    assert!(!old.is_signed_in().await && !newer.is_signed_in().await);
}

#[tokio::test]
async fn a_metrics_key_opens_neither_the_pages_nor_mcp() {
    let app = App::start().await;
    let metrics = app.admin.new_key("prometheus", "metrics", &[]).await;
    assert_eq!(Browser::new(&metrics).sign_in("tier-1", "").await.status, 403);
    metrics.post("/mcp", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})).await.refused(403, "forbidden");
}
