//! Where each value in a call came from, for the person who is asked about it.

use remit_core::{Call, Situation, brief};

use super::Run;
use crate::operation::Source;

impl Run<'_> {
    pub(super) fn sources(&self, call: &Call, situation: &Situation<'_>) -> Vec<Source> {
        let seen = self.session.task.seen.lock();
        let source = |(argument, value, trail): (Option<String>, String, _)| Source {
            argument,
            value: brief(&value),
            origin: seen.origin(&trail).0,
            field: seen.field(&trail).map(|field| brief(&field)),
        };
        situation.trails(call).into_iter().map(source).collect()
    }
}
