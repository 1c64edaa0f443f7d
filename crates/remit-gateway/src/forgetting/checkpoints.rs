//! The key that signs checkpoints and erasures, which is derived from the root key.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use remit_auth::RootKey;
use remit_store::{Checkpoint, Heads, PublicKey, SigningKey, Store};

use crate::{Config, Error, Gateway, Shared, format_time, now};

pub struct Signer(pub(super) SigningKey);

impl Gateway {
    pub fn signer(&self) -> Result<Signer, Error> {
        Signer::new(&self.0.root_key)
    }
}

impl Signer {
    pub(super) fn new(root: &RootKey) -> Result<Self, Error> {
        Ok(Self(SigningKey::from_seed(&root.derive("checkpoint"))?))
    }

    /// With the key of the configuration, or else of the data folder. `None` unless that is the key with
    /// which gateways use this store. It never makes one.
    pub async fn find(
        store: &Store,
        config: Option<&Config>,
        data_dir: &Path,
    ) -> Result<Option<Self>, Error> {
        let root = match config.and_then(|config| config.root_key.clone()) {
            Some(root) => root,
            None if !data_dir.join(remit_auth::KEY_FILE).exists() => return Ok(None),
            None => RootKey::in_folder(data_dir).map_err(Error::Invalid)?,
        };
        let noted = store.entry(crate::credentials::ROOT_KEY, "", "id").await?;
        noted.is_none_or(|noted| noted.value == root.id()).then(|| Self::new(&root)).transpose()
    }

    pub fn public_key(&self) -> PublicKey {
        self.0.public()
    }

    pub fn sign(&self, heads: Heads) -> Checkpoint {
        self.0.sign(format_time(now()), heads)
    }
}

/// Adds a checkpoint to a file, or a file to a folder, and gives the file. Nothing is replaced: a later
/// checkpoint may be of a record that was rewritten, which only an earlier one can show.
pub fn append_checkpoint(checkpoint: &Checkpoint, path: &Path) -> io::Result<PathBuf> {
    let name = format!("{}.checkpoint", checkpoint.time().replace(':', ""));
    let path = if path.is_dir() { path.join(name) } else { path.to_owned() };
    let mut file = File::options().append(true).create(true).open(&path)?;
    // One write, so that those of two processes do not mingle.
    file.write_all(format!("{checkpoint}\n").as_bytes())?;
    file.sync_all().map(|()| path)
}

pub(super) async fn write_if_moved(
    shared: Arc<Shared>,
    written: Arc<parking_lot::Mutex<(Heads, PathBuf)>>,
) -> Result<(), Error> {
    let Some(config) = shared.world.load().config.checkpoints.clone() else { return Ok(()) };
    let due = (shared.store.heads().await?, config.path.clone());
    if due.0.is_empty() || *written.lock() == due {
        return Ok(());
    }
    let (checkpoint, path) = (Signer::new(&shared.root_key)?.sign(due.0.clone()), config.path);
    let appended = tokio::task::spawn_blocking(move || append_checkpoint(&checkpoint, &path)).await;
    appended
        .unwrap_or_else(|error| Err(io::Error::other(error)))
        .map_err(|error| Error::Invalid(format!("{}: {error}", due.1.display())))?;
    *written.lock() = due;
    Ok(())
}
