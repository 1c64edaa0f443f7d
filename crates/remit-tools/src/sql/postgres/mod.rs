//! Queries on PostgreSQL, each in a transaction that carries the caller's settings and no one else's.

mod pool;
mod pools;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use futures_util::TryStreamExt;
use remit_core::{Principal, Problem};
use sqlx::postgres::PgDatabaseError;
use sqlx::{AssertSqlSafe, Executor, PgConnection, Row};
use tokio::sync::OwnedSemaphorePermit;

use self::pools::Pools;
use super::Job;
use super::argument::{Bound, check_source, value_of};
use super::config::{SessionValue, ValueType};
use super::failure::Failure;
use super::query::Query;
use super::rows::{self, Rows};
use crate::{Kept, Output, Secret, Setting};

/// With these, a setting would lift a limit that Remit sets.
const RESERVED: [&str; 2] = ["statement_timeout", "transaction_read_only"];
const SET_LOCALLY: &str = "SELECT pg_backend_pid(), extract(epoch FROM now())::text, \
     count(set_config(name, value, true)) FROM unnest($1::text[], $2::text[]) AS setting (name, value)";
const IS_EXEMPT: &str =
    "SELECT rolsuper OR rolbypassrls FROM pg_catalog.pg_roles WHERE rolname = current_user";

pub(super) struct Postgres {
    pub url: Kept,
    pools: Pools,
    settings: BTreeMap<String, SessionValue>,
}

impl Postgres {
    pub fn new(
        url: &Secret,
        settings: &BTreeMap<String, SessionValue>,
        setting: &Setting<'_>,
    ) -> Result<Self, Problem> {
        for (name, value) in settings {
            if RESERVED.contains(&name.to_lowercase().as_str()) {
                let problem = Problem::new(format!("Remit sets `{name}` itself"));
                return Err(problem
                    .fix("use `timeout`, or the contract's `tier`")
                    .under(&[&"settings", name]));
            }
            if let SessionValue::From(source) = value {
                check_source(source).map_err(|p| p.under(&[&"settings", name]))?;
            }
        }
        let (url, pools) =
            (Kept::beside_http(url, setting).map_err(|p| p.under(&[&"postgres"]))?, Pools::default());
        if let Kept::Fixed(url) = &url {
            pools.open(url).map_err(|p| p.under(&[&"postgres"]))?;
        }
        Ok(Self { url, pools, settings: settings.clone() })
    }

    pub async fn run(
        &self,
        job: &Job<'_>,
        principal: &Principal,
        slot: OwnedSemaphorePermit,
    ) -> Result<Output, Failure> {
        let (names, values) = self.settings_for(job.query, principal)?;
        let mut lease = self.pools.for_call(&job.url)?.begin(job.read_only, slot).await?;
        let begun = sqlx::query_as(SET_LOCALLY).bind(names).bind(values).fetch_one(&mut lease.connection);
        let (process, started, _): (i32, String, i64) = begun.await.map_err(unsettable)?;
        lease.stop_if_dropped(process, started);
        let mut outcome = self.read(&mut lease.connection, job).await;
        let commits = outcome.is_ok() && !job.read_only;
        if commits {
            job.committing.store(true, Ordering::Relaxed);
            if let Err(error) = lease.connection.execute("COMMIT").await {
                // A deferred constraint, a trigger or a conflict. Any other error may follow the commit.
                let is_refusal =
                    ["22", "23", "40001", "40P01", "P0"].iter().any(|it| code(&error).starts_with(it));
                outcome = Err(if is_refusal { failure(error) } else { Failure::InDoubt });
            }
        }
        lease.give_back(!commits).await;
        outcome
    }

    fn settings_for(
        &self,
        query: &Query,
        principal: &Principal,
    ) -> Result<(Vec<String>, Vec<String>), Failure> {
        // The server stops the query by itself if Remit is killed.
        let timeout = query.timeout.millis().min(i32::MAX.into()).to_string();
        let declared = self.settings.iter().map(|(name, value)| {
            let text = match value {
                SessionValue::Fixed(text) => text.clone(),
                SessionValue::From(source) => {
                    let absent = || Failure::OutOfBounds(format!("The user has no value for `{name}`"));
                    let value = value_of(source, principal).ok_or_else(absent)?;
                    value.node().scalar().map_or_else(|| value.raw().to_owned(), String::from)
                }
            };
            Ok((name.clone(), text))
        });
        declared.chain([Ok(("statement_timeout".to_owned(), timeout))]).collect()
    }

    async fn read(&self, connection: &mut PgConnection, job: &Job<'_>) -> Result<Output, Failure> {
        let scopes_by_caller = self.settings.values().any(|value| matches!(value, SessionValue::From(_)));
        if scopes_by_caller
            && sqlx::query_scalar(IS_EXEMPT).fetch_one(&mut *connection).await.map_err(failure)?
        {
            let why = "the role is exempt from row-level security, so `settings` would scope nothing; \
                       use a role with neither SUPERUSER nor BYPASSRLS";
            return Err(Failure::Misconfigured(why.into()));
        }
        let statement = sqlx::query(AssertSqlSafe(job.sql.clone()));
        let statement = job.values.iter().fold(statement, |statement, value| match value {
            Bound::One(_, text) => statement.bind(text),
            Bound::Many(_, texts) => statement.bind(texts),
        });
        if !job.query.gives_rows() {
            return rows::changed(
                job.query,
                statement.execute(connection).await.map_err(failure)?.rows_affected(),
            );
        }
        let (mut found, mut rows) = (statement.fetch(connection), Rows::new(job.query));
        while let Some(row) = found.try_next().await.map_err(failure)? {
            rows.push(row.try_get(0).map_err(failure)?)?;
        }
        rows.finish(job.read_only)
    }
}

/// Every value travels as text, so that no number passes through a float.
pub(super) fn placeholder(position: usize, value: &Bound) -> String {
    let (holds, array) = match value {
        Bound::One(holds, _) => (holds, ""),
        Bound::Many(holds, _) => (holds, "[]"),
    };
    let cast = match holds {
        ValueType::Text | ValueType::Identifier => "text",
        ValueType::Integer => "bigint",
        ValueType::Number => "numeric",
        ValueType::Boolean => "boolean",
        ValueType::Date => "date",
        ValueType::Timestamp => "timestamptz",
        ValueType::Uuid => "uuid",
        ValueType::Json => "jsonb",
    };
    format!("(${position}::text{array}::{cast}{array})")
}

/// The server writes each row as JSON, since it knows every type, and sends NULL for those past the
/// limit on bytes.
pub(super) fn as_json_rows(prelude: &str, body: &str, query: &Query, read_only: bool) -> String {
    let with = if prelude.is_empty() { "WITH".to_owned() } else { format!("{prelude},") };
    // A SELECT may call a function that writes, which the limit on rows must not leave half done.
    let to_its_end = if read_only { "" } else { "WHERE (SELECT count(*) FROM remit_rows) > 0" };
    let (bytes, rows) = (query.max_bytes, query.max_rows + 1);
    format!(
        "{with} remit_rows AS ({body}) \
         SELECT CASE WHEN sum(octet_length(written)) OVER (ROWS UNBOUNDED PRECEDING) <= {bytes} THEN written END \
         FROM (SELECT row_to_json(remit_rows.*)::text AS written FROM remit_rows {to_its_end} LIMIT {rows}) \
         AS remit_json"
    )
}

fn code(error: &sqlx::Error) -> String {
    error.as_database_error().and_then(|error| error.code()).unwrap_or_default().into_owned()
}

/// No argument has a part in a setting, so a bad value is not the call's mistake, nor a missing record.
fn unsettable(error: sqlx::Error) -> Failure {
    let code = code(&error);
    match failure(error) {
        Failure::Rejected(_) => {
            Failure::Misconfigured(format!("PostgreSQL refused a value in `settings` (code {code})"))
        }
        other => other,
    }
}

/// By the codes of https://www.postgresql.org/docs/current/errcodes-appendix.html.
fn failure(error: sqlx::Error) -> Failure {
    let Some(refusal) = error.as_database_error() else { return Failure::unreachable(&error) };
    let code = code(&error);
    let routine = refusal.try_downcast_ref().and_then(PgDatabaseError::routine);
    match code.as_bytes() {
        // A row that row-level security does not allow has the same code as a missing right.
        b"42501" if routine == Some("ExecWithCheckOptions") => Failure::rejected(refusal),
        b"25006" => Failure::not_read_only(),
        b"57014" => Failure::TooSlow,
        [b'2', b'2' | b'3', ..] | [b'4', b'4', ..] | [b'P', b'0', ..] => Failure::rejected(refusal),
        // These are about the statement and the role's rights, and name no value.
        [b'4', b'2', ..] | [b'0', b'A', ..] | b"3F000" | b"21000" => {
            Failure::Misconfigured(format!("PostgreSQL said: {} (code {code})", refusal.message()))
        }
        _ => Failure::Unavailable(format!("PostgreSQL gave code {code}")),
    }
}
