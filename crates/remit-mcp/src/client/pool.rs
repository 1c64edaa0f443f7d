//! Connections to one server. Each is driven by the task that uses it, since a task of its own would add
//! three hand-overs to every call.

use std::pin::Pin;
use std::sync::{Arc, Once, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http_body::{Body, Frame, SizeHint};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper_rustls::MaybeHttpsStream;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpStream;

use crate::eager::Eager;

const SWEEP_EVERY: Duration = Duration::from_secs(5);
/// Under the minute after which most load balancers drop an idle connection.
const MOST_IDLE_SWEEPS: u8 = 10;

type Stream = MaybeHttpsStream<TokioIo<TcpStream>>;

/// Dropping it closes the socket.
pub(super) struct Connection {
    pub sender: http1::SendRequest<Full<Bytes>>,
    /// `None` once it has ended.
    driver: Option<http1::Connection<Stream, Full<Bytes>>>,
    eager: Eager,
}

impl Connection {
    pub async fn over(stream: Stream) -> hyper::Result<Box<Self>> {
        let (sender, driver) = http1::handshake(stream).await?;
        Ok(Box::new(Self { sender, driver: Some(driver), eager: Eager::new() }))
    }

    /// Reads and writes for as long as `wanted` waits. A failure of the connection reaches `wanted` too.
    pub fn poll_for<T>(
        &mut self,
        task: &mut Context<'_>,
        mut wanted: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        self.eager.poll(task, |cx| {
            self.driver.take_if(|driver| driver.poll_unpin(cx).is_ready());
            wanted(cx)
        })
    }

    /// Whether the last exchange is over, and the server has not been heard to close.
    fn is_usable(&mut self) -> bool {
        _ = self.poll_for(&mut Context::from_waker(Waker::noop()), |_| Poll::Ready(()));
        self.driver.is_some() && self.sender.is_ready()
    }
}

pub(super) struct Pool {
    /// The latest last, each with the sweeps that it has been idle for.
    idle: Mutex<Vec<(Box<Connection>, u8)>>,
    sweeping: Once,
}

impl Pool {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { idle: Mutex::default(), sweeping: Once::new() })
    }

    pub fn take(self: &Arc<Self>) -> Option<Box<Connection>> {
        self.sweeping.call_once(|| drop(tokio::spawn(sweep(Arc::downgrade(self)))));
        self.idle.lock().pop().map(|(connection, _)| connection)
    }
}

async fn sweep(pool: Weak<Pool>) {
    loop {
        tokio::time::sleep(SWEEP_EVERY).await;
        let Some(pool) = pool.upgrade() else { return };
        pool.idle.lock().retain_mut(|(connection, sweeps)| {
            *sweeps += 1;
            *sweeps < MOST_IDLE_SWEEPS && connection.is_usable()
        });
    }
}

/// A response's body. Dropping it before its end has come closes its connection.
pub struct ResponseBody {
    incoming: Incoming,
    /// `None` once it is given back.
    connection: Option<Box<Connection>>,
    pool: Arc<Pool>,
}

impl ResponseBody {
    pub(super) fn new(incoming: Incoming, connection: Box<Connection>, pool: Arc<Pool>) -> Self {
        Self { incoming, connection: Some(connection), pool }
    }
}

impl Body for ResponseBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Self { incoming, connection: Some(connection), .. } = &mut *self else {
            return Poll::Ready(None);
        };
        connection.poll_for(cx, |cx| Pin::new(&mut *incoming).poll_frame(cx))
    }

    fn is_end_stream(&self) -> bool {
        self.incoming.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.incoming.size_hint()
    }
}

impl Drop for ResponseBody {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take_if(|it| it.sender.is_ready() || it.is_usable()) {
            self.pool.idle.lock().push((connection, 0));
        }
    }
}
