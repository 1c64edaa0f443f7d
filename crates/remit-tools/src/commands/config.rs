//! Commands as `remit.toml` describes them.

use std::collections::BTreeMap;

use remit_core::Period;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::egress::{AddressRange, HostPattern};

/// A command that the operator wrote, with holes for typed values.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandConfig {
    /// The program and its arguments, in which `{name}` stands for a value. No shell reads them.
    pub run: Vec<String>,
    /// For the model. By default, the command itself.
    pub description: Option<String>,
    /// The values that the model gives. Each is required.
    #[serde(default)]
    pub args: BTreeMap<String, ValueConfig>,
    /// The hosts that it may reach, through a proxy. By default it has no network.
    #[serde(default)]
    pub hosts: Vec<HostPattern>,
    /// Private or loopback addresses and ranges at which those hosts may be.
    #[serde(default)]
    pub addresses: Vec<AddressRange>,
    /// How long it may run. By default, 2m.
    pub timeout: Option<Period>,
}

/// Any command that the model writes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ExecConfig {
    /// The hosts that it may reach, through a proxy. By default it has no network.
    pub hosts: Vec<HostPattern>,
    /// Private or loopback addresses and ranges at which those hosts may be.
    pub addresses: Vec<AddressRange>,
    /// How long it may run. By default, 2m.
    pub timeout: Option<Period>,
}

/// One value. It has either `choices` or `kind`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ValueConfig {
    /// For the model.
    pub description: Option<String>,
    /// The ids that the model may give, each with the arguments that it stands for.
    pub choices: BTreeMap<String, Vec<String>>,
    pub kind: Option<ValueKind>,
    /// With `text` or `path`: a regular expression that the whole value must match.
    pub pattern: Option<String>,
    /// With `integer`: the largest.
    pub max: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ValueKind {
    /// One line.
    Text,
    /// From the workspace's root, with no `..`.
    Path,
    /// Zero or more.
    Integer,
}
