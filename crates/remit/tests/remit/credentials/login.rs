//! `remit login` and `remit logout`.

use tokio::io::AsyncWriteExt;

use super::*;
use crate::harness::assert_has;

async fn assert_logged_in_as(rig: &Rig, user: &str) {
    let server = rig.serve().await;
    assert_eq!(
        call(&agent(&server, "acme", "sam").await, &server, "whoami").await.text(),
        format!("you are {user}")
    );
    rig.assert_nothing_kept().await;
}

async fn paste(pending: &mut Pending, line: &str) {
    pending.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).await.unwrap();
}

#[tokio::test]
async fn a_running_gateway_takes_up_a_login_and_a_logout() {
    let rig = Rig::new(&[MCP, LOGIN]).await;
    let server = rig.serve().await;
    eventually("the log says what to do", async || server.log().contains("run `remit login up`")).await;
    let pending = rig.begin_login("").await;
    let redirected = rig.provider.browse(&pending.url).await;
    visit(&redirected.replace("state=", "state=forged").replace("code=", "code=forged")).await;
    visit(&redirected).await;
    pending.end().await.unwrap();
    let sam = agent(&server, "acme", "sam").await;
    assert_eq!(call(&sam, &server, "whoami").await.text(), "you are ana");
    assert_eq!(rig.received("whoami").await[0]["claims"]["scope"], "read");

    assert_eq!(rig.site.remit("logout up").await.success(), "Logged out.\n");
    eventually("the token is dropped", async || {
        call(&sam, &server, "whoami").await.decision("outcome").is_some()
    })
    .await;
    assert_eq!(
        rig.provider.get("requests").await,
        json!(["authorization_code 200", "/token/revocation 200"])
    );
    assert_eq!(rig.site.remit("logout up").await.success(), "There was no login.\n");
}

#[tokio::test]
async fn f15_a_headless_machine_logs_in_by_a_pasted_address() {
    let rig = Rig::new(&[MCP, LOGIN, "auth.login.client_id = 'terminal'"]).await;
    let mut pending = rig.begin_login("").await;
    let redirected = rig.provider.browse(&pending.url).await;
    paste(&mut pending, "something else").await;
    paste(&mut pending, &redirected).await;
    pending.end().await.unwrap();
    assert_logged_in_as(&rig, "ana").await;
}

#[tokio::test]
async fn f15_a_headless_machine_logs_in_by_device_flow() {
    let rig = Rig::new(&[MCP, LOGIN]).await;
    let pending = rig.begin_login("--device").await;
    eventually("it has polled", async || rig.provider.get("requests").await != json!([])).await;
    rig.provider.browse(&pending.url).await;
    pending.end().await.unwrap();
    assert_logged_in_as(&rig, "ana").await;
}

#[tokio::test]
async fn a_code_that_names_another_issuer_or_none_is_not_redeemed() {
    let rig = Rig::new(&[MCP, LOGIN]).await;
    for changed in ["iss=https%3A%2F%2Fother.example&was=", "was="] {
        let mut pending = rig.begin_login("").await;
        let redirected = rig.provider.browse(&pending.url).await;
        paste(&mut pending, &redirected.replace("iss=", changed)).await;
        assert_has(&pending.end().await.unwrap_err(), "does not come from the authorization server");
    }
    assert_eq!(rig.provider.get("requests").await, json!([]));
}

#[tokio::test]
async fn a_servers_metadata_cannot_steer_a_login() {
    // The provider is on loopback, and here only the upstream's metadata names it.
    let rig = Rig::new(&[MCP, "auth.login = {}"]).await;
    rig.site
        .remit("login up")
        .await
        .fails_with("address is not public, and is not listed; if you trust it, set it as `issuer`");

    rig.configure(&[MCP, LOGIN]);
    rig.upstream.set(json!({ "metadata": { "resource": rig.provider.url } })).await;
    rig.site.remit("login up").await.fails_with("describes another server");
    rig.upstream.set(json!({ "metadata": { "authorization_servers": [rig.upstream.url] } })).await;
    rig.site.remit("login up").await.fails_with("not `issuer`");
}

#[tokio::test]
async fn f14_a_users_login_serves_that_user_alone_and_opens_in_no_other_row() {
    let rig =
        Rig::new(&[MCP, LOGIN, "auth.login.per = 'user'\nlist_as = { tenant = 'acme', user = 'ana' }"]).await;
    rig.site.remit("login up").await.fails_with("name the user and the tenant");
    for (tenant, user) in [("acme", "ana"), ("globex", "bo")] {
        rig.provider.set(json!({ "user": user })).await;
        rig.log_in(&format!("--tenant {tenant} --user {user}")).await;
    }
    let server = rig.serve().await;
    let whoami = async |server: &Server, tenant, user| {
        call(&agent(server, tenant, user).await, server, "whoami").await
    };
    assert_eq!(whoami(&server, "acme", "ana").await.text(), "you are ana");
    assert_eq!(whoami(&server, "globex", "bo").await.text(), "you are bo");
    assert_unavailable(&whoami(&server, "acme", "bo").await);
    server.stop().await;

    let store = remit_store::Store::open(&rig.site.path("data")).await.unwrap();
    let [ana, bo] = <[_; 2]>::try_from(store.entries("login", None, 9).await.unwrap()).unwrap();
    let (from_version, entry) = (Some(bo.version), remit_store::Entry { value: ana.value, ..bo });
    store.commit(vec![remit_store::Change::PutEntry { from_version, entry }]).await.unwrap();
    assert_unavailable(&whoami(&rig.serve().await, "globex", "bo").await);
}

#[tokio::test]
async fn f15_a_login_opens_only_under_its_key_and_for_its_address() {
    let key = "[credentials]\nkey = { secret = 'root' }\n[secrets.root]\nfile = 'root.key'";
    let rig = Rig::new(&[MCP, LOGIN, key]).await;
    rig.site.write("root.key", &"a".repeat(32));
    rig.log_in("").await;
    assert_logged_in_as(&rig, "ana").await;
    assert!(!rig.site.path("data/remit.key").exists());

    let has_no_login = async || {
        let server = rig.serve().await;
        eventually("it has no login", async || server.log().contains("run `remit login up`")).await;
    };
    rig.configure(&[&MCP.replace("/mcp", "/elsewhere"), LOGIN, key]);
    has_no_login().await;

    rig.configure(&[MCP, LOGIN, key]);
    rig.site.write("root.key", &"b".repeat(32));
    rig.site.remit("login up").await.fails_with("another root key");
    let refused = rig.site.remit("serve --listen 127.0.0.1:0").await;
    refused.fails_with("another root key");
    let replaces = refused.stderr.split('`').find(|quoted| quoted.starts_with("replaces")).unwrap();
    rig.site.edit("remit.toml", "[credentials]", &format!("[credentials]\n{replaces}"));
    has_no_login().await;
    rig.site.write("root.key", &"a".repeat(32));
    rig.site.remit("serve --listen 127.0.0.1:0").await.fails_with("another root key");
}
