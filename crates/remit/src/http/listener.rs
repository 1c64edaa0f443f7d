//! The listening socket, and what it takes to listen beyond loopback.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use remit_gateway::{Config, Problem, Tls};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

/// Long enough that nobody guesses it over a network, if it is random.
const SHORTEST_EXPOSED_KEY: usize = 32;

pub struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
}

/// Refuses a configuration that is not fit to serve on this address.
pub fn check_exposure(address: SocketAddr, config: &Config) -> anyhow::Result<()> {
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
        let located = |error: anyhow::Error| {
            let problem = Problem::new(format!("{error:#}"))
                .fix("give a certificate chain and its private key, both in PEM");
            config.locate(problem.under(&[&"server", &"tls"]))
        };
        let tls = config.server.tls.as_ref().map(acceptor).transpose().map_err(located)?;
        Ok(Self {
            socket: TcpListener::bind(address)
                .await
                .with_context(|| format!("cannot listen on {address}"))?,
            tls,
        })
    }

    pub fn url(&self) -> std::io::Result<String> {
        Ok(format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.socket.local_addr()?))
    }

    pub(super) fn is_loopback(&self) -> bool {
        self.socket.local_addr().map_or(true, |address| address.ip().to_canonical().is_loopback())
    }

    pub(super) fn tls(&self) -> Option<TlsAcceptor> {
        self.tls.clone()
    }

    pub(super) async fn accept(&self) -> TcpStream {
        loop {
            match self.socket.accept().await {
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
}

fn acceptor(Tls { cert, key }: &Tls) -> anyhow::Result<TlsAcceptor> {
    let chain = CertificateDer::pem_file_iter(cert)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read {}", cert.display()))?;
    let key = PrivateKeyDer::from_pem_file(key).with_context(|| format!("cannot read {}", key.display()))?;
    let builder = rustls::ServerConfig::builder_with_provider(remit_mcp::tls_provider())
        .with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_no_client_auth().with_single_cert(chain, key)?).into())
}
