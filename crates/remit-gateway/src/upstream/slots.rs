//! The calls that an upstream has in flight. One tenant cannot have them all.

use std::sync::Arc;

use remit_budget::{Budget, ByName, Hold, Share};
use remit_mcp::upstream::Error;
use tokio::sync::{Semaphore, SemaphorePermit};

/// Ends the text of a refusal for want of a slot.
pub(crate) const SLOTS_IN_USE: &str = "`slots` are in use";

pub(super) struct Slots {
    most: usize,
    free: Semaphore,
    /// The first half goes to whoever comes, so that a usual call is not counted by tenant.
    second_half: Arc<Budget>,
    tenants: ByName<Share>,
}

impl Slots {
    pub fn new(most: usize) -> Self {
        let second_half = Budget::new(most.div_ceil(2), "slots");
        Self { most, free: Semaphore::new(most), second_half, tenants: ByName::default() }
    }

    pub fn take(&self, tenant: &str) -> Result<(SemaphorePermit<'_>, Option<Hold>), Error> {
        let most = self.most;
        let slot = self
            .free
            .try_acquire()
            .map_err(|_| Error::NotSent(format!("all {most} of its {SLOTS_IN_USE}")))?;
        if self.free.available_permits() >= most.div_ceil(2) {
            return Ok((slot, None));
        }
        let hold = self.tenants.get_or(tenant, || self.second_half.share()).hold(1);
        let spent =
            |_| Error::NotSent(format!("as many as one tenant may have of its {most} {SLOTS_IN_USE}"));
        Ok((slot, Some(hold.map_err(spent)?)))
    }

    pub async fn until_all_are_free(&self) {
        let _ = self.free.acquire_many(u32::try_from(self.most).unwrap_or(u32::MAX)).await;
    }

    pub fn close(&self) {
        self.free.close();
    }

    pub fn is_closed(&self) -> bool {
        self.free.is_closed()
    }
}
