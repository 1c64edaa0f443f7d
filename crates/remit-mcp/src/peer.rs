//! What can pass to a waiting caller before its result does.

use futures_util::future::BoxFuture;
use remit_json::Json;

use crate::RpcError;

/// Whoever waits for a request.
pub trait Peer: Send + Sync {
    fn abilities(&self) -> Abilities;
    fn wants_progress(&self) -> bool;
    /// The least severe level that it wants. `None`: send no logs.
    fn log_level(&self) -> Option<LogLevel>;
    fn notify(&self, note: Note) -> BoxFuture<'_, ()>;
    /// Gives the answers in the order of the questions.
    fn ask(&self, questions: Vec<Question>) -> BoxFuture<'_, Result<Vec<Json>, RpcError>>;
}

/// A peer that hears nothing and refuses questions.
pub struct NoPeer;

impl Peer for NoPeer {
    fn abilities(&self) -> Abilities {
        Abilities::default()
    }

    fn wants_progress(&self) -> bool {
        false
    }

    fn log_level(&self) -> Option<LogLevel> {
        None
    }

    fn notify(&self, _: Note) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }

    fn ask(&self, _: Vec<Question>) -> BoxFuture<'_, Result<Vec<Json>, RpcError>> {
        Box::pin(async { Err(RpcError::new(RpcError::METHOD_NOT_FOUND, "nobody is there to ask")) })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QuestionKind {
    Elicitation,
    Sampling,
    Roots,
}

#[derive(Clone, Debug)]
pub struct Question {
    pub key: String,
    pub kind: QuestionKind,
    pub params: Option<Json>,
}

#[derive(Clone, Debug, Default)]
pub struct Abilities(Vec<QuestionKind>);

impl Abilities {
    pub fn has(&self, kind: QuestionKind) -> bool {
        self.0.contains(&kind)
    }

    #[must_use]
    pub fn only(&self, kinds: &[QuestionKind]) -> Self {
        Self(kinds.iter().copied().filter(|&kind| self.has(kind)).collect())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

#[derive(Clone, Debug)]
pub enum Note {
    Progress { progress: Json, total: Option<Json>, message: Option<String> },
    Log { level: LogLevel, logger: Option<String>, data: Json },
}
