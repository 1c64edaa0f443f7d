//! The bounded queue between callers and the writer.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc, oneshot, watch},
    time::timeout,
};

use crate::{Change, Error, Record, Result, audit::Line};

/// Bytes that may be queued or being written. Some 4,000 usual records, which one batch can sync
/// well within the 100 ms by which a noted record may trail.
const CAPACITY: usize = 4 << 20;
/// What a job counts for beside its records' text, so that the number of jobs is bounded too.
const JOB_WEIGHT: usize = 512;
/// How long a caller waits for room.
const PATIENCE: Duration = Duration::from_millis(500);
/// How long noted records wait for others to share their sync.
const LINGER: Duration = Duration::from_millis(40);

pub(crate) struct Job {
    pub(crate) work: Work,
    _room: OwnedSemaphorePermit,
}

pub(crate) enum Work {
    Note(Line),
    Commit { changes: Vec<Change>, lines: Vec<Line>, reply: oneshot::Sender<Result<()>> },
}

impl Work {
    pub(crate) fn changes(&self) -> &[Change] {
        match self {
            Self::Note(_) => &[],
            Self::Commit { changes, .. } => changes,
        }
    }

    pub(crate) fn lines(&self) -> &[Line] {
        match self {
            Self::Note(line) => std::slice::from_ref(line),
            Self::Commit { lines, .. } => lines,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Status {
    Healthy,
    Failing(Error),
    /// The writer has ended, with the outcome of its last write.
    Stopped(Result<()>),
}

/// The callers' end. Dropping it closes the queue, and the writer ends once it has written the rest.
#[derive(Debug)]
pub(crate) struct Queue {
    /// `None` asks the writer to stop. It is `room` that bounds the channel.
    jobs: mpsc::UnboundedSender<Option<Job>>,
    room: Arc<Semaphore>,
    hurry: Arc<Notify>,
    status: watch::Receiver<Status>,
}

/// The writer's end.
pub(crate) struct Inbox {
    jobs: mpsc::UnboundedReceiver<Option<Job>>,
    hurry: Arc<Notify>,
    pub(crate) status: watch::Sender<Status>,
}

pub(crate) fn new() -> (Queue, Inbox) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let (report, status) = watch::channel(Status::Healthy);
    let hurry = Arc::new(Notify::new());
    let queue =
        Queue { jobs: sender, room: Arc::new(Semaphore::new(CAPACITY)), hurry: hurry.clone(), status };
    (queue, Inbox { jobs: receiver, hurry, status: report })
}

pub(crate) fn closed() -> Error {
    Error::unavailable("it is closed")
}

impl Queue {
    pub(crate) fn check_health(&self) -> Result<()> {
        match &*self.status.borrow() {
            Status::Healthy if !self.jobs.is_closed() => Ok(()),
            Status::Failing(error) => Err(error.clone()),
            Status::Healthy | Status::Stopped(_) => Err(closed()),
        }
    }

    /// Waits until the store is not healthy, which may be at once.
    pub(crate) async fn failure(&self) -> Error {
        match self.status.clone().wait_for(|status| !matches!(status, Status::Healthy)).await.as_deref() {
            Ok(Status::Failing(error)) => error.clone(),
            _ => closed(),
        }
    }

    pub(crate) async fn note(&self, record: Record) -> Result<()> {
        let line = Line::new(record)?;
        self.push(line.size(), Work::Note(line)).await
    }

    pub(crate) async fn commit(&self, mixed: Vec<Change>) -> Result<()> {
        let (mut changes, mut lines) = (Vec::new(), Vec::new());
        for change in mixed {
            match change {
                Change::Record(record) => lines.push(Line::new(record)?),
                other => changes.push(other),
            }
        }
        self.commit_lines(changes, lines).await
    }

    pub(crate) async fn commit_lines(&self, changes: Vec<Change>, lines: Vec<Line>) -> Result<()> {
        let (reply, outcome) = oneshot::channel();
        self.push(lines.iter().map(Line::size).sum(), Work::Commit { changes, lines, reply }).await?;
        self.hurry.notify_one();
        // No time-out: once the writer has the job, only the writer knows whether it was applied.
        outcome.await.map_err(|_| closed())?
    }

    /// Lets a reader of the audit record see what this process has noted.
    pub(crate) async fn settle(&self) {
        if self.room.available_permits() < CAPACITY {
            // What is already stored is worth reading, above all when writing fails.
            self.commit(Vec::new()).await.ok();
        }
    }

    pub(crate) async fn close(&self) -> Result<()> {
        self.jobs.send(None).ok();
        self.hurry.notify_one();
        let mut status = self.status.clone();
        match status.wait_for(|status| matches!(status, Status::Stopped(_))).await.as_deref() {
            Ok(Status::Stopped(outcome)) => outcome.clone(),
            _ => Err(Error::unavailable("its writer ended unexpectedly")),
        }
    }

    async fn push(&self, size: usize, work: Work) -> Result<()> {
        self.check_health()?;
        // A job larger than the queue takes all of it.
        let weight = size.saturating_add(JOB_WEIGHT).min(CAPACITY) as u32;
        let room = match self.room.clone().try_acquire_many_owned(weight) {
            Ok(room) => room,
            Err(_) => self.wait_for_room(weight).await?,
        };
        self.jobs.send(Some(Job { work, _room: room })).map_err(|_| closed())
    }

    async fn wait_for_room(&self, weight: u32) -> Result<OwnedSemaphorePermit> {
        self.hurry.notify_one();
        let room = timeout(PATIENCE, self.room.clone().acquire_many_owned(weight)).await;
        room.map_err(|_| Error::unavailable("its write queue is full"))?.map_err(|_| closed())
    }
}

impl Inbox {
    /// Waits for a job, and then for company unless a caller is waiting. The channel is not watched
    /// meanwhile, so the writer wakes for each batch rather than for each record.
    /// Leaves the batch empty if no job comes within `longest`.
    pub(crate) async fn gather(&mut self, batch: &mut Vec<Job>, longest: Duration) {
        let Ok(first) = timeout(longest, self.jobs.recv()).await.map(Option::flatten) else { return };
        if first.is_some() {
            timeout(LINGER, self.hurry.notified()).await.ok();
        }
        self.accept(first, batch);
    }

    /// Takes what is queued now. Returns false once no job can ever follow.
    pub(crate) fn drain(&mut self, batch: &mut Vec<Job>) -> bool {
        loop {
            match self.jobs.try_recv() {
                Ok(job) => self.accept(job, batch),
                Err(mpsc::error::TryRecvError::Empty) => return true,
                Err(mpsc::error::TryRecvError::Disconnected) => return false,
            }
        }
    }

    fn accept(&mut self, job: Option<Job>, batch: &mut Vec<Job>) {
        match job {
            Some(job) => batch.push(job),
            None => self.jobs.close(),
        }
    }
}
