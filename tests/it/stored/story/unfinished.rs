//! A rescue that has yet to fire, and relayed replies in every state.

use chrono::TimeDelta;
use serde_json::json;

use super::tickets::full_handoff;
use crate::{
    deliveries::receiver::{Receiver, answer},
    support::{App, eventually, handoff, with},
};

pub const UNSENT_TEXT: &str = "Grüße: your refund is on its way.";

pub(super) async fn rescue_and_replies(app: &App) {
    let receiver = Receiver::start().await;
    receiver.follow(|post| match post["ticket_id"].as_str().unwrap() {
        "relay-failed" => answer(410, &[], "The chat has ended."),
        "relay-unsent" => answer(503, &[("retry-after", "300")], "Try later."),
        "relay-in-flight" => None,
        _ => answer(200, &[], "ok"),
    });
    receiver.subscribe(&app.admin, json!({"/kind": "replies", "/prefix": "relay-"})).await;
    let send = async |id: &str, text: &str| {
        app.agent.act(id, "messages", json!({"kind": "reply", "body": text, "send": true})).await.expect(201)
    };

    let doubtful = "The customer is unhappy that the parcel came late and says that this has happened before.";
    let changes = json!({"/packet/next_action": doubtful, "/consent": true, "/send": true});
    app.agent.hand_off("returns", with(full_handoff("relay-rescue"), changes)).await.expect(422);
    let vague = json!({"/packet/next_action": "Please advise.", "/consent": true, "/send": true});
    app.agent.hand_off("returns", with(handoff("relay-rescue"), vague)).await.expect(422);

    app.agent.hand_off("billing", with(handoff("relay-sent"), json!({"/send": true}))).await.expect(201);
    send("relay-failed", "Are you still there?").await;
    app.agent.reply("relay-unsent", "One moment.").await.expect(201);
    app.agent.inbound("relay-unsent", "Any news?").await;
    send("relay-unsent", UNSENT_TEXT).await;
    let unended = "select count(*) from tickets where send_at is not null and strpos(state, 'Try later.') = 0";
    eventually("each reply is tried", async || (app.database.count(unended).await == 0).then_some(())).await;

    // By a clock that is ahead, so that the try's lease outlasts a slow test.
    let ahead = TimeDelta::minutes(3);
    app.clock.jump(ahead);
    send("relay-in-flight", "Here is 200.").await;
    receiver.wait_for(4).await;
    send("relay-in-flight", "Anything else?").await;
    app.helpdesk.act("relay-in-flight", "claim", json!({})).await.expect(200);
    app.clock.jump(-ahead);
}
