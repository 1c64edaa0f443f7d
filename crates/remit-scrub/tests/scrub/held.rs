use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use remit_scrub::{Masking, masks};

use crate::support::{Generator, assert_masked, holding, quoted, scrubber, seeded, shown};

const SECRET: &str = "[a-z]{4}[!-~ é]{6,40}[A-Z]";

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p8_a_held_secret_is_masked_wherever_it_lies(secret in SECRET, before in "[a-z ]{0,20}") {
        assert_masked(&holding(&secret), &format!("{before}§ and\n§."), &secret, "secret", Masking::SECRETS);
    }

    #[test]
    fn p8_a_held_secret_is_masked_in_hex_and_in_escapes(secret in SECRET) {
        let percent = utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string();
        let twice = utf8_percent_encode(&percent, NON_ALPHANUMERIC).to_string();
        let unicode = String::from_iter(secret.encode_utf16().map(|unit| format!("\\u{unit:04x}")));
        let coloured = format!("{}\x1b[01;31m\x1b[K{}", &secret[..2], &secret[2..]);
        for form in [hex::encode(&secret), hex::encode_upper(&secret), percent, twice, unicode, coloured] {
            assert_masked(&holding(&secret), "got § back", &form, "secret", Masking::SECRETS);
        }
    }

    #[test]
    fn p8_a_held_secret_is_masked_in_base64(secret in SECRET, before in "[ -~]{0,5}", after in "[ -~]{0,5}") {
        for alphabet in [STANDARD, URL_SAFE] {
            let encoded = alphabet.encode(format!("{before}{secret}{after}"));
            let left = shown(&holding(&secret), &encoded, Masking::SECRETS).replace("<secret>", "");
            prop_assert!(left.trim_end_matches('=').len() <= (before.len() + after.len()) * 4 / 3 + 3, "{left}");
        }
    }

    #[test]
    fn p8_a_held_secret_is_masked_in_wrapped_base64(secret in "[!-~]{24,90}", before in "[a-z]{0,60}") {
        let encoded = STANDARD.encode(format!("{before}{secret}"));
        let wrapped = String::from_utf8(Vec::from_iter(encoded.as_bytes().chunks(76)).join(&b'\n')).unwrap();
        for text in [quoted(&wrapped), wrapped] {
            let left = shown(&holding(&secret), &text, Masking::SECRETS).replace("<secret>", "");
            prop_assert!(left.len() <= before.len() * 4 / 3 + 12, "{left}");
        }
    }

    #[test]
    fn p8_a_stream_gives_what_the_whole_would(size in 1_usize..90) {
        let mut generator = Generator::new();
        let (key, token) = (generator.private_key(), generator.like("npm_[A-Za-z0-9]{36}"));
        let (scrubber, long) = (holding("first line\nsecond line"), generator.like("[a-z]{80}"));
        scrubber.hold(&long.clone().into());
        let encoded = STANDARD.encode(long);
        let text = format!("é {token}\n{key}a first line\nsecond line b\n{}\n{}\nend", &encoded[..76], &encoded[76..]);
        let mut stream = scrubber.stream(Masking::ALL);
        let mut out = Vec::from_iter(text.as_bytes().chunks(size).flat_map(|piece| stream.push(piece)));
        prop_assert_eq!(stream.finish(), b"end");
        out.extend(b"end");
        let out = String::from_utf8(out).unwrap();
        prop_assert_eq!(masks(&out).count(), 10, "{}", out);
        prop_assert_eq!(out, scrubber.text(&text, Masking::ALL));
    }
}

#[test]
fn a_stream_with_no_line_breaks_flows_and_cuts_no_secret() {
    for gap in [1, 997] {
        let text = format!("correct horse{}", " ".repeat(gap)).repeat(400_000 / (13 + gap));
        let mut stream = holding("correct horse").stream(Masking::SECRETS);
        let mut out = Vec::from_iter(text.as_bytes().chunks(4099).flat_map(|piece| stream.push(piece)));
        assert!(out.len() > 200_000);
        out.extend(stream.finish());
        assert_eq!(masks(str::from_utf8(&out).unwrap()).count(), 400_000 / (13 + gap));
    }
}

#[test]
fn thousands_are_held_through_any_clone_and_lapse() {
    let (scrubber, mut generator) = (scrubber(), Generator::new());
    let start = generator.like("[a-z]{40}");
    let tokens = Vec::from_iter((0..3000).map(|nth| format!("{start}{:020}", nth * 7919)));
    for (nth, token) in tokens.iter().enumerate() {
        scrubber.clone().hold_for(&token.as_str().into(), Duration::from_secs(nth as u64 % 2 * 3600));
    }
    scrubber.hold_for(&tokens[1].as_str().into(), Duration::ZERO);
    for (nth, token) in tokens.iter().enumerate() {
        assert_eq!(scrubber.find(token, Masking::SECRETS).len(), nth % 2);
    }
}

#[test]
fn equal_values_have_equal_masks_under_one_key() {
    let scrubber = holding("correct horse");
    scrubber.hold(&"battery staple".into());
    let mask = |text| scrubber.text(text, Masking::ALL);
    assert_eq!(mask("correct horse"), mask("correct%20horse"));
    assert_eq!(mask("4111 1111 1111 1111"), mask("4111111111111111"));
    assert_ne!(mask("correct horse"), mask("battery staple"));
    assert_ne!(mask("correct horse"), scrubber.with_key(b"other").text("correct horse", Masking::ALL));
}
