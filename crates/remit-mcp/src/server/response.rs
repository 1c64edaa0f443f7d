//! HTTP responses: one JSON message, or a stream of events.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderValue, Response, StatusCode};
use http_body::{Frame, SizeHint};

use super::outgoing::{Chunk, Outgoing};
use super::reply::Reply;
use crate::wire::headers;

const KEEP_ALIVE: Duration = Duration::from_secs(15);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

/// As `Bytes`, which any framework takes, a reply counts as written once it is taken from the body.
pub struct Body<D = Bytes>(Content, PhantomData<fn() -> D>);

impl Body {
    fn new(content: Content) -> Self {
        Self(content, PhantomData)
    }

    /// Makes a reply count as written only when the connection has taken its last byte.
    pub fn watching_writes(self) -> Body<Chunk> {
        Body(self.0, PhantomData)
    }
}

enum Content {
    Whole(Option<Chunk>),
    Events(BoxStream<'static, Chunk>),
}

impl<D: Buf + From<Chunk>> http_body::Body for Body<D> {
    type Data = D;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<D>, Infallible>>> {
        let chunk = match &mut self.0 {
            Content::Whole(bytes) => Poll::Ready(bytes.take()),
            Content::Events(events) => events.poll_next_unpin(cx),
        };
        chunk.map(|chunk| chunk.map(|chunk| Ok(Frame::data(chunk.into()))))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self.0, Content::Whole(None))
    }

    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Content::Whole(bytes) => SizeHint::with_exact(bytes.as_ref().map_or(0, Chunk::remaining) as u64),
            Content::Events(_) => SizeHint::default(),
        }
    }
}

pub fn empty(status: StatusCode) -> Response<Body> {
    let mut response = Response::new(Body::new(Content::Whole(None)));
    *response.status_mut() = status;
    response
}

pub fn json(reply: Reply) -> Response<Body> {
    let mut response = empty(reply.status).map(|_| Body::new(Content::Whole(Some(reply.outgoing.into()))));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(headers::JSON));
    response
}

fn as_event(outgoing: Outgoing) -> Outgoing {
    Outgoing {
        message: [b"event: message\ndata: ", outgoing.message.as_slice(), b"\n\n"].concat(),
        ..outgoing
    }
}

pub fn events(messages: impl Stream<Item = Outgoing> + Send + 'static) -> Response<Body> {
    let events = stream::unfold(messages.boxed(), |mut messages| async {
        let chunk = match tokio::time::timeout(KEEP_ALIVE, messages.next()).await {
            Ok(outgoing) => as_event(outgoing?).into(),
            Err(_) => COMMENT.into(),
        };
        Some((chunk, messages))
    });
    let mut response = Response::new(Body::new(Content::Events(events.fuse().boxed())));
    let all = response.headers_mut();
    all.insert(CONTENT_TYPE, HeaderValue::from_static(headers::EVENT_STREAM));
    all.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    // Otherwise nginx holds events back until its buffer fills.
    all.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}
