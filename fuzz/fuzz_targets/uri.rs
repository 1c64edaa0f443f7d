//! Matching a resource's URI: no value leaves its hole, however often the upstream decodes it.
#![no_main]

use std::sync::LazyLock;

use remit_core::{Contract, Declared, Rules, Surface, Tier, Tool};

static FILES: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let mut declared = Declared::default();
    let contract = Contract { tier: Some(Tier::Read), ..Contract::default() };
    let contracts = &mut declared.upstreams.entry("app".into()).or_default().contracts;
    contracts.insert((Surface::Resource, "x:{owner}/{+path}".into()), contract);
    Rules::new(declared, "").and_then(|rules| rules.resources()).expect("the contract is valid")
});

libfuzzer_sys::fuzz_target!(|rest: &str| {
    let Some(values) = FILES[0].match_uri(&format!("x:{rest}")) else { return };
    let [owner, path] = ["owner", "path"].map(|hole| values.node().get_str(hole).expect("a value"));
    assert!(!owner.is_empty() && !owner.contains(['/', '?', '#']));
    let decoded = format!("{owner}/{path}");
    assert!(!decoded.contains(|c: char| c == '%' || c == '\\' || c.is_control()));
    assert!(decoded.split('/').all(|segment| segment != "." && segment != ".."));
    assert_eq!(decoded.matches('/').count(), rest.matches('/').count());
});
