//! Keeping the index up with the records. If this fails, searches slow down, and no call is refused.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use tokio::{sync::watch, time::sleep};

use super::{BLOCK, storing};
use crate::{Error, Result, Store, connection::Connection, database::Database};

/// How many records a process writes between looks at the backlog.
const LOOK_EVERY: usize = 1024;
/// Before the first look, which a process that ends at once should not pay for, and after a failure.
const PAUSE: Duration = Duration::from_secs(1);
const CONNECT_PATIENCE: Duration = Duration::from_secs(30);
/// One statement may empty a whole table.
const REPAIR_PATIENCE: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub(crate) struct Indexer {
    /// Any change wakes the thread, and `true` ends it.
    stop: watch::Sender<bool>,
    written: AtomicUsize,
}

impl Indexer {
    pub(crate) fn idle() -> Self {
        Self { stop: watch::Sender::new(false), written: AtomicUsize::new(0) }
    }

    pub(crate) fn start(&self, database: Arc<Database>) -> Result<()> {
        let signals = self.stop.subscribe();
        let run = move || match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime.block_on(run(&database, signals)),
            Err(error) => tracing::warn!(%error, "the audit record will not be indexed"),
        };
        thread::Builder::new().name("remit-index".into()).spawn(run).map(drop).map_err(Error::unavailable)
    }

    pub(crate) fn count(&self, records: usize) {
        if self.written.fetch_add(records, Ordering::Relaxed) % LOOK_EVERY + records >= LOOK_EVERY {
            self.stop.send_modify(|_| {});
        }
    }

    pub(crate) async fn stop(&self) {
        self.stop.send_replace(true);
        self.stop.closed().await;
    }
}

async fn run(database: &Database, mut signals: watch::Receiver<bool>) {
    let (mut connection, mut wakes) = (None, signals.clone());
    let work = async {
        sleep(PAUSE).await;
        loop {
            if let Err(error) = catch_up(database, &mut connection).await {
                tracing::warn!(%error, "the audit record's index is falling behind");
                connection = None;
                sleep(PAUSE).await;
            }
            if wakes.changed().await.is_err() {
                return;
            }
        }
    };
    tokio::select! {
        () = work => {}
        _ = signals.wait_for(|&stop| stop) => {}
    }
    // A file must be let go of before the store counts as closed. A server may not be answering.
    if let Some(connection) = connection.filter(|_| !database.is_server()) {
        connection.close().await;
    }
}

async fn catch_up(database: &Database, kept: &mut Option<Connection>) -> Result<()> {
    let connection = match kept {
        Some(connection) => connection,
        None => {
            kept.insert(database.writer(Instant::now() + CONNECT_PATIENCE, database.own_patience()).await?)
        }
    };
    while storing::add_block(connection, BLOCK).await?.is_some() {}
    Ok(())
}

impl Store {
    /// Indexes every record that is written by now, which a gateway otherwise does as blocks fill.
    pub async fn index_records(&self) -> Result<()> {
        self.index_records_with(false, &mut |_| {}).await
    }

    /// The same, from nothing if `afresh`. `progress` gets each new block's size.
    pub async fn index_records_with(
        &self,
        afresh: bool,
        progress: &mut (dyn FnMut(u64) + Send),
    ) -> Result<()> {
        self.queue.settle().await;
        let mut connection = self.database.writer(Instant::now() + CONNECT_PATIENCE, REPAIR_PATIENCE).await?;
        if afresh {
            storing::clear(&mut connection).await?;
        }
        while let Some(added) = storing::add_block(&mut connection, 1).await? {
            progress(added.unsigned_abs());
            // What a running gateway has written since would make ever more small blocks.
            if (1..BLOCK).contains(&added) {
                break;
            }
        }
        connection.close().await;
        Ok(())
    }
}
