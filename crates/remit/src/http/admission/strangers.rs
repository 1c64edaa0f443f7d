//! Connections that have shown no credential. The oldest make way, so that none can keep a newcomer out.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use tokio::sync::oneshot;

const MOST_BYTES: usize = 32 << 20;

pub(super) struct Strangers {
    most: usize,
    crowd: Mutex<Crowd>,
}

#[derive(Default)]
struct Crowd {
    /// In the order of their arrival, each with its bytes.
    all: BTreeMap<u64, (usize, oneshot::Sender<()>)>,
    bytes: usize,
    arrived: u64,
}

pub struct Eviction(oneshot::Receiver<()>);

impl Eviction {
    /// Drops `conversation` if its connection must make way.
    pub async fn ends(self, conversation: impl Future<Output = ()>) {
        tokio::select! {
            biased;
            Ok(()) = self.0 => {}
            () = conversation => {}
        }
    }
}

impl Strangers {
    pub fn new(most: usize) -> Self {
        Self { most, crowd: Mutex::default() }
    }

    pub fn add(&self, bytes: usize) -> (u64, Eviction) {
        let ((evict, evicted), mut crowd) = (oneshot::channel(), self.crowd.lock());
        let serial = crowd.arrived;
        crowd.arrived += 1;
        crowd.bytes += bytes;
        crowd.all.insert(serial, (bytes, evict));
        self.thin(&mut crowd);
        (serial, Eviction(evicted))
    }

    pub fn grow(&self, serial: u64, more: usize) {
        let crowd = &mut *self.crowd.lock();
        if let Some((bytes, _)) = crowd.all.get_mut(&serial) {
            *bytes += more;
            crowd.bytes += more;
            self.thin(crowd);
        }
    }

    /// It has shown a credential, or has gone.
    pub fn spare(&self, serial: u64) {
        let mut crowd = self.crowd.lock();
        crowd.bytes -= crowd.all.remove(&serial).map_or(0, |(bytes, _)| bytes);
    }

    fn thin(&self, crowd: &mut Crowd) {
        while (crowd.all.len() > self.most || crowd.bytes > MOST_BYTES)
            && let Some((_, (bytes, evict))) = crowd.all.pop_first()
        {
            crowd.bytes -= bytes;
            _ = evict.send(());
        }
    }
}
