//! Telling another program that a call waits for a person, as Standard Webhooks describes.
//!
//! A message is stored in the commit of the approval that it is about, and any replica delivers it.

mod config;
mod delivery;
mod outbox;

use std::sync::{Arc, Weak};

use futures_util::future::join_all;
use tokio::sync::broadcast::error::RecvError;

pub(crate) use self::config::{Webhook, WebhookConfig, build};
pub(crate) use self::outbox::{Message, OUTBOX, announce};
use crate::Shared;

/// Serves the webhooks of the configuration in force. With none, it only waits for a reload.
pub(crate) async fn serve(shared: Weak<Shared>) {
    let parts =
        |shared: Arc<Shared>| (shared.store.clone(), shared.changes.subscribe(), shared.stopped.clone());
    let Some((store, mut changes, stopped)) = shared.upgrade().map(parts) else { return };
    let in_force = || Some(Arc::clone(&shared.upgrade()?.world.load().config));
    while let Some(config) = in_force() {
        let delivering = async {
            join_all(config.webhooks.iter().map(|webhook| webhook.deliver_forever(&store))).await;
            std::future::pending::<()>().await;
        };
        let replaced = async {
            while changes.recv().await != Err(RecvError::Closed)
                && in_force().is_some_and(|now| Arc::ptr_eq(&now, &config))
            {}
        };
        // A delivery that is cut short here is made again when its lease lapses.
        tokio::select! {
            () = delivering => {}
            () = replaced => {}
            () = stopped.cancelled() => return,
        }
    }
}
