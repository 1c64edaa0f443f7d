//! Any answer, as Markdown and as HTML: only vouched addresses are live in either output.
#![no_main]

#[path = "../../crates/remit-scrub/tests/scrub/render/laws.rs"]
pub mod laws;

use remit_scrub::render::Format;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The fuzzer would never guess an address that is vouched.
    let answer =
        text.replace('\u{1}', laws::GUIDE).replace('\u{2}', laws::QUERY).replace('\u{3}', laws::CHART);
    laws::hold(&answer, Format::Markdown);
    laws::hold(&answer, Format::Html);
});
