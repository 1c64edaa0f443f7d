//! The latest results that a task was given, kept in memory only to say where a value came from.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};

use memchr::memmem::Finder;
use remit_core::Trail;
use remit_json::{Json, Limits, Node};

const MOST_RESULTS: usize = 64;
const MOST_BYTES_EACH: usize = 128 << 10;
const MOST_BYTES_A_TASK: usize = 512 << 10;
const MOST_BYTES_IN_ALL: usize = 128 << 20;

static BYTES_IN_ALL: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct Seen {
    /// The oldest first.
    results: VecDeque<Kept>,
    /// The task has read something that is not in here.
    has_gaps: bool,
}

struct Kept {
    decision: String,
    action: String,
    bytes: Box<[u8]>,
}

impl Drop for Kept {
    fn drop(&mut self) {
        BYTES_IN_ALL.fetch_sub(self.bytes.len(), Ordering::Relaxed);
    }
}

impl Seen {
    pub fn new(has_gaps: bool) -> Self {
        Self { results: VecDeque::new(), has_gaps }
    }

    pub fn add(&mut self, decision: &str, action: String, mut bytes: Vec<u8>) {
        self.has_gaps |= bytes.len() > MOST_BYTES_EACH;
        bytes.truncate(MOST_BYTES_EACH);
        if self.results.iter().any(|kept| *kept.bytes == *bytes) {
            return;
        }
        let in_all = BYTES_IN_ALL.fetch_add(bytes.len(), Ordering::Relaxed);
        self.results.push_back(Kept { decision: decision.to_owned(), action, bytes: bytes.into() });
        let most = if in_all > MOST_BYTES_IN_ALL { 0 } else { MOST_BYTES_A_TASK };
        while self.results.len() > MOST_RESULTS
            || self.results.iter().map(|kept| kept.bytes.len()).sum::<usize>() > most
        {
            self.results.pop_front();
            self.has_gaps = true;
        }
    }

    /// With the action that gave the result, if that is what it is.
    pub fn origin(&self, trail: &Trail) -> (String, Option<String>) {
        let Trail::Follow(texts) = trail else { return ("request".into(), None) };
        match self.first_with(texts) {
            Some((_, kept)) => (format!("result:{}", kept.decision), Some(kept.action.clone())),
            None if self.has_gaps && !texts.is_empty() => ("untraced".into(), None),
            None => ("inference".into(), None),
        }
    }

    /// The field of that result in which the value stood, if the result was structured.
    pub fn field(&self, trail: &Trail) -> Option<String> {
        let Trail::Follow(texts) = trail else { return None };
        let (text, kept) = self.first_with(texts)?;
        let result = Json::parse(&*kept.bytes, Limits::OWN).ok()?;
        innermost_key(&text, result.get("structuredContent")?)
    }

    fn first_with<'t>(&self, texts: &'t [String]) -> Option<(Finder<'t>, &Kept)> {
        texts.iter().map(Finder::new).find_map(|text| {
            let kept = self.results.iter().find(|kept| stands_in(&text, &kept.bytes))?;
            Some((text, kept))
        })
    }
}

fn innermost_key(text: &Finder<'_>, node: Node<'_>) -> Option<String> {
    let members = node.entries().map(|(key, value)| (Some(key), value));
    let mut inside = members.chain(node.items().map(|item| (None, item)));
    let (key, holder) = inside.find(|(_, value)| stands_in(text, value.raw().as_bytes()))?;
    innermost_key(text, holder).or_else(|| key.map(Into::into))
}

/// As a whole value: `13` is not in `2013`.
fn stands_in(text: &Finder<'_>, json: &[u8]) -> bool {
    text.find_iter(json).any(|start| {
        let (before, after) = (json.get(..start).unwrap_or_default(), json.get(start + text.needle().len()));
        let follows_escape = matches!(before, [.., b'\\', _]);
        (follows_escape || !before.last().is_some_and(u8::is_ascii_alphanumeric))
            && !after.is_some_and(u8::is_ascii_alphanumeric)
    })
}
