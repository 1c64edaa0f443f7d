//! A database of a test's own, with a gateway in front of it.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use remit_gateway::{Json, Outcome};
use remit_tools::Toolbox;
use remit_tools::sql::DatabaseConfig;
use rustix::process::{Pid, Signal, geteuid, kill_process};
use serde_json::{Value, json};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tempfile::TempDir;
use tokio::net::TcpSocket;

use crate::egress::site::Certificate;
use crate::harness::{Reply, Rig, Task};
use crate::seam::with_setting;

pub const PASSWORD: &str = "correct-horse-battery";
const NOBODY: u32 = 65534;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Postgres,
    Sqlite,
}

/// A PostgreSQL that listens on a socket in its own folder.
pub struct Cluster {
    server: Child,
    folder: TempDir,
    pub port: u16,
    /// Keeps the port from being handed to another test. The server can still listen on it.
    _reserved: TcpSocket,
}

impl Cluster {
    pub async fn start() -> Self {
        Self::start_with(None).await
    }

    /// With a certificate it also takes TLS on loopback.
    pub async fn start_with(certificate: Option<&Certificate>) -> Self {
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
        let logins =
            "local all admin trust\nlocal all app scram-sha-256\nhostssl all admin 127.0.0.1/32 trust\n";
        std::fs::write(folder.path().join("data/pg_hba.conf"), logins).unwrap();
        let reserved = TcpSocket::new_v4().unwrap();
        reserved.set_reuseaddr(true).unwrap();
        reserved.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let port = reserved.local_addr().unwrap().port();
        for (name, text) in certificate.iter().flat_map(|it| [("crt", &it.pem), ("key", &it.key)]) {
            let file = folder.path().join(format!("data/server.{name}"));
            std::fs::write(&file, text).unwrap();
            std::fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
            chown(&file, geteuid().is_root().then_some(NOBODY), None).unwrap();
        }
        let tcp = if certificate.is_some() { "127.0.0.1 -c ssl=on" } else { "" };
        let mut server = command("postgres", &format!("-D data -F -p {port} -c listen_addresses={tcp} -k"));
        let server = server.arg(folder.path()).stderr(Stdio::null()).spawn().unwrap();
        let cluster = Self { server, folder, port, _reserved: reserved };
        sqlx::any::install_default_drivers();
        until("PostgreSQL starts", async || AnyConnection::connect(&cluster.url("admin")).await.is_ok())
            .await;
        cluster
    }

    pub fn url(&self, login: &str) -> String {
        format!("postgres://{login}@localhost:{}/postgres?host={}", self.port, self.folder.path().display())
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

    /// Its queries with no gateway before them. `toml` is all of `queries`.
    pub fn toolbox(&self, toml: &str) -> Arc<dyn Toolbox> {
        let source = if self.cluster.is_some() { "postgres.env = 'URL'" } else { "sqlite = 'app.db'" };
        let url: String = self.cluster.iter().map(|cluster| cluster.url("admin")).collect();
        let config: DatabaseConfig = toml::from_str(&format!("{source}\n[queries]\n{toml}")).unwrap();
        with_setting(&self.rig.path(""), &url, |setting| config.build(setting)).unwrap()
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
