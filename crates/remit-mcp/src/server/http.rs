//! Serving clients over streamable HTTP.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{ACCEPT, ALLOW, CONTENT_LENGTH};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode};
use parking_lot::Mutex;
use remit_json::Json;

use super::dispatch::{self, Dispatcher, Incoming, Started};
use super::exchange::{Exchange, Output};
use super::outgoing::Outgoing;
use super::reply::Reply;
use super::response::{self, Body};
use super::session::{Listed, Session};
use super::table::Table;
use super::terms::{self, Terms};
use super::{Options, Service, header_check, session_id};
use crate::RpcError;
use crate::wire::body::{self, BodyError};
use crate::wire::{Id, Likeness, Message, headers, names};

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
const MAX_SESSIONS_PER_OWNER: usize = 256;
const MAX_SESSIONS: usize = 65_536;

/// The MCP endpoint. Its user authenticates, checks `Origin` and `Host`, and terminates TLS.
#[derive(Clone)]
pub struct HttpServer {
    dispatcher: Arc<Dispatcher>,
    sessions: Arc<Mutex<Table<Listed>>>,
}

struct Refusal(StatusCode, RpcError);

impl Refusal {
    fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self(status, RpcError::invalid_request(message))
    }

    fn respond(self, id: Option<Id>) -> Response<Body> {
        let mut response = response::json(Reply::refusal(self.0, id, self.1));
        if self.0 == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
        }
        response
    }
}

impl From<RpcError> for Refusal {
    fn from(error: RpcError) -> Self {
        Self(StatusCode::BAD_REQUEST, error)
    }
}

impl HttpServer {
    pub fn new(options: Options) -> Self {
        let sessions = Table::new(MAX_SESSIONS_PER_OWNER, MAX_SESSIONS);
        Self { dispatcher: Dispatcher::new(options), sessions: Arc::new(Mutex::new(sessions)) }
    }

    pub async fn handle<S: Service, B: http_body::Body<Data = Bytes>>(
        &self,
        service: S,
        request: Request<B>,
    ) -> Response<Body> {
        let (head, body) = request.into_parts();
        let handled = if head.method == Method::POST {
            match self.read_body(&head.headers, body).await {
                Ok(bytes) => self.post(service, &head.headers, bytes).await,
                Err(refusal) => Err(refusal),
            }
        } else {
            self.get_or_delete(&service, &head.method, &head.headers)
        };
        handled.unwrap_or_else(|refusal| refusal.respond(None))
    }

    /// Ends the streams that would otherwise stay open for ever, and gives up open questions.
    pub fn shutdown(&self) {
        self.dispatcher.close();
    }

    async fn read_body(
        &self,
        all: &HeaderMap,
        body: impl http_body::Body<Data = Bytes>,
    ) -> Result<Bytes, Refusal> {
        if !headers::has_content_type(all, headers::JSON) {
            return Err(Refusal::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "Content-Type must be application/json",
            ));
        }
        let limit = self.dispatcher.options.limits.bytes;
        let announced =
            all.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
        let read = if announced.is_some_and(|length| length > limit) {
            Err(BodyError::TooLarge(limit).refusal())
        } else {
            body::read_request(body, limit).await
        };
        read.map_err(|(status, message)| Refusal::new(status, message))
    }

    async fn post(
        &self,
        service: impl Service,
        all: &HeaderMap,
        bytes: Bytes,
    ) -> Result<Response<Body>, Refusal> {
        match Message::parse(bytes, self.dispatcher.options.limits) {
            Ok(Message::Request { id, method, params }) => {
                return Ok(match self.admit(&service, all, id.clone(), method, params) {
                    Ok(incoming) => self.serve(service, incoming).await,
                    Err(refusal) => refusal.respond(Some(id)),
                });
            }
            Ok(Message::Notification { method, params }) => {
                header_check::check(all, false, &method, &params, &service)?;
                if let Some(session) = self.session(&service, all)? {
                    dispatch::notice(&session, &method, &params);
                }
            }
            Ok(Message::Response { id, outcome }) => {
                let session = self.session(&service, all)?;
                let session =
                    session.ok_or_else(|| RpcError::invalid_request("an answer needs a session"))?;
                if !dispatch::receive_answer(&service, &session, id.as_ref(), outcome).await {
                    let message = "the question came from another replica or before a restart, so this \
                                   answer cannot reach its call";
                    return Err(Refusal::new(StatusCode::CONFLICT, message));
                }
            }
            Err(malformed) => {
                if let (Likeness::Response, Ok(Some(session))) =
                    (malformed.likeness, self.session(&service, all))
                {
                    session.answer(malformed.id.as_ref(), Err(malformed.error.clone()));
                }
                return Ok(response::json(Reply::to_malformed(malformed)));
            }
        }
        Ok(response::empty(StatusCode::ACCEPTED))
    }

    fn admit(
        &self,
        service: &impl Service,
        all: &HeaderMap,
        id: Id,
        method: String,
        params: Json,
    ) -> Result<Incoming, Refusal> {
        let version = header_check::single(all, &headers::VERSION)?;
        let found = if method == names::INITIALIZE {
            Ok(Some(Session::begin_handshake()))
        } else {
            self.session(service, all)
        };
        let agreed = found.as_ref().ok().and_then(|session| session.as_ref()?.terms());
        let terms = Terms::read(&method, &params, version, agreed)?;
        let modern = terms.revision.is_modern();
        header_check::check(all, modern, &method, &params, service)?;
        // A modern request has no session, whatever header it carries.
        let session = if modern { None } else { found? };
        if method == names::LISTEN && !accepts_events(all) {
            return Err(needs_events());
        }
        let terms = if accepts_events(all) { terms } else { terms.without_stream() };
        let idempotency_key = header_check::single(all, &IDEMPOTENCY_KEY)?.map(str::to_owned);
        Ok(Incoming { id, method, params, terms, session, idempotency_key })
    }

    async fn serve(&self, service: impl Service, incoming: Incoming) -> Response<Body> {
        let new_session = incoming.session.clone().filter(|_| incoming.method == names::INITIALIZE);
        let new_session = new_session.map(|session| (service.owner().to_owned(), session));
        let legacy = !incoming.terms.revision.is_modern();
        match self.dispatcher.start(service, incoming) {
            Started::Running(mut exchange) => {
                if legacy {
                    exchange.outlive_connection();
                }
                respond(exchange).await
            }
            Started::Replied(reply) => {
                let mut response = response::json(reply);
                let token = new_session.and_then(|(owner, session)| {
                    let terms = session.terms()?;
                    let token = session_id::write(&owner, terms.revision, &terms.abilities);
                    self.sessions.lock().insert(&owner, &token, Listed(session));
                    HeaderValue::try_from(token).ok()
                });
                if let Some(token) = token {
                    response.headers_mut().insert(headers::SESSION, token);
                }
                response
            }
        }
    }

    fn get_or_delete(
        &self,
        service: &impl Service,
        method: &Method,
        all: &HeaderMap,
    ) -> Result<Response<Body>, Refusal> {
        let not_allowed =
            || Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "use POST, or GET or DELETE with a session");
        if !matches!(*method, Method::GET | Method::DELETE) {
            return Err(not_allowed());
        }
        header_check::single(all, &headers::VERSION)?.map(terms::supported).transpose()?;
        let session = self.session(service, all)?.ok_or_else(not_allowed)?;
        if method == Method::DELETE {
            // It stays in the table, or its id would bring it straight back.
            session.end();
            return Ok(response::empty(StatusCode::OK));
        }
        if !accepts_events(all) {
            return Err(needs_events());
        }
        let closing = (*self.dispatcher.closing).clone().cancelled_owned();
        Ok(response::events(session.open_feed(service.changes()).take_until(closing).map(Outgoing::from)))
    }

    /// Another owner's session looks the same as one that has ended.
    fn session(&self, service: &impl Service, all: &HeaderMap) -> Result<Option<Arc<Session>>, Refusal> {
        let Some(token) = header_check::single(all, &headers::SESSION)? else { return Ok(None) };
        let session = self.find_or_adopt(service.owner(), token).filter(|session| !session.has_ended());
        let session = session
            .ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "unknown session; initialize again"))?;
        session.touch();
        Ok(Some(session))
    }

    fn find_or_adopt(&self, owner: &str, token: &str) -> Option<Arc<Session>> {
        let mut sessions = self.sessions.lock();
        if let Some(listed) = sessions.get(owner, token) {
            return Some(Arc::clone(&listed.0));
        }
        let (revision, abilities) = session_id::read(owner, token)?;
        let terms = Terms::legacy(revision, abilities);
        let session = Session::adopt(terms.clone());
        let is_listed = sessions.insert(owner, token, Listed(Arc::clone(&session)));
        // With the table full, the request is served on the agreed terms and nothing is remembered.
        Some(if is_listed { session } else { Session::adopt(terms) })
    }
}

/// Plain JSON, unless something has to be sent before the result.
async fn respond(mut exchange: Exchange) -> Response<Body> {
    match exchange.next().await {
        Some(Output::Last(reply)) => response::json(reply),
        Some(Output::Interim(first)) => {
            let rest = stream::unfold(exchange, |mut exchange| async {
                Some((Outgoing::from(exchange.next().await?), exchange))
            });
            response::events(stream::iter([first.into()]).chain(rest))
        }
        // A cancelled request gets no response, and only a stream can end without one.
        None => response::events(stream::empty()),
    }
}

fn accepts_events(all: &HeaderMap) -> bool {
    let stated = all.get_all(ACCEPT).into_iter().filter_map(|value| value.to_str().ok());
    let mut ranges = stated.flat_map(|list| list.split(',')).map(headers::essence).peekable();
    ranges.peek().is_none()
        || ranges.any(|range| {
            range.eq_ignore_ascii_case(headers::EVENT_STREAM) || matches!(range, "*/*" | "text/*")
        })
}

fn needs_events() -> Refusal {
    Refusal::new(StatusCode::NOT_ACCEPTABLE, "Accept must include text/event-stream")
}
