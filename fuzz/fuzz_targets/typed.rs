//! A request and a value: typed text names only what stands in it.
#![no_main]

use remit_fuzz::{halves, laws};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (request, value) = halves(text);
    laws::typed(request, value);
});
