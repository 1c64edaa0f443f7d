//! What tells a client where to sign in (RFC 9728).

use schemars::JsonSchema;
use serde::Serialize;
use url::Url;

use super::Refusal;
use super::config::ProviderConfig;
use crate::oauth::discovery::well_known;

/// Remit as an OAuth protected resource.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ProtectedResource")]
pub struct Resource {
    resource: String,
    authorization_servers: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    scopes_supported: Vec<String>,
    bearer_methods_supported: [&'static str; 1],
    #[serde(skip)]
    published_at: String,
}

impl Resource {
    /// Stock clients sign in at the first provider, so the scopes are that one's.
    pub(super) fn new(providers: &[&ProviderConfig]) -> Option<Self> {
        let first = providers.first()?;
        let url = Url::parse(&first.audience).ok()?;
        Some(Self {
            resource: first.audience.clone(),
            authorization_servers: providers.iter().map(|provider| provider.issuer.clone()).collect(),
            scopes_supported: first.scopes.clone(),
            bearer_methods_supported: ["header"],
            published_at: well_known(&url, "oauth-protected-resource", url.path()).into(),
        })
    }

    /// The `WWW-Authenticate` for a request with no token, or with one that was refused.
    pub fn challenge(&self, refusal: Option<&Refusal>) -> Option<String> {
        let usual = self.scopes_supported.join(" ");
        let (error, scope) = match refusal {
            None => ("", &usual),
            Some(Refusal::Invalid(_)) => ("error=\"invalid_token\", ", &usual),
            Some(Refusal::Scope(needed)) => ("error=\"insufficient_scope\", ", needed),
            Some(Refusal::Unfit(_) | Refusal::Unavailable) => return None,
        };
        let scope = if scope.is_empty() { String::new() } else { format!(", scope=\"{scope}\"") };
        Some(format!("Bearer {error}resource_metadata=\"{}\"{scope}", self.published_at))
    }
}
