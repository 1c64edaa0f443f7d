//! What can pass to a waiting caller before its result does.

use futures_util::future::BoxFuture;
use remit_json::{Json, Node, Object, Type};

use crate::server::Caller;
use crate::{Abilities, Question, RpcError};

/// Whoever waits for a request.
pub trait Peer: Send + Sync {
    fn abilities(&self) -> Abilities;
    fn wants_progress(&self) -> bool;
    /// The least severe level that it wants. `None`: send no logs.
    fn log_level(&self) -> Option<LogLevel>;
    fn notify(&self, note: Note) -> BoxFuture<'_, ()>;
    /// Gives the answers in the order of the questions.
    fn ask(&self, questions: Vec<Question>) -> BoxFuture<'_, Result<Vec<Json>, RpcError>>;

    /// The MCP client itself. A peer that relays for an upstream must not give it away.
    fn caller(&self) -> Option<&Caller> {
        None
    }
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

impl LogLevel {
    pub fn name(self) -> &'static str {
        match self {
            Self::Debug => "debug",
            Self::Info => "info",
            Self::Notice => "notice",
            Self::Warning => "warning",
            Self::Error => "error",
            Self::Critical => "critical",
            Self::Alert => "alert",
            Self::Emergency => "emergency",
        }
    }

    pub(crate) fn read(name: Node<'_>) -> Option<Self> {
        use LogLevel::{Alert, Critical, Debug, Emergency, Error, Info, Notice, Warning};
        let name = name.as_str()?;
        [Debug, Info, Notice, Warning, Error, Critical, Alert, Emergency]
            .into_iter()
            .find(|level| level.name() == name)
    }
}

#[derive(Clone, Debug)]
pub enum Note {
    /// `progress` and `total` are numbers.
    Progress {
        progress: Json,
        total: Option<Json>,
        message: Option<String>,
    },
    Log {
        level: LogLevel,
        logger: Option<String>,
        data: Json,
    },
}

impl Note {
    pub(crate) fn read_progress(params: Node<'_>) -> Option<Self> {
        let number = |key| params.get(key).filter(|value| value.is(Type::Number)).map(Node::to_json);
        let message = params.get_str("message").map(String::from);
        Some(Self::Progress { progress: number("progress")?, total: number("total"), message })
    }

    pub(crate) fn read_log(params: Node<'_>) -> Option<Self> {
        Some(Self::Log {
            level: LogLevel::read(params.get("level")?)?,
            logger: params.get_str("logger").map(String::from),
            data: params.get("data")?.to_json(),
        })
    }

    pub(crate) fn is_wanted_by(&self, peer: &dyn Peer) -> bool {
        match self {
            Self::Progress { .. } => peer.wants_progress(),
            Self::Log { level, .. } => peer.log_level().is_some_and(|least| *level >= least),
        }
    }

    pub(crate) fn into_params(self) -> Object {
        match self {
            Self::Progress { progress, total, message } => Object::new()
                .with("progress", progress)
                .with_some("total", total)
                .with_some("message", message),
            Self::Log { level, logger, data } => {
                Object::new().with("level", level.name()).with_some("logger", logger).with("data", data)
            }
        }
    }
}
