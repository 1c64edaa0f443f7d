//! The stored format and its versions.

use std::time::{Duration, Instant};

use sqlx::AssertSqlSafe;

use crate::{
    Error, Result,
    connection::Connection,
    database::{Database, Engine, Turn},
    postgres,
    statement::query,
};

/// Entry `n` turns format `n` into format `n + 1`. A released entry is never edited.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/1.sql"),
    include_str!("../migrations/2.sql"),
    include_str!("../migrations/3.sql"),
    include_str!("../migrations/4.sql"),
    include_str!("../migrations/5.sql"),
];
const CURRENT: i64 = MIGRATIONS.len() as i64;

/// How long to wait for another process that is migrating.
const PATIENCE: Duration = Duration::from_secs(30);
/// A migration may index a long history.
const STEP_PATIENCE: Duration = Duration::from_secs(3600);

/// Brings the store to the current format in one transaction, so a crash leaves the old one.
///
/// Gives its connection, for the caller to close once others are open. On closing its last one, SQLite
/// copies its log to the file and removes it, which takes several syncs.
pub(crate) async fn migrate(database: &Database) -> Result<Connection> {
    let deadline = Instant::now() + PATIENCE;
    let mut connection = database.writer(deadline, database.own_patience()).await?;
    if connection.engine == Engine::Postgres {
        postgres::check_encoding(&mut connection).await?;
        // A replica that joins others has no reason to make them wait.
        if supported_version(&mut connection).await == Ok(CURRENT) {
            return Ok(connection);
        }
    }
    connection.patience = STEP_PATIENCE;
    connection.begin_write(Turn::Alone, deadline).await?;
    connection.run("CREATE TABLE IF NOT EXISTS migrations (version BIGINT NOT NULL PRIMARY KEY)").await?;
    let found = supported_version(&mut connection).await?;
    for (version, &sql) in (1_i64..).zip(MIGRATIONS) {
        if version > found {
            match connection.engine {
                Engine::Sqlite => connection.run(sql).await?,
                Engine::Postgres => connection.run(AssertSqlSafe(postgres::with_byte_order(sql))).await?,
            }
            connection.execute(query("INSERT INTO migrations (version) VALUES ($1)").bind(version)).await?;
        }
    }
    connection.run("COMMIT").await?;
    Ok(connection)
}

/// Like [`migrate`], but an empty database is an error, where a new store would verify as whole.
pub(crate) async fn migrate_existing(database: &Database) -> Result<Option<Connection>> {
    let mut connection = database.reader().await?;
    let found = supported_version(&mut connection).await;
    connection.close().await;
    match found? {
        CURRENT => Ok(None),
        ..=0 => Err(Error::damaged("it does not say which format it has")),
        _ => migrate(database).await.map(Some),
    }
}

/// The store's format, unless it is newer than this code.
pub(crate) async fn supported_version(connection: &mut Connection) -> Result<i64> {
    let newest = query("SELECT COALESCE(MAX(version), 0) AS newest FROM migrations");
    supported(connection.row(newest).await?.get("newest")?)
}

pub(crate) fn supported(format: i64) -> Result<i64> {
    match format {
        found if found > CURRENT => Err(Error::Newer { found, supported: CURRENT }),
        found => Ok(found),
    }
}
