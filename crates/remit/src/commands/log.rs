//! The log, on standard error.

use std::io::{self, Write};

use remit_scrub::{Masking, Scrubber};

/// The formatter hands over each message whole, so no secret is split between two writes.
pub struct Scrubbed;

impl Write for Scrubbed {
    fn write(&mut self, message: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(&Scrubber::of_process().bytes(message, Masking::ALL))?;
        Ok(message.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
