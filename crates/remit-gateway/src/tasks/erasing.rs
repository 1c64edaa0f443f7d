//! Erasing what a task holds.

use remit_core::Ending;
use remit_store::{Change, Error, Store};

use super::{ATTEMPTS, Identity, Seen, Task, Tasks, from_text, to_text};

/// What becomes of a task whose state is erased.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    GoesOn,
    /// It loses its attributes and its project too.
    Ends,
    /// The same, and its user's name.
    EndsNameless,
}

impl Tasks {
    pub async fn erase(&self, store: &Store, task: &Task, fate: Fate) -> Result<(), Error> {
        let Some(mut stored) = store.task(&task.id).await? else { return Ok(()) };
        let mut changes = Vec::new();
        if fate != Fate::GoesOn {
            let Identity { host, parent, .. } = from_text(&stored.identity)?;
            stored.identity =
                to_text(&Identity { host, parent, project: None, attributes: Default::default() })?;
            if fate == Fate::EndsNameless {
                stored.user.clear();
            }
            changes = vec![stored.erase(), Change::DeleteTokens { task: task.id.clone() }];
        }
        let mut held = task.hold(store).await?;
        for _ in 0..ATTEMPTS {
            let put_aside = crate::hooks::erase_put_aside(store, task).await?;
            held.edit().erase();
            if fate != Fate::GoesOn && held.state().ended.is_none() {
                // Whatever a sub-agent has said may be in its parent's context by now.
                held.answer();
                held.edit().ended = Some(Ending::Closed);
            }
            if held.commit(changes.iter().cloned().chain(put_aside).collect()).await? {
                *task.seen.lock() = Seen::new(true);
                if fate != Fate::GoesOn {
                    self.by_id.write().remove(&task.id);
                }
                return Ok(());
            }
        }
        Err(Error::Conflict)
    }
}

/// The parent that a stored identity names.
pub(crate) fn parent_in(identity: &str) -> Result<Option<String>, Error> {
    Ok(from_text::<Identity>(identity)?.parent)
}
