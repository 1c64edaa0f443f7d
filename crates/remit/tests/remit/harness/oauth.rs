//! The Node servers in `tests/oauth`: a real OIDC provider, and a server that demands a token.

use std::process::Stdio;

use http_body_util::{BodyExt, Full};
use hyper::Request;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use super::{PATIENCE, Value, json};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub struct NodeServer {
    _process: (Child, Lines<BufReader<ChildStdout>>),
    /// Its origin.
    pub url: String,
}

impl NodeServer {
    pub async fn provider() -> Self {
        Self::start("provider").await
    }

    pub async fn start(script: &str) -> Self {
        let mut node = Command::new(format!("{ROOT}/target/test-tools/bin/node"));
        node.arg(format!("{ROOT}/tests/oauth/{script}.cjs")).env_clear().kill_on_drop(true);
        node.env("NODE_PATH", format!("{ROOT}/target/test-tools/npm/node_modules"));
        let mut child = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("run scripts/setup");
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let line = tokio::time::timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap();
        let url = line.expect("run scripts/setup").strip_prefix("listening on ").unwrap().to_owned();
        Self { _process: (child, lines), url }
    }

    /// Changes the script's `state`, and gives all of it.
    pub async fn set(&self, changes: Value) -> Value {
        self.post("/test", &changes).await
    }

    pub async fn get(&self, key: &str) -> Value {
        self.set(json!({})).await[key].take()
    }

    /// Signs in at the provider as a person would, and gives the address that the browser is sent to at last.
    pub async fn browse(&self, url: &str) -> String {
        self.post("/test/browse", &json!({ "url": url })).await.as_str().unwrap().to_owned()
    }

    /// Any JWT, signed with the provider's key of this name, whether or not that is published.
    pub async fn sign(&self, header: Value, claims: Value, key: &str) -> String {
        let asked = json!({ "header": header, "claims": claims, "key": key });
        self.post("/test/sign", &asked).await.as_str().unwrap().to_owned()
    }

    async fn post(&self, path: &str, body: &Value) -> Value {
        let request = Request::post(format!("{}{path}", self.url)).header("content-type", "application/json");
        serde_json::from_str(&exchange(request.body(body.to_string().into()).unwrap()).await.1).unwrap()
    }
}

/// The status and the body.
pub async fn exchange(request: Request<Full<bytes::Bytes>>) -> (u16, String) {
    let client = remit_mcp::http_client(request.uri(), None, PATIENCE).unwrap();
    let (head, body) =
        tokio::time::timeout(PATIENCE, client.request(request)).await.unwrap().unwrap().into_parts();
    (head.status.as_u16(), String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap())
}
