//! `[credentials]` and `[upstreams.NAME.auth]`, as they are written.

use std::path::PathBuf;

use remit_core::Period;
use remit_tools::Secret;
use remit_tools::api::Constant;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Scope;
use crate::oauth::token::ClientAuth;

/// Remit's own keys.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CredentialsConfig {
    /// What stored tokens are encrypted under: 32 or more random characters, the same on every replica.
    /// By default, `remit.key` in the data folder.
    pub key: Option<Secret>,
    /// The id of an earlier key that is lost or retired. What was encrypted under it is given up.
    pub replaces: Option<String>,
    /// The `iss` of the JWTs that Remit signs: the address at which upstreams reach Remit.
    pub issuer: Option<String>,
}

/// How Remit gets the bearer token for an MCP server over HTTP, or for an HTTP API.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuthConfig {
    /// Remit signs a JWT for the user, tenant, task and action.
    Jwt(JwtConfig),
    /// An authorization server exchanges the caller's identity for a token (RFC 8693).
    Exchange(ClientConfig),
    /// Remit gets a token as an OAuth client.
    ClientCredentials(ClientConfig),
    /// A person runs `remit login`.
    Login(LoginConfig),
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct JwtConfig {
    /// Its `aud`. By default, the upstream's URL.
    pub audience: Option<String>,
    /// How long it lasts, from 10s to 1h. By default, 2m.
    pub life: Option<Period>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientConfig {
    /// The authorization server's token endpoint.
    pub token_url: String,
    pub client_id: Constant,
    pub client_secret: Option<Secret>,
    /// How the secret is sent. By default, `basic`.
    #[serde(default)]
    pub client_auth: ClientAuth,
    #[serde(default)]
    pub scopes: Vec<String>,
    /// Sent as `audience`.
    pub audience: Option<String>,
    /// Sent as `resource`. By default, the upstream's URL; an empty one is left out.
    pub resource: Option<String>,
    /// With `exchange`: whose token is exchanged. By default, `remit`.
    pub subject: Option<Subject>,
    /// A PEM file of certificates to trust for the token endpoint, beside the system's.
    pub ca: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// A JWT that Remit signs for the user, tenant, task and action.
    Remit,
    /// The token with which the user signed in to Remit.
    User,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LoginConfig {
    /// Whom one login serves. By default, `everyone`.
    pub per: Scope,
    /// The only authorization server to use. It may be in a private network.
    pub issuer: Option<String>,
    /// By default, Remit registers itself.
    pub client_id: Option<String>,
    /// Needs `client_id` and `issuer`.
    pub client_secret: Option<Secret>,
    /// By default, those that the server asks for.
    pub scopes: Option<Vec<String>>,
    /// Of the redirect to `http://127.0.0.1:PORT/callback`. By default, any free one.
    pub port: Option<u16>,
    /// A PEM file of certificates to trust while logging in and refreshing. By default, the upstream's `ca`.
    pub ca: Option<PathBuf>,
}
