//! What is left of an operation: enough to know a repeat of it, and nothing to run it with.

use remit_core::{Concern, Millis, Versions};
use remit_store::{Change, Error, Extent, Operation, OperationState as State};
use serde_json::json;

use crate::operation::{Answer, Intent, note};
use crate::tasks::from_text;

pub(super) struct Erasure<'a> {
    /// The id of its record.
    pub id: &'a str,
    /// The user whose name goes too.
    pub user: Option<&'a str>,
    pub has_task_ended: bool,
    pub now: Millis,
}

/// Whether no repeat can join it any more, unless by a host's id.
pub(super) fn is_over(operation: &Operation, now: Millis) -> bool {
    match operation.state {
        State::Closed => true,
        State::Finished | State::Declined => operation.expires_at <= now,
        State::Pending | State::Approved | State::Running | State::Unknown => false,
    }
}

pub(super) fn is_waiting(operation: &Operation) -> bool {
    matches!(operation.state, State::Pending | State::Approved)
}

impl Erasure<'_> {
    pub fn extent(&self) -> Extent {
        if self.user.is_some() { Extent::Name } else { Extent::Content }
    }

    /// None if there is nothing to erase. A call that waits is withdrawn.
    pub fn of(&self, operation: &Operation) -> Result<Vec<Change>, Error> {
        let intent = Intent::of(operation)?;
        if intent.record.erased.is_some() && !intent.record.has(self.extent()) {
            return Ok(Vec::new());
        }
        let mut erased = Operation { call: self.call(&intent), ..operation.clone() };
        let mut changes = Vec::new();
        if is_waiting(operation) {
            (erased.state, erased.note) = (State::Closed, Some(format!("{}: {WITHDRAWN}", note::WITHDRAWN)));
            let record = intent.sequel("denied", WITHDRAWN, "");
            changes.push(Change::Record(record.without(self.extent(), self.id)));
        }
        // While the same call must still be held back, its digest is the only way to know it.
        if self.has_task_ended || is_over(&erased, self.now) {
            erased.digest.clear();
        }
        if let Some(user) = self.user {
            let answer = operation.answer.as_deref().map(from_text::<Answer>).transpose()?;
            erased.answer.take_if(|_| answer.is_some_and(|answer| answer.person.user == user));
            if erased
                .note
                .as_ref()
                .is_some_and(|said| said.ends_with(user) && said.starts_with(note::DENIED_BY))
            {
                erased.note = Some(format!("{}its user", note::DENIED_BY));
            }
        }
        changes.push(operation.erase(&erased));
        Ok(changes)
    }

    /// It lists what stays, so that a field which an intent gains later goes unless someone thinks of it.
    fn call(&self, intent: &Intent) -> String {
        let record = intent.record.without(self.extent(), self.id);
        let concerns =
            intent.concerns.iter().map(|concern| Concern::new(&concern.code, "its details were erased"));
        let call = json!({
            "surface": intent.surface,
            "name": record.action,
            "proposed": "{}",
            "arguments": "{}",
            "upstream": intent.upstream,
            "tier": intent.tier,
            "concerns": Vec::from_iter(concerns),
            "record": record,
            "versions": Versions::erased(),
            "host": intent.host,
            "is_host_run": intent.is_host_run,
        });
        call.to_string()
    }
}

const WITHDRAWN: &str = "forgotten";
