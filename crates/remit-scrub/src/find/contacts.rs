//! IBANs, phone numbers, and mail and street addresses.
//!
//! The patterns are on bytes. With Unicode word boundaries, accented text would take a far slower engine.

use std::ops::Range;
use std::sync::LazyLock;

use iban::Iban;
use regex::bytes::{Regex, RegexBuilder};

use super::{Finding, Look, Places};
use crate::{Masking, Personal};

fn pattern(source: &str) -> Option<Regex> {
    RegexBuilder::new(source).unicode(false).ignore_whitespace(true).build().ok()
}

static IBAN: LazyLock<Option<Regex>> =
    LazyLock::new(|| pattern(r"[A-Z]{2} [0-9]{2} (?: \x20? [A-Z0-9]{4} ){2}"));

static PHONE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(
        r"\+ [1-9] (?: [\x20.-]? \(? [0-9] \)? ){7,14}
        | (?: \( [2-9][0-9]{2} \) \x20? | [2-9][0-9]{2} [.-] ) [2-9][0-9]{2} [.-] [0-9]{4}
        | 0 [1-9] [0-9]{1,3} \x20 [0-9]{3,4} \x20? [0-9]{3,4}
        | 0 [1-9] (?: \x20 [0-9]{2} ){4}",
    )
});

static STREET: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(
        r"[0-9]{1,5} [A-Za-z]? \x20 (?: (?: [A-Z][A-Za-z\x80-\xff.]{0,20} | [0-9]{1,3} (?:st|nd|rd|th) ) \x20 ){1,3}
            (?: Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Place|Terrace|Parkway|Way|Square ) \b
        | [0-9]{1,4} ,? \x20 (?: [Rr]ue|avenue|boulevard ) (?: \x20 (?:de|du|des|la) ){0,2} (?: \x20 [A-Z\xc3][a-z\x80-\xff-]{1,20} ){1,3}
        | [A-Z] [a-z\x80-\xff-]{2,24} (?: \x20S|s ) (?: tra\xc3\x9fe|trasse|tr\.|traat ) \x20 [0-9]{1,4} [a-z]?",
    )
});

pub(super) fn find(text: &[u8], at_signs: &Places, masking: Masking, found: &mut Vec<Finding>) {
    let matches = |pattern: &'static Option<Regex>| {
        let all = pattern.iter().flat_map(|pattern| pattern.find_iter(text)).map(|found| found.range());
        all.filter(|range| text.starts_word(range.start))
    };
    let ends_word = |range: &Range<usize>| !text.at(range.end).is_ascii_alphanumeric();
    let mut add = |kind, ranges: &mut dyn Iterator<Item = Range<usize>>| {
        found.extend(ranges.map(|range| Finding::personal(range, kind)));
    };
    if masking.has(Personal::Iban) {
        add(Personal::Iban, &mut matches(&IBAN).filter_map(|range| iban(text, range.start)));
    }
    if masking.has(Personal::Phone) {
        let is_phone = |range: &Range<usize>| {
            // Not part of a longer number, such as a fraction or a date with its time.
            let is_joined = |mark: u8, beyond: u8| b".-:".contains(&mark) && beyond.is_ascii_digit();
            !is_joined(text.before(range.start), text.before(range.start.wrapping_sub(1)))
                && !is_joined(text.at(range.end), text.at(range.end + 1))
        };
        add(Personal::Phone, &mut matches(&PHONE).filter(ends_word).filter(is_phone));
    }
    if masking.has(Personal::Address) {
        add(Personal::Address, &mut matches(&STREET).filter(ends_word));
    }
    if masking.has(Personal::Email) {
        add(Personal::Email, &mut at_signs.iter().filter_map(|at| email(text, at)));
    }
}

/// The country fixes the length, so at most one of the places where a word ends is right.
fn iban(text: &[u8], start: usize) -> Option<Range<usize>> {
    let most =
        text.run_end(start, 42, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ');
    let ends =
        (start + 15..=most).filter(|end| !text.at(*end).is_ascii_alphanumeric() && text.before(*end) != b' ');
    let is_iban = |range: &Range<usize>| {
        str::from_utf8(text.part(range.clone())).is_ok_and(|iban| iban.parse::<Iban>().is_ok())
    };
    ends.map(|end| start..end).find(is_iban)
}

fn email(text: &[u8], at: usize) -> Option<Range<usize>> {
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    let start = text.run_start(at, 64, |byte| is_letter(byte) || b"._+-".contains(&byte));
    let end = text.run_end(at + 1, 255, |byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    let end = text.run_start(end, end - at - 1, |byte| b".-".contains(&byte));
    let top = text.run_start(end, 24, |byte| byte.is_ascii_alphabetic());
    // The `n` of `\n` stays with its backslash, however many times that is escaped.
    let start = start + usize::from(text.before(start) == b'\\' && text.starts_word(start + 1));
    (start < at && end - top >= 2 && text.before(top) == b'.' && top > at + 2).then_some(start..end)
}
