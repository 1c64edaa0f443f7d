//! A caller's request, with its progress, logs and questions, in either era.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use remit_json::{Json, Node, Object, Type};

use super::exchange::{Exchange, Outgoing, Received};
use super::link::{self, Link};
use super::switchboard::Party;
use super::{Call, Credentials, Error};
use crate::question::Ability;
use crate::wire::names::{self, meta};
use crate::wire::{Id, write};
use crate::{Abilities, Method, Note, Peer, Question, QuestionKind, RpcError};

const MAX_ROUNDS: u32 = 16;
/// In one round, or open at once.
const MAX_QUESTIONS: usize = 16;
/// Grows with each round in which the upstream asks for nothing but another try.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

type Answers = Result<Vec<Json>, RpcError>;

pub async fn run(
    link: &Link,
    mut call: Call<'_>,
    credentials: Option<&Arc<dyn Credentials>>,
    sent: &AtomicBool,
) -> Result<Json, Error> {
    call.params.retain(|key| !matches!(key, "inputResponses" | "requestState" | "task"));
    for round in 0..MAX_ROUNDS {
        let result = one_round(link, &mut call, credentials, sent).await.map_err(|error| match error {
            Error::Rpc(error) => Error::Rpc(translate(error, link, &call)),
            // An earlier round did reach the upstream.
            Error::Stale | Error::NotSent(_) if round > 0 => Error::Lost(error.to_string()),
            error => error,
        })?;
        match result.get("resultType").map(Node::as_str).as_ref().map(Option::as_deref) {
            None | Some(Some("complete")) => {
                if concerns_owner(call.method) {
                    link.channel.proven.store(true, Ordering::Relaxed);
                }
                return Ok(result);
            }
            Some(Some("input_required")) if link.revision.is_modern() => {
                Box::pin(gather_input(link, &mut call, &result, round)).await?;
            }
            Some(_) => return Err(Error::Lost("the upstream's result is of an unsupported type".into())),
        }
    }
    Err(Error::Lost(format!("the upstream still wanted input after the limit of {MAX_ROUNDS} rounds")))
}

fn concerns_owner(method: Method) -> bool {
    method.subject_key().is_some() || method == Method::Complete
}

/// What the configuration allows and the caller can answer.
fn abilities(link: &Link, peer: &dyn Peer) -> Abilities {
    peer.abilities().only(&link.hub().options.questions)
}

async fn one_round(
    link: &Link,
    call: &mut Call<'_>,
    credentials: Option<&Arc<dyn Credentials>>,
    sent: &AtomicBool,
) -> Result<Json, Error> {
    let (serial, peer) = (link.channel.next_serial(), call.peer);
    let wants_progress = peer.wants_progress();
    call.params.edit("_meta", |meta| {
        meta.retain(|key| !meta::is_per_hop(key));
        if wants_progress {
            meta.set(meta::PROGRESS_TOKEN, serial);
        }
        if link.revision.is_modern() {
            link.describe_client(meta, &abilities(link, peer));
            if let Some(level) = peer.log_level().filter(|_| link.hub().options.logging) {
                meta.set(meta::LOG_LEVEL, level.name());
            }
        }
    });
    let party = if concerns_owner(call.method) { Party::Owner(call.owner) } else { Party::Nobody };
    let Call { params, epoch, input_schema, .. } = &*call;
    let request = Outgoing {
        serial,
        method: call.method.name(),
        params,
        party,
        epoch: *epoch,
        input_schema: *input_schema,
        wants_progress,
        credentials,
    };
    let mut exchange = Exchange::open(link, request).await?;
    sent.store(true, Ordering::Relaxed);
    let mut open = OpenQuestions { link, peer, asked: Vec::new(), unaskable: None };
    loop {
        let received = tokio::select! {
            biased;
            reply = open.next_reply() => {
                Box::pin(link.send(reply)).await.map_err(|error| Error::Lost(error.to_string()))?;
                continue;
            }
            received = exchange.next() => received?,
        };
        match received {
            Received::Outcome(outcome) => {
                return outcome.map_err(|error| Error::Rpc(open.unaskable.take().unwrap_or(error)));
            }
            Received::Notification { method, params } if method == names::CANCELLED => open.withdraw(&params),
            Received::Notification { method, params } => {
                if let Some(note) =
                    read_note(link, serial, &method, params.node()).filter(|note| note.is_wanted_by(peer))
                {
                    peer.notify(note).await;
                }
            }
            Received::Request { id, method, params } => {
                if let Some(reply) = open.ask(id, &method, params) {
                    _ = Box::pin(link.send(reply)).await;
                }
            }
        }
    }
}

fn read_note(link: &Link, serial: i64, method: &str, params: Node<'_>) -> Option<Note> {
    match method {
        names::PROGRESS if params.get(meta::PROGRESS_TOKEN)?.as_i64()? == serial => {
            Note::read_progress(params)
        }
        names::LOG if link.hub().options.logging => Note::read_log(params),
        _ => None,
    }
}

/// Gives the error the meaning that it has for our own client.
fn translate(error: RpcError, link: &Link, call: &Call<'_>) -> RpcError {
    match error.code {
        RpcError::INVALID_PARAMS if link.revision.is_modern() && call.method == Method::ReadResource => {
            RpcError { code: RpcError::RESOURCE_NOT_FOUND, ..error }
        }
        // These find fault with our request, and a client would take them to be about its own.
        RpcError::HEADER_MISMATCH => RpcError::internal(error.message),
        RpcError::UNSUPPORTED_VERSION => {
            link.channel.closed.cancel();
            RpcError::internal(error.message)
        }
        // Its data is a question by another route.
        RpcError::URL_ELICITATION_REQUIRED if !abilities(link, call.peer).includes(Ability::Url) => {
            RpcError::internal("the upstream needs a URL elicitation, which the client cannot be asked for")
        }
        _ => error,
    }
}

/// Puts a modern upstream's questions to the caller, and prepares the next round.
async fn gather_input(link: &Link, call: &mut Call<'_>, result: &Json, round: u32) -> Result<(), Error> {
    let requests = result.get("inputRequests").into_iter().flat_map(Node::entries);
    let questions = requests.take(MAX_QUESTIONS + 1).map(|(key, request)| {
        let kind = QuestionKind::from_method(&request.get_str("method")?)?;
        let params = request.get("params").filter(|params| params.is(Type::Object)).map(Node::to_json);
        Some(Question { key: key.into_owned(), kind, params })
    });
    let questions: Vec<_> = questions
        .collect::<Option<_>>()
        .ok_or_else(|| Error::Lost("the upstream asked for an unknown kind of input".into()))?;
    if questions.len() > MAX_QUESTIONS {
        return Err(Error::Lost(format!(
            "the upstream asked more than the limit of {MAX_QUESTIONS} questions"
        )));
    }
    call.params.retain(|key| !matches!(key, "inputResponses" | "requestState"));
    if questions.is_empty() {
        tokio::time::sleep(RETRY_PAUSE * (round + 1)).await;
    } else {
        let keys: Vec<_> = questions.iter().map(|question| question.key.clone()).collect();
        let answers = ask(link, call.peer, questions).await.map_err(Error::Rpc)?;
        call.params.set("inputResponses", Object::from_distinct(keys.into_iter().zip(answers)));
    }
    if let Some(state) = result.get("requestState") {
        call.params.set("requestState", state);
    }
    // The request was checked in the epoch in which it began, and only goes on from here.
    call.epoch = None;
    Ok(())
}

/// The one way by which an upstream's question reaches a caller.
async fn ask(link: &Link, peer: &dyn Peer, questions: Vec<Question>) -> Answers {
    let abilities = abilities(link, peer);
    questions.iter().try_for_each(|question| abilities.admit(question))?;
    peer.ask(questions).await
}

/// A legacy upstream's questions that wait for the caller, while the call goes on.
struct OpenQuestions<'a> {
    link: &'a Link,
    peer: &'a dyn Peer,
    asked: Vec<(Id, BoxFuture<'a, Answers>)>,
    /// Why a question could not be put. If the call then fails, this tells the caller what it lacks.
    unaskable: Option<RpcError>,
}

impl OpenQuestions<'_> {
    /// Gives the reply at once if the request is not put to the caller.
    fn ask(&mut self, id: Id, method: &str, params: Json) -> Option<Vec<u8>> {
        let Some(kind) = QuestionKind::from_method(method) else {
            return Some(link::answer_unrelayed(id, method));
        };
        if self.asked.len() >= MAX_QUESTIONS {
            let error = RpcError::internal(format!("the limit of {MAX_QUESTIONS} open questions is reached"));
            return Some(write::response(Some(id), Err(error)));
        }
        let mut params = Object::copy_of(params.node());
        // The upstream's progress token could be mistaken for one of the client's own.
        params.edit("_meta", |meta| meta.retain(|key| !meta::is_per_hop(key)));
        let question = Question { key: kind.name().into(), kind, params: params.to_json().ok() };
        self.asked.push((id, ask(self.link, self.peer, vec![question]).boxed()));
        None
    }

    fn withdraw(&mut self, cancellation: &Json) {
        let withdrawn = cancellation.get("requestId").and_then(Id::read);
        self.asked.retain(|(id, _)| Some(id) != withdrawn.as_ref());
    }

    /// Cancel safe.
    async fn next_reply(&mut self) -> Vec<u8> {
        let (position, answers) = poll_fn(|cx| {
            let mut polled = self
                .asked
                .iter_mut()
                .enumerate()
                .map(|(at, (_, asking))| asking.poll_unpin(cx).map(|answers| (at, answers)));
            polled.find(Poll::is_ready).unwrap_or(Poll::Pending)
        })
        .await;
        let outcome = match answers {
            Ok(answers) => {
                Ok(answers.first().map(|answer| Object::copy_of(answer.node())).unwrap_or_default())
            }
            Err(error) if error.code == RpcError::MISSING_CAPABILITY => {
                Err(RpcError::new(RpcError::METHOD_NOT_FOUND, &self.unaskable.insert(error).message))
            }
            Err(error) => Err(error),
        };
        write::response(Some(self.asked.remove(position).0), outcome)
    }
}

impl Drop for OpenQuestions<'_> {
    fn drop(&mut self) {
        for (id, _) in self.asked.drain(..) {
            self.link.send_later(write::response(Some(id), Err(RpcError::internal("the caller has left"))));
        }
    }
}
