//! The guarded client against servers on loopback.

use std::io::Write;
use std::time::Duration;

use http::Method;
use remit_tools::Fault;
use remit_tools::egress::{Client, Credential, Error, Failure, Limits, Redirects, Request};

use super::site::{Answers, Certificate, Site, guard, redirector, response};

fn client(hosts: &str, addresses: &str) -> Client {
    Client::new(guard(hosts, addresses), Limits::default())
}

pub fn get(url: &str) -> Request {
    Request { redirects: Redirects::Listed, ..Request::new(Method::GET, url.parse().unwrap()) }
}

fn post(url: &str) -> Request {
    Request { method: Method::POST, body: "the-body".into(), ..get(url) }
}

fn signed(mut request: Request) -> Request {
    request.headers.insert("x-tenant", "acme".parse().unwrap());
    request.credentials = vec![
        Credential::Header("x-key".parse().unwrap(), "header-secret".into()),
        Credential::Query("key".into(), "query-secret".into()),
    ];
    request
}

pub async fn body(client: &Client, request: Request) -> String {
    String::from_utf8(client.send(request).await.unwrap().body.into()).unwrap()
}

pub async fn error(client: &Client, request: Request) -> Error {
    client.send(request).await.map(|response| response.status).unwrap_err()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Two servers with one port, at 127.0.0.1 and 127.0.0.2.
async fn twins() -> (Site, Site) {
    let other = Site::at("127.0.0.2:0", None, redirector).await;
    let closing = |target: &str| match target {
        "/again" => response(302, "location: /\r\nconnection: close\r\n", ""),
        _ => response(200, "connection: close\r\n", "hello"),
    };
    (Site::at(&format!("127.0.0.1:{}", other.port()), None, closing).await, other)
}

#[tokio::test]
async fn p7_a_dns_answer_that_changes_never_moves_a_connection() {
    let (listed, inside) = twins().await;
    let url = format!("http://docs.test:{}", listed.port());
    let answers =
        Answers::new(&["127.0.0.1", "127.0.0.2", "127.0.0.2 127.0.0.1", "127.0.0.1", "::ffff:127.0.0.2"]);
    let client = Client::new(guard(&url, "127.0.0.1").with_resolver(answers.clone()), Limits::default());

    assert_eq!(body(&client, get(&url)).await, "hello");
    assert_eq!(answers.asked.lock().len(), 1);
    let changed = error(&client, get(&url)).await;
    assert_eq!((changed.failure, changed.was_sent), (Failure::SpecialAddress, false));
    assert_eq!(body(&client, get(&url)).await, "hello", "only the listed address of two is used");
    let changed_on_redirect = error(&client, get(&format!("{url}/again"))).await;
    assert_eq!((changed_on_redirect.failure, changed_on_redirect.was_sent), (Failure::SpecialAddress, true));
    assert_eq!((listed.connections(), inside.connections()), (3, 0));
}

#[tokio::test]
async fn an_unlisted_host_is_not_even_looked_up_and_an_approved_one_must_be_public() {
    let (site, answers) = (Site::start(redirector).await, Answers::new(&["127.0.0.1"]));
    let client =
        Client::new(guard("docs.test", "127.0.0.1").with_resolver(answers.clone()), Limits::default());
    let url = format!("http://other.test:{}", site.port());
    assert_eq!(error(&client, get(&url)).await.failure, Failure::UnlistedHost);
    assert!(answers.asked.lock().is_empty());
    for url in [url, site.url("/"), format!("http://[::ffff:7f00:1]:{}", site.port())] {
        assert_eq!(
            error(&client, Request { is_approved: true, ..get(&url) }).await.failure,
            Failure::SpecialAddress
        );
    }
    assert_eq!(site.connections(), 0);
}

#[tokio::test]
async fn p7_each_hop_of_a_redirect_chain_is_checked() {
    let (a, b, inside) =
        (Site::start(redirector).await, Site::start(redirector).await, Site::start(redirector).await);
    let named = format!("http://inside.test:{}", inside.port());
    let client = client(&[a.url(""), b.url(""), named.clone()].join(" "), "");
    let chain = |end: &str| get(&a.url(&format!("/301/{}", b.url(&format!("/307//308/{end}")))));
    assert_eq!(body(&client, chain(&a.url("/end"))).await, "hello");
    for (end, failure) in [
        (inside.url("/"), Failure::RedirectRefused),
        (format!("http://0x7f.1:{}/", inside.port()), Failure::RedirectRefused),
        (format!("http://user:word@{}/", a.address), Failure::RedirectRefused),
        (format!("ftp://{}/", a.address), Failure::RedirectRefused),
        (named, Failure::SpecialAddress),
        ("/302//302//302//end".into(), Failure::TooManyRedirects(5)),
    ] {
        assert_eq!(error(&client, chain(&end)).await.failure, failure, "{end}");
    }
    assert_eq!(body(&client, chain("/302//302//end")).await, "hello");
    assert_eq!((a.connections(), inside.connections()), (1, 0));

    let away = |redirects| Request { redirects, ..get(&a.url(&format!("/302/{}", b.url("/")))) };
    assert_eq!(error(&client, away(Redirects::SameOrigin)).await.location.unwrap().as_str(), b.url("/"));
    assert_eq!(client.send(away(Redirects::Return)).await.unwrap().status, 302);
}

#[tokio::test]
async fn p8_no_credential_crosses_a_redirect_to_another_origin() {
    let (api, other) = (Site::start(redirector).await, Site::start(redirector).await);
    let client = client(&format!("{} {}", api.url(""), other.url("")), "");
    // The redirector copies the query, with the credential, into each location.
    let there_and_back =
        api.url(&format!("/302//302/{}?q=a%20b", other.url(&format!("/302/{}", api.url("/back")))));
    let last = client.send(signed(get(&there_and_back))).await.unwrap();
    assert_eq!(last.url.as_str(), api.url("/back?q=a%20b"));
    let counts = |site: &Site| {
        let count = |request: &String| {
            ["header-secret", "query-secret", "acme"].map(|text| request.matches(text).count())
        };
        site.requests().iter().map(count).collect::<Vec<_>>()
    };
    assert_eq!(counts(&api), [[1; 3], [1; 3], [0; 3]]);
    assert_eq!(counts(&other), [[0; 3]]);

    let refused = error(&client, signed(post(&api.url(&format!("/307/{}", other.url("/")))))).await;
    assert!(!format!("{refused} {refused:?} {:?}", refused.location).contains("secret"));
    assert!(matches!(Fault::from(refused), Fault::Unknown(_)), "the write may have happened");
    assert_eq!(other.requests().len(), 1);
}

#[tokio::test]
async fn i10_the_operators_credential_and_the_checked_host_replace_any_others() {
    let site = Site::start(redirector).await;
    let mut request = signed(post(&site.url("/upload?k%65y=theirs&a=1")));
    for (name, value) in [
        ("x-key", "theirs"),
        ("host", "theirs.test"),
        ("content-length", "1"),
        ("transfer-encoding", "theirs"),
    ] {
        request.headers.insert(name, value.parse().unwrap());
    }
    assert_eq!(body(&client(&site.url(""), ""), request).await, "hello");
    let [sent] = &site.requests()[..] else { panic!() };
    assert!(
        sent.starts_with("POST /upload?a=1&key=query-secret ") && sent.ends_with("\r\n\r\nthe-body"),
        "{sent}"
    );
    assert!(sent.contains("x-key: header-secret") && !sent.contains("theirs"), "{sent}");
}

#[tokio::test]
async fn a_redirect_keeps_a_body_only_if_its_status_says_so() {
    let site = Site::start(redirector).await;
    let client = client(&site.url(""), "");
    for (status, method) in [(301, "GET"), (302, "GET"), (303, "GET"), (307, "POST"), (308, "POST")] {
        body(&client, post(&site.url(&format!("/{status}//next")))).await;
        let last = site.requests().pop().unwrap();
        assert!(last.starts_with(&format!("{method} /next ")), "{last}");
        assert_eq!(last.ends_with("the-body"), method == "POST");
    }
}

#[tokio::test]
async fn size_is_bounded_before_and_after_decompression() {
    const MOST: usize = 100_000;
    let zipped = "content-encoding: gzip\r\n";
    let site = Site::start(move |target| match target {
        "/full" => response(200, "", [b'a'; MOST]),
        "/zipped" => response(200, zipped, gzip(&[b'a'; MOST])),
        "/promised" => b"HTTP/1.1 200 X\r\ncontent-length: 999999999999\r\n\r\n".into(),
        "/endless" => [b"HTTP/1.1 200 X\r\n\r\n".as_slice(), &[b'a'; MOST + 1]].concat(),
        "/bomb" => response(200, zipped, gzip(&[b'a'; MOST]).repeat(50)),
        "/layers" => response(200, &zipped.repeat(2), gzip(&gzip(b"a"))),
        "/cut" => response(200, zipped, &gzip(&[b'a'; MOST])[..40]),
        _ => response(200, &format!("x: {}\r\n", "a".repeat(1 << 20)), ""),
    })
    .await;
    let client = Client::new(guard(&site.url(""), ""), Limits { bytes: MOST, ..Limits::default() });
    for path in ["/full", "/zipped"] {
        assert_eq!(body(&client, get(&site.url(path))).await, "a".repeat(MOST));
    }
    for (path, failure) in [
        ("/promised", Failure::TooLarge(MOST)),
        ("/endless", Failure::TooLarge(MOST)),
        ("/bomb", Failure::TooLarge(MOST)),
        ("/layers", Failure::Undecodable),
        ("/cut", Failure::Undecodable),
        ("/head", Failure::Broken),
    ] {
        assert_eq!(error(&client, get(&site.url(path))).await.failure, failure, "{path}");
    }
}

#[tokio::test]
async fn an_error_says_whether_anything_was_sent_and_a_write_is_never_repeated() {
    let site = Site::start(|target| match target {
        "/hang-up" => Vec::new(),
        "/stall" => b"HTTP/1.1 200 X\r\ncontent-length: 9\r\n\r\na".into(),
        _ => response(200, "", "hello"),
    })
    .await;
    // Bound, so that nobody else has the port, but not listening.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let down = format!("http://{}", closed.local_addr().unwrap());
    let client = client(&format!("{} {down}", site.url("")), "");
    assert!(matches!(error(&client, post(&down)).await.into(), Fault::NotRun(_)));
    assert!(matches!(error(&client, post("http://other.test")).await.into(), Fault::Refused(_)));
    body(&client, post(&site.url("/"))).await;
    assert!(matches!(error(&client, post(&site.url("/hang-up"))).await.into(), Fault::Unknown(_)));
    assert_eq!((site.requests().len(), site.connections()), (2, 1));

    let time = Duration::from_millis(200);
    let hasty = Client::new(client.guard().clone(), Limits { time, ..Limits::default() });
    assert_eq!(error(&hasty, get(&site.url("/stall"))).await.failure, Failure::TimedOut(time));
}

#[tokio::test]
async fn tls_is_verified_for_the_name_and_never_left_for_plain_http() {
    let certificate = Certificate::new();
    let (site, plain) =
        (Site::at("127.0.0.1:0", Some(&certificate), redirector).await, Site::start(redirector).await);
    let [named, literal, wrong] =
        ["docs.test", "127.0.0.1", "wrong.test"].map(|host| format!("https://{host}:{}", site.port()));
    let wary = || client(&format!("{named} {literal} {wrong} {}", plain.url("")), "127.0.0.1");
    let trusting = wary().with_extra_ca(&certificate.pem).unwrap();
    for (client, url) in [(&wary(), &named), (&trusting, &wrong)] {
        let error = error(client, signed(get(url))).await;
        assert_eq!((error.failure, error.was_sent), (Failure::Certificate, false));
    }
    assert!(site.requests().is_empty());
    assert_eq!(body(&trusting, get(&format!("{named}/302/{literal}"))).await, "hello");
    assert_eq!(
        error(&trusting, get(&format!("{named}/302/{}", plain.url("/")))).await.failure,
        Failure::RedirectRefused
    );
    assert_eq!(plain.connections(), 0);
}
