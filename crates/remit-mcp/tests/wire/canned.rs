//! A legacy HTTP upstream that writes exactly the bytes that a test gives it.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::{LEGACY, value};

/// The method, or the tool's name, of each message received.
pub type Log = Arc<Mutex<Vec<String>>>;

/// A response in the style of HTTP/1.0: no length, and the connection closes after it.
pub fn response(status: u16, headers: &str, body: impl std::fmt::Display) -> String {
    format!("HTTP/1.0 {status} X\r\n{headers}\r\n{body}")
}

pub fn result(id: &Value, result: Value) -> String {
    let headers = "Content-Type: application/json; charset=utf-8\r\nMcp-Session-Id: s\r\n";
    response(200, headers, json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

/// `call` is given a tool's name and the request's id.
pub fn serve(listener: TcpListener, call: fn(&str, &Value) -> String) -> Log {
    let log = Log::default();
    let kept = log.clone();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(answer(BufReader::new(socket), log.clone(), call));
        }
    });
    kept
}

async fn answer(
    mut socket: BufReader<TcpStream>,
    log: Log,
    call: fn(&str, &Value) -> String,
) -> std::io::Result<()> {
    let mut head = String::new();
    while socket.read_line(&mut head).await? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    socket.read_exact(&mut body).await?;
    let message = if body.is_empty() { json!({}) } else { value(std::str::from_utf8(&body).unwrap()) };
    let id = &message["id"];
    let name =
        message["params"]["name"].as_str().or(message["method"].as_str()).or(head.split(' ').next()).unwrap();
    log.lock().push(name.into());
    let reply = match name {
        "GET" | "DELETE" => response(405, "", ""),
        "server/discover" => {
            response(400, "", json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32600, "message": "no"}}))
        }
        "initialize" => result(id, json!({"protocolVersion": LEGACY, "capabilities": {"tools": {}}})),
        _ if id.is_null() => response(202, "", ""),
        "good" => result(id, json!({"good": true})),
        tool => call(tool, id),
    };
    socket.write_all(reply.as_bytes()).await
}
