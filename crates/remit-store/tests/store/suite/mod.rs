//! What holds on every database. Each includes this module, and gives it a `Place` to keep a store in.

mod audit;
mod batches;
mod checkpoints;
mod conditions;
mod erasure;
pub(super) mod failure;
pub(super) mod generation;
mod lifetime;
mod queries;
mod searching;
mod sharing;
pub(super) mod tampering;
mod text;

use super::*;

fn key(seed: u8) -> remit_store::SigningKey {
    remit_store::SigningKey::from_seed(&[seed; 32]).unwrap()
}

/// Ways into the database that bypass the store.
impl Place {
    pub(super) async fn with_store() -> (Self, Store) {
        let place = Self::new().await;
        let store = place.open().await;
        (place, store)
    }

    pub(super) async fn open(&self) -> Store {
        Self::open_at(&self.address()).await.unwrap()
    }

    pub(super) async fn connect(&self) -> AnyConnection {
        sqlx::any::install_default_drivers();
        AnyConnection::connect(&self.url()).await.unwrap()
    }

    pub(super) async fn run(&self, sql: &str) {
        let mut connection = self.connect().await;
        connection.execute(AssertSqlSafe(sql)).await.unwrap();
        connection.close().await.unwrap();
    }

    pub(super) async fn count(&self, table: &str) -> i64 {
        let mut connection = self.connect().await;
        let count = sqlx::query_scalar(AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}")));
        let count = count.fetch_one(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        count
    }

    /// Keeps the store from writing until the connection is closed.
    pub(super) async fn lock(&self) -> AnyConnection {
        let mut connection = self.connect().await;
        connection.execute(LOCK).await.unwrap();
        connection
    }

    /// What `remit audit verify` does.
    pub(super) async fn verify(&self) -> remit_store::Result<Verdict> {
        let store = self.open_existing().await?;
        let verdict = store.verify().await;
        store.close().await.unwrap();
        verdict
    }
}
