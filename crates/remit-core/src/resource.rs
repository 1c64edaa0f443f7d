//! The things that calls act on, and where facts about them come from.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use remit_json::{Draft, Json};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Shape, Source};
use crate::flow::Layer;
use crate::principal::Attributes;
use crate::syntax::written_as_string;
use crate::{AudienceEntry, LabelCase, Pointer, Sensitivity, Template, Trust, Vouch};

/// A type of resource. Its pointers lead into a record: one that a look-up gave, or one in a result.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResourceType {
    pub lookup: Option<Lookup>,
    /// The record's own id. A look-up that answers for another id counts as finding nothing.
    pub id: Option<Pointer>,
    /// The tenant that owns it. No policy can open it to another.
    pub tenant: Option<Pointer>,
    /// The field of its look-up's record that changes with it. An approval holds only for the version that
    /// was shown. By default, any change to the record voids one.
    pub version: Option<Pointer>,
    #[serde(default)]
    pub attributes: Attributes,
    /// For its records, and for the results of calls on it, unless their contracts say otherwise.
    pub trust: Option<Trust>,
    pub sensitivity: Option<Sensitivity>,
    /// Everyone who can see one. They are the readers of whatever is written to it.
    pub audience: Option<Vec<AudienceEntry>>,
    /// Other labels for some records. The first that matches holds.
    #[serde(default)]
    pub cases: Vec<LabelCase>,
    /// The fields of a record that no outsider can write.
    #[serde(default)]
    pub vouches: BTreeMap<Pointer, Vouch>,
    /// The fields of its look-up's record that hold other names for the same reader.
    #[serde(default)]
    pub aliases: Vec<Pointer>,
    /// The store of the calls that act on or return this type, unless their contracts name one.
    pub store: Option<String>,
}

impl ResourceType {
    pub(crate) fn layer(&self) -> Layer<'_> {
        Layer {
            trust: self.trust,
            sensitivity: self.sensitivity,
            audience: self.audience.as_deref(),
            cases: &self.cases,
        }
    }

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
