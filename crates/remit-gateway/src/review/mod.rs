//! What waits for a person: calls to approve, and definitions to accept. It needs only the store.

mod changes;
mod tasks;

use std::sync::Arc;

use remit_core::{Millis, digest};
use remit_json::{Draft, Json, Limits, Object};
use remit_store::{Change, Move, Operation, OperationState as State, Pin, Record, Store};
use serde::Deserialize;

pub use self::changes::CHANGED;
pub use self::tasks::Marked;
use crate::identity::new_id;
use crate::marks::Marks;
use crate::pins::{self, Lock};
use crate::pipeline::Intent;
use crate::tasks::{Tasks, from_text};
use crate::{Approver, Error, format_time, now};

pub struct Review {
    pub(crate) store: Store,
    pub(crate) tasks: Arc<Tasks>,
    pub(crate) marks: Arc<Marks>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approve,
    Deny,
}

/// One exact call that a person was asked about.
pub struct Approval {
    pub id: String,
    pub task: String,
    /// Covers everything that is shown. A verdict must quote it.
    pub digest: String,
    state: State,
    note: Option<String>,
    expires_at: Millis,
    pub(crate) intent: Intent,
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

impl Approval {
    fn new(operation: Operation) -> Result<Self, Error> {
        Ok(Self {
            digest: digest(&[
                operation.id.as_bytes(),
                operation.digest.as_bytes(),
                operation.call.as_bytes(),
            ]),
            intent: from_text(&operation.call)?,
            id: operation.id,
            task: operation.task,
            state: operation.state,
            note: operation.note,
            expires_at: operation.expires_at,
        })
    }

    /// `pending`, `approved`, `denied`, `running`, `done`, `unknown`, `expired` or `refused`.
    pub fn status(&self) -> &'static str {
        let noted = |start: &str| self.note.as_ref().is_some_and(|note| note.starts_with(start));
        match self.state {
            State::Pending | State::Approved if self.expires_at <= now() => "expired",
            State::Running if self.expires_at <= now() => "unknown",
            State::Pending => "pending",
            State::Approved => "approved",
            State::Declined => "denied",
            State::Running => "running",
            State::Unknown => "unknown",
            State::Finished => "done",
            State::Closed if noted(crate::pipeline::RAN) => "done",
            State::Closed if noted(crate::pipeline::VOIDED) => "refused",
            State::Closed if noted(DENIED_BY) => "denied",
            State::Closed => "expired",
        }
    }

    /// The whole call, as the HTTP API gives it. Arguments keep their digits.
    pub fn to_object(&self) -> Object {
        let arguments =
            Json::parse(self.intent.arguments.as_str(), Limits::OWN).map_or(Draft::Null, Draft::from);
        self.summary().with("arguments", arguments).with("digest", self.digest.clone())
    }

    /// For a list. It has no digest, so nobody can approve what they have not fetched whole.
    pub fn summary(&self) -> Object {
        let Intent { record, concerns, .. } = &self.intent;
        let concern = |concern: &remit_core::Concern| {
            Object::new().with("code", concern.code.clone()).with("detail", concern.explanation.clone())
        };
        Object::new()
            .with("id", self.id.clone())
            .with("status", self.status())
            .with("user", record.principal.clone())
            .with("tenant", record.tenant.clone())
            .with("task", self.task.clone())
            .with("tool", record.action.clone())
            .with("upstream", self.intent.upstream.clone())
            .with("tier", i64::from(self.intent.tier))
            .with("resources", record.resource.clone())
            .with("destinations", record.destination.clone())
            .with("reasons", concerns.iter().map(concern).collect::<Vec<_>>())
            .with("origin", record.origin.clone())
            .with("decision", record.id.clone())
            .with_some("tool_version", record.tool_version.clone())
            .with("created_at", format_time(record.at))
            .with("expires_at", format_time(self.expires_at))
            .with_some("note", self.note.clone())
    }
}

fn person_record(approver: &Approver, action: &str) -> Record {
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

const DENIED_BY: &str = "denied by ";

impl Review {
    /// For a store that no gateway in this process has open. Otherwise use [`crate::Gateway::review`].
    pub fn new(store: Store) -> Self {
        Self { store, tasks: Arc::default(), marks: Arc::default() }
    }

    /// The oldest thousand that the approver may answer.
    pub async fn pending(&self, approver: &Approver) -> Result<Vec<Approval>, Error> {
        self.store
            .operations_in(State::Pending, approver.tenants.listed(), now(), 1000)
            .await?
            .into_iter()
            .map(Approval::new)
            .collect()
    }

    pub async fn approval(&self, approver: &Approver, id: &str) -> Result<Approval, Error> {
        let operation =
            self.store.operation(id).await?.filter(|operation| approver.tenants.include(&operation.tenant));
        let approval = operation.map(Approval::new).transpose()?;
        approval.filter(|approval| !approval.intent.concerns.is_empty()).ok_or(Error::NotFound("approval"))
    }

    /// Stores a verdict. An approved call runs when the agent repeats it; [`crate::Gateway::answer`] runs it at once.
    pub async fn answer(
        &self,
        approver: &Approver,
        id: &str,
        verdict: Verdict,
        digest: &str,
    ) -> Result<Approval, Error> {
        let approval = self.approval(approver, id).await?;
        if approval.digest != digest {
            return Err(Error::Conflict(
                "the digest is not that of this call; read the approval again".into(),
            ));
        }
        if approval.status() != "pending" {
            return Err(Error::Conflict(format!(
                "this approval is no longer pending: it is {}",
                approval.status()
            )));
        }
        let (to, outcome, note) = match verdict {
            Verdict::Approve => (State::Approved, "approved", format!("approved by {}", approver.name)),
            Verdict::Deny => (State::Declined, "declined", format!("{DENIED_BY}{}", approver.name)),
        };
        let record = Record {
            at: now(),
            outcome: outcome.into(),
            reason: "person".into(),
            detail: Some(note.clone()),
            ..approval.intent.record
        };
        let answer = Change::MoveOperation(Move { note: Some(note), ..Move::new(id, State::Pending, to) });
        self.commit(vec![answer, Change::Record(record)], "someone else has just answered it").await?;
        self.approval(approver, id).await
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
