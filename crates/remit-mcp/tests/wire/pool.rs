//! The HTTP client's connections, against a server that writes each byte by hand.

use std::time::Duration;

use bytes::Bytes;
use http::Request;
use http_body_util::{BodyExt, Full};
use remit_mcp::{HttpClient, HttpError, ResponseBody, http_client};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use super::soon;

const WHOLE: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";
const BEGUN: &str = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\no\r\n";
const ENDED: &str = "1\r\nk\r\n0\r\n\r\n";

struct Rig {
    listener: TcpListener,
    client: HttpClient,
}

impl Rig {
    async fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap()).parse().unwrap();
        Self { listener, client: http_client(&url, None, Duration::from_secs(20)).unwrap() }
    }

    fn begin(&self) -> JoinHandle<Result<ResponseBody, HttpError>> {
        let request = Request::post("http://elsewhere.example/mcp?a=b").body(Full::from("?")).unwrap();
        let response = self.client.clone().request(request);
        tokio::spawn(async { Ok(response.await?.into_body()) })
    }

    fn call(&self) -> JoinHandle<Option<Bytes>> {
        let body = self.begin();
        tokio::spawn(async { Some(body.await.unwrap().ok()?.collect().await.ok()?.to_bytes()) })
    }

    async fn accept(&self) -> TcpStream {
        soon(self.listener.accept()).await.unwrap().0
    }

    /// A connection that has served one call.
    async fn used(&self) -> TcpStream {
        let (call, mut stream) = (self.call(), self.accept().await);
        answer(&mut stream, WHOLE).await;
        assert_eq!(soon(call).await.unwrap().unwrap(), "ok");
        stream
    }
}

/// Reads one request, and gives it.
async fn answer(stream: &mut TcpStream, reply: &str) -> String {
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n?") {
        request.push(soon(stream.read_u8()).await.unwrap().into());
    }
    stream.write_all(reply.as_bytes()).await.unwrap();
    request
}

#[tokio::test]
async fn one_connection_serves_whole_chunked_empty_and_large_replies_in_turn() {
    let rig = Rig::new().await;
    let mut stream = rig.used().await;
    let large = "x".repeat(3 << 20);
    let replies = [
        ([BEGUN, ENDED].concat(), "ok"),
        ("HTTP/1.1 202 Accepted\r\ncontent-length: 0\r\n\r\n".into(), ""),
        (format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{large}", large.len()), &large),
        (WHOLE.into(), "ok"),
    ];
    for (reply, body) in replies {
        let call = rig.call();
        let request = answer(&mut stream, &reply).await;
        assert!(request.starts_with("POST /mcp?a=b HTTP/1.1\r\n"), "{request}");
        assert!(request.contains(&format!("host: {}\r\n", rig.listener.local_addr().unwrap())), "{request}");
        assert!(soon(call).await.unwrap().unwrap() == body);
    }
}

#[tokio::test]
async fn p3_a_connection_that_was_closed_or_spoke_out_of_turn_is_not_used_again() {
    for unasked in ["", "HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nother"] {
        let rig = Rig::new().await;
        let mut old = rig.used().await;
        match unasked {
            "" => old.shutdown().await.unwrap(),
            _ => old.write_all(unasked.as_bytes()).await.unwrap(),
        }
        // The runtime must have its turn to hear of it.
        tokio::time::sleep(Duration::from_millis(50)).await;
        rig.used().await;
        assert!(soon(old.read_u8()).await.is_err(), "it was sent something");
    }
}

#[tokio::test]
async fn p3_a_reply_that_is_given_up_closes_its_connection() {
    for reply in ["", BEGUN] {
        let rig = Rig::new().await;
        let (mut old, call) = (rig.used().await, rig.begin());
        answer(&mut old, reply).await;
        if reply.is_empty() {
            call.abort();
        }
        drop(soon(call).await);
        assert!(soon(old.read_u8()).await.is_err(), "it was sent something");
        rig.used().await;
    }
}

#[tokio::test]
async fn p6_a_request_that_was_written_is_never_sent_again() {
    for reply in ["", BEGUN] {
        let rig = Rig::new().await;
        let (mut old, call) = (rig.used().await, rig.call());
        answer(&mut old, reply).await;
        drop(old);
        // A second attempt would wait for ever, since nobody accepts it.
        assert_eq!(soon(call).await.unwrap(), None);
    }
}
