//! The MCP wire in both eras, on raw bytes. It knows nothing of policy.
//!
//! *Legacy* MCP (2024-11-05 to 2025-11-25) has a handshake, sessions and requests from the server.
//! *Modern* MCP (2026-07-28) has none of them. The [`server`] side faces clients and the
//! [`upstream`] side faces servers, each over stdio or streamable HTTP. Whatever sits between the two
//! sees neither era nor transport: only a [`Method`] with its parameters, a result or an
//! [`RpcError`], and the [`Peer`] who waits for it.

mod client;
mod eager;
mod error;
mod method;
mod peer;
mod question;
pub mod server;
pub mod upstream;
pub mod wire;

pub use client::{HttpClient, HttpError, ResponseBody, http_client};
pub use eager::eagerly;
pub use error::RpcError;
pub use method::{ListKind, Method};
pub use peer::{LogLevel, NoPeer, Note, Peer};
pub use question::{Abilities, Question, QuestionKind};
pub use wire::body::{BodyError, read as read_body, read_request};
