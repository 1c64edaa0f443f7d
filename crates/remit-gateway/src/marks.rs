//! The labels that writes have left. A write's mark is stored before the write is sent, and a read's
//! marks are fetched after its result has come, so no reader can see the one without the other.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use remit_core::{Footprint, Mark, MarkKey, TenantMarks};
use remit_store::{Change, Error, Store};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::tasks::{ATTEMPTS, from_text, to_text};

/// The row that holds a tenant's [`TenantMarks`]. No resource type has an empty name.
pub(crate) const SUMMARY: &str = "";

#[derive(Default)]
pub(crate) struct Marks(parking_lot::Mutex<HashMap<String, Arc<Mutex<Summary>>>>);

#[derive(Default)]
struct Summary {
    marks: TenantMarks,
    version: Option<i64>,
    /// The store's generation when it was read.
    checked: Option<u64>,
}

/// A change to one tenant's marks.
pub(crate) struct Edit<'a> {
    pub summary: &'a (dyn Fn(&mut TenantMarks) + Sync),
    pub keys: &'a [MarkKey],
    pub keyed: &'a (dyn Fn(&mut Mark) + Sync),
    /// Committed with it, if it changes anything.
    pub also: Option<Change>,
}

impl Marks {
    async fn hold(&self, store: &Store, tenant: &str) -> Result<OwnedMutexGuard<Summary>, Error> {
        let known = self.0.lock().get(tenant).cloned();
        let shared = known.unwrap_or_else(|| Arc::clone(self.0.lock().entry(tenant.to_owned()).or_default()));
        let generation = store.generation();
        let mut summary = Arc::clone(&shared).lock_owned().await;
        if summary.checked == Some(generation) {
            return Ok(summary);
        }
        // Without the lock, or on PostgreSQL all of a tenant's calls would take turns at this.
        drop(summary);
        let stored = Box::pin(store.mark_version(SUMMARY, tenant, SUMMARY)).await?;
        summary = shared.lock_owned().await;
        if summary.checked.is_some() && summary.version == stored {
            summary.checked = Some(generation);
        } else {
            let row = Box::pin(store.marks(SUMMARY, tenant, None)).await?.pop();
            let marks = row.as_ref().map(|row| from_text(&row.labels)).transpose()?.unwrap_or_default();
            *summary = Summary { marks, version: row.map(|row| row.version), checked: Some(generation) };
        }
        Ok(summary)
    }

    pub async fn summary(&self, store: &Store, tenant: &str) -> Result<TenantMarks, Error> {
        Ok(self.hold(store, tenant).await?.marks.clone())
    }

    pub async fn on(&self, store: &Store, tenant: &str, read: &Footprint) -> Result<Mark, Error> {
        let summary = self.hold(store, tenant).await?;
        let (mut found, keys) =
            (summary.marks.on(read), Vec::from_iter(summary.marks.keys_to_ask(read).cloned()));
        drop(summary);
        if !keys.is_empty() {
            Box::pin(keyed(store, tenant, &keys)).await?.values().for_each(|(mark, _)| _ = found.join(mark));
        }
        Ok(found)
    }

    /// Whether anything changed.
    pub async fn edit(&self, store: &Store, tenant: &str, edit: Edit<'_>) -> Result<bool, Error> {
        let put = |type_name: &str, key: &str, from_version: Option<i64>, labels: String| {
            let (store, tenant, key) = (type_name.to_owned(), tenant.to_owned(), key.to_owned());
            let version = from_version.map_or(0, |version| version + 1);
            Change::PutMark { from_version, mark: remit_store::Mark { store, tenant, key, labels, version } }
        };
        for _ in 0..ATTEMPTS {
            let mut summary = self.hold(store, tenant).await?;
            let (mut stored, mut changes) = (keyed(store, tenant, edit.keys).await?, Vec::new());
            for key in std::collections::BTreeSet::from_iter(edit.keys) {
                let (before, version) = stored.remove(key).unzip();
                let mut mark = before.clone().unwrap_or_default();
                (edit.keyed)(&mut mark);
                if mark != before.unwrap_or_default() {
                    changes.push(put(&key.type_name, &key.id, version, to_text(&mark)?));
                }
            }
            let mut next = summary.marks.clone();
            (edit.summary)(&mut next);
            if next != summary.marks {
                changes.push(put(SUMMARY, SUMMARY, summary.version, to_text(&next)?));
                summary.checked = None;
            }
            if changes.is_empty() {
                return Ok(false);
            }
            changes.extend(edit.also.clone());
            match store.commit(changes).await {
                Err(Error::Conflict) => summary.checked = None,
                committed => return committed.map(|()| true),
            }
        }
        Err(Error::Conflict)
    }

    pub fn evict_idle(&self) {
        self.0.lock().retain(|_, summary| Arc::strong_count(summary) > 1);
    }
}

/// Each of these keys that has a mark, with the mark and its version.
async fn keyed(
    store: &Store,
    tenant: &str,
    keys: &[MarkKey],
) -> Result<BTreeMap<MarkKey, (Mark, i64)>, Error> {
    let mut by_type: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    keys.iter().for_each(|key| by_type.entry(&key.type_name).or_default().push(key.id.clone()));
    let mut found = BTreeMap::new();
    for (type_name, ids) in by_type {
        for row in store.marks(type_name, tenant, Some(&ids)).await? {
            found.insert(
                MarkKey { type_name: row.store, id: row.key },
                (from_text(&row.labels)?, row.version),
            );
        }
    }
    Ok(found)
}
