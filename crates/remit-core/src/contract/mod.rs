//! Contracts: what a tool, prompt or resource *is*, in the operator's words.

mod argument;
mod result;
mod terms;

use std::collections::BTreeMap;

use remit_json::Node;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub use argument::{Argument, Guard, Role, Scalar, Source};
pub use result::{Cursor, Errors, Nested, PersonalData, ResultTerms, Shape};
pub(crate) use result::{Spot, texts};
pub(crate) use terms::{Compiled, Terms};

use crate::{AudienceEntry, Period, Pointer, Rate, ResourcePattern};

/// What a call can do, and so what it takes to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "i64")]
pub enum Tier {
    /// A scoped read.
    Read = 0,
    /// A reversible local write.
    Local = 1,
    /// A shared or outside effect. It takes a grant.
    Shared = 2,
    /// Something that cannot be undone. A person approves the exact call.
    Grave = 3,
}

impl TryFrom<i64> for Tier {
    type Error = &'static str;

    fn try_from(number: i64) -> Result<Self, Self::Error> {
        [Self::Read, Self::Local, Self::Shared, Self::Grave].into_iter().find(|tier| *tier as i64 == number).ok_or(
            "a tier is 0 (read), 1 (reversible local write), 2 (shared or outside effect) or 3 (a person approves)",
        )
    }
}

impl JsonSchema for Tier {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Tier".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let description = "0 read, 1 reversible local write, 2 shared or outside effect, 3 a person approves";
        schemars::json_schema!({ "enum": [0, 1, 2, 3], "description": description })
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Contract {
    pub tier: Option<Tier>,
    /// The resource that the call acts on.
    pub resource: Option<ResourcePattern>,
    pub args: BTreeMap<Pointer, Argument>,
    pub result: Option<ResultTerms>,
    /// For a tool that does different things. The first that matches holds; if none does, tier 3.
    pub cases: Vec<Case>,
    /// Who sees what it writes, beside its destinations and the known viewers of its targets.
    pub readers: Option<Vec<AudienceEntry>>,
    /// The store that it reads or writes, for the labels that writes leave. By default, its upstream's.
    pub store: Option<String>,
    /// How often one user may call it.
    pub rate: Option<Rate>,
    /// For how long its upstream remembers an idempotency key. Within that time, a call whose outcome
    /// is unknown is sent again under the same key when it is repeated.
    pub idempotent: Option<Period>,
    /// The tool runs another. Remit calls that one directly, under its own contract.
    pub runs: Option<Runs>,
    /// The model can neither list nor call it.
    pub hidden: bool,
    /// It takes raw SQL, a script or the like. The text names a narrower tool, for `remit check`.
    pub open_ended: Option<String>,
    /// It comes from a pack, so the server may be of another version. It may lack the tool or some of
    /// its arguments, and an argument that the contract does not describe is refused at every tier.
    #[serde(skip)]
    pub packed: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// For each argument: a value, a list of values, or `{ present = true }` or `{ present = false }`.
    pub when: BTreeMap<Pointer, Condition>,
    pub tier: Tier,
    pub resource: Option<ResourcePattern>,
    #[serde(default)]
    pub args: BTreeMap<Pointer, Argument>,
    pub result: Option<ResultTerms>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Runs {
    /// The argument that holds the other tool's name.
    pub tool: Pointer,
    /// The argument that holds its arguments.
    pub args: Pointer,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
pub enum Condition {
    Present(bool),
    OneOf(Vec<Value>),
}

impl TryFrom<Value> for Condition {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::Object(table) => match (table.len(), table.get("present")) {
                (1, Some(Value::Bool(present))) => Ok(Self::Present(*present)),
                _ => Err("expected a value, a list of values, `{ present = true }` or `{ present = false }`"),
            },
            Value::Array(values) => Ok(Self::OneOf(values)),
            value => Ok(Self::OneOf(vec![value])),
        }
    }
}

impl Condition {
    /// Types count: the string `"false"` is not `false`, which many servers would read as true.
    pub(crate) fn holds(&self, argument: Option<Node<'_>>) -> bool {
        match self {
            Self::Present(wanted) => argument.is_some() == *wanted,
            Self::OneOf(values) => argument.is_some_and(|argument| values.contains(&argument.to_value())),
        }
    }
}
