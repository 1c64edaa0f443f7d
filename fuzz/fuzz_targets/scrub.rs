//! Any text: masking keeps JSON valid and hides a held secret, and what is restored is the original.
#![no_main]

use remit_json::{Draft, Limits};
use remit_scrub::{Masking, Scrubber};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let scrubber = Scrubber::new(b"key");
    scrubber.hold(&"correct horse".into());
    let json = Draft::from(text.to_owned()).to_string();
    let masked = scrubber.text(&json, Masking::ALL);
    assert!(remit_json::Json::parse(&*masked, Limits::OWN).is_ok() && !masked.contains("correct horse"));
    if let Ok(restored) = scrubber.restore(&scrubber.text(text, Masking::RESULTS), text) {
        assert!(restored == text || remit_scrub::masks(text).next().is_some());
    }
});
