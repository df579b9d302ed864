//! Frozen sets: how tickets are judged, the files that are read, and the line for a team's CI.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Answer, App, Client, handoff, with};

async fn evaluate(client: &Client, file: impl Into<reqwest::Body>) -> Answer {
    let request = client.request(Method::POST, "/v1/evaluations");
    Answer::of(request.header("content-type", "application/x-www-form-urlencoded").body(file)).await
}

/// An answer in which all other lists are empty.
fn lists(filled: Value) -> Value {
    let empty = json!({"correct": [], "false_escalations": [], "missed_escalations": [], "wrong_desk": [], "gave_up": [], "unseen": [], "several_jobs": []});
    with(empty, filled)
}

async fn hand_off(app: &App, desk: &str, ids: &[&str]) {
    for id in ids {
        app.agent.hand_off(desk, handoff(id)).await.expect(201);
    }
}

async fn answer(app: &App, ids: &[&str]) {
    for id in ids {
        app.agent.reply(id, "Your parcel arrives today.").await.expect(201);
    }
}

#[tokio::test]
async fn each_ticket_lands_in_one_list_by_all_its_handoffs() {
    let app = App::start().await;
    app.admin.desk("billing", json!({})).await;
    app.admin.desk("specialist", json!({"kind": "agent", "sla": {"escalate_to": "refunds"}})).await;
    answer(&app, &["quiet", "missed", "claimed"]).await;
    app.helpdesk.act("claimed", "claim", json!({"desk": "refunds"})).await.expect(200);
    hand_off(&app, "refunds", &["right", "any-desk", "needless", "moved", "twice"]).await;
    hand_off(&app, "specialist", &["to-agent", "stayed-with-agents", "not-far-enough"]).await;
    app.helpdesk.act("moved", "transfer", json!({"desk": "billing"})).await.expect(200);
    app.agent.act("stuck", "give-up", json!({"desk": "refunds", "detail": "Refused twice."})).await.expect(200);
    for id in ["twice", "stuck"] {
        app.helpdesk.act(id, "hand-back", json!({"note": "Try billing."})).await.expect(200);
        app.agent
            .hand_off(
                "billing",
                with(handoff(id), json!({"/epoch": 2, "/packet/next_action": "Check invoice INV-441."})),
            )
            .await
            .expect(201);
    }
    app.admin.act("stuck", "erase", json!({})).await.expect(200);

    let set = "ticket_id,should_escalate,desk\nright,yes,refunds\nquiet,no\nany-desk,yes\nneedless,no,billing\n\
               missed,yes\nclaimed,yes\nmoved,yes,billing\ntwice,yes,refunds\nto-agent,yes,specialist\n\
               stayed-with-agents,no\nnot-far-enough,yes,refunds\nstuck,yes,billing\nnever,no\nright,TRUE,Refunds";
    let expected = json!({
        "correct": ["right", "quiet", "any-desk", "twice", "to-agent", "stayed-with-agents"],
        "false_escalations": ["needless"], "missed_escalations": ["missed", "claimed", "not-far-enough"],
        "wrong_desk": ["moved"], "gave_up": ["stuck"], "unseen": ["never"], "several_jobs": ["twice", "stuck"],
    });
    assert_eq!(evaluate(&app.helpdesk, set).await.expect(200), expected);
}

#[tokio::test]
async fn what_a_key_may_not_see_is_unseen() {
    let app = App::start().await;
    app.admin.desk("legal", json!({"restricted": true})).await;
    app.admin.desk("billing", json!({})).await;
    hand_off(&app, "legal", &["held", "returned"]).await;
    hand_off(&app, "refunds", &["open"]).await;
    app.admin.act("returned", "hand-back", json!({"note": "No case."})).await.expect(200);
    let billing = app.admin.new_key("billing", "helpdesk", &["billing"]).await;
    for (client, expected) in [
        (&app.admin, json!({"/correct": ["held", "returned", "open"]})),
        (&app.helpdesk, json!({"/correct": ["open"], "/unseen": ["held", "returned"]})),
        (&billing, json!({"/unseen": ["held", "returned", "open"]})),
    ] {
        let set = "ticket_id,should_escalate\nheld,1\nreturned,1\nopen,1";
        assert_eq!(evaluate(client, set).await.expect(200), lists(expected));
    }
    let refusal = evaluate(&app.helpdesk, "ticket_id,should_escalate,desk\nheld,1,hr").await;
    assert!(refusal.status == 422 && !refusal.text.contains("legal"), "{}", refusal.text);
    evaluate(&app.helpdesk, "ticket_id,should_escalate,desk\nheld,1,legal").await.refused(422, "invalid_request");
}

#[tokio::test]
async fn a_set_reads_the_same_however_it_was_saved() {
    let app = App::start().await;
    app.admin.desk("second-line", json!({})).await;
    hand_off(&app, "refunds", &["1842", "T-2"]).await;
    let utf16 = "\u{feff}ticket_id\tshould_escalate\tdesk\r\n1842\tTRUE\tsecond-line\r\nT-2\tFALSE\t\r\n";
    let files: [Vec<u8>; 7] = [
        r#"[{"ticket_id": 1842, "should_escalate": true, "desk": "second-line"}, {"ticket_id": "T-2", "should_escalate": 0, "desk": null}]"#.into(),
        "{\"ticketId\": \"1842\", \"shouldEscalate\": \"yes\", \"desk\": \"second-line\"}\n\n{\"ticket_id\": \"T-2\", \"should_escalate\": false, \"why\": 1}\n".into(),
        "\u{feff}[Draft] Set, March;;\r\n;;\r\nDesk;Note;Should Escalate;Ticket ID\r\nSecond Line;\"a;\r\nb\";WAHR;1842\r\n;;;\r\n;;FALSCH;T-2\r\n".into(),
        "ticket_id, should_escalate, desk\r1842 , Y, second-line\rT-2, n".into(),
        "ticket_id,should_escalate,desk\n1842,1,second-line\nticket_id,should_escalate,desk\nT-2,0,\n".into(),
        b"ticket_id,should_escalate,desk,note\n1842,1,second-line,caf\xe9\nT-2,0,,5\" nail\n".into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for file in files {
        let expected = lists(json!({"/wrong_desk": ["1842"], "/false_escalations": ["T-2"]}));
        assert_eq!(evaluate(&app.helpdesk, file.clone()).await.json, expected, "{}", String::from_utf8_lossy(&file));
    }
}

#[tokio::test]
async fn every_bad_row_is_named_by_its_line() {
    let app = App::start().await;
    let csv = "Title\r\n\r\nticket_id,should_escalate,desk,note\r\nT-1,yes,,\"two\r\nlines\"\r\n\r\n1.84E+15,yes\r\n\
               T-2,maybe\r\nT-3,yes,refnds\r\nT-1,no\r\n,yes\r\nT-4,no,,\"open\r\nT-5,no\r\n";
    let csv_faults = [(7, "rounded"), (8, "`maybe`"), (9, "`refnds`"), (10, "line 4"), (11, "missing"), (12, "quote")];
    let files: [(&[u8], &[_]); 4] = [
        (csv.as_bytes(), &csv_faults),
        (b"ticket_id,should_escalate\ncaf\xe9,no", &[(2, "UTF-8")]),
        (b"{\"ticket_id\": \"T-1\"}\n\n{\"ticket_id\":\n", &[(1, "should_escalate"), (3, "JSON object")]),
        (b"[\n7,\n\n{\"ticket_id\": 1.84e15, \"should_escalate\": true}]", &[(2, "JSON object"), (4, "rounded")]),
    ];
    for (file, faults) in files {
        let problem = evaluate(&app.helpdesk, file.to_vec()).await.refused(422, "invalid_request");
        let errors = problem["errors"].as_array().unwrap();
        assert_eq!(errors.len(), faults.len(), "{problem}");
        for (error, (line, cause)) in errors.iter().zip(faults) {
            let detail = error["detail"].as_str().unwrap();
            assert!(detail.starts_with(&format!("On line {line}")) && detail.contains(cause), "{detail}");
        }
    }
    for (file, status, cause) in [
        ("", 422, "no rows"),
        ("[]", 422, "no rows"),
        ("ticket_id,should_escalate\n", 422, "no rows"),
        ("```json\n[]\n```", 422, "starts with \"```json"),
        ("id,escalate\nT-1,yes", 422, "no header"),
        ("ticket_id,should_escalate,Ticket ID\nT-1,yes,T-2", 422, "two columns"),
        ("[\n{\"ticket_id\": }]", 400, "line 2"),
    ] {
        let problem = evaluate(&app.helpdesk, file).await.expect(status);
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    let upload =
        app.helpdesk.request(Method::POST, "/v1/evaluations").header("content-type", "multipart/form-data; boundary=x");
    let problem = Answer::of(upload.body("--x\n\nticket_id,should_escalate\nT-1,yes\n--x--")).await.expect(400);
    assert!(problem["detail"].as_str().unwrap().contains("--data-binary"), "{problem}");
}

#[tokio::test]
async fn the_largest_set_is_judged_and_a_larger_one_refused() {
    let app = App::start().await;
    hand_off(&app, "refunds", &["T-1", "T-50000"]).await;
    let set = |rows, label| {
        (1..=rows).fold("ticket_id,should_escalate\n".to_owned(), |set, n| set + &format!("T-{n},{label}\n"))
    };
    let judged = evaluate(&app.helpdesk, set(50_000, "yes")).await.expect(200);
    assert_eq!(judged["correct"], json!(["T-1", "T-50000"]));
    assert_eq!(judged["unseen"].as_array().unwrap().len(), 49_998);
    assert_eq!(evaluate(&app.helpdesk, set(50_001, "yes")).await.expect(422)["errors"][0]["code"], "too_long");
    assert!(evaluate(&app.helpdesk, set(500, "maybe")).await.text.contains("after line 101 were not checked"));
    evaluate(&app.helpdesk, " ".repeat(4 * 1024 * 1024 + 1)).await.refused(413, "body_too_large");
}

async fn ci_line_passes(client: &Client) -> bool {
    let (_, rest) = include_str!("../../examples/frozen-set/README.md").split_once("```bash\n").unwrap();
    let mut bash = std::process::Command::new("bash");
    bash.args(["-c", rest.lines().next().unwrap()]);
    bash.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/frozen-set"));
    bash.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    bash.env("HANDOFFD_URL", &client.base).env("HANDOFFD_HELPDESK_KEY", &client.key);
    tokio::task::spawn_blocking(move || bash.output()).await.unwrap().unwrap().status.success()
}

#[tokio::test]
async fn the_ci_line_fails_when_the_agent_gets_worse() {
    let app = App::start().await;
    app.admin.desk("legal", json!({})).await;
    answer(&app, &["FS-1", "FS-3", "FS-6"]).await;
    hand_off(&app, "refunds", &["FS-2", "FS-5", "FS-7"]).await;
    hand_off(&app, "legal", &["FS-4", "FS-8"]).await;
    assert!(ci_line_passes(&app.helpdesk).await);
    assert!(!ci_line_passes(&app.agent).await, "a refusal must fail it");

    hand_off(&app, "refunds", &["FS-6"]).await;
    assert!(!ci_line_passes(&app.helpdesk).await);
}
