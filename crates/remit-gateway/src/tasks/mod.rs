//! Live tasks. The store holds the truth; this is the copy that decisions read.

mod digits;
mod ending;
mod erasing;
mod events;
mod layout;
mod open;
mod seen;
mod signed_in;
mod standing;
mod unclosed;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering};

use remit_core::{Denial, Millis, Principal, Rules, Subject, TaskState};
use remit_json::Json;
use remit_store::{Error, Store};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

pub(crate) use self::erasing::{Fate, parent_in};
pub use self::events::{Accepted, Event};
pub(crate) use self::events::{end, host_record, renew, report};
pub use self::open::{NewTask, OpenedTask};
pub(crate) use self::open::{is_name, local, open};
use self::seen::Seen;
pub(crate) use self::signed_in::signed_in;
use self::standing::Standing;
pub(crate) use self::standing::{ATTEMPTS, Held, Vouchers};
use crate::identity::hash;
use crate::{Host, now};

const IDLE_AFTER: Millis = 10 * 60_000;

pub(crate) struct Task {
    pub id: String,
    pub principal: Principal,
    /// The host that opened it. Removing the host from the configuration ends the task.
    pub host: Option<String>,
    /// What a person's "always" holds for.
    pub project: Option<String>,
    pub created_at: Millis,
    /// For a sub-agent, the task that started it.
    pub parent: Option<Arc<Task>>,
    standing: Mutex<Standing>,
    /// As of the last time that the task was held.
    ended: AtomicBool,
    pub seen: parking_lot::Mutex<Seen>,
    /// Operations whose replies this process has written, until the store knows it.
    pub delivered: parking_lot::Mutex<Vec<String>>,
    subject: parking_lot::Mutex<Option<Arc<Subject>>>,
    in_flight: AtomicUsize,
    last_used: AtomicI64,
}

/// What is stored about a task's user, beside name and tenant.
#[derive(Serialize, Deserialize)]
struct Identity {
    host: Option<String>,
    parent: Option<String>,
    project: Option<String>,
    attributes: serde_json::Map<String, serde_json::Value>,
}

pub(crate) fn from_text<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_json::from_str(text)
        .map_err(|error| Error::Unavailable(format!("a stored value is damaged: {error}")))
}

pub(crate) fn to_text(value: &impl Serialize) -> Result<String, Error> {
    serde_json::to_string(value).map_err(|error| Error::Unavailable(error.to_string()))
}

pub(crate) fn parent_of(stored: &remit_store::Task) -> Result<Option<String>, Error> {
    Ok(from_text::<Identity>(&stored.identity)?.parent)
}

const LOCAL: &str = "local-";
const SIGNED_IN: &str = "user-";

impl Task {
    fn from_stored(stored: remit_store::Task, parent: Option<Arc<Self>>) -> Result<Self, Error> {
        let Identity { host, project, attributes, .. } = from_text(&stored.identity)?;
        let state: TaskState = from_text(&stored.state)?;
        let attributes =
            Json::from_serialize(&attributes).map_err(|error| Error::Unavailable(error.to_string()))?;
        Ok(Self {
            id: stored.id,
            principal: Principal::authenticated(stored.user, stored.tenant, attributes),
            host,
            project,
            created_at: stored.created_at,
            parent,
            ended: AtomicBool::new(state.ended.is_some()),
            seen: parking_lot::Mutex::new(Seen::new(!state.labels().is_empty())),
            standing: Mutex::new(Standing::new(state, stored.version)),
            delivered: parking_lot::Mutex::default(),
            subject: parking_lot::Mutex::default(),
            in_flight: AtomicUsize::new(0),
            last_used: AtomicI64::new(now()),
        })
    }

    fn ancestors(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(self.parent.as_deref(), |task| task.parent.as_deref())
    }

    pub fn has_ended(&self) -> bool {
        [self].into_iter().chain(self.ancestors()).any(|task| task.ended.load(Ordering::Relaxed))
    }

    fn set_ended(&self, ended: bool) {
        self.ended.store(ended, Ordering::Relaxed);
    }

    pub fn is_local(&self) -> bool {
        self.id.starts_with(LOCAL)
    }

    pub fn is_signed_in(&self) -> bool {
        self.id.starts_with(SIGNED_IN)
    }

    /// Whether its user has no other task to go on in.
    pub fn is_lasting(&self) -> bool {
        self.is_local() || self.is_signed_in()
    }

    /// Each token of a signed-in user may bring other attributes.
    pub fn subject(&self, rules: &Arc<Rules>, principal: &Principal) -> Result<Arc<Subject>, Denial> {
        let is_current = |subject: &&Arc<Subject>| {
            Arc::ptr_eq(subject.rules(), rules)
                && subject.principal().attributes().raw() == principal.attributes().raw()
        };
        let mut cached = self.subject.lock();
        match cached.as_ref().filter(is_current) {
            Some(subject) => Ok(Arc::clone(subject)),
            None => {
                Ok(Arc::clone(cached.insert(Arc::new(Subject::new(Arc::clone(rules), principal.clone())?))))
            }
        }
    }

    /// Counts a call as in flight until the guard is dropped. `None` if there are too many.
    pub fn enter(self: &Arc<Self>, most: usize, now: Millis) -> Option<InFlight> {
        self.last_used.store(now, Ordering::Relaxed);
        let guard = InFlight(Arc::clone(self));
        (self.in_flight.fetch_add(1, Ordering::Relaxed) < most).then_some(guard)
    }
}

pub(crate) struct InFlight(Arc<Task>);

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.in_flight.fetch_sub(1, Ordering::Relaxed);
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
            None => Box::pin(self.load(store, id)).await,
        }
    }

    async fn load(&self, store: &Store, id: &str) -> Result<Option<Arc<Task>>, Error> {
        let (mut line, mut next) = (Vec::new(), Some(id.to_owned()));
        while let Some(id) = next {
            let Some(stored) = store.task(&id).await? else { return Ok(None) };
            next = parent_of(&stored)?;
            line.push(stored);
        }
        line.into_iter()
            .try_rfold(None, |parent, stored| Ok(Some(self.keep(Task::from_stored(stored, parent)?))))
    }

    /// To a host, another's task does not exist.
    pub async fn of_host(&self, store: &Store, host: &Host, id: &str) -> Result<Arc<Task>, crate::Error> {
        let is_its =
            |task: &Arc<Task>| task.host == host.name && host.tenants.include(task.principal.tenant());
        self.by_id(store, id).await?.filter(is_its).ok_or(crate::Error::NotFound("task"))
    }

    /// If two callers loaded the task at once, both get the first one's.
    fn keep(&self, task: Task) -> Arc<Task> {
        Arc::clone(self.by_id.write().entry(task.id.clone()).or_insert_with(|| Arc::new(task)))
    }

    /// Stores the vouchers of the tasks that were last used before this time. A failure loses only those.
    pub async fn save(&self, store: &Store, used_before: Millis) {
        let is_due = |task: &&Arc<Task>| {
            task.last_used.load(Ordering::Relaxed) < used_before
                && task.standing.try_lock().is_ok_and(|standing| !standing.is_saved())
        };
        let due: Vec<_> = self.by_id.read().values().filter(is_due).cloned().collect();
        let saves = due.iter().map(|task| async { task.hold(store).await?.commit(Vec::new()).await });
        futures_util::future::join_all(saves).await;
    }

    pub async fn evict_idle(&self, store: &Store, now: Millis) {
        self.save(store, now - IDLE_AFTER).await;
        let mut by_id = self.by_id.write();
        by_id.retain(|_, task| {
            Arc::strong_count(task) > 1 || now - task.last_used.load(Ordering::Relaxed) < IDLE_AFTER
        });
        self.tokens.write().retain(|_, (id, expires_at)| *expires_at > now && by_id.contains_key(id));
    }
}
