//! One guard for every request whose address a model or a result can influence.
//!
//! A [`Guard`] holds what the operator listed, and is the only thing here that opens a socket. A
//! [`Client`] sends Remit's own requests through it, and [`serve_proxy`] those of a confined program.

mod address;
mod body;
mod client;
mod error;
mod guard;
mod hello;
mod listed;
mod pool;
mod proxy;
mod redirect;
mod request;
mod resolver;
mod tls;

pub use address::{AddressClass, as_address, classify, is_loopback_name};
pub use client::{Client, Limits};
pub use error::{Error, Failure};
pub use guard::Guard;
pub use listed::{AddressRange, HostPattern, Origin};
pub use proxy::serve_proxy;
pub use request::{Credential, Redirects, Request, Response};
pub use resolver::{Resolver, SystemResolver};
