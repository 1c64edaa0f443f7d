//! Line framing, against splitting the whole stream at once.
#![no_main]

use remit_fuzz::{assert_frames_are, frames};
use remit_mcp::wire::LineDecoder;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&chunk_size, stream)) = input.split_first() else { return };
    assert_frames_are(frames(LineDecoder::new, stream, chunk_size), stream.split(|&byte| byte == b'\n'));
});
