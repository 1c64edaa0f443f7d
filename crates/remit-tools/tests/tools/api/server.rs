//! The API, and a gateway in front of it.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::harness::{Reply, Rig, Task};

pub const TOKEN: &str = "tok/3n+Zq81xKw0=";
pub const SHOP: &str = include_str!("shop.yaml");

#[derive(Clone, Debug)]
pub struct Seen {
    /// The method, path and query.
    pub line: String,
    pub headers: HeaderMap,
    pub body: String,
}

pub struct Site {
    pub rig: Rig,
    pub task: Task,
    seen: Arc<Mutex<Vec<Seen>>>,
}

pub fn answer(status: u16, media_type: &str, body: impl Into<Vec<u8>>) -> Response {
    (StatusCode::from_u16(status).unwrap(), [("content-type", media_type)], body.into()).into_response()
}

impl Site {
    /// `toml` goes on from the `url` of `[upstreams.shop.api]`.
    pub async fn new(toml: &str) -> Self {
        Self::with(toml, SHOP, |_| answer(200, "application/json", "{}")).await
    }

    pub async fn with(toml: &str, description: &str, respond: fn(&Seen) -> Response) -> Self {
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let record = Arc::clone(&seen);
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let one = Seen {
                line: format!("{method} {uri}"),
                headers,
                body: String::from_utf8(body.into()).unwrap(),
            };
            record.lock().push(one.clone());
            respond(&one)
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let toml =
            format!("[upstreams.shop.api]\nurl = 'http://{}/v1/'\n{toml}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("shop.yaml"), description).unwrap();
        let rig = Rig::start(folder, &toml, &[("TOKEN", TOKEN)]).await;
        Self { task: rig.task(json!({})).await, rig, seen }
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.task.call(tool, arguments).await
    }

    /// The one request that a call made.
    pub async fn sent(&self, tool: &str, arguments: Value) -> Seen {
        self.call(tool, arguments).await.ok();
        self.only()
    }

    /// The same for a call that needs a person.
    pub async fn sent_approved(&self, tool: &str, arguments: Value) -> Seen {
        self.rig.approved(&self.task, tool, arguments).await.ok();
        self.only()
    }

    /// Nobody is asked, and the server gets nothing.
    pub async fn refuses(&self, tool: &str, arguments: Value) {
        let reply = self.call(tool, arguments.clone()).await;
        assert_eq!(reply.code(), remit_core::Cause::BadArguments.code(), "{arguments}: {}", reply.text());
        assert_eq!(self.lines(), [""; 0], "{arguments}");
    }

    #[track_caller]
    pub fn only(&self) -> Seen {
        let [one] = <[Seen; 1]>::try_from(std::mem::take(&mut *self.seen.lock())).unwrap();
        one
    }

    /// Of the requests since the last look.
    pub fn lines(&self) -> Vec<String> {
        self.seen.lock().drain(..).map(|one| one.line).collect()
    }

    pub fn tools(&self) -> serde_json::Map<String, Value> {
        let tools = self.task.session.tools().into_iter().map(|tool| tool.node().to_value());
        tools.map(|tool| (tool["name"].as_str().unwrap().to_owned(), tool["inputSchema"].clone())).collect()
    }
}
