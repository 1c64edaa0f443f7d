//! What Remit remembers about a task.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::flow::{Clause, Places, Typed, Vouchers};
use crate::{Grants, Labels, Member, Millis, NamedValue, Permit, Provenance, Suspicion};

/// Running intersections and hashed vouchers, and no history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskState {
    /// First, so that they can be stored without the rest.
    pub grants: Grants,
    view: View,
    /// Rises with each reset.
    epoch: u32,
    /// How many turns it has heard, by which a sub-agent knows that its parent has heard more.
    turns: u32,
    pub ended: Option<Ending>,
    /// Members of the tenant, beside those in the configuration.
    pub members: Vec<Member>,
    pub(crate) labels: Labels,
    pub(crate) typed: Typed,
    pub(crate) vouchers: Vouchers,
    pub(crate) places: Places,
    #[serde(default)]
    pub(crate) suspicion: Suspicion,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum View {
    /// The host passes or reports everything that the model reads.
    Complete,
    #[default]
    Partial,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Closed,
    Revoked,
}

impl TaskState {
    /// `decision` is the record of its opening.
    pub fn new(view: View, decision: &str, now: Millis) -> Self {
        let mut labels = Labels::default();
        if view == View::Partial {
            let source = "whatever the model read outside Remit, as the task's view is partial".to_owned();
            let from = Arc::new(Provenance::new(decision, source));
            labels.expose(&from);
            labels.restrict(Clause { audience: BTreeSet::new(), restricted: false, steered: false, from });
        }
        Self {
            view,
            epoch: 0,
            turns: 0,
            ended: None,
            grants: Grants::new(now),
            members: Vec::new(),
            labels,
            typed: Typed::default(),
            vouchers: Vouchers::default(),
            places: Places::default(),
            suspicion: Suspicion::default(),
        }
    }

    /// A sub-agent's state. It has no grants of its own, and draws on those of the task at the top.
    pub fn child(&self, view: View, decision: &str, now: Millis) -> Self {
        let own = Self::new(view, decision, now);
        let mut child = Self { view, epoch: 0, grants: own.grants, ..self.clone() };
        child.labels.join(&own.labels);
        child
    }

    pub fn view(&self) -> View {
        self.view
    }

    /// Content that was released in an earlier one is no longer covered by the labels.
    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    pub fn suspicion(&self) -> Suspicion {
        self.suspicion
    }

    /// Takes in text that the host attests a person typed.
    pub fn hear(&mut self, typed: &str) {
        self.turns += u32::from(!typed.is_empty());
        self.typed.add(typed);
        self.vouchers.name_all_in(typed);
    }

    pub fn name(&mut self, named: &NamedValue) {
        self.vouchers.name(named);
    }

    /// A person's approval names the values in the call.
    pub fn name_approved(&mut self, permit: &Permit) {
        self.vouchers.name_keys(permit.names.iter().copied());
    }

    /// Notes whom a call that is about to run may share records with. Whether that tightened the task.
    #[must_use]
    pub fn note_sharing(&mut self, permit: &Permit, now: Millis) -> bool {
        self.places.widen(&permit.widening, now)
    }

    /// Takes on what a parent or a sub-agent has read. Whether that tightened this task.
    #[must_use]
    pub fn inherit(&mut self, other: &Self) -> bool {
        if other.turns > self.turns {
            (self.turns, self.typed) = (other.turns, other.typed.clone());
            self.vouchers.join(&other.vouchers);
        }
        self.labels.join(&other.labels)
            | self.places.join(&other.places)
            | self.suspicion.raise_to(other.suspicion)
    }

    /// Takes on what a sub-agent has read, and what its results vouched for.
    #[must_use]
    pub fn hear_back(&mut self, child: &Self) -> bool {
        self.vouchers.join(&child.vouchers);
        self.inherit(child)
    }

    /// Keeps what an older copy of this state had learned and never stored, unless there has been a reset.
    #[must_use]
    pub fn keep_from(&mut self, older: &Self) -> bool {
        self.epoch == older.epoch && self.hear_back(older)
    }

    /// Drops all that quotes a request or a result, and allows nothing that was not allowed before. It begins
    /// an epoch, so that no older copy in a gateway's memory is merged back. Whether anything went.
    pub fn erase(&mut self) -> bool {
        let before = serde_json::to_string(self).ok();
        (self.typed, self.vouchers, self.members) = Default::default();
        self.labels.erase(&|_| true);
        self.places.erase();
        self.grants.erase();
        let has_changed = serde_json::to_string(self).ok() != before;
        self.epoch += 1;
        has_changed
    }

    /// For a model whose context is new.
    pub fn reset(&mut self, decision: &str, now: Millis) {
        let earlier = std::mem::replace(self, Self::new(self.view, decision, now));
        (self.epoch, self.grants, self.members) = (earlier.epoch + 1, earlier.grants, earlier.members);
        self.turns = earlier.turns;
        self.grants.restart(now);
    }
}
