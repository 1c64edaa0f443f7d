//! What people have ruled since the configuration was written: revocations, and rules for projects.
//!
//! They are in the store, so that they hold on every replica from its next call. One entry's version
//! rises with each change, and a call reads only that.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arc_swap::ArcSwap;
use remit_core::{Cause, Denial, GrantTerms, Millis, digest};
use remit_store::{Change, Entry, Error, Store};
use serde::{Deserialize, Serialize};

use crate::sign_in::LatestApprover;
use crate::tasks::{ATTEMPTS, Task, from_text, to_text};

const VERSION: &str = "rulings";
const REVOCATION: &str = "revocation";
pub(crate) const RULE: &str = "rule";
pub(crate) const APPROVER: &str = "approver";

/// What can be revoked at once, without a change to the configuration.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Revocable {
    User {
        name: String,
        tenant: String,
    },
    /// By the name that the model sees. With no tenant, for all.
    Tool {
        name: String,
        tenant: Option<String>,
    },
    /// A host's key, and every task that it opened.
    Host {
        name: String,
    },
    Approver {
        name: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revocation {
    #[serde(flatten)]
    pub what: Revocable,
    pub by: String,
    pub at: Millis,
    /// Tasks and approvals from before `at` stay void even then.
    pub lifted: bool,
}

/// A person's "always for this project".
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProjectRule {
    pub tenant: String,
    pub user: String,
    /// `None` for the local user and the embedding program.
    pub host: Option<String>,
    pub project: String,
    pub grant: GrantTerms,
    pub by: String,
    #[serde(default)]
    pub given_at: Millis,
    pub expires_at: Millis,
}

#[derive(Default)]
pub(crate) struct Rulings {
    known: ArcSwap<Known>,
    /// The store's generation does not count this process's own changes.
    edits: AtomicU64,
}

#[derive(Default)]
struct Known {
    generation: Option<u64>,
    ruled: Arc<Ruled>,
}

#[derive(Default)]
pub(crate) struct Ruled {
    version: Option<i64>,
    pub revocations: HashMap<Revocable, Revocation>,
    /// By tenant and user. None is void.
    pub rules: HashMap<[String; 2], Vec<ProjectRule>>,
    /// Those who sign in, by tenant and name.
    pub approvers: HashMap<[String; 2], LatestApprover>,
}

impl Revocable {
    /// `None` if it reaches across tenants.
    pub fn tenant(&self) -> Option<&str> {
        match self {
            Self::User { tenant, .. } => Some(tenant),
            Self::Tool { tenant, .. } => tenant.as_deref(),
            Self::Host { .. } | Self::Approver { .. } => None,
        }
    }

    pub fn name(&self) -> &str {
        let (Self::User { name, .. }
        | Self::Tool { name, .. }
        | Self::Host { name }
        | Self::Approver { name }) = self;
        name
    }

    pub fn noun(&self) -> &'static str {
        match self {
            Self::User { .. } => "user",
            Self::Tool { .. } => "tool",
            Self::Host { .. } => "host",
            Self::Approver { .. } => "approver",
        }
    }
}

impl ProjectRule {
    /// The same rule for the same people has the same id.
    pub fn id(&self) -> String {
        let parts = to_text(&(&self.tenant, &self.user, &self.host, &self.project, &self.grant));
        format!("{:.32}", digest(&[parts.unwrap_or_default().as_bytes()]))
    }
}

impl Ruled {
    /// The revocation that voids something that began at `since`.
    pub fn against(&self, what: impl FnOnce() -> Revocable, since: Millis) -> Option<&Revocation> {
        let any = Some(&self.revocations).filter(|all| !all.is_empty())?;
        any.get(&what()).filter(|revocation| !revocation.lifted || since <= revocation.at)
    }

    pub fn is_revoked(&self, what: impl FnOnce() -> Revocable) -> bool {
        self.against(what, Millis::MAX).is_some()
    }

    pub fn check_task(&self, task: &Task) -> Result<(), Denial> {
        let since = if task.is_lasting() { Millis::MAX } else { task.created_at };
        let (user, tenant) = (task.principal.user(), task.principal.tenant());
        let of_host =
            || self.against(|| Revocable::Host { name: task.host.clone().unwrap_or_default() }, since);
        let of_user = self.against(|| Revocable::User { name: user.into(), tenant: tenant.into() }, since);
        of_user.or_else(of_host).map_or(Ok(()), |Revocation { what, by, .. }| {
            Err(Cause::Revoked.because(format!("{by} revoked the {} {}", what.noun(), what.name())))
        })
    }

    pub fn check_tool(&self, name: &str, tenant: &str) -> Result<(), Denial> {
        let off = [None, Some(tenant)].into_iter().find_map(|tenant| {
            let tool = || Revocable::Tool { name: name.into(), tenant: tenant.map(str::to_owned) };
            self.against(tool, Millis::MAX)
        });
        off.map_or(Ok(()), |off| Err(Cause::SwitchedOff.because(format!("{} switched it off", off.by))))
    }

    pub fn grants_of(&self, task: &Task, now: Millis) -> Vec<GrantTerms> {
        let Some(project) = task.project.as_ref().filter(|_| !self.rules.is_empty()) else {
            return Vec::new();
        };
        let applies = |rule: &&ProjectRule| {
            (&rule.project, &rule.host) == (project, &task.host) && now < rule.expires_at
        };
        let of_user = self.rules.get(&[task.principal.tenant(), task.principal.user()].map(str::to_owned));
        of_user.into_iter().flatten().filter(applies).map(|rule| rule.grant.clone()).collect()
    }

    /// A rule may have been given with the very key or token that was then revoked.
    fn voids(&self, rule: &ProjectRule) -> bool {
        let people = [
            Revocable::Approver { name: rule.by.clone() },
            Revocable::User { name: rule.user.clone(), tenant: rule.tenant.clone() },
        ];
        let mut all = people.into_iter().chain(rule.host.clone().map(|name| Revocable::Host { name }));
        all.any(|what| self.against(|| what, rule.given_at).is_some())
    }
}

impl Rulings {
    /// As of the last call.
    pub fn last(&self) -> Arc<Ruled> {
        Arc::clone(&self.known.load().ruled)
    }

    pub async fn current(&self, store: &Store) -> Result<Arc<Ruled>, Error> {
        let generation = Some(store.generation() + self.edits.load(Ordering::Acquire));
        let known = self.known.load_full();
        if known.generation == generation {
            return Ok(Arc::clone(&known.ruled));
        }
        let ruled = Box::pin(read_if_changed(store, &known.ruled)).await?;
        self.known.store(Arc::new(Known { generation, ruled: Arc::clone(&ruled) }));
        Ok(ruled)
    }

    pub async fn put_revocation(&self, store: &Store, new: &Revocation, also: Change) -> Result<(), Error> {
        let key =
            [REVOCATION, new.what.tenant().unwrap_or_default(), &digest(&[to_text(&new.what)?.as_bytes()])];
        self.write(store, key, Some((to_text(new)?, new.at)), also).await
    }

    pub async fn put_rule(&self, store: &Store, rule: &ProjectRule, also: Change) -> Result<(), Error> {
        const TIDIED_AT_ONCE: u32 = 16;
        let lapsed = store.entries(RULE, Some(crate::now()), TIDIED_AT_ONCE).await?.into_iter();
        let delete =
            |Entry { kind, tenant, name, version, .. }| Change::DeleteEntry { kind, tenant, name, version };
        // Each new rule clears away some that have lapsed, so they cannot pile up. Another may get there first.
        let _ = store.commit(lapsed.map(delete).collect()).await;
        self.write(store, [RULE, &rule.tenant, &rule.id()], Some((to_text(rule)?, rule.expires_at)), also)
            .await
    }

    pub async fn remove_rule(&self, store: &Store, rule: &ProjectRule, also: Change) -> Result<(), Error> {
        self.write(store, [RULE, &rule.tenant, &rule.id()], None, also).await
    }

    /// Commits changes that every replica must hear of.
    pub async fn commit(&self, store: &Store, mut changes: Vec<Change>) -> Result<(), Error> {
        changes.extend(replace(store, [VERSION, "", ""], Some((String::new(), 0))).await?);
        let committed = store.commit(changes).await;
        self.edits.fetch_add(1, Ordering::Release);
        committed
    }

    async fn write(
        &self,
        store: &Store,
        key: [&str; 3],
        value: Option<(String, Millis)>,
        also: Change,
    ) -> Result<(), Error> {
        for _ in 0..ATTEMPTS {
            let mut changes = vec![also.clone()];
            changes.extend(replace(store, key, value.clone()).await?);
            let committed = self.commit(store, changes).await;
            if committed != Err(Error::Conflict) {
                return committed;
            }
        }
        Err(Error::Conflict)
    }
}

/// The change that gives an entry this value and time, or with `None` removes it.
pub(crate) async fn replace(
    store: &Store,
    [kind, tenant, name]: [&str; 3],
    value: Option<(String, Millis)>,
) -> Result<Option<Change>, Error> {
    let from_version = store.entry(kind, tenant, name).await?.map(|entry| entry.version);
    Ok(match value {
        Some((value, due_at)) => Some(put_entry([kind, tenant, name], from_version, value, due_at)),
        None => {
            let [kind, tenant, name] = [kind, tenant, name].map(str::to_owned);
            from_version.map(|version| Change::DeleteEntry { kind, tenant, name, version })
        }
    })
}

/// The change that writes the version after `from_version`, or with `None` the first.
pub(crate) fn put_entry(key: [&str; 3], from_version: Option<i64>, value: String, due_at: Millis) -> Change {
    let [kind, tenant, name] = key.map(str::to_owned);
    let version = from_version.map_or(0, |version| version + 1);
    Change::PutEntry { from_version, entry: Entry { kind, tenant, name, version, due_at, value } }
}

async fn read_if_changed(store: &Store, earlier: &Arc<Ruled>) -> Result<Arc<Ruled>, Error> {
    // The version is read first, so what follows is at least as new.
    let version = store.entry_version(VERSION, "", "").await?;
    if version == earlier.version {
        return Ok(Arc::clone(earlier));
    }
    let mut ruled = Ruled { version, ..Ruled::default() };
    for entry in store.entries(REVOCATION, None, u32::MAX).await? {
        let revocation: Revocation = from_text(&entry.value)?;
        ruled.revocations.insert(revocation.what.clone(), revocation);
    }
    for entry in store.entries(RULE, None, u32::MAX).await? {
        let rule: ProjectRule = from_text(&entry.value)?;
        if !ruled.voids(&rule) {
            ruled.rules.entry([entry.tenant, rule.user.clone()]).or_default().push(rule);
        }
    }
    for entry in store.entries(APPROVER, None, u32::MAX).await? {
        ruled.approvers.insert([entry.tenant, entry.name], from_text(&entry.value)?);
    }
    Ok(Arc::new(ruled))
}
