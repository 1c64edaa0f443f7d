//! Signing in, against a real OIDC provider on loopback.

mod approvers;
mod clients;
mod keys;
mod loading;
mod tasks;
mod tokens;

use std::time::{SystemTime, UNIX_EPOCH};

use crate::harness::oauth::NodeServer;
use crate::harness::*;

/// Any other key of the provider can follow.
const CORP: &str = "
[sign_in.corp]
issuer = 'PROVIDER'
audience = 'https://remit.example/mcp'
scopes = ['read']
tenant = '/org/id'
tenants = ['acme', 'globex']
attributes = { projects = 'projects', groups = '/access/groups' }
";
const AUDIENCE: &str = "https://remit.example/mcp";

struct Rig {
    site: Site,
    provider: NodeServer,
    server: Server,
}

fn seconds() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs().try_into().unwrap()
}

/// What the provider knows of Sam, beside the registered claims.
fn profile() -> Value {
    json!({ "org": { "id": "acme" }, "projects": ["printers"], "access": { "groups": ["support"] } })
}

fn header() -> Value {
    json!({ "alg": "RS256", "typ": "at+jwt", "kid": "first" })
}

fn holding(token: String) -> Agent {
    Agent { task: String::new(), token }
}

impl Rig {
    async fn start(more: &str) -> Self {
        let (site, provider) = tokio::join!(Site::new(), NodeServer::provider());
        site.append("remit.toml", &format!("{CORP}{more}").replace("PROVIDER", &provider.url));
        let server = Server::start(&site).await;
        Self { site, provider, server }
    }

    async fn reconfigure(&self, from: &str, to: &str) {
        self.site.edit("remit.toml", from, to);
        assert!(!self.server.reload().await.contains("not reloaded"), "{}", self.server.log());
    }

    /// Those of Sam's agent, unless `changes` says otherwise. A null leaves a claim out.
    fn claims(&self, changes: Value) -> Value {
        let registered = json!({
            "iss": self.provider.url, "aud": AUDIENCE, "sub": "sam", "client_id": "editor", "scope": "read write",
            "iat": seconds() - 100, "exp": seconds() + 3600,
        });
        let mut claims = with(with(registered, profile()), changes);
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        claims
    }

    async fn token(&self, changes: Value) -> String {
        self.provider.sign(header(), self.claims(changes), "first").await
    }

    async fn agent(&self, changes: Value) -> Agent {
        holding(self.token(changes).await)
    }

    async fn read(&self, token: &str) -> Reply {
        holding(token.into()).call(&self.server, "get_ticket", ticket("A1")).await
    }

    async fn assert_reads(&self, token: &str) {
        assert_eq!(self.read(token).await.data()["id"], "A1");
    }

    /// Nothing reaches the desk, and the answer does not quote the token.
    async fn assert_refused(&self, token: &str, status: u16, why: &str) {
        let before = self.site.calls_received();
        let reply = self.read(token).await;
        assert_eq!(reply.status, Some(status), "{why}: {reply:?}");
        assert_has(reply.message["error"].as_str().unwrap(), why);
        assert!(!reply.message.to_string().contains(token));
        assert_eq!(self.site.calls_received(), before);
    }

    async fn tasks(&self) -> Vec<Value> {
        self.server.api(APPROVER_KEY, "/v1/tasks", None).await.1["tasks"].as_array().unwrap().clone()
    }

    /// Revokes, or with `/lift` restores.
    async fn rule(&self, route: &str, what: Value) {
        let (status, answer) =
            self.server.api(APPROVER_KEY, &format!("/v1/revocations{route}"), Some(what)).await;
        assert!(status < 300, "{answer}");
    }

    fn refunds(&self) -> usize {
        self.site.received("refund_invoice").len()
    }
}
