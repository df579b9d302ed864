//! Single faults on an idle installation, where no traffic helps it to notice them.

use rand::{SeedableRng, rngs::StdRng};
use serde_json::json;

use super::{
    database_at,
    stage::{Fault, Stage},
};
use crate::{deliveries::receiver::Receiver, support::handoff};

#[tokio::test]
async fn after_a_failover_that_loses_events_webhooks_miss_nothing_and_a_lost_cursor_is_refused() {
    let (mut stage, receiver) = (Stage::start().await, Receiver::start().await);
    let [admin, _] = stage.admins();
    admin.desk("refunds", json!({})).await;
    let agent = admin.new_key("agent", "agent", &[]).await;
    receiver.subscribe(&admin, json!({})).await;
    agent.hand_off("refunds", handoff("kept")).await.expect(201);
    let kept = admin.get("/v1/events").await.expect(200)["next_cursor"].take();

    let lost = stage.lose_events(async || drop(receiver.accepted("lost-19").await)).await;
    stage.until_readiness_is(200).await;
    for n in 0..60 {
        agent.hand_off("refunds", handoff(&format!("T-{n}"))).await.expect(201);
    }
    for n in 0..60 {
        receiver.accepted(&format!("T-{n}")).await;
    }
    admin.get(&format!("/v1/events?cursor={lost}")).await.refused(400, "stale_cursor");
    let page = admin.get(&format!("/v1/events?limit=100&cursor={}", kept.as_str().unwrap())).await.expect(200);
    assert_eq!(page["data"].as_array().unwrap().len(), 60);
}

#[tokio::test]
async fn no_connection_stays_with_a_standby_or_read_only() {
    let (mut stage, receiver) = (Stage::start().await, Receiver::start().await);
    let [admin, other] = stage.admins();
    let agent = admin.new_key("agent", "agent", &[]).await;
    receiver.subscribe(&admin, json!({})).await;
    for (id, fault) in [("standby", Fault::ReachStandby), ("read-only", Fault::ReadOnly)] {
        stage.suffer(fault, &mut StdRng::seed_from_u64(1)).await;
        stage.cluster.on_standby("select pg_wal_replay_pause()").await;
        crate::support::eventually("a claim is stored", async || {
            (other.act(id, "claim", json!({})).await.status == 200).then_some(())
        })
        .await;
        assert_eq!(agent.get(&format!("/v1/tickets/{id}/gate")).await.expect(200)["agent_may_write"], false);
        receiver.accepted(id).await;
    }
}

#[tokio::test]
async fn without_its_standby_a_replica_is_not_ready_and_strands_few_commits() {
    let stage = Stage::start().await;
    let [admin, _] = stage.admins();
    stage.cluster.stop_standby().await;
    stage.until_readiness_is(503).await;
    for n in 0..12 {
        admin.act(&format!("T-{n}"), "claim", json!({})).await.refused(503, "unavailable");
    }
    let stranded = "select count(*) from pg_stat_activity where wait_event = 'SyncRep'";
    assert!(database_at(stage.cluster.port()).count(stranded).await <= 4);
    stage.cluster.start_standby().await;
    stage.until_readiness_is(200).await;
}
