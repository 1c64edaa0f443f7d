//! A grant's pattern and a value: it fits what a plain reading of it says.
#![no_main]

use remit_fuzz::{halves, laws};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (pattern, value) = halves(text);
    laws::pattern(pattern, value);
});
