//! The least MCP server that a gateway accepts: both eras, no sessions, one thread.
//!
//! `/mcp/N` lists N reading tools, and `GET /effects` counts the effects that it has run.

use std::{
    collections::HashSet,
    io::Write,
    net::SocketAddr,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};

use crate::{
    client::Era,
    records::Search,
    text::{FOOTER, Payload},
    wire::{Message, Wire},
    work::{Data, EFFECT_TOOL, READ_TOOL, receipt},
};

#[derive(Serialize, Deserialize)]
pub struct Effects {
    pub runs: usize,
    pub distinct: usize,
}

struct Upstream {
    data: &'static Data,
    /// How many effects it has run, and their tickets.
    effects: Mutex<(usize, HashSet<u64>)>,
}

#[derive(Deserialize)]
struct Request<'r> {
    id: Option<Value>,
    method: &'r str,
    #[serde(borrow, default)]
    params: Params<'r>,
}

#[derive(Default, Deserialize)]
struct Params<'r> {
    name: Option<&'r str>,
    #[serde(borrow)]
    arguments: Option<Arguments<'r>>,
}

#[derive(Deserialize)]
struct Arguments<'r> {
    id: &'r str,
}

pub async fn serve(address: SocketAddr, data: &'static Data) -> Result<()> {
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    println!("{}", listener.local_addr()?);
    let upstream = Arc::new(Upstream { data, effects: Mutex::default() });
    loop {
        // A connection ends with an error when its client hangs up, which is no news.
        tokio::spawn(upstream.clone().converse(listener.accept().await?.0));
    }
}

impl Upstream {
    async fn converse(self: Arc<Self>, stream: TcpStream) -> Result<()> {
        let mut wire = Wire::new(stream)?;
        let mut reply = Vec::new();
        loop {
            reply.clear();
            if let Err(error) = self.answer(&wire.receive().await?, &mut reply) {
                respond(&mut reply, "400 Bad Request", &[&json!(error.to_string()).to_string()])?;
            }
            wire.send(&reply).await?;
        }
    }

    fn answer(&self, message: &Message, reply: &mut Vec<u8>) -> Result<()> {
        let mut line = message.head.split(' ');
        let path = match (line.next(), line.next()) {
            (Some("POST"), Some(path)) => path,
            (_, Some("/effects")) => {
                let (runs, tickets) = &*self.effects.lock().unwrap_or_else(PoisonError::into_inner);
                let effects = Effects { runs: *runs, distinct: tickets.len() };
                return respond(reply, "200 OK", &[&serde_json::to_string(&effects)?]);
            }
            _ => return respond(reply, "405 Method Not Allowed", &[]),
        };
        let request: Request = serde_json::from_slice(message.body)?;
        let Some(id) = request.id else { return respond(reply, "202 Accepted", &[]) };
        let modern = message.header("mcp-protocol-version") == Some(Era::Modern.version());
        let start = format!(r#"{{"jsonrpc":"2.0","id":{id},"#);
        if request.method == "tools/call" {
            let kind = if modern { r#""resultType":"complete","# } else { "" };
            return self.call(&request.params, &[&start, r#""result":{"#, kind].concat(), reply);
        }
        let tools = path.strip_prefix("/mcp/").map_or(Ok(1), str::parse)?;
        match describe(request.method, modern, tools) {
            Some(result) => respond(reply, "200 OK", &[&start, r#""result":"#, &result.to_string(), "}"]),
            None => {
                let status = if modern { "404 Not Found" } else { "200 OK" };
                respond(reply, status, &[&start, r#""error":{"code":-32601,"message":"Method not found"}}"#])
            }
        }
    }

    fn call(&self, params: &Params, start: &str, reply: &mut Vec<u8>) -> Result<()> {
        let (open, close) = (r#""content":[{"type":"text","text":""#, r#""}]}}"#);
        let tool = params.name.unwrap_or_default();
        let id = params.arguments.as_ref().map(|arguments| arguments.id);
        let (what, ticket) = id.and_then(|id| id.rsplit_once('-')).context("no such ticket")?;
        let ticket = ticket.parse()?;
        let Payload { heading, escaped, .. } = if tool.starts_with(READ_TOOL) {
            let (text, bytes) = what.split_once('-').context("no such ticket")?;
            self.data.text(text)?.payload(ticket, bytes.parse()?)?
        } else if tool == EFFECT_TOOL {
            let (runs, tickets) = &mut *self.effects.lock().unwrap_or_else(PoisonError::into_inner);
            *runs += 1;
            tickets.insert(ticket);
            receipt(ticket)
        } else if let Some(search) = Search::ALL.into_iter().find(|search| search.tool() == tool) {
            let list = self.data.records.list(ticket, search == Search::AsText, None);
            return match search {
                Search::AsText => respond(reply, "200 OK", &[start, open, &list, close]),
                _ => respond(reply, "200 OK", &[start, r#""content":[],"structuredContent":"#, &list, "}}"]),
            };
        } else {
            bail!("no such tool");
        };
        respond(reply, "200 OK", &[start, open, &heading, escaped, FOOTER.escaped, close])
    }
}

fn tools(reading: usize) -> Vec<Value> {
    let tool = |name: &str, arguments: &[&str]| {
        let properties: Value = arguments.iter().map(|&name| (name, json!({"type": "string"}))).collect();
        let schema = json!({"type": "object", "properties": properties, "required": arguments});
        json!({"name": name, "description": format!("Does {name} at the help desk."), "inputSchema": schema})
    };
    let reading = (0..reading).map(|number| tool(&format!("{READ_TOOL}{number}"), &["id"]));
    let searching = Search::ALL.map(|search| tool(search.tool(), &["id"]));
    reading.chain(searching).chain([tool(EFFECT_TOOL, &["id", "to", "text"])]).collect()
}

fn describe(method: &str, modern: bool, reading_tools: usize) -> Option<Value> {
    let mut result = match method {
        "initialize" => json!({
            "protocolVersion": Era::Legacy.version(),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "remit-bench", "version": "1"},
        }),
        "server/discover" => json!({
            "supportedVersions": [Era::Modern.version(), Era::Legacy.version()],
            "capabilities": {"tools": {}},
        }),
        "tools/list" => json!({"tools": tools(reading_tools)}),
        "ping" => json!({}),
        _ => return None,
    };
    if modern {
        let fields =
            [("resultType", json!("complete")), ("ttlMs", json!(3_600_000)), ("cacheScope", json!("public"))];
        result.as_object_mut()?.extend(fields.map(|(name, value)| (name.to_owned(), value)));
    }
    Some(result)
}

fn respond(reply: &mut Vec<u8>, status: &str, body: &[&str]) -> Result<()> {
    let length: usize = body.iter().map(|part| part.len()).sum();
    write!(reply, "HTTP/1.1 {status}\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n")?;
    body.iter().for_each(|part| reply.extend_from_slice(part.as_bytes()));
    Ok(())
}
