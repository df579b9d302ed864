//! A background task that panics is restarted, and the liveness probe reports one that keeps panicking.

use chrono::TimeDelta;

use crate::{
    metrics::{scrape, value},
    support::{App, eventually, handoff},
};

#[tokio::test]
async fn timers_fire_again_after_their_task_has_panicked() {
    let app = App::start().await;
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    let wait_for_liveness = async |status| {
        eventually("/healthz changes", async || Some(app.admin.get("/healthz").await).filter(|it| it.status == status))
            .await
    };
    // Adding this to the time overflows, so every task that reads the clock panics.
    let overflow = TimeDelta::days(365 * 300_000);
    app.clock.jump(overflow);
    assert!(wait_for_liveness(503).await.text.contains("keep panicking"));
    app.clock.jump(-overflow);
    wait_for_liveness(200).await;
    assert!(value(&scrape(&app.admin).await, r#"task_panics_total{task="timers"}"#) >= Some(1.0));

    app.advance(TimeDelta::days(2));
    let has_breached = async || app.admin.event_types("T-1").await.contains(&"sla.breached".into());
    eventually("the clock breaches", async || has_breached().await.then_some(())).await;
}
