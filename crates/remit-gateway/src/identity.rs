//! Hosts and approvers, and the keys that prove who they are.

use std::collections::HashMap;

use remit_core::{Answerer, Asked, Cause, Consent, Denial, Millis, digest};
use serde::{Deserialize, Serialize};

use crate::operation::Intent;
use crate::rulings::Ruled;
use crate::sign_in::LatestApprover;
use crate::tasks::Task;
use crate::{Config, Revocable};

/// An application that may open tasks. Only a key, or the program that embeds Remit, makes one.
#[derive(Clone, Debug)]
pub struct Host {
    /// `None` for the embedding program.
    pub(crate) name: Option<String>,
    pub(crate) tenants: Tenants,
}

/// A person who may answer approvals.
#[derive(Clone, Debug)]
pub struct Approver {
    pub(crate) name: String,
    pub(crate) tenants: Tenants,
    pub(crate) person: Person,
}

/// What the approval policy sees of an approver. It is stored with their answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Person {
    /// As hosts name users.
    pub user: String,
    pub roles: Vec<String>,
    pub via: Via,
    /// For someone who signed in, their own tenant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub home: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Via {
    Key,
    /// The prompt of a client behind which the configuration says that a person sits.
    Client,
    /// A terminal on the data folder, or the program that embeds Remit.
    Local,
    /// A provider's token for approvers.
    SignIn,
}

#[derive(Clone, Debug)]
pub(crate) struct Tenants(Option<Vec<String>>);

impl Tenants {
    pub fn include(&self, tenant: &str) -> bool {
        self.0.as_ref().is_none_or(|listed| listed.iter().any(|name| name == tenant))
    }

    /// `None` stands for all.
    pub fn listed(&self) -> Option<&[String]> {
        self.0.as_deref()
    }
}

impl Host {
    /// The program that embeds Remit. It needs no key, since it holds the gateway itself.
    pub fn embedded() -> Self {
        Self { name: None, tenants: Tenants(None) }
    }

    pub(crate) fn origin(&self) -> String {
        self.name.as_ref().map_or_else(|| "local".into(), |name| format!("host:{name}"))
    }
}

impl Approver {
    /// Someone whom the caller has authenticated in its own way, for every tenant.
    pub fn vouched_for(name: impl Into<String>) -> Self {
        let name = name.into();
        let user = name.strip_prefix("local:").unwrap_or(&name).to_owned();
        let person = Person { user, roles: Vec::new(), via: Via::Local, home: None };
        Self { name, tenants: Tenants(None), person }
    }

    /// `None` unless what their token said makes them an approver under this configuration.
    pub(crate) fn signed_in(config: &Config, home: &str, user: &str, said: &LatestApprover) -> Option<Self> {
        let provider = config.sign_in.provider_of(home, user)?;
        let has_role = said.roles.contains(&provider.approvers.as_ref()?.role);
        let tenants = Vec::from_iter(said.tenants.iter().filter(|it| provider.tenants.contains(it)).cloned());
        let (roles, home) = (said.roles.clone(), Some(home.to_owned()));
        (has_role && !tenants.is_empty()).then(|| Self {
            name: user.to_owned(),
            tenants: Tenants(Some(tenants)),
            person: Person { user: user.to_owned(), roles, via: Via::SignIn, home },
        })
    }

    /// The task's own user, if the configuration says that a person sits behind its client.
    pub(crate) fn behind_client(config: &Config, task: &Task) -> Option<Self> {
        let user = task.principal.user().to_owned();
        config.has_person(task).then(|| Self {
            name: user.clone(),
            tenants: Tenants(Some(vec![task.principal.tenant().to_owned()])),
            person: Person { user, roles: Vec::new(), via: Via::Client, home: None },
        })
    }
}

impl Person {
    /// The same person with today's roles, unless they have lost their standing since `since`.
    pub fn as_of_now(
        &self,
        name: &str,
        config: &Config,
        ruled: &Ruled,
        task: &Task,
        since: Millis,
    ) -> Result<Self, Denial> {
        let today = self.standing(name, Some(config), ruled, Some(task), since);
        let today = today.filter(|today| today.tenants.include(task.principal.tenant()));
        let gone = || Cause::ApproverRefused.because(format!("{name} may no longer answer for this tenant"));
        Ok(today.ok_or_else(gone)?.person)
    }

    /// The same for whichever tenants they have today. On a bare store only a local person has any.
    pub fn standing(
        &self,
        name: &str,
        config: Option<&Config>,
        ruled: &Ruled,
        task: Option<&Task>,
        since: Millis,
    ) -> Option<Approver> {
        let today = match self.via {
            Via::Key => config?.keys().ok().and_then(|keys| keys.named(name, true)?.approver()),
            Via::Client => Approver::behind_client(config?, task?),
            Via::Local => Some(Approver { person: self.clone(), ..Approver::vouched_for(name) }),
            Via::SignIn => self.home.as_deref().and_then(|home| {
                let as_user = || Revocable::User { name: name.into(), tenant: home.into() };
                let said = ruled.latest_of(home, name).filter(|_| ruled.against(as_user, since).is_none())?;
                Approver::signed_in(config?, home, name, said)
            }),
        };
        today.filter(|_| ruled.against(|| Revocable::Approver { name: name.into() }, since).is_none())
    }

    /// With no approval policy, whoever can see a call may answer it.
    pub fn may(&self, config: &Config, consent: Consent, intent: &Intent) -> Result<(), Denial> {
        let Some(policy) = &config.approval_policy else { return Ok(()) };
        let via = match self.via {
            Via::Key => "key",
            Via::Client => "client",
            Via::Local => "local",
            Via::SignIn => "sign_in",
        };
        let (who, record) = (Answerer { user: &self.user, roles: &self.roles, via }, &intent.record);
        let asked = Asked {
            tool: &record.action,
            upstream: &intent.upstream,
            tier: intent.tier,
            tenant: &record.tenant,
            requester: &record.principal,
            destinations: &record.destination,
            resources: &record.resource,
            reasons: intent.concerns.iter().map(|concern| concern.code.as_str()).collect(),
        };
        // A wider yes also runs this call, and a retry runs it too.
        let needed = [Consent::Approve, consent];
        needed.into_iter().try_for_each(|consent| policy.check(&who, consent, &asked))
    }
}

pub(crate) struct Key {
    pub name: String,
    pub tenants: Option<Vec<String>>,
    pub holder: Holder,
}

pub(crate) enum Holder {
    Host { has_person: bool },
    Approver(Person),
}

impl Key {
    fn approver(&self) -> Option<Approver> {
        let Holder::Approver(person) = &self.holder else { return None };
        Some(Approver {
            name: self.name.clone(),
            tenants: Tenants(self.tenants.clone()),
            person: person.clone(),
        })
    }

    fn approves(&self) -> bool {
        matches!(self.holder, Holder::Approver(_))
    }
}

/// Keys are held and compared only as hashes, so the time that a comparison takes gives nothing away.
#[derive(Default)]
pub struct Keys {
    by_hash: HashMap<String, Key>,
    shortest: Option<(usize, String)>,
}

impl Keys {
    /// Gives the key that already had this secret, if one did.
    pub(crate) fn insert(&mut self, secret: &str, key: Key) -> Option<Key> {
        self.shortest = self.shortest.take().into_iter().chain([(secret.len(), key.name.clone())]).min();
        self.by_hash.insert(hash(secret), key)
    }

    pub fn host(&self, secret: &str) -> Option<Host> {
        let key = self.by_hash.get(&hash(secret)).filter(|key| !key.approves())?;
        Some(Host { name: Some(key.name.clone()), tenants: Tenants(key.tenants.clone()) })
    }

    pub fn approver(&self, secret: &str) -> Option<Approver> {
        self.by_hash.get(&hash(secret))?.approver()
    }

    pub(crate) fn named(&self, name: &str, approves: bool) -> Option<&Key> {
        self.by_hash.values().find(|key| key.approves() == approves && key.name == name)
    }

    pub(crate) fn hash_of_approver(&self, name: &str) -> Option<&String> {
        self.by_hash.iter().find(|(_, key)| key.approves() && key.name == name).map(|(hash, _)| hash)
    }

    /// The length of the shortest key, and whose it is.
    pub fn shortest(&self) -> Option<(usize, &str)> {
        self.shortest.as_ref().map(|(length, name)| (*length, name.as_str()))
    }

    /// Whether a host of this name may still act for a tenant.
    pub(crate) fn has_host(&self, name: &str, tenant: &str) -> bool {
        let serves = |key: &Key| key.tenants.as_ref().is_none_or(|all| all.iter().any(|one| one == tenant));
        self.named(name, false).is_some_and(serves)
    }
}

pub(crate) fn hash(secret: &str) -> String {
    digest(&[secret.as_bytes()])
}

pub(crate) fn new_token() -> String {
    format!("remit_{}", hex::encode(rand::random::<[u8; 32]>()))
}

/// Sorts by time, and has 80 random bits, so it can be neither guessed nor used to count others' calls.
pub(crate) fn new_id() -> String {
    let mut bytes = rand::random::<[u8; 16]>();
    bytes
        .iter_mut()
        .zip(crate::now().to_be_bytes().into_iter().skip(2))
        .for_each(|(byte, time)| *byte = time);
    hex::encode(bytes)
}
