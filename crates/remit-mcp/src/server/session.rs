//! What is remembered about one client: a stdio connection, or a legacy HTTP session.
//!
//! Each process that serves an HTTP session has its own of these, and can make it anew from the id.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::AbortHandle;
use futures_util::stream::{self, BoxStream};
use futures_util::task::AtomicWaker;
use parking_lot::Mutex;
use remit_json::{Json, Object};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::form;
use super::table::{Expires, random_token};
use super::terms::Terms;
use crate::wire::{Id, names, write};
use crate::{ListKind, LogLevel, RpcError};

const IDLE_LIMIT: Duration = Duration::from_secs(4 * 60 * 60);
const ENDED_LIMIT: Duration = Duration::from_secs(10 * 60);
const MAX_WATCHES: usize = 256;
const MAX_URI_BYTES: usize = 8192;

pub type Answer = Result<Json, RpcError>;

pub struct Session {
    /// Begins the id of each question, so that an answer meant for another process fits none here.
    prefix: String,
    state: Mutex<State>,
    feed: Mutex<Feed>,
    feed_changed: AtomicWaker,
}

struct State {
    terms: Option<Terms>,
    began_here: bool,
    /// Whether its requests go to other processes too, as far as one can tell: part of the handshake did.
    roams: bool,
    has_ended: bool,
    last_used: Instant,
    last_serial: i64,
    running: HashMap<i64, (Id, AbortHandle)>,
    asked: HashMap<i64, oneshot::Sender<Answer>>,
}

#[derive(Default)]
struct Feed {
    /// Counts the streams opened. Only the latest is live, so that no message is sent twice.
    generation: u64,
    /// Lives as long as the latest stream.
    reader: Weak<()>,
    watches: HashMap<String, BoxStream<'static, ()>>,
}

/// A running request or an open question, which leaves its session when this is dropped.
pub struct Entry {
    session: Arc<Session>,
    serial: i64,
}

impl Entry {
    /// The id under which to ask the client.
    pub fn question_id(&self) -> String {
        format!("{}{}", self.session.prefix, self.serial)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut state = self.session.state.lock();
        state.running.remove(&self.serial);
        state.asked.remove(&self.serial);
        state.last_used = Instant::now();
    }
}

impl Session {
    pub fn new() -> Arc<Self> {
        let state = State {
            terms: None,
            began_here: false,
            roams: false,
            has_ended: false,
            last_used: Instant::now(),
            last_serial: 0,
            running: HashMap::new(),
            asked: HashMap::new(),
        };
        Arc::new(Self {
            prefix: random_token() + "-",
            state: Mutex::new(state),
            feed: Mutex::default(),
            feed_changed: AtomicWaker::new(),
        })
    }

    /// For an HTTP client's `initialize`.
    pub fn begin_handshake() -> Arc<Self> {
        let session = Self::new();
        let mut state = session.state.lock();
        (state.began_here, state.roams) = (true, true);
        drop(state);
        session
    }

    /// For a session whose handshake this process did not see, or has forgotten.
    pub fn adopt(terms: Terms) -> Arc<Self> {
        let session = Self::new();
        session.state.lock().roams = true;
        session.agree(terms);
        session
    }

    /// Notes that the client's `notifications/initialized` has come here.
    pub fn complete_handshake(&self) {
        let mut state = self.state.lock();
        state.roams &= !state.began_here;
    }

    pub fn roams(&self) -> bool {
        self.state.lock().roams
    }

    /// Ends its feed and questions. Its calls run on.
    pub fn end(&self) {
        self.end_feed();
        self.feed.lock().watches.clear();
        let mut state = self.state.lock();
        state.has_ended = true;
        state.asked.clear();
    }

    pub fn has_ended(&self) -> bool {
        self.state.lock().has_ended
    }

    /// `None` until the handshake.
    pub fn terms(&self) -> Option<Terms> {
        self.state.lock().terms.clone()
    }

    pub fn agree(&self, terms: Terms) {
        self.state.lock().terms = Some(terms);
    }

    pub fn touch(&self) {
        self.state.lock().last_used = Instant::now();
    }

    pub fn set_log_level(&self, level: LogLevel) {
        if let Some(terms) = &mut self.state.lock().terms {
            terms.log_level = Some(level);
        }
    }

    pub fn begin(self: &Arc<Self>, id: Id, abort: AbortHandle, most: usize) -> Result<Entry, RpcError> {
        let mut state = self.state.lock();
        if state.running.len() >= most {
            return Err(RpcError::invalid_request(format!(
                "the limit of {most} requests in flight is reached"
            )));
        }
        let entry = self.entry(&mut state);
        state.running.insert(entry.serial, (id, abort));
        Ok(entry)
    }

    pub fn cancel(&self, id: &Id) {
        self.state
            .lock()
            .running
            .values()
            .filter(|(running, _)| running == id)
            .for_each(|(_, call)| call.abort());
    }

    pub fn expect_answer(self: &Arc<Self>) -> (Entry, oneshot::Receiver<Answer>) {
        let (sender, receiver) = oneshot::channel();
        let mut state = self.state.lock();
        let entry = self.entry(&mut state);
        state.asked.insert(entry.serial, sender);
        (entry, receiver)
    }

    /// Tells whether a question was waiting for it.
    pub fn answer(&self, id: Option<&Id>, answer: Answer) -> bool {
        let asker =
            id.and_then(|id| self.serial_in(id)).and_then(|serial| self.state.lock().asked.remove(&serial));
        asker.is_some_and(|asker| asker.send(answer).is_ok())
    }

    /// Whether this process put the question, though it may have stopped waiting.
    pub fn has_asked(&self, id: &Id) -> bool {
        self.serial_in(id).is_some()
    }

    fn serial_in(&self, id: &Id) -> Option<i64> {
        let text = id.text()?;
        form::split(&text).map_or(&*text, |(label, _)| label).strip_prefix(&self.prefix)?.parse().ok()
    }

    fn entry(self: &Arc<Self>, state: &mut State) -> Entry {
        state.last_serial += 1;
        Entry { session: Arc::clone(self), serial: state.last_serial }
    }

    /// Updates are sent on the client's stream, so only the process that holds it can subscribe.
    pub fn check_feed_is_here(&self) -> Result<(), RpcError> {
        if self.roams() && self.feed.lock().reader.strong_count() == 0 {
            return Err(RpcError::invalid_request(
                "this replica does not hold the session's GET stream, so it cannot send updates; open the \
                 stream and try again, or use subscriptions/listen of MCP 2026-07-28",
            ));
        }
        Ok(())
    }

    pub fn watch(&self, uri: String, updates: BoxStream<'static, ()>) -> Result<(), RpcError> {
        let watches = &mut self.feed.lock().watches;
        check_watch(&uri, watches.len() - usize::from(watches.contains_key(&uri)))?;
        watches.insert(uri, updates);
        self.feed_changed.wake();
        Ok(())
    }

    pub fn unwatch(&self, uri: &str) {
        self.feed.lock().watches.remove(uri);
    }

    /// The notifications that belong to no request, until `changes` ends or another feed is opened.
    pub fn open_feed(
        self: Arc<Self>,
        mut changes: BoxStream<'static, ListKind>,
    ) -> BoxStream<'static, Vec<u8>> {
        let (generation, reader) = (self.end_feed(), Arc::new(()));
        self.feed.lock().reader = Arc::downgrade(&reader);
        stream::poll_fn(move |cx| {
            let _held = &reader;
            let mut feed = self.feed.lock();
            if feed.generation != generation {
                return Poll::Ready(None);
            }
            self.touch();
            self.feed_changed.register(cx.waker());
            match changes.poll_next_unpin(cx) {
                Poll::Ready(kind) => {
                    Poll::Ready(kind.map(|kind| write::notification(kind.notification(), &Object::new())))
                }
                Poll::Pending => feed.poll_update(cx).map(Some),
            }
        })
        .boxed()
    }

    /// Gives the generation of the next feed.
    fn end_feed(&self) -> u64 {
        let mut feed = self.feed.lock();
        feed.generation += 1;
        self.feed_changed.wake();
        feed.generation
    }
}

impl Feed {
    fn poll_update(&mut self, cx: &mut Context<'_>) -> Poll<Vec<u8>> {
        let mut updated = None;
        self.watches.retain(|uri, updates| {
            if updated.is_some() {
                return true;
            }
            let Poll::Ready(update) = updates.poll_next_unpin(cx) else { return true };
            updated = update.map(|()| uri.clone());
            update.is_some()
        });
        let message = |uri| write::notification(names::UPDATED, &Object::new().with("uri", uri));
        updated.map(message).map_or(Poll::Pending, Poll::Ready)
    }
}

/// Whether a client that watches `others` resources may watch this one too.
pub fn check_watch(uri: &str, others: usize) -> Result<(), RpcError> {
    if others >= MAX_WATCHES || uri.len() > MAX_URI_BYTES {
        let message = format!("the limit is {MAX_WATCHES} subscriptions, to URIs of {MAX_URI_BYTES} bytes");
        return Err(RpcError::invalid_params(message));
    }
    Ok(())
}

/// A session in the HTTP server's table. It ends here when it leaves.
pub struct Listed(pub Arc<Session>);

impl Expires for Listed {
    fn expiry(&self) -> Instant {
        let (state, in_use) = (self.0.state.lock(), Arc::strong_count(&self.0) > 1);
        if state.has_ended {
            return state.last_used + ENDED_LIMIT;
        }
        (if in_use { Instant::now() } else { state.last_used }) + IDLE_LIMIT
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.0.end();
    }
}
