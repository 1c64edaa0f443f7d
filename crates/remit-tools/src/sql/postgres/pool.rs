//! Connections between calls. One comes back only after it has been wiped; in any doubt it is closed.
//!
//! sqlx's pool takes a connection back whenever it is dropped, and cannot stop a running query.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use remit_core::Problem;
use secrecy::{ExposeSecret, SecretString};
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor, PgConnection};
use tokio::sync::OwnedSemaphorePermit;

use crate::sql::failure::Failure;

/// `DISCARD ALL`, but for the prepared statements. A function that a query calls can leave any of these.
const WIPE: &str = "CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL; UNLISTEN *; \
     SELECT pg_advisory_unlock_all(); DISCARD TEMP; DISCARD SEQUENCES";
/// Behind a pooler the process may have moved on, so the transaction's start must match too.
const TERMINATE: &str = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
     WHERE pid = $1 AND extract(epoch FROM xact_start)::text = $2";
const TIME_TO_TERMINATE: Duration = Duration::from_secs(5);

pub(super) struct Pool {
    options: PgConnectOptions,
    idle: Mutex<Vec<PgConnection>>,
}

/// A connection with an open transaction.
pub(super) struct Lease {
    pub connection: PgConnection,
    watch: Watch,
}

struct Watch {
    pool: Arc<Pool>,
    slot: Option<OwnedSemaphorePermit>,
    /// The server's process, and when its transaction began.
    running: Option<(i32, String)>,
}

impl Pool {
    pub fn new(url: &SecretString) -> Result<Self, Problem> {
        let unusable = || {
            Problem::new("this is no PostgreSQL connection string")
                .fix("write it like `postgres://USER:PASSWORD@HOST/DATABASE`")
        };
        Ok(Self {
            options: remit_postgres_url::options(url.expose_secret()).ok_or_else(unusable)?,
            idle: Mutex::default(),
        })
    }

    pub async fn begin(
        self: &Arc<Self>,
        read_only: bool,
        slot: OwnedSemaphorePermit,
    ) -> Result<Lease, Failure> {
        let begin = if read_only { "BEGIN READ ONLY" } else { "BEGIN" };
        let watch = Watch { pool: Arc::clone(self), slot: Some(slot), running: None };
        // The server may have closed any of them since.
        while let Some(mut connection) = self.take_idle() {
            if connection.execute(begin).await.is_ok() {
                return Ok(Lease { connection, watch });
            }
        }
        let mut connection = self.options.connect().await.map_err(|error| Failure::unreachable(&error))?;
        connection.execute(begin).await.map_err(|error| Failure::unreachable(&error))?;
        Ok(Lease { connection, watch })
    }

    fn take_idle(&self) -> Option<PgConnection> {
        self.idle.lock().pop()
    }

    async fn terminate(&self, process: i32, started: String) -> Result<(), sqlx::Error> {
        let mut connection = self.options.connect().await?;
        sqlx::query(TERMINATE).bind(process).bind(started).execute(&mut connection).await?;
        connection.close().await
    }
}

impl Lease {
    /// Closing the socket is not enough: the server notices only when it next writes.
    pub fn stop_if_dropped(&mut self, process: i32, started: String) {
        self.watch.running = Some((process, started));
    }

    pub async fn give_back(mut self, roll_back: bool) {
        let ended = !roll_back || self.connection.execute("ROLLBACK").await.is_ok();
        if ended && self.connection.execute(WIPE).await.is_ok() {
            self.watch.running = None;
            self.watch.pool.idle.lock().push(self.connection);
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let (Some((process, started)), Ok(runtime)) =
            (self.running.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        let (pool, slot) = (Arc::clone(&self.pool), self.slot.take());
        runtime.spawn(async move {
            let stopped = tokio::time::timeout(TIME_TO_TERMINATE, pool.terminate(process, started)).await;
            if !matches!(stopped, Ok(Ok(()))) {
                tracing::warn!("an abandoned query could not be stopped, and may run until its time limit");
            }
            drop(slot);
        });
    }
}
