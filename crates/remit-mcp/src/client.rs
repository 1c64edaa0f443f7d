//! A pooled HTTP client that follows no redirect and uses no proxy.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::Uri;
use http_body_util::Full;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

/// Under the minute after which most load balancers drop an idle connection.
const POOL_IDLE: Duration = Duration::from_secs(50);

pub type HttpClient = Client<HttpsConnector<HttpConnector>, Full<Bytes>>;

/// `ca_pem` holds roots to trust beside the system's.
pub fn http_client(
    url: &Uri,
    ca_pem: Option<&[u8]>,
    connect_timeout: Duration,
) -> Result<HttpClient, String> {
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
    tcp.set_keepalive(Some(POOL_IDLE));
    tcp.set_connect_timeout(Some(connect_timeout));
    let tls = HttpsConnectorBuilder::new().with_tls_config(tls_config(secure, ca_pem)?);
    // The client tries again only with a request that it has not begun to write.
    Ok(Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(POOL_IDLE)
        .build(tls.https_or_http().enable_http1().wrap_connector(tcp)))
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is the workspace's one provider")]
pub fn tls_provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn tls_config(secure: bool, ca_pem: Option<&[u8]>) -> Result<rustls::ClientConfig, String> {
    let mut roots = rustls::RootCertStore::empty();
    if let Some(pem) = ca_pem {
        let certificates =
            CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().unwrap_or_default();
        if !matches!(roots.add_parsable_certificates(certificates), (1.., 0)) {
            return Err("the CA file is not a list of PEM certificates".into());
        }
    }
    if secure {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        if roots.is_empty() {
            return Err("the system has no root certificates; install some or name a CA file".into());
        }
    }
    let builder = rustls::ClientConfig::builder_with_provider(tls_provider());
    let builder = builder.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}
