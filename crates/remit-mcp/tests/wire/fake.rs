//! An upstream that does the handshake by itself and leaves every other move to the test.

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use remit_mcp::upstream::{Endpoint, Options, Upstream};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::net::unix::pipe;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::relay::Relay;
use crate::{LEGACY, MODERN, Side, eventually, soon, value};

/// A message that the upstream received. Over HTTP, dropping it ends the response.
pub struct Seen {
    pub text: String,
    pub message: Value,
    pub headers: HeaderMap,
    pub out: UnboundedSender<String>,
}

impl Seen {
    pub fn params(&self) -> &Value {
        &self.message["params"]
    }

    pub fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        _ = self.out.send(message.to_string());
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({"method": format!("notifications/{method}"), "params": params}));
    }

    pub fn reply(self, result: Value) {
        self.send(json!({"id": self.message["id"], "result": result}));
    }

    pub fn acknowledge(&self) {
        let meta = json!({"io.modelcontextprotocol/subscriptionId": self.message["id"]});
        self.notify(
            "subscriptions/acknowledged",
            json!({"_meta": meta, "notifications": self.params()["notifications"]}),
        );
    }
}

struct Shared {
    side: Side,
    inbox: UnboundedSender<Seen>,
    feed: Mutex<Option<Seen>>,
    declared: Mutex<Value>,
    connections: AtomicUsize,
}

pub struct Fake {
    pub relay: Relay,
    shared: Arc<Shared>,
    inbox: UnboundedReceiver<Seen>,
    _dir: TempDir,
}

impl Fake {
    pub async fn start(side: Side, options: Options) -> Self {
        let (sender, inbox) = unbounded_channel();
        let (feed, declared, connections) = Default::default();
        let shared = Arc::new(Shared { side, inbox: sender, feed, declared, connections });
        let dir = tempfile::tempdir().unwrap();
        let endpoint = if side.is_http() {
            over_http(shared.clone()).await
        } else {
            over_stdio(shared.clone(), dir.path())
        };
        let upstream = Upstream::start(endpoint, options).unwrap();
        let offer = soon(upstream.ready()).await.unwrap();
        assert!(offer.tools && offer.subscribe && !offer.prompts);
        eventually(|| shared.feed.lock().is_some()).await;
        Self { relay: Relay::new(upstream), shared, inbox, _dir: dir }
    }

    pub async fn next(&mut self) -> Seen {
        soon(self.inbox.recv()).await.unwrap()
    }

    pub async fn expect(&mut self, method: &str) -> Seen {
        let seen = self.next().await;
        assert_eq!(seen.message["method"], method, "{}", seen.text);
        seen
    }

    /// Sends a message that belongs to no request.
    pub fn announce(&self, message: Value) {
        self.shared.feed.lock().as_ref().unwrap().send(message);
    }

    pub fn end_feed(&self) {
        self.shared.feed.lock().take();
    }

    /// The capabilities in `initialize`.
    pub fn declared(&self) -> Value {
        self.shared.declared.lock().clone()
    }

    pub fn connections(&self) -> usize {
        self.shared.connections.load(Ordering::SeqCst)
    }
}

impl Shared {
    fn receive(&self, seen: Seen) {
        let capabilities = json!({"tools": {"listChanged": true}, "resources": {"subscribe": true}});
        match seen.message["method"].as_str().unwrap_or_default() {
            "server/discover" if self.side.is_modern() => {
                seen.reply(json!({"supportedVersions": [MODERN], "capabilities": capabilities}));
            }
            "server/discover" => {
                seen.send(json!({"id": seen.message["id"], "error": {"code": -32601, "message": "no"}}))
            }
            "initialize" if self.side.is_modern() => {
                seen.send(
                    json!({"id": seen.message["id"], "error": {"code": -32601, "message": "modern only"}}),
                );
            }
            "initialize" => {
                *self.declared.lock() = seen.params()["capabilities"].clone();
                seen.reply(json!({"protocolVersion": LEGACY, "capabilities": capabilities}));
            }
            "notifications/initialized" if self.side.is_http() => {}
            "notifications/initialized" | "GET" => *self.feed.lock() = Some(seen),
            "subscriptions/listen" if seen.params()["notifications"]["toolsListChanged"] == true => {
                seen.acknowledge();
                *self.feed.lock() = Some(seen);
            }
            _ => _ = self.inbox.send(seen),
        }
    }
}

/// The child is a real process that joins its stdin and stdout to two named pipes.
fn over_stdio(shared: Arc<Shared>, dir: &Path) -> Endpoint {
    assert!(
        std::process::Command::new("mkfifo").args(["in", "out"]).current_dir(dir).status().unwrap().success()
    );
    // Both ends are held open, so that neither depends on when the child opens its own.
    let open = |name| {
        let receiver = pipe::OpenOptions::new().open_receiver(dir.join(name)).unwrap();
        (pipe::OpenOptions::new().open_sender(dir.join(name)).unwrap(), receiver)
    };
    let ((held_sender, input), (mut output, held_receiver)) = (open("in"), open("out"));
    let (out, mut outgoing) = unbounded_channel::<String>();
    tokio::spawn(async move {
        let _held = (held_sender, held_receiver);
        while let Some(line) = outgoing.recv().await {
            output.write_all(format!("{line}\n").as_bytes()).await.unwrap();
        }
    });
    tokio::spawn(async move {
        let mut lines = BufReader::new(input).lines();
        while let Some(text) = lines.next_line().await.unwrap() {
            shared.receive(Seen { message: value(&text), text, headers: HeaderMap::new(), out: out.clone() });
        }
    });
    crate::children::shell("cat out & exec cat >in", dir)
}

async fn over_http(shared: Arc<Shared>) -> Endpoint {
    let (listener, endpoint) = listen().await;
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            socket.set_nodelay(true).unwrap();
            shared.connections.fetch_add(1, Ordering::SeqCst);
            let shared = shared.clone();
            let handler = hyper::service::service_fn(move |request| respond(shared.clone(), request));
            tokio::spawn(
                hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(socket), handler),
            );
        }
    });
    endpoint
}

pub async fn listen() -> (TcpListener, Endpoint) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp?key=hunter2", listener.local_addr().unwrap()).parse().unwrap();
    let headers = HeaderMap::from_iter([(http::header::AUTHORIZATION, "Bearer hunter2".parse().unwrap())]);
    (listener, Endpoint::Http { url, headers, ca_pem: None })
}

async fn respond(
    shared: Arc<Shared>,
    request: Request<Incoming>,
) -> http::Result<Response<impl http_body::Body<Data = Bytes, Error = Infallible>>> {
    let (head, body) = request.into_parts();
    let text = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
    let message =
        if text.is_empty() { json!({"method": head.method.as_str(), "id": 0}) } else { value(&text) };
    let is_request = message.get("id").is_some() && message.get("method").is_some();
    let (out, mut outgoing) = unbounded_channel::<String>();
    shared.receive(Seen { text, message, headers: head.headers, out });
    if !is_request {
        outgoing.close();
    }
    let events = futures_util::stream::poll_fn(move |cx| {
        outgoing.poll_recv(cx).map(|line| Some(Ok(Frame::data(format!("data: {}\n\n", line?).into()))))
    });
    Response::builder()
        .status(if is_request { 200 } else { 202 })
        .header("content-type", "text/event-stream")
        .header("mcp-session-id", "upstream-session")
        .body(StreamBody::new(events))
}
