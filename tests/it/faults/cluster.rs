//! A Postgres primary with a synchronous standby, on loopback. The benchmark uses it too.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, chown},
    path::{Path, PathBuf},
    time::Duration,
};

use nix::unistd::{Uid, User};
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};
use tempfile::TempDir;
use tokio::process::Command;

const SETTINGS: &str = "
    listen_addresses = '127.0.0.1'
    unix_socket_directories = ''
    synchronous_standby_names = '*'
    wal_keep_size = '256MB'
    shared_buffers = '256MB'
    max_wal_size = '2GB'
";

struct Node {
    folder: PathBuf,
    port: u16,
}

pub struct Cluster {
    root: TempDir,
    bin_dir: PathBuf,
    /// Postgres refuses to run as root.
    account: Option<User>,
    primary: Node,
    standby: Node,
}

/// Below the range that outgoing connections draw from, so it stays free while its server is down.
pub fn spare_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| rand::random_range(10_000..30_000));
    ports.find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

impl Cluster {
    /// `link` is given the primary's port, and returns the one through which the standby reaches it.
    pub async fn start(bin_dir: &Path, link: impl FnOnce(u16) -> u16) -> Self {
        // Not TMPDIR, which that account may be unable to reach.
        let root = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in("/tmp").unwrap();
        let account = Uid::effective().is_root().then(|| User::from_name("nobody").unwrap().unwrap());
        chown(&root, account.as_ref().map(|user| user.uid.as_raw()), None).unwrap();
        let node = |name| Node { folder: root.path().join(name), port: spare_port() };
        let cluster = Self { primary: node("a"), standby: node("b"), root, bin_dir: bin_dir.into(), account };
        cluster.run("initdb", &cluster.primary, "-U handoffd -A trust -E UTF8 --no-locale --no-sync").await;
        fs::write(cluster.primary.folder.join("postgresql.auto.conf"), SETTINGS).unwrap();
        cluster.start_node(&cluster.primary).await;
        cluster.make_standby(link(cluster.port())).await;
        cluster.on_primary("create role service login; grant create on schema public to service").await;
        cluster
    }

    pub fn port(&self) -> u16 {
        self.primary.port
    }

    pub fn standby_port(&self) -> u16 {
        self.standby.port
    }

    pub async fn on_primary(&self, sql: &str) {
        run_sql(self.port(), sql).await;
    }

    pub async fn on_standby(&self, sql: &str) {
        run_sql(self.standby.port, sql).await;
    }

    pub async fn stop_standby(&self) {
        self.run("pg_ctl", &self.standby, "stop -m fast").await;
    }

    pub async fn start_standby(&self) {
        self.start_node(&self.standby).await;
    }

    /// Commits stop waiting for the standby, until a promotion brings back its settings.
    pub async fn go_on_without_standby(&self) {
        self.stop_standby().await;
        self.on_primary("alter system set synchronous_standby_names = ''").await;
        self.on_primary("select pg_reload_conf()").await;
    }

    pub async fn crash_primary(&self) {
        self.run("pg_ctl", &self.primary, "stop -m immediate").await;
    }

    pub async fn restart_primary(&self) {
        self.start_node(&self.primary).await;
        self.wait_for_standby().await;
    }

    /// The old primary must be down. Commits wait until `make_standby`.
    pub async fn promote_standby(&mut self) {
        self.run("pg_ctl", &self.standby, "promote").await;
        std::mem::swap(&mut self.primary, &mut self.standby);
    }

    pub async fn make_standby(&self, primary_port: u16) {
        let _ = fs::remove_dir_all(&self.standby.folder);
        self.run("pg_basebackup", &self.standby, &format!("-R -c fast -N -h 127.0.0.1 -p {primary_port} -U handoffd"))
            .await;
        self.start_node(&self.standby).await;
        self.wait_for_standby().await;
    }

    async fn wait_for_standby(&self) {
        let caught_up = "select count(*) from pg_stat_replication where sync_state = 'sync' and state = 'streaming'";
        for _ in 0..1_200 {
            if run_sql(self.port(), caught_up).await == Some(1) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        panic!("the standby does not stream");
    }

    async fn start_node(&self, node: &Node) {
        let log = node.folder.with_extension("log");
        self.run("pg_ctl", node, &format!("start -o --port={} -l {}", node.port, log.display())).await;
    }

    fn command(&self, program: &str, node: &Node, arguments: &str) -> Command {
        let mut command = Command::new(self.bin_dir.join(program));
        command.arg("-D").arg(&node.folder).args(arguments.split(' ')).current_dir(&self.root).env_clear();
        if let Some(user) = &self.account {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    async fn run(&self, program: &str, node: &Node, arguments: &str) {
        let output = self.command(program, node, arguments).output().await.unwrap();
        assert!(output.status.success(), "{program} {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

/// The user `handoffd` is a superuser, and `service` is not.
pub fn url(user: &str, port: u16) -> String {
    format!("postgres://{user}@127.0.0.1:{port}/postgres?sslmode=disable")
}

/// Returns the first value, if that is a count.
async fn run_sql(port: u16, sql: &str) -> Option<i64> {
    let mut connection = PgConnection::connect(&url("handoffd", port)).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut connection).await.unwrap().first()?.try_get(0).ok()
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for node in [&self.primary, &self.standby] {
            let _ = self.command("pg_ctl", node, "stop -m immediate").into_std().output();
        }
    }
}
