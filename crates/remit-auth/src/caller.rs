//! Whom a credential is for.

use schemars::JsonSchema;
use serde::Deserialize;

/// Why a call has no credential. The text is for the operator, and holds none.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

impl Unavailable {
    /// Starts the reason why a call was not sent, which transports carry only as text.
    pub const PREFIX: &str = "no credential: ";
}

impl From<remit_store::Error> for Unavailable {
    fn from(error: remit_store::Error) -> Self {
        Self(error.to_string())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Identity {
    pub tenant: String,
    /// Not needed if the credential is a whole tenant's.
    #[serde(default)]
    pub user: String,
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub identity: Identity,
    pub purpose: Purpose,
}

#[derive(Clone, Debug)]
pub enum Purpose {
    /// Remit's own session with an upstream, which lists its tools.
    Listing,
    /// What keeps a caller's own session going: its handshake, lists and notifications.
    Session,
    Call {
        task: String,
        /// The upstream's name for the tool, or the MCP method of anything else.
        action: String,
    },
}

/// Whose a credential is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    Everyone,
    Tenant,
    User,
}

impl Scope {
    /// The part of an identity that tells one such credential from another.
    pub fn owner(self, identity: &Identity) -> Identity {
        match self {
            Self::Everyone => Identity::default(),
            Self::Tenant => Identity { tenant: identity.tenant.clone(), user: String::new() },
            Self::User => identity.clone(),
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Everyone => "everyone, so name no tenant or user",
            Self::Tenant => "one tenant, so name that and no user",
            Self::User => "one user, so name the user and the tenant",
        }
    }

    /// Whether `identity` says enough to find one.
    pub fn fits(self, identity: &Identity) -> bool {
        (self < Self::Tenant || !identity.tenant.is_empty())
            && (self < Self::User || !identity.user.is_empty())
    }
}
