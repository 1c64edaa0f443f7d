//! Routing what arrives on a stream that many calls share: a child's stdout, or a legacy GET stream.
//!
//! A response or progress note names its request. A log message or a question does not, so it is
//! relayed only while every call in flight has one owner.

use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::sync::{Arc, Weak};
use std::task::{Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;
use remit_budget::{Meter, Spent};
use remit_json::{Json, Node};
use tokio::sync::OwnedMutexGuard;

use super::Error;
use super::link::unreadable;
use crate::wire::names::{self, meta};
use crate::wire::{Id, Message};

/// A call that falls this far behind loses notifications, so that it never holds up the others.
const MAX_INBOX_BYTES: usize = 1 << 20;

/// How long a cancelled call still counts as in flight. The upstream need not confirm that it has
/// stopped, and its last words must not reach the next owner.
const LINGER: Duration = Duration::from_secs(2);

/// Whose data a request carries.
#[derive(Clone, Copy)]
pub enum Party<'a> {
    /// Nobody's: a handshake or a list.
    Nobody,
    /// That of several owners: a subscription.
    Several,
    Owner(&'a str),
}

#[derive(Default)]
pub struct Switchboard {
    lines: Mutex<Lines>,
    /// Held by whoever is next in the queue for a turn, and names the turn before.
    queue: tokio::sync::Mutex<Weak<Turn>>,
    floor: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Default)]
struct Lines {
    by_serial: BTreeMap<i64, Slot>,
    closed: bool,
}

struct Slot {
    holder: Holder,
    inbox: VecDeque<(Message, usize)>,
    inbox_bytes: usize,
    /// On the call's tab. The stream is read on nobody's.
    meter: Meter,
    /// Kept apart from the inbox, so that it is never lost.
    last: Option<Result<Message, Error>>,
    reader: Option<Waker>,
    abandoned: bool,
    _turn: Option<Arc<Turn>>,
}

#[derive(PartialEq)]
enum Holder {
    Nobody,
    Several,
    Owner(String),
}

/// One owner's sole use of the upstream, shared by all of that owner's calls.
pub struct Turn {
    owner: String,
    _floor: OwnedMutexGuard<()>,
}

impl Switchboard {
    /// First come, first served: an owner joins its own turn only if no other is waiting.
    pub async fn take_turn(&self, owner: &str) -> Arc<Turn> {
        let mut latest = self.queue.lock().await;
        if let Some(turn) = latest.upgrade().filter(|turn| turn.owner == owner) {
            return turn;
        }
        let turn =
            Arc::new(Turn { owner: owner.to_owned(), _floor: Arc::clone(&self.floor).lock_owned().await });
        *latest = Arc::downgrade(&turn);
        turn
    }

    /// `None` once the stream has ended for good.
    pub fn connect(self: &Arc<Self>, serial: i64, party: Party<'_>, turn: Option<Arc<Turn>>) -> Option<Line> {
        let holder = match party {
            Party::Nobody => Holder::Nobody,
            Party::Several => Holder::Several,
            Party::Owner(owner) => Holder::Owner(owner.to_owned()),
        };
        let mut lines = self.lines.lock();
        if lines.closed {
            return None;
        }
        let inbox = VecDeque::new();
        let slot = Slot {
            holder,
            inbox,
            inbox_bytes: 0,
            meter: Meter::new(),
            last: None,
            reader: None,
            abandoned: false,
            _turn: turn,
        };
        lines.by_serial.insert(serial, slot);
        Some(Line { board: Arc::clone(self), serial, answered: false })
    }

    /// Gives back a message that no call can take. `size` is its length on the wire.
    pub fn route(&self, message: Message, size: usize) -> Option<Message> {
        let mut lines = self.lines.lock();
        let slot = match &message {
            Message::Response { id, outcome } => {
                let serial = id.as_ref().and_then(Id::serial)?;
                let paid =
                    lines.by_serial.get_mut(&serial)?.pay(size, outcome.as_ref().map_or(0, Json::nodes));
                lines.end(serial, paid.map(|()| message).map_err(unreadable));
                return None;
            }
            Message::Request { .. } => lines.of_sole_owner(),
            Message::Notification { method, params } => match method.as_str() {
                names::LOG => lines.of_sole_owner(),
                names::PROGRESS => lines.named_by(params.get(meta::PROGRESS_TOKEN)),
                names::ACKNOWLEDGED => {
                    lines.named_by(params.get("_meta").and_then(|meta| meta.get(meta::SUBSCRIPTION)))
                }
                names::CANCELLED => {
                    lines.tell_all(params, size);
                    return None;
                }
                _ => None,
            },
        };
        match slot {
            Some(slot) => slot.push(message, size),
            None => Some(message),
        }
    }

    /// Fails one call, or all of them if it is not known which is concerned.
    pub fn fail(&self, serial: Option<i64>, error: &Error) {
        let mut lines = self.lines.lock();
        let concerned =
            serial.map_or_else(|| lines.by_serial.keys().copied().collect(), |serial| vec![serial]);
        concerned.into_iter().for_each(|serial| lines.end(serial, Err(error.clone())));
    }

    pub fn close(&self, error: &Error) {
        self.lines.lock().closed = true;
        self.fail(None, error);
    }
}

impl Lines {
    fn end(&mut self, serial: i64, last: Result<Message, Error>) {
        let Some(slot) = self.by_serial.get_mut(&serial) else { return };
        if slot.abandoned {
            // Only the upstream's own answer shows that it has stopped.
            if last.is_ok() {
                self.by_serial.remove(&serial);
            }
        } else if slot.last.is_none() {
            slot.last = Some(last);
            slot.wake();
        }
    }

    fn named_by(&mut self, serial: Option<Node<'_>>) -> Option<&mut Slot> {
        self.by_serial.get_mut(&serial?.as_i64()?)
    }

    /// The newest call, if all in flight have the same owner.
    fn of_sole_owner(&mut self) -> Option<&mut Slot> {
        let mut holders =
            self.by_serial.values().map(|slot| &slot.holder).filter(|holder| **holder != Holder::Nobody);
        let first = holders.next()?;
        if *first == Holder::Several || holders.any(|holder| holder != first) {
            return None;
        }
        self.by_serial
            .values_mut()
            .rfind(|slot| slot.holder != Holder::Nobody && !slot.abandoned && slot.last.is_none())
    }

    /// Each call knows whether a cancellation concerns it, and relays nothing of it.
    fn tell_all(&mut self, params: &Json, size: usize) {
        for slot in self.by_serial.values_mut() {
            slot.push(
                Message::Notification { method: names::CANCELLED.into(), params: params.clone() },
                size,
            );
        }
    }
}

impl Slot {
    fn pay(&mut self, size: usize, nodes: usize) -> Result<(), Spent> {
        self.meter.reach(self.inbox_bytes + size).and_then(|()| self.meter.nodes(nodes))
    }

    fn push(&mut self, message: Message, size: usize) -> Option<Message> {
        if self.abandoned || self.inbox_bytes >= MAX_INBOX_BYTES || self.pay(size, 0).is_err() {
            return Some(message);
        }
        self.inbox_bytes += size;
        self.inbox.push_back((message, size));
        self.wake();
        None
    }

    fn wake(&mut self) {
        if let Some(reader) = self.reader.take() {
            reader.wake();
        }
    }
}

/// One request's place on the switchboard.
pub struct Line {
    board: Arc<Switchboard>,
    serial: i64,
    /// Whether the upstream is known to be done with the request.
    pub answered: bool,
}

impl Line {
    /// Cancel safe.
    pub async fn next(&mut self) -> Result<Message, Error> {
        poll_fn(|cx| {
            let mut lines = self.board.lines.lock();
            let Some(slot) = lines.by_serial.get_mut(&self.serial) else { return Poll::Pending };
            if let Some((message, size)) = slot.inbox.pop_front() {
                slot.inbox_bytes -= size;
                return Poll::Ready(Ok(message));
            }
            slot.reader = Some(cx.waker().clone());
            slot.last.take().map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        let (serial, mut lines) = (self.serial, self.board.lines.lock());
        let may_still_run = !self.answered && !lines.closed;
        if let Some(slot) =
            lines.by_serial.get_mut(&serial).filter(|slot| may_still_run && slot.holder != Holder::Nobody)
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            slot.abandoned = true;
            slot.inbox.clear();
            (slot.last, slot.meter) = (None, Meter::OFF);
            drop(lines);
            let board = Arc::clone(&self.board);
            runtime.spawn(async move {
                tokio::time::sleep(LINGER).await;
                board.lines.lock().by_serial.remove(&serial);
            });
        } else {
            lines.by_serial.remove(&serial);
        }
    }
}
