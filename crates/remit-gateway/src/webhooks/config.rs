//! `[webhooks.NAME]`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use remit_auth::web::{Web, secure_url};
use remit_core::{Period, Problem};
use remit_tools::Secret;
use ring::hmac;
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

const A_DAY: Period = Period::seconds(24 * 3600);

/// An address that is told when a call waits for a person. It is sent nothing with which to approve.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WebhookConfig {
    /// HTTPS, or HTTP to a loopback address.
    url: String,
    /// What messages are signed with: `whsec_`, then 24 to 64 random bytes in Base64.
    secret: Secret,
    /// The tenants that it hears of. By default, all.
    tenants: Option<Vec<String>>,
    /// By default, all.
    events: Option<Vec<WebhookEvent>>,
    /// How long a message is tried before it is dropped. By default, 24h.
    give_up_after: Option<Period>,
    /// Certificate authorities to trust beside the system's, in PEM.
    ca: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub(super) enum WebhookEvent {
    /// A call has begun to wait for a person.
    #[serde(rename = "approval.pending")]
    Pending,
    /// It is no longer pending or running.
    #[serde(rename = "approval.settled")]
    Settled,
}

pub(crate) struct Webhook {
    pub(super) name: String,
    pub(super) url: Url,
    pub(super) key: hmac::Key,
    pub(super) web: Web,
    pub(super) give_up_after: Period,
    pub(super) events: Vec<WebhookEvent>,
    tenants: Option<Vec<String>>,
}

impl Webhook {
    pub(super) fn hears_of(&self, tenant: &str) -> bool {
        self.tenants.as_ref().is_none_or(|listed| listed.iter().any(|name| name == tenant))
    }
}

pub(crate) fn build(
    written: BTreeMap<String, WebhookConfig>,
    secret: &dyn Fn(&Secret) -> Result<SecretString, Problem>,
    text: &dyn Fn(&Path) -> Result<String, Problem>,
) -> Result<Vec<Webhook>, Problem> {
    let one = |(name, written): (String, WebhookConfig)| {
        let WebhookConfig { url, secret: signing, tenants, events, give_up_after, ca } = written;
        let at = |key: &str, problem: Problem| problem.under(&[&"webhooks", &name, &key]);
        let url = secure_url(&url).map_err(|problem| at("url", problem))?;
        let key = secret(&signing).and_then(signing_key).map_err(|problem| at("secret", problem))?;
        let ca = ca.as_deref().map(text).transpose();
        let web = ca.and_then(|ca| Web::new([&url], ca.as_deref())).map_err(|problem| at("ca", problem))?;
        let events = events.unwrap_or_else(|| vec![WebhookEvent::Pending, WebhookEvent::Settled]);
        Ok(Webhook { name, url, key, web, give_up_after: give_up_after.unwrap_or(A_DAY), events, tenants })
    };
    written.into_iter().map(one).collect()
}

fn signing_key(secret: SecretString) -> Result<hmac::Key, Problem> {
    let bytes =
        secret.expose_secret().strip_prefix("whsec_").and_then(|text| BASE64_STANDARD.decode(text).ok());
    let bytes = bytes.filter(|bytes| (24..=64).contains(&bytes.len())).ok_or_else(|| {
        Problem::new("this secret is not `whsec_` and then 24 to 64 bytes in Base64")
            .fix("make one with `echo whsec_$(openssl rand -base64 32)`")
    })?;
    Ok(hmac::Key::new(hmac::HMAC_SHA256, &bytes))
}
