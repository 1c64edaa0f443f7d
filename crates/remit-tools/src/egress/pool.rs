//! Connections that are kept for the next request. Each stays tied to the address that was checked for it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Body;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};

use super::guard::Scope;
use super::{Failure, Origin};

const MOST_IDLE: usize = 32;
const IDLE_TIME: Duration = Duration::from_secs(30);
pub(super) const MOST_HEAD_BYTES: usize = 128 * 1024;

pub(super) struct Connection {
    pub origin: Origin,
    pub is_public: bool,
    pub sender: SendRequest<Full<Bytes>>,
}

/// Oldest first.
#[derive(Default)]
pub(super) struct Pool(Mutex<VecDeque<(Instant, Connection)>>);

impl Pool {
    pub fn take(&self, origin: &Origin, scope: Scope<'_>) -> Option<Connection> {
        let mut idle = self.0.lock();
        idle.retain(|(since, kept)| since.elapsed() < IDLE_TIME && !kept.sender.is_closed());
        let fits = |kept: &Connection| kept.origin == *origin && (kept.is_public || !scope.is_public_only);
        let newest = idle.iter().rposition(|(_, kept)| fits(kept))?;
        idle.remove(newest).map(|(_, connection)| connection)
    }

    pub fn keep(&self, connection: Connection) {
        let mut idle = self.0.lock();
        if idle.len() == MOST_IDLE {
            idle.pop_front();
        }
        idle.push_back((Instant::now(), connection));
    }
}

/// The socket closes once the sender, and any response that is still being read, are dropped.
pub(super) async fn speak_http<B>(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> Result<SendRequest<B>, Failure>
where
    B: Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + 'static,
{
    let handshake = http1::Builder::new().max_buf_size(MOST_HEAD_BYTES).handshake(TokioIo::new(stream));
    let (sender, connection) = handshake.await.map_err(|_| Failure::Broken)?;
    tokio::spawn(connection);
    Ok(sender)
}
