//! Telling a child that prints a banner or a long line from one that will never stop.

use std::time::{Duration, Instant};

/// Past the limit of a message, and past the patience with which its end is sought.
const MOST_EXCESS: u64 = 160 << 20;
/// Ignoring a line costs about as much as skipping this many bytes.
const LINE_BYTES: u64 = 2 << 10;
const PAUSE: Duration = Duration::from_secs(1);

/// The output that may still come with neither a message nor a pause in it.
pub struct Noise {
    message_bytes: usize,
    last_line: Instant,
}

impl Noise {
    pub fn new(message_bytes: usize) -> Self {
        Self { message_bytes, last_line: Instant::now() }
    }

    pub fn allowance(&self) -> u64 {
        self.message_bytes as u64 + MOST_EXCESS
    }

    /// What is left after a line that was no message.
    pub fn after_junk(&mut self, left: u64, size: usize) -> u64 {
        let since = std::mem::replace(&mut self.last_line, Instant::now());
        // A line too long to be kept has no size, and the time that it took was no pause.
        if size > 0 && since.elapsed() > PAUSE { self.allowance() } else { left.saturating_sub(LINE_BYTES) }
    }

    pub fn refusal(&self) -> String {
        format!("its output goes on and on, with no message within the limit of {} bytes", self.message_bytes)
    }
}
