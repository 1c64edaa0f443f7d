//! Tokens of the formats in the table.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};

use super::formats::{FORMATS, Format};
use super::placeholders::{is_example, is_made_up};
use super::{Certainty, Finding, Look, Places, is_base64};

/// A pattern that fails may have read to the end of the run, so one run gets only so many tries.
const MOST_FAILURES: usize = 8;
const OPENING_BITS: u32 = 13;

struct Table {
    /// By a hash of three bytes: whether any prefix begins with them. Most words end here, at one branch.
    openings: Vec<u8>,
    /// By the first two bytes of a prefix: which group has it. The first group is empty.
    group_of: Vec<u8>,
    groups: Vec<Vec<Entry>>,
}

struct Entry {
    format: &'static Format,
    /// Compiled when its prefix is first seen, so that starting costs nothing.
    body: OnceLock<Option<Regex>>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table =
        Table { openings: vec![0; 1 << OPENING_BITS], group_of: vec![0; 1 << 14], groups: vec![Vec::new()] };
    for format in FORMATS {
        table.openings.get_mut(opening(format.prefix.as_bytes())).into_iter().for_each(|known| *known = 1);
        let Some(group) = table.group_of.get_mut(pair(format.prefix.as_bytes())) else { continue };
        if *group == 0 {
            *group = table.groups.len() as u8;
            table.groups.push(Vec::new());
        }
        if let Some(entries) = table.groups.get_mut(usize::from(*group)) {
            entries.push(Entry { format, body: OnceLock::new() });
        }
    }
    table
});

fn opening(text: &[u8]) -> usize {
    let [first, second, third] = text.first_chunk().copied().unwrap_or_default();
    (u32::from_le_bytes([first, second, third, 0]).wrapping_mul(0x9e37_79b1) >> (32 - OPENING_BITS)) as usize
}

fn pair(text: &[u8]) -> usize {
    usize::from(text.at(0) & 0x7f) << 7 | usize::from(text.at(1) & 0x7f)
}

pub(super) fn is_in_token(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-'..=b':' | b'_' | b'+' | b'~' | b'=')
}

pub(super) fn find(text: &[u8], starts: &Places, found: &mut Vec<Finding>) {
    let table = &*TABLE;
    let (mut done, mut run_end, mut failures) = (0, 0, 0);
    for start in starts.iter() {
        let rest = text.onward(start);
        if table.openings.at(opening(rest)) == 0 || !text.starts_word(start) {
            continue;
        }
        let group = table.groups.get(usize::from(table.group_of.at(pair(rest))));
        for entry in group.into_iter().flatten() {
            let prefix = entry.format.prefix.as_bytes();
            if rest.at(2) != prefix.at(2)
                || !rest.starts_with(prefix)
                || start < done
                || is_deep_in_base64(text, start, prefix)
            {
                continue;
            }
            if start >= run_end {
                (run_end, failures) = (text.run_end(start, usize::MAX, is_in_token), 0);
            }
            match (failures < MOST_FAILURES).then(|| entry.token(text.part(start..run_end))).flatten() {
                Some((length, certainty)) => {
                    done = start + length;
                    found.push(Finding { range: start..done, kind: entry.format.name, certainty });
                }
                None => failures += 1,
            }
        }
    }
}

/// An image is long enough to hold any short prefix by chance.
fn is_deep_in_base64(text: &[u8], start: usize, prefix: &[u8]) -> bool {
    const DEEP: usize = 64;
    let is_digit = |byte| is_base64(byte) && byte != b'=';
    prefix.iter().copied().all(is_digit) && start - text.run_start(start, DEEP, is_digit) == DEEP
}

impl Entry {
    /// The length of the token with which `text` begins.
    fn token(&self, text: &[u8]) -> Option<(usize, Certainty)> {
        let Format { prefix, body, has_checksum, .. } = self.format;
        let pattern =
            self.body.get_or_init(|| RegexBuilder::new(&format!("^(?:{body})")).unicode(false).build().ok());
        let body = pattern.as_ref()?.find(text.onward(prefix.len()))?.as_bytes();
        let length = prefix.len() + body.len();
        if text.at(length).is_ascii_alphanumeric() || is_example(body) {
            return None;
        }
        let (random, check) = body.split_at_checked(body.len().saturating_sub(6))?;
        let certainty = match () {
            () if *has_checksum && checksum(random).as_bytes() == check => Certainty::Checked,
            () if is_made_up(body) => Certainty::Guessed,
            () => Certainty::Shaped,
        };
        Some((length, certainty))
    }
}

/// The six characters that end a token of GitHub's or npm's: the CRC-32 of its random part, in base 62.
pub fn checksum(random: &[u8]) -> String {
    const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let step = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xedb8_8320);
    let crc = !random.iter().fold(u32::MAX, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), step));
    (0..6).rev().map(|place| char::from(DIGITS.at((crc / 62_u32.pow(place) % 62) as usize))).collect()
}
