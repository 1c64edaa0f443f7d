//! The side that faces servers. Only its signatures exist so far: every call fails.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::stream::BoxStream;
use remit_json::{Json, Limits, Object};
use secrecy::SecretString;
use tokio::sync::broadcast;

use crate::{ListKind, Method, Peer, QuestionKind, RpcError};

pub const INHERITED_ENV: &[&str] = &["PATH", "HOME", "LANG", "TMPDIR"];

#[derive(Clone)]
pub enum Endpoint {
    Http { url: http::Uri, headers: http::HeaderMap, ca_pem: Option<Vec<u8>> },
    Command { program: String, args: Vec<String>, env: Vec<(String, SecretString)>, dir: PathBuf },
}

#[derive(Clone, Debug)]
pub struct Options {
    pub name: String,
    pub limits: Limits,
    pub questions: Vec<QuestionKind>,
    pub logging: bool,
    pub connect_timeout: Duration,
}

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
    Connected,
    ListChanged(ListKind),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the upstream changed before the request was sent")]
    Stale,
    #[error("{0}")]
    NotSent(String),
    #[error("{0}")]
    Lost(String),
    #[error("{0}")]
    Rpc(RpcError),
}

pub struct Call<'a> {
    pub method: Method,
    pub params: Object,
    pub epoch: Option<Epoch>,
    pub owner: &'a str,
    pub input_schema: Option<&'a Json>,
    pub peer: &'a dyn Peer,
}

#[derive(Clone)]
pub struct Upstream(broadcast::Sender<Event>);

impl Upstream {
    pub fn start(_: Endpoint, _: Options) -> Result<Self, String> {
        Err("not implemented".into())
    }
    pub async fn ready(&self) -> Result<Offer, Error> {
        Err(Error::Stale)
    }
    pub fn offer(&self) -> Option<Offer> {
        None
    }
    pub async fn call(&self, _: Call<'_>) -> Result<Json, Error> {
        Err(Error::Stale)
    }
    pub fn events(&self) -> broadcast::Receiver<Event> {
        self.0.subscribe()
    }
    pub async fn watch(&self, _: &str) -> Result<BoxStream<'static, ()>, Error> {
        Err(Error::Stale)
    }
    pub async fn shutdown(&self) {}
}
