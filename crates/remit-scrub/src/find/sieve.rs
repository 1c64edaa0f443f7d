//! Where any of many words may begin, 64 places at a time.
//!
//! The words are shared out among eight groups, one to each bit of a byte. A table for each half of each
//! of their first four bytes says which groups allow it, and a place passes if some group is allowed by all.

use fearless_simd::{Simd, prelude::*, u8x16, u8x64};

pub(super) const DEPTH: usize = 4;

/// For each byte of a word, the tables of its low and its high half.
pub(super) struct Sieve([[[u8; 16]; 2]; DEPTH]);

/// The same for one group, with a bit for each value that it allows.
#[derive(Clone, Copy, Default)]
struct Group([[u16; 2]; DEPTH]);

impl Group {
    fn with(mut self, word: &str) -> Self {
        let mut bytes = word.bytes();
        for [low, high] in &mut self.0 {
            let byte = bytes.next();
            *low |= byte.map_or(u16::MAX, |byte| 1 << (byte & 15));
            *high |= byte.map_or(u16::MAX, |byte| 1 << (byte >> 4));
        }
        self
    }

    /// In proportion to how much ordinary text it lets through, which is mostly small letters.
    fn leak(self) -> u64 {
        const SMALL_LETTERS: u16 = 0b1100_0000;
        let share = |[low, high]: [u16; 2]| {
            u64::from(low.count_ones() * (high.count_ones() + 7 * (high & SMALL_LETTERS).count_ones()))
        };
        self.0.map(share).iter().product()
    }
}

impl Sieve {
    pub fn of(words: impl Iterator<Item = &'static str>) -> Self {
        let mut groups = [Group::default(); 8];
        for word in words {
            if let Some(best) = groups.iter_mut().min_by_key(|group| group.with(word).leak() - group.leak()) {
                *best = best.with(word);
            }
        }
        let mut tables = [[[0; 16]; 2]; DEPTH];
        for (bit, group) in groups.iter().enumerate() {
            for (table, allowed) in tables.as_flattened_mut().iter_mut().zip(group.0.as_flattened()) {
                table
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(entry, half)| *entry |= ((allowed >> half & 1) as u8) << bit);
            }
        }
        Self(tables)
    }

    /// `ahead` has a block of text, and the same from one, two and three bytes further on.
    #[inline(always)]
    pub fn passes<S: Simd>(&self, simd: S, ahead: &[u8x64<S>; DEPTH]) -> u64 {
        let mut groups = u8x64::splat(simd, u8::MAX);
        for ([low, high], bytes) in self.0.iter().zip(ahead) {
            groups &= look_up(simd, low, *bytes & 15) & look_up(simd, high, *bytes >> 4);
        }
        groups.simd_ne(0).to_bitmask()
    }
}

/// Some ASCII bytes. For each low half, a bit for each high half.
pub(super) struct Set([u8; 16]);

impl Set {
    pub fn of(belongs: impl Fn(u8) -> bool) -> Self {
        let highs =
            |low: usize| (0..8).fold(0, |all, high| all | u8::from(belongs(high << 4 | low as u8)) << high);
        Self(std::array::from_fn(highs))
    }

    #[inline(always)]
    pub fn has<S: Simd>(&self, simd: S, bytes: u8x64<S>) -> u64 {
        const BITS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];
        (look_up(simd, &self.0, bytes & 15) & look_up(simd, &BITS, bytes >> 4)).simd_ne(0).to_bitmask()
    }
}

#[inline(always)]
fn look_up<S: Simd>(simd: S, table: &[u8; 16], halves: u8x64<S>) -> u8x64<S> {
    u8x64::block_splat(u8x16::load_array_ref(simd, table)).swizzle_dyn_within_blocks(halves)
}
