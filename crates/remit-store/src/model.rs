//! What the store holds, apart from the audit record.
//!
//! Times are Unix milliseconds. States, calls and labels are text that the store never interprets.

/// One model context and what it may still do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    pub id: String,
    pub tenant: String,
    pub user: String,
    /// Who the task acts for, as JSON. It never changes.
    pub identity: String,
    pub state: String,
    /// Rises by one with each update.
    pub version: i64,
    pub created_at: i64,
}

/// A task's bearer token. Only its hash is stored, so a copy of the store opens no task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub hash: String,
    pub task: String,
    pub expires_at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperationState {
    Pending,
    Approved,
    Declined,
    Running,
    /// It ran, and its result has not been handed over yet.
    Finished,
    /// It started, and nobody knows whether it took effect.
    Unknown,
    Closed,
}

impl OperationState {
    pub(crate) const ALL: [Self; 7] = [
        Self::Pending,
        Self::Approved,
        Self::Declined,
        Self::Running,
        Self::Finished,
        Self::Unknown,
        Self::Closed,
    ];

    /// The name under which the state is stored.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Declined => "declined",
            Self::Running => "running",
            Self::Finished => "finished",
            Self::Unknown => "unknown",
            Self::Closed => "closed",
        }
    }
}

/// One exact call that has an effect or needs a person's approval.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation {
    pub id: String,
    pub task: String,
    pub tenant: String,
    pub digest: String,
    /// The call as JSON.
    pub call: String,
    pub state: OperationState,
    pub note: Option<String>,
    /// How a person answered it.
    pub answer: Option<String>,
    pub result: Option<String>,
    pub created_at: i64,
    /// The first moment at which the operation counts as expired.
    pub expires_at: i64,
}

/// The bytes that reading one or more operations would take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OperationSize {
    pub call: usize,
    pub result: usize,
}

/// A tool's definition as it was accepted, and a different one that its upstream now offers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    pub upstream: String,
    pub name: String,
    pub accepted: Option<String>,
    pub offered: Option<String>,
}

/// The labels that tasks have left on data that they wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub store: String,
    pub tenant: String,
    pub key: String,
    pub labels: String,
    pub version: i64,
}

/// A versioned value of any other kind. Its key is `kind`, `tenant` and `name`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: String,
    pub tenant: String,
    pub name: String,
    pub version: i64,
    /// When it next needs attention, such as a retry or its removal. The store only sorts by it.
    pub due_at: i64,
    pub value: String,
}
