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
    check::check,
    payload::{Payload, Size},
    wire::{Message, Wire},
};

/// No ticket is asked for twice in a run. Seven digits from the start keep the requests one size.
static NEXT_TICKET: AtomicU64 = AtomicU64::new(1_000_000);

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

pub enum Credential {
    None,
    Bearer(String),
    /// Each connection opens a task of its own with this key, and calls with the task's token.
    RemitHostKey(String),
}

pub struct Endpoint {
    pub address: SocketAddr,
    pub path: String,
    pub credential: Credential,
    pub tool_prefix: String,
}

pub struct Client {
    http: Http,
    path: String,
    size: Size,
    /// The members of `params` that are the same in every call.
    params: String,
}

impl Client {
    pub async fn connect(endpoint: &Endpoint, era: Era, size: Size) -> Result<Self> {
        let mut http = Http::connect(endpoint.address).await?;
        match &endpoint.credential {
            Credential::None => {}
            Credential::Bearer(token) => http.authorize(token),
            Credential::RemitHostKey(key) => {
                http.authorize(&open_task(endpoint.address, key).await.context("cannot open a task")?);
            }
        }
        let tool = format!("{}{}", endpoint.tool_prefix, size.tool());
        let mut params = format!(r#""name":{}"#, json!(tool));
        match era {
            Era::Legacy => shake_hands(&mut http, &endpoint.path).await.context("the handshake failed")?,
            Era::Modern => {
                http.always_send("mcp-protocol-version", era.version());
                http.always_send("mcp-method", "tools/call");
                http.always_send("mcp-name", &tool);
                let meta = json!({
                    "io.modelcontextprotocol/protocolVersion": era.version(),
                    "io.modelcontextprotocol/clientCapabilities": {},
                });
                params += &format!(r#","_meta":{meta}"#);
            }
        }
        Ok(Self { http, path: endpoint.path.clone(), size, params })
    }

    /// Makes one call and checks its reply. The time is from sending to the reply's last byte.
    pub async fn call(&mut self) -> Result<Duration> {
        let ticket = NEXT_TICKET.fetch_add(1, Ordering::Relaxed);
        let call = format!(
            r#"{{"jsonrpc":"2.0","id":{ticket},"method":"tools/call","params":{{{},"arguments":{{"id":"T-{ticket}"}}}}}}"#,
            self.params
        );
        let sent = Instant::now();
        let reply = self.http.post(&self.path, &call).await?;
        let latency = sent.elapsed();
        check(&reply.expect_status("200")?, ticket, &Payload::of(ticket, self.size)?)?;
        Ok(latency)
    }
}

async fn open_task(address: SocketAddr, host_key: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct Opened {
        token: String,
    }
    let mut host = Http::connect(address).await?;
    host.authorize(host_key);
    let task =
        json!({"user": "agent", "tenant": "acme", "request": "Summarise the open tickets.", "grants": []});
    let reply = host.post("/v1/tasks", &task.to_string()).await?.expect_status("201")?;
    Ok(serde_json::from_slice::<Opened>(reply.body)?.token)
}

async fn shake_hands(http: &mut Http, path: &str) -> Result<()> {
    let version = Era::Legacy.version();
    let initialize = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {
        "protocolVersion": version,
        "capabilities": {},
        "clientInfo": {"name": "remit-bench", "version": "1"},
    }});
    let reply = http.post(path, &initialize.to_string()).await?.expect_status("200")?;
    if let Some(session) = reply.header("mcp-session-id").map(str::to_owned) {
        http.always_send("mcp-session-id", &session);
    }
    http.always_send("mcp-protocol-version", version);
    http.post(path, r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#)
        .await?
        .expect_status("202")?;
    Ok(())
}

/// A connection that stays open, and the headers that its requests share.
pub struct Http {
    wire: Wire,
    headers: String,
    request: Vec<u8>,
}

impl Http {
    pub async fn connect(address: SocketAddr) -> Result<Self> {
        let headers = format!(
            "host: {address}\r\ncontent-type: application/json\r\naccept: application/json, text/event-stream\r\n"
        );
        Ok(Self { wire: Wire::connect(address).await?, headers, request: Vec::new() })
    }

    fn always_send(&mut self, name: &str, value: &str) {
        self.headers.extend([name, ": ", value, "\r\n"]);
    }

    fn authorize(&mut self, token: &str) {
        self.always_send("authorization", &format!("Bearer {token}"));
    }

    pub async fn get(&mut self, path: &str) -> Result<Message<'_>> {
        self.exchange("GET", path, "").await
    }

    async fn post(&mut self, path: &str, body: &str) -> Result<Message<'_>> {
        self.exchange("POST", path, body).await
    }

    async fn exchange(&mut self, method: &str, path: &str, body: &str) -> Result<Message<'_>> {
        let Self { wire, headers, request } = self;
        request.clear();
        write!(request, "{method} {path} HTTP/1.1\r\n{headers}content-length: {}\r\n\r\n{body}", body.len())?;
        wire.send(request).await?;
        wire.receive().await
    }
}
