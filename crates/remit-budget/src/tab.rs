//! The memory that one request answers for.
//!
//! The tab goes with the request's future, as a span does, so that each reader of bytes need not be handed it.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::{Account, Spent, aside};

/// What every request pays, for its own state and its small messages.
const OPENING: usize = 16 << 10;
/// A charge up to this is within what was paid on opening.
const PREPAID: usize = 4 << 10;
/// A message may exist at once as it was read, parsed, written for scrubbing, masked, parsed again and sent.
const COPIES: usize = 6;
/// A JSON value or key, in the index of each copy and in the tree that a schema is checked against.
const NODE: usize = 96;
/// From a message of about 170 KB.
const HEAVY: usize = 1 << 20;

tokio::task_local! {
    static CURRENT: Option<Tab>;
}

/// It only grows, and is paid back when the last clone is dropped.
#[derive(Clone)]
pub struct Tab(Arc<Owed>);

struct Owed {
    account: Arc<Account>,
    weight: AtomicUsize,
    /// Trees are built one at a time, so only the largest is paid for.
    for_nodes: AtomicUsize,
    /// So are stored operations read.
    for_stored: AtomicUsize,
}

impl Tab {
    pub fn open(account: Arc<Account>) -> Result<Self, Spent> {
        account.bytes.take_to_begin(OPENING)?;
        Ok(Self::owing(account, OPENING))
    }

    /// For a door that bounds its requests in flight by other means.
    pub fn empty(account: Arc<Account>) -> Self {
        Self::owing(account, 0)
    }

    pub fn current() -> Option<Self> {
        CURRENT.try_with(Clone::clone).ok().flatten()
    }

    /// Puts what `work` reads on this tab.
    pub fn scope<F: Future>(tab: impl Into<Option<Self>>, work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(tab.into(), Considerate { work })
    }

    /// Makes sure that a reply of this size is paid for, whatever it was made from.
    pub fn cover(&self, bytes: usize) -> Result<(), Spent> {
        match bytes.saturating_sub(self.0.weight.load(Relaxed)) {
            0 => Ok(()),
            short => self.charge(short),
        }
    }

    fn owing(account: Arc<Account>, weight: usize) -> Self {
        Self(Arc::new(Owed { account, weight: weight.into(), for_nodes: 0.into(), for_stored: 0.into() }))
    }

    fn charge(&self, weight: usize) -> Result<(), Spent> {
        self.0.account.bytes.take(weight)?;
        let before = self.0.weight.fetch_add(weight, Relaxed);
        self.0.account.spend(before, weight);
        Ok(())
    }

    /// Pays for what `weight` has over the `largest` of its kind so far.
    fn raise(&self, largest: &AtomicUsize, weight: usize) -> Result<(), Spent> {
        let paid = largest.load(Relaxed);
        if weight > paid.max(PREPAID) {
            self.charge(weight - paid)?;
            largest.fetch_max(weight, Relaxed);
        }
        Ok(())
    }
}

impl Drop for Owed {
    fn drop(&mut self) {
        self.account.bytes.give_back(*self.weight.get_mut());
    }
}

pin_project! {
    /// Steps aside while its tab is heavy and another tenant is active.
    struct Considerate<F> {
        #[pin]
        work: F,
    }
}

impl<F: Future> Future for Considerate<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let mut work = self.project().work;
        let is_in_the_way = |Tab(owed): &Tab| owed.weight.load(Relaxed) > HEAVY && owed.account.has_company();
        if CURRENT.try_with(|tab| tab.as_ref().is_some_and(is_in_the_way)).unwrap_or(false) {
            aside::run(&mut || work.as_mut().poll(cx))
        } else {
            work.poll(cx)
        }
    }
}

/// Keeps the current tab with work that is spawned, and may outlast its request.
pub fn carry<F: Future>(work: F) -> impl Future<Output = F::Output> {
    Tab::scope(Tab::current(), work)
}

/// Gives one of a series of jobs a tab of its own, on the same account. On one tab they would add up.
pub fn apart<F: Future>(work: F) -> impl Future<Output = F::Output> {
    Tab::scope(Tab::current().map(|tab| Tab::empty(Arc::clone(&tab.0.account))), work)
}

/// Pays for a message that has just been parsed into this many nodes.
pub fn charge_nodes(nodes: usize) -> Result<(), Spent> {
    if nodes.saturating_mul(NODE) <= PREPAID { Ok(()) } else { Meter::new().nodes(nodes) }
}

/// Pays for a stored call and its result before they are read. A stored call holds its arguments twice.
pub fn charge_stored(call_bytes: usize, result_bytes: usize) -> Result<(), Spent> {
    let weight = (call_bytes / 2).saturating_add(result_bytes).saturating_mul(COPIES);
    Tab::current().map_or(Ok(()), |tab| tab.raise(&tab.0.for_stored, weight))
}

/// Pays for one message as it grows, or for the largest of several that follow each other.
pub struct Meter {
    tab: Option<Tab>,
    copies: usize,
    paid: usize,
}

impl Meter {
    /// Counts nothing.
    pub const OFF: Self = Self { tab: None, copies: 0, paid: 0 };

    /// On the current tab, for a message that goes through the pipeline.
    #[expect(clippy::new_without_default, reason = "it takes up the current tab, which a default would hide")]
    pub fn new() -> Self {
        Self::with_copies(COPIES)
    }

    pub fn with_copies(copies: usize) -> Self {
        Self { tab: Tab::current(), copies, paid: PREPAID }
    }

    pub fn reach(&mut self, bytes: usize) -> Result<(), Spent> {
        let weight = bytes.saturating_mul(self.copies);
        if let Some(tab) = self.tab.as_ref().filter(|_| weight > self.paid) {
            tab.charge(weight - self.paid)?;
            self.paid = weight;
        }
        Ok(())
    }

    pub fn nodes(&self, nodes: usize) -> Result<(), Spent> {
        self.tab.as_ref().map_or(Ok(()), |tab| tab.raise(&tab.0.for_nodes, nodes.saturating_mul(NODE)))
    }
}
