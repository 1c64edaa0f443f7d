//! The suite on PostgreSQL, and what only a server can suffer.

mod outages;
mod server;
#[path = "../suite/mod.rs"]
#[allow(clippy::duplicate_mod, reason = "one suite runs on both databases")]
mod suite;

use std::sync::{
    Arc, Weak,
    atomic::{AtomicU32, Ordering},
};

use remit_test_postgres::Cluster;
use tokio::sync::Mutex;

use super::*;

const LOCK: &str = "BEGIN; LOCK TABLE migrations";
/// Fails the last statement of a batch, when its other changes have been made.
const FAIL_WRITES: &str = "
    CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no room'; END $$;
    CREATE TRIGGER fault BEFORE INSERT ON audit_chains EXECUTE FUNCTION fault()";
const ALLOW_WRITES: &str = "DROP FUNCTION fault CASCADE";

/// A new database, whose locale does not sort by bytes.
struct Place {
    cluster: Arc<Cluster>,
    database: String,
}

impl Place {
    async fn new() -> Self {
        // Tests that overlap share a server, and the last of them stops it.
        static SHARED: Mutex<Weak<Cluster>> = Mutex::const_new(Weak::new());
        static MADE: AtomicU32 = AtomicU32::new(0);
        let mut shared = SHARED.lock().await;
        let cluster = match shared.upgrade() {
            Some(cluster) => cluster,
            None => Arc::new(Cluster::start().await),
        };
        *shared = Arc::downgrade(&cluster);
        let database = format!("store_{}", MADE.fetch_add(1, Ordering::Relaxed));
        cluster
            .execute(&format!(
                "CREATE DATABASE {database} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'"
            ))
            .await;
        Self { cluster, database }
    }

    fn url(&self) -> String {
        self.cluster.url_of("admin", &self.database)
    }

    fn address(&self) -> String {
        self.url()
    }

    async fn open_at(address: &str) -> remit_store::Result<Store> {
        Store::connect(&address.into()).await
    }

    async fn open_existing(&self) -> remit_store::Result<Store> {
        Store::connect_existing(&self.url().into()).await
    }
}
