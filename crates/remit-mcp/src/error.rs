//! JSON-RPC errors.

use remit_json::{Draft, Node, Object};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message} (code {code})")]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    pub data: Option<Draft>,
}

impl RpcError {
    pub const PARSE: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL: i64 = -32603;
    /// A modern client is sent [`Self::INVALID_PARAMS`] in its place.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;
    /// Only in 2025-11-25. Its data holds URL elicitations.
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;

    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(Self::INVALID_PARAMS, message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(Self::INTERNAL, message)
    }

    pub fn resource_not_found(message: impl Into<String>) -> Self {
        Self::new(Self::RESOURCE_NOT_FOUND, message)
    }

    #[must_use]
    pub fn with_data(self, data: impl Into<Draft>) -> Self {
        Self { data: Some(data.into()), ..self }
    }

    pub(crate) fn invalid_request(message: impl Into<String>) -> Self {
        Self::new(Self::INVALID_REQUEST, message)
    }

    pub(crate) fn method_not_found() -> Self {
        Self::new(Self::METHOD_NOT_FOUND, "method not found")
    }

    pub(crate) fn read(error: Node<'_>) -> Option<Self> {
        Some(Self {
            code: error.get("code")?.as_i64()?,
            message: error.get_str("message")?.into_owned(),
            data: error.get("data").map(Draft::from),
        })
    }

    pub(crate) fn into_object(self) -> Object {
        Object::new().with("code", self.code).with("message", self.message).with_some("data", self.data)
    }
}
