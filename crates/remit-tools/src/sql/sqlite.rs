//! Queries on a SQLite file. Each call opens it anew, so that nothing is left over from another.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::TryStreamExt;
use remit_core::Problem;
use remit_json::{Draft, Json, Limits};
use sqlx::sqlite::{SqliteArguments, SqliteConnectOptions, SqliteRow};
use sqlx::{
    AssertSqlSafe, Column, ConnectOptions, Executor, Row, SqlSafeStr, SqliteConnection, TypeInfo, ValueRef,
};
use tokio::sync::OwnedSemaphorePermit;

use super::Job;
use super::argument::Bound;
use super::config::ValueType;
use super::failure::Failure;
use super::rows::{self, Rows};
use crate::{Output, OwnFiles};

pub(super) const OWN_FILE: &str = "The database is one of Remit's own files";
/// How many of SQLite's instructions run between two looks at whether anyone still waits.
const STEPS: i32 = 1000;

pub(super) struct Sqlite {
    /// Absolute, so that SQLite cannot take it for a URI or `:memory:`, and with its links resolved.
    file: PathBuf,
}

type Statement = sqlx::query::Query<'static, sqlx::Sqlite, SqliteArguments>;

impl Sqlite {
    pub fn new(file: &Path) -> Result<Self, Problem> {
        let missing = || {
            let problem = Problem::new(format!("there is no file {}", file.display()));
            problem.fix("name a database that exists, since Remit creates none").under(&[&"sqlite"])
        };
        Ok(Self { file: file.canonicalize().ok().filter(|file| file.is_file()).ok_or_else(missing)? })
    }

    pub fn is_one_of(&self, own: &OwnFiles) -> bool {
        let file = self.file.canonicalize().unwrap_or_else(|_| self.file.clone());
        own.paths().any(|path| file.starts_with(path)) || is_hard_link_to(&file, own)
    }

    pub async fn run(
        &self,
        job: &Job<'_>,
        own: &OwnFiles,
        slot: OwnedSemaphorePermit,
    ) -> Result<Output, Failure> {
        if self.is_one_of(own) {
            return Err(Failure::OutOfBounds(OWN_FILE.into()));
        }
        let options = SqliteConnectOptions::new()
            .filename(&self.file)
            .create_if_missing(false)
            .read_only(job.read_only)
            .busy_timeout(job.query.timeout.duration().min(std::time::Duration::from_secs(3600)))
            .row_buffer_size(4)
            .disable_statement_logging();
        let mut connection = options.connect().await.map_err(failure)?;
        // The query runs on a thread, which goes on until it sees that this future is gone.
        let waiting = Arc::new(());
        let waiter = Arc::downgrade(&waiting);
        connection.lock_handle().await.map_err(failure)?.set_progress_handler(STEPS, move || {
            let _held_while_the_thread_lives = &slot;
            waiter.strong_count() > 0
        });
        if job.read_only {
            return read(&mut connection, job).await;
        }
        // On any early return the connection closes, which rolls back.
        connection.execute("BEGIN IMMEDIATE").await.map_err(failure)?;
        let output = read(&mut connection, job).await?;
        job.committing.store(true, Ordering::Relaxed);
        connection.execute("COMMIT").await.map_err(|error| match primary_code(&error) {
            Some(BUSY | CONSTRAINT | READONLY) => failure(error),
            _ => Failure::InDoubt,
        })?;
        Ok(output)
    }
}

#[cfg(unix)]
fn is_hard_link_to(file: &Path, own: &OwnFiles) -> bool {
    use std::os::unix::fs::MetadataExt;
    let Some(linked) = file.metadata().ok().filter(|found| found.nlink() > 1) else { return false };
    let is_it =
        |path: &Path| path.metadata().is_ok_and(|it| (it.dev(), it.ino()) == (linked.dev(), linked.ino()));
    let holds_it =
        |folder: &Path| folder.read_dir().into_iter().flatten().flatten().any(|it| is_it(&it.path()));
    own.paths().any(|path| is_it(path) || holds_it(path))
}

#[cfg(not(unix))]
fn is_hard_link_to(_: &Path, _: &OwnFiles) -> bool {
    false
}

pub(super) fn placeholder(position: usize) -> String {
    format!("(?{position})")
}

async fn read(connection: &mut SqliteConnection, job: &Job<'_>) -> Result<Output, Failure> {
    // SQLite has one code for a wrong name and for a value that a function cannot take. Only the first shows here.
    connection.prepare(AssertSqlSafe(job.sql.clone()).into_sql_str()).await.map_err(unprepared)?;
    let statement = job.values.iter().fold(sqlx::query(AssertSqlSafe(job.sql.clone())), bind);
    if !job.query.gives_rows() {
        return rows::changed(
            job.query,
            statement.execute(connection).await.map_err(failure)?.rows_affected(),
        );
    }
    let (mut found, mut rows) = (statement.fetch(connection), Rows::new(job.query));
    // A write is read to its end, where it may yet fail.
    while !(job.read_only && rows.is_cut())
        && let Some(row) = found.try_next().await.map_err(failure)?
    {
        rows.push(as_json(&row, &job.query.json_columns, rows.room())?)?;
    }
    rows.finish(job.read_only)
}

fn bind(statement: Statement, value: &Bound) -> Statement {
    use ValueType::{Boolean, Integer, Number};
    match value {
        Bound::One(Boolean, Some(text)) => statement.bind(text == "true"),
        Bound::One(Integer | Number, Some(text)) => match text.parse::<i64>() {
            Ok(whole) => statement.bind(whole),
            Err(_) => statement.bind(text.parse::<f64>().ok()),
        },
        Bound::One(_, text) => statement.bind(text.clone()),
        // SQLite has no arrays, so a list is JSON for `json_each`.
        Bound::Many(Boolean | Integer | Number | ValueType::Json, items) => {
            statement.bind(items.as_ref().map(|items| format!("[{}]", items.join(","))))
        }
        Bound::Many(_, items) => statement.bind(items.clone().map(|items| Draft::from(items).to_string())),
    }
}

/// `None` if it needs more than `room` bytes. A repeated column stays repeated, for the parser to refuse.
fn as_json(row: &SqliteRow, json_columns: &[String], room: usize) -> Result<Option<String>, Failure> {
    if let Some(absent) = json_columns.iter().find(|name| row.try_column(name.as_str()).is_err()) {
        return Err(Failure::Misconfigured(format!(
            "`json` lists `{absent}`, which is no column of the query"
        )));
    }
    let (mut members, mut size) = (Vec::new(), 0);
    for column in row.columns() {
        let (at, name) = (column.ordinal(), column.name().to_owned());
        let unreadable = || Failure::Misconfigured(format!("column `{name}` cannot be given as JSON"));
        let stored = row.try_get_raw(at).map_err(failure)?;
        let bytes = || row.try_get_unchecked::<&[u8], _>(at).map_err(failure);
        let value = match stored.type_info().name() {
            _ if stored.is_null() => Draft::Null,
            "INTEGER" => match row.try_get_unchecked(at).map_err(failure)? {
                flag @ (0 | 1) if column.type_info().name() == "BOOLEAN" => Draft::Bool(flag == 1),
                whole => Draft::Int(whole),
            },
            "REAL" => match row.try_get_unchecked(at).map_err(failure)? {
                f64::INFINITY => "Infinity".into(),
                f64::NEG_INFINITY => "-Infinity".into(),
                real => Json::from_serialize(&real).map_err(|_| unreadable())?.into(),
            },
            _ if size + bytes()?.len() > room => return Ok(None),
            _ if json_columns.contains(&name) => {
                Json::parse(bytes()?, Limits::default()).map_err(|_| unreadable())?.into()
            }
            "TEXT" => str::from_utf8(bytes()?).map_err(|_| unreadable())?.to_owned().into(),
            _ => hexadecimal(bytes()?).into(),
        };
        let member = format!("{}:{value}", Draft::from(name));
        size += member.len();
        members.push(member);
    }
    Ok(Some(format!("{{{}}}", members.join(","))))
}

/// As PostgreSQL writes a `bytea`.
fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().fold(String::from("\\x"), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

// From https://sqlite.org/rescode.html. The low byte of an extended code is its primary one.
const ERROR: u32 = 1;
const BUSY: u32 = 5;
const READONLY: u32 = 8;
const TOOBIG: u32 = 18;
const CONSTRAINT: u32 = 19;
const MISMATCH: u32 = 20;

fn primary_code(error: &sqlx::Error) -> Option<u32> {
    Some(error.as_database_error()?.code()?.parse::<u32>().ok()? & 0xff)
}

fn unprepared(error: sqlx::Error) -> Failure {
    match (error.as_database_error(), primary_code(&error)) {
        (Some(error), Some(ERROR)) => Failure::Misconfigured(format!("SQLite said: {}", error.message())),
        _ => failure(error),
    }
}

fn failure(error: sqlx::Error) -> Failure {
    match (error.as_database_error(), primary_code(&error)) {
        (None, _) => Failure::unreachable(&error),
        (Some(error), Some(ERROR | CONSTRAINT | MISMATCH | TOOBIG)) => Failure::rejected(error),
        // Its extended codes are about the file's state, not about the query.
        (Some(error), Some(READONLY)) if error.code().as_deref() == Some("8") => Failure::not_read_only(),
        (Some(error), _) => Failure::Unavailable(format!("SQLite said: {}", error.message())),
    }
}
