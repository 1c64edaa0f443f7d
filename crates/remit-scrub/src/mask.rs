//! What stands in the place of a finding: `[masked:KIND:DIGEST]`.

use std::ops::Range;

use memchr::memmem;
use ring::hmac;

use crate::Personal;
use crate::find::{Finding, Look, escapes};

pub(crate) const OPENING: &str = "[masked:";
const DIGEST_BYTES: usize = 6;

pub(crate) struct Edit {
    pub range: Range<usize>,
    pub mask: String,
    /// What goes on each side of the mask, where it stands for a JSON number.
    pub quote: String,
}

pub(crate) fn edits(text: &[u8], findings: Vec<Finding>, key: &hmac::Key) -> Vec<Edit> {
    let mut nesting = Nesting { text, done: 0, open: Vec::new() };
    let edit = |finding: Finding| {
        let digest = hmac::sign(key, &normal_form(text.part(finding.range.clone()), finding.kind));
        let mask =
            format!("{OPENING}{}:{}]", finding.kind, hex::encode(digest.as_ref().part(0..DIGEST_BYTES)));
        let (range, quote) = nesting.number_at(&finding.range).unwrap_or((finding.range, String::new()));
        Edit { range, mask, quote }
    };
    findings.into_iter().map(edit).collect()
}

/// One value has one digest, however it is escaped or grouped.
fn normal_form(value: &[u8], kind: &str) -> Vec<u8> {
    let mut value = escapes::decoded(value);
    if [Personal::Card, Personal::NationalId, Personal::Iban, Personal::Phone]
        .map(Personal::name)
        .contains(&kind)
    {
        value.retain(u8::is_ascii_alphanumeric);
    }
    value
}

pub(crate) fn apply(text: &[u8], edits: &[Edit]) -> Vec<u8> {
    let (mut out, mut done) = (Vec::with_capacity(text.len()), 0);
    for Edit { range, mask, quote } in edits {
        for piece in [text.part(done..range.start), quote.as_bytes(), mask.as_bytes(), quote.as_bytes()] {
            out.extend_from_slice(piece);
        }
        done = range.end;
    }
    out.extend_from_slice(text.onward(done));
    out
}

/// Where the text has masks.
pub fn masks(text: &str) -> impl Iterator<Item = Range<usize>> {
    let text = text.as_bytes();
    memmem::find_iter(text, OPENING).filter_map(move |start| {
        let kind = start + OPENING.len();
        let colon = text.run_end(kind, 40, |byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let end = text.run_end(colon + 1, 2 * DIGEST_BYTES, |byte| byte.is_ascii_hexdigit());
        (text.at(colon) == b':' && end == colon + 1 + 2 * DIGEST_BYTES && text.at(end) == b']')
            .then_some(start..end + 1)
    })
}

/// Follows JSON's quotes, and those of JSON within its strings.
struct Nesting<'a> {
    text: &'a [u8],
    done: usize,
    /// Where each string that is still open begins.
    open: Vec<usize>,
}

impl Nesting<'_> {
    /// The JSON number of which `found` is part, and a quote as it is written at that depth.
    fn number_at(&mut self, found: &Range<usize>) -> Option<(Range<usize>, String)> {
        const LONGEST: usize = 64;
        let text = self.text;
        let is_numeric = |byte: u8| byte.is_ascii_digit() || b"-+.eE".contains(&byte);
        if !text.part(found.clone()).iter().all(u8::is_ascii_digit) {
            return None;
        }
        let number =
            text.run_start(found.start, LONGEST, is_numeric)..text.run_end(found.end, LONGEST, is_numeric);
        if number.start < self.done {
            return None;
        }
        self.advance(number.start);
        let lead = self.before_blanks(number.start);
        let inside = text.run_end(self.open.last().copied().unwrap_or(0), LONGEST, |byte| byte <= b' ');
        let is_value = match text.before(lead) {
            b':' => text.before(self.before_blanks(lead - 1)) == b'"',
            b'[' | b',' => matches!(text.at(inside), b'[' | b'{'),
            _ => false,
        };
        let ends = matches!(text.at(number.end), b',' | b']' | b'}' | b'\\' | ..=b' ');
        self.done = number.end;
        (is_value && ends).then(|| (number, "\\".repeat((1 << self.open.len()) - 1) + "\""))
    }

    /// Steps back over white space, escaped or not.
    fn before_blanks(&self, mut at: usize) -> usize {
        loop {
            at = match self.text.before(at) {
                b' ' | b'\t' | b'\n' | b'\r' => at - 1,
                b'n' | b't' | b'r' if self.text.before(at - 1) == b'\\' => {
                    self.text.run_start(at - 1, usize::MAX, |byte| byte == b'\\')
                }
                _ => return at,
            };
        }
    }

    fn advance(&mut self, to: usize) {
        const DEEPEST: usize = 6;
        for quote in memchr::memchr_iter(b'"', self.text.part(self.done..to)).map(|at| self.done + at) {
            // Each level of quoting doubles the backslashes before a quote, and adds one.
            let backslashes = quote - self.text.run_start(quote, usize::MAX, |byte| byte == b'\\');
            match backslashes.trailing_ones() as usize {
                depth if depth < self.open.len() => self.open.truncate(depth),
                depth if depth == self.open.len() && depth < DEEPEST => self.open.push(quote + 1),
                _ => {}
            }
        }
    }
}
