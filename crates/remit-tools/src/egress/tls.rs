//! TLS to a checked address, verified for the host that was asked for.

use std::sync::{Arc, OnceLock};

use remit_core::Problem;
use remit_tls::Roots;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::{Failure, Origin};

pub(super) struct Tls {
    extra_roots: Roots,
    /// Made on first use, as reading the system's certificates would slow every start.
    connector: OnceLock<Option<TlsConnector>>,
}

impl Tls {
    pub fn new() -> Self {
        Self { extra_roots: Roots::none(), connector: OnceLock::new() }
    }

    pub fn trusting(pem: &str) -> Result<Self, Problem> {
        let unusable =
            || Problem::new("it holds no usable certificate").fix("name a file of certificates in PEM form");
        Ok(Self { extra_roots: Roots::from_pem(pem.as_bytes()).ok_or_else(unusable)?, ..Self::new() })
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

    fn configure(&self) -> Option<TlsConnector> {
        let mut config = self.extra_roots.clone().and_the_systems().into_client().ok()?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Some(Arc::new(config).into())
    }
}
