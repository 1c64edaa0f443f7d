//! Sequences that random stories are too short, or too unlucky, to reach.

use remit_core::{TaskState, View};
use serde_json::{Value, json};

use crate::rig::Rig;

/// Each of these has an answer for a target whose viewers are unknown, which is not "everyone".
const WRITERS: [&str; 2] = ["edit_locally", "edit_for_tenant"];
const OUTSIDER: &str = "eve@other.example.com";

fn after_a_secret() -> (Rig, TaskState) {
    let (doc, text) = (json!({ "role": "target", "resource": "doc" }), json!({ "role": "content" }));
    let (to, public) =
        (json!({ "role": "destination", "kind": "email" }), json!({ "audience": ["everyone"] }));
    let tools = json!({
        "list": { "tier": 0, "result": { "records": "/docs/*", "resource": "doc", "audience": ["everyone"] } },
        "secret": { "tier": 0, "result": { "audience": ["tenant"] } },
        "share": { "tier": 2, "args": { "doc": doc, "to": to }, "result": public },
        "edit_locally": { "tier": 1, "args": { "doc": doc, "text": text } },
        "edit_for_tenant": { "tier": 1, "args": { "doc": doc, "text": text }, "readers": ["tenant"] },
    });
    let rig = Rig::new(&json!({
        "resources": { "doc": { "id": "/id", "audience": ["/readers"] } },
        "upstreams": { "app": { "internal": true, "audience": ["tenant"], "tools": tools } },
    }));
    let mut task = TaskState::new(View::Complete, "d", 0);
    rig.force(&mut task, "secret", &json!({}), &json!({}));
    assert_eq!(writers_of(&rig, &task, "open"), WRITERS);
    (rig, task)
}

fn writers_of(rig: &Rig, task: &TaskState, doc: &str) -> Vec<&'static str> {
    let arguments = json!({ "doc": doc, "text": "the secret" });
    WRITERS.into_iter().filter(|tool| rig.allows(task, tool, &arguments)).collect()
}

#[test]
fn p5_whom_a_task_shared_a_record_with_is_a_reader_though_it_never_read_the_record() {
    let (rig, mut task) = after_a_secret();
    rig.force(&mut task, "share", &json!({ "doc": "open", "to": OUTSIDER }), &json!({}));
    assert_eq!(writers_of(&rig, &task, "open"), [""; 0]);
    assert_eq!(writers_of(&rig, &task, "another"), WRITERS);
}

#[test]
fn p5_reading_many_records_does_not_open_one_that_an_outsider_was_seen_to_read() {
    let (rig, mut task) = after_a_secret();
    rig.force(&mut task, "list", &json!({}), &json!({ "docs": [{ "id": "open", "readers": [OUTSIDER] }] }));
    assert_eq!(writers_of(&rig, &task, "open"), [""; 0]);

    let docs: Value = (0..3000).map(|n| json!({ "id": format!("d{n}"), "readers": [] })).collect();
    rig.force(&mut task, "list", &json!({}), &json!({ "docs": docs }));
    assert_eq!(writers_of(&rig, &task, "open"), [""; 0]);
    assert_eq!(writers_of(&rig, &task, "d2999"), WRITERS);
}
