//! Opening a task.

use std::path::Path;
use std::sync::Arc;

use remit_core::{GrantTerms, Member, Millis, NamedValue, Period, Principal, TaskState, View, digest};
use remit_json::Json;
use remit_store::{Change, Record, Token};
use serde::Deserialize;

use super::events::{check_grants, check_named, grant, hold_live};
use super::{Identity, LOCAL, Task, to_text};
use crate::identity::{hash, new_id, new_token};
use crate::pipeline::scrubbing::without_secrets;
use crate::{Config, Error, Host, Revocable, Shared, now};

/// What a host says when it opens a task.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct NewTask {
    pub user: String,
    pub tenant: String,
    pub attributes: serde_json::Map<String, serde_json::Value>,
    /// Only what the signed-in user typed.
    pub request: String,
    /// Values that the user chose without typing them.
    pub named: Vec<NamedValue>,
    /// Who is in the tenant, beside those that the configuration lists.
    pub members: Vec<Member>,
    pub view: View,
    pub grants: Vec<GrantTerms>,
    /// How long the token lasts, up to the configured limit.
    pub expires_in: Option<Period>,
    /// For a sub-agent: the task that starts it, whose user, request and grants it shares.
    pub parent: Option<String>,
    /// The host's name for what the user is working on. A person can then allow calls always for it.
    pub project: Option<String>,
}

pub struct OpenedTask {
    pub id: String,
    /// Shown once. Only its hash is stored.
    pub token: String,
    pub expires_at: Millis,
    /// What was accepted and will have no effect.
    pub warnings: Vec<String>,
}

pub(super) fn issue_token(config: &Config, task: &str, life: Option<Period>) -> (OpenedTask, Change) {
    let life = life.map_or(config.limits.token_life, |asked| asked.min(config.limits.token_life));
    let (token, expires_at) = (new_token(), now() + life.millis());
    let stored = Token { hash: hash(&token), task: task.to_owned(), expires_at };
    let warnings =
        Vec::from_iter(config.is_observing().then(|| "observe mode: the flow rule stops nothing".to_owned()));
    (OpenedTask { id: task.to_owned(), token, expires_at, warnings }, Change::InsertToken(stored))
}

pub(crate) async fn open(shared: &Shared, host: &Host, new: NewTask) -> Result<OpenedTask, Error> {
    const MOST_MEMBERS: usize = 1000;
    let config = Arc::clone(&shared.world.load().config);
    let (id, decision) = (new_id(), new_id());
    let (mut opened, token) = issue_token(&config, &id, new.expires_in);
    opened.warnings.extend(check_grants(&config.rules, &new.grants)?);
    check_named(&config.rules, &new.named)?;
    config.rules.declared().check_members(&new.members)?;
    let ruled = shared.rulings.current(&shared.store).await?;
    let mut project = new.project.clone();
    let (names, attributes, mut state) = match &new.parent {
        Some(parent) => {
            let parent = shared.tasks.of_host(&shared.store, host, parent).await?;
            check_child(&new, &parent)?;
            ruled.check_task(&parent).map_err(|denial| Error::Forbidden(denial.detail))?;
            project.clone_from(&parent.project);
            let state = hold_live(shared, &parent).await?.state().child(new.view, &decision, now());
            let principal = &parent.principal;
            let attributes = principal.attributes().to_value().as_object().cloned().unwrap_or_default();
            ([principal.user(), principal.tenant()].map(str::to_owned), attributes, state)
        }
        None if !host.tenants.include(&new.tenant) => {
            return Err(Error::Forbidden("this host may not act for that tenant".into()));
        }
        None if ruled
            .is_revoked(|| Revocable::User { name: new.user.clone(), tenant: new.tenant.clone() }) =>
        {
            return Err(Error::Forbidden("this user has been revoked".into()));
        }
        None if new.project.as_deref().is_some_and(|project| !is_name(project)) => {
            return Err(no_name("project"));
        }
        None => ([new.user, new.tenant], new.attributes, TaskState::new(new.view, &decision, now())),
    };
    state.hear(&without_secrets(&new.request));
    new.named.iter().for_each(|value| state.name(value));
    state.members.extend(new.members);
    if state.members.len() > MOST_MEMBERS {
        return Err(Error::Invalid(format!("a task takes at most {MOST_MEMBERS} `members`; use patterns")));
    }
    grant(&mut state, new.grants)?;
    let identity = Identity { host: host.name.clone(), parent: new.parent, project, attributes };
    let record = Record { id: decision, origin: host.origin(), ..Record::default() };
    let mut changes = insertion(shared, &id, names, &identity, &state, record)?;
    changes.push(token);
    shared.store.commit(changes).await?;
    Ok(opened)
}

/// A model writes a sub-agent's instructions, so they can name and grant nothing.
fn check_child(new: &NewTask, parent: &Task) -> Result<(), Error> {
    const DEEPEST: usize = 8;
    let differs = |given: &str, inherited: &str| !given.is_empty() && given != inherited;
    if differs(&new.user, parent.principal.user())
        || differs(&new.tenant, parent.principal.tenant())
        || new.project.as_ref().is_some_and(|project| Some(project) != parent.project.as_ref())
        || !(new.attributes.is_empty() && new.request.is_empty() && new.grants.is_empty())
    {
        let message = "a sub-agent has its parent's user, tenant, project, attributes, request and grants; leave them out";
        return Err(Error::Invalid(message.into()));
    }
    if parent.ancestors().count() + 1 > DEEPEST {
        return Err(Error::Invalid(format!("sub-agents nest at most {DEEPEST} deep")));
    }
    Ok(())
}

pub(crate) async fn local(shared: &Shared, client: &str, project: &Path) -> Result<Arc<Task>, Error> {
    let local = shared.world.load().config.local.clone();
    let user = local
        .user
        .or_else(account_name)
        .ok_or_else(|| Error::Invalid("this account has no name; set `user` under `[local]`".into()))?;
    let tenant = local.tenant.unwrap_or_else(|| "local".into());
    let parts =
        [user.as_bytes(), tenant.as_bytes(), client.as_bytes(), project.as_os_str().as_encoded_bytes()];
    let id = format!("{LOCAL}{:.32}", digest(&parts));
    let project = Some(project.to_string_lossy().into_owned());
    let identity = Identity { host: None, parent: None, project, attributes: local.attributes };
    ensure(shared, &id, [user, tenant], &identity, Host::embedded().origin()).await?;
    let mut stored = shared.store.task(&id).await?.ok_or(Error::NotFound("task"))?;
    // The task outlives many edits to `[local]`, and today's attributes are the ones that count.
    stored.identity = to_text(&identity)?;
    Ok(shared.tasks.keep(Task::from_stored(stored, None)?))
}

/// Stores a task that no host opens, unless it is there.
pub(super) async fn ensure(
    shared: &Shared,
    id: &str,
    names: [String; 2],
    identity: &Identity,
    origin: String,
) -> Result<(), Error> {
    let record = Record { id: new_id(), origin, ..Record::default() };
    let state = TaskState::new(View::Partial, &record.id, now());
    let changes = insertion(shared, id, names, identity, &state, record)?;
    if shared.store.task_version(id).await?.is_some() {
        return Ok(());
    }
    match shared.store.commit(changes).await {
        // Another process got there first.
        Ok(()) | Err(remit_store::Error::Conflict) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// From the system's account database: the environment is whatever the client chose to pass.
fn account_name() -> Option<String> {
    whoami::username().ok()
}

const LONGEST_NAME: usize = 256;

pub(crate) fn is_name(name: &str) -> bool {
    !name.trim().is_empty() && name.len() <= LONGEST_NAME && !name.contains(char::is_control)
}

fn no_name(field: &str) -> Error {
    Error::Invalid(format!("`{field}` must be 1 to {LONGEST_NAME} bytes on one line"))
}

fn insertion(
    shared: &Shared,
    id: &str,
    [user, tenant]: [String; 2],
    identity: &Identity,
    state: &TaskState,
    Record { id: decision, origin, .. }: Record,
) -> Result<Vec<Change>, Error> {
    const MOST_ATTRIBUTE_BYTES: usize = 64 << 10;
    for (field, name) in [("user", &user), ("tenant", &tenant)] {
        if !is_name(name) {
            return Err(no_name(field));
        }
    }
    let attributes =
        Json::from_serialize(&identity.attributes).map_err(|error| Error::Invalid(error.to_string()))?;
    if attributes.raw().len() > MOST_ATTRIBUTE_BYTES {
        return Err(Error::Invalid(format!(
            "`attributes` is larger than the limit of {MOST_ATTRIBUTE_BYTES} bytes"
        )));
    }
    let principal = Principal::authenticated(user.clone(), tenant.clone(), attributes);
    let rules = &shared.world.load().config.rules;
    rules.check_principal(&principal).map_err(Error::Invalid)?;
    let record = Record {
        action: "tasks/open".into(),
        id: decision,
        origin,
        resource: Vec::from_iter(identity.parent.iter().map(|parent| format!("task:{parent}"))),
        outcome: "allowed".into(),
        reason: "authenticated".into(),
        ..crate::pipeline::blank_record(&principal, id, rules.version())
    };
    let (identity, state) = (to_text(identity)?, to_text(state)?);
    let task = remit_store::Task {
        id: id.to_owned(),
        tenant,
        user,
        identity,
        state,
        version: 0,
        created_at: record.at,
    };
    Ok(vec![Change::InsertTask(task), Change::Record(record)])
}
