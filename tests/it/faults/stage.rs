//! Two replicas, their database, and what can befall them.

use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::TimeDelta;
use futures_util::{FutureExt, future::join_all};
use handoffd::{server::Server, store::WallClock};
use nix::sys::signal::Signal;
use rand::{RngExt, rngs::StdRng};
use serde_json::json;
use tokio::{
    sync::RwLock,
    time::{Sleep, sleep},
};

use super::{
    cluster::{Cluster, spare_port},
    database_at,
    proxy::Proxy,
    start_cluster,
};
use crate::support::{Client, Process, eventually, make_config};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    KillReplica,
    FreezeReplica,
    CrashPostgres,
    FailOver,
    CutConnections,
    StallConnections,
    /// The address leads to a standby for a second, and its connections stay open.
    ReachStandby,
    ReadOnly,
    /// A standby that lacks the last events is promoted.
    LoseEvents,
    /// Lists compete for twenty connections.
    LimitConnections,
    LoseStandby,
    /// One replica's clock is two to four seconds ahead or behind.
    SkewClock,
}

pub const FAULTS: [Fault; 12] = {
    use Fault::*;
    [
        KillReplica,
        FreezeReplica,
        CrashPostgres,
        FailOver,
        CutConnections,
        StallConnections,
        ReachStandby,
        ReadOnly,
        LoseEvents,
        LimitConnections,
        LoseStandby,
        SkewClock,
    ]
};

pub struct Stage {
    pub cluster: Cluster,
    proxy: Proxy,
    replicas: Vec<(Process, u16)>,
    pub frozen: Vec<(usize, Range<Instant>)>,
    pub callers_turn: Arc<RwLock<()>>,
}

async fn start_replica(proxy: &Proxy, port: u16) -> (Process, u16) {
    let mut command = Process::command_on(&database_at(proxy.port));
    command.env("HANDOFFD_LISTEN", format!("127.0.0.1:{port}")).env("HANDOFFD_ALLOW_TARGETS", "127.0.0.1");
    (Process::start(command.env("HANDOFFD_LOG", "warn,handoffd::server=info")).await, port)
}

/// A failed run may not repeat, so it shows what the replicas last logged.
impl Drop for Stage {
    fn drop(&mut self) {
        for (process, port) in self.replicas.iter().filter(|_| std::thread::panicking()) {
            let log = process.log();
            let lines: Vec<_> = log.lines().collect();
            println!("The replica on port {port} last logged:\n{}", lines[lines.len().saturating_sub(20)..].join("\n"));
        }
    }
}

impl Stage {
    pub async fn start() -> Self {
        let cluster = start_cluster().await;
        let proxy = Proxy::start(cluster.port()).await;
        let replicas = vec![start_replica(&proxy, spare_port()).await, start_replica(&proxy, spare_port()).await];
        Self { cluster, proxy, replicas, frozen: Vec::new(), callers_turn: Arc::default() }
    }

    pub fn admins(&self) -> [Client; 2] {
        [0, 1].map(|replica| self.replicas[replica].0.admin.clone())
    }

    pub async fn until_readiness_is(&self, status: u16) {
        for admin in self.admins() {
            let look = async || (admin.get("/readyz").await.status == status).then_some(());
            eventually(&format!("/readyz is {status}"), look).await;
        }
    }

    async fn promote_standby(&mut self) {
        self.cluster.promote_standby().await;
        self.proxy.point_at(self.cluster.port());
        self.cluster.make_standby(self.cluster.port()).await;
    }

    /// Returns a cursor from after the twenty events that it loses.
    pub async fn lose_events(&mut self, before_the_crash: impl AsyncFnOnce()) -> String {
        let admin = &self.admins()[0];
        self.cluster.go_on_without_standby().await;
        for n in 0..20 {
            admin.act(&format!("lost-{n}"), "claim", json!({"assignee": "lost"})).await.expect(200);
        }
        let page = admin.get("/v1/events?type=double_reply.detected").await.expect(200);
        before_the_crash().await;
        self.cluster.crash_primary().await;
        self.cluster.start_standby().await;
        self.promote_standby().await;
        page["next_cursor"].as_str().unwrap().into()
    }

    /// A process has no setting for its clock, so a server inside the test takes the replica's port until after `end`.
    async fn run_skewed_replica(&mut self, index: usize, skew: TimeDelta, end: Sleep) {
        let (process, port) = &mut self.replicas[index];
        process.signal(Signal::SIGTERM);
        process.ended().await;
        let (clock, mut config) = (WallClock::default(), make_config(&database_at(self.proxy.port)));
        clock.jump(skew);
        (config.listen, config.allow_targets) = (format!("127.0.0.1:{port}"), Some("127.0.0.1".into()));
        let server = Server::start(&config, clock).await.unwrap();
        server.run(end.then(|()| sleep(Duration::from_secs(2)))).await.unwrap();
        self.replicas[index] = start_replica(&self.proxy, *port).await;
    }

    pub async fn suffer(&mut self, fault: Fault, random: &mut StdRng) {
        println!("{fault:?}");
        let (victim, began) = (random.random_range(..2_usize), Instant::now());
        let a_while = sleep(Duration::from_millis(random.random_range(200..5_500)));
        match fault {
            Fault::KillReplica => {
                self.replicas[victim].0.signal(Signal::SIGKILL);
                self.replicas[victim].0.ended().await;
                self.replicas[victim] = start_replica(&self.proxy, self.replicas[victim].1).await;
            }
            Fault::FreezeReplica => {
                self.replicas[victim].0.signal(Signal::SIGSTOP);
                a_while.await;
                self.replicas[victim].0.signal(Signal::SIGCONT);
                self.frozen.push((victim, began..Instant::now()));
            }
            Fault::CrashPostgres => {
                self.cluster.crash_primary().await;
                self.cluster.restart_primary().await;
            }
            Fault::FailOver => {
                self.cluster.crash_primary().await;
                self.promote_standby().await;
            }
            Fault::CutConnections => self.proxy.cut(),
            Fault::StallConnections => {
                self.proxy.stall();
                a_while.await;
                self.proxy.heal();
            }
            Fault::ReachStandby => {
                // Paused, it falls behind, so a reader that stayed there would give wrong answers.
                self.cluster.on_standby("select pg_wal_replay_pause()").await;
                self.proxy.point_at(self.cluster.standby_port());
                self.proxy.cut();
                sleep(Duration::from_secs(1)).await;
                self.proxy.point_at(self.cluster.port());
                sleep(Duration::from_secs(2)).await;
                self.cluster.on_standby("select pg_wal_replay_resume()").await;
            }
            Fault::ReadOnly => {
                self.cluster.on_primary("alter role service set default_transaction_read_only = on").await;
                self.proxy.cut();
                self.until_readiness_is(503).await;
                a_while.await;
                self.cluster.on_primary("alter role service reset default_transaction_read_only").await;
            }
            Fault::LoseEvents => {
                // Acknowledged writes are lost by design here, so the checker's own must not be among them.
                let _waiting = self.callers_turn.clone().write_owned().await;
                let (database, unsent) = (database_at(self.cluster.port()), "select count(*) from unsent_replies");
                eventually("every reply ends", async || (database.count(unsent).await == 0).then_some(())).await;
                self.lose_events(async || a_while.await).await;
            }
            Fault::LimitConnections => {
                self.cluster.on_primary("alter role service connection limit 20").await;
                let admins = self.admins();
                join_all(admins.iter().cycle().take(60).map(|admin| admin.get("/v1/tickets?limit=500"))).await;
                self.until_readiness_is(200).await;
                self.proxy.cut();
                self.until_readiness_is(200).await;
                a_while.await;
                self.cluster.on_primary("alter role service connection limit -1").await;
            }
            Fault::LoseStandby => {
                self.cluster.stop_standby().await;
                self.until_readiness_is(503).await;
                self.cluster.start_standby().await;
            }
            Fault::SkewClock => {
                let skew = TimeDelta::milliseconds(random.random_range(2_000..4_000));
                self.run_skewed_replica(victim, if random.random() { skew } else { -skew }, a_while).await;
            }
        }
        self.until_readiness_is(200).await;
    }
}
