//! A client of either era and transport, which gathers all that it is sent in one queue.

use std::collections::HashMap;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use remit_mcp::server::{Body, HttpServer, Options, serve_stdio};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

use crate::relay::Relay;
use crate::{LEGACY, LIMITS, MODERN, Side, soon, value};

pub fn options() -> Options {
    let roaming_form_wait = Duration::from_secs(3600);
    Options { name: "gateway", limits: LIMITS, max_in_flight: 4, roaming_form_wait, ..Options::default() }
}

pub struct Client {
    pub side: Side,
    pub server: HttpServer,
    pub relay: Relay,
    pub session: Option<String>,
    pub stdin: Option<DuplexStream>,
    /// The open HTTP responses, by request id.
    pub connections: HashMap<String, JoinHandle<()>>,
    capabilities: Value,
    sender: UnboundedSender<String>,
    inbox: UnboundedReceiver<String>,
}

impl Client {
    pub async fn connect(side: Side, relay: &Relay) -> Self {
        Self::declaring(side, relay, LEGACY, json!({"elicitation": {}, "roots": {}})).await
    }

    pub async fn declaring(side: Side, relay: &Relay, legacy_revision: &str, capabilities: Value) -> Self {
        let (sender, inbox) = unbounded_channel();
        let stdin = (!side.is_http()).then(|| {
            let ((stdin, input), (output, stdout)) = (tokio::io::duplex(4096), tokio::io::duplex(4096));
            tokio::spawn(serve_stdio(relay.clone(), input, output, options()));
            let (mut lines, sender) = (BufReader::new(stdout).lines(), sender.clone());
            tokio::spawn(async move {
                while let Some(line) = lines.next_line().await.unwrap() {
                    _ = sender.send(line);
                }
            });
            stdin
        });
        let (server, relay, connections) = (HttpServer::new(options()), relay.clone(), HashMap::new());
        let mut client =
            Self { side, server, relay, session: None, stdin, connections, capabilities, sender, inbox };
        if !side.is_modern() {
            let params = json!({"protocolVersion": legacy_revision, "capabilities": client.capabilities});
            let hello = client.message(json!(0), "initialize", params);
            let reply = if side.is_http() {
                let response = client.http("POST", &[], hello.to_string()).await;
                client.session = Some(response.headers()["mcp-session-id"].to_str().unwrap().into());
                json_of(response).await
            } else {
                client.send(hello).await;
                client.next().await
            };
            assert_eq!(reply["result"]["protocolVersion"], legacy_revision);
            let done = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
            if side.is_http() {
                assert_eq!(client.http("POST", &[], done.to_string()).await.status(), 202);
            } else {
                client.send(done).await;
            }
        }
        client
    }

    /// Sends what follows to a server that has seen nothing of this client, and gives the one before.
    pub fn move_on(&mut self) -> HttpServer {
        std::mem::replace(&mut self.server, HttpServer::new(options()))
    }

    pub fn message(&self, id: Value, method: &str, mut params: Value) -> Value {
        if self.side.is_modern() {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
            params["_meta"]["io.modelcontextprotocol/logLevel"] = "debug".into();
        }
        json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
    }

    pub async fn request(&mut self, id: i64, method: &str, params: Value) {
        self.send(self.message(id.into(), method, params)).await;
    }

    pub async fn call(&mut self, id: i64, tool: &str) {
        self.request(id, "tools/call", json!({"name": tool})).await;
    }

    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_as(&message, message.to_string()).await;
    }

    /// Sends `text`, with the headers that suit `message`.
    pub async fn send_as(&mut self, message: &Value, text: String) {
        if let Some(stdin) = &mut self.stdin {
            return stdin.write_all(format!("{text}\n").as_bytes()).await.unwrap();
        }
        let subject = message["params"]["name"].as_str().or(message["params"]["uri"].as_str());
        let mirrored = [
            ("mcp-protocol-version", Some(MODERN)),
            ("mcp-method", message["method"].as_str()),
            ("mcp-name", subject),
        ];
        let headers: Vec<_> = mirrored
            .into_iter()
            .filter_map(|(name, text)| Some((name, text.filter(|_| self.side.is_modern())?)))
            .collect();
        let (response, sender) = (self.http("POST", &headers, text), self.sender.clone());
        self.connections
            .insert(message["id"].to_string(), tokio::spawn(async { pump(response.await, sender).await }));
    }

    pub fn http(
        &self,
        verb: &str,
        headers: &[(&str, &str)],
        body: String,
    ) -> impl Future<Output = Response<Body>> + use<> {
        let mut request = Request::builder().method(verb).header("content-type", "application/json");
        for (name, text) in
            headers.iter().copied().chain(self.session.as_deref().map(|id| ("mcp-session-id", id)))
        {
            request = request.header(name, text);
        }
        let request = request.body(Full::new(Bytes::from(body))).unwrap();
        let (server, relay) = (self.server.clone(), self.relay.clone());
        async move { server.handle(relay, request).await }
    }

    /// Opens the legacy GET stream.
    pub async fn get(&self) -> JoinHandle<()> {
        tokio::spawn(pump(self.http("GET", &[], String::new()).await, self.sender.clone()))
    }

    pub async fn cancel(&mut self, id: i64) {
        if self.side == Side::ModernHttp {
            self.connections[&id.to_string()].abort();
        } else {
            self.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}})).await;
        }
    }

    pub async fn next_text(&mut self) -> String {
        soon(self.inbox.recv()).await.unwrap()
    }

    pub async fn next(&mut self) -> Value {
        value(&self.next_text().await)
    }
}

pub async fn json_of(response: Response<Body>) -> Value {
    assert_eq!(response.headers()["content-type"], "application/json");
    serde_json::from_slice(&response.into_body().collect().await.unwrap().to_bytes()).unwrap()
}

async fn pump(response: Response<Body>, sender: UnboundedSender<String>) {
    let is_stream = response.headers().get("content-type").is_some_and(|kind| kind == "text/event-stream");
    let mut body = response.into_body();
    while let Some(frame) = body.frame().await {
        let text = String::from_utf8(frame.unwrap().into_data().unwrap().into()).unwrap();
        if !is_stream {
            _ = sender.send(text);
        } else if !text.starts_with(':') {
            _ = sender.send(
                text.strip_prefix("event: message\ndata: ").unwrap().strip_suffix("\n\n").unwrap().into(),
            );
        }
    }
}
