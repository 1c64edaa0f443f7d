#![cfg(test)]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use remit_json::{Draft, Error, Json, Limits, Object};
use serde_json::Value;

fn parse(text: &str) -> Result<Json, Error> {
    Json::parse(text, Limits::default())
}

#[test]
fn numbers_keep_their_digits() {
    let text = "[9007199254740993,1.10,1e400,-0,123456789012345678901234567890]";
    let json = parse(text).unwrap();
    assert_eq!(Draft::from(json.clone()).to_string(), text);
    assert_eq!(json.node().canonical().to_string(), text);
    assert_eq!(json.node().to_value()[2], f64::MAX);
}

#[test]
fn duplicate_keys_are_refused_however_they_are_spelt() {
    let many: String = (0..40).map(|n| format!(r#""k{n}":0,"#)).collect();
    for text in [
        r#"{"a":1,"a":2}"#,
        r#"{"a":1,"\u0061":2}"#,
        r#"[{"x":{"a":{},"b":[1],"a":2}}]"#,
        &format!(r#"{{{many}"k7":1}}"#),
    ] {
        assert!(matches!(parse(text), Err(Error::DuplicateKey(_))), "{text}");
    }
    assert!(parse(&format!(r#"{{{many}"a":{{"a":1}},"b":{{"a":1}},"":2}}"#)).is_ok());
}

#[test]
fn each_limit_is_exact_and_named() {
    let limits = Limits { bytes: 20, depth: 3, nodes: 5 };
    assert!(Json::parse("[[[1,2]]]", limits).is_ok());
    assert_eq!(Json::parse("[[[[]]]]", limits).unwrap_err(), Error::TooDeep(3));
    assert_eq!(Json::parse("[1,2,3,4,5]", limits).unwrap_err(), Error::TooManyNodes(5));
    assert_eq!(Json::parse(format!("{:21}", 1), limits).unwrap_err(), Error::TooLarge(20));
    assert_eq!(parse(&"[".repeat(1 << 20)).unwrap_err(), Error::TooDeep(128));
}

#[test]
fn what_is_not_json_is_refused() {
    for text in ["", "NaN", "[Infinity]", "{\"a\":1,}", "[1] 2", "01", "\"\n\"", r#""\ud800""#, "\u{feff}1"] {
        assert!(matches!(parse(text), Err(Error::Syntax { .. })), "{text:?}");
    }
    assert_eq!(Json::parse(*b"\"\xff\"", Limits::default()).unwrap_err(), Error::NotUtf8(1));
}

#[test]
fn a_draft_is_one_line() {
    let json = parse("{\r\n \"a\": \"x\\ny\"\n}").unwrap();
    let line = Object::new().with("kept", json).with("new", "p\nq").to_string();
    assert_eq!(line, r#"{"kept":{   "a": "x\ny" },"new":"p\nq"}"#);
}

#[test]
fn the_canonical_form_ignores_order_spacing_and_escapes() {
    let canonical = |text| parse(text).unwrap().node().canonical().to_string();
    assert_eq!(canonical(r#"{ "b": "\u00e9", "a": [ 1 ] }"#), r#"{"a":[1],"b":"é"}"#);
}

#[test]
fn text_goes_around_a_string_as_it_was_spelt_and_around_nothing_else() {
    let around = |draft: Draft| draft.between("<\"\n".into(), "\\>".into()).to_string();
    assert_eq!(around(parse(r#" "\u00e9\/\\" "#).unwrap().into()), r#""<\"\n\u00e9\/\\\\>""#);
    for text in ["1.10", "null", "true", r#"["a"]"#, r#"{"a":"b"}"#] {
        assert_eq!(around(parse(text).unwrap().into()), text);
    }
    assert_eq!(around(Draft::Int(1)), "1");
    assert_eq!(around(Object::new().with("a", "b").into()), r#"{"a":"b"}"#);
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        "(?s).{0,12}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 48, 20, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::btree_map("[a\"\\\\é]{0,3}", inner, 0..20).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn reads_and_writes_what_serde_json_does(value in values()) {
        let json = parse(&format!("{value:#}")).unwrap();
        prop_assert_eq!(&json.node().to_value(), &value);
        for draft in [json.node().canonical(), json.into()] {
            prop_assert_eq!(&serde_json::from_slice::<Value>(&draft.to_bytes()).unwrap(), &value);
        }
    }

    #[test]
    fn text_around_a_string_reads_back_as_one_string(
        [a, b, text, c, d] in prop::array::uniform5(r#"(?s)(["\\\n]|.){0,4}"#),
        kept: bool,
    ) {
        let whole = format!("{a}{b}{text}{c}{d}");
        let inner = if kept { Json::from_serialize(&text).unwrap().into() } else { Draft::from(text) };
        let draft = inner.between(b, c).between(a, d);
        prop_assert_eq!(draft.as_str().unwrap(), whole.as_str());
        prop_assert_eq!(serde_json::from_slice::<String>(&draft.to_bytes()).unwrap(), whole);
    }

    #[test]
    fn accepts_no_damaged_text_that_serde_json_refuses(value in values(), at: prop::sample::Index, byte: u8) {
        let mut bytes = value.to_string().into_bytes();
        *at.get_mut(&mut bytes) = byte;
        if Json::parse(bytes.clone(), Limits::default()).is_ok() {
            prop_assert!(serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok());
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..ProptestConfig::default() })]

    /// Strings are read 64 bytes at a time, so escapes must fall on every side of an edge.
    #[test]
    fn a_long_string_ends_and_fails_where_serde_says(
        lead in r#"(\\\\|\\"|\\n|é|x){25,70}"#,
        rest in r#"(\\|\\\\|\\"|\\/|\\u00e9|\\u0g|\\ud83d|\\uDE00|\\ud83d\\ude00|","|\n|u){0,4}"#,
    ) {
        let text = format!(r#"["{lead}{rest}", 1]"#);
        prop_assert_eq!(parse(&text).ok().map(|json| json.node().to_value()), serde_json::from_str::<Value>(&text).ok());
    }
}

#[test]
fn a_mistake_after_a_string_is_placed_in_the_whole_message() {
    assert!(matches!(parse(r#"["a\n", "b" x]"#), Err(Error::Syntax { at: 12, .. })));
}
