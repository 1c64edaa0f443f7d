//! Framing and message syntax, shared by both sides. The parsers are public so that they can be fuzzed.

pub(crate) mod body;
mod edges;
mod frame;
pub(crate) mod headers;
mod lines;
mod message;
pub(crate) mod names;
mod revision;
mod sse;
pub(crate) mod write;

pub use edges::{Edges, Likeness};
pub use frame::{Decoder, Frame};
pub use lines::LineDecoder;
pub(crate) use lines::LineReader;
pub use message::{Id, Malformed, Message};
pub use revision::Revision;
pub use sse::SseDecoder;
