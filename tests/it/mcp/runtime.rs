//! What the runtime gives wins over what the model gives.

use serde_json::json;

use super::{LATEST, Mcp, TRANSFER, VERSIONS, packet, reply};
use crate::support::{Answer, App, with};

#[tokio::test]
async fn the_runtimes_ticket_id_wins_over_the_models() {
    let app = App::start().await;
    let guess = json!({"/ticket_id": "guess", "/ticketId": "guess"});
    for version in VERSIONS {
        let mcp = || Mcp::new(&app.agent, version);
        let ids = ["query", "header", "meta"].map(|source| format!("{source}/Ü #{version}"));
        let clients = [
            mcp().query("ticket_id", &ids[0]),
            mcp().header("x-ticket-id", &ids[1]),
            mcp().meta("ticket_id", &*ids[2]),
        ];
        for (id, mcp) in ids.iter().zip(clients) {
            assert!(mcp.tools().await.iter().all(|tool| tool["inputSchema"]["properties"]["ticket_id"].is_null()));
            assert_eq!(mcp.done("record_reply", with(reply(), guess.clone())).await["ticket_id"], *id);
            assert_eq!(mcp.done(TRANSFER, with(packet(), guess.clone())).await["ticket_id"], *id);
        }
    }
    app.admin.get("/v1/tickets/guess").await.expect(404);
}

#[tokio::test]
async fn without_the_runtime_the_ticket_id_is_an_argument() {
    let app = App::start().await;
    let mcp = Mcp::new(&app.agent, LATEST);
    for tool in mcp.tools().await {
        assert!(tool["inputSchema"]["required"].as_array().unwrap().contains(&json!("ticket_id")));
        let problem = mcp.call(tool["name"].as_str().unwrap(), json!({}), true).await;
        assert!(problem["detail"].as_str().unwrap().contains("ticket_id"), "{problem}");
    }
    assert_eq!(mcp.done(TRANSFER, with(packet(), json!({"/ticket_id": 1842}))).await["ticket_id"], "1842");
}

#[tokio::test]
async fn runtime_sources_must_agree() {
    let app = App::start().await;
    let mcp = || Mcp::on(&app.agent, "1842");
    let call = json!({"name": TRANSFER, "arguments": packet()});
    Answer::of(mcp().header("x-ticket-id", "77").request("tools/call", call.clone())).await.expect(400);
    Answer::of(Mcp::new(&app.agent, LATEST).query("ticket", "77").request("tools/call", call)).await.expect(400);
    mcp().meta("ticket_id", "77").refused(TRANSFER, packet(), "bad_request").await;
    app.admin.get("/v1/tickets/1842").await.expect(404);
    mcp().header("x-ticket-id", "1842").meta("ticket_id", 1842).done(TRANSFER, packet()).await;
}

#[tokio::test]
async fn an_empty_or_ambiguous_ticket_id_is_refused() {
    let app = App::start().await;
    let (mcp, guess) = (|| Mcp::new(&app.agent, LATEST), with(reply(), json!({"/ticket_id": "guess"})));
    let call = json!({"name": "record_reply", "arguments": guess});
    // The client writes the space as a plus, which is how an unencoded mail address looks too.
    for (unclear, cause) in [
        (mcp().query("ticket_id", "a b"), "%2B"),
        (mcp().query("ticket_id", ""), "empty"),
        (mcp().header("x-ticket-id", ""), "empty"),
    ] {
        let problem = Answer::of(unclear.request("tools/call", call.clone())).await.expect(400);
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    mcp().meta("ticket_id", " ").refused("record_reply", guess.clone(), "bad_request").await;
    mcp().query("ticket_id", "null").call("record_reply", guess.clone(), true).await;
    assert!(app.admin.all("/v1/events").await.is_empty());
    let encoded = mcp().query("ticket_id", "a+b@shop.example").query("epoch", "");
    assert_eq!(encoded.done("record_reply", guess).await["ticket_id"], "a+b@shop.example");
}

#[tokio::test]
async fn a_run_from_before_a_hand_back_writes_nothing() {
    let app = App::start().await;
    let mcp = || Mcp::on(&app.agent, "T-1");
    mcp().meta("epoch", 0).done(TRANSFER, packet()).await;
    app.helpdesk.act("T-1", "hand-back", json!({"note": "Refund posted. Tell the customer."})).await.expect(200);
    let epoch = mcp().done("check_gate", json!({})).await["epoch"].clone();
    for old in [mcp().query("epoch", "0"), mcp().header("x-epoch", "0"), mcp().meta("epoch", 0)] {
        for (tool, arguments) in [(TRANSFER, packet()), ("record_reply", reply()), ("resolve_ticket", json!({}))] {
            old.refused(tool, with(arguments, json!({"/epoch": epoch})), "stale_epoch").await;
        }
    }
    assert_eq!(mcp().meta("epoch", epoch).done("resolve_ticket", json!({})).await["status"], "resolved");
}

#[tokio::test]
async fn the_model_cannot_overrule_the_runtime_on_consent() {
    let app = App::start().await;
    app.admin.desk("refunds", json!({"needs_consent": true})).await;
    let mcp = |ticket_id| Mcp::on(&app.agent, ticket_id);
    let claimed = with(packet(), json!({"/consent": true}));
    mcp("T-1").refused(TRANSFER, packet(), "invalid_packet").await;
    mcp("T-1").meta("consent", false).refused(TRANSFER, claimed.clone(), "invalid_packet").await;
    mcp("T-1").header("x-consent", "true").done(TRANSFER, packet()).await;
    assert_eq!(mcp("T-2").tools().await[0]["inputSchema"]["properties"]["consent"]["type"], "boolean");
    mcp("T-2").done(TRANSFER, claimed).await;
}

#[tokio::test]
async fn a_repeated_reply_with_a_key_is_recorded_once() {
    let app = App::start().await;
    let mcp = Mcp::on(&app.agent, "T-1").meta("idempotency_key", "call-1");
    mcp.done("record_reply", reply()).await;
    mcp.done("record_reply", reply()).await;
    assert_eq!(app.helpdesk.event_types("T-1").await, ["message.recorded"]);
}

#[tokio::test]
async fn a_run_begins_with_the_customers_message_and_only_the_runtime_names_the_customer() {
    let app = App::start().await;
    let (mcp, guess) = (Mcp::on(&app.agent, "T-1"), json!({"/customer": "guess"}));
    let first = mcp.done("customer_wrote", with(json!({"body": "Refund me."}), guess.clone())).await;
    assert_eq!(
        [&first["agent_must_stop"], &first["epoch"], &first["customer"]],
        [&json!(false), &json!(0), &json!(null)]
    );
    let mcp = mcp.header("x-customer", "c-7").header("x-epoch", "0");
    assert_eq!(mcp.done(TRANSFER, with(packet(), guess)).await["customer"], "c-7");
    let second = mcp.done("customer_wrote", json!({"body": "Stop."})).await;
    assert_eq!([&second["agent_must_stop"], &second["warnings"]], [&json!(true), &json!(null)]);
    assert_eq!(app.helpdesk.ticket("T-1").await["last_customer_message"]["body"], "Stop.");
}
