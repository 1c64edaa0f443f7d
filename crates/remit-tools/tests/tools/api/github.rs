//! GitHub's description of its REST API, as npm's `@octokit/openapi` ships it.

use remit_tools::api::draft;
use serde_json::{Value, json};

use super::draft::{after_url, options};
use super::server::{Site, answer};

const FILE: &str = "../../target/test-tools/npm/node_modules/@octokit/openapi/generated/api.github.com.json";

#[tokio::test]
async fn a_large_public_description_imports_with_its_draft_contracts_and_lists_its_tools() {
    let description = std::fs::read_to_string(FILE).expect("run scripts/setup");
    let document: Value = serde_json::from_str(&description).unwrap();
    let items = document["paths"].as_object().unwrap().values();
    let operations = items.flat_map(|item| item.as_object().unwrap().values());
    let on_this_server =
        operations.filter(|one| one["operationId"].is_string() && one["servers"].is_null()).count();
    let text = draft(&description, &options("shop.yaml")).unwrap();
    let site = Site::with(after_url(&text), &description, |_| answer(200, "application/json", "{}")).await;

    let tools = site.tools();
    assert!(on_this_server > 1000);
    assert_eq!(tools.len(), on_this_server);
    // A schema that did not compile would have its tool withheld.
    for name in tools.keys() {
        let task = site.rig.task(json!({})).await;
        let reply = task.call(name, json!({})).await;
        assert!(matches!(reply.code(), "ok" | "invalid_arguments" | "approval_needed"), "{name}: {reply:?}");
    }
    site.lines();

    let file = site
        .sent("repos_get_content", json!({ "owner": "o", "repo": "r", "path": "src/a.rs", "ref": "v1" }))
        .await;
    assert_eq!(file.line, "GET /v1/repos/o/r/contents/src/a.rs?ref=v1");
    site.refuses("repos_get_branch", json!({ "owner": "o", "repo": "r", "branch": "main/protection" })).await;
    let issue =
        site.sent_approved("issues_create", json!({ "owner": "o", "repo": "r", "title": "Hi" })).await;
    assert_eq!((&*issue.line, &*issue.body), ("POST /v1/repos/o/r/issues", r#"{"title":"Hi"}"#));
}
