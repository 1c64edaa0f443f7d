//! Reading what an HTTP upstream sends back.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{Response, StatusCode};
use http_body::Body as _;
use http_body_util::BodyExt;
use remit_budget::Meter;

use super::{DRAIN_LIMIT, Responding, SMALL_BODY, failed, refused};
use crate::upstream::Error;
use crate::upstream::link::{Link, unreadable};
use crate::wire::body::{self, BodyError};
use crate::wire::{Decoder, Frame, Likeness, Message, SseDecoder, headers};
use crate::{ResponseBody, RpcError};

/// The field names, comments and line ends around the largest message.
const MOST_FRAMING: usize = 8 << 20;

/// The response to one POST, at each stage of its arrival.
pub enum Replies {
    Awaited { response: Responding, handshake: bool },
    Single { status: StatusCode, body: BoxFuture<'static, Result<Bytes, BodyError>> },
    Stream(Box<Events>),
    Spent,
}

impl Replies {
    /// Cancel safe.
    pub async fn next(&mut self, link: &Link) -> Result<Message, Error> {
        loop {
            match self {
                Self::Awaited { response, handshake } => {
                    let (response, handshake) = (response.await, *handshake);
                    *self = Self::Spent;
                    *self = Self::begin(link, response.map_err(|error| failed(link, &error))?, handshake);
                }
                Self::Single { status, body } => {
                    let (body, status) = (body.await, *status);
                    *self = Self::Spent;
                    return read_single(link, status, body);
                }
                Self::Stream(events) => match events.next().await? {
                    Some(frame) => match frame.parse(link.hub().options.limits) {
                        Ok(message) => return Ok(message),
                        // Keep-alives such as `data: ping`.
                        Err(malformed)
                            if malformed.likeness == Likeness::Junk
                                && malformed.error.code == RpcError::PARSE => {}
                        Err(malformed) => return Err(unreadable(malformed.error.message)),
                    },
                    None => *self = Self::Spent,
                },
                Self::Spent => {
                    return Err(Error::Lost("the upstream's response ended without a result".into()));
                }
            }
        }
    }

    fn begin(link: &Link, response: Response<ResponseBody>, handshake: bool) -> Self {
        let status = response.status();
        if handshake && let Some((session, id)) = link.http().zip(response.headers().get(headers::SESSION)) {
            let mut id = id.clone();
            id.set_sensitive(true);
            _ = session.id.set(id);
        }
        if status.is_success() && headers::has_content_type(response.headers(), headers::EVENT_STREAM) {
            return Self::Stream(Box::new(Events::new(link, response.into_body())));
        }
        let limit = if status.is_success() { link.hub().options.limits.bytes } else { SMALL_BODY };
        Self::Single { status, body: body::read(response.into_body(), limit).boxed() }
    }

    /// Reads a stream to its end in the background. Dropping it would close its connection.
    pub fn drain(self, link: &Link) {
        let Self::Stream(mut events) = self else { return };
        // The call is over, so its tab is let go, and only what is small is read.
        (events.meter, events.most_unframed) = (Meter::OFF, SMALL_BODY);
        let hub = Arc::clone(&link.channel.hub);
        tokio::spawn(tokio::time::timeout(DRAIN_LIMIT, async move {
            while let Ok(Some(frame)) = events.next().await {
                if let Ok(Message::Notification { method, params }) = frame.parse(hub.options.limits) {
                    hub.notice(&method, &params);
                }
            }
        }));
    }
}

fn read_single(link: &Link, status: StatusCode, body: Result<Bytes, BodyError>) -> Result<Message, Error> {
    let limits = link.hub().options.limits;
    if status.is_success() {
        return Message::parse(body.map_err(unreadable)?, limits)
            .map_err(|malformed| unreadable(malformed.error.message));
    }
    let body = body.unwrap_or_default();
    if link.http().is_some_and(|session| session.id.get().is_some()) && says_session_is_gone(status, &body) {
        link.channel.closed.cancel();
        return Err(Error::Stale);
    }
    match Message::parse(body, limits) {
        // Without an id, an error under any other status is the transport's and not the request's.
        Ok(Message::Response { id, outcome: Err(error) })
            if id.is_some() || status == StatusCode::BAD_REQUEST =>
        {
            Ok(Message::Response { id, outcome: Err(error) })
        }
        _ => Err(refused(status)),
    }
}

/// The specification says 404. Servers built on the TypeScript SDK's examples say 400, in these words.
fn says_session_is_gone(status: StatusCode, body: &[u8]) -> bool {
    let says = |words: &str| memchr::memmem::find(body, words.as_bytes()).is_some();
    status == StatusCode::NOT_FOUND
        || status == StatusCode::BAD_REQUEST
            && (says("No valid session ID") || says("Server not initialized"))
}

pub struct Events {
    body: ResponseBody,
    unread: Bytes,
    decoder: SseDecoder,
    limit: usize,
    /// The bytes since the last frame. Comments, or a line that never ends, would never make one.
    unframed: usize,
    most_unframed: usize,
    meter: Meter,
}

impl Events {
    pub(super) fn new(link: &Link, body: ResponseBody) -> Self {
        let limit = link.hub().options.limits.bytes;
        let (decoder, most_unframed) = (SseDecoder::new(limit), limit.saturating_add(MOST_FRAMING));
        Self { body, unread: Bytes::new(), decoder, limit, unframed: 0, most_unframed, meter: Meter::new() }
    }

    /// Cancel safe. `None` at the end of the stream.
    pub async fn next(&mut self) -> Result<Option<Frame>, Error> {
        loop {
            let mut rest = &*self.unread;
            let frame = self.decoder.decode(&mut rest);
            let used = self.unread.len() - rest.len();
            self.unread.advance(used);
            self.unframed += used;
            self.meter.reach(self.unframed.min(self.limit)).map_err(unreadable)?;
            if frame.is_some() {
                self.unframed = 0;
                return Ok(frame);
            }
            if self.unframed > self.most_unframed {
                return Err(unreadable(BodyError::TooLarge(self.limit)));
            }
            let chunk = if self.body.is_end_stream() { None } else { self.body.frame().await };
            let Some(chunk) = chunk else { return Ok(self.decoder.finish()) };
            self.unread = chunk.map_err(|_| unreadable(BodyError::Broken))?.into_data().unwrap_or_default();
        }
    }
}
