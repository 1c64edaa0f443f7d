//! The listening socket, and what it takes to listen beyond loopback.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use remit_gateway::{Config, ConfigError, Problem, Tls};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

/// Long enough that nobody guesses it over a network, if it is random.
const SHORTEST_EXPOSED_KEY: usize = 32;

pub struct Listener {
    socket: TcpListener,
    binding: Binding,
}

/// What a reload must know of a listener that is already serving. Clones share the certificate.
#[derive(Clone)]
pub struct Binding {
    address: SocketAddr,
    tls: Option<watch::Sender<TlsAcceptor>>,
}

impl Binding {
    /// Checks a new configuration, and gives the step that puts its certificate in force.
    pub fn prepare(&self, config: &Config) -> anyhow::Result<impl FnOnce() + use<'_>> {
        check_exposure(self.address, config)?;
        let renewed = load_tls(config)?;
        anyhow::ensure!(renewed.is_some() == self.tls.is_some(), "turning `tls` on or off needs a restart");
        Ok(|| {
            if let Some((serving, renewed)) = self.tls.as_ref().zip(renewed) {
                serving.send_replace(renewed);
            }
        })
    }
}

/// Refuses a configuration that is not fit to serve on this address.
fn check_exposure(address: SocketAddr, config: &Config) -> anyhow::Result<()> {
    let keys = config.keys()?;
    let problem = match keys.shortest() {
        _ if address.ip().to_canonical().is_loopback() => return Ok(()),
        _ if config.server.tls.is_none() && !config.server.behind_tls_proxy => {
            Problem::new(format!("{address} is not loopback, and without TLS keys and tokens would cross the network in the clear"))
                .fix("set `tls = { cert = \"…\", key = \"…\" }` under `[server]`, or `behind_tls_proxy = true` if a proxy ends TLS")
                .under(&[&"server"])
        }
        Some((length, name)) if length < SHORTEST_EXPOSED_KEY => {
            Problem::new(format!("the key of `{name}` is shorter than the {SHORTEST_EXPOSED_KEY} characters needed beyond loopback"))
                .fix("make one with `openssl rand -hex 32`")
        }
        _ => return Ok(()),
    };
    Err(config.locate(problem).into())
}

impl Listener {
    pub async fn bind(address: SocketAddr, config: &Config) -> anyhow::Result<Self> {
        check_exposure(address, config)?;
        let tls = load_tls(config)?.map(watch::Sender::new);
        let socket =
            TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        Ok(Self { binding: Binding { address: socket.local_addr()?, tls }, socket })
    }

    pub fn binding(&self) -> Binding {
        self.binding.clone()
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.binding.tls.is_some() { "https" } else { "http" }, self.binding.address)
    }

    pub(super) fn is_loopback(&self) -> bool {
        self.binding.address.ip().to_canonical().is_loopback()
    }

    pub(super) fn tls(&self) -> Option<TlsAcceptor> {
        self.binding.tls.as_ref().map(|serving| serving.borrow().clone())
    }

    pub(super) async fn accept(&self) -> TcpStream {
        accept(&self.socket).await
    }
}

/// The next connection. No failure to accept one ends a listener.
pub async fn accept(socket: &TcpListener) -> TcpStream {
    loop {
        match socket.accept().await {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                return stream;
            }
            // Out of descriptors, most likely. Open connections must get the chance to finish.
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
    }
}

/// Reads the certificate and key that the configuration names, if it names any.
pub fn load_tls(config: &Config) -> Result<Option<TlsAcceptor>, ConfigError> {
    config.server.tls.as_ref().map(acceptor).transpose().map_err(|error| {
        let problem = Problem::new(format!("{error:#}"))
            .fix("give a certificate chain and its private key, both in PEM");
        config.locate(problem.under(&[&"server", &"tls"]))
    })
}

fn acceptor(Tls { cert, key }: &Tls) -> anyhow::Result<TlsAcceptor> {
    let chain = CertificateDer::pem_file_iter(cert)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read {}", cert.display()))?;
    let key = PrivateKeyDer::from_pem_file(key).with_context(|| format!("cannot read {}", key.display()))?;
    let builder = rustls::ServerConfig::builder_with_provider(remit_tls::provider())
        .with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_no_client_auth().with_single_cert(chain, key)?).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG_KEY: &str = "0123456789abcdef0123456789abcdef";

    /// Opens no socket.
    fn check(address: &str, server: &str, key: &str) -> Result<(), String> {
        let toml = format!("policy = 'p'\nhosts.app.key.env = 'KEY'\n[server]\n{server}");
        let config = Config::from_text(&toml, "", &|_| Some(key.to_owned())).unwrap();
        check_exposure(address.parse().unwrap(), &config).map_err(|error| error.to_string())
    }

    #[test]
    fn only_loopback_is_served_in_the_clear() {
        for address in ["127.0.0.1:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
            assert_eq!(check(address, "", "short"), Ok(()));
        }
        for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1"] {
            assert!(check(address, "", LONG_KEY).unwrap_err().contains("is not loopback"));
            assert_eq!(check(address, "tls = { cert = 'c', key = 'k' }", LONG_KEY), Ok(()));
            assert_eq!(check(address, "behind_tls_proxy = true", LONG_KEY), Ok(()));
        }
    }

    #[test]
    fn a_short_key_is_refused_beyond_loopback() {
        let refusal = check("192.0.2.1:1", "behind_tls_proxy = true", &LONG_KEY[1..]).unwrap_err();
        assert!(refusal.contains("the key of `app` is shorter than the 32"), "{refusal}");
    }
}
