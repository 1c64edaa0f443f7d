//! Rows of the store that only the root key opens.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use remit_core::Millis;
use remit_store::{Change, Entry, Error, Store};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{RootKey, Unavailable, cache};

#[derive(Clone)]
pub(crate) struct Row {
    pub kind: &'static str,
    pub tenant: String,
    pub name: String,
}

pub(crate) struct Opened<T> {
    pub version: i64,
    /// `None` if it was sealed under another key or for another row, or was edited.
    pub value: Option<T>,
}

pub(crate) struct Sealed {
    store: Store,
    root: RootKey,
}

impl Sealed {
    pub fn new(store: Store, root: RootKey) -> Self {
        Self { store, root }
    }

    pub fn key_id(&self) -> String {
        self.root.id()
    }

    pub async fn get<T: DeserializeOwned>(&self, row: &Row) -> Result<Option<Opened<T>>, Unavailable> {
        let entry = self.store.entry(row.kind, &row.tenant, &row.name).await?;
        Ok(entry.map(|entry| Opened { version: entry.version, value: self.open(row, &entry.value) }))
    }

    /// Gives the new version, or `None` if another writer came first.
    pub async fn put(
        &self,
        row: &Row,
        from: Option<i64>,
        value: &impl Serialize,
    ) -> Result<Option<i64>, Unavailable> {
        // A row that is deleted and made again must not repeat a version.
        let version = from.map_or_else(|| i64::from(rand::random::<u32>()) << 24, |version| version + 1);
        let value = self.seal(row, value).ok_or_else(|| Unavailable("it could not be encrypted".into()))?;
        let Row { kind, tenant, name } = row.clone();
        let entry = Entry { kind: kind.into(), tenant, name, version, due_at: Millis::MAX, value };
        Ok(self.commit(Change::PutEntry { from_version: from, entry }).await?.then_some(version))
    }

    /// Gives `false` if another writer came first.
    pub async fn delete(&self, row: &Row, version: i64) -> Result<bool, Unavailable> {
        let Row { kind, tenant, name } = row.clone();
        self.commit(Change::DeleteEntry { kind: kind.into(), tenant, name, version }).await
    }

    async fn commit(&self, change: Change) -> Result<bool, Unavailable> {
        match self.store.commit(vec![change]).await {
            Ok(()) => Ok(true),
            Err(Error::Conflict) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    fn seal(&self, row: &Row, value: &impl Serialize) -> Option<String> {
        Some(STANDARD.encode(self.root.seal(&row.purpose(), serde_json::to_vec(value).ok()?)?))
    }

    fn open<T: DeserializeOwned>(&self, row: &Row, text: &str) -> Option<T> {
        serde_json::from_slice(&self.root.open(&row.purpose(), STANDARD.decode(text).ok()?)?).ok()
    }
}

impl Row {
    /// Each row has a key of its own, so a value that is copied to another user's row does not open.
    fn purpose(&self) -> String {
        format!("row {}", cache::key(&[self.kind, &self.tenant, &self.name]))
    }
}
