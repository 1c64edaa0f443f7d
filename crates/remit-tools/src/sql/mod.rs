//! Fixed SQL queries as tools. The model supplies values, and never any of a statement's text.

mod argument;
mod config;
mod failure;
mod postgres;
mod query;
mod rows;
mod sqlite;
mod statement;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::BoxFuture;
use remit_core::{Cause, Denial, Problem, Source, Tier, Vetting};
use remit_json::Node;
use secrecy::SecretString;
use tokio::sync::Semaphore;

use self::argument::Bound;
pub use self::config::DatabaseConfig;
use self::failure::Failure;
use self::postgres::Postgres;
use self::query::Query;
use self::sqlite::Sqlite;
use self::statement::Dialect;
use crate::{Fault, Invocation, Output, OwnFiles, Setting, ToolSpec, Toolbox};

struct Database {
    engine: Engine,
    queries: BTreeMap<String, Query>,
    attributes: Vec<String>,
    connections: Arc<Semaphore>,
}

enum Engine {
    Postgres(Postgres),
    Sqlite(Sqlite),
}

/// One run of one query, in a transaction of its own.
struct Job<'a> {
    query: &'a Query,
    /// The caller's connection string. SQLite has none.
    url: SecretString,
    sql: String,
    values: Vec<Bound>,
    read_only: bool,
    /// Until this is set, giving up is certain to change nothing.
    committing: AtomicBool,
}

impl DatabaseConfig {
    pub fn build(&self, setting: &Setting<'_>) -> Result<Arc<dyn Toolbox>, Problem> {
        let (engine, dialect) = match (&self.postgres, &self.sqlite) {
            (Some(url), None) => {
                (Engine::Postgres(Postgres::new(url, &self.settings, setting)?), Dialect::Postgres)
            }
            (None, Some(_)) if !self.settings.is_empty() => {
                let problem = Problem::new("SQLite has no settings for row-level security");
                return Err(problem.fix("give each query an argument with `from`").under(&[&"settings"]));
            }
            (None, Some(file)) => (Engine::Sqlite(Sqlite::new(&setting.base.join(file))?), Dialect::Sqlite),
            _ => {
                let problem = Problem::new("a database is reached in exactly one way");
                return Err(problem.fix("set either `postgres = { env = \"NAME\" }` or `sqlite = \"FILE\"`"));
            }
        };
        let mut queries = BTreeMap::new();
        for (name, written) in &self.queries {
            let query = Query::new(written, self, dialect).map_err(|p| p.under(&[&"queries", name]))?;
            queries.insert(name.clone(), query);
        }
        let attributes = self.sources().filter_map(|source| match source {
            Source::Attribute(name) => Some(name.clone()),
            _ => None,
        });
        let connections = Arc::new(Semaphore::new(self.connections.get().into()));
        Ok(Arc::new(Database { engine, queries, attributes: attributes.collect(), connections }))
    }
}

impl Database {
    async fn execute(&self, job: &Job<'_>, call: &Invocation<'_>) -> Result<Output, Failure> {
        let closed = |_| Failure::Unavailable("it is shutting down".into());
        let slot = Arc::clone(&self.connections).acquire_owned().await.map_err(closed)?;
        match &self.engine {
            Engine::Postgres(postgres) => postgres.run(job, call.principal, slot).await,
            Engine::Sqlite(sqlite) => sqlite.run(job, call.own, slot).await,
        }
    }

    async fn answer(
        &self,
        query: &Query,
        url: SecretString,
        call: &Invocation<'_>,
    ) -> Result<Output, Failure> {
        let read_only = call.tier == Tier::Read;
        let (sql, values) = query.bind(call, read_only)?;
        let job = Job { query, url, sql, values, read_only, committing: AtomicBool::new(false) };
        match tokio::time::timeout(query.timeout.duration(), self.execute(&job, call)).await {
            Ok(outcome) => outcome,
            Err(_) if job.committing.load(Ordering::Relaxed) => Err(Failure::InDoubt),
            Err(_) => Err(Failure::TooSlow),
        }
    }
}

impl Toolbox for Database {
    fn tools(&self) -> Vec<ToolSpec> {
        self.queries.iter().map(|(name, query)| query.tool(name)).collect()
    }

    fn attributes(&self) -> &[String] {
        &self.attributes
    }

    /// Longer than any query's own limit, since only the query knows whether it began to commit.
    fn patience(&self) -> Duration {
        let longest = self.queries.values().map(|query| query.timeout.duration()).max();
        longest.unwrap_or_default() + Duration::from_secs(5)
    }

    fn vet(&self, tool: &str, arguments: Node<'_>, own: &OwnFiles) -> Result<Vetting, Denial> {
        if matches!(&self.engine, Engine::Sqlite(sqlite) if sqlite.is_one_of(own)) {
            return Err(Cause::Confined.because(sqlite::OWN_FILE));
        }
        let checked = self.queries.get(tool).map_or(Ok(()), |query| query.check(arguments));
        checked.map(|()| Vetting::default()).map_err(|mistake| Cause::BadArguments.because(mistake))
    }

    fn run<'a>(&'a self, call: Invocation<'a>) -> BoxFuture<'a, Result<Output, Fault>> {
        Box::pin(async move {
            let query = self.queries.get(call.tool).ok_or_else(|| Fault::NotRun("no such query".into()))?;
            let url = match &self.engine {
                Engine::Postgres(postgres) => postgres.url.value(call.lender, None, &[]).await?,
                Engine::Sqlite(_) => SecretString::default(),
            };
            let answer = self.answer(query, url, &call).await;
            if let Err(Failure::Misconfigured(why)) = &answer {
                tracing::error!(
                    tool = call.tool,
                    "the query does not fit its database: {}",
                    why.replace(char::is_control, " ")
                );
            }
            answer.or_else(|failure| failure.told(query.timeout, call.tier))
        })
    }
}
