//! One request to an upstream, and the messages that come back for it.

use std::sync::Arc;

use remit_json::{Json, Object};

use super::http::{Credentials, Replies};
use super::link::{self, Link, Transport};
use super::queued::{Queued, Withdrawal};
use super::switchboard::{Line, Party};
use super::{Epoch, Error};
use crate::Abilities;
use crate::wire::{Id, Message, names, write};

pub struct Outgoing<'a> {
    pub serial: i64,
    pub method: &'static str,
    pub params: &'a Object,
    pub party: Party<'a>,
    pub epoch: Option<Epoch>,
    pub input_schema: Option<&'a Json>,
    pub wants_progress: bool,
    pub credentials: Option<&'a Arc<dyn Credentials>>,
}

/// Dropping it before the response cancels the request.
pub struct Exchange<'a> {
    link: &'a Link,
    pub serial: i64,
    /// What arrives on a shared stream.
    line: Option<Line>,
    /// What arrives in the HTTP response.
    replies: Option<Replies>,
    needs_cancelling: bool,
    _withdrawal: Option<Withdrawal>,
}

pub enum Received {
    Outcome(Result<Json, crate::RpcError>),
    Notification { method: String, params: Json },
    Request { id: Id, method: String, params: Json },
}

impl<'a> Exchange<'a> {
    pub async fn open(link: &'a Link, request: Outgoing<'_>) -> Result<Self, Error> {
        let Link { channel, revision } = link;
        let options = &channel.hub.options;
        // Whether the upstream may send something for a caller that does not name its request.
        let unaddressed = options.logging || !(revision.is_modern() || options.questions.is_empty());
        let party = if unaddressed { request.party } else { Party::Nobody };
        let connect = |turn| channel.board.connect(request.serial, party, turn).ok_or_else(link::closed);
        let message = write::request(request.serial, request.method, request.params);
        let mut exchange = Self {
            link,
            serial: request.serial,
            line: None,
            replies: None,
            needs_cancelling: false,
            _withdrawal: None,
        };
        // The handshake cannot be cancelled, and a legacy server would not understand it of a probe.
        let cancellable = !matches!(request.method, names::INITIALIZE | names::DISCOVER);
        match &channel.transport {
            Transport::Stdio(stdin) => {
                let turn = match party {
                    Party::Owner(owner) => Some(Box::pin(channel.board.take_turn(owner)).await),
                    Party::Nobody | Party::Several => None,
                };
                let room = stdin.reserve().await.map_err(|_| link::closed())?;
                channel.hub.check_epoch(request.epoch)?;
                exchange.line = Some(connect(turn)?);
                exchange.needs_cancelling = cancellable;
                let queued = Queued::from(message);
                exchange._withdrawal = Some(queued.withdrawal());
                room.send(queued);
            }
            Transport::Http(session) => {
                let post = session.post(link, &request, message).await?;
                channel.hub.check_epoch(request.epoch)?;
                // A legacy server may use the GET stream for what belongs to a call.
                if !revision.is_modern() && (unaddressed || request.wants_progress) {
                    exchange.line = Some(connect(None)?);
                }
                // For a modern server, closing the response is the cancellation.
                exchange.needs_cancelling = cancellable && !revision.is_modern();
                exchange.replies = Some(post);
            }
        }
        Ok(exchange)
    }

    /// Opens a request that the wire layer makes for itself.
    pub async fn open_own(
        link: &'a Link,
        method: &'static str,
        mut params: Object,
        party: Party<'_>,
    ) -> Result<Self, Error> {
        params.edit("_meta", |meta| link.describe_client(meta, &Abilities::default()));
        let serial = link.channel.next_serial();
        let request = Outgoing {
            serial,
            method,
            params: &params,
            party,
            epoch: None,
            input_schema: None,
            wants_progress: false,
            credentials: None,
        };
        Self::open(link, request).await
    }

    /// Cancel safe. Notifications of change are acted on here, and not given.
    pub async fn next(&mut self) -> Result<Received, Error> {
        loop {
            match self.next_message().await {
                Ok(Message::Response { id, outcome })
                    if id.as_ref().is_none_or(|id| id.serial() == Some(self.serial)) =>
                {
                    self.finish();
                    return Ok(Received::Outcome(outcome));
                }
                Ok(Message::Response { .. }) => {}
                Ok(Message::Notification { method, params }) if self.link.hub().notice(&method, &params) => {}
                Ok(Message::Notification { method, params }) => {
                    return Ok(Received::Notification { method, params });
                }
                Ok(Message::Request { id, method, params }) => {
                    return Ok(Received::Request { id, method, params });
                }
                Err(error) => {
                    if matches!(error, Error::Stale | Error::NotSent(_)) {
                        self.finish();
                    }
                    return Err(error);
                }
            }
        }
    }

    /// The outcome of a request that has no caller to relay anything to.
    pub async fn outcome(&mut self) -> Result<Json, Error> {
        loop {
            match self.next().await? {
                Received::Outcome(outcome) => return outcome.map_err(Error::Rpc),
                Received::Request { id, method, .. } => {
                    self.link.send(link::answer_unrelayed(id, &method)).await?
                }
                Received::Notification { .. } => {}
            }
        }
    }

    async fn next_message(&mut self) -> Result<Message, Error> {
        match (&mut self.line, &mut self.replies) {
            (Some(line), Some(replies)) => tokio::select! {
                biased;
                message = line.next() => message,
                message = replies.next(self.link) => message,
            },
            (Some(line), None) => line.next().await,
            (None, Some(replies)) => replies.next(self.link).await,
            (None, None) => Err(link::closed()),
        }
    }

    fn finish(&mut self) {
        self.needs_cancelling = false;
        if let Some(mut line) = self.line.take() {
            line.answered = true;
        }
        if let Some(replies) = self.replies.take() {
            replies.drain(self.link);
        }
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        if self.needs_cancelling {
            self.link.send_later(write::cancellation(self.serial));
        }
    }
}

/// Makes a request of the wire layer's own and waits for its result.
pub async fn request(
    link: &Link,
    method: &'static str,
    params: Object,
    party: Party<'_>,
) -> Result<Json, Error> {
    Exchange::open_own(link, method, params, party).await?.outcome().await
}
