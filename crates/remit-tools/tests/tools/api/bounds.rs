//! What an argument cannot change.

use serde_json::json;

use super::requests::ROUTES;
use super::server::{SHOP, Site, TOKEN, answer};

const IMPORTED: &str = r#"
openapi = "shop.yaml"
exclude = ["exportOrders"]
params.sig = { env = "TOKEN" }
[upstreams.shop.tools]
listOrders.tier = 0
getOrder.tier = 0
"#;

#[tokio::test]
async fn p7_an_argument_cannot_leave_its_segment() {
    let site = Site::new(ROUTES).await;
    for id in
        ["", ".", "..", ".. ", "..;x", "a/b", "a\\b", "%2e%2E", "a%2fb", "%252e%252e", "a\r\nHost: x", "a\0"]
    {
        site.refuses("get", json!({ "id": id })).await;
    }
    for path in ["../x", "a/../../x", "/x", "a//b", "a/", "a/%2e%2e/b", "a/.\\b"] {
        site.refuses("file", json!({ "path": path })).await;
    }
    for (id, sent) in [("v1..2", "v1..2"), ("100%", "100%25"), ("@x:1", "%40x%3A1")] {
        assert_eq!(
            site.sent("get", json!({ "id": id })).await.line,
            format!("GET /v1/orders/{sent}?lang=en")
        );
    }
}

#[tokio::test]
async fn p7_an_argument_cannot_spell_another_route_even_one_that_is_no_tool() {
    let site = Site::new(IMPORTED).await;
    site.refuses("getOrder", json!({ "id": "export" })).await;
    site.refuses("getOrder", json!({ "id": "Export" })).await;
    assert!(
        site.sent("getOrder", json!({ "id": "export2" })).await.line.starts_with("GET /v1/orders/export2?")
    );
}

#[tokio::test]
async fn i10_a_header_argument_cannot_start_another_header() {
    let site = Site::new(ROUTES).await;
    for value in ["a\r\nAuthorization: Bearer theirs", "a\nb", "é", " a"] {
        site.refuses("get", json!({ "id": 1, "X-Trace": value })).await;
    }
    let seen = site.sent("get", json!({ "id": 1, "X-Trace": "a" })).await;
    assert_eq!(
        seen.headers.get_all("authorization").iter().collect::<Vec<_>>(),
        [&format!("Bearer {TOKEN}")]
    );
}

#[tokio::test]
async fn i10_only_the_credential_that_remit_injects_leaves() {
    let site = Site::new(IMPORTED).await;
    site.refuses("listOrders", json!({ "Authorization": "Bearer theirs" })).await;
    site.refuses("listOrders", json!({ "shop_pass": "theirs" })).await;
    for key in ["access_token", "API.Key", "sig", "sig[]", " Sig", "shop_pass", "_method"] {
        site.refuses("listOrders", json!({ "more": { key: "theirs" } })).await;
        site.refuses("patchOrder", json!({ "id": "1", "body": { key: "theirs" } })).await;
    }
    let seen = site.sent("listOrders", json!({ "more": { "method": "card" } })).await;
    assert_eq!(seen.line, "GET /v1/orders?method=card&sig=tok%2F3n%2BZq81xKw0%3D");
}

#[tokio::test]
async fn p7_a_made_up_key_or_a_separator_cannot_overrule_a_checked_value() {
    let site = Site::new(IMPORTED).await;
    site.refuses("listOrders", json!({ "more": { "Country": "US" } })).await;
    site.refuses("listOrders", json!({ "filter": { "a]&b[": 1 } })).await;
    site.refuses("listOrders", json!({ "ids": ["1,2"] })).await;
    site.refuses("patchOrder", json!({ "id": "1", "body": { "id": "2" } })).await;
    let seen = site.sent_approved("patchOrder", json!({ "id": "1", "body": { "note": null } })).await;
    assert_eq!(seen.body, r#"{"note":null}"#);
    assert_eq!(seen.headers["content-type"], "application/merge-patch+json");
}

#[tokio::test]
async fn a_redirect_is_a_failed_result_and_is_not_followed() {
    let site = Site::with(ROUTES, SHOP, |_| {
        let mut response = answer(307, "text/plain", "");
        response.headers_mut().insert("location", "/v1/admin".parse().unwrap());
        response
    })
    .await;
    let reply = site.call("get", json!({ "id": 1 })).await;
    assert_eq!((reply.code(), &*reply.text()), ("failed", "HTTP 307 Temporary Redirect"));
    assert_eq!(site.lines(), ["GET /v1/orders/1?lang=en"]);
}

#[tokio::test]
async fn a_request_or_response_past_its_limit_is_refused() {
    let toml = format!("max_bytes = 100\n{ROUTES}");
    let site = Site::with(&toml, SHOP, |seen| answer(200, "text/plain", seen.line.clone())).await;
    assert!(
        site.call("get", json!({ "id": 1, "q": "q".repeat(20_000) })).await.text().contains("16384 bytes")
    );
    assert_eq!(site.lines(), [""; 0]);
    assert!(site.call("get", json!({ "id": 1, "q": "q".repeat(200) })).await.text().contains("100 bytes"));
    site.call("get", json!({ "id": 1 })).await.ok();
}

#[tokio::test]
async fn p7_a_body_cannot_spell_a_listed_member_a_second_way() {
    let description = "
openapi: 3.1.0
paths:
  /mail:
    post:
      operationId: send
      requestBody:
        content:
          application/json:
            schema: { properties: { to: { type: string } }, additionalProperties: true }";
    let site = Site::with("openapi = 'shop.yaml'", description, |_| answer(204, "text/plain", "")).await;
    site.refuses("send", json!({ "body": { "to": "jo", "To": "eve" } })).await;
    let seen = site.sent_approved("send", json!({ "body": { "to": "jo", "topic": "a" } })).await;
    assert_eq!(seen.body, r#"{"to":"jo","topic":"a"}"#);
}
