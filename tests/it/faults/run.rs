//! One run: two replicas under load, faults one after another, then the check.

use std::{
    ops::Range,
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::json;
use tokio::{task::JoinSet, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{
    callers::Callers,
    checker::{Findings, check, check_replies, stored_events},
    database_at,
    readers::{follow_feed, receive_replies, subscribe},
    stage::{FAULTS, Stage},
};
use crate::support::eventually;

const CALLERS: u64 = 32;

pub struct Plan {
    pub seed: u64,
    /// At least this many.
    pub operations: u64,
    /// Every twelve hold one of each kind.
    pub faults: u64,
    /// SQL that breaks the database on purpose.
    pub sabotage: &'static str,
}

pub struct Outcome {
    pub findings: Findings,
    /// The longest that a running replica took to say that it could not serve.
    pub slowest_refusal: Duration,
}

/// Waits for as long as `count` keeps rising, until it reaches `goal`. Returns whether it did.
async fn rises_to(goal: u64, timeout: Duration, count: impl Fn() -> u64) -> bool {
    let mut last = (count(), Instant::now());
    while last.0 < goal && last.1.elapsed() < timeout {
        sleep(Duration::from_millis(20)).await;
        last = if count() > last.0 { (count(), Instant::now()) } else { last };
    }
    last.0 >= goal
}

pub async fn run(plan: Plan) -> Outcome {
    let (mut stage, mut random) = (Stage::start().await, StdRng::seed_from_u64(plan.seed));
    let admins = stage.admins();
    database_at(stage.cluster.port()).execute(plan.sabotage).await;

    let admin = &admins[0];
    admin.desk("leads", json!({})).await;
    admin.desk("urgent", json!({"rescue_after": "1s", "sla": {"within": "1s", "escalate_to": "leads"}})).await;
    let (agent, person) = (admin.new_key("agent", "agent", &[]).await, admin.new_key("person", "helpdesk", &[]).await);
    let (delivered, feed) = (subscribe(admin).await, follow_feed(admins.clone()));
    let replies = receive_replies(admin).await;
    let callers = Arc::new(Callers {
        agents: admins.each_ref().map(|replica| agent.at(replica)),
        people: admins.each_ref().map(|replica| person.at(replica)),
        next: 0.into(),
        succeeded: Default::default(),
        turn: stage.callers_turn.clone(),
        misses: Default::default(),
        versions: Default::default(),
    });
    let stop = CancellationToken::new();
    let working: JoinSet<_> = (0..CALLERS).map(|_| callers.clone().work(random.random(), stop.clone())).collect();

    let timeout = Duration::from_secs(if plan.sabotage.is_empty() { 30 } else { 2 });
    let work_on = async |goal| {
        assert!(
            rises_to(goal, Duration::from_secs(30), || callers.next.load(Ordering::Relaxed)).await,
            "the callers are stuck"
        )
    };
    let mut order = FAULTS;
    for number in 0..plan.faults {
        work_on(plan.operations * (number + 1) / (plan.faults + 1)).await;
        if (number as usize).is_multiple_of(order.len()) {
            order.shuffle(&mut random);
        }
        let fault = order[number as usize % order.len()];
        stage.suffer(fault, &mut random).await;
        for stored in &callers.succeeded {
            let count = || stored.load(Ordering::Relaxed);
            assert!(rises_to(count() + 20, timeout, count).await, "a replica did not recover from {fault:?}");
        }
    }
    work_on(plan.operations).await;
    stop.cancel();
    let operations: Vec<_> = working.join_all().await.into_iter().flatten().collect();

    let database = database_at(stage.cluster.port());
    let timers = "select count(*) from tickets where wake_at < now() + interval '1 minute' or send_at is not null";
    eventually("every timer fires and every reply ends", async || (database.count(timers).await == 0).then_some(()))
        .await;
    let stored = stored_events(&database).await;
    // Whatever has not arrived by then is the checker's to report.
    rises_to(stored.len() as u64, timeout, || feed.lock().unwrap().len() as u64).await;
    let count_delivered = || {
        let delivered = delivered.lock().unwrap();
        stored.iter().filter(|event| delivered.contains(&event.id)).count() as u64
    };
    rises_to(stored.len() as u64, timeout, count_delivered).await;
    let mut findings = check(&operations, &stored, &feed.lock().unwrap(), &delivered.lock().unwrap());

    // A replica that is frozen between its check and its request sends when it wakes.
    let was_frozen = |at: Instant| {
        stage.frozen.iter().any(|(_, span)| (span.start..span.end + Duration::from_secs(1)).contains(&at))
    };
    check_replies(&operations, &stored, &replies.lock().unwrap(), was_frozen, &mut findings);

    let misses = callers.misses.lock().unwrap();
    let mut slowest_refusal = Duration::ZERO;
    for miss in misses.iter() {
        findings.unless(matches!(miss.status, None | Some(503)), "a fault gives no 500", || format!("{miss:?}"));
        let overlaps = |(replica, span): &(usize, Range<Instant>)| {
            *replica == miss.replica && miss.sent < span.end && span.start < miss.sent + miss.took
        };
        if !stage.frozen.iter().any(overlaps) {
            slowest_refusal = slowest_refusal.max(miss.took);
        }
    }
    let (seed, faults, done, events, missed) = (plan.seed, plan.faults, operations.len(), stored.len(), misses.len());
    println!(
        "seed {seed}: {done} operations, {faults} faults, {events} events, {missed} failed tries, the slowest in {slowest_refusal:.1?}"
    );
    Outcome { findings, slowest_refusal }
}
