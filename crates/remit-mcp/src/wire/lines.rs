//! The stdio framing: one message a line.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use super::frame::Collector;
use super::{Decoder, Frame};

/// Past this, an oversized line is reported without waiting for its end.
const PATIENCE: usize = 128 << 20;

pub struct LineDecoder(Collector);

impl LineDecoder {
    pub fn new(limit: usize) -> Self {
        Self(Collector::new(limit, PATIENCE))
    }
}

impl Decoder for LineDecoder {
    fn decode(&mut self, input: &mut &[u8]) -> Option<Frame> {
        while !input.is_empty() {
            let piece;
            (piece, *input) = input.split_at(memchr::memchr(b'\n', input).unwrap_or(input.len()));
            let frame = self.0.push(piece).or_else(|| input.split_off_first().and_then(|_| self.0.take()));
            if frame.is_some() {
                return frame;
            }
        }
        None
    }

    fn finish(&mut self) -> Option<Frame> {
        self.0.take()
    }
}

pub struct LineReader<R> {
    input: BufReader<R>,
    decoder: LineDecoder,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub fn new(input: R, limit: usize) -> Self {
        Self { input: BufReader::with_capacity(64 << 10, input), decoder: LineDecoder::new(limit) }
    }

    pub fn input(&mut self) -> &mut R {
        self.input.get_mut()
    }

    /// Cancel safe. `None` at the end of the input.
    pub async fn next(&mut self) -> io::Result<Option<Frame>> {
        loop {
            let mut unread = self.input.fill_buf().await?;
            let offered = unread.len();
            if offered == 0 {
                return Ok(self.decoder.finish());
            }
            let frame = self.decoder.decode(&mut unread);
            let used = offered - unread.len();
            self.input.consume(used);
            if frame.is_some() {
                return Ok(frame);
            }
        }
    }
}
