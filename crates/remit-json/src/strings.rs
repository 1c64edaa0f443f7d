//! Passing over a string 64 bytes at a time, however many escapes it has.

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};

use crate::blocks::{BLOCK, among, bits, padded, within};

/// How many bytes come before the quote that closes a string. `None` leaves the string to the parser:
/// it is not valid, or has a surrogate.
pub(crate) fn length(text: &[u8]) -> Option<usize> {
    dispatch!(Level::new(), simd => measure(simd, text))
}

#[inline(always)]
fn measure<S: Simd>(simd: S, text: &[u8]) -> Option<usize> {
    let (mut spare, mut is_first_escaped) = ([0; BLOCK], 0);
    for block in (0..text.len()).step_by(BLOCK) {
        let bytes = u8x64::load_array_ref(simd, padded(text.get(block..)?, &mut spare));
        let escaped = escaped(among(bytes, *b"\\"), &mut is_first_escaped);
        let closing = among(bytes, *b"\"") & !escaped;
        let inside = closing.wrapping_sub(1) & !closing;
        let unusual = within(bytes, 0, 0x1f) | escaped & !among(bytes, *b"\"\\/bfnrt");
        if unusual & inside != 0 && !bits(unusual & inside).all(|at| is_character(text, block + at)) {
            return None;
        }
        if closing != 0 {
            return Some(block + closing.trailing_zeros() as usize);
        }
    }
    None
}

/// The bytes that follow an odd number of backslashes. `is_first` is carried from block to block.
///
/// Taking a run of backslashes from its own double, with the odd bits set, borrows through the run. What
/// is left differs from the odd bits at every other backslash, and after the run if it is odd.
#[inline(always)]
fn escaped(backslashes: u64, is_first: &mut u64) -> u64 {
    const ODD: u64 = 0xaaaa_aaaa_aaaa_aaaa;
    let free = backslashes & !*is_first;
    let marked = (free << 1 | ODD).wrapping_sub(free) ^ ODD;
    let escaped = marked ^ (backslashes | *is_first);
    *is_first = (marked & backslashes) >> 63;
    escaped
}

/// Whether there is a `u` and four hex digits that are no surrogate.
fn is_character(text: &[u8], at: usize) -> bool {
    let Some([b'u', digits @ ..]) = text.get(at..at + 5) else { return false };
    digits.iter().all(u8::is_ascii_hexdigit) && !matches!(digits, [b'd' | b'D', b'8'..=b'f', ..])
}
