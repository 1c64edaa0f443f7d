//! Finds any of thousands of strings by looking at one word of the text in every `WORD` bytes.
//!
//! A window of `2 * WORD - 1` bytes of each string is indexed by all its words, so wherever the string lies,
//! one of those words is looked at. Unlike an automaton, this takes a new string without being built again.

use fearless_simd::{Level, dispatch};
use remit_json::blocks::bits;

pub(super) struct Index<const WORD: usize> {
    /// For each bucket, two bits for each word in it. Most of the text is ruled out by this alone.
    filters: Vec<u64>,
    /// For each bucket, its latest entry.
    heads: Vec<u32>,
    entries: Vec<Entry>,
}

struct Entry {
    hash: u32,
    place: Place,
    earlier: u32,
}

/// Which string a word is from, and where in it.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub string: u32,
    pub offset: u32,
}

const NONE: u32 = u32::MAX;
const BATCH: usize = 64;

impl<const WORD: usize> Default for Index<WORD> {
    fn default() -> Self {
        Self::with_buckets(1024)
    }
}

impl<const WORD: usize> Index<WORD> {
    pub const WINDOW: usize = 2 * WORD - 1;

    fn with_buckets(count: usize) -> Self {
        Self { filters: vec![0; count], heads: vec![NONE; count], entries: Vec::new() }
    }

    /// It ignores case, so that hex needs one form.
    fn hash(word: &[u8; WORD]) -> u32 {
        let mut bytes = [0; 8];
        bytes.iter_mut().zip(word).for_each(|(to, from)| *to = *from);
        let word = u64::from_le_bytes(bytes) | 0x2020_2020_2020_2020;
        ((word ^ word >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }

    fn bucket(&self, hash: u32) -> (usize, u64) {
        ((hash >> 12) as usize & (self.filters.len() - 1), 1 << (hash & 63) | 1 << (hash >> 6 & 63))
    }

    /// Indexes the end of a string, which is where tokens differ. A second window lets it be found
    /// when a line break falls in the first.
    pub fn add(&mut self, string: u32, bytes: &[u8]) {
        for start in [1, 2].into_iter().filter_map(|nth| bytes.len().checked_sub(nth * Self::WINDOW)) {
            for offset in start..start + WORD {
                if let Some(word) = bytes.get(offset..).and_then(<[u8]>::first_chunk) {
                    self.insert(Self::hash(word), Place { string, offset: offset as u32 });
                }
            }
        }
        if self.entries.len() > 4 * self.heads.len() {
            let old = std::mem::replace(self, Self::with_buckets(4 * self.heads.len()));
            old.entries.into_iter().for_each(|entry| self.insert(entry.hash, entry.place));
        }
    }

    fn insert(&mut self, hash: u32, place: Place) {
        let (bucket, bits) = self.bucket(hash);
        if let (Some(filter), Some(head)) = (self.filters.get_mut(bucket), self.heads.get_mut(bucket)) {
            *filter |= bits;
            let earlier = std::mem::replace(head, self.entries.len() as u32);
            self.entries.push(Entry { hash, place, earlier });
        }
    }

    /// Calls `check` with each position in the text whose word may be the one at a place.
    pub fn candidates(&self, text: &[u8], mut check: impl FnMut(usize, Place)) {
        if self.entries.is_empty() {
            return;
        }
        let words = text.as_chunks().0;
        for (first, batch) in (0..).step_by(BATCH).zip(words.chunks(BATCH)) {
            for nth in bits(dispatch!(Level::new(), _ => self.passing(batch))) {
                let Some(hash) = batch.get(nth).map(Self::hash) else { continue };
                let head = self.heads.get(self.bucket(hash).0);
                let latest = head.and_then(|head| self.entries.get(*head as usize));
                std::iter::successors(latest, |entry| self.entries.get(entry.earlier as usize))
                    .filter(|entry| entry.hash == hash)
                    .for_each(|entry| check((first + nth) * WORD, entry.place));
            }
        }
    }

    /// A bit for each word that the filters let through. The first and last loops become vector instructions.
    #[inline(always)]
    fn passing(&self, words: &[[u8; WORD]]) -> u64 {
        let (mut buckets, mut wanted, mut filters) = ([0; BATCH], [0; BATCH], [0; BATCH]);
        for ((word, bucket), wanted) in words.iter().zip(&mut buckets).zip(&mut wanted) {
            (*bucket, *wanted) = self.bucket(Self::hash(word));
        }
        let Some(last) = self.filters.len().checked_sub(1) else { return 0 };
        for (filter, bucket) in filters.iter_mut().zip(&buckets).take(words.len()) {
            *filter = self.filters.get(bucket & last).copied().unwrap_or(0);
        }
        let mut passing = 0;
        for (nth, (filter, wanted)) in filters.iter().zip(&wanted).take(words.len()).enumerate() {
            passing |= u64::from(filter & wanted == *wanted) << nth;
        }
        passing
    }
}
