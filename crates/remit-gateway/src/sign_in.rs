//! Users and approvers who come with an OIDC provider's token.

use std::sync::Arc;

use remit_auth::Identity;
use remit_auth::sign_in::{ProviderConfig, Refusal, Resource, Reviewer, User};
use remit_core::{Millis, Principal};
use remit_json::{Json, Limits};
use serde::{Deserialize, Serialize};

use crate::identity::Approver;
use crate::rulings::{APPROVER, Ruled, put_entry};
use crate::tasks::{self, ATTEMPTS, Task, is_name, to_text};
use crate::{Config, Error, Gateway, Revocable, Session, Shared};

/// The attributes in a user's newest token. A call that runs when they are not there is decided on them.
pub(crate) const USER: &str = "signed_in";

/// What an approver's newest token said. Their earlier answers count only as far as it allows.
#[derive(Serialize, Deserialize)]
pub(crate) struct LatestApprover {
    pub roles: Vec<String>,
    pub tenants: Vec<String>,
}

impl Config {
    /// What tells a client where to sign in, if it can.
    pub fn protected_resource(&self) -> Option<&Resource> {
        self.sign_in.resource()
    }

    /// The provider that signs in the task's user. Removing it from the configuration stops the task.
    pub(crate) fn provider_of(&self, task: &Task) -> Option<&ProviderConfig> {
        let principal = task.is_signed_in().then_some(&task.principal)?;
        self.sign_in.provider_of(principal.tenant(), principal.user())
    }
}

fn unfit(why: impl Into<String>) -> Error {
    Refusal::Unfit(why.into().into()).into()
}

fn check_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<(), Error> {
    let unnamed = || unfit("a name in it is not 1 to 256 bytes on one line");
    names.into_iter().all(is_name).then_some(()).ok_or_else(unnamed)
}

impl Gateway {
    pub(crate) async fn signed_in_session(&self, config: &Config, token: &str) -> Result<Session, Error> {
        let (shared, verified) = (&self.0, config.sign_in.verify(token).await?);
        let User { principal, lack, client, project } = verified.user.as_ref().map_err(Clone::clone)?;
        let (user, tenant) = (principal.user(), principal.tenant());
        check_names([user, tenant].into_iter().chain(project.as_deref()))?;
        let first_use = || async {
            // Noted first, since a claim that has gone must also stop what waits for approval.
            shared
                .note_latest([USER, tenant, user], principal.attributes().raw(), verified.issued_at)
                .await?;
            match lack {
                Some(refusal) => Err(refusal.clone().into()),
                None => config.rules.check_principal(principal).map_err(unfit),
            }
        };
        verified.first_use.get_or_try_init(first_use).await?;
        let ruled = shared.rulings.current(&shared.store).await?;
        if ruled.is_revoked(|| Revocable::User { name: user.into(), tenant: tenant.into() }) {
            return Err(Error::Forbidden("this user has been revoked".into()));
        }
        let task = tasks::signed_in(shared, principal, client.as_deref(), project.as_deref()).await?;
        if task.has_ended() {
            // Another process may have reset it.
            drop(task.hold(&shared.store).await?);
        }
        if task.has_ended() {
            return Err(Error::Forbidden(format!("task {} has ended; an approver can reset it", task.id)));
        }
        let identity = Identity { tenant: tenant.into(), user: user.into() };
        self.broker().signed_in(identity, &task.id, token.into(), verified.expires_at);
        Ok(Session::new(Arc::clone(shared), task, verified.expires_at).claiming(principal.clone()))
    }

    pub(crate) async fn signed_in_approver(&self, config: &Config, token: &str) -> Result<Approver, Error> {
        let (Shared { rulings, store, .. }, verified) = (&*self.0, config.sign_in.verify(token).await?);
        let Reviewer { user, tenant, roles, tenants } = verified.reviewer.as_ref().map_err(Clone::clone)?;
        check_names([user.as_str(), tenant])?;
        let said = LatestApprover { roles: roles.clone(), tenants: tenants.clone() };
        let approver = Approver::signed_in(config, tenant, user, &said);
        let ruled = rulings.current(store).await?;
        // Every replica holds these in memory, so nobody is noted who never was an approver.
        if approver.is_some() || ruled.latest_of(tenant, user).is_some() {
            let (key, said) = ([APPROVER, tenant, user], to_text(&said)?);
            let note = || self.0.note_latest(key, &said, verified.issued_at);
            verified.first_use.get_or_try_init(note).await?;
        }
        if ruled.is_revoked(|| Revocable::User { name: user.clone(), tenant: tenant.clone() }) {
            return Err(Error::Forbidden("this user has been revoked".into()));
        }
        approver.ok_or_else(|| unfit("it lacks the approvers' role, or names no tenant to answer for"))
    }
}

impl Ruled {
    pub fn latest_of(&self, tenant: &str, approver: &str) -> Option<&LatestApprover> {
        self.approvers.get(&[tenant, approver].map(str::to_owned))
    }
}

impl Shared {
    /// A session for work that goes on while its user is not there.
    pub async fn unattended(self: &Arc<Self>, task: Arc<Task>) -> Result<Session, Error> {
        let session = Session::new(Arc::clone(self), task, Millis::MAX);
        if !session.task.is_signed_in() {
            return Ok(session);
        }
        let (user, tenant) = (session.principal().user().to_owned(), session.principal().tenant().to_owned());
        let entry = self.store.entry(USER, &tenant, &user).await?.ok_or(Error::NotFound("user"))?;
        let attributes = Json::parse(entry.value, Limits::OWN);
        let attributes = attributes.map_err(|error| remit_store::Error::Unavailable(error.to_string()))?;
        Ok(session.claiming(Principal::authenticated(user, tenant, attributes)))
    }

    /// Stores what a token said, unless a newer one has spoken.
    async fn note_latest(&self, key: [&str; 3], said: &str, issued_at: Millis) -> Result<(), Error> {
        let [kind, tenant, name] = key;
        for _ in 0..ATTEMPTS {
            let earlier = self.store.entry(kind, tenant, name).await?;
            let is_news = earlier.as_ref().is_none_or(|earlier| earlier.value != said);
            if earlier
                .as_ref()
                .is_some_and(|it| it.due_at > issued_at || (it.due_at == issued_at && !is_news))
            {
                return Ok(());
            }
            let from_version = earlier.map(|earlier| earlier.version);
            let is_ruling = is_news && kind == APPROVER;
            let changes = vec![put_entry(key, from_version, said.to_owned(), issued_at)];
            let committed = match is_ruling {
                true => self.rulings.commit(&self.store, changes).await,
                false => self.store.commit(changes).await,
            };
            if committed != Err(remit_store::Error::Conflict) {
                return Ok(committed?);
            }
        }
        Err(remit_store::Error::Conflict.into())
    }
}
