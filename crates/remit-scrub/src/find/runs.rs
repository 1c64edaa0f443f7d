//! Finds where long runs begin, many bytes at a time and without a branch for each.
//!
//! The compiler turns the tests of a byte into vector instructions, so long as they use `|` and not `||`.

/// A window of 64 bytes answers for this many. It also needs the byte before them, and 15 after.
const STEP: usize = 48;

/// Calls `visit` with each position whose byte `leads` while the one before does not, and at which at
/// least `LENGTH` bytes in a row belong. `LENGTH` is from 9 to 16.
pub(super) fn starts<const LENGTH: usize>(
    text: &[u8],
    leads: impl Fn(u8) -> bool,
    belongs: impl Fn(u8) -> bool,
    mut visit: impl FnMut(usize),
) {
    let mut padded = [0; 64];
    for first in (0..text.len()).step_by(STEP) {
        let window = match text.get(first.wrapping_sub(1)..).and_then(<[u8]>::first_chunk) {
            Some(window) => window,
            None => {
                let (from, to) = (first.saturating_sub(1), usize::from(first == 0));
                padded.fill(0);
                padded.iter_mut().skip(to).zip(text.iter().skip(from)).for_each(|(to, from)| *to = *from);
                &padded
            }
        };
        if !window.iter().fold(false, |any, byte| any | leads(*byte)) {
            continue;
        }
        let long = [1, 2, 4, LENGTH - 8].iter().fold(bits(window, &belongs), |run, step| run & run >> step);
        if long == 0 {
            continue;
        }
        let leading = bits(window, &leads);
        let mut wanted = (long & leading & !(leading << 1)) >> 1 & ((1 << STEP) - 1);
        while wanted != 0 {
            visit(first + wanted.trailing_zeros() as usize);
            wanted &= wanted - 1;
        }
    }
}

#[inline(always)]
fn bits(block: &[u8; 64], test: impl Fn(u8) -> bool) -> u64 {
    let mut flags = [0_u8; 64];
    flags.iter_mut().zip(block).for_each(|(flag, byte)| *flag = test(*byte).into());
    // The product gathers the lowest bit of each of eight bytes into the highest byte.
    let packed = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().enumerate().fold(0, |all, (nth, eight)| all | packed(eight) << (8 * nth))
}

#[inline(always)]
pub(super) fn within(byte: u8, first: u8, last: u8) -> bool {
    byte.wrapping_sub(first) <= last - first
}
