//! Reading the pins without opening the store, which could migrate it under a gateway of an older version.

use std::path::Path;

use secrecy::SecretString;

use super::Database;
use crate::statement::query;
use crate::{Error, Pin, Result, Store, postgres, sqlite};

impl Store {
    /// The pins of the store in `data_dir`, or none if there is no store.
    pub async fn pins_in(data_dir: &Path) -> Result<Vec<Pin>> {
        match sqlite::File::find(data_dir) {
            Err(Error::Missing(_)) => Ok(Vec::new()),
            found => pins(&Database::Sqlite(found?)).await,
        }
    }

    /// The pins of the store in the PostgreSQL database at `url`.
    pub async fn pins_at(url: &SecretString) -> Result<Vec<Pin>> {
        pins(&Database::Postgres(postgres::Server::at(url)?)).await
    }
}

async fn pins(database: &Database) -> Result<Vec<Pin>> {
    let mut connection = database.reader().await.map_err(|error| database.cannot_open(error))?;
    let mut pins = Vec::new();
    let read = connection.each(query("SELECT upstream, name, accepted, offered FROM pins"), |row| {
        let (upstream, name) = (row.get("upstream")?, row.get("name")?);
        pins.push(Pin { upstream, name, accepted: row.get("accepted")?, offered: row.get("offered")? });
        Ok::<_, Error>(())
    });
    let read = read.await;
    connection.close().await;
    read.map(|()| pins)
}
