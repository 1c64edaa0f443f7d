//! TLS to a checked address, verified for the host that was asked for.

use std::sync::{Arc, LazyLock, OnceLock};

use remit_core::Problem;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::{Failure, Origin};

static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

pub(super) struct Tls {
    extra_roots: RootCertStore,
    /// Made on first use, as reading the system's certificates would slow every start.
    connector: OnceLock<Option<TlsConnector>>,
}

impl Tls {
    pub fn new() -> Self {
        Self { extra_roots: RootCertStore::empty(), connector: OnceLock::new() }
    }

    pub fn trusting(pem: &str) -> Result<Self, Problem> {
        let unusable =
            || Problem::new("it holds no usable certificate").fix("name a file of certificates in PEM form");
        let mut tls = Self::new();
        for certificate in CertificateDer::pem_slice_iter(pem.as_bytes()) {
            tls.extra_roots.add(certificate.map_err(|_| unusable())?).map_err(|_| unusable())?;
        }
        if tls.extra_roots.is_empty() { Err(unusable()) } else { Ok(tls) }
    }

    pub async fn secure(&self, origin: &Origin, stream: TcpStream) -> Result<TlsStream<TcpStream>, Failure> {
        let name = match origin.literal() {
            Some(address) => ServerName::from(address),
            None => ServerName::try_from(origin.host.to_string()).map_err(|_| Failure::Handshake)?,
        };
        let connector = self.connector.get_or_init(|| self.configure()).as_ref().ok_or(Failure::Handshake)?;
        connector.connect(name, stream).await.map_err(|error| {
            match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(_)) => Failure::Certificate,
                _ => Failure::Handshake,
            }
        })
    }

    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but is the one provider built in")]
    fn configure(&self) -> Option<TlsConnector> {
        let roots = SYSTEM_ROOTS.roots.iter().chain(&self.extra_roots.roots).cloned();
        let mut config =
            ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
                .with_safe_default_protocol_versions()
                .ok()?
                .with_root_certificates(roots.collect::<RootCertStore>())
                .with_no_client_auth();
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Some(Arc::new(config).into())
    }
}
