//! What outlives any one connection to an upstream: its epoch, and those who follow its changes.

use std::sync::atomic::{AtomicU64, Ordering};

use remit_json::Json;
use tokio::sync::broadcast;

use super::watches::Watches;
use super::{Epoch, Error, Event, Options};
use crate::ListKind;
use crate::wire::names;

pub struct Hub {
    pub options: Options,
    pub watches: Watches,
    epoch: AtomicU64,
    events: broadcast::Sender<Event>,
}

impl Hub {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            watches: Watches::default(),
            epoch: AtomicU64::new(0),
            events: broadcast::Sender::new(64),
        }
    }

    pub fn epoch(&self) -> Epoch {
        Epoch(self.epoch.load(Ordering::SeqCst))
    }

    pub fn check_epoch(&self, expected: Option<Epoch>) -> Result<(), Error> {
        if expected.is_none_or(|expected| expected == self.epoch()) { Ok(()) } else { Err(Error::Stale) }
    }

    pub fn begin_epoch(&self) {
        // Shared, so that an upstream which replaces another never repeats one of its epochs.
        static NEXT: AtomicU64 = AtomicU64::new(1);
        self.epoch.fetch_max(NEXT.fetch_add(1, Ordering::SeqCst), Ordering::SeqCst);
    }

    pub fn events(&self) -> broadcast::Receiver<Event> {
        self.events.subscribe()
    }

    /// After a time in which changes could have been missed.
    pub fn announce_connected(&self) {
        _ = self.events.send(Event::Connected);
        self.watches.update_all();
    }

    /// Acts on a notification of change, and tells whether it was one.
    pub fn notice(&self, method: &str, params: &Json) -> bool {
        if let Some(kind) = ListKind::ALL.into_iter().find(|kind| kind.notification() == method) {
            if kind != ListKind::Resources {
                self.begin_epoch();
            }
            _ = self.events.send(Event::ListChanged(kind));
            true
        } else if method == names::UPDATED {
            self.watches.update(&params.node().get_str("uri").unwrap_or_default());
            true
        } else {
            false
        }
    }
}
