//! Looking around in bytes. Past either end there are only zeros.

use std::ops::Range;

pub(crate) trait Look {
    fn at(&self, position: usize) -> u8;
    fn before(&self, position: usize) -> u8;
    fn part(&self, range: Range<usize>) -> &[u8];
    fn onward(&self, position: usize) -> &[u8];
    /// The end of the run that begins at `from`, looking at no more than `most` bytes.
    fn run_end(&self, from: usize, most: usize, belongs: impl Fn(u8) -> bool) -> usize;
    /// The start of the run that ends at `to`, looking at no more than `most` bytes.
    fn run_start(&self, to: usize, most: usize, belongs: impl Fn(u8) -> bool) -> usize;
    /// Whether no letter or digit comes just before. The `n` of `\n` is none.
    fn starts_word(&self, position: usize) -> bool;
}

impl Look for [u8] {
    fn at(&self, position: usize) -> u8 {
        self.get(position).copied().unwrap_or(0)
    }

    fn before(&self, position: usize) -> u8 {
        self.at(position.wrapping_sub(1))
    }

    fn part(&self, range: Range<usize>) -> &[u8] {
        self.get(range.start..range.end.min(self.len())).unwrap_or_default()
    }

    fn onward(&self, position: usize) -> &[u8] {
        self.get(position..).unwrap_or_default()
    }

    fn run_end(&self, from: usize, most: usize, belongs: impl Fn(u8) -> bool) -> usize {
        from + self.onward(from).iter().take(most).take_while(|byte| belongs(**byte)).count()
    }

    fn run_start(&self, to: usize, most: usize, belongs: impl Fn(u8) -> bool) -> usize {
        to - self.part(0..to).iter().rev().take(most).take_while(|byte| belongs(**byte)).count()
    }

    fn starts_word(&self, position: usize) -> bool {
        match self.before(position) {
            b'n' | b'r' | b't' | b'f' | b'b' => self.before(position - 1) == b'\\',
            byte => !byte.is_ascii_alphanumeric(),
        }
    }
}

pub(crate) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Ignoring case. `word` is in lower case.
pub(crate) fn has_word(text: &[u8], word: &str) -> bool {
    text.windows(word.len()).any(|window| window.eq_ignore_ascii_case(word.as_bytes()))
}
