//! A database that is shared, limited or full, and a replica whose clock is wrong.

use std::time::Duration;

use chrono::TimeDelta;
use futures_util::future::join_all;
use handoffd::store::WallClock;
use nix::sys::signal::Signal;
use serde_json::json;
use sqlx::Connection;

use crate::{
    deliveries::{self, receiver::Receiver},
    support::{App, Database, Process, eventually, handoff, serve},
};

/// A user of its own, since limits do not bind a superuser.
async fn limited(database: &Database, connections: u32) -> Database {
    let user = database.name();
    let sql =
        format!("create role {user} login connection limit {connections}; grant create on schema public to {user}");
    database.execute(&sql).await;
    Database { url: format!("{}&user={user}", database.url) }
}

#[tokio::test]
async fn a_burst_of_lists_takes_no_connection_from_handoffs_and_gates() {
    let direct = Database::create().await;
    let database = limited(&direct, 20).await;
    let replicas = [Process::on(&database).await, Process::on(&database).await];
    replicas[0].admin.desk("refunds", json!({})).await;
    let agent = replicas[0].admin.new_key("agent", "agent", &[]).await;
    join_all(replicas.iter().cycle().take(200).map(|replica| replica.admin.get("/v1/tickets"))).await;
    for (n, replica) in replicas.iter().cycle().take(16).enumerate() {
        agent.at(&replica.admin).hand_off("refunds", handoff(&format!("T-{n}"))).await.expect(201);
        agent.at(&replica.admin).get(&format!("/v1/tickets/T-{n}/gate")).await.expect(200);
    }
}

#[tokio::test]
async fn a_busy_replica_gives_up_connections_to_one_that_reconnects_late() {
    let direct = Database::create().await;
    let database = limited(&direct, 18).await;
    let (busy, late) = (Process::on(&database).await, Process::on(&database).await);
    late.signal(Signal::SIGSTOP);
    let sessions = format!("from pg_stat_activity where usename = '{}'", direct.name());
    // A slow query keeps every connection of the busy replica's general pool in use.
    let slow_audit_log = "alter table audit_log rename to stored_audit_log;
                          create view audit_log as select seq, at, actor_id, actor, action, subject, before, after
                          from stored_audit_log union all select 1, now(), null, '', '', '', '', '' where pg_sleep(0.1) is null;
                          grant select on audit_log to public";
    direct.execute(&format!("{slow_audit_log}; select pg_terminate_backend(pid) {sessions}")).await;
    let list_without_pause = async |_| {
        loop {
            busy.admin.get("/v1/audit").await;
        }
    };
    let recover = async {
        let count_sessions = async || direct.count(&format!("select count(*) {sessions}")).await;
        eventually("one replica has 12 connections", async || (count_sessions().await >= 12).then_some(())).await;
        late.signal(Signal::SIGCONT);
        let serves_all = async || {
            let responses =
                join_all(["/readyz", "/v1/tickets", "/v1/tickets/T-1/gate"].map(|path| late.admin.get(path))).await;
            let claims =
                join_all((0..8).map(async |index| late.admin.act(&format!("T-{index}"), "claim", json!({})).await))
                    .await;
            responses.iter().chain(&claims).all(|response| response.status == 200)
                && late.admin.get("/v1/tickets/T-1").await.status == 200
        };
        eventually("the late replica serves everything", async || serves_all().await.then_some(())).await;
    };
    tokio::select! {
        _ = join_all((0..12).map(list_without_pause)) => {}
        () = recover => {}
    }
}

#[tokio::test]
async fn a_replica_stays_within_its_connections() {
    let direct = Database::create().await;
    let mut command = Process::command_on(&limited(&direct, 100).await);
    assert!(Process::refusal(command.env("HANDOFFD_DB_CONNECTIONS", "7")).await.contains("8 or more"));
    let process = Process::start(command.env("HANDOFFD_DB_CONNECTIONS", "8")).await;
    let paths = ["/v1/tickets", "/v1/scorecard", "/v1/events", "/v1/tickets/T-1/gate", "/metrics", "/readyz"];
    let answers = join_all(paths.iter().cycle().take(90).map(|path| process.admin.get(path))).await;
    assert!(answers.iter().all(|answer| answer.status == 200));
    let open =
        direct.count(&format!("select count(*) from pg_stat_activity where usename = '{}'", direct.name())).await;
    assert!((6..=8).contains(&open), "{open}");
}

#[tokio::test]
async fn a_replica_is_not_ready_while_the_disk_is_full() {
    let app = App::start().await;
    let fill = "create function full_disk() returns trigger language plpgsql as $$ begin raise disk_full; end $$;
                create trigger full_disk before insert on tickets execute function full_disk();
                create trigger full_disk before insert on readiness for each row when (new.padding <> '') execute function full_disk()";
    app.database.execute(fill).await;
    app.admin.get("/readyz").await.expect(200);
    app.agent.hand_off("refunds", handoff("T-1")).await.refused(503, "unavailable");
    for _ in 0..3 {
        app.admin.get("/readyz").await.expect(503);
        tokio::time::sleep(Duration::from_secs(3)).await;
    }
    app.database.execute("drop function full_disk cascade").await;
    eventually("it is ready again", async || (app.admin.get("/readyz").await.status == 200).then_some(())).await;
}

#[tokio::test]
async fn a_ticket_with_many_events_delays_no_other_tickets_webhook() {
    let (app, receiver) = (deliveries::app().await, Receiver::start().await);
    receiver.follow(|event| deliveries::receiver::answer(200, &[], "").filter(|_| event["ticket_id"] != "busy"));
    receiver.subscribe(&app.admin, json!({})).await;
    for _ in 0..11 {
        join_all((0..100).map(|_| app.helpdesk.act("busy", "messages", json!({"kind": "note", "body": "Seen."}))))
            .await;
    }
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    receiver.accepted("T-1").await;
}

#[tokio::test]
async fn idle_subscriptions_cost_the_database_nothing() {
    let (app, receiver) = (deliveries::app().await, Receiver::start().await);
    for _ in 0..100 {
        receiver.subscribe(&app.admin, json!({})).await;
    }
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    receiver.wait_for(100).await;
    let commits = "select xact_commit from pg_stat_database where datname = current_database()";
    // Statistics come up to a second late, so a window can hold earlier work.
    eventually("a quiet window", async || {
        let before = app.database.count(commits).await;
        tokio::time::sleep(Duration::from_secs(3)).await;
        (app.database.count(commits).await - before < 3 * 60).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_replica_whose_clock_jumps_does_nothing_that_cannot_be_undone() {
    let app = App::start_with(|config| config.retention = Some("30d".into())).await;
    app.admin.desk("refunds", json!({"release_after": "7d"})).await;
    let wrong = WallClock::default();
    let replica = serve(&app.database, &wrong, |config| config.retention = Some("30d".into())).await;
    for id in ["open", "resolved"] {
        app.agent.hand_off("refunds", handoff(id)).await.expect(201);
    }
    app.helpdesk.act("resolved", "resolve", json!({})).await.expect(200);
    wrong.jump(TimeDelta::days(-365));
    app.agent.at(&replica).reply("behind", "Hello.").await.expect(201);
    wrong.jump(TimeDelta::days(730));
    replica.act("open", "feedback", json!({"usable": true})).await.expect(200);
    tokio::time::sleep(Duration::from_secs(1)).await;
    let types: Vec<_> = app.admin.all("/v1/events").await.into_iter().map(|event| event["type"].clone()).collect();
    assert_eq!(
        types,
        ["handoff.created", "handoff.created", "ticket.resolved", "message.recorded", "feedback.recorded"]
    );
}

#[tokio::test]
async fn another_programs_database_is_left_alone_and_a_schema_is_the_way_out() {
    let migrations =
        "create table _sqlx_migrations (version bigint primary key, description text, installed_on timestamptz,
                      success boolean, checksum bytea, execution_time bigint); insert into _sqlx_migrations values";
    for other in [
        format!("{migrations} (20260101120000, 'users', now(), true, 'x', 0)"),
        format!("{migrations} (1, 'users', now(), true, 'x', 0)"),
        "create table sessions (id int)".into(),
    ] {
        let database = Database::create().await;
        database.execute(&other).await;
        let refusal = Process::refusal(&mut Process::command_on(&database)).await;
        assert!(refusal.contains("another program") && refusal.contains("create schema handoffd"), "{refusal}");

        database.execute("create schema handoffd").await;
        let process =
            Process::on(&Database { url: format!("{}&options=-csearch_path%3Dhandoffd", database.url) }).await;
        process.admin.act("T-1", "claim", json!({})).await.expect(200);
        assert_eq!(process.admin.all("/v1/events").await.len(), 1);
        assert_eq!(database.count("select count(*) from pg_tables where schemaname = 'public'").await, 1);
    }
}

#[tokio::test]
async fn the_feed_and_the_scorecard_wait_for_a_slow_writer_but_not_for_a_strangers_transaction() {
    let app = App::start().await;
    let other = app.agent.at(&app.replica().await);
    let hold = "create function hold() returns trigger language plpgsql as $$ begin
                    perform pg_advisory_xact_lock_shared(1); return null; end $$;
                create trigger hold after insert on tickets for each row when (new.id = 'slow') execute function hold()";
    app.database.execute(hold).await;
    let mut stranger = app.database.connect().await;
    sqlx::raw_sql("begin; select pg_current_xact_id(), pg_advisory_xact_lock(1)").execute(&mut stranger).await.unwrap();
    app.agent.hand_off("refunds", handoff("first")).await.expect(201);

    let overtake = async {
        let waiting =
            "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'advisory'";
        eventually("the writer is held", async || (app.database.count(waiting).await == 1).then_some(())).await;
        other.hand_off("refunds", handoff("quick")).await.expect(201);
        let page = app.admin.get("/v1/events").await.expect(200);
        stranger.close().await.unwrap();
        page
    };
    let (_, page) = tokio::join!(app.agent.hand_off("refunds", handoff("slow")), overtake);
    assert_eq!(page["data"].as_array().unwrap().len(), 1);
    let rest = app.admin.get(&format!("/v1/events?cursor={}", page["next_cursor"].as_str().unwrap())).await.expect(200);
    assert_eq!([&rest["data"][0]["ticket_id"], &rest["data"][1]["ticket_id"]], ["slow", "quick"]);

    app.advance(TimeDelta::days(40));
    let single = "select count(*) from tallies";
    eventually("old tallies are deleted", async || (app.database.count(single).await == 0).then_some(())).await;
    assert_eq!(app.admin.get("/v1/scorecard").await.expect(200)["handoffs"], 3);
}
