//! A web server that records what it is sent, and a resolver whose answers a test chooses.

use std::collections::VecDeque;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use remit_tools::egress::{Guard, Resolver};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

/// From a request's target to the response's bytes. With none, the server hangs up.
type Pages = Arc<dyn Fn(&str) -> Vec<u8> + Send + Sync>;

#[derive(Clone)]
pub struct Site {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<String>>>,
    connections: Arc<AtomicUsize>,
}

impl Site {
    pub async fn start(pages: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::at("127.0.0.1:0", None, pages).await
    }

    pub async fn at(
        address: &str,
        tls: Option<&Certificate>,
        pages: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind(address).await.unwrap();
        let site = Self {
            address: listener.local_addr().unwrap(),
            requests: Arc::default(),
            connections: Arc::default(),
        };
        let (server, pages, tls): (_, Pages, _) =
            (site.clone(), Arc::new(pages), tls.map(Certificate::acceptor));
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                server.connections.fetch_add(1, Ordering::SeqCst);
                let (server, pages, tls) = (server.clone(), Arc::clone(&pages), tls.clone());
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => server.serve(tls.accept(stream).await.ok()?, pages).await,
                        None => server.serve(stream, pages).await,
                    }
                });
            }
        });
        site
    }

    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin, pages: Pages) -> Option<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let mut request = String::new();
            while !request.ends_with("\r\n\r\n") {
                stream.read_line(&mut request).await.ok().filter(|length| *length > 0)?;
            }
            let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
            let length = length.map_or(0, |length| length.parse().unwrap());
            (&mut stream).take(length).read_to_string(&mut request).await.ok()?;
            let response = pages(request.split(' ').nth(1)?);
            self.requests.lock().push(request);
            stream.write_all(Some(&response).filter(|bytes| !bytes.is_empty())?).await.ok()?;
            stream.flush().await.ok()?;
        }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().clone()
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

/// Each of `headers` ends its line.
pub fn response(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let head = format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n", body.as_ref().len());
    [head.as_bytes(), body.as_ref()].concat()
}

/// `/302/URL` redirects to that URL, and so on for each status. Anything else says hello.
pub fn redirector(target: &str) -> Vec<u8> {
    let parts = target[1..].split_once('/').and_then(|(status, to)| Some((status.parse().ok()?, to)));
    parts.map_or_else(
        || response(200, "", "hello"),
        |(status, to)| response(status, &format!("location: {to}\r\n"), ""),
    )
}

/// Gives each answer in turn, and then the last one again.
pub struct Answers {
    left: Mutex<VecDeque<Vec<IpAddr>>>,
    pub asked: Mutex<Vec<String>>,
}

impl Answers {
    pub fn new(answers: &[&str]) -> Arc<Self> {
        let parse =
            |answer: &&str| answer.split_whitespace().map(|address| address.parse().unwrap()).collect();
        Arc::new(Self { left: Mutex::new(answers.iter().map(parse).collect()), asked: Mutex::default() })
    }
}

impl Resolver for Answers {
    fn resolve<'a>(&'a self, name: &'a str) -> BoxFuture<'a, std::io::Result<Vec<IpAddr>>> {
        self.asked.lock().push(name.to_owned());
        let mut left = self.left.lock();
        let answer = if left.len() > 1 { left.pop_front() } else { left.front().cloned() };
        Box::pin(async move { Ok(answer.unwrap()) })
    }
}

/// Both are lists with spaces between. Every name is on loopback, so no real resolver is asked.
pub fn guard(hosts: &str, addresses: &str) -> Guard {
    let hosts: Vec<_> = hosts.split_whitespace().map(|host| host.parse().unwrap()).collect();
    let addresses: Vec<_> = addresses.split_whitespace().map(|range| range.parse().unwrap()).collect();
    Guard::new(&hosts, &addresses).with_resolver(Answers::new(&["127.0.0.1"]))
}

pub struct Certificate {
    pub pem: String,
    pub key: String,
}

#[expect(deprecated, reason = "the workspace has one provider, so the default is that one")]
impl Certificate {
    /// Self-signed, for `docs.test`, `neighbour.test` and 127.0.0.1.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test \
            -addext subjectAltName=DNS:docs.test,DNS:neighbour.test,IP:127.0.0.1 \
            -addext basicConstraints=critical,CA:FALSE -keyout key -out pem";
        let made =
            std::process::Command::new("openssl").args(arguments.split(' ')).current_dir(&folder).output();
        assert!(made.expect("the TLS tests need the openssl program").status.success());
        let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
        Self { pem: read("pem"), key: read("key") }
    }

    fn der(&self) -> CertificateDer<'static> {
        CertificateDer::from_pem_slice(self.pem.as_bytes()).unwrap()
    }

    fn acceptor(&self) -> TlsAcceptor {
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes()).unwrap();
        let config =
            rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(vec![self.der()], key);
        Arc::new(config.unwrap()).into()
    }

    pub fn client_config(&self) -> rustls::ClientConfig {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(self.der()).unwrap();
        rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth()
    }
}
