//! One pass over a message: validate it, enforce the limits and note where each value lies.

use std::borrow::Cow;
use std::collections::HashSet;

use jiter::{Jiter, JiterError, Peek};

use crate::strings;

/// How much JSON one message may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub bytes: usize,
    pub depth: usize,
    /// Values and keys together. Bytes alone would not bound memory: tiny values are dear to hold.
    pub nodes: usize,
}

impl Limits {
    /// Parsing and writing recurse, so no setting may allow nesting that could exhaust a stack.
    pub const MAX_DEPTH: usize = 256;

    /// For text that Remit wrote itself, out of values that were within the limits on arrival.
    pub const OWN: Self = Self { bytes: u32::MAX as usize, depth: Self::MAX_DEPTH + 16, nodes: usize::MAX };
}

impl Default for Limits {
    fn default() -> Self {
        Self { bytes: 16 << 20, depth: 128, nodes: 1_000_000 }
    }
}

/// Why some bytes were refused. No variant quotes the input, which may be someone else's data.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the message is larger than the limit of {0} bytes")]
    TooLarge(usize),
    #[error("the message is nested deeper than the limit of {0} levels")]
    TooDeep(usize),
    #[error("the message has more than the limit of {0} JSON nodes")]
    TooManyNodes(usize),
    #[error("the message is not UTF-8 at byte {0}")]
    NotUtf8(usize),
    #[error("an object repeats a key at byte {0}")]
    DuplicateKey(usize),
    #[error("invalid JSON at byte {at}: {cause}")]
    Syntax { at: usize, cause: String },
}

impl From<JiterError> for Error {
    fn from(error: JiterError) -> Self {
        Self::Syntax { at: error.index, cause: error.error_type.to_string() }
    }
}

/// A value or key. Slots lie in document order, so a container's members follow it directly.
#[derive(Clone, Copy, Default)]
pub(crate) struct Slot {
    pub start: u32,
    pub end: u32,
    /// The first slot past this value and everything inside it.
    pub next: u32,
    /// A key with no escapes, whose bytes can be compared as they stand.
    pub plain_key: bool,
}

pub(crate) struct Document {
    pub text: String,
    pub slots: Vec<Slot>,
}

impl Document {
    pub fn parse(bytes: &[u8], limits: Limits) -> Result<Self, Error> {
        let most = limits.bytes.min(Limits::OWN.bytes);
        if bytes.len() > most {
            return Err(Error::TooLarge(most));
        }
        // On text with accents, this check and a copy are several times faster than the standard check.
        let text =
            simdutf8::compat::from_utf8(bytes).map_err(|e| Error::NotUtf8(e.valid_up_to()))?.to_owned();
        let limits = Limits { depth: limits.depth.min(Limits::OWN.depth), ..limits };
        let mut parser = Parser {
            text: &text,
            jiter: Jiter::new(text.as_bytes()),
            skipped: 0,
            slots: Vec::with_capacity(32),
            limits,
        };
        parser.whole().map_err(|error| match error {
            Error::Syntax { at, cause } => Error::Syntax { at: parser.skipped + at, cause },
            other => other,
        })?;
        let slots = parser.slots;
        Ok(Self { text, slots })
    }
}

impl Slot {
    pub fn raw(self, text: &str) -> &str {
        text.get(self.start as usize..self.end as usize).unwrap_or_default()
    }

    /// Most keys are told apart by their lengths alone.
    pub fn spells(self, text: &str, key: &str) -> bool {
        let may_be = !self.plain_key || (self.end - self.start) as usize == key.len() + 2;
        may_be && self.string(text).as_deref() == Some(key)
    }

    /// The decoded text of a string or key.
    pub fn string(self, text: &str) -> Option<Cow<'_, str>> {
        let raw = self.raw(text);
        let inner = raw.strip_prefix('"')?.strip_suffix('"')?;
        if self.plain_key || memchr::memchr(b'\\', inner.as_bytes()).is_none() {
            return Some(Cow::Borrowed(inner));
        }
        Jiter::new(raw.as_bytes()).next_str().ok().map(|decoded| Cow::Owned(decoded.to_owned()))
    }
}

struct Parser<'a> {
    text: &'a str,
    jiter: Jiter<'a>,
    /// Where in `text` the input of `jiter` begins.
    skipped: usize,
    slots: Vec<Slot>,
    limits: Limits,
}

impl Parser<'_> {
    fn whole(&mut self) -> Result<(), Error> {
        let first = self.jiter.peek()?;
        self.value(first, 0)?;
        Ok(self.jiter.finish()?)
    }

    fn position(&self) -> usize {
        self.skipped + self.jiter.current_index()
    }

    /// jiter stops at each escape, and a result's text has thousands.
    fn string(&mut self, quote: usize) -> Result<(), Error> {
        let from = |at| self.text.as_bytes().get(at..).unwrap_or_default();
        match strings::length(from(quote + 1)) {
            Some(length) => {
                self.skipped = quote + length + 2;
                self.jiter = Jiter::new(from(self.skipped));
            }
            None => _ = self.jiter.known_bytes()?,
        }
        Ok(())
    }

    fn value(&mut self, first: Peek, depth: usize) -> Result<(), Error> {
        let start = self.position();
        let index = self.slots.len();
        self.push(Slot::default())?;
        match first {
            Peek::Array | Peek::Object if depth >= self.limits.depth => {
                return Err(Error::TooDeep(self.limits.depth));
            }
            Peek::Array => self.array(depth + 1)?,
            Peek::Object => self.object(depth + 1)?,
            Peek::String => self.string(start)?,
            Peek::Null => self.jiter.known_null()?,
            Peek::True | Peek::False => _ = self.jiter.known_bool(first)?,
            _ => _ = self.jiter.known_number_bytes(first)?,
        }
        let (end, next) = (self.position(), self.slots.len());
        if let Some(slot) = self.slots.get_mut(index) {
            *slot = Slot { start: start as u32, end: end as u32, next: next as u32, plain_key: false };
        }
        Ok(())
    }

    fn array(&mut self, depth: usize) -> Result<(), Error> {
        let mut item = self.jiter.known_array()?;
        while let Some(first) = item {
            self.value(first, depth)?;
            item = self.jiter.array_step()?;
        }
        Ok(())
    }

    fn object(&mut self, depth: usize) -> Result<(), Error> {
        let first_key = self.slots.len();
        let mut count = 0;
        let mut key = self.jiter.next_object_bytes()?.map(|key| key_slot(self.text, key));
        while let Some(slot) = key {
            self.push(Slot { next: self.slots.len() as u32 + 1, ..slot })?;
            let first = self.jiter.peek()?;
            self.value(first, depth)?;
            count += 1;
            key = self.jiter.next_key_bytes()?.map(|key| key_slot(self.text, key));
        }
        self.refuse_duplicates(first_key, count)
    }

    /// Parsers disagree on which duplicate wins, so a duplicate could pass a check as one value and
    /// reach the upstream as another.
    fn refuse_duplicates(&self, first_key: usize, count: usize) -> Result<(), Error> {
        const PAIRWISE_UP_TO: usize = 16;
        let mut at = first_key;
        let keys = std::iter::from_fn(move || {
            let key = *self.slots.get(at)?;
            at = self.slots.get(at + 1)?.next as usize;
            Some(key)
        });
        let repeated = if count <= PAIRWISE_UP_TO && keys.clone().all(|key| key.plain_key) {
            let mut seen = [""; PAIRWISE_UP_TO];
            keys.zip(0..).find_map(|(key, position)| {
                let name = key.raw(self.text);
                let repeats = seen.get(..position)?.contains(&name);
                *seen.get_mut(position)? = name;
                repeats.then_some(key)
            })
        } else {
            let mut seen = HashSet::with_capacity(count);
            keys.into_iter().find(|key| !seen.insert(key.string(self.text)))
        };
        repeated.map_or(Ok(()), |key| Err(Error::DuplicateKey(key.start as usize)))
    }

    fn push(&mut self, slot: Slot) -> Result<(), Error> {
        if self.slots.len() >= self.limits.nodes {
            return Err(Error::TooManyNodes(self.limits.nodes));
        }
        self.slots.push(slot);
        Ok(())
    }
}

/// `key` is a slice of `text` that leaves out the quotes; the slot takes them in.
fn key_slot(text: &str, key: &[u8]) -> Slot {
    let start = key.as_ptr().addr() - text.as_ptr().addr() - 1;
    let end = start + key.len() + 2;
    Slot { start: start as u32, end: end as u32, next: 0, plain_key: !key.contains(&b'\\') }
}
