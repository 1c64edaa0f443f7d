//! What the server gets.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use remit_gateway::Json;
use serde_json::json;

use super::server::{SHOP, Site, TOKEN, answer};
use crate::harness::Reply;

pub const ROUTES: &str = r#"
bearer = { env = "TOKEN" }
headers.Api-Version = "2"
params.lang = "en"
[upstreams.shop.api.routes]
get = { route = "GET /orders/{id}", query.q = "string", query.tag = { type = "array" }, headers.X-Trace = "string" }
file = { route = "GET /files/{+path}" }
pay = { route = "POST /pay", json.cents = "number", json.to = "object", json.tenant = "string", required = ["cents"] }
note = { route = "PUT /notes", form.text = "string" }
[upstreams.shop.tools]
get = { tier = 0 }
file = { tier = 0 }
pay = { tier = 2, readers = [], args.cents.role = "content", args.to.role = "content", args.tenant.from = "principal.tenant" }
"#;

#[tokio::test]
async fn arguments_go_into_the_path_query_and_headers_beside_the_credential() {
    let site = Site::new(ROUTES).await;
    let seen = site
        .sent("get", json!({ "id": "a b?é#", "q": "x&lang=de", "tag": [1, "+"], "X-Trace": "t 1" }))
        .await;
    assert_eq!(seen.line, "GET /v1/orders/a%20b%3F%C3%A9%23?q=x%26lang%3Dde&tag=1&tag=%2B&lang=en");
    assert_eq!(seen.headers["authorization"], format!("Bearer {TOKEN}"));
    assert_eq!(
        (&seen.headers["x-trace"], &seen.headers["api-version"]),
        (&"t 1".parse().unwrap(), &2.into())
    );
    assert!(!seen.headers.contains_key("idempotency-key"));
    assert_eq!(site.sent("file", json!({ "path": "a/.b c" })).await.line, "GET /v1/files/a/.b%20c?lang=en");
}

#[tokio::test]
async fn f5_a_body_keeps_its_digits_and_each_effect_has_its_own_idempotency_key() {
    let site = Site::new(ROUTES).await;
    let task = site.rig.task(json!({ "grants": [{ "tool": "pay", "max": 2 }] })).await;
    let mut keys = Vec::new();
    for cents in ["1.10", "9007199254740993"] {
        let arguments = Json::parse(format!(r#"{{"cents":{cents},"to":{{"n":1e40}}}}"#), Default::default());
        Reply(task.session.call("pay", arguments.unwrap()).await).ok();
        let seen = site.only();
        assert_eq!(seen.body, format!(r#"{{"cents":{cents},"tenant":"acme","to":{{"n":1e40}}}}"#));
        assert_eq!(seen.headers["content-type"], "application/json");
        keys.push(seen.headers["idempotency-key"].clone());
    }
    assert_ne!(keys[0], keys[1]);
}

#[tokio::test]
async fn a_route_with_no_contract_waits_for_a_person() {
    let seen = Site::new(ROUTES).await.sent_approved("note", json!({ "text": "a&b=c\r\n" })).await;
    assert_eq!((&*seen.line, &*seen.body), ("PUT /v1/notes?lang=en", "text=a%26b%3Dc%0D%0A"));
    assert_eq!(seen.headers["content-type"], "application/x-www-form-urlencoded");
}

#[tokio::test]
async fn a_method_that_changes_things_is_a_read_only_if_the_operator_says_so() {
    let routes = "routes.find.route = 'POST /find'\nroutes.wipe.route = 'DELETE /all'\nreads = ['find']";
    let site = Site::new(&format!("{routes}\n[upstreams.shop.tools]\nfind.tier = 0\nwipe.tier = 0")).await;
    assert!(site.call("wipe", json!({})).await.text().contains("`reads`"));
    assert_eq!(site.sent("find", json!({})).await.line, "POST /v1/find");
}

#[tokio::test]
async fn p3_a_route_serves_as_a_look_up() {
    let toml = r#"
routes.owner.route = "GET /owners/{id}"
routes.get.route = "GET /orders/{id}"
[upstreams.shop.tools]
get = { tier = 0, resource = "order:{id}" }
[resources.order]
lookup = { upstream = "shop", tool = "owner", args.id = { from = "resource.id" } }
id = "/id"
tenant = "/tenant"
"#;
    let site = Site::with(toml, SHOP, |seen| match seen.line.rsplit('/').next().unwrap() {
        "A1" => answer(200, "application/json", r#"{"id":"A1","tenant":"acme"}"#),
        "G1" => answer(200, "application/json", r#"{"id":"G1","tenant":"globex"}"#),
        "D1" => answer(503, "text/plain", "down"),
        _ => answer(404, "text/plain", "no"),
    })
    .await;
    assert_eq!(site.call("get", json!({ "id": "D1" })).await.code(), "upstream_down");
    for id in ["G1", "X1"] {
        assert_eq!(site.call("get", json!({ "id": id })).await.code(), "not_available");
    }
    site.call("get", json!({ "id": "A1" })).await.ok();
    assert_eq!(
        site.lines(),
        [
            "GET /v1/owners/D1",
            "GET /v1/owners/G1",
            "GET /v1/owners/X1",
            "GET /v1/owners/A1",
            "GET /v1/orders/A1"
        ]
    );
    assert_eq!(site.tools().keys().collect::<Vec<_>>(), ["get"]);
}

#[tokio::test]
async fn a_look_up_changes_nothing_and_stays_on_its_route() {
    let toml = r#"
routes.owner.route = "POST /owners/{id}"
routes.get = { route = "GET /orders", query.id = "string" }
[upstreams.shop.tools]
get = { tier = 0, resource = "order:{id}" }
[resources.order]
lookup = { upstream = "shop", tool = "owner", args.id = { from = "resource.id" } }
"#;
    for (reads, id, sent) in
        [("", "A1", 0), ("reads = ['owner']", "../A1", 0), ("reads = ['owner']", "A1", 2)]
    {
        let site = Site::new(&format!("{reads}{toml}")).await;
        let reply = site.call("get", json!({ "id": id })).await;
        assert_eq!((reply.code() == "ok", site.lines().len()), (sent > 0, sent), "{reply:?}");
    }
}

#[test]
fn p7_any_text_is_refused_or_arrives_as_itself_in_its_own_place() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let site = runtime.block_on(Site::new(ROUTES));
    let config = ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let text = r"([a.;?#&=+@:é ]|%2e|%2F|%25|%|/|\\|\n){0,5}";
    let arrived = std::cell::Cell::new(0);
    let check = |(id, q): (String, String)| {
        if runtime.block_on(site.call("get", json!({ "id": id, "q": q }))).code() != "ok" {
            prop_assert!(site.lines().is_empty());
            return Ok(());
        }
        let url = url::Url::parse(&site.only().line.replace("GET ", "http://shop.example")).unwrap();
        let decode = |segment| percent_encoding::percent_decode_str(segment).decode_utf8().unwrap();
        prop_assert_eq!(url.path_segments().unwrap().map(decode).collect::<Vec<_>>(), ["v1", "orders", &id]);
        prop_assert_eq!(
            url.query_pairs().collect::<Vec<_>>(),
            [("q".into(), q.into()), ("lang".into(), "en".into())]
        );
        arrived.set(arrived.get() + 1);
        Ok(())
    };
    TestRunner::new(config).run(&(text, text), check).unwrap();
    assert!(arrived.get() > 30, "{arrived:?}");
}
