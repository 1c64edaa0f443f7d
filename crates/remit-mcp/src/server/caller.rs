//! The [`Peer`] that stands for a client during one call.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use remit_json::{Json, Node, Object};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::session::{Entry, Session};
use super::table::random_token;
use super::terms::Terms;
use crate::question::Ability;
use crate::wire::names::{self, meta};
use crate::wire::write;
use crate::{Abilities, LogLevel, Note, Peer, Question, RpcError};

pub const ANSWER_LIMIT: Duration = Duration::from_secs(10 * 60);

/// A client that falls this far behind loses notifications, so that it never holds up the call.
const MAX_QUEUED_BYTES: usize = 1 << 20;

/// What a call sends before its result.
pub enum Post {
    Message(Vec<u8>),
    /// For a modern client, which answers by repeating the request.
    Questions(Asking),
}

pub struct Asking {
    pub questions: Vec<Question>,
    pub answers: oneshot::Sender<Vec<Json>>,
}

pub struct Caller {
    state: Mutex<State>,
    session: Option<Arc<Session>>,
    closing: Arc<CancellationToken>,
}

struct State {
    terms: Terms,
    /// `inputResponses` that came with the first request, for the first questions.
    early_answers: Option<Json>,
    /// `None` once nobody reads it.
    queue: Option<VecDeque<Post>>,
    queued_bytes: usize,
    reader: Option<Waker>,
}

impl Caller {
    pub fn new(
        terms: Terms,
        early_answers: Option<Json>,
        session: Option<Arc<Session>>,
        closing: Arc<CancellationToken>,
    ) -> Self {
        let state =
            State { terms, early_answers, queue: Some(VecDeque::new()), queued_bytes: 0, reader: None };
        Self { state: Mutex::new(state), session, closing }
    }

    pub fn change_terms(&self, change: impl FnOnce(Terms) -> Terms) {
        let terms = &mut self.state.lock().terms;
        *terms = change(terms.clone());
    }

    pub async fn closing(&self) {
        self.closing.cancelled().await;
    }

    pub fn send_notification(&self, method: &'static str, params: &Object) {
        if self.state.lock().queued_bytes < MAX_QUEUED_BYTES {
            self.post(Post::Message(write::notification(method, params)));
        }
    }

    /// Tells whether anybody still reads.
    fn post(&self, post: Post) -> bool {
        let state = &mut *self.state.lock();
        let Some(queue) = &mut state.queue else { return false };
        state.queued_bytes += post.size();
        queue.push_back(post);
        if let Some(reader) = state.reader.take() {
            reader.wake();
        }
        true
    }

    /// If there is none, `cx` is woken by the next.
    pub fn take_post(&self, cx: &Context<'_>) -> Option<Post> {
        let mut state = self.state.lock();
        let post = state.queue.as_mut()?.pop_front();
        match &post {
            Some(post) => state.queued_bytes -= post.size(),
            None => state.reader = Some(cx.waker().clone()),
        }
        post
    }

    pub fn hang_up(&self) {
        self.state.lock().queue = None;
    }

    async fn ask_modern(&self, questions: Vec<Question>) -> Result<Vec<Json>, RpcError> {
        let early = self.state.lock().early_answers.take();
        if let Some(answers) = early.and_then(|early| answers_to(&questions, early.node())) {
            return Ok(answers);
        }
        let (answers, answered) = oneshot::channel();
        self.post(Post::Questions(Asking { questions, answers }));
        answered.await.map_err(|_| unanswered())
    }

    async fn ask_legacy(&self, questions: Vec<Question>) -> Result<Vec<Json>, RpcError> {
        let session = self.session.as_ref().ok_or_else(unanswered)?;
        let mut answers = Vec::new();
        for question in questions {
            let (entry, answered) = session.expect_answer();
            let request = write::request(entry.serial, question.kind.method(), &legacy_params(&question));
            if !self.post(Post::Message(request)) {
                return Err(unanswered());
            }
            let mut open = OpenQuestion { caller: self, entry: Some(entry) };
            let answer = answered.await;
            open.entry = None;
            answers.push(answer.map_err(|_| unanswered())??);
        }
        Ok(answers)
    }
}

impl Peer for Caller {
    fn abilities(&self) -> Abilities {
        self.state.lock().terms.abilities.clone()
    }

    fn wants_progress(&self) -> bool {
        self.state.lock().terms.progress_token.is_some()
    }

    fn log_level(&self) -> Option<LogLevel> {
        self.state.lock().terms.log_level
    }

    fn notify(&self, note: Note) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            if !note.is_wanted_by(self) {
                return;
            }
            let (method, token) = match note {
                Note::Progress { .. } => (names::PROGRESS, self.state.lock().terms.progress_token.clone()),
                Note::Log { .. } => (names::LOG, None),
            };
            self.send_notification(method, &note.into_params().with_some(meta::PROGRESS_TOKEN, token));
            // Lets the transport keep up with a burst.
            tokio::task::yield_now().await;
        })
    }

    fn ask(&self, questions: Vec<Question>) -> BoxFuture<'_, Result<Vec<Json>, RpcError>> {
        Box::pin(async move {
            if questions.is_empty() {
                return Ok(Vec::new());
            }
            let terms = self.state.lock().terms.clone();
            questions.iter().try_for_each(|question| terms.abilities.admit(question))?;
            let asking = async {
                if terms.revision.is_modern() {
                    self.ask_modern(questions).await
                } else {
                    self.ask_legacy(questions).await
                }
            };
            tokio::select! {
                biased;
                answers = asking => answers,
                () = self.closing() => Err(unanswered()),
                () = tokio::time::sleep(ANSWER_LIMIT) => {
                    Err(RpcError::internal(format!("the client did not answer within the limit of {ANSWER_LIMIT:?}")))
                }
            }
        })
    }
}

impl Post {
    fn size(&self) -> usize {
        match self {
            Self::Message(bytes) => bytes.len(),
            Self::Questions(_) => 0,
        }
    }
}

/// Withdraws a question that is given up, so that the client closes its dialog.
struct OpenQuestion<'a> {
    caller: &'a Caller,
    entry: Option<Entry>,
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        if let Some(entry) = &self.entry {
            self.caller.post(Post::Message(write::cancellation(entry.serial)));
        }
    }
}

/// `None` unless every question has an answer. Other answers are ignored.
pub fn answers_to(questions: &[Question], responses: Node<'_>) -> Option<Vec<Json>> {
    questions.iter().map(|question| responses.get(&question.key).map(Node::to_json)).collect()
}

fn legacy_params(question: &Question) -> Object {
    let mut params =
        question.params.as_ref().map(|params| Object::copy_of(params.node())).unwrap_or_default();
    // Required in 2025-11-25 and unknown to a modern upstream.
    if question.ability() == Some(Ability::Url) && params.get("elicitationId").is_none() {
        params.set("elicitationId", random_token());
    }
    params
}

fn unanswered() -> RpcError {
    RpcError::internal("the client left before it answered")
}
