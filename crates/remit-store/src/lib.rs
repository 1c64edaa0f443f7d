//! Remit's tasks, tokens, operations, pins, stored labels and audit record.
//!
//! Several processes may share one store, so a [`Change`] states what it expects to find and fails
//! with [`Error::Conflict`] if another writer came first. Each [`Store`] has one writer, which puts
//! whatever is waiting into one transaction and pays for one sync.
//!
//! The SQL is portable. What only SQLite needs is in the `sqlite` module.

mod audit;
mod bell;
mod change;
mod error;
mod model;
mod queue;
mod read;
mod schema;
mod sqlite;
mod writer;

use std::{path::Path, sync::Arc};

use sqlx::AnyPool;

pub use audit::{Break, Fault, Record, Verdict};
use bell::Bell;
pub use change::{Change, Move};
pub use error::{Error, Result};
pub use model::{Entry, Mark, Operation, OperationState, Pin, Task, Token};
use queue::Queue;
use sqlite::Database;

/// A handle on a store. Clones share one writer and one audit chain.
#[derive(Clone, Debug)]
pub struct Store {
    readers: AnyPool,
    queue: Arc<Queue>,
    bell: Arc<Bell>,
}

impl Store {
    /// Opens the store in `data_dir`, creating or migrating it as needed.
    pub async fn open(data_dir: &Path) -> Result<Self> {
        let database = Database::create(data_dir)?;
        schema::migrate(&database).await.map_err(|error| database.cannot_open(error))?;
        Self::start(database, Bell::open(data_dir, true))
    }

    /// Opens the store in `data_dir` only if there is one. It writes nothing, unless to migrate.
    pub async fn open_existing(data_dir: &Path) -> Result<Self> {
        let database = Database::find(data_dir)?;
        schema::migrate_existing(&database).await.map_err(|error| database.cannot_open(error))?;
        Self::start(database, Bell::open(data_dir, false))
    }

    fn start(database: Database, bell: Bell) -> Result<Self> {
        let readers = database.readers();
        let (queue, inbox) = queue::new();
        let bell = Arc::new(bell);
        writer::spawn(database, inbox, Arc::clone(&bell))?;
        Ok(Self { readers, queue: Arc::new(queue), bell })
    }

    /// While this stays the same, no other opening of the store has changed a task, a mark or an entry.
    pub fn generation(&self) -> u64 {
        self.bell.generation()
    }

    /// False from a failed write until the writer, which keeps trying, succeeds. False once closed.
    pub fn healthy(&self) -> bool {
        self.queue.check_health().is_ok()
    }

    /// Writes what is queued and closes the store, for all clones. An error counts the records lost.
    pub async fn close(&self) -> Result<()> {
        let flushed = self.queue.close().await;
        self.readers.close().await;
        flushed
    }

    /// Queues a record and returns. It is synced within 100 ms if the disk keeps up.
    ///
    /// A full queue waits half a second before it refuses, and an unhealthy store refuses at once.
    /// A record that was accepted is kept through any failure until it is written or the store closes.
    pub async fn note(&self, record: Record) -> Result<()> {
        self.queue.note(record).await
    }

    /// Applies all of `changes`, in order, or none, and returns once they are synced.
    ///
    /// Records noted earlier are synced too. A commit that returns an error is never tried again, and
    /// one whose future is dropped is still applied whole or not at all. One case is beyond any
    /// database: if the disk reports a failed sync yet keeps the bytes, and the process dies before its
    /// next write, a commit that was reported as failed is found whole after the restart.
    pub async fn commit(&self, changes: Vec<Change>) -> Result<()> {
        self.queue.commit(changes).await
    }

    /// Checks the database's structure and every audit chain, on one snapshot and in constant memory.
    ///
    /// It finds a record that was edited, removed, reordered or inserted, a tail that was cut, and a
    /// chain that was removed. The links use no secret, so it cannot find the work of someone who
    /// rewrites everything that depends on a change: the later links of that chain, its head, the
    /// chains tied to it and the count of chains. Putting back an older copy of the files is such a
    /// rewrite. Only a signed checkpoint that is kept elsewhere can show those.
    pub async fn verify(&self) -> Result<Verdict> {
        self.queue.settle().await;
        let mut snapshot = self.readers.begin().await?;
        let verdict = audit::verify(&mut snapshot).await?;
        if let Verdict::Whole { .. } = verdict {
            // Queries go through indexes, so a damaged index can hide a record from a whole chain.
            sqlite::check_integrity(&mut snapshot).await?;
        }
        snapshot.rollback().await?;
        Ok(verdict)
    }
}
