//! Private keys in PEM and PGP armour.
//!
//! Each line is a finding of its own. So line numbers hold, and a key may be quoted, indented or in a diff.

use std::ops::Range;

use super::{Certainty, Finding, Look, Places, is_base64};

const SHORTEST_LINE: usize = 40;
/// Between two lines there may be quotes, a line number or a file's name.
const WIDEST_GAP: usize = 80;
/// After the heading there may be headers such as `DEK-Info`.
const WIDEST_HEADERS: usize = 200;
const LONGEST_KEY: usize = 16 << 10;

pub(super) const ARMOUR: &str = "PRIVATE KEY";

pub(super) fn find(text: &[u8], words: &Places, found: &mut Vec<Finding>) {
    let mut done = 0;
    for at in words.iter().filter(|at| text.onward(*at).starts_with(ARMOUR.as_bytes())) {
        let is_in_title = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ';
        let title = text.run_start(at, 32, is_in_title)..text.run_end(at, 32, is_in_title);
        if at < done || text.before(title.start) != b'-' || text.at(title.end) != b'-' {
            continue;
        }
        let after = text.run_end(title.end, 5, |byte| byte == b'-');
        let lines = match text.part(title.clone()).trim_ascii_start().starts_with(b"BEGIN") {
            true => lines_from(text, after, WIDEST_HEADERS),
            // The heading was cut off, as by `tail`.
            false => lines_before(text, done.max(at.saturating_sub(LONGEST_KEY))..title.start),
        };
        done = lines.last().map_or(after, |last| last.end.max(after));
        found.extend(lines.into_iter().map(|range| Finding {
            range,
            kind: "private-key",
            certainty: Certainty::Shaped,
        }));
    }
}

/// The next run of base64 that begins before `limit`, and before any armour.
fn next_run(text: &[u8], from: usize, limit: usize) -> Option<Range<usize>> {
    let start = (from..limit.min(text.len()))
        .take_while(|at| !text.onward(*at).starts_with(b"----"))
        .find(|at| is_base64(text.at(*at)) && !(text.before(*at) == b'\\' && text.starts_word(at + 1)))?;
    Some(start..text.run_end(start, usize::MAX, is_base64))
}

fn ends_line(text: &[u8], at: usize) -> bool {
    let at = text.run_end(at, 8, |byte| byte == b'\\');
    matches!(text.at(at), b'\n' | b'\r' | b'n' | b'r' | b' ' | b'-' | b'"' | b'\'') && text.at(at + 1) != b':'
}

fn lines_from(text: &[u8], mut at: usize, first_gap: usize) -> Vec<Range<usize>> {
    let (mut lines, mut short, mut limit) = (Vec::<Range<usize>>::new(), None, at + first_gap);
    while let Some(run) = next_run(text, at, limit) {
        at = run.end;
        if run.len() >= SHORTEST_LINE {
            (short, limit) = (None, run.end + WIDEST_GAP);
            lines.push(run);
        } else if run.len() >= 4 && short.is_none() && ends_line(text, run.end) {
            short = Some(run);
        }
    }
    // The last line may be short. Only armour after it shows that it belongs to the key.
    let is_closed = text.part(at..limit + 4).windows(4).any(|four| four == b"----");
    if !lines.is_empty() && is_closed {
        lines.extend(short);
    }
    lines
}

fn lines_before(text: &[u8], within: Range<usize>) -> Vec<Range<usize>> {
    let (mut at, text) = (within.start, text.part(0..within.end));
    while at < within.end {
        let lines = lines_from(text, at, WIDEST_GAP);
        at = lines.last().map_or(at + WIDEST_GAP / 4, |last| last.end);
        if !lines.is_empty() && at + WIDEST_GAP >= within.end {
            return lines;
        }
    }
    Vec::new()
}
