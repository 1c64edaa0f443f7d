//! Who gets through the HTTP door: credentials, `Origin`, `Host` and TLS.

mod approving;
mod calls;
mod described;
mod hosting;
mod inbox;
mod prompts;
pub mod terminal;
mod webhooks;

use crate::harness::*;

#[tokio::test]
async fn p1_each_credential_opens_only_its_own_route() {
    let (site, server) = Site::served().await;
    let sam = server.agent().await;
    for key in [&sam.token, APPROVER_KEY, "guess", ""] {
        assert_eq!(server.api(key, "/v1/tasks", Some(task(json!({})))).await.0, 401);
    }
    for token in [HOST_KEY, APPROVER_KEY, &sam.task, ""] {
        let impostor = Agent { task: String::new(), token: token.into() };
        assert_eq!(impostor.call(&server, "get_ticket", ticket("A1")).await.status, Some(401));
    }
    assert_eq!(site.calls_received(), 0);
    assert_eq!(sam.call(&server, "get_ticket", ticket("A1")).await.data()["id"], "A1");
}

#[tokio::test]
async fn p1_a_host_opens_only_well_formed_tasks_for_its_own_tenants() {
    let site = Site::new().await;
    site.edit("remit.toml", "[hosts.app]", "[hosts.app]\ntenants = ['acme']");
    let server = Server::start(&site).await;
    let changed = |changes| task(changes).to_string();
    for (body, status, message) in [
        (changed(json!({ "tenant": "globex" })), 403, "may not act for that tenant"),
        (changed(json!({ "user": "" })), 400, "`user` must be"),
        (changed(json!({ "grant": [] })), 400, "unknown field `grant`"),
        (changed(json!({ "grants": [{ "tool": "send_email", "max": -1 }] })), 400, "grants[0].max"),
        (changed(json!({ "attributes": { "projects": 7, "groups": [] } })), 400, "projects"),
        (r#"{"user":"sam","tenant":"acme","tenant":"globex"}"#.into(), 400, "key"),
        (r#"["sam","acme"]"#.into(), 400, "must be a JSON object"),
    ] {
        let bearer = format!("Bearer {HOST_KEY}");
        let answer = server.send("/v1/tasks", &[("authorization", &bearer)], Some(body)).await;
        assert_eq!(answer.0, status, "{answer:?}");
        assert_has(answer.1["error"].as_str().unwrap(), message);
    }
    let (status, opened) = server.api(HOST_KEY, "/v1/tasks", Some(task(granting("send_mail", 1)))).await;
    assert_eq!(status, 201);
    assert_has(opened["warnings"][0].as_str().unwrap(), "`send_mail`");
}

#[tokio::test]
async fn p8_no_token_or_key_is_stored_logged_or_forwarded() {
    let (site, server) = Site::served().await;
    let sam = server.agent().await;
    let id = sam.call(&server, "refund_invoice", refund(100)).await.approval();
    assert_eq!(server.answer(APPROVER_KEY, &id, "approve").await.0, 200);
    server.crash().await;

    let stored = std::fs::read_dir(site.path("data")).unwrap().map(|entry| entry.unwrap().path());
    let files = stored.chain(["serve.log", "desk/requests.jsonl"].map(|name| site.path(name)));
    let bytes: Vec<_> = files.flat_map(|path| std::fs::read(path).unwrap()).collect();
    let everything = String::from_utf8_lossy(&bytes);
    assert!(everything.contains(&sam.task));
    for secret in [sam.token.trim_start_matches("remit_"), HOST_KEY, APPROVER_KEY] {
        assert!(!everything.contains(secret), "{secret} was written down");
    }
}

#[tokio::test]
async fn p1_a_token_expires_for_good() {
    let (site, server) = Site::served().await;
    let (lasting, brief) = (server.agent().await, server.open(json!({ "expires_in": "1s" })).await);
    let status = async |agent: &Agent, server: &Server| {
        agent.request(server, "tools/list", json!({})).await.status.unwrap()
    };
    eventually("it expires", async || status(&brief, &server).await == 401).await;
    server.stop().await;
    let server = Server::start(&site).await;
    assert_eq!((status(&brief, &server).await, status(&lasting, &server).await), (401, 200));
}

#[tokio::test]
async fn p1_a_host_cannot_ask_for_more_than_the_token_life() {
    let (_site, server) = Site::served_with("[limits]\ntoken_life = '1s'").await;
    let sam = server.open(json!({ "expires_in": "24h" })).await;
    eventually("it expires", async || {
        sam.request(&server, "tools/list", json!({})).await.status == Some(401)
    })
    .await;
}

#[tokio::test]
async fn web_pages_are_kept_out_by_origin_and_host() {
    let listed = "[server]\nhosts = ['remit.example']\norigins = ['https://app.example']";
    let (_site, server) = Site::served_with(listed).await;
    for (name, value, admitted) in [
        ("host", "localhost:7380", true),
        ("host", "[::1]:7380", true),
        ("host", "Remit.Example:443", true),
        ("host", "rebound.example", false),
        ("host", "localhost.rebound.example", false),
        ("host", "rebound.example@localhost", false),
        ("host", "192.0.2.1", false),
        ("origin", "http://localhost:3000", true),
        ("origin", "https://app.example", true),
        ("origin", "http://app.example", false),
        ("origin", "https://app.example.rebound.example", false),
        ("origin", "http://127.0.0.1.rebound.example", false),
        ("origin", "null", false),
    ] {
        for (path, usual) in [("/healthz", 200), ("/livez", 200), ("/mcp", 401), ("/v1/approvals", 401)] {
            let (status, _) = server.send(path, &[(name, value)], None).await;
            assert_eq!(status, if admitted { usual } else { 403 }, "{path} with {name}: {value}");
        }
    }
    let two = [("origin", "https://app.example"), ("origin", "https://rebound.example")];
    assert_eq!(server.send("/healthz", &two, None).await.0, 403);
}

#[tokio::test]
async fn tls_is_served_and_a_reload_renews_the_certificate() {
    let site = Site::new().await;
    site.make_certificate("server");
    site.make_certificate("next");
    site.append("remit.toml", "[server]\ntls = { cert = 'server.pem', key = 'server.key' }");
    let server = Server::start(&site).await;
    assert_eq!(server.agent().await.call(&server, "get_ticket", ticket("A1")).await.data()["id"], "A1");
    let trusting = async |ca: &str| site.remit(&format!("approvals --url {} --ca {ca}", server.url)).await;
    let in_the_clear = server.url.strip_prefix("https://").unwrap();
    site.remit(&format!("approvals --url http://{in_the_clear}")).await.fails_with("cannot reach");
    trusting("next.pem").await.fails_with("certificate");

    // Half renewed, the certificate does not match the key.
    site.write("first.pem", &site.read("server.pem"));
    site.write("server.pem", &site.read("next.pem"));
    assert_has(&server.reload().await, "not reloaded");
    trusting("first.pem").await.success();

    site.write("server.key", &site.read("next.key"));
    server.reload().await;
    trusting("next.pem").await.success();
    trusting("first.pem").await.fails_with("certificate");

    site.restore();
    assert_has(&server.reload().await, "turning `tls` on or off needs a restart");
}

#[tokio::test]
async fn beyond_loopback_nothing_is_served_without_tls_and_long_keys() {
    let site = Site::new().await;
    // The port is taken and the data folder cannot be made, so no outcome here serves a network.
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    site.write("data", "");
    let serve = format!("serve --listen 0.0.0.0:{}", taken.local_addr().unwrap().port());
    site.remit(&serve).await.fails_with("is not loopback, and without TLS");

    site.make_certificate("server");
    site.append("remit.toml", "[server]\ntls = { cert = 'server.pem', key = 'server.key' }");
    site.remit(&serve).await.fails_with("is shorter than the 32 characters");

    let long_keys = [("REMIT_HOST_KEY", "h".repeat(32)), ("REMIT_APPROVER_KEY", "a".repeat(32))];
    // Past both checks, and stopped only by the port or the folder.
    Ran::to_end(site.command(&serve).envs(long_keys)).await.fails_with("error: cannot ");
}
