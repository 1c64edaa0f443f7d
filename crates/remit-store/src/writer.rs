//! The one writer of a store handle: group commit, and recovery after a failure.

use std::{
    sync::{Arc, LazyLock},
    thread,
    time::{Duration, Instant},
};

use tokio::sync::oneshot;

use crate::{
    Error, Result, Store,
    audit::{Chain, Tombstones},
    bell::Bell,
    change::{self, Change, Outcome},
    connection::{Connection, Mishap},
    database::{Database, Turn},
    queue::{Inbox, Job, Status, Work, closed},
    readers::Readers,
    schema,
    statement::query,
};

/// How long to wait for other processes' writes before callers are refused.
const LOCK_PATIENCE: Duration = Duration::from_millis(800);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// How often an idle writer makes sure that its server is there.
const HEARTBEAT: Duration = Duration::from_millis(100);

/// 256 KiB that do not compress. A small write can succeed on a full disk, in room that is left over.
static BALLAST: LazyLock<String> = LazyLock::new(|| {
    (1..=16_384_u64).map(|n| format!("{:016x}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15))).collect()
});

/// The writer has a thread of its own, so that a busy runtime can neither hold records back nor leave
/// the write lock held against other processes. One that `keeps_watch` is connected when this returns.
pub(crate) async fn spawn(store: &Store, inbox: Inbox, keeps_watch: bool) -> Result<()> {
    let mut writer = Writer {
        database: Arc::clone(&store.database),
        readers: Arc::clone(&store.readers),
        bell: Arc::clone(&store.bell),
        inbox,
        keeps_watch,
        connection: None,
        chain: None,
        unanswered: None,
        tombstones: Tombstones::default(),
    };
    let (report, started) = oneshot::channel();
    let run = move || match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime.block_on(async {
            // If this fails, the store is dropped, which ends the writer.
            report.send(writer.prepare().await).ok();
            writer.run().await;
        }),
        Err(error) => drop(report.send(Err(Error::unavailable(error)))),
    };
    thread::Builder::new().name("remit-store".into()).spawn(run).map_err(Error::unavailable)?;
    started.await.map_err(|_| closed())?
}

struct Writer {
    database: Arc<Database>,
    readers: Arc<Readers>,
    bell: Arc<Bell>,
    inbox: Inbox,
    keeps_watch: bool,
    connection: Option<Connection>,
    /// The chain as last committed. It starts with the first record.
    chain: Option<Chain>,
    unanswered: Option<Unanswered>,
    tombstones: Tombstones,
}

/// How the commits of a batch are applied.
#[derive(Clone, Copy)]
enum Manner {
    /// With a few statements for them all, which cannot tell whose condition has failed.
    Together,
    Apart,
}

/// A transaction whose `COMMIT` was sent, and may or may not have been carried out.
struct Unanswered {
    /// The chain as it is if so.
    chain: Option<Chain>,
    /// How many noted records it held. They are the first jobs of the next batch.
    notes: usize,
}

impl Writer {
    async fn prepare(&mut self) -> Result<()> {
        if self.keeps_watch {
            let deadline = Instant::now() + LOCK_PATIENCE;
            self.connection = Some(self.database.writer(deadline, self.database.own_patience()).await?);
        }
        Ok(())
    }

    async fn run(mut self) {
        let mut batch = Vec::new();
        let mut open = true;
        while open {
            if self.failing() {
                tokio::time::sleep(RETRY_INTERVAL).await;
            } else {
                self.inbox.gather(&mut batch, if self.keeps_watch { HEARTBEAT } else { Duration::MAX }).await;
            }
            open = self.inbox.drain(&mut batch);
            if !batch.is_empty() || self.failing() || (open && self.keeps_watch) {
                match self.write(&mut batch).await {
                    Ok(outcomes) => self.succeed(&mut batch, outcomes),
                    Err(error) => self.fail(&mut batch, error),
                }
            }
        }
        if let Some(connection) = self.connection.take() {
            connection.close().await;
        }
        self.stop(batch.len());
    }

    fn failing(&self) -> bool {
        matches!(*self.inbox.status.borrow(), Status::Failing(_))
    }

    /// Writes the batch in one transaction, and gives each job's outcome.
    async fn write(&mut self, batch: &mut Vec<Job>) -> Result<Vec<Outcome>> {
        self.database.check_in_place()?;
        let mut deadline = Instant::now() + LOCK_PATIENCE;
        let patience =
            if self.failing() { self.database.own_patience() } else { self.database.callers_patience() };
        // Only when an unanswered transaction has ended can anyone tell how.
        let mut turn = if self.unanswered.is_some() { Turn::Alone } else { Turn::Shared };
        let mut manner = Manner::Together;
        loop {
            let may_be_stale = self.connection.is_some();
            let mut connection = match self.connection.take() {
                Some(connection) => connection,
                None => self.database.writer(deadline, patience).await?,
            };
            connection.patience = patience;
            let error = match self.transact(&mut connection, batch, turn, manner, deadline).await {
                Ok(Some(outcomes)) => {
                    self.connection = Some(connection);
                    return Ok(outcomes);
                }
                Ok(None) => {
                    connection.run("ROLLBACK").await?;
                    self.connection = Some(connection);
                    (manner, deadline) = (Manner::Apart, Instant::now() + LOCK_PATIENCE);
                    continue;
                }
                Err(error) => error,
            };
            let may_repeat = self.unanswered.is_none() && self.database.is_server();
            match connection.mishap {
                Some(Mishap::Contended) if may_repeat && turn == Turn::Shared => {
                    connection.run("ROLLBACK").await?;
                    self.connection = Some(connection);
                    turn = Turn::Alone;
                }
                Some(Mishap::Lost) if may_repeat && may_be_stale => {}
                _ => {
                    connection.close().await;
                    return Err(error);
                }
            }
        }
    }

    /// `None` if the commits went together and one of them failed. The transaction is then still open.
    async fn transact(
        &mut self,
        connection: &mut Connection,
        batch: &mut Vec<Job>,
        turn: Turn,
        manner: Manner,
        deadline: Instant,
    ) -> Result<Option<Vec<Outcome>>> {
        connection.begin_write(turn, deadline).await?;
        self.catch_up(connection).await?;
        self.resolve_unanswered(connection, batch).await?;
        if self.failing() {
            prove_room(connection).await?;
        }
        let commits = Vec::from_iter(batch.iter().map(|job| job.work.changes()));
        let mut outcomes = vec![Ok(()); batch.len()];
        match manner {
            Manner::Together if change::attempt(connection, &commits).await?.is_err() => return Ok(None),
            Manner::Together => {}
            Manner::Apart => {
                for (changes, outcome) in commits.iter().zip(&mut outcomes) {
                    *outcome = change::apply(connection, changes).await?;
                }
            }
        }
        // One of those may be a tombstone.
        if has_change(batch, |change| matches!(change, Change::Prepared(_))) {
            self.catch_up(connection).await?;
        }
        let accepted = batch.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_ok());
        let accepted = Vec::from_iter(accepted.flat_map(|(job, _)| job.work.lines()));
        let erased = self.tombstones.stand_ins(&accepted)?;
        let accepted =
            Vec::from_iter(erased.iter().zip(accepted).map(|(erased, line)| erased.as_ref().unwrap_or(line)));
        let chain = match self.chain.clone() {
            unchanged if accepted.is_empty() => unchanged,
            Some(chain) => Some(chain.append(connection, &accepted).await?),
            None => Some(Chain::start(connection).await?.append(connection, &accepted).await?),
        };
        if has_change(batch, Change::rings) {
            let unheard = |cause| Error::unavailable(format!("remit.bell cannot be written: {cause}"));
            self.bell.announce().map_err(unheard)?;
        }
        let notes = batch.iter().filter(|job| matches!(job.work, Work::Note(_))).count();
        self.unanswered = Some(Unanswered { chain: chain.clone(), notes });
        connection.run("COMMIT").await?;
        (self.chain, self.unanswered) = (chain, None);
        Ok(Some(outcomes))
    }

    /// Since the last transaction, a newer version may have migrated the store, or a task been forgotten.
    async fn catch_up(&mut self, connection: &mut Connection) -> Result<()> {
        let row = query(
            "SELECT (SELECT COALESCE(MAX(version), 0) FROM migrations) AS newest, tombstones FROM counters",
        );
        let row = connection.row(row).await?;
        schema::supported(row.get("newest")?)?;
        self.tombstones.refresh(connection, row.get("tombstones")?).await
    }

    /// If the last transaction was committed after all, goes on from it and does not repeat its records.
    async fn resolve_unanswered(&mut self, connection: &mut Connection, batch: &mut Vec<Job>) -> Result<()> {
        if let Some(Unanswered { chain: Some(chain), notes }) = &self.unanswered
            && chain.is_stored(connection).await?
        {
            self.chain = Some(chain.clone());
            batch.drain(..batch.len().min(*notes));
        }
        self.unanswered = None;
        Ok(())
    }

    fn succeed(&self, batch: &mut Vec<Job>, outcomes: Vec<Outcome>) {
        if self.failing() {
            tracing::info!("the store can be written again");
            self.inbox.status.send_replace(Status::Healthy);
        }
        if has_change(batch, Change::rings)
            && let Err(error) = self.bell.ring()
        {
            tracing::warn!(%error, "other processes will see this change up to a second late");
        }
        for (job, outcome) in batch.drain(..).zip(outcomes) {
            // Its caller has left, and will not take the change into what this process caches.
            let rings = job.work.changes().iter().any(Change::rings);
            if !answer(job, outcome) && rings {
                self.bell.doubt();
            }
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
        if self.database.is_server() {
            self.readers.forget_idle();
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

fn has_change(batch: &[Job], is_such: fn(&Change) -> bool) -> bool {
    batch.iter().flat_map(|job| job.work.changes()).any(is_such)
}

/// A transaction that writes nothing would succeed on a full disk.
async fn prove_room(connection: &mut Connection) -> Result<()> {
    connection.run("UPDATE counters SET recoveries = recoveries + 1").await?;
    let ballast = query(
        "INSERT INTO entries (kind, tenant, name, version, due_at, value) VALUES ('.ballast', '', '', 0, 0, $1)",
    );
    connection.execute(ballast.bind(&*BALLAST)).await?;
    connection.run("DELETE FROM entries WHERE kind = '.ballast'").await
}

/// Whether anyone was waiting.
fn answer(job: Job, outcome: Result<()>) -> bool {
    match job.work {
        Work::Commit { reply, .. } => reply.send(outcome).is_ok(),
        Work::Note(_) => false,
    }
}
