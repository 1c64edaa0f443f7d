//! What injection detectors made of a task's content. It is advice: only a `forbid` can act on it.

use serde::{Deserialize, Serialize};

/// From 0 to 100. A task keeps the highest that it has met.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Suspicion(u8);

impl Suspicion {
    /// Also that of content which a detector should have scored and did not.
    pub const HIGHEST: Self = Self(100);

    /// `None` unless it is between 0 and 1.
    pub fn of_probability(probability: f64) -> Option<Self> {
        (0.0..=1.0).contains(&probability).then(|| Self((probability * 100.0).round() as u8))
    }

    pub fn percent(self) -> u8 {
        self.0
    }

    /// Whether that raised it.
    pub(crate) fn raise_to(&mut self, other: Self) -> bool {
        let rises = other > *self;
        *self = other.max(*self);
        rises
    }
}
