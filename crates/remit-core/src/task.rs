//! What Remit remembers about a task.

use serde::{Deserialize, Serialize};

use crate::{Call, Millis, Surface};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskState {
    pub(crate) grants: Vec<Grant>,
}

/// Leave to call one tier 2 tool a number of times.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub tool: String,
    pub max: u32,
    pub used: u32,
}

/// The share of a grant that one call takes.
#[derive(Clone, Copy, Debug)]
pub struct Spend(usize);

impl TaskState {
    pub fn new(grants: Vec<Grant>) -> Self {
        Self { grants }
    }

    pub(crate) fn grant_for(&self, call: &Call, _now: Millis) -> Option<Spend> {
        let covers = |grant: &Grant| {
            call.tool.surface() == Surface::Tool && grant.tool == call.tool.name() && grant.used < grant.max
        };
        self.grants.iter().position(covers).map(Spend)
    }

    #[must_use]
    pub fn spent(mut self, Spend(position): Spend) -> Self {
        self.grants.get_mut(position).into_iter().for_each(|grant| grant.used += 1);
        self
    }

    /// Only for a call that is known never to have been sent.
    #[must_use]
    pub fn refunded(mut self, Spend(position): Spend) -> Self {
        self.grants.get_mut(position).into_iter().for_each(|grant| grant.used = grant.used.saturating_sub(1));
        self
    }
}
