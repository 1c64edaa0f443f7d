//! The latest results that a task was given, kept in memory only to say where a value came from.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use memchr::memmem::Finder;
use parking_lot::Mutex;
use remit_core::Trail;
use remit_json::{Json, Limits, Node};

use super::digits::Digits;

const MOST_RESULTS: usize = 64;
const MOST_BYTES_EACH: usize = 128 << 10;
const MOST_BYTES_A_TASK: usize = 512 << 10;

static ROOM: Room = Room::new(32 << 20);

pub(crate) struct Seen(Arc<Mutex<Results>>);

struct Results {
    room: &'static Room,
    /// The oldest first.
    kept: VecDeque<Kept>,
    bytes: usize,
    /// The task has read something that is not in here.
    has_gaps: bool,
    /// It has had a result since it was last asked to make room.
    is_busy: bool,
}

struct Kept {
    decision: String,
    action: String,
    bytes: Box<[u8]>,
    digits: Digits,
}

/// The memory that all tasks share. When it is full, those that have been idle the longest lose their results.
struct Room {
    most: usize,
    taken: AtomicUsize,
    /// The tasks that have results, in the order in which they are asked to make room.
    turns: Mutex<VecDeque<Weak<Mutex<Results>>>>,
}

impl Kept {
    fn size(&self) -> usize {
        // Its queue grows by doubling, so it may have an empty place beside it.
        2 * size_of::<Self>() + self.decision.len() + self.action.len() + self.bytes.len()
    }
}

impl Results {
    fn push(&mut self, kept: Kept) {
        while self.kept.len() >= MOST_RESULTS || self.bytes + kept.bytes.len() > MOST_BYTES_A_TASK {
            self.forget_oldest();
        }
        self.room.taken.fetch_add(kept.size(), Ordering::Relaxed);
        self.bytes += kept.bytes.len();
        self.kept.push_back(kept);
    }

    fn forget_oldest(&mut self) {
        if let Some(oldest) = self.kept.pop_front() {
            self.room.taken.fetch_sub(oldest.size(), Ordering::Relaxed);
            self.bytes -= oldest.bytes.len();
            self.has_gaps = true;
        }
    }

    fn forget_all(&mut self) {
        (0..self.kept.len()).for_each(|_| self.forget_oldest());
        self.kept.shrink_to_fit();
    }

    fn first_with<'t>(&self, texts: &'t [String]) -> Option<(Finder<'t>, &Kept)> {
        texts.iter().map(Finder::new).find_map(|text| {
            let digits = Digits::of_value(text.needle());
            let holds = |kept: &&Kept| kept.digits.may_hold(&digits) && stands_in(&text, &kept.bytes);
            let kept = self.kept.iter().find(holds)?;
            Some((text, kept))
        })
    }
}

impl Drop for Results {
    fn drop(&mut self) {
        self.forget_all();
    }
}

impl Room {
    const fn new(most: usize) -> Self {
        Self { most, taken: AtomicUsize::new(0), turns: Mutex::new(VecDeque::new()) }
    }

    fn admit(&self, results: &Arc<Mutex<Results>>) {
        let mut turns = self.turns.lock();
        if turns.len() == turns.capacity() {
            turns.retain(|task| task.strong_count() > 0);
            let alive = turns.len();
            turns.reserve(alive);
        }
        turns.push_back(Arc::downgrade(results));
    }

    /// No task's results may be locked meanwhile.
    fn make(&self) {
        while self.taken.load(Ordering::Relaxed) > self.most {
            let Some(turn) = self.turns.lock().pop_front() else { return };
            let Some(task) = turn.upgrade() else { continue };
            let mut results = task.lock();
            if std::mem::take(&mut results.is_busy) {
                self.turns.lock().push_back(turn);
            } else {
                results.forget_all();
            }
        }
    }
}

impl Seen {
    pub fn new(has_gaps: bool) -> Self {
        Self::within(&ROOM, has_gaps)
    }

    fn within(room: &'static Room, has_gaps: bool) -> Self {
        Self(Arc::new(Mutex::new(Results {
            room,
            kept: VecDeque::new(),
            bytes: 0,
            has_gaps,
            is_busy: false,
        })))
    }

    pub fn add(&mut self, decision: &str, action: String, bytes: Vec<u8>) {
        let mut results = self.0.lock();
        results.is_busy = true;
        results.has_gaps |= bytes.len() > MOST_BYTES_EACH;
        let bytes: Box<[u8]> = match bytes.get(..MOST_BYTES_EACH) {
            // Shrinking in place might free nothing.
            Some(start) => start.into(),
            None => bytes.into(),
        };
        let digits = Digits::of(&bytes);
        if results.kept.iter().any(|kept| kept.digits.may_hold(&digits) && kept.bytes == bytes) {
            return;
        }
        let room = results.room;
        if results.kept.is_empty() {
            room.admit(&self.0);
        }
        results.push(Kept { decision: decision.to_owned(), action, bytes, digits });
        drop(results);
        room.make();
    }

    /// With the action that gave the result, if that is what it is.
    pub fn origin(&self, trail: &Trail) -> (String, Option<String>) {
        let Trail::Follow(texts) = trail else { return ("request".into(), None) };
        let results = self.0.lock();
        match results.first_with(texts) {
            Some((_, kept)) => (format!("result:{}", kept.decision), Some(kept.action.clone())),
            None if results.has_gaps && !texts.is_empty() => ("untraced".into(), None),
            None => ("inference".into(), None),
        }
    }

    /// The field of that result in which the value stood, if the result was structured.
    pub fn field(&self, trail: &Trail) -> Option<String> {
        let Trail::Follow(texts) = trail else { return None };
        let results = self.0.lock();
        let (text, kept) = results.first_with(texts)?;
        let result = Json::parse(&kept.bytes, Limits::OWN).ok()?;
        innermost_key(&text, result.get("structuredContent")?)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(seen: &Seen, text: &str) -> String {
        seen.origin(&Trail::Follow(vec![text.into()])).0
    }

    #[test]
    fn idle_tasks_make_room_for_one_that_is_reading() {
        static ROOM: Room = Room::new(50_000);
        let result = |value: &str| format!("{value:1000}").into_bytes();
        let (mut busy, mut idle) = (Seen::within(&ROOM, false), Vec::new());
        busy.add("first", "read".into(), result("4711"));
        for number in 0..200 {
            idle.push(Seen::within(&ROOM, false));
            idle[number].add("other", "read".into(), result("13"));
            busy.add("again", "read".into(), result("4712"));
            assert!(ROOM.taken.load(Ordering::Relaxed) <= 50_000);
        }
        assert_eq!([origin(&idle[0], "13"), origin(&idle[199], "13")], ["untraced", "result:other"]);
        assert_eq!(origin(&busy, "4712"), "result:again");
        drop((busy, idle));
        assert_eq!(ROOM.taken.load(Ordering::Relaxed), 0);
    }
}
