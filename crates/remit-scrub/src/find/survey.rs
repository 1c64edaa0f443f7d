//! One pass over a text, 64 bytes at a time, which gives each search the few places that it must look at.
//!
//! It may give a place where there is nothing, and must never leave one out.

use std::sync::LazyLock;

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};
use remit_json::blocks::{BLOCK, among, bits, padded};

use super::sieve::{DEPTH, Set, Sieve};
use super::{FORMATS, Look, escapes, labelled, numbers, private_keys, tokens};

#[derive(Default)]
pub(super) struct Survey {
    /// A word begins with a format's prefix, and is long enough for a token.
    pub tokens: Places,
    /// The ending of a label, or a private key's armour.
    pub words: Places,
    /// A word begins with nine digits, or with eleven bytes of digits in groups.
    pub numbers: Places,
    pub at_signs: Places,
    /// The escapes that call for a second search.
    pub escapes: Places,
}

/// Where a block begins, and a bit for each place in it. So hostile text takes little room.
#[derive(Default)]
pub(super) struct Places(Vec<(usize, u64)>);

impl Places {
    #[inline(always)]
    fn add(&mut self, first: usize, blocks: usize, column: &Column) {
        let column = column.get(1..blocks + 1).unwrap_or_default();
        let mut occupied = 0;
        for (nth, places) in column.iter().enumerate() {
            occupied |= u64::from(*places != 0) << nth;
        }
        for nth in bits(occupied) {
            self.0.extend(column.get(nth).map(|places| (first + nth * BLOCK, *places)));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(|&(block, places)| bits(places).map(move |place| block + place))
    }
}

struct Tables {
    prefixes: Sieve,
    words: Sieve,
    digit: Set,
    alphanumeric: Set,
    in_token: Set,
    separator: Set,
    escape: Set,
    escaped: Set,
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| Tables {
    prefixes: Sieve::of(FORMATS.iter().map(|format| format.prefix)),
    words: Sieve::of(labelled::ENDINGS.into_iter().chain([private_keys::ARMOUR])),
    digit: Set::of(|byte| byte.is_ascii_digit()),
    alphanumeric: Set::of(|byte| byte.is_ascii_alphanumeric()),
    in_token: Set::of(tokens::is_in_token),
    separator: Set::of(numbers::is_separator),
    escape: Set::of(|byte| matches!(byte, b'%' | escapes::ESCAPE)),
    escaped: Set::of(|byte| matches!(byte, b'u' | b'/')),
});

impl Survey {
    pub fn of(text: &[u8]) -> Self {
        dispatch!(Level::new(), simd => survey(simd, text))
    }
}

/// Blocks are taken this many at a time, so that the loops over them have no branch and no call.
const BATCH: usize = 32;

/// A bit for each byte of a batch, from index 1. The blocks on each side are not read: they are taken
/// to hold whatever would make a place.
type Column = [u64; BATCH + 2];

#[inline(always)]
#[expect(clippy::indexing_slicing, reason = "no index is past the end of a column")]
fn survey<S: Simd>(simd: S, text: &[u8]) -> Survey {
    let (tables, mut survey, mut spare) = (&*TABLES, Survey::default(), [0; BATCH * BLOCK + DEPTH]);
    let [mut digit, mut backslash, mut in_token, mut separator, mut escaped] = [[u64::MAX; BATCH + 2]; 5];
    let [mut alphanumeric, mut prefix, mut word, mut at_sign, mut escape, mut number] = [[0; BATCH + 2]; 6];
    for first in (0..text.len()).step_by(BATCH * BLOCK) {
        let batch = padded(text.onward(first), &mut spare);
        let blocks = (text.len() - first).div_ceil(BLOCK).min(BATCH);
        for nth in 1..blocks + 1 {
            let at = (nth - 1) * BLOCK;
            let bytes = load(simd, batch, at);
            let ahead =
                [bytes, load(simd, batch, at + 1), load(simd, batch, at + 2), load(simd, batch, at + 3)];
            prefix[nth] = tables.prefixes.passes(simd, &ahead);
            word[nth] = tables.words.passes(simd, &ahead);
        }
        for nth in 1..blocks + 1 {
            let bytes = load(simd, batch, (nth - 1) * BLOCK);
            digit[nth] = tables.digit.has(simd, bytes);
            alphanumeric[nth] = tables.alphanumeric.has(simd, bytes);
            in_token[nth] = tables.in_token.has(simd, bytes);
            separator[nth] = tables.separator.has(simd, bytes);
            escape[nth] = tables.escape.has(simd, bytes);
            escaped[nth] = tables.escaped.has(simd, bytes);
            backslash[nth] = among(bytes, *b"\\");
            at_sign[nth] = among(bytes, *b"@");
        }

        let mut in_number = digit;
        for nth in 1..blocks + 1 {
            in_number[nth] |= separator[nth] & (digit[nth] >> 1 | digit[nth + 1] << 63);
        }
        for nth in 1..blocks + 1 {
            // The `n` of `\n` is no part of the word after it.
            let after_gap = !(alphanumeric[nth] << 1 | alphanumeric[nth - 1] >> 63);
            let starts = after_gap | backslash[nth] << 2 | backslash[nth - 1] >> 62;
            prefix[nth] &= starts & runs::<16>(in_token[nth], in_token[nth + 1]);
            let long = runs::<9>(digit[nth], digit[nth + 1]) | runs::<11>(in_number[nth], in_number[nth + 1]);
            number[nth] = starts & digit[nth] & long;
            escape[nth] |= backslash[nth] & (escaped[nth] >> 1 | escaped[nth + 1] << 63);
        }
        survey.tokens.add(first, blocks, &prefix);
        survey.words.add(first, blocks, &word);
        survey.numbers.add(first, blocks, &number);
        survey.at_signs.add(first, blocks, &at_sign);
        survey.escapes.add(first, blocks, &escape);
    }
    survey
}

#[inline(always)]
fn load<S: Simd>(simd: S, text: &[u8], from: usize) -> u8x64<S> {
    u8x64::load_array_ref(simd, text.onward(from).first_chunk().unwrap_or(&[0; BLOCK]))
}

/// Where `LENGTH` bits in a row begin, which may go on in the next block. `LENGTH` is from 9 to 16.
#[inline(always)]
fn runs<const LENGTH: usize>(block: u64, next: u64) -> u64 {
    let inside = |bits: u64| [1, 2, 4, LENGTH - 8].into_iter().fold(bits, |run, step| run & run >> step);
    inside(block) | inside(block >> 32 | next << 32) << 32
}
