use proptest::prelude::*;
use remit_json::{Json, Limits};
use remit_scrub::Masking;

use crate::support::{holding, quoted, scrubber, seeded, shown};

fn parsed(text: &str) -> Json {
    Json::parse(text, Limits::default()).unwrap()
}

#[test]
fn untouched_values_keep_their_bytes_and_a_masked_number_becomes_a_string() {
    let with = |card: &str, note: &str| {
        format!(
            "{{\"a\": 1.10, \"n\":\n {card}, \"b\":[9007199254740993,{card}], \"c\":\"\\u0061\\/ {note}\"}}"
        )
    };
    let (mut text, mut expected) =
        (with("4111111111111111", "correct horse"), with("\"<card>\"", "<secret>"));
    for _ in 0..3 {
        assert_eq!(shown(&holding("correct horse"), &text, Masking::RESULTS), expected);
        (text, expected) = (quoted(&text), quoted(&expected));
    }
    assert!(scrubber().json(&parsed(&with("1", "")), Masking::ALL).unwrap().is_none());
}

#[test]
fn json_that_masking_would_break_is_an_error() {
    assert!(holding(r#"{"key":"value"}"#).json(&parsed(r#"[{"key":"value"}]"#), Masking::SECRETS).is_err());
}

const PIECES: &str = concat!(
    r#"(correct horse|4111111111111111|078-05-1120|a@b\.org|DB_PASSWORD=|password"?: ?|Cookie: a=|Bearer |x://u:|@|"#,
    r#"Ab1Cd2Ef3Gh4|\+4420794|%2[025]|%5C|%C3|\\|\\u00|"|'|\n|\x1b\[0m|é|n|u|/|,|:| |\[|-----END PRIVATE KEY-----){0,14}"#
);

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..seeded() })]

    #[test]
    fn json_stays_valid_and_keeps_its_members(one in PIECES, two in PIECES) {
        let json = parsed(&format!(r#"{{"a":{},"password":{},"n":4111111111111111}}"#, quoted(&one), quoted(&two)));
        let masked = holding("correct horse").json(&json, Masking::ALL).unwrap().unwrap();
        prop_assert_eq!(Vec::from_iter(masked.node().entries().map(|(key, _)| key)), ["a", "password", "n"]);
        prop_assert!(!masked.raw().contains("correct horse"));
    }

    #[test]
    fn masked_text_is_restored_exactly(text in PIECES) {
        let scrubber = holding("correct horse");
        let masked = scrubber.text(&text, Masking::RESULTS);
        prop_assert_eq!(scrubber.restore(&masked, &text).unwrap(), text.as_str());
    }
}
