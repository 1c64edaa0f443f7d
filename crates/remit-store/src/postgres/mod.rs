//! All that is particular to PostgreSQL: its URL, its locks and its text.
//!
//! Every setting lasts for one transaction, so neither a role's defaults nor a pooler can change it.

mod text;

use std::{
    fmt,
    time::{Duration, Instant},
};

use secrecy::{ExposeSecret, SecretString};
use sqlx::{AssertSqlSafe, ConnectOptions, any::AnyConnectOptions};

pub(crate) use self::text::{escape, unescape};
use crate::{
    Error, Result,
    connection::{Connection, Mishap},
    database::{Engine, Turn},
    statement::query,
};

/// The advisory lock that every writer holds, shared or alone. It spells "remit".
const TURN_LOCK: i64 = 0x72_65_6d_69_74;
/// How long a shared turn waits for a row. Two batches that want each other's rows would otherwise wait
/// a second for the server to notice. The one that gives up starts again alone, where it cannot deadlock.
const ROW_PATIENCE_MS: u128 = 100;
/// The server ends a transaction whose replica has frozen or vanished, which frees its locks.
const ABANDONED_AFTER_MS: u32 = 3000;
/// One step of `verify` may read a whole table.
const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(600);

const MALFORMED: &str = "its URL is not of the form postgres://user:password@host:port/database, or a \
     parameter has an invalid value; percent-encode any special character in the password";

pub(crate) struct Server {
    options: AnyConnectOptions,
}

/// The options would print the password.
impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Server").finish_non_exhaustive()
    }
}

impl Server {
    pub(crate) fn at(url: &SecretString) -> Result<Self> {
        // With a bare `/` or `#` in the password, its tail would be taken for a name, and errors quote names.
        let url = remit_postgres_url::parse(url.expose_secret())
            .filter(|url| !url.path().contains('@') && url.fragment().is_none())
            .ok_or_else(|| Error::CannotConnect(MALFORMED.into()))?;
        sqlx::any::install_default_drivers();
        Ok(Self { options: AnyConnectOptions::from_url(&url)?.disable_statement_logging() })
    }

    pub(crate) async fn connect(&self, patience: Duration) -> Result<Connection> {
        Connection::open(&self.options, Engine::Postgres, patience).await
    }
}

pub(crate) async fn begin_write(connection: &mut Connection, turn: Turn, deadline: Instant) -> Result<()> {
    // Zero would mean no limit.
    let wait = deadline.saturating_duration_since(Instant::now()).as_millis().max(1);
    let (lock, row_wait) = match turn {
        Turn::Shared => ("pg_advisory_xact_lock_shared", ROW_PATIENCE_MS),
        Turn::Alone => ("pg_advisory_xact_lock", wait),
    };
    // With `synchronous_commit` off, a crash could forget that an effect has run. Other values are kept.
    let script = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE;
         SET LOCAL idle_in_transaction_session_timeout = {ABANDONED_AFTER_MS};
         SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
         SET LOCAL lock_timeout = {wait};
         SELECT 1 FROM {lock}({TURN_LOCK});
         SET LOCAL lock_timeout = {row_wait}"
    );
    connection.run(AssertSqlSafe(script)).await
}

pub(crate) async fn begin_snapshot(connection: &mut Connection) -> Result<()> {
    connection.run("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY").await?;
    connection.patience = SNAPSHOT_PATIENCE;
    Ok(())
}

/// In another encoding, some users' text could not be recorded.
pub(crate) async fn check_encoding(connection: &mut Connection) -> Result<()> {
    let row = connection.row(query("SELECT current_setting('server_encoding') AS encoding")).await?;
    match row.get::<String>("encoding")?.as_str() {
        "UTF8" => Ok(()),
        other => Err(Error::unavailable(format!("the database's encoding is {other}; create one with UTF8"))),
    }
}

/// Text sorts by its bytes, as in SQLite, whatever the database's locale and the system's version of it.
pub(crate) fn with_byte_order(migration: &str) -> String {
    migration.replace(" TEXT", r#" TEXT COLLATE "C""#)
}

/// The codes are those of the manual's appendix "PostgreSQL Error Codes".
pub(crate) fn mishap(error: &sqlx::Error) -> Option<Mishap> {
    match error {
        sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) => Some(Mishap::Lost),
        sqlx::Error::Database(error) => match error.code()?.as_bytes() {
            b"55P03" | b"40P01" => Some(Mishap::Contended),
            [b'2', b'2', ..] | [b'5', b'4', ..] => Some(Mishap::Unfit),
            [b'0', b'8', ..] | [b'5', b'7', b'P', ..] | b"25P03" => Some(Mishap::Lost),
            _ => None,
        },
        _ => None,
    }
}
