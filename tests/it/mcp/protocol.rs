use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::json;

use super::{HANDSHAKE_VERSIONS, LATEST, Mcp, TRANSFER, VERSIONS, packet};
use crate::{
    support::{Answer, App, Client, Database, Process, with},
    tools::rules,
};

#[tokio::test]
async fn older_clients_shake_hands_and_newer_ones_discover() {
    let app = App::start().await;
    for version in HANDSHAKE_VERSIONS {
        let hello =
            json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
        let server = Mcp::new(&app.agent, version).result("initialize", hello).await;
        assert_eq!(server["protocolVersion"], version);
        assert!(server["capabilities"]["tools"].is_object());
        app.agent.post("/mcp", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await.expect(202);
    }
    let server = Mcp::new(&app.agent, LATEST).result("server/discover", json!({})).await;
    assert!(VERSIONS.iter().all(|version| server["supportedVersions"].as_array().unwrap().contains(&json!(version))));
    app.agent.get("/mcp").await.expect(405);
}

#[tokio::test]
async fn any_replica_answers_under_any_host_name_with_no_handshake() {
    let app = App::start().await;
    let agent = app.agent.at(&app.replica().await);
    for version in VERSIONS {
        let mcp = Mcp::new(&agent, version).header("host", "handoffd.example").query("ticket_id", version);
        mcp.tools().await.iter().for_each(|tool| rules::check(&tool["inputSchema"], false));
        assert_eq!(mcp.done(TRANSFER, packet()).await["human_took_over"], true);
    }
}

#[tokio::test]
async fn a_key_is_needed() {
    let app = App::start().await;
    let bare = Answer::of(app.agent.http.post(format!("{}/mcp", app.agent.base)).body("{}")).await;
    assert_eq!(bare.status, 401);
    let stranger = Mcp::new(&Client::new(&app.agent.base, "not-a-key"), LATEST);
    Answer::of(stranger.request("tools/list", json!({}))).await.expect(401);
}

#[tokio::test]
async fn the_list_is_not_empty_without_desks() {
    let app = App::start().await;
    assert!(app.admin.delete("/v1/desks/refunds").await.status < 300);
    for client in [&app.agent, &app.helpdesk] {
        let names: Vec<_> = Mcp::new(client, LATEST).tools().await.iter().map(|tool| tool["name"].clone()).collect();
        assert_eq!(names, ["customer_wrote", "check_gate", "read_packet", "record_reply", "resolve_ticket"]);
    }
}

#[tokio::test]
async fn bad_messages_get_errors() {
    let app = App::start().await;
    Answer::of(app.agent.request(Method::POST, "/mcp").body("{\"jsonrpc\":")).await.expect(400);
    Answer::of(app.agent.request(Method::POST, "/mcp").body(" ".repeat(300_000))).await.expect(413);
    for version in VERSIONS {
        let answer = Answer::of(Mcp::new(&app.agent, version).request("tools/call", json!({"name": "send"}))).await;
        assert_eq!(answer.json["error"]["code"], -32602, "{}", answer.text);
    }
}

#[tokio::test]
async fn the_most_detailed_log_holds_no_packet_text() {
    let database = Database::create().await;
    let mut process = Process::start(Process::command_on(&database).env("HANDOFFD_LOG", "trace")).await;
    process.admin.desk("refunds", json!({})).await;
    let agent = process.admin.new_key("inbox-agent", "agent", &[]).await;
    let arguments = with(packet(), json!({"/packet/next_action": "Refund the marmalade on order 9f3c."}));
    for version in VERSIONS {
        let mcp = Mcp::new(&agent, version).query("ticket_id", version);
        mcp.done("record_reply", json!({"body": "Your marmalade is late."})).await;
        mcp.refused(TRANSFER, with(arguments.clone(), json!({"/packet/limits": {}})), "invalid_packet").await;
        mcp.done(TRANSFER, arguments.clone()).await;
    }
    process.signal(Signal::SIGTERM);
    process.ended().await;
    let log = process.log();
    assert!(log.contains("\"DEBUG\""), "the log is not detailed");
    assert!(!log.contains("marmalade") && !log.contains(&agent.key));
}

#[tokio::test]
async fn a_request_from_another_origin_is_refused() {
    let app = App::start_with(|config| config.public_url = Some("https://handoffs.example/".into())).await;
    for (origin, status) in [
        ("https://handoffs.example", 200),
        ("https://handoffs.example:8443", 403),
        ("http://handoffs.example", 403),
        ("https://other.example", 403),
        ("null", 403),
    ] {
        let request = Mcp::new(&app.agent, LATEST).header("origin", origin).request("tools/list", json!({}));
        assert_eq!(Answer::of(request).await.status, status, "{origin}");
    }
}
