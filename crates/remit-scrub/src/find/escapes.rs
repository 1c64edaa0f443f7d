//! Percent escapes, JSON's escapes and terminal colours, any of which can hide a value from a search.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use remit_json::blocks::{BLOCK, among, bits, padded};

use super::{Finding, Look, Places};

pub(super) const ESCAPE: u8 = 0x1b;

/// The stretches of text that must be searched again when decoded. `\n`, `\"` and `\\` call for none,
/// since the searches know them, and most JSON has no others.
pub(super) fn stretches(text: &[u8], escapes: &Places) -> Vec<Range<usize>> {
    const CONTEXT: usize = 96;
    let is_inside_value = |byte: u8| byte > b' ' && byte != b',';
    let (mut all, mut from) = (Vec::<Range<usize>>::new(), 0);
    for at in escapes.iter() {
        if at < from
            || text.at(at) == b'\\' && !matches!(text.at(at + 1), b'u' | b'/')
            || escape(text, at).is_none()
        {
            continue;
        }
        let done = all.last().map_or(0, |last| last.end);
        let near = at.saturating_sub(CONTEXT).max(done);
        let start = text.run_start(near, near - done, is_inside_value);
        let end = text.run_end((at + 2 * CONTEXT).max(done).min(text.len()), usize::MAX, is_inside_value);
        match all.last_mut() {
            Some(last) if start == done => last.end = end,
            _ => all.push(start..end),
        }
        // Escapes before this have their context already.
        from = if end == text.len() { end } else { end - CONTEXT };
    }
    all
}

enum Meaning {
    Byte(u8),
    Character(char),
    Nothing,
}

/// The length and meaning of the escape at `at`.
#[inline(always)]
fn escape(text: &[u8], at: usize) -> Option<(usize, Meaning)> {
    let byte = |byte| Some((2, Meaning::Byte(byte)));
    match (text.at(at), text.at(at + 1)) {
        (b'%', _) => Some((3, Meaning::Byte(hex::<2>(text, at + 1)? as u8))),
        (b'\\', b'u') => {
            let first = hex::<4>(text, at + 2)?;
            let second = std::iter::once_with(|| {
                hex::<4>(text, at + 8).filter(|_| text.onward(at + 6).starts_with(br"\u"))
            });
            let mut decoded = char::decode_utf16(std::iter::once(first).chain(second.flatten()));
            let character = decoded.next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
            Some((6 * character.len_utf16(), Meaning::Character(character)))
        }
        (b'\\', same @ (b'"' | b'\\' | b'/')) => byte(same),
        (b'\\', b'n') => byte(b'\n'),
        (b'\\', b'r') => byte(b'\r'),
        (b'\\', b't') => byte(b'\t'),
        (b'\\', b'b') => byte(0x08),
        (b'\\', b'f') => byte(0x0c),
        (ESCAPE, b'[') => {
            let end = text.run_end(at + 2, 32, |byte| byte.is_ascii_digit() || byte == b';');
            matches!(text.at(end), b'm' | b'K').then_some((end + 1 - at, Meaning::Nothing))
        }
        _ => None,
    }
}

/// By a table, since a branch on each digit could not be predicted.
fn hex<const DIGITS: usize>(text: &[u8], from: usize) -> Option<u16> {
    static VALUES: [u8; 256] = {
        let (mut values, mut byte) = ([u8::MAX; 256], 0_u8);
        let mut rest = values.as_mut_slice();
        while let [value, later @ ..] = rest {
            if let Some(digit) = (byte as char).to_digit(16) {
                *value = digit as u8;
            }
            (rest, byte) = (later, byte.wrapping_add(1));
        }
        values
    };
    let digits = text.onward(from).first_chunk::<DIGITS>()?.map(|digit| VALUES.at(digit.into()));
    let number = digits.iter().fold(0, |sum, digit| sum << 4 | u16::from(*digit));
    (digits.iter().fold(0, |all, digit| all | digit) < 16).then_some(number)
}

/// Each escape's place, and the bytes that it stands for.
fn each(text: &[u8], mut visit: impl FnMut(Range<usize>, &[u8])) {
    let (mut done, mut spare) = (0, [0; BLOCK]);
    for block in (0..text.len()).step_by(BLOCK) {
        let bytes = padded(text.onward(block), &mut spare);
        let openings =
            dispatch!(Level::new(), simd => among(u8x64::load_array_ref(simd, bytes), [b'%', b'\\', ESCAPE]));
        for at in bits(openings).map(|nth| block + nth) {
            let Some((length, meaning)) = escape(text, at).filter(|_| at >= done) else { continue };
            done = at + length;
            match meaning {
                Meaning::Byte(byte) => visit(at..done, &[byte]),
                Meaning::Character(character) => {
                    visit(at..done, character.encode_utf8(&mut [0; 4]).as_bytes())
                }
                Meaning::Nothing => visit(at..done, &[]),
            }
        }
    }
}

pub(crate) fn decoded(text: &[u8]) -> Vec<u8> {
    let (mut out, mut done) = (Vec::with_capacity(text.len()), 0);
    each(text, |range, bytes| {
        out.extend_from_slice(text.part(done..range.start));
        out.extend_from_slice(bytes);
        done = range.end;
    });
    out.extend_from_slice(text.onward(done));
    out
}

/// Turns places in `decoded(text)` into places in `text`. The findings are in order and do not overlap.
pub(super) fn map_back(text: &[u8], findings: &mut [Finding]) {
    // An end is taken as the last byte, so that colours next to a finding stay outside it.
    let edges =
        findings.iter_mut().flat_map(|Finding { range, .. }| [(&mut range.start, 0), (&mut range.end, 1)]);
    let (mut edges, mut shrunk) = (edges.peekable(), 0);
    each(text, |range, bytes| {
        let start = range.start - shrunk;
        while let Some((edge, is_end)) = edges.next_if(|(edge, is_end)| **edge - is_end < start + bytes.len())
        {
            *edge = match (*edge - is_end < start, is_end) {
                (true, _) => *edge + shrunk,
                (false, 0) => range.start,
                (false, _) => range.end,
            };
        }
        shrunk += range.len() - bytes.len();
    });
    edges.for_each(|(edge, _)| *edge += shrunk);
}

/// The backslash escape that a cut at `at` would break.
pub(super) fn broken_by(text: &[u8], at: usize) -> Option<Range<usize>> {
    let start = (at.saturating_sub(5)..at).rfind(|start| text.at(*start) == b'\\')?;
    let backslashes = start + 1 - text.run_start(start + 1, 64, |byte| byte == b'\\');
    let end = start + escape(text, start)?.0;
    (backslashes % 2 == 1 && at < end).then_some(start..end)
}
