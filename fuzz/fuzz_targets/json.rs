//! remit-json against serde_json: they accept the same texts and read the same values.
#![no_main]

use remit_json::{Draft, Error, Json, Limits, Node, Type};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let limits = Limits { depth: 100, ..Limits::default() };
    match (Json::parse(input, limits), serde_json::from_slice::<Value>(input)) {
        (Ok(ours), Ok(theirs)) => {
            assert_same(ours.node(), &theirs);
            assert_eq!(ours.raw().as_bytes(), input.trim_ascii());
            for written in [Draft::from(ours.clone()).to_bytes(), ours.node().canonical().to_bytes()] {
                assert!(!written.contains(&b'\n') && !written.contains(&b'\r'));
                assert_eq!(serde_json::from_slice::<Value>(&written).unwrap(), theirs);
            }
        }
        // Remit keeps a number's digits, so it has no range to exceed.
        (Ok(_), Err(error)) => assert!(error.to_string().starts_with("number out of range"), "{error}"),
        (Err(error), Ok(_)) => {
            assert!(matches!(error, Error::DuplicateKey(_) | Error::TooDeep(_)), "{error}")
        }
        (Err(_), Err(_)) => {}
    }
});

/// A duplicate key that got through would show as a difference in the number of members.
fn assert_same(ours: Node<'_>, theirs: &Value) {
    match theirs {
        Value::Object(members) => {
            assert!(ours.is(Type::Object) && ours.entries().count() == members.len());
            members.iter().for_each(|(key, value)| assert_same(ours.get(key).unwrap(), value));
        }
        Value::Array(items) => {
            assert!(ours.is(Type::Array) && ours.items().count() == items.len());
            ours.items().zip(items).for_each(|(ours, theirs)| assert_same(ours, theirs));
        }
        Value::Number(number) => assert_eq!(ours.to_value().as_f64(), number.as_f64()),
        Value::Null | Value::Bool(_) | Value::String(_) => assert_eq!(&ours.to_value(), theirs),
    }
}
