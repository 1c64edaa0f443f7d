//! The side that faces clients.
//!
//! A transport (`stdio`, `http`) reads a message and gives it to `dispatch`, which answers the
//! protocol's own methods and starts a `call` of the [`Service`] for the rest.

mod call;
mod caller;
mod dispatch;
mod exchange;
mod form;
mod header_check;
mod http;
mod listen;
mod outgoing;
mod parked;
mod reply;
mod response;
mod session;
pub mod session_id;
mod stdio;
mod table;
mod terms;

use std::time::Duration;

use futures_util::stream::BoxStream;
use remit_json::{Json, Limits, Object};

pub use self::caller::Caller;
pub use self::form::Form;
pub use self::http::HttpServer;
pub use self::outgoing::{Chunk, Outgoing};
pub use self::response::Body;
pub use self::stdio::serve_stdio;
use crate::{ListKind, Method, Peer, RpcError};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    /// Always an object, exactly as the client sent it. Its `arguments` is an object or absent, and
    /// the member that [`Method::subject_key`] names is a string.
    pub params: Json,
}

/// What one authenticated caller is served.
pub trait Service: Clone + Send + Sync + 'static {
    /// Sessions, parked calls and cancellations belong to this owner, and no other can use them.
    fn owner(&self) -> &str;

    /// Dropping the future cancels the request. It runs once, however many questions it asks
    /// through [`Peer::ask`]. [`Peer::caller`] gives what only the service itself may use.
    fn handle(
        &self,
        request: Request,
        peer: &dyn Peer,
    ) -> impl Future<Output = Result<Object, RpcError>> + Send;

    /// The client's answer to a [`Form`], which another process may have shown. It may come late, or twice.
    fn take_answer(&self, _state: &str, _answer: &Json) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// For checking `Mcp-Param-*` headers.
    fn input_schema(&self, tool: &str) -> Option<Json>;

    /// Ends when the caller's credential does, which closes the caller's streams.
    fn changes(&self) -> BoxStream<'static, ListKind>;

    /// Yields whenever the resource changes. Dropping the stream unsubscribes.
    fn watch(&self, uri: &str) -> impl Future<Output = Result<BoxStream<'static, ()>, RpcError>> + Send;
}

#[derive(Clone, Debug)]
pub struct Options {
    pub name: &'static str,
    pub version: &'static str,
    pub limits: Limits,
    /// Requests in flight on one stdio connection or in one HTTP session.
    pub max_in_flight: usize,
    /// How long a legacy call waits on a form when the answer may well reach another process, where a
    /// form that is dismissed leaves no trace.
    pub roaming_form_wait: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            name: "remit",
            version: env!("CARGO_PKG_VERSION"),
            limits: Limits::default(),
            max_in_flight: 256,
            // Under the minute after which the official SDKs give a request up.
            roaming_form_wait: Duration::from_secs(50),
        }
    }
}

impl Options {
    fn identity(&self) -> Object {
        Object::new().with("name", self.name).with("version", self.version)
    }
}
