//! A quantity of which each party must leave some for the others.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// A party must leave free an eighth of what it holds. So one alone can have eight ninths of the whole,
/// and the last of it goes to those who hold least.
const SPARE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the caller has used its share of the limit of {most} {what}; try again shortly, or with less")]
pub struct Spent {
    pub(crate) most: usize,
    pub(crate) what: &'static str,
}

pub struct Budget {
    limit: Spent,
    used: AtomicUsize,
}

/// What one party holds of a budget.
pub struct Share {
    budget: Arc<Budget>,
    held: AtomicUsize,
}

/// Gives its amount back when it is dropped.
pub struct Hold {
    share: Arc<Share>,
    amount: usize,
}

impl Budget {
    /// `what` follows the number in a refusal.
    pub fn new(most: usize, what: &'static str) -> Arc<Self> {
        Arc::new(Self { limit: Spent { most, what }, used: AtomicUsize::new(0) })
    }

    pub fn share(self: &Arc<Self>) -> Share {
        Share { budget: Arc::clone(self), held: AtomicUsize::new(0) }
    }

    pub(crate) fn is_half_used(&self) -> bool {
        self.used.load(Relaxed) > self.limit.most / 2
    }
}

impl Share {
    pub fn hold(self: &Arc<Self>, amount: usize) -> Result<Hold, Spent> {
        self.take(amount).map(|()| Hold { share: Arc::clone(self), amount })
    }

    pub(crate) fn take(&self, amount: usize) -> Result<(), Spent> {
        self.take_leaving(amount, SPARE)
    }

    /// New work leaves twice as much, so that the work in hand has room for its replies.
    pub(crate) fn take_to_begin(&self, amount: usize) -> Result<(), Spent> {
        self.take_leaving(amount, SPARE / 2)
    }

    /// For memory that is in use already. It counts against whatever is asked for next.
    pub(crate) fn overdraw(&self, amount: usize) {
        self.budget.used.fetch_add(amount, Relaxed);
        self.held.fetch_add(amount, Relaxed);
    }

    pub(crate) fn give_back(&self, amount: usize) {
        self.budget.used.fetch_sub(amount, Relaxed);
        self.held.fetch_sub(amount, Relaxed);
    }

    fn take_leaving(&self, amount: usize, part: usize) -> Result<(), Spent> {
        let Budget { limit, used } = &*self.budget;
        // Not added first and taken back, or a refused claim could for a moment crowd out a fair one.
        let fits = |used: usize| {
            let spare = self.held.load(Relaxed).checked_add(amount)? / part;
            used.checked_add(amount).filter(|used| used.saturating_add(spare) <= limit.most)
        };
        used.fetch_update(Relaxed, Relaxed, fits).map_err(|_| *limit)?;
        self.held.fetch_add(amount, Relaxed);
        Ok(())
    }
}

impl Hold {
    pub fn grow(&mut self, more: usize) -> Result<(), Spent> {
        self.share.take(more).map(|()| self.amount += more)
    }

    /// Grows even past the limit.
    pub fn overdraw(&mut self, more: usize) {
        self.share.overdraw(more);
        self.amount += more;
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.share.give_back(self.amount);
    }
}
