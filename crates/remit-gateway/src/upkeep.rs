//! Work that no caller waits for: outcomes that the store must still learn, and tidying.

use std::sync::{Arc, Weak};
use std::time::Duration;

use remit_store::{Change, Error, Operation, OperationState as State};

use crate::operation::{Intent, close, expire, note};
use crate::{Shared, now};

impl Shared {
    /// Commits what has already happened. If the store is down, it goes on trying after this returns.
    pub async fn persist(self: &Arc<Self>, changes: Vec<Change>) {
        if !is_final(&self.store.commit(changes.clone()).await) {
            self.persist_later(changes, || {});
        }
    }

    /// Each change must be conditional, or be accompanied by one, since a try that seemed to fail may have worked.
    pub fn persist_later(self: &Arc<Self>, changes: Vec<Change>, then: impl FnOnce() + Send + 'static) {
        const PAUSE: Duration = Duration::from_millis(100);
        let (shared, Ok(runtime)) = (Arc::clone(self), tokio::runtime::Handle::try_current()) else { return };
        let persisting = async move {
            while !is_final(&shared.store.commit(changes.clone()).await) {
                if tokio::time::timeout(PAUSE, shared.stopped.cancelled()).await.is_ok() {
                    return tracing::error!("stopping with the end of an operation unrecorded");
                }
            }
            then();
        };
        self.work.spawn_on(persisting, &runtime);
    }

    /// Reads an operation's outline until it is as wanted. Another replica may be the one to change it.
    pub async fn watch(&self, id: &str, is_wanted: impl Fn(&Operation) -> bool) -> Result<(), Error> {
        const LONGEST_PAUSE: Duration = Duration::from_millis(200);
        let mut pause = Duration::from_millis(2);
        while self.store.operation_outline(id).await?.is_some_and(|operation| !is_wanted(&operation)) {
            if tokio::time::timeout(pause, self.stopped.cancelled()).await.is_ok() {
                return Err(Error::Unavailable("Remit is stopping".into()));
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        Ok(())
    }

    async fn close_lapsed(&self) -> Result<(), Error> {
        const AT_ONCE: u32 = 1000;
        let mut endings = Vec::new();
        for state in [State::Pending, State::Approved] {
            let oldest = self.store.operations_in(state, None, 0, AT_ONCE).await?;
            for lapsed in oldest.iter().filter(|waiting| waiting.expires_at <= now()) {
                endings.push(expire(lapsed)?);
            }
        }
        // Nobody need look into a read that was cut off.
        for unknown in self.store.unknown_operations(None, now(), AT_ONCE).await? {
            if Intent::of(&unknown)?.tier == 0 {
                endings.push(vec![close(&unknown, Some(note::NOT_RUN.into()))]);
            }
        }
        futures_util::future::join_all(endings.into_iter().map(|ending| self.store.commit(ending))).await;
        Ok(())
    }
}

fn is_final(committed: &Result<(), Error>) -> bool {
    matches!(committed, Ok(()) | Err(Error::Conflict))
}

/// Lets go of what is idle, and closes what has lapsed. A round that fails is made up by the next.
pub(crate) async fn sweep(shared: Weak<Shared>) {
    tokio::spawn(crate::webhooks::serve(Weak::clone(&shared)));
    crate::forgetting::serve(&shared);
    loop {
        tokio::time::sleep(Duration::from_secs(60)).await;
        let Some(shared) = shared.upgrade().filter(|shared| !shared.stopped.is_cancelled()) else { return };
        let now = now();
        shared.tasks.evict_idle(&shared.store, now).await;
        shared.marks.evict_idle();
        shared.allowances.lock().retain(|_, allowance| !allowance.is_whole(now));
        let _ = shared.close_lapsed().await;
        let _ = shared.store.sweep(now).await;
    }
}
