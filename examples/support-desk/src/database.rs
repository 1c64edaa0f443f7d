//! The desk as a SQLite file, which Remit queries itself.

use std::fs::File;
use std::path::Path;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};

/// They read `DESK_DATABASE`, `DESK_SMTP`, `WEB_URL`, `REMIT_HOST_KEY` and `REMIT_APPROVER_KEY`.
pub const REMIT_TOML: &str = include_str!("../database/remit.toml");
pub const POLICY: &str = include_str!("../database/policy.cedar");

/// Writes the records of `data.json` to a file that does not exist yet.
pub async fn create(file: &Path) -> Result<(), sqlx::Error> {
    File::create_new(file)?;
    let mut connection = SqliteConnectOptions::new().filename(file).connect().await?;
    sqlx::query(include_str!("../database/schema.sql")).bind(crate::RECORDS).execute(&mut connection).await?;
    connection.close().await
}
