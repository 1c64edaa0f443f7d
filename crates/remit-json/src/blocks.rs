//! Testing 64 bytes at once. Each answer has a bit for each byte, the first byte's lowest.
//!
//! All of this must be inlined into a `fearless_simd::dispatch!`, which picks the processor's instructions.

use fearless_simd::{Simd, prelude::*, u8x64};

pub const BLOCK: usize = 64;

/// The start of the text, or if there is too little, a copy in `spare` with zeros after it.
#[inline(always)]
pub fn padded<'a, const N: usize>(text: &'a [u8], spare: &'a mut [u8; N]) -> &'a [u8; N] {
    if let Some(whole) = text.first_chunk() {
        return whole;
    }
    *spare = [0; N];
    spare.get_mut(..text.len()).into_iter().for_each(|start| start.copy_from_slice(text));
    spare
}

#[inline(always)]
pub fn among<S: Simd, const N: usize>(bytes: u8x64<S>, set: [u8; N]) -> u64 {
    let mut found = fearless_simd::mask8x64::splat(bytes.simd, false);
    for member in set {
        found |= bytes.simd_eq(member);
    }
    found.to_bitmask()
}

#[inline(always)]
pub fn within<S: Simd>(bytes: u8x64<S>, first: u8, last: u8) -> u64 {
    (bytes - first).simd_le(last - first).to_bitmask()
}

/// The number of each bit that is set, from the lowest.
#[inline(always)]
pub fn bits(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}
