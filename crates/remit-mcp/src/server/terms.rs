//! The terms on which one request is served, from its own `_meta` or from its session.

use remit_json::{Json, Node, Object, Type};

use crate::wire::names::{self, meta};
use crate::wire::{Id, Revision};
use crate::{Abilities, LogLevel, RpcError};

#[derive(Clone)]
pub struct Terms {
    pub revision: Revision,
    pub abilities: Abilities,
    pub log_level: Option<LogLevel>,
    pub progress_token: Option<Id>,
}

impl Terms {
    pub fn legacy(revision: Revision, abilities: Abilities) -> Self {
        // Until a legacy client sets a level, what to send is the server's choice.
        Self { revision, abilities, log_level: Some(LogLevel::Debug), progress_token: None }
    }

    /// `agreed` is what the session settled, and `header` the request's `MCP-Protocol-Version`.
    pub fn read(
        method: &str,
        params: &Json,
        header: Option<&str>,
        agreed: Option<Self>,
    ) -> Result<Self, RpcError> {
        let meta = params.get("_meta");
        if meta.is_some_and(|meta| !meta.is(Type::Object)) {
            return Err(RpcError::invalid_params("_meta must be an object"));
        }
        let field = |key| meta?.get(key);
        let stated =
            field(meta::VERSION).map(|version| version.as_str().ok_or_else(incomplete)).transpose()?;
        if stated.as_deref().zip(header).is_some_and(|(stated, header)| stated != header) {
            let message = "the MCP-Protocol-Version header differs from the body";
            return Err(RpcError::new(RpcError::HEADER_MISMATCH, message));
        }
        // A handshake negotiates in its body, whatever its header says.
        let named = stated.as_deref().or(header.filter(|_| method != names::INITIALIZE));
        let revision = named.map(supported).transpose()?.unwrap_or(Revision::UNSTATED);
        let terms = if revision.is_modern() {
            let capabilities = field(meta::CAPABILITIES).filter(|declared| declared.is(Type::Object));
            let capabilities = capabilities.filter(|_| stated.is_some()).ok_or_else(incomplete)?;
            let log_level = field(meta::LOG_LEVEL).map(log_level).transpose()?;
            Self { revision, abilities: Abilities::read(capabilities), log_level, progress_token: None }
        } else if method == names::DISCOVER {
            return Err(incomplete());
        } else {
            agreed.unwrap_or_else(|| Self::legacy(revision, Abilities::default()))
        };
        Ok(Self { progress_token: field(meta::PROGRESS_TOKEN).and_then(Id::read), ..terms })
    }

    /// For a client that can be sent nothing but the response.
    pub fn without_stream(self) -> Self {
        let abilities = if self.revision.is_modern() { self.abilities } else { Abilities::default() };
        Self { revision: self.revision, abilities, log_level: None, progress_token: None }
    }
}

pub fn log_level(name: Node<'_>) -> Result<LogLevel, RpcError> {
    LogLevel::read(name).ok_or_else(|| RpcError::invalid_params("unknown log level"))
}

pub fn supported_versions() -> Vec<&'static str> {
    Revision::NEWEST_FIRST.map(Revision::name).into()
}

pub fn supported(version: &str) -> Result<Revision, RpcError> {
    Revision::from_name(version).ok_or_else(|| {
        let data =
            Object::new().with("supported", supported_versions()).with("requested", version.to_owned());
        RpcError::new(RpcError::UNSUPPORTED_VERSION, "unsupported protocol version").with_data(data)
    })
}

fn incomplete() -> RpcError {
    RpcError::invalid_params(format!("_meta needs {} and {}", meta::VERSION, meta::CAPABILITIES))
}
