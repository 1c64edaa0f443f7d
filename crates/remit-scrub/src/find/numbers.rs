//! Card numbers and national ids.

use std::ops::Range;

use super::look::has_word;
use super::{Finding, Look, Places};
use crate::{Masking, Personal};

const MOST_DIGITS: usize = 19;

pub(super) fn find(text: &[u8], starts: &Places, masking: Masking, found: &mut Vec<Finding>) {
    if !masking.has(Personal::Card) && !masking.has(Personal::NationalId) {
        return;
    }
    let mut done = 0;
    for start in starts.iter() {
        if start >= done && stands_apart(text, start) {
            let finding = read(text, start, masking);
            done = finding.as_ref().map_or(done, |finding| finding.range.end);
            found.extend(finding);
        }
    }
}

pub(super) fn is_separator(byte: u8) -> bool {
    matches!(byte, b' ' | b'-' | b'.')
}

/// Not the end of a word, a fraction, a negative number or an id with hyphens.
fn stands_apart(text: &[u8], start: usize) -> bool {
    match text.before(start) {
        b'.' => !text.before(start - 1).is_ascii_digit() && text.before(start - 1).is_ascii_alphabetic(),
        b'-' => text.starts_word(start - 1) && !b":[, ".contains(&text.before(start - 1)),
        b'_' => false,
        _ => text.starts_word(start),
    }
}

/// Reads groups of digits, and gives the longest number that they begin with.
fn read(text: &[u8], start: usize, masking: Masking) -> Option<Finding> {
    let (mut digits, mut count, mut groups, mut at, mut best) = ([0; MOST_DIGITS], 0, 0_u64, start, None);
    loop {
        let end = text.run_end(at, MOST_DIGITS + 1, |byte| byte.is_ascii_digit());
        let Some(group) = digits.get_mut(count..count + end - at) else { return best };
        group.iter_mut().zip(text.onward(at)).for_each(|(digit, byte)| *digit = byte - b'0');
        (count, groups) = (count + end - at, groups << 8 | (end - at) as u64);
        let (next, goes_on) = (text.at(end), text.at(end + 1).is_ascii_digit());
        let number = Number { text, range: start..end, digits: digits.part(0..count), groups };
        let is_joined =
            next.is_ascii_alphanumeric() || next == b'_' || matches!(next, b'-' | b'.') && goes_on;
        if count >= 9 && !is_joined {
            best = number.kind(masking).map(|kind| Finding::personal(start..end, kind)).or(best);
        } else if matches!(next, b'X' | b'x')
            && masking.has(Personal::NationalId)
            && number.is_chinese_id(Some(10))
        {
            return Some(Finding::personal(start..end + 1, Personal::NationalId));
        }
        if !goes_on || !is_separator(next) || groups >> 48 != 0 {
            return best;
        }
        at = end + 1;
    }
}

struct Number<'a> {
    text: &'a [u8],
    range: Range<usize>,
    digits: &'a [u8],
    /// The length of each group, a byte each.
    groups: u64,
}

impl Number<'_> {
    fn kind(&self, masking: Masking) -> Option<Personal> {
        let card = (masking.has(Personal::Card) && self.is_card()).then_some(Personal::Card);
        card.or_else(|| {
            (masking.has(Personal::NationalId) && self.is_national_id()).then_some(Personal::NationalId)
        })
    }

    fn value(&self, digits: Range<usize>) -> u64 {
        self.digits.part(digits).iter().fold(0, |sum, digit| sum * 10 + u64::from(*digit))
    }

    /// What comes shortly before it.
    fn lead(&self) -> &[u8] {
        self.text.part(self.range.start.saturating_sub(32)..self.range.start)
    }

    fn follows(&self, words: &[&str]) -> bool {
        words.iter().any(|word| has_word(self.lead(), word))
    }

    /// The word just before it, as in `"order_id": ` or `/status/`.
    fn label(&self) -> &[u8] {
        let lead = self.lead();
        let end = lead.run_start(lead.len(), 12, |byte| !byte.is_ascii_alphanumeric());
        lead.part(lead.run_start(end, 32, |byte| byte.is_ascii_alphabetic() || byte == b'_')..end)
    }

    fn is_parted_by(&self, marks: &[u8]) -> bool {
        self.text.part(self.range.clone()).iter().all(|byte| byte.is_ascii_digit() || marks.contains(byte))
    }

    fn is_card(&self) -> bool {
        let length = self.digits.len();
        let is_issued = match self.value(0..4) {
            4000..=4999 => matches!(length, 13 | 16 | 19),
            2221..=2720 | 5100..=5599 => length == 16,
            3400..=3499 | 3700..=3799 => length == 15,
            3000..=3059 | 3600..=3699 | 3800..=3999 => matches!(length, 14 | 16),
            2200..=2204 | 3528..=3589 | 6011 | 6200..=6299 | 6440..=6599 => length >= 16,
            _ => false,
        };
        if !is_issued || !passes_luhn(self.digits) {
            return false;
        }
        match self.groups {
            0x0404_0404 | 0x04_0605 | 0x04_0604 | 0x04_0404_0403 => {
                self.is_parted_by(b" ") || self.is_parted_by(b"-")
            }
            // One id in ten passes Luhn's check, so a plain number goes by what is before it.
            15 | 16 if !self.is_some_id() => true,
            13..=19 => self.follows(&["card", "visa", "amex"]) && !self.is_some_id(),
            _ => false,
        }
    }

    fn is_some_id(&self) -> bool {
        const ENDS: [&str; 12] = [
            "id", "ids", "_at", "time", "stamp", "seed", "hash", "size", "order", "cursor", "offset", "nonce",
        ];
        let label = self.label().to_ascii_lowercase();
        let is_word = label.ends_with(b"paid") || label.ends_with(b"valid");
        matches!(self.text.before(self.range.start), b'/' | b'#')
            || !is_word && ENDS.iter().any(|end| label.ends_with(end.as_bytes()))
    }

    /// The survey gives no number of fewer than eleven bytes, unless it is one group.
    fn is_national_id(&self) -> bool {
        match self.groups {
            0x03_0204 if self.is_parted_by(b"-") => self.is_social_security_number(),
            0x0303_0302 if self.text.at(self.range.end - 3) == b'-' => self.is_brazilian_cpf(),
            0x01_0202_0203_0302 => 97 - self.value(0..13) % 97 == self.value(13..15),
            18 => self.is_chinese_id(None),
            9..=13 | 0x03_0204 | 0x03_0303 | 0x04_0404 | 0x0604 | 0x0804 | 0x0607 => self.is_called_an_id(),
            _ => false,
        }
    }

    fn is_called_an_id(&self) -> bool {
        const NAMES: [&str; 10] = [
            "ssn",
            "socialsecurity",
            "socialinsurance",
            "nationalid",
            "taxid",
            "aadhaar",
            "personnummer",
            "passport",
            "cpf",
            "pesel",
        ];
        // Every long id comes by here, so this allocates nothing.
        let (mut letters, mut count) = ([0; 32], 0);
        let lead = self.lead();
        let end = lead.run_start(lead.len(), 12, |byte| !byte.is_ascii_alphanumeric());
        let start = lead.run_start(end, 32, |byte| byte.is_ascii_alphabetic() || b"_- ".contains(&byte));
        for (to, from) in
            letters.iter_mut().zip(lead.part(start..end).iter().filter(|byte| byte.is_ascii_alphabetic()))
        {
            (*to, count) = (from | 0x20, count + 1);
        }
        let name = ["is", "number", "no"].iter().fold(letters.part(0..count), |name, filler| {
            name.strip_suffix(filler.as_bytes()).unwrap_or(name)
        });
        NAMES.iter().any(|known| name.ends_with(known.as_bytes()))
    }

    fn is_social_security_number(&self) -> bool {
        !matches!(self.value(0..3), 0 | 666 | 900..) && self.value(3..5) != 0 && self.value(5..9) != 0
    }

    fn is_brazilian_cpf(&self) -> bool {
        [9, 10].into_iter().all(|length| {
            let sum: usize = self
                .digits
                .part(0..length)
                .iter()
                .rev()
                .zip(2..)
                .map(|(digit, weight)| usize::from(*digit) * weight)
                .sum();
            sum * 10 % 11 % 10 == usize::from(self.digits.at(length))
        })
    }

    /// A province, a date of birth, and a check by ISO 7064 that may be `X`.
    fn is_chinese_id(&self, check: Option<u8>) -> bool {
        self.groups == 18 - u64::from(check.is_some())
            && matches!(self.value(0..2), 11..=15 | 21..=23 | 31..=37 | 41..=46 | 50..=54 | 61..=65)
            && matches!(
                (self.value(6..10), self.value(10..12), self.value(12..14)),
                (1920..=2039, 1..=12, 1..=31)
            )
            && self.digits.iter().chain(&check).fold(0, |sum, digit| (sum * 2 + digit) % 11) == 1
    }
}

fn passes_luhn(digits: &[u8]) -> bool {
    let weighted = |(nth, digit): (usize, &u8)| {
        u32::from(if nth % 2 == 1 { digit * 2 % 10 + digit / 5 } else { *digit })
    };
    digits.iter().rev().enumerate().map(weighted).sum::<u32>() % 10 == 0
}
