//! The short cuts around Cedar give the answers that asking it each time would.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;
use remit_core::{Declared, Definition, Principal, Rules, Subject, Surface, Tool, UpstreamTerms};
use serde_json::{Value, from_value, json};

use crate::filter::filtered;
use crate::rig::json;
use crate::{Tally, seeded};

const CONDITIONS: [&str; 23] = [
    "resource.owner == principal.id",
    "resource.owner == principal.tenant",
    "resource.owner == resource.id",
    r#"resource.owner == "b\"\u{e9}""#,
    r#"["x1", "x2"].contains(resource.owner)"#,
    "principal.teams.contains(resource.owner)",
    "resource.readers.contains(principal.id)",
    "resource.readers.contains(resource.owner)",
    "resource.readers.containsAny(principal.teams)",
    "resource.readers == [resource.id]",
    "resource.readers.isEmpty()",
    r#"resource.owner like "x*""#,
    r#"(resource.owner like "*1") != (resource.owner like "y*")"#,
    r#"resource.id like "b*\u{e9}" || resource.id like "\*" || resource.id like "z""#,
    r#"resource has note && resource.note like "*2" && resource.note != resource.owner"#,
    r#"(if resource.level > 0 then resource.id else resource.owner) like "*1""#,
    r#"{ it: resource }.it.owner like "y*""#,
    r#"resource == doc::"x1""#,
    r#"doc::"x2" has owner"#,
    r#"resource is doc in doc::"y1""#,
    "resource is doc && resource.level == 1",
    r#"resource has note && resource.note != "x1""#,
    "resource.level + 9223372036854775806 > 0",
];

/// Ada, and these tools, each of which lists `doc` records.
fn ada_under(policy: &str, tools: &[&str]) -> (Subject, Vec<Arc<Tool>>) {
    let attributes = json!({
        "owner": { "type": "string" }, "readers": { "type": "set" }, "level": { "type": "integer" },
        "note": { "type": "string", "optional": true },
    });
    let contract = json!({ "tier": 0, "result": { "records": "/docs/*", "resource": "doc" } });
    let contracts =
        tools.iter().map(|name| ((Surface::Tool, (*name).into()), from_value(contract.clone()).unwrap()));
    let mut declared = Declared::default();
    declared.principal.attributes = from_value(json!({ "teams": { "type": "set" } })).unwrap();
    declared
        .resources
        .insert("doc".into(), from_value(json!({ "id": "/id", "attributes": attributes })).unwrap());
    declared
        .upstreams
        .insert("app".into(), UpstreamTerms { contracts: contracts.collect(), ..Default::default() });
    let rules = Arc::new(Rules::new(declared, policy).unwrap());
    let bind = |name| {
        let definition = Definition::new(Surface::Tool, json(&json!({ "name": name }))).unwrap();
        Arc::new(rules.bind("app", &definition).unwrap().unwrap())
    };
    let tools = tools.iter().map(bind).collect();
    let ada = Principal::authenticated("ada".into(), "acme".into(), json(&json!({ "teams": ["red", "y2"] })));
    (Subject::new(rules, ada).unwrap(), tools)
}

fn doc() -> impl Strategy<Value = Value> {
    let name = || select(vec!["ada", "acme", "red", "x1", "x2", "y1", "y2", "z", "b\"é"]);
    (name(), name(), prop::collection::vec(name(), 0..3), 0..3, prop::option::of(name())).prop_map(
        |(id, owner, readers, level, note)| {
            json!({ "id": id, "owner": owner, "readers": readers, "level": level, "note": note })
        },
    )
}

#[test]
fn p3_a_record_fares_the_same_among_others_as_alone() {
    let tally = Tally::default();
    for first in CONDITIONS {
        proptest!(seeded(2), |(second in select(&CONDITIONS[..]), docs in prop::collection::vec(doc(), 40))| {
            let read = r#"(principal, action == Remit::Action::"read", resource is doc)"#;
            for more in [String::new(), format!("forbid {read} when {{ {second} }};")] {
                let call = r#"permit (principal, action == Action::"list", resource);"#;
                let (subject, tools) = ada_under(&format!("{call} permit {read} when {{ {first} }}; {more}"), &["list"]);
                let left = |docs: &[Value]| {
                    from_value::<Vec<Value>>(filtered(&subject, &tools[0], &json!({ "docs": docs }))["docs"].take()).unwrap()
                };
                let alone = Vec::from_iter(docs.chunks(1).flat_map(left));
                tally.count_if(!alone.is_empty() && alone.len() < docs.len(), "partly readable");
                prop_assert_eq!(left(&docs), alone, "{} {}", first, more);
            }
        });
    }
    tally.reached(&[("partly readable", 40)]);
}

#[test]
fn each_of_many_tools_has_its_own_verdict_each_time() {
    let policy = r#"
        permit (principal, action, resource) when { principal.tenant == "acme" };
        forbid (principal, action, resource) when { action == Action::"t1" };
        forbid (principal, action in [Action::"t2", Action::"t2", Action::"t49"], resource);
        forbid (principal, action == Action::"t3", resource) unless { principal.teams.contains("red") };
    "#;
    let names = Vec::from_iter((0..50).map(|number| format!("t{number}")));
    let (subject, tools) = ada_under(policy, &Vec::from_iter(names.iter().map(String::as_str)));
    for _ in 0..2 {
        let hidden = tools.iter().filter(|tool| !subject.sees(tool)).map(|tool| tool.name());
        assert_eq!(Vec::from_iter(hidden), ["t1", "t2", "t49"]);
    }
}
