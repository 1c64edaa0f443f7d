//! The things that calls act on, and where facts about them come from.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use remit_json::{Draft, Json};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Shape, Source};
use crate::principal::Attributes;
use crate::syntax::written_as_string;
use crate::{Pointer, Template};

/// A type of resource. Its pointers lead into a record: one that a look-up gave, or one in a result.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResourceType {
    pub lookup: Option<Lookup>,
    /// The record's own id. A look-up that answers for another id counts as finding nothing.
    pub id: Option<Pointer>,
    /// The tenant that owns it. No policy can open it to another.
    pub tenant: Option<Pointer>,
    #[serde(default)]
    pub attributes: Attributes,
}

impl ResourceType {
    /// Whether a decision about one needs its record.
    pub(crate) fn has_facts(&self) -> bool {
        self.tenant.is_some() || !self.attributes.is_empty()
    }

    /// Its facts arrive only with the result, so that is where it is checked.
    pub(crate) fn is_checked_late(&self) -> bool {
        self.lookup.is_none() && self.has_facts()
    }
}

/// A tool that Remit calls to learn about a resource. Unless it has a contract, the model never sees it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    pub upstream: String,
    pub tool: String,
    pub args: BTreeMap<Pointer, LookupArgument>,
    #[serde(default)]
    pub shape: Shape,
    /// Where the record is in the result. By default, the whole of it.
    #[serde(default)]
    pub record: Pointer,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LookupArgument {
    Fixed(serde_json::Value),
    From(Source),
}

/// How a call's arguments name a resource: `TYPE:` and a template of argument names.
#[derive(Clone, Debug)]
pub struct ResourcePattern {
    pub type_name: String,
    pub id: Template,
}

written_as_string!(ResourcePattern, "A resource type and its id, such as ticket:{ticket_id}");

impl FromStr for ResourcePattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (type_name, id) = (text.split_once(':'))
            .ok_or_else(|| format!("`{text}` needs a type and an id, such as `ticket:{{ticket_id}}`"))?;
        Ok(Self { type_name: type_name.to_owned(), id: id.parse()? })
    }
}

/// One resource that a call names.
#[derive(Clone, Debug)]
pub struct Resource {
    pub(crate) type_name: String,
    pub(crate) id: String,
    /// The arguments that the id was built from, as they will be sent.
    pub(crate) parts: Vec<Json>,
    /// Whether the id is one argument and nothing else.
    pub(crate) bare: bool,
}

impl Resource {
    pub fn type_name(&self) -> &str {
        &self.type_name
    }

    /// A bare id goes to the look-up exactly as it will go to the tool.
    pub(crate) fn id_for_lookup(&self) -> Draft {
        match self.parts.first().filter(|_| self.bare) {
            Some(original) => original.clone().into(),
            None => self.id.clone().into(),
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.type_name, self.id)
    }
}

/// The records that look-ups found. A resource that is not in here does not exist.
#[derive(Clone, Debug, Default)]
pub struct Facts(BTreeMap<(String, String), Json>);

impl Facts {
    /// Takes the record out of a look-up's result, if it holds one.
    pub fn learn(&mut self, resource: &Resource, lookup: &Lookup, result: &Json) {
        let documents = lookup.shape.documents(result.node(), None).unwrap_or_default();
        if let [document] = documents.as_slice()
            && !crate::release::is_failure(result.node())
            && let Some(record) = lookup.record.get(document.node())
        {
            self.0.insert((resource.type_name.clone(), resource.id.clone()), record.to_json());
        }
    }

    pub(crate) fn record(&self, resource: &Resource) -> Option<&Json> {
        self.0.get(&(resource.type_name.clone(), resource.id.clone()))
    }
}
