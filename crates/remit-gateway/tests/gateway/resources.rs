//! Whose a resource is: look-ups, and ids that are built from several arguments.

use serde_json::{Value, json};

use crate::harness::{RAN, Rig, Task, Tools, taking};

const TICKETS: &str = r#"
[principal.attributes]
projects = { type = "set" }

[resources.ticket]
lookup = { upstream = "app", tool = "lookup", args.id = { from = "resource.id" }, record = "/found" }
id = "/id"
tenant = "/tenant"
attributes.project = { type = "string", at = "/filed/under" }

[upstreams.app.tools.get]
tier = 0
resource = "ticket:{id}"

[upstreams.app.tools.merge]
tier = 1
args.ids = { role = "target", resource = "ticket", list = true }
"#;

const OWN_PROJECTS: &str = r#"
permit (principal, action, resource);
forbid (principal, action == Remit::Action::"read", resource)
unless { principal.projects.contains(resource.project) };
"#;

fn look_up(arguments: &Value) -> Value {
    let found = |id, tenant, project| json!({ "found": { "id": id, "tenant": tenant, "filed": { "under": project } } });
    match arguments["id"].as_str().unwrap() {
        "A1" | "alias" => found("A1", json!("acme"), json!("p")),
        "A2" => found("A2", json!("acme"), json!("q")),
        "B1" => found("B1", json!("globex"), json!("p")),
        "orphan" => found("orphan", Value::Null, json!("p")),
        "unfiled" => found("unfiled", json!("acme"), Value::Null),
        _ => json!({ "error": "no such ticket" }),
    }
}

async fn desk(toml: &str) -> (Rig, Task) {
    let tools = Tools::one("get", taking(&["id"])).with("merge", taking(&["ids"]), |_| json!("merged")).with(
        "lookup",
        taking(&["id"]),
        look_up,
    );
    let rig = Rig::with_policy(toml, OWN_PROJECTS, tools).await;
    let task = rig.open(json!({ "attributes": { "projects": ["p"] } })).await;
    (rig, task)
}

#[tokio::test]
async fn p3_missing_and_forbidden_look_alike_and_the_record_tells_them_apart() {
    let (rig, task) = desk(TICKETS).await;
    let missing = task.call("get", json!({ "id": "Z9" })).await;
    for (id, reason) in [
        ("Z9", "missing"),
        ("alias", "missing"),
        ("A2", "read_not_permitted"),
        ("B1", "other_tenant"),
        ("orphan", "read_undecided"),
        ("unfiled", "read_undecided"),
    ] {
        let answer = task.call("get", json!({ "id": id })).await;
        assert_eq!((answer.code(), &answer.refusal().advice), ("not_available", &missing.refusal().advice));
        assert_eq!(rig.record(&answer).await.reason, reason, "{id}");
    }
    assert_eq!(task.call("get", json!({ "id": "A1" })).await.code(), RAN);
    assert_eq!(rig.tools.received("get"), [json!({ "id": "A1" })]);
}

#[tokio::test]
async fn p3_every_id_in_a_list_is_checked() {
    let (rig, task) = desk(TICKETS).await;
    assert_eq!(task.call("merge", json!({ "ids": ["A1", "B1"] })).await.code(), "not_available");
    assert_eq!(task.call("merge", json!({ "ids": "B1" })).await.code(), "not_available");
    assert_eq!(task.call("merge", json!({ "ids": [["B1"]] })).await.code(), "invalid_arguments");
    assert_eq!(task.call("merge", json!({ "ids": vec!["A1"; 257] })).await.code(), "over_limit");
    assert_eq!(task.call("merge", json!({ "ids": ["A1"] })).await.code(), RAN);
    assert_eq!(rig.tools.received("merge"), [json!({ "ids": ["A1"] })]);
}

#[tokio::test]
async fn p2_the_model_can_neither_see_nor_call_a_look_up() {
    let (rig, task) = desk(TICKETS).await;
    assert_eq!(task.tool_names().await, ["get", "merge"]);
    assert_eq!(task.call("lookup", json!({ "id": "B1" })).await.code(), "unknown_name");
    assert!(rig.tools.received("lookup").is_empty());
}

#[tokio::test]
async fn p2_a_look_up_that_times_out_is_unavailable_and_runs_nothing() {
    let (rig, task) = desk(&format!("timeout = '500ms'\n{TICKETS}")).await;
    rig.tools.hold("lookup");
    assert_eq!(task.call("get", json!({ "id": "A1" })).await.code(), "upstream_down");
    assert!(rig.tools.received("get").is_empty());
    rig.tools.release();
    assert_eq!(task.call("get", json!({ "id": "A1" })).await.code(), RAN);
}

#[tokio::test]
async fn p3_a_resource_of_several_parts_is_matched_whole() {
    let toml = r#"
        [resources.issue]
        [upstreams.app.tools.get]
        tier = 0
        resource = "issue:{owner}/{repo}#{number}"
        args.owner = { role = "target", kind = "name" }
    "#;
    let policy = r#"permit (principal, action, resource == issue::"acme/tools/web#7");"#;
    let rig = Rig::with_policy(toml, policy, Tools::one("get", taking(&["owner", "repo", "number"]))).await;
    let task = rig.task().await;
    let issue = |owner, repo, number| json!({ "owner": owner, "repo": repo, "number": number });
    for (arguments, code) in [
        (issue("acme/tools", "web", json!(7)), "not_available"),
        (issue("acme", "tools/web", json!(70)), "not_available"),
        (issue("acme", "tools/web", json!([7, 8])), "invalid_arguments"),
        (issue("acme", "tools/web", Value::Null), "invalid_arguments"),
    ] {
        assert_eq!(task.call("get", &arguments).await.code(), code, "{arguments}");
    }
    let honest = issue("Acme", "tools/web", json!(7));
    assert_eq!(task.call("get", &honest).await.code(), RAN);
    assert_eq!(rig.tools.received("get"), [honest]);
}

#[tokio::test]
async fn p7_a_look_up_gets_each_part_as_the_tool_will() {
    let toml = r#"
        [resources.row]
        tenant = "/tenant"
        [resources.row.lookup]
        upstream = "app"
        tool = "owner"
        shape = "json"
        args = { t = { from = "resource.1" }, n = { from = "resource.2" }, by = { from = "principal.id" }, v = { fixed = 2 } }
        [upstreams.app.tools.get]
        tier = 0
        resource = "row:{table}/{number}"
    "#;
    let owner =
        |row: &Value| json!(json!({ "tenant": if row["n"] == 7 { "acme" } else { "globex" } }).to_string());
    let tools =
        Tools::one("get", taking(&["table", "number"])).with("owner", taking(&["t", "n", "by", "v"]), owner);
    let rig = Rig::new(toml, tools).await;
    let task = rig.task().await;
    assert_eq!(task.call("get", json!({ "table": "a/b", "number": 8 })).await.code(), "not_available");
    assert_eq!(task.call("get", json!({ "table": "a/b", "number": 7 })).await.code(), RAN);
    assert_eq!(rig.tools.received("owner")[1], json!({ "t": "a/b", "n": 7, "by": "ada", "v": 2 }));
    assert_eq!(rig.tools.received("get"), [json!({ "table": "a/b", "number": 7 })]);
}
