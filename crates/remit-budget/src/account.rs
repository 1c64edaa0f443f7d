//! What each party is using.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::pace::{Debt, Pace};
use crate::{Budget, ByName, Hold, Share, Spent};

/// This much memory costs as much time as a small call does.
const WEIGHT_OF_A_CALL: usize = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub bytes_in_flight: usize,
    pub connections: usize,
    pub tenant_rate: NonZeroU32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Party<'a> {
    Tenant(&'a str),
    /// Hosts and approvers, whom the operator chose. They act for many tenants, and are never held back.
    Staff,
    /// Everyone who has shown no credential.
    Strangers,
}

pub struct Accounts {
    bytes: Arc<Budget>,
    connections: Arc<Budget>,
    pace: Arc<Pace>,
    tenants: ByName<Account>,
    next_tenant: AtomicU64,
    staff: Arc<Account>,
    strangers: Arc<Account>,
}

pub struct Account {
    /// `None` unless it is a tenant's.
    tenant: Option<String>,
    pub(crate) bytes: Arc<Share>,
    connections: Arc<Share>,
    /// `None` for staff.
    debt: Option<(Arc<Pace>, Debt)>,
}

impl Accounts {
    pub fn new(limits: Limits) -> Self {
        let bytes = Budget::new(limits.bytes_in_flight, "bytes in flight (`bytes_in_flight`)");
        let connections = Budget::new(limits.connections, "connections");
        let pace = Arc::new(Pace::new(limits.tenant_rate));
        let nameless = |debt| Arc::new(Account::new(None, &bytes, &connections, debt));
        let (staff, strangers) = (nameless(None), nameless(Some((Arc::clone(&pace), Debt::new(None)))));
        let (tenants, next_tenant) = Default::default();
        Self { bytes, connections, pace, tenants, next_tenant, staff, strangers }
    }

    pub fn of(&self, party: Party<'_>) -> Arc<Account> {
        match party {
            Party::Staff => Arc::clone(&self.staff),
            Party::Strangers => Arc::clone(&self.strangers),
            Party::Tenant(name) => self.tenants.get_or(name, || {
                let debt = Debt::new(Some(self.next_tenant.fetch_add(1, Ordering::Relaxed)));
                let debt = Some((Arc::clone(&self.pace), debt));
                Account::new(Some(name.to_owned()), &self.bytes, &self.connections, debt)
            }),
        }
    }

    /// Whether memory is short enough that buffers should not be kept for later.
    pub fn is_short(&self) -> bool {
        self.bytes.is_half_used()
    }
}

impl Account {
    fn new(
        tenant: Option<String>,
        bytes: &Arc<Budget>,
        connections: &Arc<Budget>,
        debt: Option<(Arc<Pace>, Debt)>,
    ) -> Self {
        Self { tenant, bytes: bytes.share().into(), connections: connections.share().into(), debt }
    }

    pub fn party(&self) -> Party<'_> {
        match (&self.tenant, &self.debt) {
            (Some(name), _) => Party::Tenant(name),
            (None, None) => Party::Staff,
            (None, Some(_)) => Party::Strangers,
        }
    }

    pub fn hold_bytes(&self, bytes: usize) -> Result<Hold, Spent> {
        self.bytes.hold(bytes)
    }

    pub fn hold_connection(&self) -> Result<Hold, Spent> {
        self.connections.hold(1)
    }

    /// Returns at once, unless this party is past `tenant_rate` while a tenant that is within it is active.
    pub async fn turn(&self) -> Result<(), Spent> {
        match &self.debt {
            Some((pace, debt)) => pace.turn(debt).await,
            None => Ok(()),
        }
    }

    pub(crate) fn has_company(&self) -> bool {
        self.debt.as_ref().is_some_and(|(pace, debt)| pace.has_others(debt, pace.now()))
    }

    /// Counts the work on `more` memory towards the rate. With what came `before` it, a message counts
    /// alike however it is cut up.
    pub fn spend(&self, before: usize, more: usize) {
        let calls = (before % WEIGHT_OF_A_CALL).saturating_add(more) / WEIGHT_OF_A_CALL;
        self.debt.iter().for_each(|(pace, debt)| pace.spend(debt, calls));
    }
}
