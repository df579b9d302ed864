//! A body that cannot be read is told apart by its cause.

use std::io::Write;

use flate2::{
    Compression,
    write::{GzEncoder, ZlibEncoder},
};
use reqwest::Method;
use serde_json::{Value, json};

use super::{HANDOFFS, post_bytes};
use crate::support::{Answer, App, handoff, with};

fn says(problem: &Value, words: &str) -> bool {
    problem["detail"].as_str().unwrap().contains(words)
}

#[tokio::test]
async fn text_pasted_into_a_template_gets_a_hint_about_escaping() {
    let app = App::start().await;
    let template = with(handoff("T-1"), json!({"/context/asked": "HERE"})).to_string();
    for text in ["two\nlines", r#"she said "no" twice"#, r#"a 27" screen"#, r"C:\Users\jo", r#"说"不"了"#] {
        let problem =
            post_bytes(&app.agent, HANDOFFS, template.replace("HERE", text)).await.refused(400, "malformed_json");
        assert!(says(&problem, "escape it"), "{problem}");
    }
    for body in [r#"{"a": "b" "c": 1}"#, r#"{"a": 1,}"#, "```json"] {
        let problem = post_bytes(&app.agent, HANDOFFS, body).await.refused(400, "malformed_json");
        assert!(!says(&problem, "escape it"), "{problem}");
    }
}

#[tokio::test]
async fn an_empty_body_is_named_only_where_fields_are_needed() {
    let app = App::start().await;
    for path in [HANDOFFS, "/v1/tickets/T-1/messages"] {
        let problem = post_bytes(&app.agent, path, "").await.expect(422);
        assert!(says(&problem, "the body is empty"), "{problem}");
    }
    let problem = app.agent.hand_off("refunds", json!({"ticket_id": "T-2"})).await.expect(422);
    assert!(!says(&problem, "the body is empty"), "{problem}");
    post_bytes(&app.agent, "/v1/tickets/T-3/inbound", "").await.expect(200);
}

#[tokio::test]
async fn a_compressed_body_is_named_by_its_bytes_or_its_header() {
    let app = App::start().await;
    let body = handoff("T-1").to_string().into_bytes();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(&body).unwrap();
    let problem = post_bytes(&app.agent, HANDOFFS, gzip.finish().unwrap()).await.expect(400);
    assert!(says(&problem, "compressed (gzip)"), "{problem}");

    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
    zlib.write_all(&body).unwrap();
    let labelled = || app.agent.request(Method::POST, HANDOFFS).header("Content-Encoding", "deflate");
    let problem = Answer::of(labelled().body(zlib.finish().unwrap())).await.expect(400);
    assert!(says(&problem, "compressed (deflate)"), "{problem}");
    Answer::of(labelled().body(body)).await.expect(201);
}
