//! The resources that somebody watches. `feeds` keeps the upstream's subscriptions equal to them.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::Error;
use super::hub::Hub;

const MAX_WATCHED: usize = 4096;

/// How the latest attempt to subscribe ended.
type Confirmation = Option<Result<(), Error>>;

#[derive(Default)]
pub struct Watches {
    by_uri: Mutex<HashMap<String, Watched>>,
    /// Notified when a resource gains its first watcher or loses its last.
    pub changed: Notify,
}

struct Watched {
    watchers: usize,
    confirmation: watch::Sender<Confirmation>,
    updates: watch::Sender<()>,
}

impl Watches {
    pub fn uris(&self) -> BTreeSet<String> {
        self.by_uri.lock().keys().cloned().collect()
    }

    pub fn settle(&self, uri: &str, outcome: Result<(), Error>) {
        if let Some(watched) = self.by_uri.lock().get(uri) {
            watched.confirmation.send_replace(Some(outcome));
        }
    }

    pub fn update(&self, uri: &str) {
        self.by_uri.lock().get(uri).into_iter().for_each(Watched::update);
    }

    pub fn update_all(&self) {
        self.by_uri.lock().values().for_each(Watched::update);
    }

    /// Ends every watcher's stream.
    pub fn clear(&self) {
        self.by_uri.lock().clear();
    }
}

impl Watched {
    fn update(&self) {
        self.updates.send_replace(());
    }
}

struct Watcher {
    hub: Weak<Hub>,
    uri: String,
    confirmation: watch::Receiver<Confirmation>,
    updates: watch::Receiver<()>,
}

impl Watcher {
    fn join(hub: &Arc<Hub>, uri: &str) -> Result<Self, Error> {
        let mut by_uri = hub.watches.by_uri.lock();
        if by_uri.len() >= MAX_WATCHED && !by_uri.contains_key(uri) {
            return Err(Error::NotSent(format!("the limit of {MAX_WATCHED} watched resources is reached")));
        }
        let watched = by_uri.entry(uri.to_owned()).or_insert_with(|| {
            hub.watches.changed.notify_one();
            Watched { watchers: 0, confirmation: watch::Sender::new(None), updates: watch::Sender::new(()) }
        });
        watched.watchers += 1;
        Ok(Self {
            hub: Arc::downgrade(hub),
            uri: uri.to_owned(),
            confirmation: watched.confirmation.subscribe(),
            updates: watched.updates.subscribe(),
        })
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let Some(hub) = self.hub.upgrade() else { return };
        let mut by_uri = hub.watches.by_uri.lock();
        let Some(watched) = by_uri.get_mut(&self.uri) else { return };
        watched.watchers = watched.watchers.saturating_sub(1);
        if watched.watchers == 0 {
            by_uri.remove(&self.uri);
            hub.watches.changed.notify_one();
        }
    }
}

/// Returns once the upstream has agreed, so that no later update is missed.
pub async fn watch(hub: &Arc<Hub>, uri: &str) -> Result<BoxStream<'static, ()>, Error> {
    let mut watcher = Watcher::join(hub, uri)?;
    let settled = async { watcher.confirmation.wait_for(Option::is_some).await.ok()?.clone() };
    let outcome = tokio::time::timeout(hub.options.connect_timeout, settled).await.ok().flatten();
    outcome.unwrap_or_else(|| Err(Error::Lost("the upstream did not confirm the subscription".into())))?;
    let updates = stream::unfold(watcher, |mut watcher| async {
        watcher.updates.changed().await.ok()?;
        Some(((), watcher))
    });
    Ok(updates.fuse().boxed())
}
