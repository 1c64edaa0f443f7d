//! A response that stays on its request's tab until the client has taken it.

use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Buf;
use hyper::body::{Body, Frame, SizeHint};
use remit_budget::Tab;

/// A body, or a piece of one. The server drops the body long before it has written the pieces.
pub struct Paid<T>(pub T, pub Option<Tab>);

impl<B: Body + Unpin> Body for Paid<B> {
    type Data = Paid<B::Data>;
    type Error = B::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Self::Data>, B::Error>>> {
        Pin::new(&mut self.0).poll_frame(cx).map_ok(|frame| frame.map_data(|data| Paid(data, self.1.clone())))
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl<D: Buf> Buf for Paid<D> {
    fn remaining(&self) -> usize {
        self.0.remaining()
    }

    fn chunk(&self) -> &[u8] {
        self.0.chunk()
    }

    fn advance(&mut self, count: usize) {
        self.0.advance(count);
    }
}
