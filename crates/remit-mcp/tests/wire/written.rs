//! The service learns whether a reply was written. The test service asks for the tool `effect`.

use std::convert::Infallible;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use remit_mcp::server::{Body, HttpServer, serve_stdio};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use crate::client::{Client, options};
use crate::fake::Fake;
use crate::relay::Relay;
use crate::{Side, eventually, quiet_options, soon};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Framing {
    Stdio,
    Json,
    Events,
}

/// Calls `effect` over a connection that holds far less than the reply.
async fn narrow_call(relay: Relay, framing: Framing) -> DuplexStream {
    let (mut near, far) = tokio::io::duplex(1024);
    let params = json!({"name": "effect", "_meta": {"progressToken": 1}});
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string() + "\n";
    if framing == Framing::Stdio {
        let (input, output) = tokio::io::split(far);
        tokio::spawn(serve_stdio(relay, input, output, options()));
    } else {
        let service = service_fn(move |request| {
            let (server, relay) = (HttpServer::new(options()), relay.clone());
            async move { Ok::<_, Infallible>(server.handle(relay, request).await.map(Body::watching_writes)) }
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(far), service));
        let head = "POST /mcp HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length:";
        near.write_all(format!("{head} {}\r\n\r\n", call.len()).as_bytes()).await.unwrap();
    }
    near.write_all(call.as_bytes()).await.unwrap();
    near
}

async fn read_past(connection: &mut DuplexStream, mark: u8) -> String {
    let mut read = Vec::new();
    while read.last() != Some(&mark) {
        read.push(soon(connection.read_u8()).await.unwrap());
    }
    String::from_utf8(read).unwrap()
}

#[tokio::test]
async fn a_reply_counts_as_written_only_once_its_last_byte_is() {
    for framing in [Framing::Stdio, Framing::Json, Framing::Events] {
        for reads_on in [true, false] {
            let mut fake = Fake::start(Side::LegacyHttp, quiet_options()).await;
            let mut connection = narrow_call(fake.relay.clone(), framing).await;
            let call = fake.expect("tools/call").await;
            if framing == Framing::Events {
                let token = &call.params()["_meta"]["progressToken"];
                call.notify("progress", json!({"progressToken": token, "progress": 1}));
            }
            call.reply(json!({"text": format!("<{}>", "x".repeat(8000))}));
            let start = read_past(&mut connection, b'<').await;
            assert_eq!(start.contains("text/event-stream"), framing == Framing::Events);
            assert!(fake.relay.written.lock().is_empty(), "{framing:?}");
            if reads_on {
                read_past(&mut connection, b'>').await;
            } else {
                drop(connection);
            }
            eventually(|| !fake.relay.written.lock().is_empty()).await;
            assert_eq!(*fake.relay.written.lock(), [reads_on], "{framing:?}");
        }
    }
}

#[tokio::test]
async fn an_error_is_a_reply_too_but_a_cancelled_call_has_none() {
    for side in Side::ALL {
        let mut fake = Fake::start(Side::LegacyHttp, quiet_options()).await;
        let mut client = Client::connect(side, &fake.relay).await;
        client.call(1, "effect").await;
        let call = fake.expect("tools/call").await;
        call.send(json!({"id": call.message["id"], "error": {"code": 7, "message": "no"}}));
        assert_eq!(client.next().await["error"]["code"], 7);
        client.call(2, "effect").await;
        let _running = fake.expect("tools/call").await;
        client.cancel(2).await;
        eventually(|| *fake.relay.written.lock() == [true, false]).await;
    }
}

#[tokio::test]
async fn a_call_that_outlives_its_connection_has_no_written_reply() {
    let mut fake = Fake::start(Side::LegacyHttp, quiet_options()).await;
    let mut client = Client::connect(Side::LegacyHttp, &fake.relay).await;
    client.call(1, "effect").await;
    let call = fake.expect("tools/call").await;
    let connection = client.connections.remove("1").unwrap();
    connection.abort();
    assert!(connection.await.is_err());
    call.reply(json!({}));
    eventually(|| *fake.relay.written.lock() == [false]).await;
}
