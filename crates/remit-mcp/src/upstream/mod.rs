//! The side that faces servers.
//!
//! A `supervisor` keeps one `link` up: it dials a transport (`http`, `stdio`), finds the era by a
//! `handshake` and follows the upstream's `feeds`. A `call` runs over that link as one `exchange`,
//! or as several if a modern upstream asks for input.

mod call;
mod exchange;
mod feeds;
mod handshake;
mod http;
mod hub;
mod link;
mod noise;
mod process;
mod queued;
mod stderr;
mod stdio;
mod supervisor;
mod switchboard;
mod watches;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use futures_util::stream::BoxStream;
use remit_json::{Json, Limits, Object};
use secrecy::SecretString;
use tokio::sync::broadcast;

pub use self::http::Credentials;
use self::hub::Hub;
pub use self::process::{INHERITED_ENV, Launch, Launched};
use self::supervisor::{Dialer, Supervisor};
use crate::{ListKind, Method, Peer, QuestionKind, RpcError};

/// It has no `Debug`, because a URL's query and a header can hold credentials.
#[derive(Clone)]
pub enum Endpoint {
    Http {
        url: ::http::Uri,
        headers: ::http::HeaderMap,
        /// Roots to trust beside the system's.
        ca_pem: Option<Vec<u8>>,
    },
    /// The child's environment is `env` and [`INHERITED_ENV`].
    Command { program: String, args: Vec<String>, env: Vec<(String, SecretString)>, dir: PathBuf },
    /// A child that the caller starts, as in a sandbox. The values of `env` are kept out of its log.
    Launched { launch: Launch, env: Vec<(String, SecretString)> },
}

#[derive(Clone, Debug)]
pub struct Options {
    /// For the operator's log.
    pub name: String,
    pub limits: Limits,
    /// The kinds of question that the upstream may put to a caller.
    pub questions: Vec<QuestionKind>,
    /// Whether its log messages are relayed to callers.
    pub logging: bool,
    /// For starting or dialling, and the handshake.
    pub connect_timeout: Duration,
}

/// A stretch of time in which the upstream's tools and prompts are not known to have changed.
///
/// It ends with the connection or session, with a gap in the stream of changes, and with a change
/// notification, before any reply that followed that notification is delivered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Epoch(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offer {
    pub epoch: Epoch,
    pub tools: bool,
    pub prompts: bool,
    pub resources: bool,
    pub subscribe: bool,
    pub completions: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// Any list may have changed.
    Connected,
    ListChanged(ListKind),
}

/// Only [`Error::Rpc`] holds text that the upstream chose. None holds an address or a credential.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The epoch is over. The request did not run.
    #[error("the upstream changed before the request was sent")]
    Stale,
    /// The request did not run.
    #[error("{0}")]
    NotSent(String),
    /// The request may have run.
    #[error("{0}")]
    Lost(String),
    #[error("{0}")]
    Rpc(RpcError),
}

pub struct Call<'a> {
    pub method: Method,
    /// Whatever in them describes the client's own hop is replaced.
    pub params: Object,
    /// If given, the request is sent only in this epoch.
    pub epoch: Option<Epoch>,
    pub owner: &'a str,
    /// For the arguments that `x-mcp-header` mirrors.
    pub input_schema: Option<&'a Json>,
    pub peer: &'a dyn Peer,
}

/// One upstream server. It stops when the last clone is dropped.
#[derive(Clone)]
pub struct Upstream(Arc<Supervisor>);

impl Upstream {
    /// Connects in the background, and again whenever the connection is lost. Needs a Tokio runtime.
    pub fn start(endpoint: Endpoint, options: Options) -> Result<Self, String> {
        Self::start_with(endpoint, options, None)
    }

    /// Over HTTP, `credentials` go with every request of the session that brings none of its own.
    pub fn start_with(
        endpoint: Endpoint,
        options: Options,
        credentials: Option<Arc<dyn Credentials>>,
    ) -> Result<Self, String> {
        let dialer = Dialer::new(endpoint, credentials, &options)?;
        Ok(Self(Arc::new(Supervisor::start(dialer, Arc::new(Hub::new(options))))))
    }

    /// Waits for an attempt in progress. If the upstream is down, makes one more or fails at once.
    pub async fn ready(&self) -> Result<Offer, Error> {
        self.0.link().await?;
        self.offer().ok_or_else(link::closed)
    }

    pub fn offer(&self) -> Option<Offer> {
        self.0.offer()
    }

    /// Gives the complete result, always an object. Dropping the future cancels the request.
    pub async fn call(&self, call: Call<'_>) -> Result<Json, Error> {
        self.call_tracked(call, &AtomicBool::new(false)).await
    }

    /// Sets `sent` once the request may have left. Until then it only waits, for a connection or for
    /// its turn on a child, so whoever drops the future knows that it did not run.
    pub async fn call_tracked(&self, call: Call<'_>, sent: &AtomicBool) -> Result<Json, Error> {
        self.call_with(call, None, sent).await
    }

    /// [`Self::call_tracked`], with credentials for this call alone.
    pub async fn call_with(
        &self,
        call: Call<'_>,
        credentials: Option<&Arc<dyn Credentials>>,
        sent: &AtomicBool,
    ) -> Result<Json, Error> {
        call::run(&self.0.link().await?, call, credentials, sent).await
    }

    pub fn events(&self) -> broadcast::Receiver<Event> {
        self.0.hub.events()
    }

    /// Yields when the resource has changed, or may have during a lost connection. All who watch
    /// one resource share one subscription.
    pub async fn watch(&self, uri: &str) -> Result<BoxStream<'static, ()>, Error> {
        if !self.ready().await?.subscribe {
            return Err(Error::Rpc(RpcError::invalid_params("this resource cannot be subscribed to")));
        }
        watches::watch(&self.0.hub, uri).await
    }

    /// Returns once the session is ended, or the child and its descendants are gone.
    pub async fn shutdown(&self) {
        self.0.stop().await;
    }
}
