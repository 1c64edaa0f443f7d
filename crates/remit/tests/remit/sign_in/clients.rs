//! Stock clients, from the first 401 to a tool's result.

use std::fs;

use hyper::Request;
use tokio::process::Command;

use super::*;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const METADATA: &str = "/.well-known/oauth-protected-resource";
/// It says whom each call is for.
const UPSTREAM: &str = "
[upstreams.up]
url = 'UPSTREAM/mcp'
internal = true
tools.whoami = { tier = 0 }
list_as = { tenant = 'remit', user = 'lister' }
";

impl Rig {
    /// With its real address as the audience, and an upstream that takes the tokens of `auth`.
    async fn reachable(auth: &str) -> (Self, NodeServer) {
        let (rig, upstream) = tokio::join!(Self::start(""), NodeServer::start("protected"));
        let (remit, provider) = (&rig.server.url, &rig.provider.url);
        let trusted = match auth.contains("exchange") {
            true => json!({ "issuer": provider, "jwks": format!("{provider}/jwks") }),
            false => json!({ "issuer": remit, "jwks": format!("{remit}/.well-known/jwks.json") }),
        };
        upstream.set(trusted).await;
        rig.provider.set(json!({ "user": "sam", "claims": profile(), "trustedKeys": format!("{remit}/.well-known/jwks.json") })).await;
        rig.site.write("client.key", "the+machine's:secret%");
        rig.site.write("policy.cedar", "permit (principal, action, resource);");
        rig.site.append(
            "remit.toml",
            &format!("[credentials]\nissuer = '{remit}'\n[limits]\nstartup_wait = '60s'"),
        );
        rig.reconfigure(AUDIENCE, &format!("{remit}/mcp")).await;
        let more = format!("{UPSTREAM}{auth}\n[limits]").replace("UPSTREAM", &upstream.url);
        rig.reconfigure("[limits]", &more.replace("PROVIDER", provider)).await;
        (rig, upstream)
    }

    async fn stock_client(&self, kind: &str, tool: &str) -> Value {
        let (program, script) = match kind {
            "python" => ("venv/bin/python", "clients/python_signing_in.py"),
            _ => ("bin/node", "oauth/client.cjs"),
        };
        let mut client = Command::new(format!("{ROOT}/target/test-tools/{program}"));
        client.arg(format!("{ROOT}/tests/{script}")).args([
            kind,
            &format!("{}/mcp", self.server.url),
            tool,
            "{}",
        ]);
        client.env_clear().env("HOME", self.site.path("")).kill_on_drop(true);
        client.env("NODE_PATH", format!("{ROOT}/target/test-tools/npm/node_modules"));
        serde_json::from_str(&Ran::to_end(&mut client).await.success()).unwrap()
    }

    /// Once the server has stopped, no file or upstream has the tokens, by their order of issue, that are users' own.
    async fn assert_no_trace(self, upstream: &NodeServer, is_users: impl Fn(usize) -> bool) {
        self.server.stop().await;
        let data = fs::read_dir(self.site.path("data")).unwrap().map(|entry| entry.unwrap().path());
        let files =
            data.chain([self.site.path("serve.log")]).flat_map(|file| fs::read(file).unwrap_or_default());
        let seen =
            format!("{}{}", String::from_utf8_lossy(&Vec::from_iter(files)), upstream.set(json!({})).await);
        let issued = self.provider.get("issued").await;
        let own = issued.as_array().unwrap().iter().enumerate().filter(|(at, _)| is_users(*at));
        let own = Vec::from_iter(own.map(|(_, token)| token.as_str().unwrap().rsplit('.').next().unwrap()));
        assert!(!own.is_empty() && own.iter().all(|signature| !seen.contains(signature)));
    }
}

#[tokio::test]
async fn p8_official_clients_sign_in_and_the_upstream_sees_the_user_and_not_the_token() {
    let (rig, upstream) = Rig::reachable("auth.jwt = {}").await;
    for (kind, user) in [("v1", "sam"), ("auto", "sam"), ("legacy", "lee"), ("python", "kim")] {
        rig.provider.set(json!({ "user": user })).await;
        assert_has(&rig.stock_client(kind, "whoami").await.to_string(), &format!("you are {user}"));
    }
    // Each run registered a client of its own.
    assert_eq!(rig.tasks().await.len(), 3);
    rig.assert_no_trace(&upstream, |_| true).await;
}

#[tokio::test]
async fn p8_a_users_token_is_exchanged_for_one_that_is_the_upstreams_own() {
    let auth = "[upstreams.up.auth.exchange]
        token_url = 'PROVIDER/token'
        client_id = 'machine'
        client_secret = { file = 'client.key' }
        subject = 'user'";
    let (rig, upstream) = Rig::reachable(auth).await;
    let before = rig.provider.get("issued").await.as_array().unwrap().len();
    assert_has(&rig.stock_client("auto", "whoami").await.to_string(), "you are sam");
    // A host's task for the same name has not shown the token.
    let hosted = rig.server.agent().await.call(&rig.server, "whoami", json!({})).await;
    assert_has(hosted.text(), "has no credential");
    rig.assert_no_trace(&upstream, |at| at == before).await;
}

#[tokio::test]
async fn a_refusal_says_where_to_sign_in_and_with_which_scope() {
    let rig = Rig::start("").await;
    let send = async |request: hyper::http::request::Builder| {
        let request = request.body(Default::default()).unwrap();
        let client = remit_mcp::http_client(request.uri(), None, std::time::Duration::from_secs(60)).unwrap();
        client.request(request).await.unwrap()
    };
    let place = format!(r#"resource_metadata="https://remit.example{METADATA}/mcp", scope="read""#);
    for (token, status, error) in [
        (String::new(), 401, ""),
        (rig.token(json!({ "exp": 1 })).await, 401, r#"error="invalid_token", "#),
        (rig.token(json!({ "scope": "write" })).await, 403, r#"error="insufficient_scope", "#),
    ] {
        let request = Request::post(format!("{}/mcp", rig.server.url));
        let response = send(request.header("authorization", format!("Bearer {token}"))).await;
        assert_eq!(response.status(), status);
        assert_eq!(response.headers()["www-authenticate"], format!("Bearer {error}{place}"));
    }
    for path in [METADATA.to_owned(), format!("{METADATA}/mcp")] {
        let expected = json!({
            "resource": AUDIENCE, "authorization_servers": [rig.provider.url],
            "scopes_supported": ["read"], "bearer_methods_supported": ["header"],
        });
        assert_eq!(rig.server.described("", &path, None).await, expected);
        let from_page =
            Request::get(format!("{}{path}", rig.server.url)).header("origin", "http://localhost:6274");
        assert_eq!(send(from_page).await.headers()["access-control-allow-origin"], "*");
    }
    assert_eq!(Site::served().await.1.api("", METADATA, None).await.0, 404);
}
