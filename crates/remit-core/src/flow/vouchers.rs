//! The values that someone other than the model stands behind. It is an allow-list of hashes, so a
//! value that was re-encoded is simply unknown, and forgetting one only means that a person is asked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::quotes::Quoted;
use super::recent::Recent;
use super::{Reader, links};
use crate::digest::short_hash;
use crate::{Kind, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Level {
    /// From a steered read, so it is good for no destination outside the tenant.
    Inside,
    Vouched,
    Named,
}

/// What a field that no outsider can write holds.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Vouch {
    /// By default, `id`.
    pub kind: Option<Kind>,
    /// Each value is the id of a resource of this type.
    pub resource: Option<String>,
    /// It is prose, and vouches for the links in it.
    pub links: bool,
}

/// A value that the host attests a person chose, as in a form.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedValue {
    pub kind: Kind,
    pub value: Scalar,
    /// The type of resource whose id it is.
    pub resource: Option<String>,
}

/// Where an id or a name means something. Addresses, links and accounts mean the same everywhere.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    Resource(&'a str),
    Upstream(&'a str),
    Anywhere,
}

pub(crate) type Key = u128;

pub(super) fn key(scope: Scope<'_>, kind: Kind, normal: &str) -> Key {
    match scope {
        Scope::Resource(name) if !kind.is_global() => short_hash(&["resource", name, normal]),
        Scope::Upstream(name) if !kind.is_global() => short_hash(&["upstream", name, kind.name(), normal]),
        _ => short_hash(&["anywhere", kind.name(), normal]),
    }
}

/// For a value of a wholly trusted result, whose kind no contract gives.
pub(super) fn leaf_key(upstream: &str, text: &str) -> Key {
    short_hash(&["leaf", upstream, text])
}

/// For a spelling that is not the normal form.
pub(super) fn spelling_key(text: &str) -> Key {
    short_hash(&["spelling", text])
}

/// For a record whose labels the task has taken on.
pub(super) fn read_key(place: Key) -> Key {
    // Places are hashed apart from all vouchers already.
    place
}

pub(super) fn reply_key(reader: &Reader) -> Option<Key> {
    match reader {
        Reader::Address(address) => Some(short_hash(&["reply", address])),
        Reader::Within(scope, name) => Some(short_hash(&["reply", scope, name])),
        _ => None,
    }
}

/// The keys under which a text vouches for a value. None if it is not of its kind.
pub(super) fn keys_of(scope: Scope<'_>, kind: Kind, text: &str) -> Vec<Key> {
    let Ok(normal) = kind.normalize(text) else { return Vec::new() };
    // Whoever wrote a link with no scheme left that choice to the reader.
    let insecure =
        (kind == Kind::Url && !text.contains("://")).then(|| kind.normalize(&format!("http://{text}")));
    let spelling = (normal != text).then(|| spelling_key(text));
    let forms = [normal].into_iter().chain(insecure.and_then(Result::ok));
    forms.map(|form| key(scope, kind, &form)).chain(spelling).collect()
}

/// Each address, link and account that stands in some prose.
pub(super) fn values_in(text: &str) -> impl Iterator<Item = (Kind, String)> {
    let addresses = links::addresses(text).map(|found| (Kind::Email, found.to_owned()));
    let accounts = links::accounts(text).into_iter().map(|found| (Kind::Account, found));
    addresses.chain(links::links(text).map(|found| (Kind::Url, found.to_owned()))).chain(accounts)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Vouchers {
    /// Kept apart, so that a flood of records cannot push out what a person said.
    named: Recent<(), 1024>,
    vouched: Recent<Level, 2048>,
    /// Links that stood in untrusted content. They vouch for nothing in a call.
    #[serde(default)]
    pub(super) quoted: Quoted,
}

impl Vouchers {
    pub(super) fn level(&self, key: Key) -> Option<Level> {
        self.named.get(key).map(|()| Level::Named).or_else(|| self.vouched.get(key).copied())
    }

    pub(super) fn add(&mut self, key: Key, level: Level) {
        match level {
            Level::Named => self.named.update(key, |_| ()),
            _ => self.vouched.update(key, |earlier| earlier.map_or(level, |earlier| earlier.max(level))),
        }
    }

    pub fn name_keys(&mut self, keys: impl IntoIterator<Item = Key>) {
        keys.into_iter().for_each(|key| self.add(key, Level::Named));
    }

    pub fn name_all_in(&mut self, typed: &str) {
        self.name_keys(values_in(typed).flat_map(|(kind, text)| keys_of(Scope::Anywhere, kind, &text)));
    }

    pub fn name(&mut self, named: &NamedValue) {
        let scope = named.resource.as_deref().map_or(Scope::Anywhere, Scope::Resource);
        self.name_keys(keys_of(scope, named.kind, &named.value.0));
    }

    pub fn join(&mut self, other: &Self) {
        self.name_keys(other.named.iter().map(|(key, ())| key));
        other.vouched.iter().for_each(|(key, level)| self.add(key, *level));
        self.quoted.join(&other.quoted);
    }
}
