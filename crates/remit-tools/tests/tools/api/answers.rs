//! What the model gets.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::server::{SHOP, Site, TOKEN, answer};

const GET: &str = "routes.get.route = 'GET /{kind}'\n[upstreams.shop.tools.get]\ntier = 0\n";
const JSON: &str = "application/json";

#[tokio::test]
async fn json_becomes_an_object_and_anything_but_success_a_failure() {
    let site = Site::with(GET, SHOP, |seen| match seen.line.rsplit('/').next().unwrap() {
        "object" => answer(200, "application/hal+json; charset=utf-8", "\u{feff}{\"n\":1.10}"),
        "list" => answer(200, JSON, "[1]"),
        "value" => answer(201, JSON, "true"),
        "latin" => answer(200, "text/plain; charset=iso-8859-1", *b"caf\xe9"),
        "image" => answer(200, "image/png", *b"\x89PNG\0"),
        "none" => answer(204, JSON, ""),
        _ => answer(404, JSON, r#"{"error":"gone"}"#),
    })
    .await;
    let get = async |kind: &str| site.call("get", json!({ "kind": kind })).await;
    assert_eq!(get("object").await.ok(), r#"{"n":1.10}"#);
    assert_eq!(get("object").await.data(), json!({ "n": 1.1 }));
    assert_eq!(get("list").await.data(), json!({ "items": [1] }));
    assert_eq!(get("value").await.data(), json!({ "value": true }));
    assert_eq!(get("latin").await.ok(), "café");
    assert_eq!(get("image").await.ok(), "HTTP 200 OK\n5 bytes that are not text");
    assert_eq!(get("none").await.ok(), "HTTP 204 No Content");
    let missing = get("other").await;
    assert_eq!((missing.code(), &*missing.text()), ("failed", "HTTP 404 Not Found\n{\"error\":\"gone\"}"));
}

#[tokio::test]
async fn i5_a_list_is_filtered_and_one_that_cannot_be_read_is_withheld() {
    let contract = "result = { records = '/items/*', resource = 'order', keep = ['id'] }";
    let toml = format!("{GET}{contract}\n[resources.order]\nid = '/id'\ntenant = '/tenant'");
    let site = Site::with(&toml, SHOP, |seen| match seen.line.ends_with("good") {
        true => answer(200, JSON, r#"[{"id":"A1","tenant":"acme"},{"id":"G1","tenant":"globex"}]"#),
        false => answer(200, JSON, r#"[{"id":"G1","tenant":"globex","tenant":"acme"}]"#),
    })
    .await;
    assert_eq!(
        site.call("get", json!({ "kind": "good" })).await.data(),
        json!({ "items": [{ "id": "A1" }] })
    );
    assert_eq!(site.call("get", json!({ "kind": "twice" })).await.code(), "result_withheld");
}

#[tokio::test]
async fn p8_a_credential_that_the_server_echoes_does_not_reach_the_model() {
    let site = Site::with(&format!("bearer = {{ env = 'TOKEN' }}\n{GET}"), SHOP, |seen| {
        let header = seen.headers["authorization"].to_str().unwrap();
        let quoted = |text: String| answer(200, JSON, format!(r#"{{"you":"{text}"}}"#));
        match seen.line.rsplit('/').next().unwrap() {
            "plain" => quoted(header.into()),
            "escaped" => quoted(header.replace('/', r"\/").replace('+', r"\u002B").replace('Z', r"\u005a")),
            "url" => quoted(header.replace('/', "%2f").replace('+', "%252B").replace('=', "%3D")),
            "html" => quoted(header.replace('/', "&#x2F;").replace('+', "&#43;").replace('=', "&equals;")),
            "base64" => quoted(STANDARD.encode(header)),
            "utf16" => answer(
                200,
                "text/plain; charset=utf-16le",
                header.bytes().flat_map(|b| [b, 0]).collect::<Vec<_>>(),
            ),
            _ => answer(401, "text/plain", format!("{header} is wrong")),
        }
    })
    .await;
    let get = async |kind: &str| site.call("get", json!({ "kind": kind })).await;
    for kind in ["plain", "escaped", "url", "html"] {
        assert_eq!(get(kind).await.data(), json!({ "you": "Bearer [credential]" }), "{kind}");
    }
    assert_eq!(get("base64").await.data(), json!({ "you": "QmVhcmVyIHRv[credential]MD0=" }));
    assert_eq!(get("utf16").await.ok(), "Bearer [credential]");
    assert_eq!(get("error").await.text(), "HTTP 401 Unauthorized\nBearer [credential] is wrong");
}

#[tokio::test]
async fn p8_basic_and_header_credentials_are_sent_and_not_echoed() {
    let credentials =
        "basic = { user = 'ann', password = { env = 'TOKEN' } }\nheaders.X-Key = { env = 'TOKEN' }";
    let site = Site::with(&format!("{credentials}\n{GET}"), SHOP, |seen| {
        answer(
            200,
            "text/plain",
            format!("ann {:?} {:?}", seen.headers["authorization"], seen.headers["x-key"]),
        )
    })
    .await;
    let text = site.call("get", json!({ "kind": "x" })).await.ok();
    assert_eq!(text.replace('=', ""), r#"ann "Basic [credential]" "[credential]""#);
    let seen = site.only();
    assert_eq!(seen.headers["authorization"], format!("Basic {}", STANDARD.encode(format!("ann:{TOKEN}"))));
    assert_eq!(seen.headers["x-key"], TOKEN);
}
