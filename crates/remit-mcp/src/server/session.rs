//! What is remembered about one client: a stdio connection, or a legacy HTTP session.

use std::collections::HashMap;
use std::sync::Arc;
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

use super::table::Expires;
use super::terms::Terms;
use crate::wire::{Id, names, write};
use crate::{ListKind, LogLevel, RpcError};

const IDLE_LIMIT: Duration = Duration::from_secs(4 * 60 * 60);
const MAX_WATCHES: usize = 256;
const MAX_URI_BYTES: usize = 8192;

pub type Answer = Result<Json, RpcError>;

pub struct Session {
    state: Mutex<State>,
    feed: Mutex<Feed>,
    feed_changed: AtomicWaker,
}

struct State {
    terms: Option<Terms>,
    last_used: Instant,
    last_serial: i64,
    running: HashMap<i64, (Id, AbortHandle)>,
    asked: HashMap<i64, oneshot::Sender<Answer>>,
}

#[derive(Default)]
struct Feed {
    /// Counts the streams opened. Only the latest is live, so that no message is sent twice.
    generation: u64,
    watches: HashMap<String, BoxStream<'static, ()>>,
}

/// A running request or an open question, which leaves its session when this is dropped.
pub struct Entry {
    session: Arc<Session>,
    pub serial: i64,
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
            last_used: Instant::now(),
            last_serial: 0,
            running: HashMap::new(),
            asked: HashMap::new(),
        };
        Arc::new(Self { state: Mutex::new(state), feed: Mutex::default(), feed_changed: AtomicWaker::new() })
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
    pub fn answer(&self, id: Option<Id>, answer: Answer) -> bool {
        let asker = id.and_then(|id| self.state.lock().asked.remove(&id.serial()?));
        asker.is_some_and(|asker| asker.send(answer).is_ok())
    }

    fn entry(self: &Arc<Self>, state: &mut State) -> Entry {
        state.last_serial += 1;
        Entry { session: Arc::clone(self), serial: state.last_serial }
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
        let generation = self.end_feed();
        stream::poll_fn(move |cx| {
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

/// A session in the HTTP server's table. Its feed and questions end when it leaves; its calls run on.
pub struct Listed(pub Arc<Session>);

impl Expires for Listed {
    fn expiry(&self) -> Instant {
        let in_use = Arc::strong_count(&self.0) > 1;
        (if in_use { Instant::now() } else { self.0.state.lock().last_used }) + IDLE_LIMIT
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.0.end_feed();
        self.0.state.lock().asked.clear();
    }
}
