//! Labels that outlive their task: what a write leaves for whoever reads it later.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Choice, Labels, Reader};
use crate::{Call, Kind, Principal, Role};

/// The labels on something that tasks have written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    labels: Labels,
    /// The one user who wrote it. `None` once there have been several.
    writer: Option<String>,
    /// The same for the tenant.
    tenant: Option<String>,
}

/// One resource, as a mark is filed under it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MarkKey {
    pub type_name: String,
    pub id: String,
}

/// The part of the stores that a call reads or writes.
#[derive(Clone, Debug)]
pub struct Footprint {
    pub stores: Vec<String>,
    /// `None` if it could be any part.
    pub keys: Option<Vec<MarkKey>>,
}

/// All that is known of one tenant's marks without asking by key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TenantMarks {
    stores: BTreeMap<String, StoreMarks>,
    /// The types that have any mark by key.
    keyed: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct StoreMarks {
    /// Of writes that could be anywhere.
    unkeyed: Mark,
    /// Of the writes to each type, whichever key they were filed under.
    by_type: BTreeMap<String, Mark>,
    /// Of writes whose key the upstream has yet to give, by operation.
    creating: BTreeMap<String, Mark>,
}

impl MarkKey {
    /// Spellings that a server might take for one id share a mark.
    pub fn new(type_name: &str, id: &str) -> Self {
        let id = crate::kind::number(id).map_or_else(|| id.to_lowercase(), |number| number.to_plain_string());
        Self { type_name: type_name.to_owned(), id }
    }

    /// Those with no type share one key, which stands for their whole store.
    pub(crate) fn of_attachment(attachment: &Choice<'_>) -> Self {
        attachment
            .resource
            .map_or_else(|| Self::new("", ""), |type_name| Self::new(type_name, attachment.normal))
    }
}

/// The keys of a call's typed targets. `None` if one is a path, since many paths lead to one file.
pub(crate) fn keys_of_targets(call: &Call, choices: &[Choice<'_>]) -> Option<Vec<MarkKey>> {
    if call.vetting.keys.is_some() {
        return call.vetting.keys.clone();
    }
    let typed = choices
        .iter()
        .filter(|choice| choice.role == Role::Target)
        .filter_map(|choice| Some((choice.resource?, choice)));
    typed
        .map(|(type_name, choice)| {
            (choice.kind != Kind::Path).then(|| MarkKey::new(type_name, choice.normal))
        })
        .collect()
}

impl Mark {
    pub(crate) fn new(labels: Labels, writer: &Principal) -> Self {
        Self { labels, writer: Some(writer.user().to_owned()), tenant: Some(writer.tenant().to_owned()) }
    }

    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// Whether that changed it.
    pub fn join(&mut self, other: &Self) -> bool {
        if other.labels.is_empty() {
            return false;
        }
        let is_first = self.labels.is_empty();
        let mut rewritten = false;
        for (own, theirs) in [(&mut self.writer, &other.writer), (&mut self.tenant, &other.tenant)] {
            let only = theirs.clone().filter(|_| is_first || own == theirs);
            rewritten |= std::mem::replace(own, only) != *own;
        }
        self.labels.join(&other.labels) || rewritten
    }

    /// Drops what these decisions brought in, and the name of a writer, given as tenant and user. The labels
    /// stay, and only tighten.
    pub fn erase(&mut self, is_erased: &dyn Fn(&str) -> bool, writer: Option<(&str, &str)>) {
        self.labels.erase(is_erased);
        if let Some((tenant, user)) = writer {
            let may_be_theirs = self.tenant.as_ref().is_none_or(|own| own == tenant);
            self.writer.take_if(|own| may_be_theirs && own == user);
        }
    }

    /// What was one user's to disclose is not another's, and one tenant's members are not another's.
    /// Nor may another tenant learn from a task's labels who its people are.
    pub(crate) fn as_read_by(&self, reader: &Principal) -> Labels {
        match (self.tenant.as_deref() == Some(reader.tenant()), self.writer.as_deref() == Some(reader.user()))
        {
            (true, true) => self.labels.clone(),
            (true, false) => self.labels.hardened(|_| true),
            (false, _) => self.labels.hardened(|reader| *reader != Reader::Tenant && !reader.is_individual()),
        }
    }
}

impl TenantMarks {
    /// The marks on a read, apart from those under [`TenantMarks::keys_to_ask`].
    pub fn on(&self, read: &Footprint) -> Mark {
        let mut found = Mark::default();
        for store in read.stores.iter().filter_map(|name| self.stores.get(name)) {
            // A folder shows its notes, and a note what was put in its folder, so only the types that
            // are asked for by key can be left out.
            let is_by_key =
                |type_name: &String| read.keys.iter().flatten().any(|key| key.type_name == *type_name);
            let other_types =
                store.by_type.iter().filter(|(type_name, _)| !is_by_key(type_name)).map(|(_, mark)| mark);
            other_types
                .chain([&store.unkeyed])
                .chain(store.creating.values())
                .for_each(|mark| _ = found.join(mark));
        }
        found
    }

    pub fn keys_to_ask<'a>(&'a self, read: &'a Footprint) -> impl Iterator<Item = &'a MarkKey> {
        read.keys.iter().flatten().filter(|key| self.keyed.contains(&key.type_name))
    }

    /// Notes a write. The caller files the mark under its keys, if it has any.
    pub fn write(&mut self, write: &Footprint, mark: &Mark) {
        // A write that could be anywhere could have moved anything, so keys no longer say where labels are.
        let moved =
            self.stores.iter_mut().filter(|(name, _)| write.keys.is_none() && write.stores.contains(name));
        for (_, StoreMarks { unkeyed, by_type, .. }) in moved {
            by_type.values().for_each(|mark| _ = unkeyed.join(mark));
        }
        if mark.labels.is_empty() {
            return;
        }
        self.keyed.extend(write.keys.iter().flatten().map(|key| key.type_name.clone()));
        for name in &write.stores {
            let store = self.stores.entry(name.clone()).or_default();
            for key in write.keys.iter().flatten() {
                store.by_type.entry(key.type_name.clone()).or_default().join(mark);
            }
            if write.keys.is_none() {
                store.unkeyed.join(mark);
            }
        }
    }

    /// Until the new record's key is known, any record could be it.
    pub fn begin_creating(&mut self, write: &Footprint, operation: &str, mark: &Mark) {
        const MOST_UNFINISHED: usize = 256;
        for name in &write.stores {
            let store = self.stores.entry(name.clone()).or_default();
            store.creating.insert(operation.to_owned(), mark.clone());
            if store.creating.len() > MOST_UNFINISHED
                && let Some((_, oldest)) = store.creating.pop_first()
            {
                store.unkeyed.join(&oldest);
            }
        }
    }

    pub fn end_creating(&mut self, operation: &str) {
        self.stores.values_mut().for_each(|store| _ = store.creating.remove(operation));
    }

    /// For people: each store, and the labels of everything written to it.
    pub fn stores(&self) -> impl Iterator<Item = (&str, Mark)> {
        self.stores
            .keys()
            .map(|name| (name.as_str(), self.on(&Footprint { stores: vec![name.clone()], keys: None })))
    }

    pub fn each_mut(&mut self) -> impl Iterator<Item = &mut Mark> {
        self.stores.values_mut().flat_map(|StoreMarks { unkeyed, by_type, creating }| {
            [unkeyed].into_iter().chain(by_type.values_mut()).chain(creating.values_mut())
        })
    }

    pub fn clear(&mut self, store: &str) {
        self.stores.remove(store);
    }
}
