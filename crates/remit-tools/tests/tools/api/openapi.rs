//! Importing a description.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::draft::options;
use super::server::{SHOP, Site, answer};

const ALL: &str = "openapi = 'shop.yaml'\n";

async fn importing(description: Value) -> Site {
    Site::with(ALL, &description.to_string(), |_| answer(200, "application/json", "{}")).await
}

fn taking(schema: Value, schemas: Value) -> Value {
    let body = json!({ "content": { "application/json": { "schema": schema } } });
    let paths = json!({ "/x": { "post": { "operationId": "x", "requestBody": body }, "get": {} } });
    json!({ "openapi": "3.1.0", "paths": paths, "components": { "schemas": schemas } })
}

fn reference(name: impl std::fmt::Display) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

#[tokio::test]
async fn operations_are_picked_by_name_id_tag_and_route() {
    for (picking, expected) in [
        (
            "operations = ['tag:orders']\nexclude = ['DELETE *']",
            &["getOrder", "listOrders", "orders_create"][..],
        ),
        ("operations = ['orders/create', 'GET /orders/{id}']", &["getOrder", "orders_create"]),
        ("operations = ['delete_*', '* /photos']", &["addPhoto", "delete_orders_id"]),
    ] {
        let mut names: Vec<_> = Site::new(&format!("{ALL}{picking}")).await.tools().keys().cloned().collect();
        names.sort();
        assert_eq!(names, expected);
    }
}

#[tokio::test]
async fn f7_the_dialect_of_3_0_and_a_cycle_become_json_schema() {
    let site = Site::new(ALL).await;
    let schema = &site.tools()["orders_create"];
    assert_eq!(schema["required"], json!(["total"]));
    assert_eq!(schema["properties"]["total"], json!({ "type": "number", "exclusiveMinimum": 0 }));
    assert_eq!(schema["properties"]["note"], json!({ "type": ["string", "null"] }));
    assert_eq!(schema["$defs"]["Item"]["properties"]["parts"]["items"], json!({ "$ref": "#/$defs/Item" }));
    let item = |leaf| json!({ "name": "a", "parts": [{ "name": "b", "parts": [leaf] }] });
    for wrong in [
        json!({ "total": 0 }),
        json!({ "total": 1, "id": "x" }),
        json!({ "total": 1, "item": item(json!({})) }),
    ] {
        site.refuses("orders_create", wrong).await;
    }
    let order = json!({ "total": 1, "note": null, "item": item(json!({ "name": "c" })) });
    let seen = site.sent_approved("orders_create", order.clone()).await;
    assert_eq!(serde_json::from_str::<Value>(&seen.body).unwrap(), order);
}

#[tokio::test]
async fn f7_a_ref_that_leaves_the_file_is_never_fetched() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let remote = json!({ "$ref": format!("http://{}/schema", listener.local_addr().unwrap()) });
    let site = importing(taking(json!({ "properties": { "a": { "items": remote } } }), json!({}))).await;
    assert_eq!(site.tools().keys().collect::<Vec<_>>(), ["get_x"]);
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[tokio::test]
async fn each_style_is_written_as_the_specification_shows() {
    let site = Site::new(&format!("{ALL}[upstreams.shop.tools]\nlistOrders.tier = 0\ngetMap.tier = 0")).await;
    for (arguments, query) in [
        (json!({ "country": "NO" }), "country=NO"),
        (json!({ "ids": ["a b", "c"] }), "ids=a%20b,c"),
        (json!({ "tags": ["a", "b"] }), "tags=a%7Cb"),
        (json!({ "filter": { "R": 100, "G": [2] } }), "filter%5BR%5D=100&filter%5BG%5D%5B0%5D=2"),
        (json!({ "more": { "R": 100, "G": true } }), "R=100&G=true"),
        (json!({ "where": { "a": 1 } }), "where=%7B%22a%22%3A1%7D"),
    ] {
        let seen = site.sent("listOrders", arguments).await;
        assert_eq!(seen.line, format!("GET /v1/orders?{query}"));
        assert_eq!(seen.headers["accept"], "application/json");
    }
    let map = site.sent("getMap", json!({ "point": { "x": 1, "y": 2 }, "layers": ["a", "b"] })).await;
    assert_eq!(map.line, "GET /v1/maps/;x=1;y=2/.a.b");
    site.refuses("getMap", json!({ "point": { "x": 1 }, "layers": ["", ""] })).await;
}

#[tokio::test]
async fn forms_are_encoded_and_two_arguments_of_one_name_stay_apart() {
    let site = Site::new(ALL).await;
    let refund = site
        .sent_approved("createRefund", json!({ "id": "o1", "body_id": "r1", "meta": { "k": "v" } }))
        .await;
    assert_eq!((&*refund.line, &*refund.body), ("POST /v1/orders/o1/refunds", "id=r1&meta%5Bk%5D=v"));
    let photo = site.sent_approved("addPhoto", json!({ "file": "<svg/>", "title": "a\r\n--" })).await;
    let boundary =
        photo.headers["content-type"].to_str().unwrap().strip_prefix("multipart/form-data; boundary=");
    let expected = "--B\r\nContent-Disposition: form-data; name=\"file\"; filename=\"file\"\r\n\r\n<svg/>\r\n\
        --B\r\nContent-Disposition: form-data; name=\"title\"\r\n\r\na\r\n--\r\n--B--\r\n";
    assert_eq!(photo.body.replace(boundary.unwrap(), "B"), expected);
}

#[tokio::test]
async fn f8_names_are_valid_and_distinct_whatever_the_order() {
    let long = "x".repeat(80);
    let mut paths = [
        ("/a", "a/b"),
        ("/b", "a.b"),
        ("/c", &format!("{long}1")),
        ("/d", &format!("{long}2")),
        ("/e", "日本"),
    ]
    .map(|(path, id)| (path.to_owned(), json!({ "get": { "operationId": id } })));
    let mut listings = Vec::new();
    let valid = regex::Regex::new("^[A-Za-z0-9_-]{1,56}$").unwrap();
    for _ in 0..2 {
        let site =
            importing(json!({ "openapi": "3.1.1", "paths": serde_json::Map::from_iter(paths.clone()) }))
                .await;
        listings.push(site.task.session.tools().iter().map(|tool| tool.raw().to_owned()).collect::<Vec<_>>());
        assert_eq!(site.tools().keys().filter(|name| valid.is_match(name)).count(), 5);
        paths.reverse();
    }
    assert_eq!(listings[0], listings[1]);
}

#[tokio::test]
async fn references_that_double_or_loop_cost_no_more_than_their_text() {
    let link =
        |n: usize| (n.to_string(), json!({ "properties": { "a": reference(n + 1), "b": reference(n + 1) } }));
    let mut schemas: serde_json::Map<_, _> = (0..250).map(link).collect();
    schemas.insert("250".into(), json!({ "allOf": [reference(250)] }));
    let site = importing(taking(
        json!({ "properties": { "a": reference(0), "z": reference(250) } }),
        schemas.into(),
    ))
    .await;
    assert!(site.tools()["x"].to_string().len() < 30_000);
    assert_eq!(
        site.sent_approved("x", json!({ "a": { "b": {} }, "z": 1 })).await.body,
        r#"{"a":{"b":{}},"z":1}"#
    );
    let site = importing(taking(reference("a"), json!({ "a": reference("b"), "b": reference("a") }))).await;
    assert_eq!(site.tools().keys().collect::<Vec<_>>(), ["get_x"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_description_gives_a_problem_or_a_draft_that_is_toml(at in 0..SHOP.len(), cut in 0..9_usize, put in "[-{}\\[\\]:$#/'\"a1é\n ]{0,3}") {
        let damaged = format!("{}{put}{}", &SHOP[..at], SHOP.get(at + cut..).unwrap_or_default());
        match remit_tools::api::draft(&damaged, &options("shop.yaml")) {
            Ok(text) => prop_assert!(text.parse::<toml::Table>().is_ok(), "{}", text),
            Err(problem) => prop_assert!(!problem.message.is_empty()),
        }
    }
}
