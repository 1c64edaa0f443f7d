//! What the targets share.

// The property tests check the same laws in CI, from fixed seeds.
#[path = "../../crates/remit-core/tests/properties/text/laws.rs"]
pub mod laws;
#[path = "../../crates/remit-core/tests/properties/rig.rs"]
pub mod rig;

use remit_json::Limits;
use remit_mcp::wire::{Decoder, Frame};

/// Small, so that short inputs reach it.
pub const LIMIT: usize = 160;

/// Decodes `stream`, checking that the frames are the same in chunks of `chunk_size` as in one piece.
pub fn frames<D: Decoder>(new: fn(usize) -> D, stream: &[u8], chunk_size: u8) -> Vec<Frame> {
    let decode = |size| {
        let (mut decoder, mut frames) = (new(LIMIT), Vec::new());
        for mut chunk in stream.chunks(size) {
            frames.extend(std::iter::from_fn(|| decoder.decode(&mut chunk)));
            assert!(chunk.is_empty());
        }
        frames.extend(decoder.finish());
        frames
    };
    let frames = decode(usize::MAX);
    assert_eq!(frames, decode(usize::from(chunk_size) + 1));
    for frame in &frames {
        assert!(frame.size() <= LIMIT);
        _ = frame.clone().parse(Limits::default());
    }
    frames
}

/// Checks frames against the messages that a simpler reading of the stream found.
pub fn assert_frames_are<'a>(frames: Vec<Frame>, messages: impl Iterator<Item = &'a [u8]>) {
    let mut frames = frames.into_iter();
    for message in messages {
        if message.len() > LIMIT {
            assert!(matches!(frames.next(), Some(Frame::TooLong(_))));
        } else if !message.trim_ascii().is_empty() {
            assert_eq!(frames.next(), Some(Frame::Whole(message.to_vec())));
        }
    }
    assert_eq!(frames.next(), None);
}

/// Two texts out of one, split at its first `|`.
pub fn halves(text: &str) -> (&str, &str) {
    text.split_once('|').unwrap_or((text, text))
}
