//! Secrets by handle.

use std::collections::HashMap;

use futures_util::future::join_all;
use tokio::io::AsyncWriteExt;

use super::*;
use crate::harness::assert_has;

const BEARER: &str = "bearer = { secret = 'key' }\n";
const PER_USER: &str = "
list_as = { tenant = 'acme', user = 'lister' }
[secrets.key]
file = 'keys/{tenant}/{user}'
upstreams = ['up']
";

async fn with_users(more: &str) -> (Rig, Server) {
    let rig = Rig::new(&[MCP, BEARER, more, PER_USER]).await;
    for (tenant, user) in [("acme", "lister"), ("acme", "ana"), ("acme", "bo"), ("globex", "ana")] {
        rig.give_key(&format!("keys/{tenant}/{user}"), &format!("{user}@{tenant}")).await;
    }
    let server = rig.serve().await;
    (rig, server)
}

#[tokio::test]
async fn f14_each_user_has_their_own_secret_and_session_and_never_anothers() {
    let (rig, server) = with_users("").await;
    let callers = [("acme", "ana"), ("acme", "bo"), ("globex", "ana")];
    join_all(callers.repeat(3).into_iter().map(async |(tenant, user)| {
        let reply = call(&agent(&server, tenant, user).await, &server, "whoami").await;
        assert_eq!(reply.text(), format!("you are {user}@{tenant}"));
    }))
    .await;
    for (tenant, user) in [("globex", "bo"), ("globex", "../acme/bo"), ("acme", "Bo"), ("acme/.", "bo")] {
        assert_unavailable(&call(&agent(&server, tenant, user).await, &server, "whoami").await);
    }
    assert_eq!(rig.received("whoami").await.len(), 9);

    let mut owners = HashMap::new();
    for request in rig.received("").await.iter().filter(|request| request["session"].is_string()) {
        let owner = &request["claims"]["sub"];
        assert_eq!(owners.entry(request["session"].to_string()).or_insert(owner.clone()), owner);
    }
    assert_eq!(owners.len(), 4);
    server.stop().await;
    rig.assert_nothing_kept().await;
}

#[tokio::test]
async fn f14_the_listers_resources_are_not_shown_and_a_user_reads_their_own() {
    let (_rig, server) = with_users("resources.'diary://{name}' = { tier = 0 }\n").await;
    let ana = agent(&server, "acme", "ana").await;
    assert_eq!(ana.list(&server, "resources/list").await["resources"], json!([]));
    let read = ana.request(&server, "resources/read", json!({ "uri": "diary://ana" })).await;
    assert_has(read.text(), "ana@acme");
}

#[tokio::test]
async fn p7_a_tool_that_differs_in_a_users_session_is_not_called_there() {
    let (rig, server) = with_users("sessions = 1\n").await;
    rig.upstream.set(json!({ "oddUser": "bo@acme" })).await;
    let (ana, bo) = (agent(&server, "acme", "ana").await, agent(&server, "acme", "bo").await);
    assert_unavailable(&call(&bo, &server, "whoami").await);
    assert_eq!(call(&ana, &server, "whoami").await.text(), "you are ana@acme");
    assert_eq!(call(&bo, &server, "pay").await.text(), "paid");
    assert_eq!(rig.received("whoami").await.len(), 1);
    eventually("each session has made room for the next", async || {
        rig.received("initialize").await.len() == 4
    })
    .await;
}

#[tokio::test]
async fn p8_a_secret_goes_with_its_own_tools_and_routes_only() {
    let cases = [
        [MCP, BEARER, "tools = ['whoami']"],
        [API, "api.bearer = { secret = 'key' }\n", "tools = ['whoami']"],
        [API, "api.bearer = { secret = 'key' }\n", "routes = ['GET UPSTREAM/private/*']"],
    ];
    for [upstream, bearer, binding] in cases {
        let rig =
            Rig::new(&[upstream, bearer, "[secrets.key]\nfile = 'key'\nupstreams = ['up']\n", binding]).await;
        rig.give_key("key", "desk").await;
        let server = rig.serve().await;
        let ana = agent(&server, "acme", "ana").await;
        assert_eq!(call(&ana, &server, "whoami").await.text(), "you are desk");
        call(&ana, &server, "pay").await.assert_denied("out_of_reach");
        assert_eq!(rig.received("pay").await.len(), 0);
    }
}

#[tokio::test]
async fn p8_fetch_sends_a_secret_on_its_routes_and_follows_no_redirect_with_it() {
    let rig = Rig::new(&["
        [upstreams.web.fetch]
        hosts = ['UPSTREAM']
        credentials = [{ secret = 'key' }]
        [secrets.key]
        file = 'keys/{tenant}'
        upstreams = ['web']
        routes = ['UPSTREAM/private/*']
    "])
    .await;
    rig.give_key("keys/acme", "acme").await;
    let server = rig.serve().await;
    let fetch = async |tenant: &str, path: &str| {
        let url = format!("{}{path}", rig.upstream.url);
        let task = json!({ "tenant": tenant, "attributes": {}, "request": url, "grants": [{ "tool": "fetch", "max": 1 }] });
        server.open(task).await.call(&server, "fetch", json!({ "url": url })).await
    };
    let text = |reply: Reply| reply.result().to_string();
    assert_has(&text(fetch("acme", "/private/page").await), "you are acme");
    assert_has(&text(fetch("acme", "/public/page").await), "authorization: undefined");
    assert_has(&text(fetch("acme", "/private/moved").await), "/public/page, which was not fetched");
    assert_has(&text(fetch("acme", "/private/..%2fadmin").await), "HTTP 401");
    assert_unavailable(&fetch("globex", "/private/page").await);
    assert_has(&text(fetch("globex", "/public/page").await), "authorization: undefined");
}

#[tokio::test]
async fn f15_a_command_runs_once_for_many_calls_and_again_when_its_secret_is_rejected() {
    let rig = Rig::new(&[
        API,
        r#"
        api.bearer = { secret = 'key' }
        [secrets.key]
        command = ['/bin/sh', '-c', 'echo "$1" >> runs; cat "keys/$1"', 'sh', '{tenant}']
        upstreams = ['up']
    "#,
    ])
    .await;
    rig.give_key("keys/acme", "acme").await;
    let server = rig.serve().await;
    let ana = agent(&server, "acme", "ana").await;
    for reply in join_all((0..10).map(|_| call(&ana, &server, "whoami"))).await {
        assert_eq!(reply.text(), "you are acme");
    }
    rig.upstream.set(json!({ "keys": {} })).await;
    rig.give_key("keys/acme", "rotated").await;
    assert_eq!(call(&ana, &server, "whoami").await.text(), "you are rotated");
    assert_unavailable(&call(&agent(&server, "--help $(x)", "ana").await, &server, "whoami").await);
    assert_eq!(rig.site.read("runs"), "acme\nacme\n_2d-help_20_24_28x_29\n");
}

#[tokio::test]
async fn f15_each_tenant_has_its_own_variable() {
    let secret = "api.bearer = { secret = 'key' }\n[secrets.key]\nenv = 'KEY_{tenant}'\nupstreams = ['up']\n";
    let rig = Rig::new(&[API, secret, "[local]\ntenant = 'acme'"]).await;
    rig.give_key("unused", "acme").await;
    for (variable, is_found) in [("KEY_ACME", true), ("KEY_GLOBEX", false)] {
        let mut stdio = rig.site.command("stdio");
        stdio.env(variable, rig.site.read("unused")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = stdio.spawn().unwrap();
        let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "whoami", "_meta": meta } });
        child.stdin.as_mut().unwrap().write_all(format!("{request}\n").as_bytes()).await.unwrap();
        let answer = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
        assert_has(&answer, if is_found { "you are acme" } else { "unavailable" });
    }
}

#[tokio::test]
async fn f15_a_child_gets_a_secret_in_its_environment() {
    let rig = Rig::new(&[r#"
        [upstreams.child]
        command = ['/bin/sh', '-c', 'echo "$TOKEN" > draft; /bin/mv draft seen']
        env.TOKEN = { secret = 'key' }
        [secrets.key]
        command = ['/bin/echo', 'from a command']
        upstreams = ['child']
    "#])
    .await;
    let _server = rig.serve().await;
    eventually("the child has run", async || rig.site.path("seen").exists()).await;
    assert_eq!(rig.site.read("seen"), "from a command\n");
}

#[tokio::test]
async fn p8_no_file_tool_reaches_a_tenants_folder_of_secrets() {
    let secret = "[secrets.key]\nfile = 'work/held/{tenant}/desk'\n[workspaces.project]\nroot = 'work'";
    let rig = Rig::new(&[secret]).await;
    rig.give_key("work/held/acme/desk", "acme").await;
    rig.site.write("work/notes.txt", "ordinary");
    let server = rig.serve().await;
    let ana = server.open(json!({ "attributes": {} })).await;
    let read = async |path: &str| ana.call(&server, "read_file", json!({ "path": path })).await;
    assert_has(&read("notes.txt").await.result().to_string(), "ordinary");
    read("held/acme/desk").await.assert_denied("out_of_reach");
}

const WORKSPACE: &str = "[workspaces.project]\nroot = 'work'\n";

impl Rig {
    /// Of these words in a file, those that an agent is shown.
    async fn readable<'a>(&self, server: &Server, words: &[&'a str]) -> Vec<&'a str> {
        self.site.write("work/notes.txt", &words.join(" and "));
        let reader = server.open(json!({ "attributes": {} })).await;
        let read = reader.call(server, "read_file", json!({ "path": "notes.txt" })).await;
        words.iter().copied().filter(|word| read.text().contains(word)).collect()
    }

    async fn with_workspace(parts: &[&str]) -> Self {
        let rig = Self::new(&[parts, &[WORKSPACE]].concat()).await;
        fs::create_dir(rig.site.path("work")).unwrap();
        rig
    }
}

#[tokio::test]
async fn p8_a_named_secret_is_masked_before_any_call_has_used_it() {
    let secret = "api.bearer.secret = 'key'\n[secrets.key]\nfile = 'up.key'\nupstreams = ['up']\n";
    let rig = Rig::with_workspace(&[API, secret]).await;
    rig.give_key("up.key", "acme").await;
    let key = rig.site.read("up.key");
    assert_eq!(rig.readable(&rig.serve().await, &["ordinary", key.trim()]).await, ["ordinary"]);
}

#[tokio::test]
async fn f13_a_childs_ordinary_settings_are_not_taken_for_secrets() {
    let rig = Rig::with_workspace(&["
        [upstreams.child]
        command = ['/bin/true']
        [upstreams.child.env]
        JIRA_PROJECT_KEY = 'PLATFORM'
        SORT_KEY = 'created_at'
        PGPASSWORD = 'postgres'
        GOOGLE_APPLICATION_CREDENTIALS = 'service.json'
        NODE_COMPAT = 'es2022-node'
        LICENCE_KEY = 'Zq8rTv91'
        API_KEY = 'qzrvtxlm'
        DB_PASSWORD = 'swordfish'
    "])
    .await;
    let ordinary = ["platform", "created_at", "postgres", "service.json", "es2022-node"];
    let words = [&ordinary[..], &["Zq8rTv91", "qzrvtxlm", "swordfish"]].concat();
    assert_eq!(rig.readable(&rig.serve().await, &words).await, ordinary);
}

#[tokio::test]
async fn p8_of_a_tenants_connection_string_the_password_is_masked_and_the_host_is_not() {
    let rig = Rig::with_workspace(&["
        [upstreams.shop]
        internal = true
        database.postgres.secret = 'database'
        database.queries.one = { sql = 'SELECT 1', description = 'One.' }
        tools.one.tier = 0
        [secrets.database]
        file = 'keys/{tenant}'
        upstreams = ['shop']
    "])
    .await;
    fs::create_dir(rig.site.path("keys")).unwrap();
    rig.site
        .write("keys/acme", "host=127.0.0.1 port=1 user=app dbname=orders_of_the_shop password=Zq8rTv91x");
    let server = rig.serve().await;
    assert_unavailable(&call(&server.open(json!({ "attributes": {} })).await, &server, "one").await);
    assert_eq!(rig.readable(&server, &["orders_of_the_shop", "Zq8rTv91x"]).await, ["orders_of_the_shop"]);
}

#[tokio::test]
async fn f13_one_tenants_secret_cannot_mask_a_word_for_the_others() {
    let secret = "api.bearer.secret = 'key'\n[secrets.key]\nfile = 'keys/{tenant}'\nupstreams = ['up']\n";
    let rig = Rig::with_workspace(&[API, secret]).await;
    rig.give_key("keys/acme", "acme").await;
    rig.site.write("keys/globex", "invoices");
    let server = rig.serve().await;
    let refused = call(&agent(&server, "globex", "bo").await, &server, "whoami").await;
    assert_unavailable(&refused);
    assert_has(refused.text(), "has no credential");
    assert_eq!(call(&agent(&server, "acme", "ana").await, &server, "whoami").await.text(), "you are acme");
    assert_eq!(rig.readable(&server, &["invoices"]).await, ["invoices"]);
}
