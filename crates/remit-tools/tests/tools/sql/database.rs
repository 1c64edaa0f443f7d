//! A database of a test's own, with a gateway in front of it.

use std::sync::Arc;
use std::time::Duration;

use remit_gateway::{Json, Outcome};
pub use remit_test_postgres::Cluster;
use remit_tools::Toolbox;
use remit_tools::sql::DatabaseConfig;
use serde_json::{Value, json};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use crate::harness::{Reply, Rig, Task};
use crate::seam::with_setting;

pub const PASSWORD: &str = "correct-horse-battery";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Postgres,
    Sqlite,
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
