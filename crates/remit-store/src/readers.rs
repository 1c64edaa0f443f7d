//! The connections that answer queries.
//!
//! The driver's own pool pings a connection after each use. That doubles the trips to a server, and a
//! server that has vanished keeps the connection's place for as long as TCP keeps trying.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::{
    sync::{Notify, Semaphore},
    time::sleep,
};

use crate::{
    Error, Result,
    connection::{Connection, Mishap, silence},
    database::Database,
    queue::closed,
    statement::{Row, Statement},
};

const FILE_READERS: u32 = 4;
const SERVER_READERS: u32 = 8;

pub(crate) struct Readers {
    database: Arc<Database>,
    idle: Mutex<Vec<Connection>>,
    places: Arc<Semaphore>,
    size: u32,
}

impl std::fmt::Debug for Readers {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Readers").field("size", &self.size).finish_non_exhaustive()
    }
}

impl Readers {
    /// Starts with one connection that is open already.
    pub(crate) fn new(database: Arc<Database>, first: Connection) -> Self {
        let size = if database.is_server() { SERVER_READERS } else { FILE_READERS };
        Self {
            database,
            idle: Mutex::new(vec![first]),
            places: Arc::new(Semaphore::new(size as usize)),
            size,
        }
    }

    /// Gives up when no row has come for as long as callers may be kept waiting.
    pub(crate) async fn fetch(self: &Arc<Self>, statement: Statement) -> Result<Vec<Row>> {
        let progress = Arc::new(Notify::new());
        let mut answer = std::pin::pin!(self.start(statement, Arc::clone(&progress)));
        loop {
            tokio::select! {
                biased;
                rows = &mut answer => return rows,
                () = progress.notified() => {}
                () = sleep(self.database.callers_patience()) => return Err(silence()),
            }
        }
    }

    /// The query has a task of its own, so that a caller who leaves does not cost the pool a connection.
    async fn start(self: &Arc<Self>, statement: Statement, progress: Arc<Notify>) -> Result<Vec<Row>> {
        let place = Arc::clone(&self.places).acquire_owned().await.map_err(|_| closed())?;
        let readers = Arc::clone(self);
        let task = tokio::spawn(async move {
            let _place = place;
            readers.read(statement, &progress).await
        });
        task.await.map_err(|_| closed())?
    }

    async fn read(&self, statement: Statement, progress: &Notify) -> Result<Vec<Row>> {
        let mut reused = self.idle().pop();
        loop {
            let may_be_stale = reused.is_some();
            let mut connection = match reused.take() {
                Some(connection) => connection,
                None => self.database.reader().await?,
            };
            let mut rows = Vec::new();
            let collect = |row| {
                // Most queries find one row, and their callers need not be woken twice.
                if !rows.is_empty() {
                    progress.notify_one();
                }
                rows.push(row);
                Ok::<_, Error>(())
            };
            let Err(error) = connection.each(statement.clone(), collect).await else {
                self.idle().push(connection);
                return Ok(rows);
            };
            if !(may_be_stale && connection.mishap == Some(Mishap::Lost)) {
                return Err(error);
            }
        }
    }

    /// After an outage they may lead nowhere, or to a server that is no longer the primary.
    pub(crate) fn forget_idle(&self) {
        self.idle().clear();
    }

    /// Waits for the queries that are running.
    pub(crate) async fn close(&self) {
        let _all = self.places.acquire_many(self.size).await;
        self.places.close();
        let idle = std::mem::take(&mut *self.idle());
        for connection in idle {
            connection.close().await;
        }
    }

    pub(crate) fn check_open(&self) -> Result<()> {
        if self.places.is_closed() { Err(closed()) } else { Ok(()) }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
