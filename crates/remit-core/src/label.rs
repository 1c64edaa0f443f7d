//! What is known about a piece of content: who can have written it and who may read it.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Pointer;
use crate::syntax::written_as_string;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    /// No outsider can write any of it.
    Trusted,
    #[default]
    Untrusted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sensitivity {
    /// The user's own to disclose.
    Private,
    /// For its audience only.
    #[default]
    Restricted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AudienceEntry {
    Everyone,
    Tenant,
    Reader(String),
    Field(Pointer),
}

written_as_string!(AudienceEntry, "everyone, tenant, a group, a reader, or a JSON pointer into the record");

impl FromStr for AudienceEntry {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text {
            "everyone" => Self::Everyone,
            "tenant" => Self::Tenant,
            _ if text.starts_with('/') => Self::Field(text.parse()?),
            _ => Self::Reader(text.to_owned()),
        })
    }
}
