//! The stored format and its versions.

use std::time::{Duration, Instant};

use sqlx::{AnyConnection, Connection, Executor};

use crate::{
    Error, Result,
    sqlite::{self, Database},
};

/// Entry `n` turns format `n` into format `n + 1`. A released entry is never edited.
const MIGRATIONS: &[&str] = &[include_str!("../migrations/1.sql"), include_str!("../migrations/2.sql")];
const CURRENT: i64 = MIGRATIONS.len() as i64;

/// How long to wait for another process that is migrating.
const PATIENCE: Duration = Duration::from_secs(30);

/// Brings the store to the current format in one transaction, so a crash leaves the old one.
pub(crate) async fn migrate(database: &Database) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    let mut connection = database.writer(deadline).await?;
    sqlite::begin_write(&mut connection, deadline).await?;
    connection.execute("CREATE TABLE IF NOT EXISTS migrations (version BIGINT NOT NULL PRIMARY KEY)").await?;
    let found = supported_version(&mut connection).await?;
    for (version, &sql) in (1_i64..).zip(MIGRATIONS) {
        if version > found {
            connection.execute(sql).await?;
            let applied = sqlx::query("INSERT INTO migrations (version) VALUES ($1)").bind(version);
            connection.execute(applied).await?;
        }
    }
    connection.execute("COMMIT").await?;
    Ok(connection.close().await?)
}

/// Like [`migrate`], but an emptied file is an error, where a new store would verify as whole.
pub(crate) async fn migrate_existing(database: &Database) -> Result<()> {
    let mut connection = database.connect().await?;
    let found = supported_version(&mut connection).await;
    connection.close().await?;
    match found? {
        CURRENT => Ok(()),
        ..=0 => Err(Error::damaged("it does not say which format it has")),
        _ => migrate(database).await,
    }
}

/// The store's format, unless it is newer than this code.
pub(crate) async fn supported_version(connection: &mut AnyConnection) -> Result<i64> {
    let newest = sqlx::query_scalar("SELECT COALESCE(MAX(version), 0) FROM migrations");
    match newest.fetch_one(connection).await? {
        found if found > CURRENT => Err(Error::Newer { found, supported: CURRENT }),
        found => Ok(found),
    }
}
