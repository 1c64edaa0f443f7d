//! `[console]`, as it is written and as it is used.

use std::collections::BTreeMap;

use remit_auth::sign_in::{BrowserClient, SignIn};
use remit_auth::web::secure_url;
use remit_core::{Period, Problem};
use remit_tools::Secret;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

pub(super) const SESSION_LIFE: Period = Period::seconds(8 * 3600);

/// The web console, under `/console`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ConsoleConfig {
    /// Whether `remit serve` serves it.
    pub enabled: bool,
    /// The origin at which browsers reach Remit, such as `https://remit.example.com`.
    pub url: Option<String>,
    /// How long a person stays signed in.
    pub session_life: Period,
    /// The console's own OAuth client at a provider, under that provider's name.
    pub sign_in: BTreeMap<String, ConsoleClient>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConsoleClient {
    /// One of the provider's `approvers.clients`.
    pub client_id: String,
    /// Left out for a public client.
    pub client_secret: Option<Secret>,
    /// Scopes to ask for beside `openid` and the approvers' own.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// More parameters for the authorization request. By default, `resource` names the approvers' audience.
    pub parameters: Option<BTreeMap<String, String>>,
}

pub struct Settings {
    pub enabled: bool,
    pub url: Option<Url>,
    pub(super) session_life: Period,
    pub(super) clients: BTreeMap<String, BrowserClient>,
}

impl Default for ConsoleConfig {
    fn default() -> Self {
        Self { enabled: true, url: None, session_life: SESSION_LIFE, sign_in: BTreeMap::new() }
    }
}

impl ConsoleConfig {
    pub(crate) fn build(
        self,
        providers: &SignIn,
        read: &dyn Fn(&Secret) -> Result<SecretString, Problem>,
    ) -> Result<Settings, Problem> {
        let url = self.url.as_deref().map(origin).transpose().map_err(|p| p.under(&[&"console", &"url"]))?;
        let mut clients = BTreeMap::new();
        for (name, ConsoleClient { client_id, client_secret, scopes, parameters }) in self.sign_in {
            let place = |problem: Problem| problem.under(&[&"console", &"sign_in", &name]);
            if url.is_none() {
                let problem = Problem::new("the provider must be told where to send the browser back to");
                return Err(place(problem.fix("set `url` under `[console]`")));
            }
            let secret = client_secret.as_ref().map(read).transpose();
            let secret = secret.map_err(|problem| place(problem.under(&[&"client_secret"])))?;
            let client =
                providers.browser_client(&name, client_id, secret, &scopes, parameters).map_err(place)?;
            clients.insert(name, client);
        }
        Ok(Settings { enabled: self.enabled, url, session_life: self.session_life, clients })
    }
}

impl Settings {
    /// Those with which a person can sign in.
    pub fn providers(&self) -> impl Iterator<Item = &str> {
        self.clients.keys().map(String::as_str)
    }
}

fn origin(text: &str) -> Result<Url, Problem> {
    Some(secure_url(text)?).filter(|url| url.path() == "/" && url.query().is_none()).ok_or_else(|| {
        Problem::new("this is an origin, with no path").fix("write it like `https://remit.example.com`")
    })
}
