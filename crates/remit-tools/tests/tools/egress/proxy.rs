//! The proxy, between a client and servers on loopback.

use std::sync::Arc;

use parking_lot::Mutex;
use remit_tools::egress::{Failure, Guard, serve_proxy};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::task::JoinHandle;
use tokio_rustls::TlsConnector;

use super::site::{Answers, Certificate, Site, guard, redirector};

/// The program's end, and what was refused by the time that the connection ended.
fn connect(guard: &Guard) -> (DuplexStream, JoinHandle<Vec<Failure>>) {
    let ((near, far), guard) = (tokio::io::duplex(4096), guard.clone());
    let serving = tokio::spawn(async move {
        let refusals = Mutex::new(Vec::new());
        serve_proxy(far, &guard, &|_, failure| refusals.lock().push(failure.clone())).await;
        refusals.into_inner()
    });
    (near, serving)
}

/// Sends a request, and reads one response.
async fn ask(stream: &mut (impl AsyncRead + AsyncWrite + Unpin), line: &str, rest: &str) -> String {
    stream.write_all(format!("{line} HTTP/1.1\r\nhost: neighbour.test\r\n{rest}").as_bytes()).await.unwrap();
    stream.flush().await.unwrap();
    let mut answer = String::new();
    while !answer.ends_with("\r\n\r\n") {
        answer.push(stream.read_u8().await.unwrap().into());
    }
    let length = answer.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    stream.take(length.unwrap_or(0)).read_to_string(&mut answer).await.unwrap();
    answer[9..].to_owned()
}

#[tokio::test]
async fn each_plain_request_is_checked_and_names_the_checked_host() {
    let (site, other) = (Site::start(redirector).await, Site::start(redirector).await);
    let url = format!("http://docs.test:{}", site.port());
    let (mut stream, serving) = connect(&guard(&url, "127.0.0.1"));
    let rest = "proxy-authorization: x\r\nconnection: x-hop\r\nx-hop: 1\r\ncontent-length: 4\r\n\r\nbody";
    assert!(ask(&mut stream, &format!("POST {url}?b"), rest).await.ends_with("hello"));
    let [sent] = &site.requests()[..] else { panic!() };
    assert!(
        sent.starts_with("POST /?b ") && sent.ends_with("body") && sent.contains("host: docs.test:"),
        "{sent}"
    );
    assert!(!["proxy-", "x-hop", "neighbour"].iter().any(|text| sent.contains(text)), "{sent}");
    for (line, status) in [
        (format!("GET {url}/302/{}", other.url("/")), "302"),
        (format!("GET {}", other.url("/")), "403"),
        (format!("GET http://docs.test@{}/", other.address), "400"),
        (format!("GET https://docs.test:{}/", site.port()), "400"),
        ("GET /".to_owned(), "400"),
        (format!("CONNECT {}", other.address), "403"),
        (format!("GET {url}/"), "200"),
    ] {
        let answer = ask(&mut stream, &line, "\r\n").await;
        assert!(answer.starts_with(status), "{line}: {answer}");
    }
    drop(stream);
    assert_eq!(serving.await.unwrap(), [Failure::UnlistedHost, Failure::UnlistedHost]);
    assert_eq!(other.connections(), 0);
}

#[tokio::test]
async fn p7_a_tunnel_carries_tls_only_for_the_host_that_was_checked() {
    let certificate = Certificate::new();
    let site = Site::at("127.0.0.1:0", Some(&certificate), redirector).await;
    let guard = guard(&format!("docs.test:{} {}", site.port(), site.address), "127.0.0.1");
    // A hello in many small records must be read as a server would read it.
    for fragment in [None, Some(32)] {
        for (host, name, is_carried) in [
            ("docs.test", "DOCS.test", true),
            ("127.0.0.1", "127.0.0.1", true),
            ("docs.test", "neighbour.test", false),
            ("docs.test", "127.0.0.1", false),
            ("127.0.0.1", "neighbour.test", false),
        ] {
            let (mut stream, serving) = connect(&guard);
            assert!(
                ask(&mut stream, &format!("CONNECT {host}:{}", site.port()), "\r\n").await.starts_with("200")
            );
            let mut config = certificate.client_config();
            config.max_fragment_size = fragment;
            let tls = TlsConnector::from(Arc::new(config)).connect(name.try_into().unwrap(), stream).await;
            assert_eq!(tls.is_ok(), is_carried, "{name} through {host}");
            match tls {
                Ok(mut tls) => assert!(ask(&mut tls, "GET /", "\r\n").await.ends_with("hello")),
                Err(_) => assert_eq!(serving.await.unwrap(), [Failure::OtherTlsName]),
            }
        }
    }
    assert_eq!(site.requests().len(), 4);
}

#[tokio::test]
async fn plain_http_in_a_tunnel_needs_a_host_that_is_listed_for_it() {
    let site = Site::start(redirector).await;
    let (host, line) = (format!("docs.test:{}", site.port()), format!("CONNECT docs.test:{}", site.port()));
    let (mut stream, serving) = connect(&guard(&host, "127.0.0.1"));
    ask(&mut stream, &line, "\r\nGET / HTTP/1.1\r\n\r\n").await;
    assert_eq!(serving.await.unwrap(), [Failure::OtherTlsName]);
    assert!(site.requests().is_empty());

    let (mut stream, _) = connect(&guard(&format!("http://{host}"), "127.0.0.1"));
    ask(&mut stream, &line, "\r\n").await;
    assert!(ask(&mut stream, "GET /", "\r\n").await.ends_with("hello"));
    assert!(site.requests()[0].contains(&format!("host: {host}\r\n")));
}

#[tokio::test]
async fn p7_the_proxy_refuses_a_listed_name_once_it_resolves_elsewhere() {
    let inside = Site::at("127.0.0.2:0", None, redirector).await;
    let site = Site::at(&format!("127.0.0.1:{}", inside.port()), None, redirector).await;
    let host = format!("docs.test:{}", site.port());
    let guard = guard(&format!("{host} http://{host}"), "127.0.0.1");
    let (mut stream, _) = connect(&guard.with_resolver(Answers::new(&["127.0.0.1", "127.0.0.2"])));
    assert!(ask(&mut stream, &format!("GET http://{host}/"), "\r\n").await.ends_with("hello"));
    for line in [format!("GET http://{host}/"), format!("CONNECT {host}")] {
        let answer = ask(&mut stream, &line, "\r\n").await;
        assert!(answer.starts_with("403") && answer.contains("not public"), "{answer}");
    }
    assert_eq!(inside.connections(), 0);
}
