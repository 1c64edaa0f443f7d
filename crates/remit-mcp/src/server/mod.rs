//! The side that faces clients. Only its signatures exist so far: every call fails.

use std::io;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use remit_json::{Json, Limits, Object};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::{ListKind, Method, Peer, RpcError};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    pub params: Json,
}

pub trait Service: Clone + Send + Sync + 'static {
    fn owner(&self) -> &str;
    fn handle(
        &self,
        request: Request,
        peer: &dyn Peer,
    ) -> impl Future<Output = Result<Object, RpcError>> + Send;
    fn input_schema(&self, tool: &str) -> Option<Json>;
    fn changes(&self) -> BoxStream<'static, ListKind>;
    fn watch(&self, uri: &str) -> impl Future<Output = Result<BoxStream<'static, ()>, RpcError>> + Send;
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub name: &'static str,
    pub version: &'static str,
    pub limits: Limits,
    pub max_in_flight: usize,
}

pub async fn serve_stdio<S: Service>(
    _: S,
    _: impl AsyncRead + Unpin + Send,
    _: impl AsyncWrite + Unpin + Send,
    _: Options,
) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// An `http_body::Body<Data = Bytes, Error = Infallible>` that is `Send + 'static`.
pub type Body = http_body_util::combinators::UnsyncBoxBody<Bytes, std::convert::Infallible>;

#[derive(Clone)]
pub struct HttpServer(());

impl HttpServer {
    pub fn new(_: Options) -> Self {
        Self(())
    }

    pub async fn handle<S: Service, B: http_body::Body<Data = Bytes>>(
        &self,
        _: S,
        _: http::Request<B>,
    ) -> http::Response<Body> {
        let mut response = http::Response::new(Body::default());
        *response.status_mut() = http::StatusCode::NOT_IMPLEMENTED;
        response
    }

    pub fn shutdown(&self) {}
}
