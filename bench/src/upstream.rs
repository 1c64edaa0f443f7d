//! The least MCP server that a gateway accepts: two tools, both eras, no sessions, one thread.

use std::{io::Write, net::SocketAddr};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};

use crate::{
    client::Era,
    payload::{Payload, Size},
    wire::{Message, Wire},
};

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

pub async fn serve(address: SocketAddr) -> Result<()> {
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    println!("{}", listener.local_addr()?);
    loop {
        // A connection ends with an error when its client hangs up, which is no news.
        tokio::spawn(converse(listener.accept().await?.0));
    }
}

async fn converse(stream: TcpStream) -> Result<()> {
    let mut wire = Wire::new(stream)?;
    let mut reply = Vec::new();
    loop {
        reply.clear();
        if let Err(error) = answer(&wire.receive().await?, &mut reply) {
            respond(&mut reply, "400 Bad Request", &[&json!(error.to_string()).to_string()])?;
        }
        wire.send(&reply).await?;
    }
}

fn answer(message: &Message, reply: &mut Vec<u8>) -> Result<()> {
    if !message.head.starts_with("POST ") {
        return respond(reply, "405 Method Not Allowed", &[]);
    }
    let request: Request = serde_json::from_slice(message.body)?;
    let Some(id) = request.id else { return respond(reply, "202 Accepted", &[]) };
    let modern = message.header("mcp-protocol-version") == Some(Era::Modern.version());
    let start = format!(r#"{{"jsonrpc":"2.0","id":{id},"#);
    if request.method == "tools/call" {
        let Payload { heading, escaped, .. } = payload(&request.params)?;
        let kind = if modern { r#""resultType":"complete","# } else { "" };
        let content = r#""content":[{"type":"text","text":""#;
        return respond(
            reply,
            "200 OK",
            &[&start, r#""result":{"#, kind, content, &heading, escaped, r#""}]}}"#],
        );
    }
    match describe(request.method, modern) {
        Some(result) => respond(reply, "200 OK", &[&start, r#""result":"#, &result.to_string(), "}"]),
        None => {
            let status = if modern { "404 Not Found" } else { "200 OK" };
            respond(reply, status, &[&start, r#""error":{"code":-32601,"message":"Method not found"}}"#])
        }
    }
}

fn payload(params: &Params) -> Result<Payload> {
    let size = Size::ALL.into_iter().find(|size| Some(size.tool()) == params.name).context("no such tool")?;
    let ticket =
        params.arguments.as_ref().and_then(|arguments| arguments.id.strip_prefix("T-")?.parse().ok());
    Payload::of(ticket.context("no such ticket")?, size)
}

fn describe(method: &str, modern: bool) -> Option<Value> {
    let schema = json!({"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]});
    let tools = Size::ALL
        .map(|size| json!({"name": size.tool(), "description": "Reads a ticket.", "inputSchema": schema}));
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
        "tools/list" => json!({"tools": tools}),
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
