//! Signing in with an OIDC provider's access token.
//!
//! `token` checks the signature with `keys`, and `claims` says whom it names. What they find is kept by
//! the token's hash, and counts for as long as the token lasts and its key is published.

mod browser;
mod claims;
mod config;
mod keys;
mod resource;
mod token;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use remit_core::{Millis, Period, PrincipalType, Problem, digest};
use tokio::sync::OnceCell;

pub use self::browser::{Attempt, BrowserClient, Callback};
use self::claims::Claims;
pub use self::claims::{Reviewer, User};
pub use self::config::{ApproversConfig, ProviderConfig, Signing};
use self::keys::{Key, Keys};
pub use self::resource::Resource;
use self::token::{Signed, Unverified};
use crate::held::hold_token;
use crate::now;
use crate::web::{Web, secure_url};

const MOST_VERIFIED: usize = 10_000;
const KEYS_LIFE: Duration = Duration::from_secs(600);

/// Its text holds nothing from the token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// Signing in again may help.
    #[error("the token is refused: {0}")]
    Invalid(&'static str),
    /// It needs these scopes.
    #[error("the token is refused: it needs the scope `{0}`")]
    Scope(String),
    /// It is genuine, and a new one would be no better.
    #[error("the token is refused: {0}")]
    Unfit(Cow<'static, str>),
    #[error("the sign-in provider's keys cannot be fetched just now")]
    Unavailable,
}

/// A token that a provider signed.
pub struct Verified {
    pub user: Result<User, Refusal>,
    pub reviewer: Result<Reviewer, Refusal>,
    pub issued_at: Millis,
    pub expires_at: Millis,
    /// For what the caller does once for each token.
    pub first_use: OnceCell<()>,
    keys: Arc<Keys>,
    signed_by: Arc<Key>,
}

struct Provider {
    name: String,
    config: ProviderConfig,
    required: Vec<String>,
    keys: Arc<Keys>,
}

/// The providers of one configuration.
pub struct SignIn {
    providers: Vec<Provider>,
    resource: Option<Resource>,
    verified: RwLock<HashMap<String, Arc<Verified>>>,
}

type ReadFile<'a> = &'a dyn Fn(&Path) -> Result<String, Problem>;

impl Provider {
    fn new(
        name: &str,
        config: ProviderConfig,
        principal: &PrincipalType,
        read: ReadFile<'_>,
    ) -> Result<Self, Problem> {
        config.check(principal)?;
        let url = |key: &str, text: &str| secure_url(text).map_err(|problem| problem.under(&[&key]));
        url("audience", &config.audience)?;
        let issuer = url("issuer", &config.issuer)?;
        let jwks = config.jwks.as_deref().map(|text| url("jwks", text)).transpose()?;
        let ca = config.ca.as_deref().map(read).transpose();
        let web = ca.and_then(|ca| Web::new(jwks.iter().chain([&issuer]), ca.as_deref()));
        let (web, life) = (web.map_err(|problem| problem.under(&[&"ca"]))?, config.keys_life);
        let keys = Keys::new(web, config.issuer.clone(), jwks, life.map_or(KEYS_LIFE, Period::duration));
        Ok(Self { name: name.to_owned(), required: config.required(principal), config, keys })
    }
}

impl SignIn {
    pub fn new(
        written: BTreeMap<String, ProviderConfig>,
        principal: &PrincipalType,
        read: ReadFile<'_>,
    ) -> Result<Self, Problem> {
        let mut providers: Vec<Provider> = Vec::new();
        for (name, config) in written {
            let provider = providers
                .iter()
                .try_for_each(|other| config.check_beside(&other.name, &other.config))
                .and_then(|()| Provider::new(&name, config, principal, read));
            providers.push(provider.map_err(|problem| problem.under(&[&"sign_in", &name]))?);
        }
        let resource = Resource::new(&Vec::from_iter(providers.iter().map(|provider| &provider.config)));
        Ok(Self { providers, resource, verified: RwLock::default() })
    }

    /// `None` if there is no provider.
    pub fn resource(&self) -> Option<&Resource> {
        self.resource.as_ref()
    }

    /// Whether a bearer credential is one for [`SignIn::verify`]. A task's token has no dot.
    pub fn takes(&self, credential: &str) -> bool {
        !self.providers.is_empty() && credential.contains('.')
    }

    /// The one provider that may speak for this user.
    pub fn provider_of(&self, tenant: &str, user: &str) -> Option<&ProviderConfig> {
        let mut all = self.providers.iter().map(|provider| &provider.config);
        all.find(|config| user.starts_with(&config.prefix) && config.tenants.iter().any(|own| own == tenant))
    }

    pub async fn verify(&self, token: &str) -> Result<Arc<Verified>, Refusal> {
        if token.len() > token::MOST_BYTES {
            return Err(Refusal::Invalid("it is longer than the limit of 16 KiB"));
        }
        let hash = digest(&[token.as_bytes()]);
        let mut known = self.verified.read().get(&hash).cloned();
        if let Some(verified) = &known
            && now() < verified.expires_at
            && !verified.keys.get(|_| true).await?.has(&verified.signed_by)
        {
            known = None;
        }
        let verified = match known {
            Some(verified) => verified,
            None => self.keep(hash, Box::pin(self.verify_afresh(token)).await?),
        };
        if now() < verified.expires_at { Ok(verified) } else { Err(token::EXPIRED) }
    }

    async fn verify_afresh(&self, text: &str) -> Result<Verified, Refusal> {
        let token = Unverified::read(text)?;
        let provider = self.providers.iter().find(|provider| token.is_from(&provider.config.issuer));
        let Provider { config, required, keys, .. } =
            provider.ok_or(Refusal::Invalid("its issuer is not known"))?;
        let Signed { claims, key, issued_at, expires_at } = token.verify(config, keys).await?;
        let claims = Claims { config, all: claims.node() };
        let (user, reviewer) = (claims.user(required), claims.reviewer());
        if user.is_ok() || reviewer.is_ok() {
            hold_token(text, expires_at);
        }
        let (keys, first_use) = (Arc::clone(keys), OnceCell::new());
        Ok(Verified { user, reviewer, issued_at, expires_at, first_use, keys, signed_by: key })
    }

    fn keep(&self, hash: String, verified: Verified) -> Arc<Verified> {
        let (mut kept, verified) = (self.verified.write(), Arc::new(verified));
        if kept.len() >= MOST_VERIFIED {
            // Each token that is still in use costs one more check.
            kept.clear();
        }
        kept.insert(hash, Arc::clone(&verified));
        verified
    }
}
