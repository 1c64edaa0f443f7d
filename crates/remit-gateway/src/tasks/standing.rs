//! A task's state under its lock, and keeping that copy true to the store.

use remit_core::{Cause, Denial, Grants, Millis, Permit, Reading, TaskState, View};
use remit_store::{Change, Error, Store};
use tokio::sync::MutexGuard;

use super::layout::{Layout, Update};
use super::unclosed::Unclosed;
use super::{Seen, Task, from_text};

pub(crate) struct Standing {
    state: TaskState,
    version: i64,
    /// The store's generation when `version` was last known to be the stored one.
    checked: Option<u64>,
    /// It holds an edit whose commit failed or was cut short, so it must be read again.
    in_doubt: bool,
    /// That edit may be of more than its grants.
    is_edited: bool,
    unsaved: Unsaved,
    layout: Layout,
    unclosed: Unclosed,
}

/// Whether a commit must store all that a task has learned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vouchers {
    Store,
    /// They are stored unless that has become dear.
    MayWait,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unsaved {
    Nothing,
    /// Losing these is harmless, so they wait for a commit.
    Vouchers,
    /// No content may be released until this is stored.
    Restrictions,
}

/// A task and its ancestors, locked. Locks are always taken from child to parent, so none can deadlock.
pub(crate) struct Held<'a> {
    store: &'a Store,
    own: Link<'a>,
    /// The parent first.
    ancestors: Vec<Link<'a>>,
}

struct Link<'a> {
    task: &'a Task,
    standing: MutexGuard<'a, Standing>,
}

/// How often a commit that loses to another process is tried. Each loss is another's progress. The loser
/// must read again first, so on a task that keeps two replicas busy it loses more often than it wins.
pub(crate) const ATTEMPTS: usize = 128;

impl Standing {
    pub fn new(state: TaskState, version: i64) -> Self {
        let (unsaved, layout, unclosed) = (Unsaved::Nothing, Layout::default(), Unclosed::default());
        Self { state, version, checked: None, in_doubt: false, is_edited: false, unsaved, layout, unclosed }
    }

    pub fn is_saved(&self) -> bool {
        self.unsaved == Unsaved::Nothing
    }

    fn learned(&mut self, tightened: bool) {
        self.unsaved = self.unsaved.max(if tightened { Unsaved::Restrictions } else { Unsaved::Vouchers });
    }
}

impl Task {
    /// Locks the task and brings it up to date. Never hold this across a call to an upstream.
    pub async fn hold<'a>(&'a self, store: &'a Store) -> Result<Held<'a>, Error> {
        let own = Link { task: self, standing: self.standing.lock().await };
        let mut ancestors = Vec::new();
        for task in self.ancestors() {
            ancestors.push(Link { task, standing: task.standing.lock().await });
        }
        let mut held = Held { store, own, ancestors };
        held.refresh().await?;
        Ok(held)
    }
}

impl Link<'_> {
    async fn refresh(&mut self, store: &Store, generation: u64) -> Result<(), Error> {
        let (id, standing) = (&self.task.id, &mut *self.standing);
        if standing.in_doubt || store.task_version(id).await? != Some(standing.version) {
            let stored = store.task(id).await?;
            let stored =
                stored.ok_or_else(|| Error::Unavailable("the task is gone from the store".into()))?;
            let older = std::mem::replace(standing, Standing::new(from_text(&stored.state)?, stored.version));
            if standing.state.epoch() != older.state.epoch() {
                // It was reset or forgotten elsewhere.
                *self.task.seen.lock() = Seen::new(!standing.state.labels().is_empty());
            }
            if !older.is_saved() {
                let tightened = standing.state.keep_from(&older.state);
                standing.learned(tightened);
            }
            self.task.set_ended(standing.state.ended.is_some());
        }
        standing.checked = Some(generation);
        Ok(())
    }
}

impl<'a> Held<'a> {
    fn links(&mut self) -> impl Iterator<Item = &mut Link<'a>> {
        [&mut self.own].into_iter().chain(&mut self.ancestors)
    }

    async fn refresh(&mut self) -> Result<(), Error> {
        let (store, generation) = (self.store, self.store.generation());
        for link in self.links() {
            if link.standing.in_doubt || link.standing.checked != Some(generation) {
                // Boxed, so that every call's future does not carry room for a query.
                Box::pin(link.refresh(store, generation)).await?;
            }
        }
        // A parent can pass on anything that it has read, at any time.
        for ancestor in &self.ancestors {
            if self.own.standing.state.inherit(&ancestor.standing.state) {
                self.own.standing.learned(true);
            }
        }
        Ok(())
    }

    pub fn state(&self) -> &TaskState {
        &self.own.standing.state
    }

    pub fn grants(&self) -> &Grants {
        &self.ancestors.last().unwrap_or(&self.own).standing.state.grants
    }

    /// `false` only if none of the task's operations that are not closed has this digest.
    pub async fn may_have_open(&mut self, digest: &str) -> Result<bool, Error> {
        self.own.standing.unclosed.may_include(self.store, &self.own.task.id, digest).await
    }

    pub fn live(self) -> Result<Self, Denial> {
        if self.own.task.has_ended() {
            Err(Cause::TaskEnded.because("it was closed or revoked"))
        } else {
            Ok(self)
        }
    }

    /// An edit lasts only if the next commit succeeds.
    pub fn edit(&mut self) -> &mut TaskState {
        self.own.standing.is_edited = true;
        edit(&mut self.own)
    }

    pub fn edit_grants(&mut self) -> &mut Grants {
        &mut edit(self.ancestors.last_mut().unwrap_or(&mut self.own)).grants
    }

    /// Applies a change that only ever tightens or vouches, and says whether it did the first.
    pub fn learn(&mut self, change: impl FnOnce(&mut TaskState) -> bool) {
        let tightened = change(&mut self.own.standing.state);
        self.own.standing.learned(tightened);
        // Remit will not be told when a parent with a partial view reads the answer.
        self.answer_while(|parent| parent.view() == View::Partial);
    }

    /// Notes a call that is about to run. Its ancestors may write to what it shares, so they hear at once.
    pub fn note(&mut self, permit: &Permit, now: Millis) {
        self.own.standing.state.name_approved(permit);
        for Link { standing, .. } in self.links() {
            let tightened = standing.state.note_sharing(permit, now);
            standing.learned(tightened);
        }
    }

    /// Gives the parent what this task has read.
    pub fn answer(&mut self) {
        let mut first = true;
        self.answer_while(|parent| std::mem::take(&mut first) || parent.view() == View::Partial);
    }

    fn answer_while(&mut self, mut hears: impl FnMut(&TaskState) -> bool) {
        for ancestor in self.ancestors.iter_mut().take_while(|ancestor| hears(&ancestor.standing.state)) {
            let tightened = ancestor.standing.state.hear_back(&self.own.standing.state);
            ancestor.standing.learned(tightened);
        }
    }

    /// Returns once the stored task covers these labels, whichever call brought them.
    pub async fn absorb(&mut self, reading: &Reading) -> Result<(), Error> {
        for _ in 0..ATTEMPTS {
            self.learn(|state| state.absorb(reading));
            let is_covered = self.links().all(|link| link.standing.unsaved < Unsaved::Restrictions);
            if is_covered || Box::pin(self.commit(Vec::new())).await? {
                return Ok(());
            }
        }
        Err(Error::Conflict)
    }

    /// Commits changes, and all that is unsaved, on condition that the stored tasks are the ones that
    /// were decided on. `false` means that another process got there first: the newer state is now
    /// loaded, nothing was written, and the decision must be made again.
    pub async fn commit(&mut self, changes: Vec<Change>) -> Result<bool, Error> {
        self.commit_with(changes, Vouchers::Store).await
    }

    pub async fn commit_with(&mut self, mut changes: Vec<Change>, vouchers: Vouchers) -> Result<bool, Error> {
        for change in &changes {
            if let Change::InsertOperation(operation) = change {
                self.own.standing.unclosed.add(&operation.digest);
                // Raises the task's version, by which other processes learn of it, so that two cannot both ask.
                self.own.standing.learned(false);
            }
        }
        let mut updated = Vec::new();
        for Link { task, standing } in self.links() {
            let (id, version) = (task.id.clone(), standing.version);
            standing.checked = None;
            if !standing.in_doubt && standing.is_saved() {
                changes.push(Change::RequireTask { id, version });
                updated.push(None);
                continue;
            }
            let may_wait = vouchers == Vouchers::MayWait
                && !standing.is_edited
                && standing.unsaved < Unsaved::Restrictions;
            let Update { change, layout, is_whole } =
                standing.layout.update(id, version, &standing.state, may_wait)?;
            changes.push(change);
            updated.push(Some((layout, if is_whole { Unsaved::Nothing } else { standing.unsaved })));
        }
        let generation = self.store.generation();
        match self.store.commit(changes).await {
            Ok(()) => {}
            Err(Error::Conflict) => return self.refresh().await.map(|()| false),
            Err(error) => return Err(error),
        }
        for (Link { task, standing }, updated) in self.links().zip(updated) {
            if let Some((layout, unsaved)) = updated {
                (standing.version, standing.layout, standing.unsaved) =
                    (standing.version + 1, layout, unsaved);
            }
            (standing.checked, standing.in_doubt, standing.is_edited) = (Some(generation), false, false);
            task.set_ended(standing.state.ended.is_some());
        }
        Ok(true)
    }

    /// Makes a change, again on the newer state if another process came between.
    pub async fn update<E: From<Error>>(
        &mut self,
        mut change: impl FnMut(&mut Self) -> Result<Vec<Change>, E>,
    ) -> Result<(), E> {
        for _ in 0..ATTEMPTS {
            let changes = change(self)?;
            if self.commit(changes).await? {
                return Ok(());
            }
        }
        Err(Error::Conflict.into())
    }
}

fn edit<'l>(link: &'l mut Link<'_>) -> &'l mut TaskState {
    link.standing.in_doubt = true;
    &mut link.standing.state
}
