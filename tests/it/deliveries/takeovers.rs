//! A person takes over while handoffd is sending the agent's reply.

use chrono::TimeDelta;
use handoffd::store::WallClock;
use serde_json::json;
use sqlx::Connection;

use super::{
    receiver::answer,
    relay::{endings, routed, send},
};
use crate::support::{eventually, serve};

#[tokio::test]
async fn no_send_starts_after_a_claim_at_a_replica_whose_clock_is_ahead() {
    let ((app, receiver), clock) = (routed().await, WallClock::default());
    let replica = serve(&app.database, &clock, |config| config.allow_targets = Some("127.0.0.1".into())).await;
    receiver.always(500);
    let delay = receiver.delay_responses().await;
    send(&app.agent, "T-1", "Here is 200.").await.expect(201);
    receiver.wait_for(1).await;

    // The second attempt passes its check of the lock, and is then held just before its request.
    let table_lock = app.database.hold_locks("lock table unsent_replies").await;
    drop(delay);
    app.database.wait_for_blocked_statement("select body from unsent_replies").await;
    clock.jump(TimeDelta::seconds(2));
    app.helpdesk.at(&replica).act("T-1", "claim", json!({})).await.expect(200);
    table_lock.close().await.unwrap();

    assert_eq!(endings(&app, "T-1", 1).await[0]["type"], "message.withdrawn");
    assert_eq!(receiver.posts().len(), 1);
}

#[tokio::test]
async fn a_replica_whose_clock_is_ahead_does_not_take_over_a_send_in_flight() {
    let ((app, receiver), clock) = (routed().await, WallClock::default());
    let replica = serve(&app.database, &clock, |config| config.allow_targets = Some("127.0.0.1".into())).await;
    let delay = receiver.delay_responses().await;
    send(&app.agent, "T-1", "Here is 200.").await.expect(201);
    receiver.wait_for(1).await;
    clock.jump(TimeDelta::seconds(30));
    // Any write wakes that replica's relay, which handles its tickets in order.
    app.agent.at(&replica).inbound("T-1", "Hello?").await;
    send(&app.agent.at(&replica), "T-2", "Hello.").await.expect(201);
    receiver.accepted("T-2").await;
    drop(delay);
    assert_eq!(endings(&app, "T-1", 1).await[0]["data"]["tries"], 1);
}

#[tokio::test]
async fn a_send_that_fails_after_a_takeover_is_withdrawn_and_does_not_delay_the_person() {
    for (status, headers) in [(503, &[("retry-after", "300")][..]), (429, &[("retry-after", "300")]), (500, &[])] {
        let (app, receiver) = routed().await;
        receiver.follow(move |post| match post["data"]["role"] == "agent" {
            true => answer(status, headers, ""),
            false => answer(200, &[], ""),
        });
        let delay = receiver.delay_responses().await;
        send(&app.agent, "T-1", "Here is 200.").await.expect(201);
        receiver.wait_for(1).await;
        app.helpdesk.act("T-1", "claim", json!({})).await.expect(200);
        send(&app.helpdesk, "T-1", "Here is 740.").await.expect(201);
        drop(delay);

        let types: Vec<_> = endings(&app, "T-1", 2).await.into_iter().map(|event| event["type"].clone()).collect();
        assert_eq!(types, ["message.withdrawn", "message.sent"]);
        let bodies: Vec<_> = receiver.posts().into_iter().map(|post| post.json["data"]["body"].clone()).collect();
        assert_eq!(bodies, ["Here is 200.", "Here is 740."]);
    }
}

#[tokio::test]
async fn an_outdated_reply_that_has_lost_its_route_is_withdrawn() {
    let (app, receiver) = routed().await;
    receiver.follow(|_| answer(503, &[("retry-after", "300")], ""));
    send(&app.agent, "T-1", "Here is 200.").await.expect(201);
    let waiting = "select count(*) from tickets where send_at > now() + interval '1 minute'";
    eventually("the retry is scheduled", async || (app.database.count(waiting).await == 1).then_some(())).await;
    let route = app.admin.all("/v1/subscriptions").await.remove(0);
    app.admin.delete(&format!("/v1/subscriptions/{}", route["id"].as_str().unwrap())).await.expect(204);
    app.helpdesk.act("T-1", "claim", json!({})).await.expect(200);
    assert_eq!(endings(&app, "T-1", 1).await[0]["type"], "message.withdrawn");
}
