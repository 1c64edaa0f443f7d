//! The start of a tunnel. Many sites share one address and are told apart by the TLS name, so a
//! tunnel to a listed host could otherwise reach any of its neighbours.

use rustls::server::Acceptor;
use tokio::io::{AsyncRead, AsyncReadExt};
use url::Host;

use super::Origin;

const MOST_BYTES: usize = 64 * 1024;

/// Reads a whole ClientHello, and gives all that was read if it names the host of `origin`.
pub(super) async fn read_for(origin: &Origin, client: &mut (impl AsyncRead + Unpin)) -> Option<Vec<u8>> {
    let (mut acceptor, mut seen) = (Acceptor::default(), Vec::with_capacity(4096));
    while seen.len() < MOST_BYTES {
        let length = client.read_buf(&mut seen).await.ok().filter(|length| *length > 0)?;
        let mut fresh = seen.get(seen.len() - length..)?;
        while !fresh.is_empty() {
            acceptor.read_tls(&mut fresh).ok().filter(|taken| *taken > 0)?;
            let Some(accepted) = acceptor.accept().ok()? else { continue };
            let is_same = match (&origin.host, accepted.client_hello().server_name()) {
                (Host::Domain(host), Some(name)) => {
                    name.trim_end_matches('.').eq_ignore_ascii_case(host.trim_end_matches('.'))
                }
                // TLS has no name for an IP address (RFC 6066, section 3).
                (Host::Ipv4(_) | Host::Ipv6(_), None) => true,
                _ => false,
            };
            return is_same.then_some(seen);
        }
    }
    None
}
