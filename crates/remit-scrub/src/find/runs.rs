//! Finds where long runs begin, 64 bytes at a time and without a branch for each byte.

/// Calls `visit` with each position whose byte `leads` while the one before does not, and at which at
/// least `LENGTH` bytes in a row belong. `LENGTH` is from 9 to 16.
///
/// The compiler turns the two tests into vector instructions, so long as they use `|` and not `||`.
pub(super) fn starts<const LENGTH: usize>(
    text: &[u8],
    leads: impl Fn(u8) -> bool,
    belongs: impl Fn(u8) -> bool,
    mut visit: impl FnMut(usize),
) {
    let (blocks, rest) = text.as_chunks::<64>();
    let mut last = [0; 64];
    last.iter_mut().zip(rest).for_each(|(to, from)| *to = *from);
    let (mut firsts, mut members, mut carry) = (0_u64, 0_u64, 0);
    // A run may go on into the next block, so each block is visited one turn late.
    for (nth, block) in blocks.iter().chain([&last, &[0; 64]]).enumerate() {
        let (next_leads, next_members) = (bits(block, &leads), bits(block, &belongs));
        let mut long = u128::from(members) | u128::from(next_members) << 64;
        for step in [1, 2, 4, LENGTH - 8] {
            long &= long >> step;
        }
        let mut wanted = firsts & long as u64;
        while wanted != 0 {
            visit((nth - 1) * 64 + wanted.trailing_zeros() as usize);
            wanted &= wanted - 1;
        }
        (firsts, members, carry) = (next_leads & !(next_leads << 1 | carry), next_members, next_leads >> 63);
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
