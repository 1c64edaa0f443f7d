//! Every kind: a normal form is its own normal form, and compares equal to what it came from.
#![no_main]

use std::cmp::Ordering;

use remit_core::Kind::{Account, Boolean, Date, Email, Id, Integer, Name, Number, Path, Text, Url};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for kind in [Text, Id, Name, Email, Url, Path, Account, Integer, Number, Date, Boolean] {
        let Ok(normal) = kind.normalize(text) else { continue };
        // Writing out an exponent or an escape can take a normal form past a limit. That only refuses.
        let Ok(again) = kind.normalize(&normal) else { continue };
        assert_eq!(again, normal, "{kind:?}");
        assert_eq!(kind.compare(text, &normal), kind.is_ordered().then_some(Ordering::Equal), "{kind:?}");
    }
});
