//! What waits for a person: calls to approve, and definitions to accept. It needs only the store.

mod answers;
mod approval;
mod changes;
mod feed;
mod rulings;
mod tasks;

use std::sync::Arc;

use remit_store::{Change, Pin, Record, Store};

pub use self::answers::{MOST_IN_BATCH, Resolution, Shown, Verdict};
pub use self::approval::{Approval, Offered, origin_text, rule_text};
pub use self::changes::CHANGED;
pub use self::feed::{Cursor, Waiting};
pub use self::tasks::{Explanation, Marked};
use crate::identity::new_id;
use crate::marks::Marks;
use crate::pins::{self, Lock};
use crate::rulings::Rulings;
use crate::tasks::Tasks;
use crate::world::World;
use crate::{Approver, Config, Error, now};

#[derive(Clone)]
pub struct Review {
    pub(crate) store: Store,
    pub(crate) tasks: Arc<Tasks>,
    pub(crate) marks: Arc<Marks>,
    pub(crate) rulings: Arc<Rulings>,
    /// `None` on a bare store.
    pub(crate) world: Option<Arc<World>>,
}

/// A definition that is new, or differs from the pinned one.
pub struct PinChange {
    pub upstream: String,
    /// Such as `tool:send_email`.
    pub name: String,
    /// Names the offered definition. Accepting must quote it.
    pub version: String,
    /// A unified diff, from the pinned definition to the offered one. The upstream wrote its text.
    pub diff: String,
    pin: Pin,
}

pub(crate) fn person_record(approver: &Approver, action: &str) -> Record {
    Record {
        id: new_id(),
        at: now(),
        principal: approver.name.clone(),
        action: action.into(),
        origin: "person".into(),
        outcome: "approved".into(),
        reason: "person".into(),
        ..Record::default()
    }
}

impl Review {
    /// For a store with no gateway. [`crate::Gateway::review`] also knows the configuration.
    pub fn new(store: Store) -> Self {
        let store = store.with_own_caches();
        Self { store, tasks: Arc::default(), marks: Arc::default(), rulings: Arc::default(), world: None }
    }

    pub(crate) fn config(&self) -> Option<&Config> {
        self.world.as_ref().map(|world| &*world.config)
    }

    pub async fn pin_changes(&self) -> Result<Vec<PinChange>, Error> {
        let change = |pin: Pin| {
            let offered = pins::stored(&pin.name, pin.offered.as_deref())?;
            let before = pins::stored(&pin.name, pin.accepted.as_deref())
                .map_or_else(String::new, |old| old.json().node().pretty() + "\n");
            let after = offered.json().node().pretty() + "\n";
            let mut differ = similar::TextDiff::configure();
            let diff = differ
                .timeout(std::time::Duration::from_secs(1))
                .diff_lines(&before, &after)
                .unified_diff()
                .to_string();
            Some(PinChange {
                upstream: pin.upstream.clone(),
                name: pin.name.clone(),
                version: offered.version().to_owned(),
                diff,
                pin,
            })
        };
        Ok(self.store.pins().await?.into_iter().filter_map(change).collect())
    }

    /// Pins the definition that `change` showed, and no later one.
    pub async fn accept(&self, approver: &Approver, change: &PinChange) -> Result<(), Error> {
        rulings::may_rule(approver, None)?;
        let to = Pin { accepted: change.pin.offered.clone(), offered: None, ..change.pin.clone() };
        let record = Record {
            resource: vec![format!("{}/{}", change.upstream, remit_core::brief(&change.name))],
            tool_version: Some(change.version.clone()),
            ..person_record(approver, "pins/accept")
        };
        self.commit(
            vec![Change::SwapPin { from: Some(change.pin.clone()), to }, Change::Record(record)],
            "the definition has changed again",
        )
        .await
    }

    /// The accepted definitions, as the text of a `remit.lock`.
    pub async fn lock_file(&self) -> Result<String, Error> {
        Ok(Lock::write(&self.store.pins().await?))
    }

    async fn commit(&self, changes: Vec<Change>, if_conflict: &str) -> Result<(), Error> {
        self.store.commit(changes).await.map_err(|error| match error {
            remit_store::Error::Conflict => Error::Conflict(if_conflict.into()),
            other => other.into(),
        })
    }
}
