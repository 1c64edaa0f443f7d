//! Closing, revoking and resetting a task.

use remit_core::{Cause, Ending};
use remit_store::{Change, Operation, OperationState as State, Record, Store};

use super::{ATTEMPTS, Held, Seen, Task, parent_of};
use crate::operation::withdraw;
use crate::{Error, now};

impl Task {
    pub async fn end(&self, store: &Store, ending: Ending, record: Record) -> Result<(), Error> {
        let action = if ending == Ending::Closed { "tasks/close" } else { "tasks/revoke" };
        let changes = [
            Change::DeleteTokens { task: self.id.clone() },
            Change::Record(Record { action: action.into(), ..record }),
        ];
        self.abandon(store, &changes, |held| {
            // Whatever a sub-agent has said may be in its parent's context by now.
            held.answer();
            held.edit().ended.get_or_insert(ending);
            Ok(())
        })
        .await?;
        if ending == Ending::Revoked {
            self.withdraw_sub_agents_approvals(store).await?;
        }
        Ok(())
    }

    /// They could not run in any case. This clears them from the inbox. It reads all that waits in the
    /// tenant, which would be too dear each time that a task is closed.
    async fn withdraw_sub_agents_approvals(&self, store: &Store) -> Result<(), remit_store::Error> {
        let tenant = [self.principal.tenant().to_owned()];
        for id in store.pending_ids(Some(&tenant), None, now()).await? {
            let Some(pending) = store.operation(&id).await? else { continue };
            let mut line = Some(pending.task.clone());
            while let Some(task) = line.as_ref().filter(|task| **task != self.id) {
                line = store.task(task).await?.as_ref().map(parent_of).transpose()?.flatten();
            }
            if line.is_some() && pending.state == State::Pending {
                let withdrawal =
                    withdraw(&pending, Cause::TaskEnded.code(), "its task's parent was revoked")?;
                // A conflict means that it has just been answered.
                let _ = store.commit(withdrawal).await;
            }
        }
        Ok(())
    }

    pub async fn reset(&self, store: &Store, record: Record) -> Result<(), Error> {
        let changes = [Change::Record(Record { action: "tasks/reset".into(), ..record.clone() })];
        self.abandon(store, &changes, |held| {
            if held.state().ended.is_some() && !self.is_lasting() {
                return Err(Error::Conflict("this task has ended; its host can open another".into()));
            }
            held.answer();
            held.edit().reset(&record.id, now());
            Ok(())
        })
        .await?;
        *self.seen.lock() = Seen::new(false);
        Ok(())
    }

    /// Makes a change after which no approval and no waiting result of the task's is any good.
    async fn abandon(
        &self,
        store: &Store,
        changes: &[Change],
        change: impl Fn(&mut Held<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut held = self.hold(store).await?;
        for _ in 0..ATTEMPTS {
            // What is running, or may have run, stays on the books.
            let is_waiting = |open: &&Operation| !matches!(open.state, State::Running | State::Unknown);
            let open = store.open_operations(&self.id).await?;
            let mut closed = changes.to_vec();
            for waiting in open.iter().filter(is_waiting) {
                closed.extend(withdraw(waiting, Cause::TaskEnded.code(), "its task was ended or reset")?);
            }
            change(&mut held)?;
            if held.commit(closed).await? {
                return Ok(());
            }
        }
        Err(remit_store::Error::Conflict.into())
    }
}
