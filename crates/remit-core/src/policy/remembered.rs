//! What the standing rules have said about one principal. They would say it again.

use std::sync::{Mutex, PoisonError};

use cedar_policy::EntityUid;

use super::Verdict;
use crate::Tier;

/// More than most tasks use, and few enough to search in a row.
const MOST_KEPT: usize = 32;

/// All that a standing rule can see, beside the principal.
#[derive(PartialEq)]
pub(super) struct Question {
    pub tier: Tier,
    /// `None` for the rules that are the same for every action.
    pub action: Option<EntityUid>,
    pub upstream: EntityUid,
}

#[derive(Default)]
pub(super) struct Remembered(Mutex<Vec<(Question, Verdict)>>);

impl Remembered {
    pub fn or_ask<E>(
        &self,
        question: Question,
        ask: impl FnOnce() -> Result<Verdict, E>,
    ) -> Result<Verdict, E> {
        let mut answered = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, verdict)) = answered.iter().find(|(asked, _)| *asked == question) {
            return Ok(verdict.clone());
        }
        let verdict = ask()?;
        if answered.len() == MOST_KEPT {
            // The general rules are the most, and so the dearest to ask again.
            let oldest = answered.iter().position(|(asked, _)| asked.action.is_some());
            answered.remove(oldest.unwrap_or(0));
        }
        answered.push((question, verdict.clone()));
        Ok(verdict)
    }
}
