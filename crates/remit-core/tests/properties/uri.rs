//! Matching a resource's URI: no value leaves its hole, however often the upstream decodes it.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use proptest::prelude::*;
use remit_core::{Contract, Declared, Rules, Surface, Tier, Tool};

use crate::seeded;

fn files() -> Tool {
    let mut declared = Declared::default();
    let contract = Contract { tier: Some(Tier::Read), ..Contract::default() };
    let contracts = &mut declared.upstreams.entry("app".into()).or_default().contracts;
    contracts.insert((Surface::Resource, "x:{owner}/{+path}".into()), contract);
    Rules::new(declared, "").unwrap().resources().unwrap().remove(0)
}

fn owner_and_path(tool: &Tool, uri: &str) -> Option<[String; 2]> {
    let values = tool.match_uri(uri)?;
    Some(["owner", "path"].map(|hole| values.node().get_str(hole).unwrap().into_owned()))
}

#[test]
fn p7_a_uri_that_matches_has_one_reading() {
    let (tool, matched) = (files(), std::cell::Cell::new(0));
    let piece = "([a./\\\\]|%(2[05eEfF]|5c|0a|\\+6|C3%A9)?|a|b){1,3}";
    proptest!(seeded(2000), |(owner in piece, path in piece)| {
        let written = format!("{owner}/{path}");
        if let Some(parts) = owner_and_path(&tool, &format!("x:{written}")) {
            matched.set(matched.get() + 1);
            let found = parts.join("/");
            prop_assert_eq!(&found, &percent_decode_str(&written).decode_utf8().unwrap());
            prop_assert!(!found.contains(['%', '\\', '\n']), "{}", found);
            prop_assert!(found.split('/').all(|segment| !matches!(segment, "." | "..")), "{}", found);
            prop_assert_eq!(found.matches('/').count(), written.matches('/').count());
        }
    });
    assert!(matched.get() > 100, "too few matched to show anything");
}

#[test]
fn names_with_spaces_and_accents_match() {
    let tool = files();
    proptest!(seeded(300), |(names in ["[aé @]{1,4}", "[aé @]{1,4}", "[aé @]{1,4}"])| {
        let [owner, folder, file] = names.each_ref().map(|name| utf8_percent_encode(name, NON_ALPHANUMERIC));
        let found = owner_and_path(&tool, &format!("x:{owner}/{folder}/{file}"));
        prop_assert_eq!(found, Some([names[0].clone(), names[1..].join("/")]));
    });
}
