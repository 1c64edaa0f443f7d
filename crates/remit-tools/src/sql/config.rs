//! `[upstreams.NAME.database]`, as it is written.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use remit_core::{Period, Source};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::Secret;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DatabaseConfig {
    /// Where the `postgres://` connection string is kept.
    pub postgres: Option<Secret>,
    /// A SQLite file that exists.
    pub sqlite: Option<PathBuf>,
    /// PostgreSQL settings that hold for one call's transaction, for row-level security.
    #[serde(default)]
    pub settings: BTreeMap<String, SessionValue>,
    /// Each becomes a tool.
    pub queries: BTreeMap<String, QueryConfig>,
    /// The most rows in a result. By default, 1,000.
    pub max_rows: Option<NonZeroU32>,
    /// The most bytes of JSON in a result's rows. By default, 1 MiB.
    pub max_bytes: Option<NonZeroU32>,
    /// How long a call may take, including its wait for a connection. By default, 10s.
    pub timeout: Option<Period>,
    /// How many queries run at once.
    #[serde(default = "eight")]
    pub connections: NonZeroU16,
}

fn eight() -> NonZeroU16 {
    NonZeroU16::MIN.saturating_add(7)
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SessionValue {
    /// Always this text.
    Fixed(String),
    /// `principal.id`, `principal.tenant` or a declared `principal.NAME`.
    From(Source),
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QueryConfig {
    /// What the model is told that it does.
    #[serde(default)]
    pub description: String,
    /// One statement, with `:name` for each argument.
    pub sql: String,
    #[serde(default)]
    pub args: BTreeMap<String, ArgumentConfig>,
    /// It must find or change exactly one row, which is then the whole result.
    #[serde(default)]
    pub one: bool,
    /// SQLite columns whose text is JSON, and is given as such.
    #[serde(default)]
    pub json: Vec<String>,
    /// In place of the database's.
    pub max_rows: Option<NonZeroU32>,
    /// In place of the database's.
    pub max_bytes: Option<NonZeroU32>,
    /// In place of the database's.
    pub timeout: Option<Period>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "QueryArgument")]
pub struct ArgumentConfig {
    #[serde(default, rename = "type")]
    pub holds: ValueType,
    /// What the model is told about it.
    pub description: Option<String>,
    /// It is an array of such values.
    #[serde(default)]
    pub list: bool,
    /// It may be left out, and is then NULL.
    #[serde(default)]
    pub optional: bool,
    /// It may be left out, and then has this value.
    pub default: Option<Value>,
    /// The only values that a text or an identifier may have.
    pub one_of: Option<Vec<String>>,
    /// Bound to `principal.id`, `principal.tenant`, a declared `principal.NAME` or `resource.version`, and hidden from the model.
    #[schemars(with = "Option<String>")]
    pub from: Option<Filler>,
}

/// What gives an argument that the model does not.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Filler {
    Principal(Source),
    /// Of the call's target, as the decision saw it.
    Version,
}

impl TryFrom<String> for Filler {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.parse() {
            _ if text == "resource.version" => Ok(Self::Version),
            Ok(source @ (Source::User | Source::Tenant | Source::Attribute(_))) => {
                Ok(Self::Principal(source))
            }
            _ => Err(format!(
                "only the principal or the target's version can fill this, not `{text}`; \
                 use `principal.id`, `principal.tenant`, `principal.NAME` or `resource.version`"
            )),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "QueryArgumentType")]
pub enum ValueType {
    #[default]
    Text,
    /// A whole number of 64 bits.
    Integer,
    /// An exact decimal.
    Number,
    Boolean,
    /// Like 2030-01-31.
    Date,
    /// An ISO 8601 time, in UTC unless it has an offset.
    Timestamp,
    Uuid,
    /// Any JSON value.
    Json,
    /// The name of a column or table, out of `one_of`.
    Identifier,
}

impl DatabaseConfig {
    pub(super) fn sources(&self) -> impl Iterator<Item = &Source> {
        let of_settings = self.settings.values().filter_map(|value| match value {
            SessionValue::From(source) => Some(source),
            SessionValue::Fixed(_) => None,
        });
        let arguments = self.queries.values().flat_map(|query| query.args.values());
        let of_arguments = arguments.filter_map(|argument| match argument.from.as_ref()? {
            Filler::Principal(source) => Some(source),
            Filler::Version => None,
        });
        of_arguments.chain(of_settings)
    }
}
