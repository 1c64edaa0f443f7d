//! A sketch of the numbers in a text. Most ids have some, so it spares reading most results to look for one.

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};
use remit_json::blocks::{BLOCK, bits, padded, within};

const WIDTH: usize = 3;
/// With more, the sketch would rule out too little to be worth finishing.
const MOST_NOTED: usize = 2000;

/// A bit for each number from 000 to 999, set if those digits stand in a row.
pub(super) struct Digits([u64; 16]);

impl Digits {
    /// It may have bits that the text does not, and lacks none.
    pub fn of(text: &[u8]) -> Self {
        dispatch!(Level::new(), simd => sketch(simd, text)).unwrap_or(Self([u64::MAX; 16]))
    }

    /// It may lack bits that the value has, and has no others.
    pub fn of_value(value: &[u8]) -> Self {
        dispatch!(Level::new(), simd => sketch(simd, value)).unwrap_or(Self([0; 16]))
    }

    pub fn may_hold(&self, value: &Self) -> bool {
        self.0.iter().zip(value.0).all(|(own, wanted)| own & wanted == wanted)
    }
}

#[inline(always)]
fn sketch<S: Simd>(simd: S, text: &[u8]) -> Option<Digits> {
    let (mut sketch, mut room, mut spare) = (Digits([0; 16]), MOST_NOTED, [0; BLOCK]);
    // The blocks overlap, so that each row of digits is whole in one.
    for start in (0..text.len()).step_by(BLOCK + 1 - WIDTH) {
        let block = padded(text.get(start..)?, &mut spare);
        let digits = within(u8x64::load_array_ref(simd, block), b'0', b'9');
        for at in bits(digits & digits >> 1 & digits >> 2) {
            let number =
                block.get(at..at + WIDTH)?.iter().fold(0, |sum, digit| 10 * sum + usize::from(digit - b'0'));
            *sketch.0.get_mut(number / 64)? |= 1 << (number % 64);
            room = room.checked_sub(1)?;
        }
    }
    Some(sketch)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_found_wherever_it_stands_and_another_is_ruled_out() {
        for indent in 0..3 * BLOCK {
            let text = Digits::of(format!("{:indent$}A-40719, 12 of 999", "").as_bytes());
            let may_hold = |value: &str| text.may_hold(&Digits::of_value(value.as_bytes()));
            assert!(
                ["A-40719", "407", "719", "12", "999", "no digits"].into_iter().all(may_hold),
                "{indent}"
            );
            assert!(!["A-40718", "191", "000"].into_iter().any(may_hold), "{indent}");
        }
    }

    #[test]
    fn too_many_digits_rule_out_nothing() {
        let long = "7".repeat(2 * MOST_NOTED) + "123";
        assert!(Digits::of(long.as_bytes()).may_hold(&Digits::of_value(b"123")));
        assert!(Digits::of(b"777").may_hold(&Digits::of_value(long.as_bytes())));
    }
}
