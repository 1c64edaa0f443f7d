//! A client's connection: what its buffer costs, how long it may leave a reply unread, and how it ends.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Sleep, sleep};

use super::Seat;
use crate::http::MOST_HEAD_BYTES;

/// The room that the server offers for its first reads, which every seat has paid for.
const FIRST_BUFFER: usize = 16 << 10;
/// For a client to take what is waiting for it.
const WRITE_DEADLINE: Duration = Duration::from_secs(30);
/// Closing on unread input resets the connection, and a client that is still sending would lose its refusal.
const LINGER: Duration = Duration::from_secs(5);
const MOST_DISCARDED: usize = 64 << 20;

pub struct Watched<S> {
    stream: S,
    seat: Arc<Seat>,
    buffer: usize,
    /// Runs from when a write first has to wait, until all is flushed.
    stalled: Option<Pin<Box<Sleep>>>,
    lingering: Option<Pin<Box<Sleep>>>,
    discarded: usize,
}

impl<S> Watched<S> {
    pub fn new(stream: S, seat: Arc<Seat>) -> Self {
        Self { stream, seat, buffer: FIRST_BUFFER, stalled: None, lingering: None, discarded: 0 }
    }

    fn in_time<T>(&mut self, cx: &mut Context<'_>, written: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if written.is_ready() {
            return written;
        }
        ready!(self.stalled.get_or_insert_with(|| Box::pin(sleep(WRITE_DEADLINE))).as_mut().poll(cx));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        room: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        // The buffer doubles when it is full, so it is at most twice the room that is offered.
        let offered = room.remaining().min(MOST_HEAD_BYTES);
        if offered > self.buffer {
            self.seat.grow(2 * (offered - self.buffer)).map_err(io::Error::other)?;
            self.buffer = offered;
        }
        Pin::new(&mut self.stream).poll_read(cx, room)
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Watched<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        let written = Pin::new(&mut this.stream).poll_write(cx, bytes);
        this.in_time(cx, written)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        let written = Pin::new(&mut this.stream).poll_write_vectored(cx, pieces);
        this.in_time(cx, written)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        let flushed = Pin::new(&mut this.stream).poll_flush(cx);
        if flushed.is_ready() {
            this.stalled = None;
        }
        this.in_time(cx, flushed)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        if this.lingering.is_none() {
            let closed = Pin::new(&mut this.stream).poll_shutdown(cx);
            ready!(this.in_time(cx, closed))?;
            if !this.seat.was_refused() {
                return Poll::Ready(Ok(()));
            }
        }
        let lingering = this.lingering.get_or_insert_with(|| Box::pin(sleep(LINGER)));
        if lingering.as_mut().poll(cx).is_ready() || this.discarded > MOST_DISCARDED {
            return Poll::Ready(Ok(()));
        }
        let mut bin = [0; 32 << 10];
        let mut bin = ReadBuf::new(&mut bin);
        ready!(Pin::new(&mut this.stream).poll_read(cx, &mut bin))?;
        if bin.filled().is_empty() {
            return Poll::Ready(Ok(()));
        }
        this.seat.discarded(this.discarded, bin.filled().len());
        this.discarded += bin.filled().len();
        // One piece at a time, so that other connections get their turns.
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}
