//! An MCP client that holds one task's token.

use super::{Server, Value, json, with};

const REVISION: &str = "2026-07-28";

pub struct Agent {
    pub task: String,
    pub token: String,
}

/// Everything that came back for one request.
#[derive(Debug)]
pub struct Reply {
    /// Over HTTP.
    pub status: Option<u16>,
    pub message: Value,
}

pub(super) fn message(method: &str, params: &Value) -> String {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let meta = with(meta, params.get("_meta").cloned().unwrap_or(json!({})));
    let sent = with(params.clone(), json!({ "_meta": meta }));
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": sent }).to_string()
}

fn headers<'a>(bearer: &'a str, method: &'a str, params: &'a Value) -> Vec<(&'a str, &'a str)> {
    let mut headers =
        vec![("authorization", bearer), ("mcp-protocol-version", REVISION), ("mcp-method", method)];
    headers.extend(params["name"].as_str().or(params["uri"].as_str()).map(|name| ("mcp-name", name)));
    headers
}

/// From the answer that gave its token.
impl From<(u16, Value)> for Agent {
    fn from((status, opened): (u16, Value)) -> Self {
        assert_eq!(status, 201, "{opened}");
        let field = |key: &str| opened[key].as_str().unwrap().to_owned();
        Self { task: field("id"), token: field("token") }
    }
}

impl Agent {
    pub async fn request(&self, server: &Server, method: &str, params: Value) -> Reply {
        let bearer = format!("Bearer {}", self.token);
        let (status, message) =
            server.send("/mcp", &headers(&bearer, method, &params), Some(message(method, &params))).await;
        Reply { status: Some(status), message }
    }

    /// The answer's text, with the notifications before it.
    pub async fn everything(&self, server: &Server, method: &str, params: Value) -> String {
        let bearer = format!("Bearer {}", self.token);
        server.exchange("/mcp", &headers(&bearer, method, &params), Some(message(method, &params))).await.1
    }

    pub async fn call(&self, server: &Server, tool: &str, arguments: Value) -> Reply {
        self.request(server, "tools/call", json!({ "name": tool, "arguments": arguments })).await
    }

    pub async fn list(&self, server: &Server, method: &str) -> Value {
        self.request(server, method, json!({})).await.result().clone()
    }
}

impl Reply {
    #[track_caller]
    pub fn result(&self) -> &Value {
        self.message.get("result").unwrap_or_else(|| panic!("no result: {self:?}"))
    }

    /// The structured result of a call that ran.
    #[track_caller]
    pub fn data(&self) -> &Value {
        self.result().get("structuredContent").unwrap_or_else(|| panic!("no data: {self:?}"))
    }

    /// The text of a tool's result, a resource or a prompt.
    #[track_caller]
    pub fn text(&self) -> &str {
        let places = ["/content/0/text", "/contents/0/text", "/messages/0/content/text"];
        let text = places.into_iter().find_map(|place| self.result().pointer(place)?.as_str());
        text.unwrap_or_else(|| panic!("no text: {self:?}"))
    }

    /// A field of the decision that stopped the call.
    pub fn decision(&self, key: &str) -> Option<&str> {
        let meta = self.message.pointer("/result/_meta").or(self.message.pointer("/error/data"))?;
        meta["dev.remit/decision"][key].as_str()
    }

    #[track_caller]
    pub fn assert_denied(&self, code: &str) {
        assert_eq!(
            (self.decision("outcome"), self.decision("code")),
            (Some("denied"), Some(code)),
            "{self:?}"
        );
    }

    /// The decision that let an untrusted result in.
    #[track_caller]
    pub fn source(&self) -> &str {
        self.result()["_meta"]["dev.remit/source"]["id"]
            .as_str()
            .unwrap_or_else(|| panic!("no source: {self:?}"))
    }

    /// The door may turn the token away, or the decision may refuse the call.
    #[track_caller]
    pub fn assert_ended(&self) {
        assert!(self.status == Some(401) || self.decision("code") == Some("task_ended"), "{self:?}");
    }

    /// The id of the approval that the call waits for.
    #[track_caller]
    pub fn approval(&self) -> String {
        assert_eq!(self.decision("outcome"), Some("awaiting_approval"), "{self:?}");
        assert_eq!(self.result()["isError"], true);
        self.decision("approval").unwrap().to_owned()
    }

    /// The whole of a refusal, less its decision's id.
    #[track_caller]
    pub fn without_id(&self) -> String {
        let id = self.decision("id").unwrap_or_else(|| panic!("not refused: {self:?}"));
        format!("{:?} {}", self.status, self.message).replace(id, "ID")
    }
}
