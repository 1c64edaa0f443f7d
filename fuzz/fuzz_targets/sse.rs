//! Event streams, against a reading that holds the whole stream in memory.
#![no_main]

use remit_fuzz::{LIMIT, assert_frames_are, frames};
use remit_mcp::wire::SseDecoder;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&chunk_size, stream)) = input.split_first() else { return };
    let frames = frames(SseDecoder::new, stream, chunk_size);
    if let Ok(text) = std::str::from_utf8(stream) {
        assert_frames_are(frames, messages(text).iter().map(String::as_bytes));
    }
});

fn messages(text: &str) -> Vec<String> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
    // A last line with neither a colon nor an end may be the start of any field's name.
    let unfinished = text.rsplit(['\r', '\n']).next().filter(|line| !line.contains(':')).unwrap_or_default();
    let lines = text[..text.len() - unfinished.len()].split(['\r', '\n']).chain([""]);
    let (mut messages, mut data, mut event_type) = (Vec::new(), Vec::new(), "");
    for line in lines {
        let (name, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match name {
            "data" => data.push(value),
            "event" => event_type = value,
            _ if line.is_empty() => {
                let message = std::mem::take(&mut data).join("\n");
                // An oversized event is reported before its type is known.
                if matches!(std::mem::take(&mut event_type), "" | "message") || message.len() > LIMIT {
                    messages.push(message);
                }
            }
            _ => {}
        }
    }
    messages
}
