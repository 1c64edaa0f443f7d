//! A database of a test's own, with a gateway in front of it.

use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use remit_gateway::{Json, Outcome};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use serde_json::{Value, json};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tempfile::TempDir;

use crate::harness::{Reply, Rig, Task};

pub const PASSWORD: &str = "correct-horse-battery";
const NOBODY: u32 = 65534;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Postgres,
    Sqlite,
}

/// A PostgreSQL that listens only on a socket in its own folder.
pub struct Cluster {
    server: Child,
    folder: TempDir,
}

impl Cluster {
    pub async fn start() -> Self {
        let initdb = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-tools/bin/initdb");
        let initdb = initdb.canonicalize().expect("run scripts/setup, which provides PostgreSQL");
        let folder = tempfile::tempdir().unwrap();
        let command = |program: &str, arguments: &str| {
            let mut command = Command::new(initdb.with_file_name(program));
            command.args(arguments.split(' ')).env_clear().env("HOME", folder.path()).current_dir(&folder);
            // PostgreSQL will not run as root.
            if geteuid().is_root() {
                chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        let made = command("initdb", "-D data -U admin -E UTF8 --no-locale --no-sync").output();
        let made = made.expect("PostgreSQL must be where the user `nobody` can run it");
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        let logins = "local all admin trust\nlocal all app scram-sha-256\n";
        std::fs::write(folder.path().join("data/pg_hba.conf"), logins).unwrap();
        let mut server = command("postgres", "-D data -F -c listen_addresses= -k");
        let server = server.arg(folder.path()).stderr(Stdio::null()).spawn().unwrap();
        let cluster = Self { server, folder };
        sqlx::any::install_default_drivers();
        until("PostgreSQL starts", async || AnyConnection::connect(&cluster.url("admin")).await.is_ok())
            .await;
        cluster
    }

    pub fn url(&self, login: &str) -> String {
        format!("postgres://{login}@localhost:5432/postgres?host={}", self.folder.path().display())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.server), Signal::QUIT);
        let _ = self.server.wait();
    }
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..3000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("gave up waiting until {what}");
}

pub struct Database {
    pub rig: Rig,
    /// With every right, and not through Remit.
    owner: AnyConnection,
    cluster: Option<Cluster>,
}

impl Database {
    /// `toml` goes on from within `[upstreams.db.database]`. In PostgreSQL, Remit logs in as `app`.
    pub async fn start(engine: Engine, schema: &str, toml: &str) -> Self {
        sqlx::any::install_default_drivers();
        let folder = tempfile::tempdir().unwrap();
        let cluster = if engine == Engine::Postgres { Some(Cluster::start().await) } else { None };
        let (url, source, schema) = match &cluster {
            Some(cluster) => (
                cluster.url("admin"),
                "postgres.env = 'URL'",
                format!(
                    "create role app login password '{PASSWORD}';
                     alter default privileges grant all on tables to app; {schema}"
                ),
            ),
            None => (
                format!("sqlite://{}/app.db?mode=rwc", folder.path().display()),
                "sqlite = 'app.db'",
                schema.to_owned(),
            ),
        };
        let mut owner = AnyConnection::connect(&url).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(schema)).execute(&mut owner).await.unwrap();
        let url = cluster.iter().map(|cluster| cluster.url(&format!("app:{PASSWORD}"))).collect::<String>();
        let toml = format!("[upstreams.db.database]\n{source}\n{toml}");
        Self { rig: Rig::start(folder, &toml, &[("URL", &url)]).await, owner, cluster }
    }

    pub async fn execute(&mut self, sql: &'static str) {
        sqlx::raw_sql(sql).execute(&mut self.owner).await.unwrap();
    }

    pub async fn number(&mut self, sql: &'static str) -> i64 {
        sqlx::query_scalar(sql).fetch_one(&mut self.owner).await.unwrap()
    }

    /// Whether some other connection is in the middle of a query.
    pub async fn is_busy(&mut self) -> bool {
        let others = "select count(*) from pg_stat_activity where usename = 'app' and query like '%remit_rows%' and state = 'active'";
        let lock = "pragma busy_timeout = 0; begin exclusive; commit";
        match self.cluster {
            Some(_) => self.number(others).await > 0,
            None => sqlx::raw_sql(lock).execute(&mut self.owner).await.is_err(),
        }
    }

    /// In a new task of `ann` of `acme`.
    pub async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.rig.task(json!({})).await.call(tool, arguments).await
    }
}

/// A query, with a contract at this tier that makes each of the model's arguments content.
pub fn query(name: &str, tier: u8, sql: &str, more: &str) -> String {
    let given = more
        .lines()
        .filter(|line| !line.contains("from ="))
        .filter_map(|line| line.trim().strip_prefix("args."));
    let roles: String =
        given.map(|line| format!("args.{}.role = 'content'\n", line.split(' ').next().unwrap())).collect();
    format!(
        "[upstreams.db.database.queries.{name}]\nsql = '''{sql} '''\n{more}\n\
         [upstreams.db.tools.{name}]\ntier = {tier}\n{roles}"
    )
}

/// For numbers that `serde_json` would round.
pub async fn call_with_text(task: &Task, tool: &str, arguments: &str) -> Reply {
    Reply(task.session.call(tool, Json::parse(arguments, Default::default()).unwrap()).await)
}

/// What the audit record says of a call that did not run.
pub async fn recorded(rig: &Rig, reply: &Reply) -> String {
    assert!(matches!(reply.0, Outcome::NotRun(_)), "{reply:?}");
    let mut found = String::new();
    until("the record is written", async || {
        let records = rig.gateway.store().latest_records(50).await.unwrap();
        let of_it = records.iter().filter(|record| reply.text().contains(&record.id));
        found = of_it.filter_map(|record| record.detail.clone()).collect();
        !found.is_empty()
    })
    .await;
    found
}
