//! Who a task acts for.

use std::collections::BTreeMap;

use remit_json::{Json, Node, Type};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Pointer;

/// A signed-in user. It comes from authentication, so it deliberately cannot be deserialized.
#[derive(Clone, Debug)]
pub struct Principal {
    user: String,
    tenant: String,
    attributes: Json,
}

impl Principal {
    pub fn authenticated(user: String, tenant: String, attributes: Json) -> Self {
        Self { user, tenant, attributes }
    }

    pub fn user(&self) -> &str {
        &self.user
    }

    pub fn tenant(&self) -> &str {
        &self.tenant
    }

    pub fn attributes(&self) -> Node<'_> {
        self.attributes.node()
    }
}

/// What hosts say about their users.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PrincipalType {
    /// The attributes that policy and contracts may read.
    #[serde(default)]
    pub attributes: Attributes,
}

pub type Attributes = BTreeMap<String, Attribute>;

/// A fact about a user or a resource that policy can read.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Attribute {
    #[serde(rename = "type")]
    pub holds: AttributeType,
    /// Where it is in the record. By default, under its own name.
    pub at: Option<Pointer>,
    /// Whether it may be absent. Policy must then test it with `has`.
    #[serde(default)]
    pub optional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AttributeType {
    String,
    Integer,
    Boolean,
    /// A set of strings.
    Set,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fact {
    String(String),
    Integer(i64),
    Boolean(bool),
    Set(Vec<String>),
}

impl Fact {
    pub fn texts(&self) -> &[String] {
        match self {
            Self::String(text) => std::slice::from_ref(text),
            Self::Set(texts) => texts,
            Self::Integer(_) | Self::Boolean(_) => &[],
        }
    }
}

impl Attribute {
    pub(crate) fn find<'a>(&self, name: &str, record: Node<'a>) -> Option<Node<'a>> {
        match &self.at {
            Some(pointer) => pointer.get(record),
            None => record.get(name).filter(|node| !node.is(Type::Null)),
        }
    }

    /// `Ok(None)` if it is absent; an error if it is there with the wrong type.
    pub(crate) fn read(&self, name: &str, record: Node<'_>) -> Result<Option<Fact>, String> {
        let text = |node: Node<'_>| node.scalar().map(String::from);
        let fact = match (&self.at, self.find(name, record)) {
            (Some(pointer), _) if pointer.fans_out() => {
                pointer.select(record).into_iter().map(text).collect::<Option<_>>().map(Fact::Set)
            }
            (_, None) => return Ok(None),
            (_, Some(node)) => match self.holds {
                AttributeType::String => text(node).map(Fact::String),
                AttributeType::Integer => node.as_i64().map(Fact::Integer),
                AttributeType::Boolean => node.as_bool().map(Fact::Boolean),
                AttributeType::Set if !node.is(Type::Array) => None,
                AttributeType::Set => node.items().map(text).collect::<Option<_>>().map(Fact::Set),
            },
        };
        let expected = match self.holds {
            AttributeType::String => "a string",
            AttributeType::Integer => "a whole number",
            AttributeType::Boolean => "true or false",
            AttributeType::Set => "an array of strings",
        };
        fact.map(Some).ok_or_else(|| format!("attribute `{name}` must be {expected}"))
    }
}
