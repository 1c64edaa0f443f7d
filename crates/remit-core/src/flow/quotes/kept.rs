//! The latest links that a task has read in untrusted content.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Passage;
use crate::flow::recent::Recent;
use crate::flow::vouchers::Key;

const LATEST: usize = 512;
/// Passages are thinned when they take more bytes than the first of these, until they take no more than the second.
const MOST_WAITING: usize = 128 << 10;
const THINNED: usize = 80 << 10;

type Keys = Recent<(), LATEST>;

/// It is stored as keys alone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Keys", into = "Keys")]
pub(crate) struct Quoted {
    keys: Keys,
    /// All later than the keys, and the oldest first.
    waiting: VecDeque<Arc<Passage>>,
    size: usize,
}

impl Quoted {
    pub fn has(&self, key: Key) -> bool {
        self.keys.get(key).is_some() || self.waiting.iter().rev().any(|passage| passage.keys().contains(&key))
    }

    pub fn add(&mut self, passage: &Arc<Passage>) {
        self.size += passage.size();
        self.waiting.push_back(Arc::clone(passage));
        if self.size > MOST_WAITING {
            self.thin();
            self.settle(THINNED);
        }
    }

    pub fn join(&mut self, other: &Self) {
        let waiting = other.waiting.iter().flat_map(|passage| passage.keys()).copied();
        let mut keys = other.keys.iter().map(|(key, ())| key).chain(waiting).peekable();
        if keys.peek().is_some() {
            self.settle(0);
        }
        keys.for_each(|key| self.keys.update(key, |_| ()));
    }

    /// Drops the words that are no longer among the latest, and those that a later passage repeats.
    fn thin(&mut self) {
        let all = std::mem::take(&mut self.waiting);
        let mut later = HashMap::<&str, &str>::with_capacity(2 * LATEST);
        for passage in all.iter().rev() {
            // The later call may have named the link itself, and then its result does not quote it.
            let words = passage.words().filter(|word| {
                let known = later.insert(word, &passage.said);
                if known == Some("") && !passage.said.is_empty() {
                    later.insert(word, "");
                }
                !known.is_some_and(|said| said.is_empty() || *said == *passage.said)
            });
            Passage::of(words.map(str::as_bytes), &passage.said)
                .into_iter()
                .for_each(|left| self.waiting.push_front(left));
            if later.len() >= LATEST {
                break;
            }
        }
        self.size = self.waiting.iter().map(|passage| passage.size()).sum();
    }

    /// Turns the oldest passages into keys, until the rest take no more than this.
    fn settle(&mut self, size: usize) {
        while let Some(oldest) = self.waiting.pop_front_if(|_| self.size > size) {
            self.size -= oldest.size();
            oldest.keys().iter().for_each(|key| self.keys.update(*key, |_| ()));
        }
    }
}

impl From<Keys> for Quoted {
    fn from(keys: Keys) -> Self {
        Self { keys, ..Self::default() }
    }
}

impl From<Quoted> for Keys {
    fn from(mut quoted: Quoted) -> Self {
        quoted.settle(0);
        quoted.keys
    }
}

#[cfg(test)]
mod tests {
    use remit_json::{Draft, Json, Limits};

    use super::super::key_of;
    use super::*;

    fn link(number: usize) -> String {
        format!("https://example.com/a/page/of/some/length/{number}/")
    }

    fn read(quoted: &mut Quoted, numbers: impl Iterator<Item = usize>, said: &str) {
        let json = Draft::from(Vec::from_iter(numbers.map(link))).to_bytes();
        let arguments = Json::parse(format!("[\"{said}\"]"), Limits::OWN).unwrap();
        Passage::all_in(&json, Some(arguments.node())).iter().for_each(|passage| quoted.add(passage));
        assert!(quoted.size <= MOST_WAITING);
    }

    /// Before and after it is stored.
    fn has_all(quoted: &Quoted, mut numbers: impl Iterator<Item = usize>) -> bool {
        let stored: Quoted = serde_json::from_str(&serde_json::to_string(quoted).unwrap()).unwrap();
        numbers.all(|number| key_of(&link(number)).is_some_and(|key| quoted.has(key) && stored.has(key)))
    }

    #[test]
    fn the_latest_links_are_kept_and_old_ones_forgotten() {
        let mut quoted = Quoted::default();
        for first in (0..4000).step_by(100) {
            read(&mut quoted, first..first + 100, "");
            assert!(has_all(&quoted, (first + 100).saturating_sub(LATEST)..first + 100));
        }
        assert!(!has_all(&quoted, 0..1));
    }

    #[test]
    fn repeats_push_out_no_link_even_one_that_the_model_has_since_named() {
        for said in [|_| String::new(), |_| link(1), |call| format!("{} {call}", link(1))] {
            let mut quoted = Quoted::default();
            read(&mut quoted, 0..2, "");
            (0..60).for_each(|call| read(&mut quoted, 1..100, &said(call)));
            assert!(has_all(&quoted, 0..100));
        }
    }

    #[test]
    fn p5_thinning_does_not_quote_what_the_model_named() {
        let mut quoted = Quoted::default();
        (0..60).for_each(|_| read(&mut quoted, 0..100, &link(7)));
        assert!(has_all(&quoted, 8..100) && !quoted.has(key_of(&link(7)).unwrap()));
    }
}
