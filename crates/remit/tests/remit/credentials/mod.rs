//! Credentials for upstreams, against a real OIDC provider and an MCP server from the official SDK.

mod canaries;
mod identity;
mod loading;
mod login;
mod refresh;
mod secrets;

use std::fs;
use std::process::Stdio;

use hyper::Request;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use crate::harness::oauth::{NodeServer, exchange};
use crate::harness::{Agent, Reply, Server, Site, Value, eventually, json};

const HEAD: &str = "
policy = 'policy.cedar'
hosts.app.key = { env = 'REMIT_HOST_KEY' }
approvers.lead.key = { env = 'REMIT_APPROVER_KEY' }
";
/// Any other key of the upstream can follow.
const MCP: &str = "
[upstreams.up]
url = 'UPSTREAM/mcp'
internal = true
tools.whoami = { tier = 0, result = { trust = 'trusted' } }
tools.echo = { tier = 0, result = { trust = 'trusted' } }
tools.pay = { tier = 2, result = { trust = 'trusted' } }
";
const API: &str = "
[upstreams.up]
internal = true
api.url = 'UPSTREAM'
api.routes.whoami.route = 'GET /private/whoami'
api.routes.echo.route = 'GET /private/echo'
api.routes.pay.route = 'POST /pay'
tools.whoami = { tier = 0, result = { trust = 'trusted' } }
tools.echo = { tier = 0, result = { trust = 'trusted' } }
tools.pay = { tier = 2, result = { trust = 'trusted' } }
";
const LOGIN: &str = "auth.login.issuer = 'PROVIDER'\n";
const ISSUER: &str = "[credentials]\nissuer = 'https://remit.example'\n";
const CLIENT: &str = "
token_url = 'PROVIDER/token'
client_id = 'machine'
client_secret = { file = 'client.key' }
";
const JWKS: &str = "/.well-known/jwks.json";

struct Rig {
    site: Site,
    provider: NodeServer,
    upstream: NodeServer,
}

/// A `remit login` that has printed the address to open.
struct Pending {
    child: Child,
    _lines: Lines<BufReader<ChildStdout>>,
    url: String,
}

impl Rig {
    async fn new(parts: &[&str]) -> Self {
        let (site, provider, upstream) =
            tokio::join!(Site::new(), NodeServer::provider(), NodeServer::start("protected"));
        upstream.set(json!({ "issuer": provider.url, "jwks": format!("{}/jwks", provider.url) })).await;
        site.write("policy.cedar", "permit (principal, action, resource);");
        site.write("client.key", "the+machine's:secret%");
        let rig = Self { site, provider, upstream };
        rig.configure(parts);
        rig
    }

    fn configure(&self, parts: &[&str]) {
        let toml =
            parts.concat().replace("UPSTREAM", &self.upstream.url).replace("PROVIDER", &self.provider.url);
        self.site.write("remit.toml", &format!("{HEAD}{toml}"));
    }

    /// Each starts one more process on the same data.
    async fn serve(&self) -> Server {
        _ = fs::rename(self.site.path("serve.log"), self.site.path("earlier.log"));
        Server::start_with(&self.site, "--log trace").await
    }

    /// Writes a key that the upstream takes for `owner`'s.
    async fn give_key(&self, file: &str, owner: &str) {
        let (mut keys, key) = (self.upstream.get("keys").await, format!("key-of-{owner}-5d1f0c"));
        keys[&key] = owner.into();
        self.upstream.set(json!({ "keys": keys })).await;
        fs::create_dir_all(self.site.path(file).parent().unwrap()).unwrap();
        self.site.write(file, &format!("{key}\n"));
    }

    async fn begin_login(&self, options: &str) -> Pending {
        let mut command = self.site.command(format!("login up {options}").trim());
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        while let Some(line) = lines.next_line().await.unwrap() {
            if line.starts_with("http") {
                return Pending { child, _lines: lines, url: line };
            }
        }
        panic!("{:?}", child.wait_with_output().await);
    }

    async fn log_in(&self, options: &str) {
        let pending = self.begin_login(options).await;
        visit(&self.provider.browse(&pending.url).await).await;
        pending.end().await.unwrap();
    }

    /// The upstream's record of each call of a tool or route.
    async fn received(&self, what: &str) -> Vec<Value> {
        let requests = self.upstream.get("requests").await;
        let is_it = |request: &&Value| request["what"].as_str().unwrap().ends_with(what);
        requests.as_array().unwrap().iter().filter(is_it).cloned().collect()
    }

    /// Makes the upstream reject every token that has been given out.
    async fn revoke(&self) {
        self.upstream.set(json!({ "revoked": self.provider.get("issued").await })).await;
        self.provider.set(json!({ "requests": [] })).await;
    }

    /// No token that the provider or the upstream saw is in a log or in the data folder.
    async fn assert_nothing_kept(&self) {
        let data = fs::read_dir(self.site.path("data")).unwrap().map(|entry| entry.unwrap().path());
        let files = data.chain(["serve.log", "earlier.log"].map(|log| self.site.path(log)));
        let bytes: Vec<_> = files.flat_map(|file| fs::read(file).unwrap_or_default()).collect();
        let (kept, seen) = (
            String::from_utf8_lossy(&bytes),
            [self.provider.get("issued").await, self.upstream.get("tokens").await],
        );
        let tokens: Vec<_> = seen.iter().flat_map(|tokens| tokens.as_array().unwrap()).collect();
        assert!(!tokens.is_empty() && tokens.iter().all(|token| !kept.contains(token.as_str().unwrap())));
    }
}

impl Pending {
    /// The error is what it wrote to standard error.
    async fn end(mut self) -> Result<(), String> {
        eventually("the login ends", async || self.child.try_wait().unwrap().is_some()).await;
        let output = self.child.wait_with_output().await.unwrap();
        if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
    }
}

async fn visit(url: &str) {
    assert_eq!(exchange(Request::get(url).body(Default::default()).unwrap()).await.0, 200);
}

/// Waits until the upstream's tools are listed.
async fn agent(server: &Server, tenant: &str, user: &str) -> Agent {
    let grants = json!([{ "tool": "pay", "max": 9 }]);
    let task = json!({ "tenant": tenant, "user": user, "attributes": {}, "grants": grants });
    let viewer = server.open(json!({ "attributes": {} })).await;
    eventually("tools are listed", async || {
        viewer.list(server, "tools/list").await.to_string().contains("whoami")
    })
    .await;
    server.open(task).await
}

async fn call(agent: &Agent, server: &Server, tool: &str) -> Reply {
    agent.call(server, tool, json!({})).await
}

#[track_caller]
fn assert_unavailable(reply: &Reply) {
    assert_eq!(reply.decision("outcome"), Some("unavailable"), "{reply:?}");
}
