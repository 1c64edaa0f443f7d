//! Scrubbing output that comes in pieces.

use crate::find::{Look, is_base64};
use crate::{Masking, Scrubber};

/// With this much waiting, the first half is let go even in the middle of a line.
const MOST_WAITING: usize = 128 << 10;

/// Lets whole lines go, once no secret can run on from them into what has yet to come.
pub struct Stream {
    scrubber: Scrubber,
    masking: Masking,
    waiting: Vec<u8>,
    /// Where the last line of `waiting` begins, which has yet to end.
    line: usize,
    /// For how many more lines a secret may run on.
    patience: u8,
}

impl Stream {
    pub(crate) fn new(scrubber: Scrubber, masking: Masking) -> Self {
        Self { scrubber, masking, waiting: Vec::new(), line: 0, patience: 0 }
    }

    /// Takes the next piece, and gives what may now be shown.
    pub fn push(&mut self, piece: &[u8]) -> Vec<u8> {
        let (offset, mut cut) = (self.waiting.len(), 0);
        self.waiting.extend_from_slice(piece);
        let held = self.scrubber.held();
        for end in memchr::memchr_iter(b'\n', piece).map(|at| offset + at + 1) {
            self.patience = patience_after(self.waiting.part(self.line..end), self.patience);
            if self.patience == 0 && !held.runs_on(self.waiting.part(cut..end)) {
                cut = end;
            }
            self.line = end;
        }
        drop(held);
        if self.waiting.len() - cut > MOST_WAITING {
            cut = self.forced_cut();
        }
        let shown = self.scrubber.bytes(self.waiting.part(0..cut), self.masking).into_owned();
        self.waiting.drain(..cut);
        self.line = self.line.saturating_sub(cut);
        shown
    }

    /// Gives the rest.
    pub fn finish(self) -> Vec<u8> {
        self.scrubber.bytes(&self.waiting, self.masking).into_owned()
    }

    /// A place that parts no finding from its label, nor a private key from its heading.
    fn forced_cut(&self) -> usize {
        const CONTEXT: usize = 256;
        let latest = self.waiting.len() - MOST_WAITING / 2;
        let mut cut = latest;
        for found in self.scrubber.find(&self.waiting, self.masking).iter().rev() {
            if found.range.start < cut + CONTEXT && cut < found.range.end + CONTEXT {
                cut = found.range.start.saturating_sub(CONTEXT);
                // Findings lie thick all the way back, and waiting longer would have no bound.
                if cut < latest / 2 {
                    return found.range.end;
                }
            }
        }
        self.waiting.run_start(cut + 1, 4, |byte| byte & 0xc0 == 0x80).saturating_sub(1)
    }
}

/// How many more lines to wait for after this one: a private key has headers and a short last line, and
/// other base64 may be wrapped.
fn patience_after(line: &[u8], before: u8) -> u8 {
    const NARROWEST_WRAP: usize = 60;
    let line = line.trim_ascii_end();
    let has = |word: &str| memchr::memmem::find(line, word.as_bytes()).is_some();
    if has("PRIVATE KEY") {
        return if has("-----END") { 0 } else { 5 };
    }
    match line.len() - line.run_start(line.len(), NARROWEST_WRAP, is_base64) {
        NARROWEST_WRAP => before.clamp(1, 2),
        _ => before.saturating_sub(1),
    }
}
