//! One connection to an upstream: a running child, or an HTTP session.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::Duration;

use remit_json::{Json, Object};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::Error;
use super::http::HttpSession;
use super::hub::Hub;
use super::queued::Queued;
use super::switchboard::Switchboard;
use crate::wire::names::{self, meta};
use crate::wire::{Id, Message, Revision, write};
use crate::{Abilities, RpcError};

pub struct Channel {
    pub hub: Arc<Hub>,
    pub transport: Transport,
    pub board: Arc<Switchboard>,
    /// Cancelled as soon as the connection is known to be of no more use.
    pub closed: CancellationToken,
    /// Set once it has served a caller, which tells a crash from a crash loop.
    pub proven: AtomicBool,
    next_serial: AtomicI64,
}

pub enum Transport {
    Http(HttpSession),
    /// The queue to the child's stdin.
    Stdio(mpsc::Sender<Queued>),
}

/// A channel and the revision spoken on it.
#[derive(Clone)]
pub struct Link {
    pub channel: Arc<Channel>,
    pub revision: Revision,
}

pub fn closed() -> Error {
    Error::NotSent("the connection to the upstream is closed".into())
}

pub fn timed_out(limit: Duration) -> Error {
    Error::Lost(format!("the upstream did not answer within the limit of {limit:?}"))
}

pub fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::Lost(format!("the upstream's reply was refused: {cause}"))
}

pub fn identity() -> Object {
    Object::new().with("name", "remit").with("version", env!("CARGO_PKG_VERSION"))
}

impl Channel {
    pub fn new(hub: Arc<Hub>, transport: Transport) -> Arc<Self> {
        let (closed, next_serial) = (CancellationToken::new(), AtomicI64::new(1));
        Arc::new(Self {
            hub,
            transport,
            board: Arc::default(),
            closed,
            proven: AtomicBool::new(false),
            next_serial,
        })
    }

    pub fn speaking(self: &Arc<Self>, revision: Revision) -> Link {
        Link { channel: Arc::clone(self), revision }
    }

    /// Serves as a request's id and its progress token. A client's own never reach the upstream.
    pub fn next_serial(&self) -> i64 {
        self.next_serial.fetch_add(1, Ordering::Relaxed)
    }

    /// Takes a message from a stream that belongs to no one call, and gives the reply to send, if any.
    pub fn receive_shared(&self, message: Message, size: usize) -> Option<Vec<u8>> {
        match message {
            Message::Notification { method, params } if self.hub.notice(&method, &params) => None,
            Message::Request { id, method, .. } if method == names::PING => {
                Some(answer_unrelayed(id, &method))
            }
            message => match self.board.route(message, size)? {
                Message::Request { id, method, .. } => Some(answer_unrelayed(id, &method)),
                Message::Notification { .. } | Message::Response { .. } => None,
            },
        }
    }
}

/// The reply to a request of the upstream's that no caller will see.
pub fn answer_unrelayed(id: Id, method: &str) -> Vec<u8> {
    let outcome = if method == names::PING { Ok(Object::new()) } else { Err(RpcError::method_not_found()) };
    write::response(Some(id), outcome)
}

impl Link {
    pub fn hub(&self) -> &Hub {
        &self.channel.hub
    }

    pub fn http(&self) -> Option<&HttpSession> {
        match &self.channel.transport {
            Transport::Http(session) => Some(session),
            Transport::Stdio(_) => None,
        }
    }

    /// Adds what a modern request must say about its sender.
    pub fn describe_client(&self, meta: &mut Object, abilities: &Abilities) {
        if self.revision.is_modern() {
            meta.set(meta::VERSION, self.revision.name());
            meta.set(meta::CAPABILITIES, abilities.to_capabilities());
            meta.set(meta::CLIENT, identity());
        }
    }

    /// Sends a notification or a response.
    pub async fn send(&self, message: Vec<u8>) -> Result<(), Error> {
        match &self.channel.transport {
            Transport::Http(session) => session.deliver(self, message).await,
            Transport::Stdio(stdin) => stdin.send(message.into()).await.map_err(|_| closed()),
        }
    }

    /// [`Self::send`] for a destructor.
    pub fn send_later(&self, message: Vec<u8>) {
        if let Transport::Stdio(stdin) = &self.channel.transport {
            match stdin.try_reserve() {
                Ok(room) => return room.send(message.into()),
                Err(mpsc::error::TrySendError::Closed(())) => return,
                Err(mpsc::error::TrySendError::Full(())) => {}
            }
        }
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let link = self.clone();
            runtime.spawn(async move {
                tokio::time::timeout(link.hub().options.connect_timeout, link.send(message)).await
            });
        }
    }
}

/// Reads a flag among a server's capabilities.
pub fn declares(capabilities: &Json, capability: &str, flag: &str) -> bool {
    capabilities.get(capability).and_then(|declared| declared.get(flag)?.as_bool()) == Some(true)
}
