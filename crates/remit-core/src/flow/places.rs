//! Who can see each record that a task has read, for when it writes to one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Reader;
use super::recent::Recent;
use super::vouchers::Key;
use crate::Millis;
use crate::digest::short_hash;

/// Others can share a record at any time, so what was read of it is believed only this long.
const BELIEVED_FOR: Millis = 3_600_000;
const MOST_VIEWERS: usize = 64;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Places {
    known: Recent<Place, 512>,
    /// The viewers of all the places that have been forgotten.
    forgotten: BTreeSet<Reader>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Place {
    /// They only grow, so that a slow read cannot undo a sharing.
    viewers: BTreeSet<Reader>,
    /// Otherwise these are only the readers that the task itself added.
    was_read: bool,
    at: Millis,
}

/// The readers that a call may add to the records that it names.
#[derive(Clone, Debug, Default)]
pub(crate) struct Widening {
    pub(super) places: Vec<Key>,
    pub(super) readers: BTreeSet<Reader>,
}

pub(super) fn of_resource(type_name: &str, id: &str) -> Key {
    short_hash(&["place", type_name, id])
}

impl Places {
    pub(super) fn viewers(&self, key: Key, now: Millis) -> Option<&BTreeSet<Reader>> {
        let place = self.known.get(key).filter(|place| place.was_read && now - place.at < BELIEVED_FOR)?;
        Some(&place.viewers)
    }

    /// Those who may well see a place, where not all its viewers are known.
    pub(super) fn suspected(&self, key: Key) -> BTreeSet<Reader> {
        let place = self.known.get(key);
        let forgotten = self.forgotten.iter().filter(|_| place.is_none_or(|place| !place.was_read));
        place.into_iter().flat_map(|place| &place.viewers).chain(forgotten).cloned().collect()
    }

    /// Whether a record turned out to have more viewers than were believed, which a restart must not forget.
    pub(super) fn read(&mut self, key: Key, viewers: BTreeSet<Reader>, at: Millis) -> bool {
        self.add(key, Place { viewers, was_read: true, at })
    }

    pub fn widen(&mut self, widening: &Widening, at: Millis) -> bool {
        let places = widening.places.iter().filter(|_| !widening.readers.is_empty());
        places
            .map(|key| self.add(*key, Place { viewers: widening.readers.clone(), was_read: false, at }))
            .count()
            > 0
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let grew = !other.forgotten.is_subset(&self.forgotten) && !self.forgotten.contains(&Reader::Everyone);
        self.forget(other.forgotten.clone());
        other.known.iter().fold(grew, |grew, (key, place)| self.add(key, place.clone()) | grew)
    }

    /// Forgets every place. Where people could see one, everyone is taken to.
    pub fn erase(&mut self) {
        let known = std::mem::take(&mut self.known);
        self.forget(known.iter().flat_map(|(_, place)| &place.viewers).cloned().collect());
        if self.forgotten.iter().any(Reader::is_individual) {
            self.forgotten = BTreeSet::from([Reader::Everyone]);
        }
    }

    fn forget(&mut self, mut viewers: BTreeSet<Reader>) {
        self.forgotten.append(&mut viewers);
        if self.forgotten.len() > MOST_VIEWERS {
            self.forgotten = BTreeSet::from([Reader::Everyone]);
        }
    }

    fn add(&mut self, key: Key, mut new: Place) -> bool {
        let mut grew = false;
        self.forget(self.known.next_forgotten().flat_map(|place| &place.viewers).cloned().collect());
        self.known.update(key, |earlier| {
            // Only a new read shows that an old viewer has gone.
            let still_counts = |earlier: &Place| !new.was_read || new.at - earlier.at < BELIEVED_FOR;
            if let Some(mut earlier) = earlier.filter(still_counts) {
                grew =
                    !earlier.viewers.contains(&Reader::Everyone) && !new.viewers.is_subset(&earlier.viewers);
                new.viewers.append(&mut earlier.viewers);
                if earlier.was_read {
                    new.at = if new.was_read { new.at.max(earlier.at) } else { earlier.at };
                    new.was_read = true;
                }
            }
            if new.viewers.len() > MOST_VIEWERS {
                new.viewers = BTreeSet::from([Reader::Everyone]);
            }
            new
        });
        grew
    }
}
