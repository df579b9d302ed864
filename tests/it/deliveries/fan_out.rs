//! Many subscriptions follow one feed.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use serde_json::json;

use super::{app, receiver::Receiver};
use crate::support::{eventually, handoff};

#[tokio::test]
async fn subscriptions_that_match_nothing_read_no_events() {
    const SUBSCRIPTION_COUNT: usize = 40;
    const HANDOFF_COUNT: i64 = 200;
    let (app, receiver) = (app().await, Receiver::start().await);
    app.admin.desk("idle", json!({})).await;
    let mut subscriptions = Vec::new();
    for filter in
        [json!({"/desks": ["idle"]}), json!({"/types": ["sla.breached"]})].iter().cycle().take(SUBSCRIPTION_COUNT)
    {
        subscriptions.push(receiver.subscribe(&app.admin, filter.clone()).await);
    }
    // Once each has skipped an event, its worker is running.
    app.agent.hand_off("refunds", handoff("first")).await.expect(201);
    join_all(subscriptions.iter().map(|subscription| subscription.settled())).await;

    for index in 0..HANDOFF_COUNT {
        app.agent.hand_off("refunds", handoff(&format!("T-{index}"))).await.expect(201);
    }
    join_all(subscriptions.iter().map(|subscription| subscription.settled())).await;
    // A session reports its statistics at the latest when it ends.
    let others = "from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()";
    app.database.execute(&format!("select pg_terminate_backend(pid, 5000) {others}")).await;
    let rows_read = app.database.count("select idx_tup_fetch from pg_stat_user_tables where relname = 'events'").await;
    let once_for_each = HANDOFF_COUNT * SUBSCRIPTION_COUNT as i64;
    assert!((HANDOFF_COUNT..once_for_each / 2).contains(&rows_read), "{rows_read}");
    assert!(receiver.posts().is_empty());
}

#[tokio::test]
async fn a_subscription_that_falls_far_behind_misses_nothing_and_delays_no_other() {
    const TICKET_COUNT: usize = 3_000;
    let (app, slow, fast) = (app().await, Receiver::start().await, Receiver::start().await);
    slow.always(410);
    let subscription = slow.subscribe(&app.admin, json!({"/desks": ["refunds"]})).await;
    fast.subscribe(&app.admin, json!({"/types": ["ticket.resolved"]})).await;
    let claim =
        async |index| app.helpdesk.act(&format!("T-{index}"), "claim", json!({"desk": "refunds"})).await.expect(200);
    claim(0).await;
    subscription.failure(1).await;
    for start in (1..TICKET_COUNT).step_by(100) {
        join_all((start..TICKET_COUNT.min(start + 100)).map(claim)).await;
    }
    app.agent.act("other", "resolve", json!({})).await.expect(200);
    fast.accepted("other").await;

    slow.always(200);
    subscription.act("resend", json!({})).await;
    subscription.settled().await;
    let count_delivered = || slow.posts().iter().filter(|post| post.status == Some(200)).count();
    eventually("the first event is resent", async || (count_delivered() >= TICKET_COUNT).then_some(())).await;
    let tickets: BTreeSet<_> = slow.posts().iter().map(|post| post.json["ticket_id"].to_string()).collect();
    assert_eq!((tickets.len(), count_delivered()), (TICKET_COUNT, TICKET_COUNT));
}
