//! Hosts and approvers, and the keys that prove who they are.

use std::collections::HashMap;

use remit_core::digest;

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
        Self { name: name.into(), tenants: Tenants(None) }
    }
}

pub(crate) struct Key {
    pub name: String,
    pub tenants: Option<Vec<String>>,
    pub approves: bool,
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
        let key = self.by_hash.get(&hash(secret)).filter(|key| !key.approves)?;
        Some(Host { name: Some(key.name.clone()), tenants: Tenants(key.tenants.clone()) })
    }

    pub fn approver(&self, secret: &str) -> Option<Approver> {
        let key = self.by_hash.get(&hash(secret)).filter(|key| key.approves)?;
        Some(Approver { name: key.name.clone(), tenants: Tenants(key.tenants.clone()) })
    }

    /// The length of the shortest key, and whose it is.
    pub fn shortest(&self) -> Option<(usize, &str)> {
        self.shortest.as_ref().map(|(length, name)| (*length, name.as_str()))
    }

    /// Whether a host of this name may still act for a tenant.
    pub(crate) fn has_host(&self, name: &str, tenant: &str) -> bool {
        let serves = |key: &Key| {
            key.tenants.as_ref().is_none_or(|listed| listed.iter().any(|listed| listed == tenant))
        };
        self.by_hash.values().any(|key| !key.approves && key.name == name && serves(key))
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
