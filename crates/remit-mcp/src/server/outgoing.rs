//! A message on its way to a client, and telling the service once it has been written.

use bytes::{Buf, Bytes};
use remit_budget::Tab;

/// Called once the message is written. If it never is, this is only dropped.
pub type OnWritten = Box<dyn FnOnce() + Send>;

pub struct Outgoing {
    pub message: Vec<u8>,
    pub on_written: Option<OnWritten>,
}

impl Outgoing {
    /// A large message stays paid for until it is written.
    pub(super) fn keeping(self, tab: &Option<Tab>) -> Self {
        const LARGE: usize = 64 << 10;
        if self.message.len() < LARGE {
            return self;
        }
        let (Self { message, on_written }, tab) = (self, tab.clone());
        let on_written = move || {
            on_written.into_iter().for_each(|earlier| earlier());
            drop(tab);
        };
        Self { message, on_written: Some(Box::new(on_written)) }
    }
}

impl From<Vec<u8>> for Outgoing {
    fn from(message: Vec<u8>) -> Self {
        Self { message, on_written: None }
    }
}

/// A piece of an HTTP response. The server takes a body's pieces long before the socket has room for
/// them, but advances through each only as it writes, so that is what this watches.
pub struct Chunk {
    bytes: Bytes,
    on_written: Option<OnWritten>,
}

impl From<Outgoing> for Chunk {
    fn from(Outgoing { message, on_written }: Outgoing) -> Self {
        Self { bytes: message.into(), on_written }
    }
}

impl From<Bytes> for Chunk {
    fn from(bytes: Bytes) -> Self {
        Self { bytes, on_written: None }
    }
}

impl From<Vec<u8>> for Chunk {
    fn from(bytes: Vec<u8>) -> Self {
        Bytes::from(bytes).into()
    }
}

/// This counts as writing it.
impl From<Chunk> for Bytes {
    fn from(Chunk { bytes, on_written }: Chunk) -> Self {
        on_written.into_iter().for_each(|on_written| on_written());
        bytes
    }
}

impl Buf for Chunk {
    fn remaining(&self) -> usize {
        self.bytes.len()
    }

    fn chunk(&self) -> &[u8] {
        &self.bytes
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
        if let Some(on_written) = self.on_written.take_if(|_| self.bytes.is_empty()) {
            on_written();
        }
    }
}
