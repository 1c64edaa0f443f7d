//! A pooled HTTP client that follows no redirect and uses no proxy.

mod pool;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::HOST;
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::Full;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use remit_tls::Roots;
use tower_service::Service;

pub use self::pool::ResponseBody;
use self::pool::{Connection, Pool};

const TCP_KEEP_ALIVE: Duration = Duration::from_secs(50);

/// It speaks to one server, whatever host a request names. Clones share their connections.
#[derive(Clone)]
pub struct HttpClient(Arc<Server>);

struct Server {
    url: Uri,
    host: HeaderValue,
    connector: HttpsConnector<HttpConnector>,
    pool: Arc<Pool>,
}

#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    /// Nothing was sent.
    #[error("cannot connect")]
    Connect(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("the connection broke")]
    Broken(#[from] hyper::Error),
}

impl HttpClient {
    /// It tries again only with a request that it has not begun to write.
    pub async fn request(
        self,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<ResponseBody>, HttpError> {
        let Server { host, pool, .. } = &*self.0;
        request.headers_mut().entry(HOST).or_insert_with(|| host.clone());
        *request.uri_mut() = request.uri().path_and_query().cloned().map_or_else(Uri::default, Uri::from);
        loop {
            let (mut connection, was_kept) = match pool.take() {
                Some(kept) => (kept, true),
                None => (Box::pin(self.0.connect()).await?, false),
            };
            let mut response = pin!(connection.sender.try_send_request(request));
            match poll_fn(|cx| connection.poll_for(cx, |cx| response.as_mut().poll(cx))).await {
                Ok(response) => {
                    return Ok(response.map(|body| ResponseBody::new(body, connection, Arc::clone(pool))));
                }
                Err(mut failure) => {
                    request = failure.take_message().filter(|_| was_kept).ok_or(failure.into_error())?;
                }
            }
        }
    }
}

impl Server {
    async fn connect(&self) -> Result<Box<Connection>, HttpError> {
        let mut connector = self.connector.clone();
        poll_fn(|cx| connector.poll_ready(cx)).await.map_err(HttpError::Connect)?;
        let stream = connector.call(self.url.clone()).await.map_err(HttpError::Connect)?;
        Ok(Connection::over(stream).await?)
    }
}

/// `ca_pem` holds roots to trust beside the system's.
pub fn http_client(
    url: &Uri,
    ca_pem: Option<&[u8]>,
    connect_timeout: Duration,
) -> Result<HttpClient, String> {
    let usual_port = if url.scheme_str() == Some("https") { ":443" } else { ":80" };
    let authority = url.authority().map_or("", |authority| authority.as_str());
    let host = HeaderValue::from_str(authority.strip_suffix(usual_port).unwrap_or(authority));
    let secure = match (url.scheme_str(), url.authority()) {
        (_, Some(authority)) if authority.as_str().contains('@') => {
            return Err("put credentials in a header, not in the URL".into());
        }
        (Some("https"), Some(_)) => true,
        (Some("http"), Some(_)) => false,
        _ => return Err("the URL must start with http:// or https://".into()),
    };
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(TCP_KEEP_ALIVE));
    tcp.set_connect_timeout(Some(connect_timeout));
    let tls = HttpsConnectorBuilder::new().with_tls_config(tls_config(secure, ca_pem)?);
    let connector = tls.https_or_http().enable_http1().wrap_connector(tcp);
    let host = host.map_err(|error| error.to_string())?;
    Ok(HttpClient(Arc::new(Server { url: url.clone(), host, connector, pool: Pool::new() })))
}

fn tls_config(secure: bool, ca_pem: Option<&[u8]>) -> Result<rustls::ClientConfig, String> {
    let named = ca_pem.map_or(Some(Roots::none()), Roots::from_pem);
    let named = named.ok_or("the CA file is not a list of PEM certificates")?;
    let roots = if secure { named.and_the_systems() } else { named };
    if secure && roots.is_empty() {
        return Err("the system has no root certificates; install some or name a CA file".into());
    }
    roots.into_client().map_err(|error| error.to_string())
}
