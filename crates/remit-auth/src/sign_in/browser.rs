//! Signing a person in through their browser: the authorization code flow of OpenID Connect, with PKCE.

use std::collections::BTreeMap;

use remit_core::{Problem, digest};
use remit_json::Node;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tokio::sync::OnceCell;
use url::Url;

use super::token::Unverified;
use super::{Provider, SignIn};
use crate::Unavailable;
use crate::oauth::discovery::{self, Server};
use crate::oauth::token::{Client, Failure, Line};
use crate::oauth::{code_challenge, problem};

/// Remit's own registration with one provider.
pub struct BrowserClient {
    provider: String,
    id: String,
    secret: Option<SecretString>,
    scope: String,
    parameters: BTreeMap<String, String>,
    server: OnceCell<Server>,
}

/// One try at signing in. Its state, nonce and verifier all follow from a secret that the browser
/// keeps, so nothing is stored and any replica can finish it.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub secret: &'a str,
    pub redirect: &'a str,
}

/// The query with which the provider sends the browser back.
#[derive(Deserialize)]
pub struct Callback {
    state: Option<String>,
    code: Option<String>,
    iss: Option<String>,
    error: Option<String>,
}

const OWN_PARAMETERS: [&str; 8] = [
    "response_type",
    "client_id",
    "redirect_uri",
    "scope",
    "state",
    "nonce",
    "code_challenge",
    "code_challenge_method",
];

impl Attempt<'_> {
    fn derive(&self, purpose: &str) -> String {
        digest(&[purpose.as_bytes(), self.secret.as_bytes()])
    }
}

impl SignIn {
    /// With no `parameters`, the approvers' audience is asked for as `resource` (RFC 8707).
    pub fn browser_client(
        &self,
        provider: &str,
        id: String,
        secret: Option<SecretString>,
        scopes: &[String],
        parameters: Option<BTreeMap<String, String>>,
    ) -> Result<BrowserClient, Problem> {
        let config = self.named(provider).map(|provider| &provider.config);
        let found = config.and_then(|config| Some((config, config.approvers.as_ref()?)));
        let (config, approvers) = found.ok_or_else(|| {
            Problem::new(format!("no provider named `{provider}` has approvers"))
                .fix(format!("add `[sign_in.{provider}.approvers]`"))
        })?;
        if !approvers.clients.contains(&id) {
            let fix = format!("list it in `clients` under `[sign_in.{provider}.approvers]`");
            return Err(Problem::new("this is not a client of approvers").fix(fix).under(&[&"client_id"]));
        }
        let audience = approvers.audience.as_ref().unwrap_or(&config.audience);
        let parameters = parameters.unwrap_or_else(|| [("resource".into(), audience.clone())].into());
        if let Some(own) = OWN_PARAMETERS.into_iter().find(|own| parameters.contains_key(*own)) {
            let problem = Problem::new(format!("Remit sets `{own}` itself")).fix("leave it out");
            return Err(problem.under(&[&"parameters"]));
        }
        let asked = approvers.scope.iter().chain(scopes).map(String::as_str);
        let scope = Vec::from_iter(["openid"].into_iter().chain(asked)).join(" ");
        Ok(BrowserClient {
            provider: provider.into(),
            id,
            secret,
            scope,
            parameters,
            server: OnceCell::new(),
        })
    }

    /// Where to send the browser.
    pub async fn authorization_url(
        &self,
        client: &BrowserClient,
        attempt: Attempt<'_>,
    ) -> Result<Url, Unavailable> {
        let (provider, server) = self.discover(client).await?;
        let mut url = endpoint(provider, server.authorization_endpoint.as_deref())?;
        let challenge = code_challenge(&attempt.derive("verifier"));
        let (state, nonce) = (attempt.derive("state"), attempt.derive("nonce"));
        let values =
            ["code", &client.id, attempt.redirect, &client.scope, &state, &nonce, &challenge, "S256"];
        url.query_pairs_mut()
            .extend_pairs(OWN_PARAMETERS.iter().zip(values))
            .extend_pairs(&client.parameters);
        Ok(url)
    }

    /// Gives the access token, once the ID token has shown that it answers this attempt. The caller verifies it.
    pub async fn redeem(
        &self,
        client: &BrowserClient,
        attempt: Attempt<'_>,
        callback: &Callback,
    ) -> Result<SecretString, Unavailable> {
        // Digests, so that the time taken tells nothing of the state.
        let hash = |state: &str| digest(&[state.as_bytes()]);
        if callback.state.as_deref().map(hash) != Some(hash(&attempt.derive("state"))) {
            return Err(problem("this answer belongs to a sign-in that this browser did not start"));
        }
        let (provider, server) = self.discover(client).await?;
        // RFC 9207: a code from one server must never be sent to another.
        if (callback.iss.is_some() || server.authorization_response_iss_parameter_supported)
            && callback.iss.as_ref() != Some(&server.issuer)
        {
            return Err(problem("the answer does not come from the provider that was asked"));
        }
        let code = callback.code.as_deref().ok_or_else(|| Failure::named(callback.error.as_deref()))?;
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", attempt.redirect),
            ("code_verifier", &attempt.derive("verifier")),
            ("resource", client.parameters.get("resource").map_or("", String::as_str)),
        ];
        let own = Client {
            id: client.id.clone(),
            secret: client.secret.as_ref().map(|secret| secret.expose_secret().to_owned()),
            auth: server.client_auth(),
        };
        let url = endpoint(provider, server.token_endpoint.as_deref())?;
        let answer = Line { web: &provider.keys.web, client: &own }.post(&url, &form).await?;
        let token = |key| answer.get(key)?.as_str();
        let (id_token, access) = (token("id_token").zip(token("access_token")))
            .ok_or_else(|| problem("the provider gave no ID token, or no access token"))?;
        check_id_token(provider, id_token, &client.id, &attempt.derive("nonce")).await?;
        Ok(access.into())
    }

    fn named(&self, name: &str) -> Option<&Provider> {
        self.providers.iter().find(|provider| provider.name == name)
    }

    /// Once for each configuration, since anyone can start to sign in.
    async fn discover<'a>(
        &'a self,
        client: &'a BrowserClient,
    ) -> Result<(&'a Provider, &'a Server), Unavailable> {
        let provider = self.named(&client.provider).ok_or_else(|| problem("there is no such provider"))?;
        let fetch = || discovery::server(&provider.keys.web, &provider.config.issuer);
        Ok((provider, client.server.get_or_try_init(fetch).await?))
    }
}

fn endpoint(provider: &Provider, text: Option<&str>) -> Result<Url, Unavailable> {
    let url = text.and_then(|text| Url::parse(text).ok()).filter(|url| provider.keys.web.may_reach(url));
    url.ok_or_else(|| problem("the provider's metadata lacks an endpoint that Remit may use"))
}

/// OpenID Connect Core, section 3.1.3.7.
async fn check_id_token(
    provider: &Provider,
    text: &str,
    client: &str,
    nonce: &str,
) -> Result<(), Unavailable> {
    let verified = async { Unverified::read(text)?.verify_signature(&provider.config, &provider.keys).await };
    let signed = verified.await.map_err(|refusal| Unavailable(format!("of the ID token, {refusal}")))?;
    let claims = signed.claims.node();
    let is = |key: &str, wanted: &str| claims.get_str(key).as_deref() == Some(wanted);
    let mut audiences = claims.get("aud").into_iter().flat_map(|aud| aud.items().chain([aud]));
    let is_ours = is("iss", &provider.config.issuer)
        && is("nonce", nonce)
        && audiences.any(|audience| Node::as_str(audience).as_deref() == Some(client))
        && (claims.get("azp").is_none() || is("azp", client));
    is_ours.then_some(()).ok_or_else(|| problem("the ID token was not made for this sign-in"))
}
