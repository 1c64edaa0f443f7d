//! Reading one JSON-RPC message.

use std::borrow::Cow;

use remit_budget::{Spent, charge_nodes};
use remit_json::{Draft, Error, Json, Limits, Node, Type};

use super::{Edges, Likeness};
use crate::RpcError;

const MAX_ID_BYTES: usize = 1024;

/// A request id or progress token: a string, or a number that keeps its digits.
#[derive(Clone, Debug)]
pub struct Id(Json);

impl Id {
    pub(crate) fn read(node: Node<'_>) -> Option<Self> {
        let usable =
            matches!(node.json_type(), Type::String | Type::Number) && node.raw().len() <= MAX_ID_BYTES;
        usable.then(|| Self(node.to_json()))
    }

    pub fn raw(&self) -> &str {
        self.0.raw()
    }

    pub(crate) fn text(&self) -> Option<Cow<'_, str>> {
        self.0.node().as_str()
    }

    /// The number that Remit chose, if this can be one of its own ids.
    pub(crate) fn serial(&self) -> Option<i64> {
        self.0.node().as_i64()
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        let (this, other) = (self.0.node(), other.0.node());
        this.json_type() == other.json_type() && this.scalar() == other.scalar()
    }
}

impl From<Id> for Draft {
    fn from(id: Id) -> Self {
        id.0.into()
    }
}

/// `params` and a successful `outcome` are always objects.
#[derive(Debug)]
pub enum Message {
    Request {
        id: Id,
        method: String,
        params: Json,
    },
    Notification {
        method: String,
        params: Json,
    },
    /// Only an error can lack an id.
    Response {
        id: Option<Id>,
        outcome: Result<Json, RpcError>,
    },
}

/// Bytes that were refused, with enough of a guess at what they were to tell the right party.
#[derive(Debug)]
pub struct Malformed {
    pub error: RpcError,
    pub id: Option<Id>,
    pub likeness: Likeness,
}

impl Malformed {
    pub(super) fn of_spent(spent: Spent, edges: &Edges) -> Self {
        Self { error: RpcError::internal(spent.to_string()), id: edges.id(), likeness: edges.likeness() }
    }

    pub(super) fn of_json(cause: &Error, edges: &Edges) -> Self {
        let code = match cause {
            Error::Syntax { .. } | Error::NotUtf8(_) => RpcError::PARSE,
            _ => RpcError::INVALID_REQUEST,
        };
        Self { error: RpcError::new(code, cause.to_string()), id: edges.id(), likeness: edges.likeness() }
    }
}

impl Message {
    pub fn parse(bytes: impl AsRef<[u8]>, limits: Limits) -> Result<Self, Malformed> {
        let edges = Edges::of(bytes.as_ref());
        let json = Json::parse(bytes, limits).map_err(|cause| Malformed::of_json(&cause, &edges))?;
        charge_nodes(json.nodes()).map_err(|spent| Malformed::of_spent(spent, &edges))?;
        Self::read(json.node()).map_err(|cause| {
            let id = json.get("id").and_then(Id::read);
            // Some servers answer notifications. Such an answer has no id, and no call waits for it.
            let for_nobody = id.is_none() && json.node().is(Type::Object);
            let likeness = if for_nobody { Likeness::Junk } else { edges.likeness() };
            Malformed { error: RpcError::invalid_request(cause), id, likeness }
        })
    }

    fn read(message: Node<'_>) -> Result<Self, &'static str> {
        if message.is(Type::Array) {
            return Err("batches are not accepted; send one message at a time");
        }
        let [mut version, mut id, mut method, mut params, mut result, mut error] = [None; 6];
        for (key, value) in message.entries() {
            match &*key {
                "jsonrpc" => version = Some(value),
                "id" => id = Some(value),
                "method" => method = Some(value),
                "params" => params = Some(value),
                "result" => result = Some(value),
                "error" => error = Some(value),
                _ => {}
            }
        }
        if version.and_then(Node::as_str).as_deref() != Some("2.0") {
            return Err("a message must be an object with \"jsonrpc\": \"2.0\"");
        }
        let read_id =
            |id| Id::read(id).ok_or("an id must be a string or number within the limit of 1024 bytes");
        let object =
            |value: Node<'_>, otherwise| value.is(Type::Object).then(|| value.to_json()).ok_or(otherwise);
        // Some servers write the unused half of a response as null.
        let stated = |value: &Node<'_>| !value.is(Type::Null);
        match (method, result.filter(stated), error.filter(stated)) {
            (Some(method), None, None) => {
                let method = method.as_str().ok_or("the method must be a string")?.into_owned();
                let params = match params {
                    Some(params) => object(params, "params must be an object")?,
                    None => Json::empty_object(),
                };
                Ok(match id {
                    Some(id) => Self::Request { id: read_id(id)?, method, params },
                    None => Self::Notification { method, params },
                })
            }
            (None, Some(result), None) => Ok(Self::Response {
                id: Some(read_id(id.ok_or("a result needs an id")?)?),
                outcome: Ok(object(result, "a result must be an object")?),
            }),
            (None, None, Some(error)) => Ok(Self::Response {
                id: id.filter(stated).map(read_id).transpose()?,
                outcome: Err(RpcError::read(error).ok_or("an error needs an integer code and a message")?),
            }),
            _ => Err("a message must have exactly one of method, result and error"),
        }
    }
}
