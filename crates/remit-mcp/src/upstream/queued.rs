//! A message that waits for a child to read it.

use std::sync::Arc;

use parking_lot::Mutex;

pub struct Queued(Arc<Mutex<Option<Vec<u8>>>>);

/// Dropping it frees a request that is still waiting. Otherwise a child that has stopped reading would
/// keep the requests of callers who have left, on nobody's tab.
pub struct Withdrawal(Queued);

impl From<Vec<u8>> for Queued {
    fn from(mut message: Vec<u8>) -> Self {
        message.push(b'\n');
        Self(Arc::new(Mutex::new(Some(message))))
    }
}

impl Queued {
    pub fn withdrawal(&self) -> Withdrawal {
        Withdrawal(Self(Arc::clone(&self.0)))
    }

    /// The line to write, unless it was withdrawn.
    pub fn take(&self) -> Option<Vec<u8>> {
        self.0.lock().take()
    }
}

impl Drop for Withdrawal {
    fn drop(&mut self) {
        self.0.take();
    }
}
