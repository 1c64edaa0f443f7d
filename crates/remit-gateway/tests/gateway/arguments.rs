//! Roles, kinds, bounds and cases: what a contract says about a call.

use remit_gateway::Verdict;
use serde_json::{Value, json};

use crate::harness::{RAN, Rig, Tools, taking};

const INVALID: &str = "invalid_arguments";

#[tokio::test]
async fn p1_fixed_and_filled_arguments_are_neither_shown_nor_settable() {
    let toml = r#"
        [principal.attributes]
        desk = { type = "string" }
        [upstreams.app.tools.search]
        tier = 0
        args.tenant = { from = "principal.tenant" }
        args.user = { from = "principal.id" }
        args.desk = { from = "principal.desk" }
        args."/options/limit" = { fixed = 20 }
    "#;
    let mut schema = taking(&["query", "tenant", "user", "desk"]);
    schema["properties"]["options"] = taking(&["limit", "sort"]);
    let rig = Rig::new(toml, Tools::one("search", schema)).await;
    let task = rig.open(json!({ "attributes": { "desk": "east" } })).await;

    let shown = json!({ "query": {}, "options": taking(&["sort"]) });
    assert_eq!(task.listing().await[0]["inputSchema"]["properties"], shown);
    for forged in [
        json!({ "tenant": "globex" }),
        json!({ "tenant": null }),
        json!({ "Tenant": "globex" }),
        json!({ "options": { "limit": 9999 } }),
        json!({ "approved": true }),
    ] {
        assert_eq!(task.call("search", &forged).await.code(), INVALID, "{forged}");
    }
    assert_eq!(rig.task().await.call("search", "{}").await.code(), "not_permitted", "no `desk` to fill in");

    assert_eq!(task.call("search", json!({ "query": "x", "options": { "sort": "new" } })).await.code(), RAN);
    let options = json!({ "sort": "new", "limit": 20 });
    let sent = json!({ "query": "x", "tenant": "acme", "user": "ada", "desk": "east", "options": options });
    assert_eq!(rig.tools.received("search"), [sent]);
}

#[tokio::test]
async fn p7_roles_by_pointer_reach_every_item() {
    let toml = r#"
        [upstreams.app.tools.write]
        tier = 1
        args."/files/*/path" = { role = "target", kind = "path" }
        args."/files/*/text" = { role = "content" }
    "#;
    let policy = r#"
        permit (principal, action, resource);
        forbid (principal, action == Action::"write", resource)
        when { context.args has "/files/*/path" && context.args["/files/*/path"].contains("etc/keys") };
    "#;
    let schema = json!({ "properties": { "files": { "items": taking(&["path", "text"]) } } });
    let rig = Rig::with_policy(toml, policy, Tools::one("write", schema)).await;
    let task = rig.task().await;
    let after_a_good_one = |file: Value| json!({ "files": [{ "path": "a", "text": ".." }, file] });

    for (arguments, code) in [
        (after_a_good_one(json!({ "path": "./etc//keys" })), "not_permitted"),
        (after_a_good_one(json!({ "path": "b/../etc/keys" })), INVALID),
        (after_a_good_one(json!({ "path": "b", "mode": "777" })), INVALID),
        (after_a_good_one(json!(r#"{"path": "etc/keys"}"#)), INVALID),
        (json!({ "files": r#"[{"path": "etc/keys"}]"# }), INVALID),
    ] {
        assert_eq!(task.call("write", &arguments).await.code(), code, "{arguments}");
    }
    let honest = after_a_good_one(json!({ "path": "./b" }));
    assert_eq!(task.call("write", &honest).await.code(), RAN);
    assert_eq!(rig.tools.received("write"), [honest]);
}

#[tokio::test]
async fn p7_each_kind_refuses_ambiguous_spellings_and_sends_the_original() {
    for (kind, good, bad) in [
        ("id", json!("T-1"), json!(["T-1 ", "", "a\nb", 1.5, {}])),
        ("name", json!("General"), json!([" general", "a\tb"])),
        (
            "email",
            json!("Bo@Example.COM"),
            json!(["Bo <bo@example.com>", "a@example.com,b@example.org", "bo"]),
        ),
        (
            "url",
            json!("Example.com/a"),
            json!(["https://example.com@example.org", "file:///a", "a\\b.example"]),
        ),
        ("path", json!("./a//b"), json!(["../a", "a\\..\\b", "a\u{0}"])),
        ("account", json!("gb82 west-1234"), json!(["GB82/1", " - "])),
        ("integer", json!(12), json!([1.5, "1_0", "twelve"])),
        ("number", json!("1.50"), json!(["1,50", "NaN", "1e999999999"])),
        ("date", json!("2030-01-02"), json!(["01/02/2030", "2030-02-30"])),
        ("boolean", json!(true), json!(["yes", 1])),
    ] {
        let toml =
            format!("tools.set = {{ tier = 1, args.value = {{ role = 'control', kind = '{kind}' }} }}");
        let rig = Rig::new(&toml, Tools::one("set", taking(&["value"]))).await;
        let task = rig.task().await;
        for value in bad.as_array().unwrap() {
            assert_eq!(task.call("set", json!({ "value": value })).await.code(), INVALID, "{kind}: {value}");
        }
        assert_eq!(task.call("set", json!({ "value": good })).await.code(), RAN, "{kind}");
        assert_eq!(rig.tools.received("set"), [json!({ "value": good })]);
    }
}

#[tokio::test]
async fn p4_a_control_outside_its_bounds_asks_despite_a_grant() {
    let toml = r#"
        [upstreams.app.tools.pay]
        tier = 2
        args.amount = { role = "control", min = 1, max = 100 }
        args.on = { role = "control", kind = "date", max = "2030-01-01" }
        args.mode = { role = "control", one_of = ["draft", "standard"] }
        result = { trust = "trusted", audience = ["everyone"] }
    "#;
    let rig = Rig::new(toml, Tools::one("pay", taking(&["amount", "on", "mode"]))).await;
    let task = rig.granted("pay", 1).await;
    for arguments in [
        r#"{"amount":100.000000000000000001}"#,
        r#"{"amount":"1e3"}"#,
        r#"{"amount":[5,-5]}"#,
        r#"{"on":"2030-01-01T00:00:00-01:00"}"#,
        r#"{"mode":"Draft"}"#,
    ] {
        let answer = task.call("pay", arguments).await;
        assert_eq!(answer.code(), "approval_needed", "{arguments}");
        assert_eq!(rig.record(&answer).await.reason, "out_of_bounds");
    }
    let at_the_bounds = r#"{"amount":1e2,"on":"2030-01-01","mode":"draft"}"#;
    assert_eq!(task.call("pay", at_the_bounds).await.code(), RAN);
    assert_eq!(rig.tools.received_text("pay"), [at_the_bounds]);
}

#[tokio::test]
async fn p4_the_case_sets_the_tier_and_no_case_means_tier_3() {
    let toml = r#"
        [[upstreams.app.tools.notes.cases]]
        when = { action = ["list", "count"], purge = { present = false } }
        tier = 0
        result = { trust = "trusted", audience = ["everyone"] }
        [[upstreams.app.tools.notes.cases]]
        when = { action = "add", dry = false }
        tier = 2
        args.text = { role = "content" }
    "#;
    let rig = Rig::new(toml, Tools::one("notes", taking(&["action", "purge", "dry", "text"]))).await;
    let task = rig.task().await;
    let add = json!({ "action": "add", "dry": false, "text": "x" });
    for (arguments, reason) in [
        (add.clone(), "no_grant"),
        (json!({ "action": "add", "dry": "false" }), "tier_3"),
        (json!({ "action": "list", "purge": false }), "tier_3"),
        (json!({ "action": "LIST" }), "tier_3"),
        (json!({ "action": ["list"] }), "tier_3"),
        (json!({}), "tier_3"),
    ] {
        assert_eq!(rig.record(&task.call("notes", &arguments).await).await.reason, reason, "{arguments}");
    }
    assert_eq!(task.call("notes", json!({ "action": "count" })).await.code(), RAN);
    assert_eq!(rig.granted("notes", 1).await.call("notes", &add).await.code(), RAN);
    assert_eq!(rig.tools.received("notes"), [json!({ "action": "count" }), add]);
}

#[tokio::test]
async fn p4_a_tool_with_no_contract_runs_only_when_approved() {
    let rig = Rig::new("", Tools::one("mystery", taking(&["x"]))).await;
    let task = rig.granted("mystery", 5).await;
    assert_eq!(task.call("mystery", json!({ "y": 1 })).await.code(), INVALID);
    let waiting = task.call("mystery", json!({ "x": 1 })).await;
    assert_eq!(rig.record(&waiting).await.reason, "tier_3");
    assert!(rig.tools.received("mystery").is_empty());

    assert_eq!(rig.answer(&waiting, Verdict::Approve).await, "done");
    assert_eq!(rig.tools.received("mystery"), [json!({ "x": 1 })]);
}

#[tokio::test]
async fn f6_arguments_that_are_no_object_are_refused() {
    let rig = Rig::new("tools.view.tier = 0", Tools::one("view", json!({}))).await;
    let task = rig.task().await;
    for arguments in ["[]", "[{}]", "\"{}\"", "7"] {
        assert_eq!(task.call("view", arguments).await.code(), INVALID, "{arguments}");
    }
    assert_eq!(task.call("view", "{}").await.code(), RAN);
    assert_eq!(rig.tools.received("view"), [json!({})]);
}
