use std::sync::LazyLock;

use handoffd::embedded::Postgres;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

/// One private Postgres for the whole run. It ends with this process.
pub fn postgres() -> &'static Postgres {
    static POSTGRES: LazyLock<Postgres> = LazyLock::new(|| {
        // A static is never dropped, so each run clears what finished runs left.
        let runs = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("postgres");
        for run in std::fs::read_dir(&runs).into_iter().flatten().flatten() {
            let pid = run.file_name().to_string_lossy().parse().map(nix::unistd::Pid::from_raw);
            if pid.is_ok_and(|pid| nix::sys::signal::kill(pid, None).is_err() || pid == nix::unistd::getpid()) {
                let _ = std::fs::remove_dir_all(run.path());
            }
        }
        Postgres::start(&runs.join(std::process::id().to_string())).unwrap()
    });
    &POSTGRES
}

#[derive(Clone)]
pub struct Database {
    pub url: String,
}

impl Database {
    /// An empty database.
    pub async fn create() -> Self {
        let server = tokio::task::spawn_blocking(|| postgres().url()).await.unwrap();
        let name = format!("test_{}", uuid::Uuid::now_v7().simple());
        Self { url: server.clone() }.execute(&format!("create database {name}")).await;
        Self { url: server.replace("/postgres?", &format!("/{name}?")) }
    }

    pub fn name(&self) -> &str {
        self.url.split('?').next().unwrap().rsplit('/').next().unwrap()
    }

    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url).await.unwrap()
    }

    pub async fn execute(&self, sql: &str) {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.connect().await).await.unwrap();
    }

    pub async fn count(&self, sql: &str) -> i64 {
        sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(&mut self.connect().await).await.unwrap()
    }

    /// Runs `sql` in a transaction whose locks last until the returned connection is closed.
    pub async fn hold_locks(&self, sql: &str) -> PgConnection {
        let mut connection = self.connect().await;
        sqlx::raw_sql(AssertSqlSafe(format!("begin; {sql}"))).execute(&mut connection).await.unwrap();
        connection
    }

    /// Waits until a session of this database is blocked by a lock in a statement that contains `text`.
    pub async fn wait_for_blocked_statement(&self, text: &str) {
        let sql = format!(
            "select count(*) from pg_stat_activity
             where datname = current_database() and wait_event_type = 'Lock' and strpos(query, '{text}') > 0"
        );
        super::eventually(text, async || (self.count(&sql).await > 0).then_some(())).await;
    }

    /// Whether any table holds `secret`, as text or as bytes, which a dump writes in hex.
    pub fn holds(&self, secret: &str) -> bool {
        let dump = self.dump();
        dump.contains(secret) || dump.contains(&hex::encode(secret))
    }

    /// Every table's definition and rows, as SQL.
    pub fn dump(&self) -> String {
        let dump = std::process::Command::new(postgres().bin_dir().join("pg_dump"))
            .args(["--no-owner", &self.url])
            .output()
            .unwrap();
        assert!(dump.status.success(), "{}", String::from_utf8_lossy(&dump.stderr));
        String::from_utf8(dump.stdout).unwrap()
    }
}
