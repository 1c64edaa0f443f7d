//! Opening a task.

use std::path::Path;
use std::sync::Arc;

use remit_core::{Grant, Millis, Period, Principal, Surface, TaskState, digest};
use remit_json::Json;
use remit_store::{Change, Record, Token};
use serde::Deserialize;

use super::{Identity, Task};
use crate::identity::{hash, new_id, new_token};
use crate::{Error, Host, Shared, now};

/// What a host says when it opens a task.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewTask {
    pub user: String,
    pub tenant: String,
    #[serde(default)]
    pub attributes: serde_json::Map<String, serde_json::Value>,
    /// Only what the signed-in user typed.
    #[serde(default)]
    pub request: String,
    #[serde(default)]
    pub view: View,
    #[serde(default)]
    pub grants: Vec<NewGrant>,
    /// How long the token lasts, up to the configured limit.
    pub expires_in: Option<Period>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum View {
    /// The host passes or reports everything that the model reads.
    Complete,
    #[default]
    Partial,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewGrant {
    pub tool: String,
    pub max: u32,
}

pub struct OpenedTask {
    pub id: String,
    /// Shown once. Only its hash is stored.
    pub token: String,
    pub expires_at: Millis,
    /// What was accepted and will have no effect.
    pub warnings: Vec<String>,
}

pub(crate) async fn open(shared: &Shared, host: &Host, new: NewTask) -> Result<OpenedTask, Error> {
    const MOST_GRANTS: usize = 1000;
    if !host.tenants.include(&new.tenant) {
        return Err(Error::Forbidden("this host may not act for that tenant".into()));
    }
    if new.grants.len() > MOST_GRANTS {
        return Err(Error::Invalid(format!("a task takes at most {MOST_GRANTS} grants")));
    }
    let world = shared.world.load_full();
    let is_unknown = |grant: &&NewGrant| world.config.rules.owner(Surface::Tool, &grant.tool).is_none();
    let warnings = new.grants.iter().filter(is_unknown).map(|grant| {
        format!("no contract names the tool `{}`, so its grant does nothing", remit_core::brief(&grant.tool))
    });
    let warnings = warnings.collect();
    let grants = new.grants.into_iter().map(|NewGrant { tool, max }| Grant { tool, max, used: 0 });
    let identity = Identity { host: host.name.clone(), attributes: new.attributes };
    let (id, token) = (new_id(), new_token());
    let life = new
        .expires_in
        .map_or(world.config.limits.token_life, |asked| asked.min(world.config.limits.token_life));
    let expires_at = now() + life.millis();
    let mut changes =
        insertion(shared, &id, [new.user, new.tenant], &identity, &TaskState::new(grants.collect()))?;
    changes.push(Change::InsertToken(Token { hash: hash(&token), task: id.clone(), expires_at }));
    shared.store.commit(changes).await?;
    Ok(OpenedTask { id, token, expires_at, warnings })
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
    let id = format!("local-{:.32}", digest(&parts));
    let identity = Identity { host: None, attributes: local.attributes };
    let changes = insertion(shared, &id, [user, tenant], &identity, &TaskState::default())?;
    if shared.store.task_version(&id).await?.is_none() {
        match shared.store.commit(changes).await {
            // Another process of the same client got there first.
            Ok(()) | Err(remit_store::Error::Conflict) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let mut stored = shared.store.task(&id).await?.ok_or(Error::NotFound("task"))?;
    // The task outlives many edits to `[local]`, and today's attributes are the ones that count.
    stored.identity = to_text(&identity)?;
    Ok(shared.tasks.keep(Task::from_stored(stored)?))
}

/// From the system's account database: the environment is whatever the client chose to pass.
fn account_name() -> Option<String> {
    whoami::username().ok()
}

fn insertion(
    shared: &Shared,
    id: &str,
    [user, tenant]: [String; 2],
    identity: &Identity,
    state: &TaskState,
) -> Result<Vec<Change>, Error> {
    const LONGEST_NAME: usize = 256;
    const MOST_ATTRIBUTE_BYTES: usize = 64 << 10;
    for (field, name) in [("user", &user), ("tenant", &tenant)] {
        if name.trim().is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
            return Err(Error::Invalid(format!("`{field}` must be 1 to {LONGEST_NAME} bytes on one line")));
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
        origin: identity.host.as_ref().map_or_else(|| "local".into(), |host| format!("host:{host}")),
        outcome: "allowed".into(),
        reason: "authenticated".into(),
        ..crate::pipeline::blank_record(&principal, id, rules)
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

pub(crate) fn to_text(value: &impl serde::Serialize) -> Result<String, remit_store::Error> {
    serde_json::to_string(value).map_err(|error| remit_store::Error::Unavailable(error.to_string()))
}
