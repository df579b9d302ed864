//! Reading a ticket: its ETag, and the note for a person.

use reqwest::Method;
use serde_json::json;

use crate::support::{Answer, App, handoff, with};

#[tokio::test]
async fn an_etag_holds_until_the_ticket_changes() {
    let app = App::start().await;
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    let tag = app.helpdesk.get("/v1/tickets/T-1").await.headers["etag"].clone();
    let fetch = async |path| Answer::of(app.helpdesk.request(Method::GET, path).header("If-None-Match", &tag)).await;
    let unchanged = fetch("/v1/tickets/T-1").await;
    assert_eq!((unchanged.status, &*unchanged.text, &unchanged.headers["etag"]), (304, "", &tag));
    fetch("/v1/tickets/T-1?format=text").await.expect(200);
    app.helpdesk.act("T-1", "claim", json!({})).await.expect(200);
    fetch("/v1/tickets/T-1").await.expect(200);
}

#[tokio::test]
async fn if_none_match_takes_weak_tags_and_lists_and_ignores_what_is_no_tag() {
    let app = App::start().await;
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    let read = app.helpdesk.get("/v1/tickets/T-1").await;
    let tag = read.headers["etag"].to_str().unwrap();
    let (weak, list) = (format!("W/{tag}"), format!(r#""other", {tag}"#));
    for (held, status) in [(&*weak, 304), (&list, 304), ("*", 304), (r#""a b""#, 200), ("\"", 200), ("", 200)] {
        let request = app.helpdesk.request(Method::GET, "/v1/tickets/T-1").header("If-None-Match", held);
        assert_eq!(Answer::of(request).await.status, status, "{held}");
    }
}

#[tokio::test]
async fn every_format_leads_with_the_four_fields_and_keeps_text_as_text() {
    let app = App::start().await;
    let context = json!({"unverified": ["A phone call"], "facts": [{"claim": "Total is 740", "source": "call 7"}],
        "decisions": ["In scope"], "promised": ["An answer today"], "asked": "Is <script> allowed?"});
    app.agent.hand_off("refunds", with(handoff("T-1"), json!({"/context": context}))).await.expect(201);
    let order = [
        "Refund posted",
        "INV-441",
        "Approve the",
        "above 200",
        "An answer today",
        "In scope",
        "Total is 740",
        "A phone call",
    ];
    for (format, media_type) in
        [("text", "text/plain"), ("markdown", "text/markdown"), ("html", "text/html"), ("slack", "application/json")]
    {
        let note = app.helpdesk.get(&format!("/v1/tickets/T-1?format={format}")).await;
        assert!(note.headers["content-type"].to_str().unwrap().starts_with(media_type));
        let text = if format == "slack" { note.json["blocks"].to_string() } else { note.text };
        assert!(order.map(|part| text.find(part).expect(part)).is_sorted(), "{text}");
        if matches!(format, "markdown" | "html") {
            assert!(text.contains("&lt;script"), "{text}");
        }
    }
}
