//! An HTTP proxy under the guard's rules, for a program that has no other way out.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, StatusCode, Version};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use url::Url;

use super::guard::Scope;
use super::pool::{MOST_HEAD_BYTES, speak_http};
use super::request::{address_to, remove_hop_headers};
use super::{Failure, Guard, Origin, hello};

/// For a request's head, and for a tunnel's first message.
const OPENING_TIME: Duration = Duration::from_secs(30);

type Request = http::Request<Incoming>;
type Response = http::Response<Either<Incoming, Full<Bytes>>>;

/// Serves one accepted connection until it ends. Point `HTTP_PROXY` and `HTTPS_PROXY` at its listener.
///
/// - `CONNECT` to a listed HTTPS host opens a tunnel, which must begin with TLS for that same host.
/// - A request for a host listed with `http://` is forwarded, with the `Host` header of its URL. It may
///   come in absolute form or inside a `CONNECT`.
/// - Anything else gets 403 with the reason, or 502 if the host cannot be reached. Redirects go back
///   to the program, whose next request is checked like any other.
///
/// `on_refusal` hears of each origin that a rule stopped; the program chose that text. The caller bounds
/// how many connections there are and how long they last: dropping the future closes both sides.
pub async fn serve_proxy(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    guard: &Guard,
    on_refusal: &(dyn Fn(&Origin, &Failure) + Sync),
) {
    let proxy = Proxy { guard, on_refusal, tunnel: Mutex::new(None) };
    let service = service_fn(|request| proxy.answer(request));
    // An error here is the program hanging up or not speaking HTTP, and there is nobody to tell.
    let _ = server().serve_connection(TokioIo::new(stream), service).with_upgrades().await;
    let tunnel = proxy.tunnel.lock().take();
    if let Some(tunnel) = tunnel {
        proxy.carry(tunnel).await;
    }
}

struct Proxy<'a> {
    guard: &'a Guard,
    on_refusal: &'a (dyn Fn(&Origin, &Failure) + Sync),
    /// Set by a `CONNECT`, which is the last request on its connection.
    tunnel: Mutex<Option<Tunnel>>,
}

struct Tunnel {
    origin: Origin,
    client: OnUpgrade,
    /// None for plain HTTP, whose requests are forwarded one by one.
    server: Option<TcpStream>,
}

impl Proxy<'_> {
    async fn answer(&self, request: Request) -> Result<Response, Infallible> {
        let origin = |scheme: &str| {
            Origin::of(&Url::parse(&format!("{scheme}://{}", request.uri().authority()?)).ok()?).ok()
        };
        let (plain, secure) = (origin("http"), origin("https"));
        Ok(match (request.method() == Method::CONNECT, request.uri().scheme_str(), plain, secure) {
            (true, None, Some(plain), Some(secure)) if request.uri().port().is_some() => {
                let is_plain = self.guard.lists(&plain) && !self.guard.lists(&secure);
                let origin = if is_plain { plain } else { secure };
                self.open(&origin, request).await.unwrap_or_else(|failure| self.stop(&origin, &failure))
            }
            (false, Some("http"), Some(origin), _) => self.forward(&origin, request).await,
            _ => {
                text(StatusCode::BAD_REQUEST, "Remit takes CONNECT HOST:PORT, or a whole http URL.\n".into())
            }
        })
    }

    async fn open(&self, origin: &Origin, request: Request) -> Result<Response, Failure> {
        let server =
            if origin.is_tls { Some(self.guard.connect(origin, Scope::default()).await?.0) } else { None };
        *self.tunnel.lock() =
            Some(Tunnel { origin: origin.clone(), client: hyper::upgrade::on(request), server });
        Ok(text(StatusCode::OK, String::new()))
    }

    async fn carry(&self, Tunnel { origin, client, server: upstream }: Tunnel) -> Option<()> {
        let (origin, client) = (&origin, client.await.ok()?);
        let Some(mut upstream) = upstream else {
            let forward = |request| async move { Ok::<_, Infallible>(self.forward(origin, request).await) };
            return server().serve_connection(client, service_fn(forward)).await.ok();
        };
        let mut client = TokioIo::new(client);
        let Some(hello) =
            tokio::time::timeout(OPENING_TIME, hello::read_for(origin, &mut client)).await.ok()?
        else {
            (self.on_refusal)(origin, &Failure::OtherTlsName);
            return None;
        };
        upstream.write_all(&hello).await.ok()?;
        tokio::io::copy_bidirectional(&mut client, &mut upstream).await.ok().map(drop)
    }

    async fn forward(&self, origin: &Origin, mut request: Request) -> Response {
        let relay = async {
            let uri = request.uri();
            let target =
                uri.query().map_or_else(|| uri.path().to_owned(), |query| format!("{}?{query}", uri.path()));
            if !target.starts_with('/') {
                return Err(Failure::BadUrl);
            }
            remove_hop_headers(request.headers_mut());
            address_to(&mut request, origin, &target)?;
            *request.version_mut() = Version::HTTP_11;
            let mut sender = speak_http(self.guard.connect(origin, Scope::default()).await?.0).await?;
            let mut response = sender.send_request(request).await.map_err(|_| Failure::Broken)?;
            remove_hop_headers(response.headers_mut());
            Ok(response.map(Either::Left))
        };
        relay.await.unwrap_or_else(|failure| self.stop(origin, &failure))
    }

    fn stop(&self, origin: &Origin, failure: &Failure) -> Response {
        if !failure.is_refusal() {
            return text(StatusCode::BAD_GATEWAY, format!("Remit could not reach {origin}: {failure}.\n"));
        }
        (self.on_refusal)(origin, failure);
        text(StatusCode::FORBIDDEN, format!("Remit refused {origin}: {failure}.\n"))
    }
}

fn server() -> http1::Builder {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(OPENING_TIME).max_buf_size(MOST_HEAD_BYTES);
    builder
}

fn text(status: StatusCode, text: String) -> Response {
    let mut response = Response::new(Either::Right(Full::from(text)));
    *response.status_mut() = status;
    response
}
