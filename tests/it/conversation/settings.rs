use serde_json::json;

use crate::support::{App, Database, Process, handoff, with};

#[tokio::test]
async fn a_bad_setting_is_refused_by_name() {
    let app = App::start().await;
    app.admin.desk("general", json!({"default": true})).await;
    app.admin.desk("counsel", json!({"restricted": true})).await;
    app.admin.desk("legal", json!({"restricted": true, "sla": {"escalate_to": "counsel"}})).await;
    let agent_desk = json!({"kind": "agent", "sla": {"escalate_to": "refunds"}});
    for (desk, settings, pointer) in [
        ("new", json!({"rescue_after": "soon"}), "/rescue_after"),
        ("new", json!({"release_after": 5}), "/release_after"),
        ("new", json!({"offered": "maybe"}), "/offered"),
        ("new", json!({"default": true}), "/default"),
        ("new", json!({"unanswered_after": "5m"}), "/unanswered_after"),
        ("new", with(agent_desk, json!({"/release_after": "1h"})), "/release_after"),
        ("new", json!({"restricted": true, "sla": {"escalate_to": "refunds"}}), "/sla/escalate_to"),
        ("general", json!({"default": true, "restricted": true}), "/default"),
        ("counsel", json!({"restricted": false}), "/restricted"),
    ] {
        let answer =
            app.admin.put(&format!("/v1/desks/{desk}"), with(settings, json!({"/description": "A desk."}))).await;
        assert_eq!(answer.refused(422, "invalid_request")["errors"][0]["pointer"], pointer);
    }
    let stored = app.admin.get("/v1/desks/general").await.expect(200);
    assert_eq!(app.admin.put("/v1/desks/general", stored.clone()).await.expect(200), stored);
    assert_eq!([&stored["rescue_after"], &stored["release_after"]], ["10m", "never"]);
}

#[tokio::test]
async fn a_desk_that_is_not_offered_has_no_tool_but_takes_tickets() {
    let app = App::start().await;
    app.admin.desk("leads", json!({"offered": false})).await;
    let tools = app.agent.get("/v1/tools").await.text;
    assert!(tools.contains("transfer_to_refunds") && !tools.contains("leads") && !tools.contains("\"customer\""));
    app.agent.hand_off("leads", handoff("T-1")).await.expect(201);
}

#[tokio::test]
async fn a_bad_idle_time_stops_the_start() {
    let mut command = Process::command_on(&Database::create().await);
    assert!(Process::refusal(command.env("HANDOFFD_IDLE_AFTER", "24")).await.contains("HANDOFFD_IDLE_AFTER must be"));
}
