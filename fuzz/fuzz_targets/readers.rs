//! An audience entry, a reader in a record or a member: none admits more than it says.
#![no_main]

use remit_fuzz::laws;

libfuzzer_sys::fuzz_target!(|text: &str| {
    laws::audience(text);
    laws::member(text);
});
