//! An MCP server on loopback, whose definitions and results a test writes out.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use parking_lot::Mutex;
use remit_json::{Json, Limits};
use serde_json::{Value, json};
use tokio::net::TcpListener;

#[derive(Clone)]
pub struct Mock {
    pub url: String,
    state: Arc<Mutex<Served>>,
}

#[derive(Default)]
struct Served {
    tools: Value,
    result: Value,
    error: Option<Value>,
    progress: Option<Value>,
    changing: Option<String>,
    calls: Vec<String>,
    strays: Vec<String>,
}

impl Mock {
    pub async fn start(tools: Value) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let result = json!({ "content": [{ "type": "text", "text": "ok" }] });
        let mock = Self { url, state: Arc::new(Mutex::new(Served { tools, result, ..Served::default() })) };
        let stray = async |State(mock): State<Self>, uri: Uri| mock.state.lock().strays.push(uri.to_string());
        let router = axum::Router::new().route("/mcp", post(answer)).fallback(stray).with_state(mock.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        mock
    }

    /// The table that makes it an upstream.
    pub fn table(&self, name: &str) -> String {
        format!("\n[upstreams.{name}]\nurl = \"{}\"\n", self.url)
    }

    /// Changes its tools, and tells nobody.
    pub fn offer(&self, tools: Value) {
        self.state.lock().tools = tools;
    }

    pub fn answer_with(&self, result: Value) {
        self.state.lock().result = result;
    }

    /// Answers calls with a protocol error.
    pub fn fail_with(&self, message: &str) {
        self.state.lock().error = Some(json!({ "code": -32000, "message": message }));
    }

    /// Sends a progress note with these `params` before each result.
    pub fn note_progress(&self, params: Value) {
        self.state.lock().progress = Some(params);
    }

    /// Offers a resource, and says before each result that it has changed.
    pub fn keep_changing(&self, uri: &str) {
        self.state.lock().changing = Some(uri.to_owned());
    }

    /// The `params` of each `tools/call`, as they were written.
    pub fn calls(&self) -> Vec<String> {
        self.state.lock().calls.clone()
    }

    /// Requests for any path but its MCP endpoint.
    pub fn strays(&self) -> Vec<String> {
        self.state.lock().strays.clone()
    }
}

async fn answer(State(mock): State<Mock>, body: String) -> Response {
    let message = Json::parse(body, Limits::default()).unwrap();
    let Some(id) = message.get("id") else { return StatusCode::ACCEPTED.into_response() };
    let mut served = mock.state.lock();
    let (key, value) = match &*message.node().get_str("method").unwrap() {
        "initialize" => {
            let mut capabilities = json!({ "tools": {} });
            if served.changing.is_some() {
                capabilities["resources"] = json!({ "subscribe": true });
            }
            ("result", json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities }))
        }
        "resources/list" => ("result", json!({ "resources": [{ "uri": served.changing, "name": "it" }] })),
        "resources/subscribe" => ("result", json!({})),
        "tools/list" => ("result", json!({ "tools": served.tools })),
        "tools/call" => {
            served.calls.push(message.get("params").unwrap().raw().to_owned());
            served.error.clone().map_or_else(|| ("result", served.result.clone()), |error| ("error", error))
        }
        _ => ("error", json!({ "code": -32601, "message": "method not found" })),
    };
    let reply = json!({ "jsonrpc": "2.0", "id": id.to_value(), key: value });
    let token = message.node().to_value()["params"]["_meta"]["progressToken"].clone();
    let progress = served.progress.clone().filter(|_| !token.is_null()).map(|mut params| {
        params["progressToken"] = token;
        ("notifications/progress", params)
    });
    let change =
        served.changing.as_ref().map(|uri| ("notifications/resources/updated", json!({ "uri": uri })));
    if let Some((method, params)) = progress.or(change) {
        let note = json!({ "jsonrpc": "2.0", "method": method, "params": params });
        return ([(CONTENT_TYPE, "text/event-stream")], format!("data: {note}\n\ndata: {reply}\n\n"))
            .into_response();
    }
    ([(CONTENT_TYPE, "application/json")], reply.to_string()).into_response()
}
