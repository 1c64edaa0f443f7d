//! Reaching an upstream over streamable HTTP.

mod credentials;
mod endpoint;
mod replies;

use std::error::Error as _;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode};
use http_body_util::Full;

pub use self::credentials::Credentials;
use self::credentials::Responding;
pub use self::endpoint::HttpEndpoint;
pub use self::replies::{Events, Replies};
use super::Error;
use super::exchange::Outgoing;
use super::link::Link;
use crate::wire::headers::{self, Mirror};
use crate::wire::{body, names};
use crate::{HttpError, Method, ResponseBody};

/// How long a stream may stay open after its result before its connection is given up.
const DRAIN_LIMIT: Duration = Duration::from_secs(2);
/// For a body that is read only to learn why a request failed, or to free its connection.
const SMALL_BODY: usize = 64 << 10;

pub struct HttpSession {
    endpoint: Arc<HttpEndpoint>,
    /// Set by the answer to `initialize`, if the upstream keeps sessions.
    id: OnceLock<HeaderValue>,
}

impl HttpSession {
    pub fn new(endpoint: Arc<HttpEndpoint>) -> Self {
        Self { endpoint, id: OnceLock::new() }
    }

    fn request(&self, link: &Link, verb: http::Method, message: Vec<u8>) -> Request<Full<Bytes>> {
        let mut all = HeaderMap::with_capacity(self.endpoint.headers.len() + 8);
        for (name, value) in &self.endpoint.headers {
            all.append(name, value.clone());
        }
        all.insert(headers::VERSION, HeaderValue::from_static(link.revision.name()));
        if let Some(id) = self.id.get() {
            all.insert(headers::SESSION, id.clone());
        }
        if !message.is_empty() {
            all.insert(CONTENT_TYPE, HeaderValue::from_static(headers::JSON));
        }
        let mut request = Request::new(Full::new(message.into()));
        *request.method_mut() = verb;
        *request.uri_mut() = self.endpoint.url.clone();
        *request.headers_mut() = all;
        request
    }

    /// Nothing is sent until the replies are first read.
    pub async fn post(
        &self,
        link: &Link,
        outgoing: &Outgoing<'_>,
        message: Vec<u8>,
    ) -> Result<Replies, Error> {
        let mut request = self.request(link, http::Method::POST, message);
        let handshake = outgoing.method == names::INITIALIZE;
        if handshake {
            // An older server refuses a version that it does not know, rather than negotiating.
            request.headers_mut().remove(headers::VERSION);
        } else if link.revision.is_modern() {
            mirror(outgoing, request.headers_mut())
                .ok_or_else(|| Error::NotSent("the request cannot be mirrored into headers".into()))?;
        }
        Ok(Replies::Awaited { response: self.authorize(request, outgoing.credentials).await?, handshake })
    }

    /// Nothing is sent until the response is awaited.
    async fn authorize(
        &self,
        request: Request<Full<Bytes>>,
        own: Option<&Arc<dyn Credentials>>,
    ) -> Result<Responding, Error> {
        let HttpEndpoint { client, credentials, .. } = &*self.endpoint;
        let Some(credentials) = own.or(credentials.as_ref()) else {
            return Ok(Box::pin(client.clone().request(request)));
        };
        let lent = credentials.headers(None).await.map_err(Error::NotSent)?;
        Ok(credentials::send(client.clone(), request, Arc::clone(credentials), lent))
    }

    /// Sends a notification or a response.
    pub async fn deliver(&self, link: &Link, message: Vec<u8>) -> Result<(), Error> {
        let response = self.send(link, http::Method::POST, message).await?;
        let status = response.status();
        _ = tokio::time::timeout(DRAIN_LIMIT, body::read(response.into_body(), SMALL_BODY)).await;
        if status.is_success() { Ok(()) } else { Err(refused(status)) }
    }

    /// Opens the legacy stream of notifications, or gives the status that came instead.
    pub async fn get(&self, link: &Link) -> Result<Result<Events, StatusCode>, Error> {
        let response = self.send(link, http::Method::GET, Vec::new()).await?;
        let status = response.status();
        if status.is_success() && headers::has_content_type(response.headers(), headers::EVENT_STREAM) {
            return Ok(Ok(Events::new(link, response.into_body())));
        }
        _ = tokio::time::timeout(DRAIN_LIMIT, body::read(response.into_body(), SMALL_BODY)).await;
        Ok(Err(status))
    }

    pub async fn end(&self, link: &Link) {
        if self.id.get().is_some() {
            _ = tokio::time::timeout(DRAIN_LIMIT, self.send(link, http::Method::DELETE, Vec::new())).await;
        }
    }

    async fn send(
        &self,
        link: &Link,
        verb: http::Method,
        message: Vec<u8>,
    ) -> Result<Response<ResponseBody>, Error> {
        self.authorize(self.request(link, verb, message), None)
            .await?
            .await
            .map_err(|error| failed(link, &error))
    }
}

/// Adds the headers that repeat parts of a modern request, from the parameters that are really sent.
fn mirror(outgoing: &Outgoing<'_>, all: &mut HeaderMap) -> Option<()> {
    all.insert(headers::METHOD, HeaderValue::from_static(outgoing.method));
    if let Some(key) = Method::from_name(outgoing.method).and_then(Method::subject_key) {
        all.insert(headers::NAME, headers::encode(&outgoing.params.get(key)?.as_str()?).ok()?);
    }
    let schema = outgoing.input_schema.filter(|schema| Mirror::any_in(schema));
    if let Some((schema, arguments)) = schema.zip(outgoing.params.get("arguments")) {
        let arguments = arguments.to_json().ok()?;
        for mirror in Mirror::all(schema.node(), Some(arguments.node())) {
            if let Some(text) = mirror.text() {
                all.try_insert(mirror.header, headers::encode(&text).ok()?).ok()?;
            }
        }
    }
    Some(())
}

fn failed(link: &Link, error: &HttpError) -> Error {
    let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
    let cause = root.map_or_else(|| error.to_string(), ToString::to_string);
    if matches!(error, HttpError::Connect(_)) {
        // Whatever answers there next may be another server.
        link.channel.closed.cancel();
        Error::NotSent(format!("cannot connect to the upstream: {cause}"))
    } else {
        Error::Lost(format!("the connection to the upstream broke: {cause}"))
    }
}

fn refused(status: StatusCode) -> Error {
    let message = format!("the upstream answered HTTP {}", status.as_u16());
    match status.as_u16() {
        401 | 403 | 404 | 405 | 406 | 407 | 413 | 415 | 429 | 431 => Error::NotSent(message),
        _ => Error::Lost(message),
    }
}
