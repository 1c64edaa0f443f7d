//! The one writer of a store handle: group commit, and recovery after a failure.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use sqlx::{AnyConnection, Connection, Executor};

use crate::{
    Error, Result,
    audit::Chain,
    bell::Bell,
    change::{self, Change},
    queue::{Inbox, Job, Status, Work},
    schema,
    sqlite::{self, Database},
};

/// How long to wait for another process's write before callers are refused.
const LOCK_PATIENCE: Duration = Duration::from_millis(900);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// The writer has a thread of its own, so that a busy runtime can neither hold records back nor leave
/// the write lock held against other processes.
pub(crate) fn spawn(database: Database, inbox: Inbox, bell: Arc<Bell>) -> Result<()> {
    let run = move || match tokio::runtime::Builder::new_current_thread().enable_time().build() {
        Ok(runtime) => {
            runtime.block_on(Writer { database, inbox, bell, connection: None, chain: None }.run())
        }
        Err(error) => drop(inbox.status.send_replace(Status::Failing(Error::unavailable(error)))),
    };
    thread::Builder::new().name("remit-store".into()).spawn(run).map(drop).map_err(Error::unavailable)
}

struct Writer {
    database: Database,
    inbox: Inbox,
    bell: Arc<Bell>,
    connection: Option<AnyConnection>,
    /// The chain as last committed. It starts with the first record.
    chain: Option<Chain>,
}

impl Writer {
    async fn run(mut self) {
        let mut batch = Vec::new();
        let mut open = true;
        while open {
            if self.failing() {
                tokio::time::sleep(RETRY_INTERVAL).await;
            } else {
                self.inbox.gather(&mut batch).await;
            }
            open = self.inbox.drain(&mut batch);
            if !batch.is_empty() || self.failing() {
                match self.write(&batch).await {
                    Ok(outcomes) => self.succeed(&mut batch, outcomes),
                    Err(error) => self.fail(&mut batch, error),
                }
            }
        }
        if let Some(connection) = self.connection.take() {
            // Everything is synced already. Closing only tidies the log away.
            connection.close().await.ok();
        }
        self.stop(batch.len());
    }

    fn failing(&self) -> bool {
        matches!(*self.inbox.status.borrow(), Status::Failing(_))
    }

    /// Writes the batch in one transaction, and says for each job whether its conditions held.
    async fn write(&mut self, batch: &[Job]) -> Result<Vec<bool>> {
        self.database.check_in_place()?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.database.writer(deadline).await?,
        };
        match self.transact(&mut connection, batch, deadline).await {
            Ok((outcomes, chain)) => {
                self.connection = Some(connection);
                self.chain = chain;
                Ok(outcomes)
            }
            Err(error) => {
                // Closing rolls back, whatever state the failure has left the connection in.
                connection.close().await.ok();
                Err(error)
            }
        }
    }

    async fn transact(
        &self,
        connection: &mut AnyConnection,
        batch: &[Job],
        deadline: Instant,
    ) -> Result<(Vec<bool>, Option<Chain>)> {
        sqlite::begin_write(connection, deadline).await?;
        // A newer version may have migrated the store since this process opened it.
        schema::supported_version(connection).await?;
        if self.failing() {
            // A transaction that writes nothing would succeed on a full disk.
            connection.execute("UPDATE counters SET recoveries = recoveries + 1").await?;
        }
        let mut outcomes = Vec::with_capacity(batch.len());
        let mut accepted = Vec::with_capacity(batch.len());
        for job in batch {
            let (held, lines) = match &job.work {
                Work::Note(line) => (true, std::slice::from_ref(line)),
                Work::Commit { changes, lines, .. } => (change::apply(connection, changes).await?, &**lines),
            };
            outcomes.push(held);
            if held {
                accepted.extend(lines);
            }
        }
        let chain = match self.chain.clone() {
            unchanged if accepted.is_empty() => unchanged,
            Some(chain) => Some(chain.append(connection, &accepted).await?),
            None => Some(Chain::start(connection).await?.append(connection, &accepted).await?),
        };
        connection.execute("COMMIT").await?;
        Ok((outcomes, chain))
    }

    fn succeed(&self, batch: &mut Vec<Job>, outcomes: Vec<bool>) {
        if self.failing() {
            tracing::info!("the store can be written again");
            self.inbox.status.send_replace(Status::Healthy);
        }
        let rings = |job: &Job| matches!(&job.work, Work::Commit { changes, .. } if changes.iter().any(Change::rings));
        if batch.iter().any(rings)
            && let Err(error) = self.bell.ring()
        {
            tracing::warn!(%error, "other processes will see this change up to a second late");
        }
        for (job, held) in batch.drain(..).zip(outcomes) {
            answer(job, if held { Ok(()) } else { Err(Error::Conflict) });
        }
    }

    /// Refuses every waiting commit. Noted records stay in the batch, as their calls have gone ahead.
    fn fail(&mut self, batch: &mut Vec<Job>, error: Error) {
        let error = match error {
            Error::Unavailable(_) => error,
            other => Error::unavailable(other),
        };
        if !self.failing() {
            tracing::error!(%error, "calls are refused until the store can be written again");
        }
        self.inbox.status.send_replace(Status::Failing(error.clone()));
        self.inbox.drain(batch);
        for job in batch.extract_if(.., |job| matches!(job.work, Work::Commit { .. })) {
            answer(job, Err(error.clone()));
        }
    }

    fn stop(self, unwritten: usize) {
        let outcome = match &*self.inbox.status.borrow() {
            Status::Failing(Error::Unavailable(cause)) if unwritten > 0 => {
                tracing::error!(unwritten, cause, "the store closed without writing every audit record");
                Err(Error::unavailable(format!("{cause}; audit records left unwritten: {unwritten}")))
            }
            _ => Ok(()),
        };
        self.inbox.status.send_replace(Status::Stopped(outcome));
    }
}

fn answer(job: Job, outcome: Result<()>) {
    if let Work::Commit { reply, .. } = job.work {
        // The caller may have stopped waiting.
        reply.send(outcome).ok();
    }
}
