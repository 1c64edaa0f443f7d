//! Remit's tasks, tokens, operations, pins, stored labels and audit record.
//!
//! Several processes may share one store, so a [`Change`] states what it expects to find and fails
//! with [`Error::Conflict`] if another writer came first. Each [`Store`] has one writer, which puts
//! whatever is waiting into one transaction and pays for one sync.
//!
//! The SQL is portable. What only one database needs is in the `sqlite` or the `postgres` module.

mod audit;
mod bell;
mod bulk;
mod change;
mod connection;
mod database;
mod error;
mod model;
mod postgres;
mod purge;
mod queue;
mod read;
mod readers;
mod schema;
mod sqlite;
mod statement;
mod sweep;
mod versions;
mod writer;

use std::{path::Path, sync::Arc};

use secrecy::SecretString;

use audit::index::Indexer;
pub use audit::{
    BadCheckpoint, Break, Checkpoint, Extent, Fault, Heads, Pass, Placed, Progress, PublicKey, Record,
    SigningKey, Tally, Tombstone, Verdict,
};
pub use audit::{
    Bookmark, Effort, Filter, LONGEST_PAGE, Measure, Only, Order, Page, Summary, Tail, Tallies, parse_time,
};
use bell::Bell;
pub use change::{Change, Move};
use database::Database;
pub use error::{Error, Result};
pub use model::{Entry, Mark, Operation, OperationSize, OperationState, Pin, Task, Token};
pub use purge::{Aged, Scoured};
use queue::Queue;
use readers::Readers;
use versions::Versions;

/// A handle on a store. Clones share one writer and one audit chain.
#[derive(Clone, Debug)]
pub struct Store {
    database: Arc<Database>,
    readers: Arc<Readers>,
    versions: Arc<Versions>,
    queue: Arc<Queue>,
    bell: Arc<Bell>,
    indexer: Arc<Indexer>,
    /// See [`Store::with_own_caches`].
    has_own_caches: bool,
}

/// Who opens a store.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Opener {
    /// Creates it if need be, and keeps watch on a server.
    Gateway,
    /// Does neither, so it needs no right to write.
    Command,
}

impl Store {
    /// Opens the store in `data_dir`, creating or migrating it as needed.
    pub async fn open(data_dir: &Path) -> Result<Self> {
        let database = Database::Sqlite(sqlite::File::create(data_dir)?);
        Self::start(database, Opener::Gateway, || Bell::open(data_dir, true)).await
    }

    /// Opens the store in `data_dir` only if there is one. It writes nothing, unless to migrate.
    pub async fn open_existing(data_dir: &Path) -> Result<Self> {
        let database = Database::Sqlite(sqlite::File::find(data_dir)?);
        Self::start(database, Opener::Command, || Bell::open(data_dir, false)).await
    }

    /// Opens the store in the PostgreSQL database at `url`, creating or migrating its tables as needed.
    ///
    /// A server on another machine must show a valid certificate, unless the URL has an `sslmode`.
    pub async fn connect(url: &SecretString) -> Result<Self> {
        Self::start(Database::Postgres(postgres::Server::at(url)?), Opener::Gateway, Bell::absent).await
    }

    /// Like [`Store::connect`], but only if the database holds a store. It writes nothing, unless to migrate.
    pub async fn connect_existing(url: &SecretString) -> Result<Self> {
        Self::start(Database::Postgres(postgres::Server::at(url)?), Opener::Command, Bell::absent).await
    }

    /// Whether [`Store::connect`] could read this URL. Nothing is dialled.
    pub fn check_url(url: &SecretString) -> Result<()> {
        postgres::Server::at(url).map(drop)
    }

    async fn start(database: Database, opener: Opener, bell: impl FnOnce() -> Bell) -> Result<Self> {
        let database = Arc::new(database);
        let started = async {
            let migrator = match opener {
                Opener::Gateway => Some(schema::migrate(&database).await?),
                Opener::Command => schema::migrate_existing(&database).await?,
            };
            let mut reader = database.reader().await?;
            // SQLite counts a connection as open only once it has read something.
            schema::supported_version(&mut reader).await?;
            let readers = Arc::new(Readers::new(Arc::clone(&database), reader));
            let (queue, inbox) = queue::new();
            let store = Self {
                database: Arc::clone(&database),
                readers,
                versions: Arc::default(),
                queue: Arc::new(queue),
                bell: Arc::new(bell()),
                indexer: Arc::new(Indexer::idle()),
                has_own_caches: false,
            };
            writer::spawn(&store, inbox, opener == Opener::Gateway && database.is_server()).await?;
            if let Some(migrator) = migrator {
                migrator.close().await;
            }
            if opener == Opener::Gateway {
                store.indexer.start(Arc::clone(&database))?;
            }
            Ok(store)
        };
        // Boxed, so that callers' futures stay small and their types shallow.
        Box::pin(started).await.map_err(|error| database.cannot_open(error))
    }

    /// While this stays the same, no other opening of the store has changed a task, a mark or an entry.
    /// On PostgreSQL it is never the same twice.
    pub fn generation(&self) -> u64 {
        if self.has_own_caches {
            self.bell.doubt();
        }
        self.bell.generation()
    }

    /// For a caller who shares no caches with the users of other clones. Each then sees the other's changes.
    #[must_use]
    pub fn with_own_caches(self) -> Self {
        Self { has_own_caches: true, ..self }
    }

    /// False from a failed write until the writer, which keeps trying, succeeds. False once closed.
    /// A server that stops answering counts as a failed write, even if nobody writes.
    pub fn healthy(&self) -> bool {
        self.queue.check_health().is_ok()
    }

    /// Writes what is queued and closes the store, for all clones. An error counts the records lost.
    pub async fn close(&self) -> Result<()> {
        self.indexer.stop().await;
        let flushed = self.queue.close().await;
        self.readers.close().await;
        flushed
    }

    /// Queues a record and returns. It is synced within 100 ms if the disk keeps up.
    ///
    /// A full queue waits half a second before it refuses, and an unhealthy store refuses at once.
    /// A record that was accepted is kept through any failure until it is written or the store closes.
    pub async fn note(&self, record: Record) -> Result<()> {
        self.indexer.count(1);
        self.queue.note(record).await
    }

    /// Applies all of `changes`, in order, or none, and returns once they are synced.
    ///
    /// Records noted earlier are synced too. A commit that returns an error is never tried again, and
    /// one whose future is dropped is still applied whole or not at all. One case is beyond any
    /// database: if the disk reports a failed sync yet keeps the bytes, and the process dies before its
    /// next write, a commit that was reported as failed is found whole after the restart. The same goes for
    /// a commit whose answer from a server was lost. So after an error, read before assuming either way.
    pub async fn commit(&self, changes: Vec<Change>) -> Result<()> {
        let count = changes.len();
        let mut unheard = Unheard(changes.iter().any(Change::rings).then_some(&*self.bell));
        let outcome = self.queue.commit(changes).await;
        unheard.0.take_if(|_| !self.has_own_caches);
        outcome.inspect(|()| self.indexer.count(count))
    }
}

/// A caller who leaves has not taken its change into what this process caches. This covers a commit
/// that was answered by then, and the writer covers one that was not.
struct Unheard<'a>(Option<&'a Bell>);

impl Drop for Unheard<'_> {
    fn drop(&mut self) {
        self.0.into_iter().for_each(Bell::doubt);
    }
}
