//! One agent's connection to a target.

use std::{
    io::Write,
    net::SocketAddr,
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::Deserialize;
use serde_json::json;

use crate::{
    records::PROJECTS_OF_USERS,
    wire::{Message, Wire},
    work::{EFFECT_TOOL, Work},
};

/// No ticket is asked for twice in a run. Eight digits from the start keep the requests one size.
static NEXT_TICKET: AtomicU64 = AtomicU64::new(10_000_000);
static NEXT_USER: AtomicU64 = AtomicU64::new(1);

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Era {
    /// MCP 2025-11-25, with a handshake
    Legacy,
    /// MCP 2026-07-28
    Modern,
}

impl Era {
    pub fn version(self) -> &'static str {
        match self {
            Self::Legacy => "2025-11-25",
            Self::Modern => "2026-07-28",
        }
    }
}

#[derive(Clone)]
pub enum Credential {
    None,
    Bearer(String),
    /// Each task is opened with this key, for a user of its own, and calls with its token.
    RemitHostKey(String),
}

#[derive(Clone)]
pub struct Endpoint {
    pub address: SocketAddr,
    pub path: String,
    pub credential: Credential,
    pub tool_prefix: String,
    /// Only Remit removes the records that a user may not read.
    pub filters: bool,
}

/// It makes one call at a time, for each of its tasks in turn.
pub struct Client {
    endpoint: Endpoint,
    http: Http,
    era: Era,
    work: Work,
    /// The headers of each task.
    tasks: Vec<String>,
    pub calls: usize,
}

impl Client {
    pub async fn open(endpoint: Endpoint, era: Era, work: Work, tasks: usize) -> Result<Self> {
        let http = Http::connect(endpoint.address).await?;
        let mut client = Self { endpoint, http, era, work, tasks: Vec::new(), calls: 0 };
        for _ in 0..tasks {
            let headers = client.open_task().await?;
            client.tasks.push(headers);
        }
        Ok(client)
    }

    async fn open_task(&mut self) -> Result<String> {
        let token = match &self.endpoint.credential {
            Credential::None => None,
            Credential::Bearer(token) => Some(token.clone()),
            Credential::RemitHostKey(key) => {
                Some(task_token(&mut self.http, key, self.work).await.context("cannot open a task")?)
            }
        };
        let mut headers = token.as_deref().map(bearer).unwrap_or_default();
        let version = format!("mcp-protocol-version: {}\r\n", self.era.version());
        match self.era {
            Era::Legacy => shake_hands(&mut self.http, &self.endpoint.path, &mut headers, &version)
                .await
                .context("the handshake failed")?,
            Era::Modern => headers.extend([&version, "mcp-method: tools/call\r\n"]),
        }
        Ok(headers)
    }

    /// A server may close a connection that has waited for its turn.
    pub async fn reconnect(&mut self) -> Result<()> {
        self.http = Http::connect(self.endpoint.address).await?;
        Ok(())
    }

    /// Makes one call and checks its reply. The time is from sending to the reply's last byte.
    pub async fn call(&mut self) -> Result<Duration> {
        let ticket = NEXT_TICKET.fetch_add(1, Ordering::Relaxed);
        let mut headers = self.tasks.get(self.calls % self.tasks.len()).context("there is no task")?.clone();
        let (tool, arguments) = self.work.request(ticket);
        let tool = [self.endpoint.tool_prefix.as_str(), &tool].concat();
        let meta = match self.era {
            Era::Legacy => String::new(),
            Era::Modern => {
                headers.extend(["mcp-name: ", &tool, "\r\n"]);
                format!(
                    r#""_meta":{{"io.modelcontextprotocol/protocolVersion":"{}","io.modelcontextprotocol/clientCapabilities":{{}}}},"#,
                    self.era.version()
                )
            }
        };
        let call = format!(
            r#"{{"jsonrpc":"2.0","id":{ticket},"method":"tools/call","params":{{"name":"{tool}",{meta}"arguments":{arguments}}}}}"#
        );
        let sent = Instant::now();
        let reply = self.http.post(&self.endpoint.path, &headers, &call).await?;
        let latency = sent.elapsed();
        self.work.check(&reply.expect_status("200")?, ticket, self.endpoint.filters)?;
        self.calls += 1;
        Ok(latency)
    }
}

fn bearer(token: &str) -> String {
    format!("authorization: Bearer {token}\r\n")
}

async fn task_token(http: &mut Http, host_key: &str, work: Work) -> Result<String> {
    #[derive(Deserialize)]
    struct Opened {
        token: String,
    }
    let grant = json!({"tool": EFFECT_TOOL, "max": 1_000_000, "patterns": {"to": ["*@acme.example"]}});
    let task = json!({
        "user": format!("user-{}", NEXT_USER.fetch_add(1, Ordering::Relaxed)),
        "tenant": "acme",
        "attributes": {"projects": PROJECTS_OF_USERS},
        "request": "Summarise the open tickets.",
        "view": "complete",
        "grants": matches!(work, Work::Effect).then_some(grant).as_slice(),
    });
    let reply = http.post("/v1/tasks", &bearer(host_key), &task.to_string()).await?.expect_status("201")?;
    Ok(serde_json::from_slice::<Opened>(reply.body)?.token)
}

/// Adds the session's headers to `headers`.
async fn shake_hands(http: &mut Http, path: &str, headers: &mut String, version_header: &str) -> Result<()> {
    let initialize = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {
        "protocolVersion": Era::Legacy.version(),
        "capabilities": {},
        "clientInfo": {"name": "remit-bench", "version": "1"},
    }});
    let reply = http.post(path, headers, &initialize.to_string()).await?.expect_status("200")?;
    if let Some(session) = reply.header("mcp-session-id") {
        headers.extend(["mcp-session-id: ", session, "\r\n"]);
    }
    headers.push_str(version_header);
    let initialized = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
    http.post(path, headers, initialized).await?.expect_status("202").map(drop)
}

/// A connection that stays open.
pub struct Http {
    wire: Wire,
    shared_headers: String,
    request: Vec<u8>,
}

impl Http {
    pub async fn connect(address: SocketAddr) -> Result<Self> {
        let shared_headers = format!(
            "host: {address}\r\ncontent-type: application/json\r\naccept: application/json, text/event-stream\r\n"
        );
        Ok(Self { wire: Wire::connect(address).await?, shared_headers, request: Vec::new() })
    }

    pub async fn get(&mut self, path: &str) -> Result<Message<'_>> {
        self.exchange("GET", path, "", "").await
    }

    async fn post(&mut self, path: &str, headers: &str, body: &str) -> Result<Message<'_>> {
        self.exchange("POST", path, headers, body).await
    }

    async fn exchange(&mut self, method: &str, path: &str, headers: &str, body: &str) -> Result<Message<'_>> {
        let Self { wire, shared_headers, request } = self;
        request.clear();
        write!(request, "{method} {path} HTTP/1.1\r\n{shared_headers}{headers}")?;
        write!(request, "content-length: {}\r\n\r\n{body}", body.len())?;
        wire.send(request).await?;
        wire.receive().await
    }
}
