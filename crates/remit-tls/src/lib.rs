//! Whom Remit trusts when it dials out over TLS, to an upstream or for a tool.

use std::sync::{Arc, LazyLock};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

/// Read on first use, since it would slow every start.
static SYSTEM: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is the workspace's one provider")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Root certificates.
#[derive(Clone)]
pub struct Roots(RootCertStore);

impl Roots {
    pub fn none() -> Self {
        Self(RootCertStore::empty())
    }

    /// `None` unless the text holds a certificate, and each that it holds is usable.
    pub fn from_pem(pem: &[u8]) -> Option<Self> {
        let mut roots = RootCertStore::empty();
        for certificate in CertificateDer::pem_slice_iter(pem) {
            roots.add(certificate.ok()?).ok()?;
        }
        Some(Self(roots)).filter(|roots| !roots.is_empty())
    }

    #[must_use]
    pub fn and_the_systems(mut self) -> Self {
        self.0.roots.extend_from_slice(&SYSTEM.roots);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_client(self) -> Result<ClientConfig, rustls::Error> {
        let builder =
            ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        Ok(builder.with_root_certificates(self.0).with_no_client_auth())
    }
}
