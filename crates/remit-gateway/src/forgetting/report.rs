//! What an erasure takes, and what it leaves.

use remit_store::Scoured;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Forgotten")]
pub struct Report {
    /// Its id in the audit record. A preview has none, and has changed nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub tenant: String,
    pub counts: Counts,
    /// The copies that Remit knows of and cannot erase. It cannot list them again afterwards.
    pub copies: Vec<DerivedCopy>,
    /// What Remit keeps, and why.
    pub kept: Vec<String>,
    /// Where else copies may be.
    pub elsewhere: Vec<String>,
    /// A preview has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage: Option<Storage>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
#[schemars(rename = "ForgottenCounts")]
pub struct Counts {
    /// Tasks whose request and vouched values go.
    pub tasks: u64,
    /// Those of them that are open, and end.
    pub tasks_ended: u64,
    /// Operations whose arguments and results go.
    pub operations: u64,
    /// Those of them that wait to run, and never will.
    pub approvals_withdrawn: u64,
    /// Audit records that lose their content, with any diff.
    pub records: u64,
    /// Rules for projects that are removed.
    pub rules: u64,
}

/// An effect of a task that held the content.
#[derive(Debug, Serialize, JsonSchema)]
pub struct DerivedCopy {
    /// `write` is any other effect, such as a memory or a record on an upstream.
    #[schemars(extend("enum" = ["file", "message", "write"]))]
    pub kind: &'static str,
    pub tool: String,
    /// Its destinations or resources, unless they were erased earlier.
    pub places: Vec<String>,
    pub task: String,
    pub decision: String,
    #[schemars(extend("format" = "date-time"))]
    pub at: String,
}

/// What has become of the erased bytes in the store's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Storage {
    /// The database was written anew without them.
    Rewritten,
    /// They were overwritten. The database is large, and only `remit forget --compact` rules out stray copies.
    Overwritten,
    /// A reader kept them in the log, or the file could not be written anew. Run `remit forget --compact`.
    LogInUse,
    /// PostgreSQL keeps old rows until `VACUUM FULL`, and its log until that is recycled.
    NeedsVacuum,
}

impl From<Scoured> for Storage {
    fn from(scoured: Scoured) -> Self {
        match scoured {
            Scoured::Rewritten => Self::Rewritten,
            Scoured::Overwritten => Self::Overwritten,
            Scoured::Busy => Self::LogInUse,
            Scoured::OnServer => Self::NeedsVacuum,
        }
    }
}

pub(super) const ELSEWHERE: [&str; 4] = [
    "backups and snapshots of the store, exports of the audit record, logs and traces",
    "the upstreams, which hold the originals and all that was sent to them",
    "the model's context and provider, the host's transcripts, and webhooks' receivers",
    "whatever has since read the files, memories and messages that these tasks wrote",
];
