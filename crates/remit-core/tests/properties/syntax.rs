//! Pointers, templates and periods.

use std::collections::HashMap;

use proptest::prelude::*;
use remit_core::{Period, Pointer, Template};
use remit_json::{Json, Object};
use serde_json::{Value, json};

use crate::seeded;

/// Keys that need escaping, or look as if they had been.
fn keys() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec("[a/~01é]{1,3}", 1..4)
}

fn written(keys: &[String]) -> String {
    keys.iter().map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).collect()
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn a_pointer_reads_back_as_itself(text in "[a/~01*]{0,8}") {
        if let Ok(pointer) = text.parse::<Pointer>() {
            prop_assert_eq!(pointer.to_string().parse(), Ok(pointer));
        }
    }

    #[test]
    fn a_pointer_sets_and_gets_the_place_that_rfc_6901_names(keys in keys()) {
        let text = written(&keys);
        let (pointer, mut object) = (text.parse::<Pointer>().unwrap(), Object::new().with("other", 1));
        pointer.set(&mut object, 7.into());
        let json = object.to_json().unwrap();
        let value = json.node().to_value();
        prop_assert_eq!((value.pointer(&text), &value["other"]), (Some(&json!(7)), &json!(1)));
        prop_assert_eq!(pointer.get(json.node()).map(|node| node.raw()), Some("7"));
    }

    #[test]
    fn wildcards_select_every_value_that_is_not_null(
        rows in prop::collection::vec(prop::collection::btree_map("[a-c]", any::<Option<u8>>(), 0..3), 0..4),
    ) {
        let json = Json::from_serialize(&rows).unwrap();
        let select = |text: &str| -> Value {
            text.parse::<Pointer>().unwrap().select(json.node()).iter().map(|node| node.to_value()).collect()
        };
        let members = || rows.iter().flatten();
        prop_assert_eq!(select("/*/*"), members().filter_map(|(_, value)| *value).collect::<Value>());
        prop_assert_eq!(select("/*/*~"), members().map(|(key, _)| key.as_str()).collect::<Value>());
        prop_assert_eq!(select("/*/a"), rows.iter().filter_map(|row| *row.get("a")?).collect::<Value>());
    }

    #[test]
    fn a_template_splits_what_it_filled(parts in ["[a/#]{0,4}", "[a/#]{0,4}", "[a/#]{0,4}"]) {
        let template: Template = "x:{a}/{b}#{c}.".parse().unwrap();
        let text = template.fill(&parts);
        let found = template.split(&text).unwrap();
        prop_assert_eq!(template.fill(&found), &*text);
        prop_assert_eq!(found == parts, !parts[0].contains('/') && !parts[1].contains('#'));
    }

    #[test]
    fn a_period_is_the_sum_of_its_units(h in 0..87_000_i64, m in 0..200_i64, s in 0..200_i64, ms in 1..2000_i64) {
        let period: Period = format!("{h}h {m}m{s}s {ms}ms").parse().unwrap();
        prop_assert_eq!(period.millis(), ((h * 60 + m) * 60 + s) * 1000 + ms);
        prop_assert_eq!(period.to_string().parse(), Ok(period));
    }
}

#[test]
fn a_period_is_above_zero_bounded_and_has_a_unit() {
    for text in ["", "30", "0s", "-1s", "1s ago", "999us", "90000h", "9999999999999999999h"] {
        assert!(text.parse::<Period>().is_err(), "{text}");
    }
}

/// Tries every pair of parts that are made of a separator and the characters of its escape.
#[test]
fn p3_distinct_parts_give_distinct_ids() {
    for separator in ["/", "::", "2", "%", "\u{2500}"] {
        let template = format!("{{a}}{separator}{{b}}").parse::<Template>().unwrap();
        let pieces = ["", "%", "~", "25", "2F", "00", ":", separator];
        let parts: Vec<_> =
            pieces.iter().flat_map(|first| pieces.map(|last| format!("{first}{last}"))).collect();
        let mut seen = HashMap::new();
        for pair in parts.iter().flat_map(|a| parts.iter().map(move |b| [a.as_str(), b])) {
            let id = template.fill_distinctly(&pair);
            assert_eq!(*seen.entry(id.clone()).or_insert(pair), pair, "`{template}` gives `{id}` for both");
        }
    }
}
