//! Which of a block's records have a value.
//!
//! Values are spread over parts by their hash. An entry is a space, 16 hex digits of the hash, and the
//! offsets of its records in the block. Each offset is written as its distance from the one before, in
//! base 32 with the lowest digit first. A number's last digit counts from `0`, and any other from `P`.

use std::collections::{BTreeMap, HashMap};

use super::{BLOCK, Term};
use crate::audit::{
    Record,
    facets::Field,
    rows::{Place, Span},
};

pub(super) const PARTS: i64 = 64;
const LAST_DIGIT: u8 = b'0';
const EARLIER_DIGIT: u8 = b'P';

/// Where a value's entry is, and how it starts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::audit) struct Heading {
    pub part: i64,
    pub text: String,
}

impl Heading {
    pub fn of(field: Field, value: &str) -> Self {
        let term = Term::of(field as u8, &[value]);
        Self { part: term.share(PARTS), text: format!(" {:.16}", term.hex()) }
    }
}

#[derive(Default)]
pub(super) struct Postings([HashMap<String, Vec<u16>>; Field::ALL.len()]);

impl Postings {
    pub fn add(&mut self, offset: u16, record: &Record) {
        for (field, offsets_of) in Field::ALL.into_iter().zip(&mut self.0) {
            for value in field.values(record) {
                match offsets_of.get_mut(value) {
                    Some(offsets) => offsets.push(offset),
                    None => _ = offsets_of.insert(value.to_owned(), vec![offset]),
                }
            }
        }
    }

    pub fn write(self, parts: &mut BTreeMap<i64, String>) {
        // Values with one hash share an entry, and a search looks at the records themselves.
        let mut entries = BTreeMap::<Heading, Vec<u16>>::new();
        for (field, offsets_of) in Field::ALL.into_iter().zip(self.0) {
            for (value, mut offsets) in offsets_of {
                entries.entry(Heading::of(field, &value)).or_default().append(&mut offsets);
            }
        }
        for (heading, mut offsets) in entries {
            offsets.sort_unstable();
            let body = parts.entry(heading.part).or_default();
            body.push_str(&heading.text);
            let mut previous = 0;
            for offset in offsets {
                let mut distance = offset - std::mem::replace(&mut previous, offset);
                while distance >= 32 {
                    body.push(char::from(EARLIER_DIGIT + (distance % 32) as u8));
                    distance /= 32;
                }
                body.push(char::from(LAST_DIGIT + distance as u8));
            }
        }
    }
}

/// A set of one block's records.
#[derive(Clone)]
pub(in crate::audit) struct Offsets([u64; BLOCK as usize / 64]);

impl Default for Offsets {
    fn default() -> Self {
        Self([0; BLOCK as usize / 64])
    }
}

impl Offsets {
    /// Adds those that `body` lists under `heading`.
    pub fn add(&mut self, body: &str, heading: &Heading) {
        let Some((_, entry)) = body.split_once(&heading.text) else { return };
        let (mut offset, mut shift) = (0_usize, 0);
        for digit in entry.bytes().take_while(|&digit| digit >= LAST_DIGIT) {
            offset = offset.saturating_add(usize::from((digit - LAST_DIGIT) % 32) << shift);
            if digit >= EARLIER_DIGIT {
                shift = (shift + 5).min(15);
            } else {
                shift = 0;
                self.0.get_mut(offset / 64).into_iter().for_each(|word| *word |= 1 << (offset % 64));
            }
        }
    }

    pub fn keep(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own &= other);
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    /// Where they are, in a block that is made of `spans`.
    pub fn spans(&self, spans: &[Span]) -> Vec<Span> {
        let places = spans.iter().flat_map(|&Span(chain, first, last)| {
            (first..=last).map(move |position| Place { chain, position })
        });
        let members = self.0.iter().flat_map(|word| (0..64).map(move |bit| word >> bit & 1 == 1));
        let mut found = Vec::new();
        for (Place { chain, position }, _) in places.zip(members).filter(|(_, is_member)| *is_member) {
            match found.last_mut() {
                Some(Span(open, _, last)) if *open == chain && *last + 1 == position => *last = position,
                _ => found.push(Span(chain, position, position)),
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn any_set_of_offsets_comes_back_and_any_text_can_be_read() {
        let mut random = StdRng::seed_from_u64(1);
        let heading = Heading::of(Field::User, "");
        for one_in in [1, 2, 30, 33, 1000, 1100, 5000] {
            let chosen = Vec::from_iter((0..BLOCK as u16).filter(|_| random.random_range(0..one_in) == 0));
            let (mut postings, mut parts) = (Postings::default(), BTreeMap::new());
            chosen.iter().for_each(|&offset| postings.add(offset, &Record::default()));
            postings.write(&mut parts);
            let mut read = Offsets::default();
            parts.values().for_each(|body| read.add(body, &heading));
            let spans = read.spans(&[Span(1, 0, BLOCK - 1)]);
            assert!(spans.iter().flat_map(|span| span.1..=span.2).eq(chosen.into_iter().map(i64::from)));

            let noise = String::from_iter((0..5000).map(|_| random.random_range('0'..'\u{100}')));
            read.add(&format!("{}{noise}", heading.text), &heading);
        }
    }
}
