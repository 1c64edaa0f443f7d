//! Live tasks. The store holds the truth; this is the copy that decisions read.

mod open;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};

use remit_core::{Denial, Millis, Principal, Rules, Subject, TaskState};
use remit_json::Json;
use remit_store::{Change, Error, Store};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, watch};

pub use self::open::{NewGrant, NewTask, OpenedTask, View};
pub(crate) use self::open::{local, open, to_text};
use crate::identity::hash;
use crate::{Outcome, now};

const IDLE_AFTER: Millis = 10 * 60_000;

pub(crate) struct Task {
    pub id: String,
    pub principal: Principal,
    /// The host that opened it. Removing the host from the configuration ends the task.
    pub host: Option<String>,
    /// Held across a decision and its commit, and never across a call to an upstream.
    pub standing: Mutex<Standing>,
    /// The effects that this process is running, by operation, for repeats to join.
    pub running: parking_lot::Mutex<HashMap<String, watch::Receiver<Option<Outcome>>>>,
    subject: parking_lot::Mutex<Option<Arc<Subject>>>,
    in_flight: AtomicUsize,
    last_used: AtomicI64,
}

pub(crate) struct Standing {
    pub state: TaskState,
    version: i64,
}

/// What is stored about a task's user, beside name and tenant.
#[derive(Serialize, Deserialize)]
struct Identity {
    host: Option<String>,
    attributes: serde_json::Map<String, serde_json::Value>,
}

pub(crate) fn from_text<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_json::from_str(text)
        .map_err(|error| Error::Unavailable(format!("a stored value is damaged: {error}")))
}

impl Task {
    fn from_stored(stored: remit_store::Task) -> Result<Self, Error> {
        let Identity { host, attributes } = from_text(&stored.identity)?;
        let attributes =
            Json::from_serialize(&attributes).map_err(|error| Error::Unavailable(error.to_string()))?;
        Ok(Self {
            id: stored.id,
            principal: Principal::authenticated(stored.user, stored.tenant, attributes),
            host,
            standing: Mutex::new(Standing { state: from_text(&stored.state)?, version: stored.version }),
            running: parking_lot::Mutex::default(),
            subject: parking_lot::Mutex::default(),
            in_flight: AtomicUsize::new(0),
            last_used: AtomicI64::new(now()),
        })
    }

    pub fn subject(&self, rules: &Arc<Rules>) -> Result<Arc<Subject>, Denial> {
        let mut cached = self.subject.lock();
        match cached.as_ref().filter(|subject| Arc::ptr_eq(subject.rules(), rules)) {
            Some(subject) => Ok(Arc::clone(subject)),
            None => Ok(Arc::clone(
                cached.insert(Arc::new(Subject::new(Arc::clone(rules), self.principal.clone())?)),
            )),
        }
    }

    /// Counts a call as in flight until the guard is dropped. `None` if there are too many.
    pub fn enter(&self, most: usize, now: Millis) -> Option<InFlight<'_>> {
        self.last_used.store(now, Ordering::Relaxed);
        let guard = InFlight(&self.in_flight);
        (self.in_flight.fetch_add(1, Ordering::Relaxed) < most).then_some(guard)
    }
}

pub(crate) struct InFlight<'a>(&'a AtomicUsize);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Standing {
    /// Commits changes on condition that the stored task is the one that was decided on, replacing its
    /// state if `next` is given. `false` means that another process got there first: the newer state is
    /// now loaded, nothing was written, and the decision must be made again.
    pub async fn commit(
        &mut self,
        store: &Store,
        id: &str,
        next: Option<TaskState>,
        mut changes: Vec<Change>,
    ) -> Result<bool, Error> {
        changes.push(match &next {
            Some(state) => {
                Change::UpdateTask { id: id.to_owned(), from_version: self.version, state: to_text(state)? }
            }
            None => Change::RequireTask { id: id.to_owned(), version: self.version },
        });
        match store.commit(changes).await {
            Ok(()) => {
                next.into_iter().for_each(|state| *self = Self { state, version: self.version + 1 });
                Ok(true)
            }
            Err(Error::Conflict) => self.reload(store, id).await.map(|()| false),
            Err(error) => Err(error),
        }
    }

    async fn reload(&mut self, store: &Store, id: &str) -> Result<(), Error> {
        let stored = store
            .task(id)
            .await?
            .ok_or_else(|| Error::Unavailable("the task is gone from the store".into()))?;
        *self = Self { state: from_text(&stored.state)?, version: stored.version };
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Tasks {
    by_id: parking_lot::RwLock<HashMap<String, Arc<Task>>>,
    /// By the token's hash: the task's id and the token's expiry.
    tokens: parking_lot::RwLock<HashMap<String, (String, Millis)>>,
}

impl Tasks {
    pub async fn by_token(&self, store: &Store, token: &str) -> Result<Option<(Arc<Task>, Millis)>, Error> {
        let hash = hash(token);
        let cached = self.tokens.read().get(&hash).cloned();
        let (id, expires_at) = match cached {
            Some(known) => known,
            None => {
                let Some(stored) = store.token(&hash).await? else { return Ok(None) };
                self.tokens.write().entry(hash).or_insert((stored.task, stored.expires_at)).clone()
            }
        };
        Ok(self.by_id(store, &id).await?.map(|task| (task, expires_at)))
    }

    pub async fn by_id(&self, store: &Store, id: &str) -> Result<Option<Arc<Task>>, Error> {
        let cached = self.by_id.read().get(id).cloned();
        match cached {
            Some(task) => Ok(Some(task)),
            None => store.task(id).await?.map(|stored| Ok(self.keep(Task::from_stored(stored)?))).transpose(),
        }
    }

    /// If two callers loaded the task at once, both get the first one's.
    fn keep(&self, task: Task) -> Arc<Task> {
        Arc::clone(self.by_id.write().entry(task.id.clone()).or_insert_with(|| Arc::new(task)))
    }

    pub fn evict_idle(&self, now: Millis) {
        let mut by_id = self.by_id.write();
        by_id.retain(|_, task| {
            Arc::strong_count(task) > 1 || now - task.last_used.load(Ordering::Relaxed) < IDLE_AFTER
        });
        self.tokens.write().retain(|_, (id, expires_at)| *expires_at > now && by_id.contains_key(id));
    }
}
