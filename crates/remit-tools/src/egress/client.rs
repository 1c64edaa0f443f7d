//! An HTTP/1.1 client that connects only through the guard. It keeps no cookies and uses no system proxy.

use std::time::Duration;

use hyper::body::Incoming;
use remit_core::Problem;
use url::Url;

use super::guard::Scope;
use super::pool::{Connection, Pool, speak_http};
use super::tls::Tls;
use super::{Error, Failure, Guard, Origin, Request, Response, body, redirect};

/// A redirect's body is read only so that its connection can be used again.
const MOST_REDIRECT_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub redirects: usize,
    /// Of a response's body, both as it is sent and decompressed.
    pub bytes: usize,
    /// For all of a request, with its redirects. Keep it under the toolbox's `patience`.
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { redirects: 5, bytes: 8 * 1024 * 1024, time: Duration::from_secs(30) }
    }
}

/// Make one for each toolbox, and share it between calls so that connections are reused.
pub struct Client {
    guard: Guard,
    limits: Limits,
    tls: Tls,
    pool: Pool,
}

/// What an error reports of how far a request got.
#[derive(Default)]
struct Progress {
    was_sent: bool,
    location: Option<Box<Url>>,
}

impl Client {
    /// It dials nothing and needs no runtime.
    pub fn new(guard: Guard, limits: Limits) -> Self {
        Self { guard, limits, tls: Tls::new(), pool: Pool::default() }
    }

    /// Trusts the certificates in this PEM text as well as the system's.
    pub fn with_extra_ca(self, pem: &str) -> Result<Self, Problem> {
        Ok(Self { tls: Tls::trusting(pem)?, ..self })
    }

    pub fn guard(&self) -> &Guard {
        &self.guard
    }

    /// Dropping the future closes the connection. `?` turns the error into the right [`Fault`](crate::Fault).
    pub async fn send(&self, request: Request) -> Result<Response, Error> {
        let (is_safe, mut progress) = (request.changes_nothing(), Progress::default());
        let outcome = tokio::time::timeout(self.limits.time, self.follow(request, &mut progress)).await;
        let Progress { was_sent, location } = progress;
        let outcome = outcome.unwrap_or(Err(Failure::TimedOut(self.limits.time)));
        outcome.map_err(|failure| Error { failure, was_sent, location, is_safe })
    }

    async fn follow(&self, mut request: Request, progress: &mut Progress) -> Result<Response, Failure> {
        let first = Origin::of(&request.url)?;
        let mut scope = Scope { approved: request.is_approved.then_some(&first), is_public_only: false };
        for hop in 0..=self.limits.redirects {
            let origin = Origin::of(&request.url)?;
            if !self.guard.admits(&origin, scope) {
                return Err(if hop == 0 { Failure::UnlistedHost } else { Failure::RedirectRefused });
            }
            let (connection, response) = self.exchange(&request, &origin, scope, progress).await?;
            progress.location = None;
            scope.is_public_only |= connection.is_public;
            let (http::response::Parts { status, mut headers, .. }, incoming) = response.into_parts();
            let Some(to) = redirect::location(&request, status, &headers)? else {
                let sent = body::read(incoming, self.limits.bytes).await?;
                self.pool.keep(connection);
                let body = body::decompress(&mut headers, sent, self.limits.bytes).await?;
                return Ok(Response { url: request.url, status, headers, body });
            };
            progress.location = Some(Box::new(to.clone()));
            redirect::follow(&mut request, status, to)?;
            if body::read(incoming, MOST_REDIRECT_BYTES).await.is_ok() {
                self.pool.keep(connection);
            }
        }
        Err(Failure::TooManyRedirects(self.limits.redirects))
    }

    /// A server may close a kept connection just as it is used. The request then goes on a new one if
    /// none of it was written, or if it changes nothing.
    async fn exchange(
        &self,
        request: &Request,
        origin: &Origin,
        scope: Scope<'_>,
        progress: &mut Progress,
    ) -> Result<(Connection, http::Response<Incoming>), Failure> {
        let message = request.on_the_wire(origin)?;
        if let Some(mut kept) = self.pool.take(origin, scope)
            && kept.sender.ready().await.is_ok()
        {
            let was_sent = std::mem::replace(&mut progress.was_sent, true);
            match kept.sender.try_send_request(message.clone()).await {
                Ok(response) => return Ok((kept, response)),
                Err(error) if error.message().is_some() => progress.was_sent = was_sent,
                Err(_) if request.changes_nothing() => {}
                Err(_) => return Err(Failure::Broken),
            }
        }
        let (stream, is_public) = self.guard.connect(origin, scope).await?;
        let mut sender = if origin.is_tls {
            speak_http(self.tls.secure(origin, stream).await?).await?
        } else {
            speak_http(stream).await?
        };
        progress.was_sent = true;
        let response = sender.send_request(message).await.map_err(|_| Failure::Broken)?;
        Ok((Connection { origin: origin.clone(), is_public, sender }, response))
    }
}
