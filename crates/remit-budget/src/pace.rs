//! Holding a flood to a set rate, but only while someone modest needs the room.
//!
//! It is done before the request is read, so that it also spares the upstreams and the audit queue.

use std::num::NonZeroU32;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use crate::Spent;

type Nanos = u64;

const SECOND: Nanos = 1_000_000_000;
/// How far ahead of the rate a party may get.
const BURST: Nanos = SECOND / 10;
/// Well under the burst, so that a flood which is being held never counts as modest.
const MODEST: Nanos = BURST / 2;
/// So that one huge message does not shut its tenant out for long.
const MOST_OWED: Nanos = 2 * SECOND;
/// How long a tenant counts as active after a request.
const ACTIVE: Nanos = 2 * SECOND;
const LONGEST_WAIT: Duration = Duration::from_secs(10);

pub(crate) struct Pace {
    per_second: NonZeroU32,
    started: Instant,
    /// The latest modest tenant, until when it is active, and until when the one before it is. They are
    /// not changed as one, and a race only starts or ends the pacing one request early.
    latest: AtomicU64,
    latest_until: AtomicU64,
    earlier_until: AtomicU64,
}

/// One party's use of the rate.
pub(crate) struct Debt {
    /// Only a tenant has one, and only for a tenant's sake are others held.
    tenant: Option<u64>,
    /// When what it has used will be paid for.
    due: AtomicU64,
    queue: Mutex<()>,
}

impl Debt {
    pub fn new(tenant: Option<u64>) -> Self {
        Self { tenant, due: AtomicU64::new(0), queue: Mutex::new(()) }
    }

    fn owed(&self, now: Nanos) -> Nanos {
        self.due.load(Relaxed).saturating_sub(now)
    }
}

impl Pace {
    pub fn new(per_second: NonZeroU32) -> Self {
        let [latest, latest_until, earlier_until] = Default::default();
        Self { per_second, started: Instant::now(), latest, latest_until, earlier_until }
    }

    pub async fn turn(&self, debt: &Debt) -> Result<(), Spent> {
        let now = self.now();
        if debt.owed(now) <= MODEST {
            debt.tenant.into_iter().for_each(|tenant| self.note_active(tenant, now));
        } else if self.has_others(debt, now) {
            let limit =
                Spent { most: self.per_second.get() as usize, what: "calls a second (`tenant_rate`)" };
            return Box::pin(timeout(LONGEST_WAIT, self.wait(debt))).await.map_err(|_| limit);
        } else {
            // What it used while it was alone harmed nobody. Once it slows down, the rest is soon paid.
            self.add(debt, 1, now);
            debt.due.fetch_min(now + BURST, Relaxed);
            return Ok(());
        }
        self.add(debt, 1, now);
        Ok(())
    }

    pub fn spend(&self, debt: &Debt, calls: usize) {
        if calls > 0 {
            self.add(debt, calls as u64, self.now());
        }
    }

    /// One at a time, since what a call costs is known only as it runs.
    async fn wait(&self, debt: &Debt) {
        let _first = debt.queue.lock().await;
        loop {
            let now = self.now();
            match debt.owed(now).saturating_sub(BURST) {
                ahead if ahead > 0 && self.has_others(debt, now) => {
                    sleep(Duration::from_nanos(ahead.min(BURST))).await;
                }
                _ => return self.add(debt, 1, now),
            }
        }
    }

    fn add(&self, debt: &Debt, calls: u64, now: Nanos) {
        let cost = calls.saturating_mul(SECOND) / u64::from(self.per_second.get());
        let later = |due: Nanos| Some(due.max(now).saturating_add(cost).min(now + MOST_OWED));
        _ = debt.due.fetch_update(Relaxed, Relaxed, later);
    }

    fn note_active(&self, tenant: u64, now: Nanos) {
        let until = self.latest_until.swap(now + ACTIVE, Relaxed);
        if self.latest.swap(tenant, Relaxed) != tenant {
            self.earlier_until.store(until, Relaxed);
        }
    }

    pub fn has_others(&self, debt: &Debt, now: Nanos) -> bool {
        let is_latest = debt.tenant == Some(self.latest.load(Relaxed));
        now < if is_latest { &self.earlier_until } else { &self.latest_until }.load(Relaxed)
    }

    pub fn now(&self) -> Nanos {
        self.started.elapsed().as_nanos() as Nanos
    }
}
