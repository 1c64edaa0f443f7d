//! The text before and after a link: none of it hides the link.
#![no_main]

use remit_fuzz::{halves, laws};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (before, after) = halves(text);
    laws::content(before, after);
});
