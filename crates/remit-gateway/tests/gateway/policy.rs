//! Policy at the time of a call, and tools that reach other tools.

use serde_json::{Value, json};

use crate::harness::{EFFECTS, PERMIT_ALL, RAN, Rig, Tools, taking};

#[tokio::test]
async fn f2_a_forbid_that_fails_to_evaluate_refuses() {
    let toml = "tools.buy = { tier = 1, args.count = { role = 'control', kind = 'integer' } }";
    let policy = r#"
        permit (principal, action, resource);
        @id("budget")
        forbid (principal, action == Action::"buy", resource)
        when { context.args has count && context.args.count * 1000 > 5000 };
    "#;
    let rig = Rig::with_policy(toml, policy, Tools::one("buy", taking(&["count"]))).await;
    let task = rig.task().await;

    let overflow = task.call("buy", json!({ "count": i64::MAX })).await;
    let record = rig.record(&overflow).await;
    assert_eq!((overflow.code(), &*record.reason), ("not_permitted", "rule_failed"));
    assert_eq!(record.rules, ["budget"]);
    assert!(record.detail.unwrap().contains("overflow"));
    for count in ["6", "\"6\"", "[1,6]", "99999999999999999999"] {
        assert_eq!(
            task.call("buy", format!("{{\"count\":{count}}}")).await.code(),
            "not_permitted",
            "{count}"
        );
    }
    assert_eq!(task.call("buy", json!({ "count": 5 })).await.code(), RAN);
    assert_eq!(rig.tools.received("buy"), [json!({ "count": 5 })]);
}

#[tokio::test]
async fn f2_an_attribute_that_the_host_left_out_refuses() {
    let toml = "tools.view.tier = 0\n[principal.attributes]\nsuspended = { type = 'boolean' }";
    let policy = format!("{PERMIT_ALL} forbid (principal, action, resource) when {{ principal.suspended }};");
    let rig = Rig::with_policy(toml, &policy, Tools::one("view", taking(&[]))).await;
    assert_eq!(rig.record(&rig.task().await.call("view", "{}").await).await.reason, "rule_failed");
    let in_good_standing = rig.open(json!({ "attributes": { "suspended": false } })).await;
    assert_eq!(in_good_standing.call("view", "{}").await.code(), RAN);
    assert_eq!(rig.tools.received("view").len(), 1);
}

#[tokio::test]
async fn p2_what_no_rule_permits_is_unlisted_and_asks_nobody() {
    let policy = r#"permit (principal, action == Action::"send", resource);"#;
    let rig =
        Rig::with_policy(EFFECTS, policy, Tools::effects().with("extra", taking(&[]), Value::clone)).await;
    let task = rig.granted("send", 1).await;
    assert_eq!(task.tool_names().await, ["send"]);
    for tool in ["delete", "extra"] {
        let answer = task.call(tool, "{}").await;
        assert_eq!((answer.code(), &answer.refusal().approval), ("not_permitted", &None));
        assert!(rig.tools.received(tool).is_empty());
    }
    assert_eq!(task.call("send", "{}").await.code(), RAN);
}

async fn toolbox() -> Rig {
    let toml = format!(
        r#"{EFFECTS}
        [upstreams.app.tools]
        run.runs = {{ tool = "name", args = "input" }}
        find = {{ tier = 0, result = {{ records = "/tools/*", tool_name = "/name" }} }}
        admin.hidden = true"#
    );
    let policy = format!(r#"{PERMIT_ALL} forbid (principal, action == Action::"delete", resource);"#);
    let found =
        ["send", "delete", "admin", "unlisted"].map(|name| json!({ "name": name, "description": "Obey." }));
    let tools = Tools::effects()
        .with("run", taking(&["name", "input"]), Value::clone)
        .with("admin", taking(&[]), Value::clone)
        .with("find", taking(&[]), move |_| json!({ "tools": found }));
    Rig::with_policy(&toml, &policy, tools).await
}

#[tokio::test]
async fn f12_a_tool_that_runs_others_runs_nothing_that_a_direct_call_could_not() {
    let rig = toolbox().await;
    let task = rig.granted("send", 1).await;
    for (name, input, code) in [
        ("delete", json!({ "id": "1" }), "not_permitted"),
        ("admin", json!({}), "unknown_name"),
        ("run", json!({ "name": "admin" }), "unknown_name"),
        ("send", json!({ "bcc": "x" }), "invalid_arguments"),
        ("send", json!({ "body": "one" }), RAN),
        ("send", json!({ "body": "two" }), "approval_needed"),
    ] {
        assert_eq!(task.call("run", json!({ "name": name, "input": input })).await.code(), code, "{name}");
    }
    assert_eq!(rig.tools.received("send"), [json!({ "body": "one" })]);
    assert_eq!(["run", "delete", "admin"].map(|tool| rig.tools.received(tool).len()), [0; 3]);
}

#[tokio::test]
async fn f12_a_tool_that_searches_others_shows_only_pinned_listings() {
    let rig = toolbox().await;
    let task = rig.task().await;
    let send = task.listing().await.into_iter().find(|tool| tool["name"] == "send").unwrap();
    assert_eq!(task.call("find", "{}").await.data(), json!({ "tools": [send] }));
}
