//! An operation as the store holds it, and what its state and note mean.

use remit_core::{Concern, Consent, GrantTerms, Millis, Surface, Versions, digest};
use remit_json::{Json, Limits};
use remit_store::{Change, Error, Move, Operation, OperationSize, OperationState as State, Record};
use serde::{Deserialize, Serialize};

use crate::identity::Person;
use crate::now;
use crate::pipeline::Proposal;
use crate::tasks::from_text;

/// How the note of an operation begins, for each way in which it can end.
pub(crate) mod note {
    /// The upstream answered.
    pub const RAN: &str = "ran";
    /// The same, and a reply with the result has been started.
    pub const REPLYING: &str = "ran, and its result was sent";
    pub const DENIED_BY: &str = "denied by ";
    pub const VOIDED: &str = "approved, then refused";
    pub const WITHDRAWN: &str = "withdrawn";
    pub const RETRY: &str = "is to run again";
    pub const NOT_RUN: &str = "did not run";
    /// Its outcome was unknown, and a person had the same call run again.
    pub const REPEATED: &str = "repeated as ";
}

/// The kind of the entries that lead from a host's operation id to Remit's.
pub(crate) const ALIAS: &str = "operation_id";

pub(crate) fn alias_name(task: &str, key: &str) -> String {
    digest(&[task.as_bytes(), key.as_bytes()])
}

/// A call as it is stored: enough to show it to a person, and to decide and run it again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Intent {
    pub surface: Surface,
    pub name: String,
    /// The model's arguments, as JSON text so that no digit changes.
    pub proposed: String,
    /// With the arguments that Remit fills in.
    pub arguments: String,
    pub upstream: String,
    pub tier: u8,
    /// Why a person is asked. Empty if none was.
    pub concerns: Vec<Concern>,
    /// Who, what and under which versions.
    pub record: Record,
    #[serde(default)]
    pub versions: Versions,
    /// The wider ways to say yes.
    #[serde(default)]
    pub offers: Vec<Offer>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Source>,
    /// The host's own id for it.
    pub key: Option<String>,
    /// The host that opened its task.
    pub host: Option<String>,
    /// The host runs it, once Remit has checked it.
    #[serde(default)]
    pub is_host_run: bool,
}

/// Where one value in a call came from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    /// `None` for a link in the content.
    pub argument: Option<String>,
    pub value: String,
    /// As in a record.
    pub origin: String,
    /// The field of that result in which it stood.
    pub field: Option<String>,
}

/// A class of calls that a person may allow beside the one that they were asked about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub terms: GrantTerms,
    /// For "always": the project, and when the rule would lapse.
    pub project: Option<(String, Millis)>,
}

/// How far a yes reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scope {
    Call,
    Task,
    Project,
    /// The call again, after its outcome was unknown.
    Retry,
}

/// A person's yes. It is checked again when the call runs.
#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    pub by: String,
    pub person: Person,
    pub scope: Scope,
    pub at: Millis,
}

impl Answer {
    pub fn stored(approver: &crate::Approver, scope: Scope) -> Result<String, Error> {
        crate::tasks::to_text(&Self {
            by: approver.name.clone(),
            person: approver.person.clone(),
            scope,
            at: now(),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Pending,
    Approved,
    Denied,
    Running,
    Done,
    /// It may have happened.
    Unknown,
    Repeated,
    Expired,
    Refused,
    NotRun,
}

impl Intent {
    pub fn of(operation: &Operation) -> Result<Self, Error> {
        from_text(&operation.call)
    }

    pub fn proposal(&self) -> Result<Proposal, Error> {
        let arguments = Json::parse(self.proposed.as_str(), Limits::OWN);
        let arguments = arguments.map_err(|_| Error::Unavailable("a stored call is damaged".into()))?;
        Ok(Proposal { surface: self.surface, name: self.name.clone(), arguments, operation: None })
    }

    /// A later record about the same decision.
    pub fn sequel(&self, outcome: &str, reason: &str, detail: impl Into<String>) -> Record {
        let (outcome, reason, detail) = (outcome.into(), reason.into(), Some(detail.into()));
        Record { at: now(), outcome, reason, detail, ..self.record.clone() }
    }
}

impl Offer {
    pub fn scope(&self) -> Scope {
        if self.project.is_some() { Scope::Project } else { Scope::Task }
    }
}

impl Scope {
    pub fn consent(self) -> Consent {
        match self {
            Self::Call => Consent::Approve,
            Self::Task => Consent::AllowForTask,
            Self::Project => Consent::AllowForProject,
            Self::Retry => Consent::Resolve,
        }
    }
}

impl Phase {
    pub fn of(operation: &Operation, now: Millis) -> Self {
        let noted = |start: &str| operation.note.as_ref().is_some_and(|note| note.starts_with(start));
        match operation.state {
            State::Pending | State::Approved if operation.expires_at <= now => Self::Expired,
            // A lease lapses only if its process has died or lost the store.
            State::Running if operation.expires_at <= now => Self::Unknown,
            State::Pending => Self::Pending,
            State::Approved => Self::Approved,
            State::Declined if noted(note::VOIDED) => Self::Refused,
            State::Declined => Self::Denied,
            State::Running => Self::Running,
            State::Unknown => Self::Unknown,
            State::Finished => Self::Done,
            State::Closed if noted(note::RAN) => Self::Done,
            State::Closed if noted(note::REPEATED) => Self::Repeated,
            State::Closed if noted(note::VOIDED) || noted(note::WITHDRAWN) => Self::Refused,
            State::Closed if noted(note::DENIED_BY) => Self::Denied,
            State::Closed if noted(note::NOT_RUN) => Self::NotRun,
            State::Closed => Self::Expired,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Denied => "denied",
            Self::Running => "running",
            Self::Done => "done",
            Self::Unknown => "unknown",
            Self::Repeated => "repeated",
            Self::Expired => "expired",
            Self::Refused => "refused",
            Self::NotRun => "not_run",
        }
    }
}

/// A move on condition that the operation is still as it was read, lease and all.
pub(crate) fn step(operation: &Operation, to: State) -> Move {
    Move { from_expires_at: Some(operation.expires_at), ..Move::new(&operation.id, operation.state, to) }
}

pub(crate) fn close(operation: &Operation, note: Option<String>) -> Change {
    Change::MoveOperation(Move { note, ..step(operation, State::Closed) })
}

/// Closes an operation that is over without having run. If it still waited, the record says why.
pub(crate) fn withdraw(operation: &Operation, reason: &str, detail: &str) -> Result<Vec<Change>, Error> {
    if !matches!(operation.state, State::Pending | State::Approved) {
        return Ok(vec![close(operation, None)]);
    }
    let note = (reason != EXPIRED).then(|| format!("{}: {reason}", note::WITHDRAWN));
    Ok(vec![close(operation, note), Change::Record(Intent::of(operation)?.sequel("denied", reason, detail))])
}

const EXPIRED: &str = "approval_expired";

pub(crate) fn expire(operation: &Operation) -> Result<Vec<Change>, Error> {
    withdraw(operation, EXPIRED, "its time ran out before it could run")
}

pub(crate) fn pay_to_read(size: OperationSize) -> Result<(), remit_budget::Spent> {
    remit_budget::charge_stored(size.call, size.result)
}
