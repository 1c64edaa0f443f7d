//! Draft contracts.

use remit_tools::api::{DraftOptions, draft};
use serde_json::json;

use super::server::{SHOP, Site};

pub fn options(file: &str) -> DraftOptions {
    DraftOptions {
        name: "shop".into(),
        file: file.into(),
        url: None,
        operations: Vec::new(),
        exclude: Vec::new(),
    }
}

/// What follows the draft's `url`, which a [`Site`] has of its own.
pub fn after_url(draft: &str) -> &str {
    &draft[draft.find("openapi = ").unwrap()..]
}

#[tokio::test]
async fn a_draft_loads_and_marks_its_guesses() {
    let text = draft(SHOP, &options("shop.yaml")).unwrap();
    for part in [
        "url = \"https://eu.shop.example/v1\" # review",
        "# headers.\"Shop-Pass\" = { env = \"SHOP_TOKEN\" }",
        "# Not a tool: PUT /photos: `other.yaml#/body` is outside the file",
        "tools.getOrder]\ntier = 0\nargs.id = { role = \"target\" }\n",
        "tools.delete_orders_id]\ntier = 3\n",
        "tools.orders_create]\ntier = 2 # review",
        "tools.createRefund]\ntier = 3 # review",
        "args.email = { role = \"destination\", kind = \"email\" } # review",
        "args.total = { role = \"control\", kind = \"number\" } # review",
        "args.country = { role = \"control\", one_of = [\"NO\", \"SE\"] }",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    let site = Site::new(after_url(&text)).await;
    assert_eq!(site.sent("getOrder", json!({ "id": "7" })).await.line, "GET /v1/orders/7");
    assert_eq!(
        site.sent_approved("delete_orders_id", json!({ "id": "7" })).await.line,
        "DELETE /v1/orders/7"
    );
}

#[test]
fn a_description_cannot_write_configuration_or_read_the_environment() {
    let odd = "x\r[upstreams.more]\n\"${HOME}";
    let parameters = json!([{ "name": odd, "in": "query", "schema": { "type": "string", "enum": [odd] } }]);
    let operation = json!({ "get": { "summary": odd, "operationId": odd, "parameters": parameters } });
    let description =
        json!({ "openapi": "3.1.0", "paths": { "/a": operation, odd: { "get": {} } } }).to_string();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.json"), &description).unwrap();
    let text = draft(&description, &options("a.json")).unwrap();
    let config = crate::harness::load(folder.path(), &text[text.find("[upstreams").unwrap()..], &[]).unwrap();
    assert_eq!(config.rules().declared().upstreams.keys().collect::<Vec<_>>(), ["shop"]);
}
