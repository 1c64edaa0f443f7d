//! An effect runs once, and on the version that was checked.

use std::path::Path;

use remit_tools::api::ApiConfig;
use serde_json::json;

use super::server::{SHOP, Site, answer};
use crate::egress::site::{Site as Server, response};
use crate::harness::{Rig, load};
use crate::seam::{effect, with_setting};

#[tokio::test]
async fn p6_a_write_carries_its_operation_and_version_and_a_changed_record_is_refused() {
    let server =
        Server::start(|target| response(if target == "/changed" { 412 } else { 200 }, "", "{}")).await;
    let toml = format!(
        "url = '{}'\nif_match = ['put']\nroutes.plain.route = 'PUT /{{id}}'
         routes.put = {{ route = 'PUT /{{id}}', headers.If-Match = 'string', required = ['If-Match'] }}",
        server.url("")
    );
    let config: ApiConfig = toml::from_str(&toml).unwrap();
    let api = with_setting(Path::new(""), "", |setting| config.build(setting)).unwrap();
    assert!(api.tools().iter().all(|tool| !tool.definition.to_string().contains("Match")));
    let put = async |tool, id, version| effect(&*api, (tool, json!({ "id": id })), "op-1", version).await;

    for (version, tag) in [("7", "\"7\""), ("\"a/b\"", "\"a/b\""), ("W/\"7\"", "W/\"7\"")] {
        put("put", "same", Some(version)).await.unwrap();
        let sent = server.requests().pop().unwrap();
        assert!(sent.contains(&format!("\r\nif-match: {tag}\r\n")), "{sent}");
        assert!(sent.contains("\r\nidempotency-key: op-1\r\n"), "{sent}");
    }
    for version in
        ["", "*", "\"*\"", "1\", \"2", "1\r\nX-Admin: 1", "a b"].map(Some).into_iter().chain([None])
    {
        assert!(put("put", "same", version).await.unwrap_err().ends_with("Nothing was done"), "{version:?}");
    }
    assert_eq!(server.requests().len(), 3);
    let stale = put("put", "changed", Some("7")).await.unwrap_err();
    assert_eq!(stale, "The record has changed since it was checked, and nothing was done");

    assert_eq!(put("plain", "changed", Some("7")).await.unwrap()["isError"], true);
    assert!(!server.requests().pop().unwrap().contains("if-match"));
}

#[test]
fn f1_a_precondition_that_would_not_hold_is_a_load_error() {
    for (more, expected) in [
        ("if_match = ['putt']", "did you mean `put`?"),
        ("if_match = ['put']\nheaders.if-match = '*'", "replace the version"),
    ] {
        let toml =
            format!("[upstreams.a.api]\nurl = 'http://127.0.0.1:1'\nroutes.put.route = 'PUT /a'\n{more}");
        let error = load(tempfile::tempdir().unwrap().path(), &toml, &[]).err().unwrap();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn p6_a_get_with_an_effect_is_not_sent_again_when_its_answer_is_lost() {
    let server =
        Server::start(|target| if target == "/ping" { response(200, "", "{}") } else { Vec::new() }).await;
    let toml = format!(
        "[upstreams.a]\ntools.ping.tier = 0\ntools.launch.tier = 3\n[upstreams.a.api]\nurl = '{}'
         routes.ping.route = 'GET /ping'\nroutes.launch.route = 'GET /launch'",
        server.url("")
    );
    let rig = Rig::start(tempfile::tempdir().unwrap(), &toml, &[]).await;
    let task = rig.task(json!({})).await;
    // This leaves a connection for the next call.
    task.call("ping", json!({})).await.ok();
    assert_ne!(rig.approved(&task, "launch", json!({})).await.code(), "ok");
    let [_, launch] = <[String; 2]>::try_from(server.requests()).unwrap();
    assert!(launch.contains("idempotency-key: "), "{launch}");
}

#[tokio::test]
async fn p6_a_write_that_a_proxy_lost_is_not_repeated_unasked() {
    let toml = "routes.pay.route = 'POST /{status}'
        [upstreams.shop.tools.pay]\ntier = 2\nreaders = []\nargs.status.role = 'content'";
    let site = Site::with(toml, SHOP, |seen| {
        answer(seen.line.rsplit('/').next().unwrap().parse().unwrap(), "text/plain", "")
    })
    .await;
    for (status, codes, sent) in [
        (422, ["failed", "failed"], 2),
        (502, ["outcome_unknown", "approval_needed"], 1),
        (504, ["outcome_unknown", "approval_needed"], 1),
    ] {
        let task = site.rig.task(json!({ "grants": [{ "tool": "pay", "max": 2 }] })).await;
        for code in codes {
            assert_eq!(task.call("pay", json!({ "status": status })).await.code(), code);
        }
        assert_eq!(site.lines().len(), sent);
    }
}

#[tokio::test]
async fn p7_the_etag_of_the_look_up_goes_back_with_the_write() {
    let toml = "if_match = ['close']\nroutes.whose.route = 'GET /{id}'\nroutes.close.route = 'DELETE /{id}'
        [upstreams.shop.tools]
        close = { tier = 3, resource = 'order:{id}' }
        [resources.order]
        version = '/@etag'
        audience = ['tenant']
        lookup = { upstream = 'shop', tool = 'whose', args.id.from = 'resource.id' }";
    let site = Site::with(toml, SHOP, |seen| {
        let now = if seen.line == "DELETE /v1/raced" { "\"v2\"" } else { "\"v1\"" };
        let holds = seen.line.starts_with("GET") || seen.headers["if-match"] == now;
        let mut response = answer(if holds { 200 } else { 412 }, "application/json", "{}");
        response.headers_mut().insert("etag", now.parse().unwrap());
        response
    })
    .await;
    assert_eq!(
        site.rig.approved(&site.rig.task(json!({})).await, "close", json!({ "id": "calm" })).await.data(),
        json!({})
    );
    let raced = site.rig.approved(&site.rig.task(json!({})).await, "close", json!({ "id": "raced" })).await;
    assert!(raced.text().contains("The record has changed"), "{raced:?}");
    assert_eq!(site.lines().iter().filter(|line| line.starts_with("DELETE")).count(), 2);
}
