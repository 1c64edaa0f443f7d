//! Requests, each to a replica picked at random.

use std::net::{Shutdown, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Body;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use remit_mcp::HttpClient;
use serde_json::Value;
use tokio::net::TcpStream;

use super::dice::Dice;
use super::tally::{Event, Tally};

pub struct Balancer {
    replicas: [SocketAddr; 2],
    clients: [HttpClient; 2],
    dice: Dice,
    tally: Arc<Tally>,
}

/// A POST if it has a body, and else a GET.
pub struct Message<'a> {
    pub key: &'a str,
    pub path: &'a str,
    pub headers: &'a [(&'a str, &'a str)],
    pub body: Option<&'a Value>,
}

/// A status and its JSON. `None` if no whole answer came, or the answer is that the store is down.
pub type Answer = Option<(u16, Value)>;

/// Longer pauses as failures go on, so that clients leave a starting replica some of the processor.
pub struct Backoff<'a> {
    balancer: &'a Balancer,
    most_millis: u64,
}

impl Backoff<'_> {
    pub async fn before_retry(&mut self) {
        self.balancer.tally.count(Event::Retries);
        self.balancer.dice.pause(self.most_millis).await;
        self.most_millis = (self.most_millis * 2).min(800);
    }
}

impl Balancer {
    pub fn new(replicas: [SocketAddr; 2], dice: Dice, tally: Arc<Tally>) -> Self {
        let urls = replicas.map(|replica| format!("http://{replica}").parse().unwrap());
        let clients = urls.map(|url| remit_mcp::http_client(&url, None, Duration::from_secs(60)).unwrap());
        Self { replicas, clients, dice, tally }
    }

    pub fn backoff(&self) -> Backoff<'_> {
        Backoff { balancer: self, most_millis: 50 }
    }

    pub async fn send(&self, message: &Message<'_>) -> Answer {
        let picked = self.dice.index(2);
        read(self.clients[picked].clone().request(message.to(self.replicas[picked])).await.ok()?).await
    }

    /// Hangs up on `cue`, and yet reads to the end. So if no answer comes, none was ever written.
    pub async fn send_and_hang_up(&self, message: &Message<'_>, cue: impl Future<Output = ()>) -> Answer {
        let replica = self.replicas[self.dice.index(2)];
        let socket = TcpStream::connect(replica).await.ok()?.into_std().unwrap();
        let stream = TcpStream::from_std(socket.try_clone().unwrap()).unwrap();
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.ok()?;
        tokio::spawn(connection);
        let hanging_up = async {
            cue.await;
            socket.shutdown(Shutdown::Write).ok();
            std::future::pending().await
        };
        tokio::select! {
            answer = async { read(sender.send_request(message.to(replica)).await.ok()?).await } => answer,
            answer = hanging_up => answer,
        }
    }

    /// Sends the very same request until a replica answers it.
    pub async fn api(&self, key: &str, path: &str, body: Option<&Value>) -> (u16, Value) {
        let mut backoff = self.backoff();
        loop {
            match self.send(&Message { key, path, headers: &[], body }).await {
                Some(answer) => return answer,
                None => backoff.before_retry().await,
            }
        }
    }

    pub async fn get(&self, key: &str, path: &str) -> Value {
        let (status, found) = self.api(key, path, None).await;
        assert_eq!(status, 200, "{path}: {found}");
        found
    }
}

impl Message<'_> {
    fn to(&self, replica: SocketAddr) -> Request<Full<Bytes>> {
        let request = Request::builder()
            .method(if self.body.is_some() { "POST" } else { "GET" })
            .uri(self.path)
            .header("host", replica.to_string())
            .header("authorization", format!("Bearer {}", self.key))
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        let request =
            self.headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        request.body(self.body.map(Value::to_string).unwrap_or_default().into()).unwrap()
    }
}

async fn read(response: Response<impl Body<Data = Bytes> + Unpin>) -> Answer {
    let (status, mut body, mut bytes) = (response.status().as_u16(), response.into_body(), Vec::new());
    // A stream may break after its result.
    while let Some(Ok(frame)) = body.frame().await {
        bytes.extend(frame.into_data().unwrap_or_default());
    }
    let text = String::from_utf8_lossy(&bytes);
    let json = text.lines().rev().find_map(|line| line.strip_prefix("data:")).unwrap_or(&text);
    Some((status, serde_json::from_str(json).ok()?)).filter(|_| status != 503)
}
