//! The result filter, against the same rules written out by hand.

use std::sync::Arc;

use proptest::prelude::*;
use remit_core::{
    Call, Decision, Declared, Definition, Facts, Principal, Rules, Situation, Subject, Surface, TaskState,
    Tool, UpstreamTerms, decide,
};
use remit_json::Json;
use serde_json::{Value, from_value, json};

use crate::seeded;

const POLICY: &str = r#"
permit (principal, action, resource);
forbid (principal, action == Remit::Action::"read", resource) when { resource.sealed };
"#;

fn json(value: &Value) -> Json {
    Json::from_serialize(value).unwrap()
}

fn lister() -> (Subject, Arc<Tool>) {
    let doc = json!({ "id": "/id", "tenant": "/tenant", "attributes": { "sealed": { "type": "boolean" } } });
    let result = json!({
        "records": "/docs/*", "resource": "doc", "keep": ["id", "title"], "count": "/total",
        "nested": [{ "records": "/files/*", "resource": "doc", "keep": ["id"] }],
    });
    let contract = from_value(json!({ "tier": 0, "result": result })).unwrap();
    let mut terms = UpstreamTerms::default();
    terms.contracts.insert((Surface::Tool, "list".into()), contract);
    let mut declared = Declared::default();
    declared.resources.insert("doc".into(), from_value(doc).unwrap());
    declared.upstreams.insert("app".into(), terms);
    let rules = Arc::new(Rules::new(declared, POLICY).unwrap());
    let definition = Definition::new(Surface::Tool, json(&json!({ "name": "list" }))).unwrap();
    let tool = Arc::new(rules.bind("app", &definition).unwrap().unwrap());
    let ada = Principal::authenticated("ada".into(), "acme".into(), Json::empty_object());
    (Subject::new(rules, ada).unwrap(), tool)
}

pub fn filtered(subject: &Subject, tool: &Arc<Tool>, data: &Value) -> Value {
    let call = Call::new(tool, Json::empty_object(), subject.principal()).unwrap();
    let (task, facts) = (&TaskState::new(remit_core::View::Complete, "d", 0), &Facts::default());
    let situation = Situation {
        decision: "d",
        subject,
        task_id: "t",
        task,
        grants: &task.grants,
        facts,
        project_grants: &[],
        cleared: None,
        now: 0,
    };
    let Decision::Allow(permit) = decide(&call, &situation) else { panic!("the read is not allowed") };
    let (_, mut receipt) = permit.redeem();
    receipt.receive(json(&json!({ "structuredContent": data })));
    let result = receipt.release(subject, &|_| None).unwrap().result;
    result.to_json().unwrap().node().to_value()["structuredContent"].take()
}

/// A record in which each field is usually right, and otherwise wrong, mistyped or absent.
fn record() -> impl Strategy<Value = Value> {
    let field = |name: &'static str, usual: Value, others: Value| {
        let other = prop::sample::select(others.as_array().unwrap().clone());
        prop_oneof![8 => Just(Some(usual)), 2 => other.prop_map(Some), 1 => Just(None)]
            .prop_map(move |value| Some((name, value?)))
    };
    let fields = [
        field("id", json!("d1"), json!(["d2", 7, null, ["d1"]])),
        field("tenant", json!("acme"), json!(["globex", "Acme", "acme ", null, ["acme"]])),
        field("sealed", json!(false), json!([true, "false", 0, null])),
        field("title", json!("A title"), json!([null, { "any": ["thing"] }])),
        field("note", json!("internal"), json!([{ "id": "d3", "tenant": "acme" }])),
    ];
    prop_oneof![
        10 => fields.prop_map(|fields| fields.into_iter().flatten().collect()),
        1 => prop::sample::select(vec![json!(null), json!("d1"), json!([{ "id": "d1" }])]),
    ]
}

fn oracle(records: &Value, keep: &[&str]) -> Vec<Value> {
    let readable = |record: &&Value| {
        (record["id"].is_string() || record["id"].is_number())
            && record["tenant"] == "acme"
            && record["sealed"] == false
    };
    let cut = |record: &Value| {
        let kept = keep.iter().filter_map(|name| Some((*name, record.get(name)?.clone())));
        kept.chain(record.get("files").map(|files| ("files", oracle(files, &["id"]).into()))).collect()
    };
    records.as_array().unwrap().iter().filter(readable).map(cut).collect()
}

#[test]
fn p3_the_filter_leaves_exactly_what_the_caller_may_read() {
    let (subject, tool) = lister();
    let with_files = (record(), prop::option::of(prop::collection::vec(record(), 0..3))).prop_map(|pair| {
        let (mut record, files) = pair;
        if let (Some(members), Some(files)) = (record.as_object_mut(), files) {
            members.insert("files".into(), files.into());
        }
        record
    });
    proptest!(seeded(300), |(docs in prop::collection::vec(with_files, 0..5))| {
        let data = json!({ "docs": docs, "total": 99, "facets": { "globex": 3 } });
        let left = oracle(&data["docs"], &["id", "title"]);
        prop_assert_eq!(filtered(&subject, &tool, &data), json!({ "total": left.len(), "docs": left }));
    });
}
