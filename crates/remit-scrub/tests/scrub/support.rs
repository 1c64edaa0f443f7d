//! Secrets are generated, so that no file holds one.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use remit_json::Draft;
use remit_scrub::{Masking, Scrubber, masks};

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub struct Generator(TestRunner);

impl Generator {
    pub fn new() -> Self {
        Self(TestRunner::deterministic())
    }

    pub fn like(&mut self, pattern: &str) -> String {
        proptest::string::string_regex(pattern).unwrap().new_tree(&mut self.0).unwrap().current()
    }

    pub fn private_key(&mut self) -> String {
        let body = self.like("([A-Za-z0-9+/]{64}\n){6}[A-Za-z0-9]{10}==\n");
        format!("-----BEGIN {0}-----\n{body}-----END {0}-----\n", "RSA PRIVATE KEY")
    }
}

pub fn scrubber() -> Scrubber {
    Scrubber::new(b"key")
}

pub fn holding(secret: &str) -> Scrubber {
    let scrubber = scrubber();
    scrubber.hold(&secret.into());
    scrubber
}

pub fn quoted(text: &str) -> String {
    Draft::from(text.to_owned()).to_string()
}

/// The scrubbed text, with each mask shortened to `<kind>`.
pub fn shown(scrubber: &Scrubber, text: &str, masking: Masking) -> String {
    let mut text = scrubber.text(text, masking).into_owned();
    for mask in Vec::from_iter(masks(&text)).into_iter().rev() {
        let kind = format!("<{}>", text[mask.clone()].split(':').nth(1).unwrap());
        text.replace_range(mask, &kind);
    }
    text
}

/// Checks that only `value` is masked in `context`, where `§` stands for it: as text, and in JSON to two levels.
#[track_caller]
pub fn assert_masked(scrubber: &Scrubber, context: &str, value: &str, kind: &str, masking: Masking) {
    let (mut text, mut expected) = (context.replace('§', value), context.replace('§', &format!("<{kind}>")));
    for _ in 0..3 {
        assert_eq!(shown(scrubber, &text, masking), expected);
        let once = scrubber.text(&text, masking);
        assert_eq!(scrubber.text(&once, masking), once, "a mask was masked again");
        (text, expected) = (quoted(&text), quoted(&expected));
    }
}
