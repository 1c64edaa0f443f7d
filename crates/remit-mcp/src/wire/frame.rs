//! Collecting one message out of a stream, in bounded memory.

use remit_budget::Meter;
use remit_json::{Error, Limits};

use super::{Edges, Malformed, Message};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frame {
    Whole(Vec<u8>),
    TooLong(Box<Edges>),
}

impl Frame {
    /// How many bytes it holds.
    pub fn size(&self) -> usize {
        match self {
            Self::Whole(bytes) => bytes.len(),
            Self::TooLong(_) => 0,
        }
    }

    /// For a frame that was collected before it was known whose tab it goes on.
    pub fn pay_and_parse(self, limits: Limits) -> Result<Message, Malformed> {
        if let Self::Whole(bytes) = &self {
            Meter::new().reach(bytes.len()).map_err(|spent| Malformed::of_spent(spent, &Edges::of(bytes)))?;
        }
        self.parse(limits)
    }

    pub fn parse(self, limits: Limits) -> Result<Message, Malformed> {
        match self {
            Self::Whole(bytes) => Message::parse(bytes, limits),
            Self::TooLong(edges) => Err(Malformed::of_json(&Error::TooLarge(limits.bytes), &edges)),
        }
    }
}

/// Cuts a stream into frames. The frames do not depend on how the stream is chunked.
pub trait Decoder {
    /// Consumes `input` up to the end of the next frame, or all of it.
    fn decode(&mut self, input: &mut &[u8]) -> Option<Frame>;

    /// At the end of the stream, gives a last frame that lacks its terminator.
    fn finish(&mut self) -> Option<Frame>;
}

pub(super) struct Collector {
    limit: usize,
    /// How far past the limit to look for the end of a frame whose id is not at its start.
    patience: usize,
    state: State,
}

enum State {
    Within(Vec<u8>),
    Beyond { edges: Box<Edges>, patience: usize },
    Reported,
}

impl Collector {
    pub fn new(limit: usize, patience: usize) -> Self {
        Self { limit, patience, state: State::Within(Vec::new()) }
    }

    /// Gives a frame early only to report that it is too long.
    pub fn push(&mut self, mut piece: &[u8]) -> Option<Frame> {
        if let State::Within(bytes) = &mut self.state {
            let (fits, excess) = piece.split_at(piece.len().min(self.limit - bytes.len()));
            bytes.extend_from_slice(fits);
            if excess.is_empty() {
                return None;
            }
            let edges = Box::new(Edges::of(bytes));
            let patience = if edges.without_tail().id().is_some() { 0 } else { self.patience };
            self.state = State::Beyond { edges, patience };
            piece = excess;
        }
        let State::Beyond { edges, patience } = &mut self.state else { return None };
        if let Some(left) = patience.checked_sub(piece.len()) {
            *patience = left;
            edges.extend(piece);
            return None;
        }
        let frame = Frame::TooLong(Box::new(edges.without_tail()));
        self.state = State::Reported;
        Some(frame)
    }

    /// Ends the frame. A blank one is nothing.
    pub fn take(&mut self) -> Option<Frame> {
        match std::mem::replace(&mut self.state, State::Within(Vec::new())) {
            State::Within(bytes) => (!bytes.trim_ascii_start().is_empty()).then_some(Frame::Whole(bytes)),
            State::Beyond { edges, .. } => Some(Frame::TooLong(edges)),
            State::Reported => None,
        }
    }
}
