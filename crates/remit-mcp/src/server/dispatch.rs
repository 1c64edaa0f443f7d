//! What each request leads to, whatever the transport.

use std::sync::Arc;

use http::StatusCode;
use remit_json::{Json, Node, Object, Type};
use tokio_util::sync::CancellationToken;

use super::call::Call;
use super::caller::{Caller, answers_to};
use super::exchange::Exchange;
use super::form;
use super::listen::listen;
use super::parked::Parking;
use super::reply::{self, Reply};
use super::session::{Answer, Session};
use super::terms::{self, Terms};
use super::{Options, Request, Service};
use crate::wire::{Id, Revision, names};
use crate::{Abilities, ListKind, Method, RpcError};

pub struct Dispatcher {
    pub options: Options,
    pub closing: Arc<CancellationToken>,
    pub parking: Parking,
}

/// A request whose envelope has been checked.
pub struct Incoming {
    pub id: Id,
    pub method: String,
    pub params: Json,
    pub terms: Terms,
    pub session: Option<Arc<Session>>,
    pub idempotency_key: Option<String>,
}

pub enum Started {
    Replied(Reply),
    Running(Exchange),
}

enum Begun {
    Done(Object),
    /// A retry that lacked an answer.
    AskedAgain(Object),
    Call(Call, Option<Request>),
}

impl Dispatcher {
    pub fn new(options: Options) -> Arc<Self> {
        Arc::new(Self { options, closing: Arc::default(), parking: Parking::new() })
    }

    /// Ends streams and open questions. Other requests run to their end.
    pub fn close(&self) {
        self.closing.cancel();
        self.parking.clear();
    }

    pub fn start(self: &Arc<Self>, service: impl Service, incoming: Incoming) -> Started {
        let revision = incoming.terms.revision;
        let outcome = match self.begin(service.clone(), &incoming) {
            Ok(Begun::Call(call, request)) => {
                match Exchange::new(self, service.owner(), &incoming, call, request) {
                    Ok(exchange) => return Started::Running(exchange),
                    Err(error) => Err(error),
                }
            }
            Ok(Begun::Done(result)) => Ok(reply::complete(result, revision, true)),
            Ok(Begun::AskedAgain(result)) => Ok(result),
            Err(error) if revision.is_modern() && error.code == RpcError::INVALID_PARAMS => {
                return Started::Replied(Reply::refusal(StatusCode::BAD_REQUEST, Some(incoming.id), error));
            }
            Err(error) => Err(error),
        };
        Started::Replied(Reply::new(incoming.id, revision, &self.options, outcome))
    }

    fn begin(&self, service: impl Service, incoming: &Incoming) -> Result<Begun, RpcError> {
        let Incoming { id, params, terms, session, .. } = incoming;
        if let Some(method) = Method::from_name(&incoming.method) {
            return self.hand_on(service, Request { method, params: params.clone() }, incoming);
        }
        let caller = || self.caller(terms.clone(), None, incoming);
        let need_session =
            || session.as_ref().ok_or_else(|| RpcError::invalid_request("this needs a session"));
        Ok(match (incoming.method.as_str(), terms.revision.is_modern()) {
            (names::DISCOVER, true) => Begun::Done(
                Object::new()
                    .with("supportedVersions", terms::supported_versions())
                    .with("capabilities", capabilities()),
            ),
            (names::LISTEN, true) => Begun::Call(
                Call::start(caller(), |caller| listen(service, caller, id.clone(), params.clone())),
                None,
            ),
            (names::INITIALIZE, false) => Begun::Done(self.initialize(params, need_session()?)?),
            (names::PING, false) => Begun::Done(Object::new()),
            (names::SET_LEVEL, false) => {
                let level = terms::log_level(required(params, "level", Type::String)?)?;
                session.iter().for_each(|session| session.set_log_level(level));
                Begun::Done(Object::new())
            }
            (names::SUBSCRIBE, false) => {
                let (uri, session) = (text(params, "uri")?, Arc::clone(need_session()?));
                session.check_feed_is_here()?;
                let subscribe = async move {
                    let updates = service.watch(&uri).await?;
                    session.watch(uri, updates).map(|()| Object::new())
                };
                Begun::Call(Call::start(caller(), |_| subscribe), None)
            }
            (names::UNSUBSCRIBE, false) => {
                need_session()?.check_feed_is_here()?;
                need_session()?.unwatch(&text(params, "uri")?);
                Begun::Done(Object::new())
            }
            _ => return Err(RpcError::method_not_found()),
        })
    }

    fn initialize(&self, params: &Json, session: &Session) -> Result<Object, RpcError> {
        let requested = Revision::from_name(&text(params, "protocolVersion")?);
        let revision = requested.filter(|revision| !revision.is_modern()).unwrap_or(Revision::LAST_LEGACY);
        session.agree(Terms::legacy(
            revision,
            params.get("capabilities").map(Abilities::read).unwrap_or_default(),
        ));
        Ok(Object::new()
            .with("protocolVersion", revision.name())
            .with("capabilities", capabilities())
            .with("serverInfo", self.options.identity()))
    }

    fn hand_on(
        &self,
        service: impl Service,
        request: Request,
        incoming: &Incoming,
    ) -> Result<Begun, RpcError> {
        let mut terms = incoming.terms.clone();
        let params = &incoming.params;
        optional(params, "arguments", Type::Object)?;
        let (mut answers, mut filled_in) = (None, None);
        if let Some(key) = request.method.subject_key() {
            required(params, key, Type::String)?;
        } else {
            terms.abilities = Abilities::default();
        }
        if terms.revision.is_modern() {
            answers = optional(params, "inputResponses", Type::Object)?;
            if answers.is_some_and(|answers| answers.entries().any(|(_, answer)| !answer.is(Type::Object))) {
                return Err(RpcError::invalid_params("each of inputResponses must be an object"));
            }
            if let Some(token) = optional(params, "requestState", Type::String)?.and_then(Node::as_str) {
                let Some(state) = form::state_in_retry(&token, service.owner(), &request)? else {
                    return self.resume(service.owner(), &token, request, terms, answers);
                };
                // Taken, so that no upstream is given it as an early answer.
                filled_in =
                    answers.take().and_then(|all| all.get(form::KEY)).map(|answer| (state, answer.to_json()));
            }
        }
        let caller = self.caller(terms, answers.map(Node::to_json), incoming);
        let caller = caller.answering(filled_in.as_ref().map(|(state, _)| state.clone()));
        let handed_on = request.clone();
        let call = Call::start(caller, |caller| async move {
            if let Some((state, answer)) = filled_in {
                Box::pin(service.take_answer(&state, &answer)).await;
            }
            service.handle(handed_on, &*caller).await
        });
        Ok(Begun::Call(call, Some(request)))
    }

    fn resume(
        &self,
        owner: &str,
        token: &str,
        request: Request,
        terms: Terms,
        answers: Option<Node<'_>>,
    ) -> Result<Begun, RpcError> {
        let (call, asking) = self.parking.resume(owner, token, &request)?;
        match answers.and_then(|answers| answers_to(&asking.questions, answers)) {
            Some(answers) => {
                call.caller.change_terms(|_| terms);
                _ = asking.answers.send(answers);
            }
            // The call has stopped waiting, and its outcome says why.
            None if asking.answers.is_closed() => {}
            None => return self.parking.park(owner, &request, call, asking).map(Begun::AskedAgain),
        }
        Ok(Begun::Call(call, Some(request)))
    }

    fn caller(&self, terms: Terms, early_answers: Option<Json>, incoming: &Incoming) -> Caller {
        Caller::new(terms, early_answers, incoming, self)
    }
}

/// Acts on a client's notification.
pub fn notice(session: &Session, method: &str, params: &Json) {
    if let Some(id) = params.get("requestId").and_then(Id::read).filter(|_| method == names::CANCELLED) {
        session.cancel(&id);
    } else if method == names::INITIALIZED {
        session.complete_handshake();
    }
}

/// Acts on a legacy client's answer. Tells whether it has come to a process that can use it.
pub async fn receive_answer(
    service: &impl Service,
    session: &Session,
    id: Option<&Id>,
    answer: Answer,
) -> bool {
    let state = id.and_then(form::state_in_id);
    if let (Some(state), Ok(answer)) = (&state, &answer) {
        Box::pin(service.take_answer(state, answer)).await;
    }
    session.answer(id, answer);
    state.is_some() || id.is_none_or(|id| session.has_asked(id))
}

/// What the upstreams offer can change while a client is connected, so everything is advertised.
fn capabilities() -> Object {
    let mut capabilities = Object::new().with("completions", Object::new()).with("logging", Object::new());
    for kind in ListKind::ALL {
        let subscribe = (kind == ListKind::Resources).then_some(true);
        capabilities
            .set(kind.name(), Object::new().with("listChanged", true).with_some("subscribe", subscribe));
    }
    capabilities
}

fn optional<'a>(params: &'a Json, key: &str, expected: Type) -> Result<Option<Node<'a>>, RpcError> {
    params.get(key).map(|_| required(params, key, expected)).transpose()
}

fn required<'a>(params: &'a Json, key: &str, expected: Type) -> Result<Node<'a>, RpcError> {
    params.get(key).filter(|value| value.is(expected)).ok_or_else(|| {
        RpcError::invalid_params(format!("{key} must be a JSON {}", format!("{expected:?}").to_lowercase()))
    })
}

fn text(params: &Json, key: &str) -> Result<String, RpcError> {
    Ok(required(params, key, Type::String)?.as_str().unwrap_or_default().into_owned())
}
