//! The [`Peer`] that stands for a client during one call.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use remit_budget::Meter;
use remit_json::{Json, Node, Object};
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;

use super::dispatch::{Dispatcher, Incoming};
use super::form::{self, Form};
use super::outgoing::OnWritten;
use super::session::Session;
use super::table::random_token;
use super::terms::Terms;
use crate::question::Ability;
use crate::wire::names::{self, meta};
use crate::wire::write;
use crate::{Abilities, LogLevel, Note, Peer, Question, QuestionKind, RpcError};

pub const ANSWER_LIMIT: Duration = Duration::from_secs(10 * 60);

/// A client that falls this far behind loses notifications, so that it never holds up the call.
const MAX_QUEUED_BYTES: usize = 1 << 20;

/// What a call sends before its result.
pub enum Post {
    Message(Vec<u8>),
    /// For a modern client, which answers by repeating the request.
    Questions(Asking),
    /// For a modern client too. It ends the call, and the repeat starts a new one.
    Form(Form),
}

pub struct Asking {
    pub questions: Vec<Question>,
    pub answers: oneshot::Sender<Vec<Json>>,
}

/// The client of one call. What is relayed for an upstream gets only its [`Peer`] side.
pub struct Caller {
    state: Mutex<State>,
    session: Option<Arc<Session>>,
    idempotency_key: Option<String>,
    answered_form: Option<String>,
    closing: Arc<CancellationToken>,
    roaming_form_wait: Duration,
    hung_up: Notify,
}

struct State {
    terms: Terms,
    /// `inputResponses` that came with the first request, for the first questions.
    early_answers: Option<Json>,
    /// `None` once nobody reads it.
    queue: Option<VecDeque<Post>>,
    queued_bytes: usize,
    queue_meter: Meter,
    reader: Option<Waker>,
    on_written: Option<OnWritten>,
}

impl Caller {
    /// Has `callback` called once the last byte of this call's reply, be it a result or an error, is
    /// handed to the connection. If the client leaves first it is dropped uncalled. It must not block.
    pub fn when_written(&self, callback: impl FnOnce() + Send + 'static) {
        let on_written = &mut self.state.lock().on_written;
        let earlier = on_written.take();
        *on_written = Some(Box::new(|| {
            earlier.into_iter().for_each(|earlier| earlier());
            callback();
        }));
    }

    /// The request's `Idempotency-Key` header.
    pub fn idempotency_key(&self) -> Option<&str> {
        self.idempotency_key.as_deref()
    }

    /// The state of the form that a modern client has answered by repeating this request.
    pub fn answered_form(&self) -> Option<&str> {
        self.answered_form.as_deref()
    }

    /// Not if it has just answered one, so that a form that is dismissed does not come straight back.
    pub fn can_be_shown_a_form(&self) -> bool {
        self.state.lock().terms.abilities.includes(Ability::Form) && self.answered_form.is_none()
    }

    /// Shows a form, and tells whether there is news: this process has taken the answer, or `settled`
    /// has resolved. That is how the service says that the matter was settled somewhere else.
    ///
    /// With a modern client this never returns. The request ends, and is handled anew when the client
    /// repeats it, once the service has taken the answer.
    pub async fn show(&self, form: Form, settled: impl Future<Output = ()>) -> bool {
        if !self.can_be_shown_a_form() {
            return false;
        }
        if self.state.lock().terms.revision.is_modern() {
            return self.post(Post::Form(form)) && std::future::pending().await;
        }
        let Some(session) = &self.session else { return false };
        let wait = if session.roams() { self.roaming_form_wait } else { ANSWER_LIMIT };
        let ((entry, answered), hung_up) = (session.expect_answer(), self.hung_up.notified());
        let id = form::carrying(&entry.question_id(), &form.state);
        let Some(open) = self.put(id, QuestionKind::Elicitation, &Object::copy_of(form.params.node())) else {
            return false;
        };
        let has_news = tokio::select! {
            biased;
            () = hung_up => false,
            answer = answered => answer.is_ok(),
            () = settled => return true,
            () = self.closing() => false,
            () = tokio::time::sleep(wait) => false,
        };
        // The person may still be reading, and their answer needs no call to be waiting.
        open.leave();
        has_news
    }

    pub(super) fn new(
        terms: Terms,
        early_answers: Option<Json>,
        incoming: &Incoming,
        dispatcher: &Dispatcher,
    ) -> Self {
        let state = State {
            terms,
            early_answers,
            queue: Some(VecDeque::new()),
            queued_bytes: 0,
            queue_meter: Meter::with_copies(1),
            reader: None,
            on_written: None,
        };
        Self {
            state: Mutex::new(state),
            session: incoming.session.clone(),
            idempotency_key: incoming.idempotency_key.clone(),
            answered_form: None,
            closing: Arc::clone(&dispatcher.closing),
            roaming_form_wait: dispatcher.options.roaming_form_wait,
            hung_up: Notify::new(),
        }
    }

    pub(super) fn answering(self, answered_form: Option<String>) -> Self {
        Self { answered_form, ..self }
    }

    pub(super) fn take_on_written(&self) -> Option<OnWritten> {
        self.state.lock().on_written.take()
    }

    pub(super) fn change_terms(&self, change: impl FnOnce(Terms) -> Terms) {
        let terms = &mut self.state.lock().terms;
        *terms = change(terms.clone());
    }

    pub(super) async fn closing(&self) {
        self.closing.cancelled().await;
    }

    pub(super) fn send_notification(&self, method: &'static str, params: &Object) {
        let has_room = {
            let State { queued_bytes, queue_meter, .. } = &mut *self.state.lock();
            *queued_bytes < MAX_QUEUED_BYTES && queue_meter.reach(*queued_bytes).is_ok()
        };
        if has_room {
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
    pub(super) fn take_post(&self, cx: &Context<'_>) -> Option<Post> {
        let mut state = self.state.lock();
        let post = state.queue.as_mut()?.pop_front();
        match &post {
            Some(post) => state.queued_bytes -= post.size(),
            None => state.reader = Some(cx.waker().clone()),
        }
        post
    }

    pub(super) fn hang_up(&self) {
        self.state.lock().queue = None;
        self.hung_up.notify_waiters();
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
            let open = self.put(entry.question_id(), question.kind, &legacy_params(&question));
            let open = open.ok_or_else(unanswered)?;
            let answer = answered.await;
            open.leave();
            answers.push(answer.map_err(|_| unanswered())??);
        }
        Ok(answers)
    }

    /// Sends a legacy client a request. `None` if it has left.
    fn put(&self, id: String, kind: QuestionKind, params: &Object) -> Option<OpenQuestion<'_>> {
        let request = write::request(id.clone(), kind.method(), params);
        self.post(Post::Message(request)).then(|| OpenQuestion { caller: self, id: Some(id) })
    }
}

impl Peer for Caller {
    fn caller(&self) -> Option<&Caller> {
        Some(self)
    }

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
            Self::Questions(_) | Self::Form(_) => 0,
        }
    }
}

/// Withdraws a question that is given up, so that the client closes its dialog.
struct OpenQuestion<'a> {
    caller: &'a Caller,
    id: Option<String>,
}

impl OpenQuestion<'_> {
    /// Does not withdraw it.
    fn leave(mut self) {
        self.id = None;
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            self.caller.post(Post::Message(write::cancellation(id)));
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
