//! Upstreams' definitions: what is kept of them, and what they are called.

use serde_json::{Value, json};

use crate::harness::{Mock, PERMIT_ALL, RAN, Rig, Site, Tools, taking};

#[tokio::test]
async fn f7_a_definition_is_listed_whole_and_its_local_refs_are_enforced() {
    let definition = json!({
        "name": "book",
        "annotations": { "readOnlyHint": true },
        "x-vendor": { "unknown": [1, null] },
        "outputSchema": { "type": "object" },
        "inputSchema": {
            "type": "object",
            "properties": { "seat": { "$ref": "#/$defs/seat" } },
            "$defs": { "seat": { "type": "object", "properties": { "row": { "type": "integer" } } } },
        },
    });
    let mock = Mock::start(json!([definition])).await;
    let rig = Rig::new(&mock.table("web"), Tools::default()).await;
    let task = rig.task().await;
    assert_eq!(task.listing().await, [definition]);
    for seat in [json!({ "row": "A" }), json!({ "row": 1, "free": true })] {
        assert_eq!(task.call("book", json!({ "seat": seat })).await.code(), "invalid_arguments");
    }
    let valid = task.call("book", json!({ "seat": { "row": 1 } })).await;
    assert_eq!(valid.code(), "approval_needed", "`readOnlyHint` grants nothing");
    assert!(mock.calls().is_empty());
}

#[tokio::test]
async fn f7_no_ref_is_fetched() {
    let mock = Mock::start(json!([])).await;
    let site = Site::new("tools.view.tier = 0", PERMIT_ALL);
    site.write("open.json", "{}");
    let file = site.path().join("open.json").display().to_string().replace(' ', "%20").replace('é', "%C3%A9");
    let references = json!({
        "web": { "$ref": format!("{}/schema.json", mock.url) },
        "disk": { "$ref": format!("file://{file}") },
        "plain": {},
    });
    let rig = site.start(&Tools::one("view", json!({ "properties": references }))).await.unwrap();
    let task = rig.task().await;
    assert_eq!(task.listing().await[0]["inputSchema"]["properties"], references);
    for (name, code) in [("web", "invalid_arguments"), ("disk", "invalid_arguments"), ("plain", RAN)] {
        assert_eq!(task.call("view", json!({ name: 1 })).await.code(), code, "{name}");
    }
    assert_eq!((mock.strays().len(), rig.tools.received("view").len()), (0, 1));
}

#[tokio::test]
async fn f8_a_second_server_renames_nothing_and_a_clash_suggests_a_prefix() {
    let rig = Rig::new("tools.search.tier = 0", Tools::one("search", taking(&[]))).await;
    let mock = Mock::start(json!([{ "name": "search", "inputSchema": taking(&[]) }])).await;
    let task = rig.task().await;
    let with = |rest: &str| format!("tools.search.tier = 0{}{rest}", mock.table("web"));

    rig.site.configure(&with(""), PERMIT_ALL);
    let error = rig.reload().await.unwrap_err().to_string();
    assert!(error.contains("both have a tool `search`") && error.contains("prefix = \"web_\""), "{error}");
    assert_eq!(task.tool_names().await, ["search"]);

    rig.site.configure(&with("prefix = 'web_'\ntools.search.tier = 0"), PERMIT_ALL);
    rig.reload().await.unwrap();
    assert_eq!(task.tool_names().await, ["search", "web_search"]);
    assert_eq!(task.call("web_search", "{}").await.code(), RAN);
    assert_eq!(rig.task().await.call("search", "{}").await.code(), RAN);
    let names: Vec<_> =
        mock.calls().iter().map(|call| serde_json::from_str::<Value>(call).unwrap()["name"].take()).collect();
    assert_eq!((names, rig.tools.received("search").len()), (vec![json!("search")], 1));
}

#[tokio::test]
async fn f8_a_prefixed_name_past_64_characters_is_reported_at_load() {
    let tools = Tools::one("search", taking(&[]));
    let site =
        |length, contract| Site::new(&format!("prefix = '{}'\n{contract}", "p".repeat(length)), PERMIT_ALL);
    for contract in ["", "tools.search.tier = 0"] {
        let error = site(59, contract).mistake(&tools).await;
        assert!(error.message.contains("psearch` has 65 characters"), "{error}");
        let rig = site(58, contract).start(&tools).await.unwrap();
        assert_eq!(rig.task().await.tool_names().await[0].len(), 64);
    }
}

#[tokio::test]
async fn a_tool_may_share_its_name_with_a_built_in_action_or_a_prompt() {
    let policy = r#"permit (principal, action == Tool::Action::"read", resource);"#;
    let rig = Rig::with_policy("tools.read.tier = 0", policy, Tools::one("read", taking(&[]))).await;
    assert_eq!(rig.task().await.call("read", "{}").await.code(), RAN);
    let twins = Site::new("tools.review.tier = 0\nprompts.review.tier = 0", PERMIT_ALL);
    assert_eq!(twins.load().err().map(|error| error.to_string()), None);
}
