//! A person's login to an MCP server, by the MCP authorization specification.

use std::sync::Arc;
use std::time::Duration;

use remit_core::Millis;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::discovery::{Found, discover};
use super::stored::{Renewal, Shared, Stored};
use super::token::{Client, ClientAuth, Failure, Line, Tokens, answer, seconds};
use super::{code_challenge, problem};
use crate::root_key::random;
use crate::upstream::LoginFlow;
use crate::{Broker, Identity, Unavailable, web};

const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
/// A token of no stated life is used until it is rejected.
const NO_END: Millis = Millis::MAX;

/// What it takes to renew a login, and to end it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Grant {
    /// Its secret is here only if Remit registered it.
    client: Client,
    token_url: String,
    revocation_url: Option<String>,
    resource: String,
}

/// The login of one owner to one upstream.
pub struct Login {
    pub(crate) broker: Arc<Broker>,
    pub(crate) flow: Arc<LoginFlow>,
    pub(crate) owner: Identity,
}

/// A login that waits for the browser's redirect.
pub struct BrowserLogin<'a> {
    /// For the person to open.
    pub url: Url,
    login: &'a Login,
    found: Found,
    grant: Grant,
    redirect: String,
    state: String,
    verifier: String,
}

/// A login that waits for a person to enter a code elsewhere (RFC 8628).
pub struct DeviceLogin<'a> {
    pub url: Url,
    /// The server wrote it.
    pub user_code: String,
    login: &'a Login,
    grant: Grant,
    device_code: String,
    interval: Duration,
}

impl Login {
    /// The port that the redirect must come to, or 0 for any.
    pub fn port(&self) -> u16 {
        self.flow.config.port.unwrap_or(0)
    }

    pub async fn by_browser(&self, redirect: String) -> Result<BrowserLogin<'_>, Unavailable> {
        let found = self.discover().await?;
        if !found.server.code_challenge_methods_supported.iter().any(|method| method == "S256") {
            return Err(problem("the authorization server does not offer PKCE with S256"));
        }
        let mut url = self.endpoint("authorization", found.server.authorization_endpoint.as_deref())?;
        let wish = json!({ "grant_types": ["authorization_code", "refresh_token"], "response_types": ["code"], "redirect_uris": [redirect] });
        let grant = self.grant(&found, wish).await?;
        let (state, verifier, scope) = (random(), random(), self.scope(&found));
        let challenge = code_challenge(&verifier);
        // OpenID providers grant offline access only with this prompt.
        let prompt = if scope.split(' ').any(|scope| scope == "offline_access") { "consent" } else { "" };
        let query = [
            ("response_type", "code"),
            ("client_id", &grant.client.id),
            ("redirect_uri", &redirect),
            ("state", &state),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
            ("resource", &grant.resource),
            ("scope", &scope),
            ("prompt", prompt),
        ];
        url.query_pairs_mut().extend_pairs(query.iter().filter(|(_, value)| !value.is_empty()));
        Ok(BrowserLogin { url, login: self, found, grant, redirect, state, verifier })
    }

    pub async fn by_device(&self) -> Result<DeviceLogin<'_>, Unavailable> {
        let found = self.discover().await?;
        let endpoint = self.endpoint("device", found.server.device_authorization_endpoint.as_deref())?;
        let wish = json!({ "grant_types": [DEVICE_GRANT, "refresh_token"], "response_types": [], "redirect_uris": [] });
        let grant = self.grant(&found, wish).await?;
        let (client, scope) = (self.client(&grant, &endpoint).await?, self.scope(&found));
        let begun =
            self.line(&client).post(&endpoint, &[("scope", &scope), ("resource", &grant.resource)]).await?;
        let text = |key| begun.get(key).and_then(Value::as_str);
        let url =
            self.endpoint("verification", text("verification_uri_complete").or(text("verification_uri")))?;
        let (Some(user_code), Some(device_code)) = (text("user_code"), text("device_code")) else {
            return Err(problem("the authorization server gave no code"));
        };
        let interval = Duration::from_secs(seconds(&begun, "interval").unwrap_or(5).into());
        Ok(DeviceLogin {
            url,
            user_code: user_code.into(),
            login: self,
            grant,
            device_code: device_code.into(),
            interval,
        })
    }

    /// Forgets the tokens. Gives `None` if there were none, and else whether the server revoked them too.
    pub async fn end(&self) -> Result<Option<bool>, Unavailable> {
        let shared = self.shared();
        loop {
            let (Some(version), stored) = shared.read().await? else { return Ok(None) };
            if self.broker.sealed.delete(&shared.row, version).await? {
                return Ok(Some(self.revoke(stored).await.is_some()));
            }
        }
    }

    /// RFC 7009.
    async fn revoke(&self, stored: Stored) -> Option<()> {
        let (grant, tokens) = stored.grant.zip(stored.tokens)?;
        let url = self.endpoint("revocation", grant.revocation_url.as_deref()).ok()?;
        let (client, token) =
            (self.client(&grant, &url).await.ok()?, tokens.refresh.unwrap_or(tokens.access));
        self.line(&client).post(&url, &[("token", &token)]).await.ok().map(drop)
    }

    pub(crate) fn shared(&self) -> Shared<'_> {
        Shared { broker: &self.broker, row: self.flow.row(&self.owner) }
    }

    async fn discover(&self) -> Result<Found, Unavailable> {
        discover(&self.flow.web, &self.flow.url, self.flow.config.issuer.as_deref()).await
    }

    /// Also for a page that a person will open, which Remit itself never asks for.
    fn endpoint(&self, name: &str, text: Option<&str>) -> Result<Url, Unavailable> {
        let text =
            text.ok_or_else(|| Unavailable(format!("the authorization server has no {name} endpoint")))?;
        let url = Url::parse(text).ok().filter(|url| self.flow.web.may_reach(url));
        url.ok_or_else(|| {
            Unavailable(format!("the authorization server's {name} endpoint is not a public https address"))
        })
    }

    fn scope(&self, found: &Found) -> String {
        let offline = "offline_access";
        let is_offered = found.server.scopes_supported.iter().any(|scope| scope == offline);
        match &self.flow.config.scopes {
            Some(scopes) => scopes.join(" "),
            None if is_offered && !found.scope.is_empty() && !found.scope.contains(offline) => {
                format!("{} {offline}", found.scope)
            }
            None => found.scope.clone(),
        }
    }

    async fn grant(&self, found: &Found, wish: Value) -> Result<Grant, Unavailable> {
        let server = &found.server;
        let token_url = self.endpoint("token", server.token_endpoint.as_deref())?.into();
        let auth = server.client_auth();
        let client = match &self.flow.config.client_id {
            Some(id) => Client { id: id.clone(), secret: None, auth },
            None => self.register(server.registration_endpoint.as_deref(), wish, auth).await?,
        };
        Ok(Grant {
            client,
            token_url,
            revocation_url: server.revocation_endpoint.clone(),
            resource: found.resource.clone(),
        })
    }

    /// RFC 7591.
    async fn register(
        &self,
        endpoint: Option<&str>,
        mut wish: Value,
        auth: ClientAuth,
    ) -> Result<Client, Unavailable> {
        let url = self
            .endpoint("registration", endpoint)
            .map_err(|why| Unavailable(format!("{why}; set `client_id`")))?;
        let about = [
            ("client_name", "Remit"),
            ("application_type", "native"),
            ("token_endpoint_auth_method", "none"),
        ];
        wish.as_object_mut()
            .into_iter()
            .for_each(|wish| wish.extend(about.map(|(key, value)| (key.into(), value.into()))));
        let response = self.flow.web.send(web::post(&url, "application/json", wish.to_string())).await;
        let registered = answer(&response.map_err(Failure::from)?)?;
        let text = |key| registered.get(key).and_then(Value::as_str);
        let id = text("client_id")
            .ok_or_else(|| problem("the authorization server gave no client id"))?
            .to_owned();
        let secret = text("client_secret").map(str::to_owned);
        Ok(match text("token_endpoint_auth_method") {
            Some("none") => Client { id, secret: None, auth },
            Some("client_secret_post") => Client { id, secret, auth: ClientAuth::Post },
            Some("client_secret_basic") => Client { id, secret, auth: ClientAuth::Basic },
            _ => Client { id, secret, auth },
        })
    }

    async fn client(&self, grant: &Grant, to: &Url) -> Result<Client, Unavailable> {
        let Some(secret) = &self.flow.client_secret else { return Ok(grant.client.clone()) };
        Ok(Client { secret: Some(secret.text(&self.owner, to).await?), ..grant.client.clone() })
    }

    fn line<'a>(&'a self, client: &'a Client) -> Line<'a> {
        Line { web: &self.flow.web, client }
    }

    async fn tokens(&self, grant: &Grant, form: &[(&str, &str)]) -> Result<Tokens, Failure> {
        let url = self.endpoint("token", Some(&grant.token_url))?;
        let form = [form, &[("resource", &grant.resource)]].concat();
        self.line(&self.client(grant, &url).await?).tokens(&url, &form, NO_END).await
    }

    async fn keep(&self, grant: &Grant, tokens: Tokens) -> Result<(), Unavailable> {
        let (shared, stored) =
            (self.shared(), Stored { tokens: Some(tokens), grant: Some(grant.clone()), leased_until: 0 });
        while self.broker.sealed.put(&shared.row, shared.read().await?.0, &stored).await?.is_none() {}
        Ok(())
    }

    fn needed(&self) -> Unavailable {
        Unavailable(format!(
            "there is no login under this root key, or it has ended; run `remit login {}`",
            self.flow.upstream
        ))
    }
}

fn renewable(stored: &Stored) -> Option<(&Grant, &String)> {
    stored.grant.as_ref().zip(stored.tokens.as_ref()?.refresh.as_ref())
}

impl Renewal for Login {
    fn obstacle(&self, stored: &Stored) -> Option<Unavailable> {
        renewable(stored).is_none().then(|| self.needed())
    }

    async fn renew(&self, stored: &Stored) -> Result<Tokens, Failure> {
        let (grant, refresh) = renewable(stored).ok_or_else(|| self.needed())?;
        let tokens =
            self.tokens(grant, &[("grant_type", "refresh_token"), ("refresh_token", refresh)]).await?;
        Ok(Tokens { refresh: tokens.refresh.or_else(|| Some(refresh.clone())), ..tokens })
    }
}

/// The value of a parameter that comes exactly once.
fn parameter(url: &Url, name: &str) -> Option<String> {
    let mut values = url.query_pairs().filter(|(key, _)| key == name).map(|(_, value)| value.into_owned());
    values.next().filter(|_| values.next().is_none())
}

impl BrowserLogin<'_> {
    /// Whether a redirect belongs to this login. Any web page can send the browser to the listener.
    pub fn expects(&self, redirected: &Url) -> bool {
        // Digests, so that the time taken tells nothing of the state.
        let hash = |state: &str| crate::cache::key(&[state]);
        parameter(redirected, "state").is_some_and(|state| hash(&state) == hash(&self.state))
    }

    pub async fn finish(self, redirected: &Url) -> Result<(), Unavailable> {
        if !self.expects(redirected) {
            return Err(problem("that address is not the answer to this login"));
        }
        // RFC 9207: a code from one server must never be sent to another.
        let server = &self.found.server;
        let has_issuer = redirected.query_pairs().any(|(key, _)| key == "iss");
        if (has_issuer || server.authorization_response_iss_parameter_supported)
            && parameter(redirected, "iss").as_ref() != Some(&server.issuer)
        {
            return Err(problem("the answer does not come from the authorization server that was asked"));
        }
        let code = parameter(redirected, "code")
            .ok_or_else(|| Failure::named(parameter(redirected, "error").as_deref()))?;
        let form = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("redirect_uri", &self.redirect),
            ("code_verifier", &self.verifier),
        ];
        self.login.keep(&self.grant, self.login.tokens(&self.grant, &form).await?).await
    }
}

impl DeviceLogin<'_> {
    /// Waits for the person, for as long as the server does.
    pub async fn finish(mut self) -> Result<(), Unavailable> {
        loop {
            tokio::time::sleep(self.interval).await;
            let form = [("grant_type", DEVICE_GRANT), ("device_code", &self.device_code)];
            match self.login.tokens(&self.grant, &form).await {
                Err(Failure::Refused("authorization_pending")) => {}
                Err(Failure::Refused("slow_down")) => self.interval += Duration::from_secs(5),
                answered => return self.login.keep(&self.grant, answered?).await,
            }
        }
    }
}
