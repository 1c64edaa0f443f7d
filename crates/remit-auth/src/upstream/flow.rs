//! An upstream's `auth`, checked and ready to use.

use std::path::Path;
use std::sync::Arc;

use http::Method;
use remit_core::{Period, Problem};
use remit_tools::api::Constant;
use remit_tools::{Secret, Setting};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::config::{AuthConfig, ClientConfig, LoginConfig, Subject};
use crate::oauth::discovery::bare;
use crate::sealed::Row;
use crate::secrets::Handle;
use crate::web::{Web, secure_url};
use crate::{Identity, Purpose, Scope, Secrets, Unavailable, cache};

pub(crate) enum Flow {
    Jwt(Arc<JwtFlow>),
    /// With no JWT, the subject is the user's own token.
    Exchange(Arc<ClientFlow>, Option<Arc<JwtFlow>>),
    ClientCredentials(Arc<ClientFlow>),
    Login(Arc<LoginFlow>),
}

pub(crate) struct JwtFlow {
    pub issuer: String,
    pub audience: String,
    pub life: Period,
}

pub(crate) struct ClientFlow {
    pub config: ClientConfig,
    pub web: Web,
    pub token_url: Url,
    pub id: Value,
    pub secret: Option<Value>,
    pub resource: String,
}

pub(crate) struct LoginFlow {
    pub config: LoginConfig,
    pub upstream: String,
    pub url: Url,
    pub web: Web,
    pub client_secret: Option<Value>,
}

/// A client's id or secret.
pub(crate) enum Value {
    Fixed(SecretString),
    Handle(Arc<Handle>),
}

/// What an upstream's `auth` is read beside.
pub struct Context<'a> {
    pub setting: &'a Setting<'a>,
    pub secrets: &'a Secrets,
    /// Remit's own.
    pub issuer: Option<&'a str>,
    /// The upstream's.
    pub url: &'a str,
    pub ca: Option<&'a Path>,
}

impl Flow {
    pub fn new(config: &AuthConfig, context: &Context<'_>) -> Result<Self, Problem> {
        let url = secure_url(context.url).map_err(|problem| Problem {
            message: "tokens are sent only to an https address".into(),
            ..problem
        })?;
        let (key, flow) = match config {
            AuthConfig::Jwt(jwt) => {
                let audience = jwt.audience.clone().unwrap_or_else(|| bare(&url));
                ("jwt", context.jwt(audience, jwt.life).map(Self::Jwt))
            }
            AuthConfig::Exchange(client) => {
                let signed = (client.subject != Some(Subject::User))
                    .then(|| context.jwt(client.token_url.clone(), None));
                let flow = context
                    .client(client, &url)
                    .and_then(|flow| Ok(Self::Exchange(flow, signed.transpose()?)));
                ("exchange", flow)
            }
            AuthConfig::ClientCredentials(client)
                if client.subject.is_some() || client.client_secret.is_none() =>
            {
                let problem = Problem::new("`client_credentials` has a `client_secret`, and no `subject`");
                ("client_credentials", Err(problem.fix("add the one, or remove the other")))
            }
            AuthConfig::ClientCredentials(client) => {
                ("client_credentials", context.client(client, &url).map(Self::ClientCredentials))
            }
            AuthConfig::Login(login) => ("login", context.login(login, url).map(Self::Login)),
        };
        flow.map_err(|problem| problem.under(&[&key]))
    }

    pub fn scope(&self) -> Scope {
        match self {
            Self::Jwt(_) | Self::Exchange(..) => Scope::User,
            Self::ClientCredentials(client) => client.scope(),
            Self::Login(login) => login.config.per,
        }
    }

    /// Whether a client secret's `tools` allow this.
    pub fn serves(&self, purpose: &Purpose) -> bool {
        let secret = match self {
            Self::Jwt(_) => &None,
            Self::Exchange(client, _) | Self::ClientCredentials(client) => &client.secret,
            Self::Login(login) => &login.client_secret,
        };
        !matches!(secret, Some(Value::Handle(handle)) if !handle.serves(purpose))
    }
}

impl Context<'_> {
    fn jwt(&self, audience: String, life: Option<Period>) -> Result<Arc<JwtFlow>, Problem> {
        let issuer = self.issuer.ok_or_else(|| {
            Problem::new("a JWT needs an issuer")
                .fix("set `issuer` in `[credentials]` to Remit's own address")
        })?;
        let life = life.unwrap_or(Period::seconds(120));
        if !(10..=3600).contains(&life.duration().as_secs()) {
            return Err(Problem::new("a JWT lasts from 10s to 1h").fix("use `2m`").under(&[&"life"]));
        }
        Ok(Arc::new(JwtFlow { issuer: issuer.to_owned(), audience, life }))
    }

    fn client(&self, config: &ClientConfig, upstream: &Url) -> Result<Arc<ClientFlow>, Problem> {
        let token_url = secure_url(&config.token_url).map_err(|p| p.under(&[&"token_url"]))?;
        let id = match &config.client_id {
            Constant::Text(id) => Value::Fixed(id.as_str().into()),
            Constant::Secret(id) => self.value(id).map_err(|p| p.under(&[&"client_id"]))?,
        };
        Ok(Arc::new(ClientFlow {
            config: config.clone(),
            web: self.web([&token_url], config.ca.as_deref())?,
            token_url,
            id,
            secret: self.client_secret(config.client_secret.as_ref())?,
            resource: config.resource.clone().unwrap_or_else(|| bare(upstream)),
        }))
    }

    fn login(&self, config: &LoginConfig, url: Url) -> Result<Arc<LoginFlow>, Problem> {
        let issuer =
            config.issuer.as_deref().map(secure_url).transpose().map_err(|p| p.under(&[&"issuer"]))?;
        if config.client_secret.is_some() && (issuer.is_none() || config.client_id.is_none()) {
            let problem = Problem::new("the upstream could send this secret to any authorization server");
            return Err(problem.fix("set `issuer` and `client_id`").under(&[&"client_secret"]));
        }
        let client_secret = self.client_secret(config.client_secret.as_ref())?;
        if client_secret.as_ref().is_some_and(|secret| secret.scope() > config.per) {
            let problem = Problem::new("this secret differs between callers who share a login");
            return Err(problem.fix("set `per` to match it").under(&[&"client_secret"]));
        }
        let web = self.web(issuer.iter().chain([&url]), config.ca.as_deref().or(self.ca))?;
        Ok(Arc::new(LoginFlow {
            config: config.clone(),
            upstream: self.setting.name.to_owned(),
            url,
            web,
            client_secret,
        }))
    }

    fn web<'a>(&self, trusted: impl IntoIterator<Item = &'a Url>, ca: Option<&Path>) -> Result<Web, Problem> {
        let pem = ca.map(self.setting.text).transpose();
        pem.and_then(|pem| Web::new(trusted, pem.as_deref())).map_err(|p| p.under(&[&"ca"]))
    }

    fn client_secret(&self, secret: Option<&Secret>) -> Result<Option<Value>, Problem> {
        secret.map(|secret| self.value(secret)).transpose().map_err(|p| p.under(&[&"client_secret"]))
    }

    fn value(&self, secret: &Secret) -> Result<Value, Problem> {
        match secret {
            Secret::Handle(name) => {
                self.secrets.handle(name, Some(self.setting.name)).cloned().map(Value::Handle)
            }
            Secret::Env(_) | Secret::File(_) => (self.setting.secret)(secret).map(Value::Fixed),
        }
    }
}

impl Value {
    fn scope(&self) -> Scope {
        match self {
            Self::Fixed(_) => Scope::Everyone,
            Self::Handle(handle) => handle.scope(),
        }
    }

    /// To be posted to `to`.
    pub async fn text(&self, owner: &Identity, to: &Url) -> Result<String, Unavailable> {
        match self {
            Self::Fixed(value) => Ok(value.expose_secret().to_owned()),
            Self::Handle(handle) if handle.may_reach(Some((&Method::POST, to))) => {
                Ok(handle.value(owner, &[]).await?.expose_secret().to_owned())
            }
            Self::Handle(_) => {
                Err(Unavailable("the client's secret has no route to the authorization server".into()))
            }
        }
    }
}

impl ClientFlow {
    pub fn scope(&self) -> Scope {
        self.id.scope().max(self.secret.as_ref().map_or(Scope::Everyone, Value::scope))
    }
}

impl LoginFlow {
    /// The address is in its name, so a token never follows an upstream that is pointed elsewhere.
    pub fn row(&self, owner: &Identity) -> Row {
        let [issuer, id] =
            [&self.config.issuer, &self.config.client_id].map(|it| it.as_deref().unwrap_or_default());
        let name = cache::key(&[&self.upstream, &bare(&self.url), issuer, id, &owner.user]);
        Row { kind: "login", tenant: owner.tenant.clone(), name }
    }
}
