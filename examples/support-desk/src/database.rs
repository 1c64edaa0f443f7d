//! The desk as a SQLite file, which Remit queries itself.

use std::fs::File;
use std::path::Path;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};

/// Writes the records of `data.json` to a file that does not exist yet.
pub async fn create(file: &Path) -> Result<(), sqlx::Error> {
    File::create_new(file)?;
    let mut connection = SqliteConnectOptions::new().filename(file).connect().await?;
    sqlx::query(include_str!("../schema.sql")).bind(crate::RECORDS).execute(&mut connection).await?;
    connection.close().await
}
