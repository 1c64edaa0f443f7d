//! The credentials of one upstream, and lending them for one call.

mod client;
mod config;
mod flow;

use std::sync::Arc;

use remit_core::Problem;
use remit_tools::{Fault, Lender, Lent, Target};
use secrecy::{ExposeSecret, SecretString};

use self::client::Asker;
pub use self::config::{AuthConfig, CredentialsConfig};
pub use self::flow::Context;
pub(crate) use self::flow::LoginFlow;
use self::flow::{ClientFlow, Flow, JwtFlow};
use crate::cache::{self, Cache, Fresh};
use crate::held::hold_token;
use crate::{Broker, Caller, Identity, Login, Purpose, Scope, Secrets, Unavailable, now};

/// An upstream's `auth`, with the tokens that it has fetched.
pub struct Auth {
    flow: Flow,
    cache: Cache,
}

impl Auth {
    pub fn new(config: &AuthConfig, context: &Context<'_>) -> Result<Self, Problem> {
        Ok(Self { flow: Flow::new(config, context)?, cache: Cache::default() })
    }

    pub fn scope(&self) -> Scope {
        self.flow.scope()
    }

    /// How much of an identity Remit needs in order to list the tools.
    pub fn listing_scope(&self) -> Scope {
        match &self.flow {
            Flow::Exchange(client, None) => client.scope(),
            flow => flow.scope(),
        }
    }

    /// `None` unless a person logs in to this upstream.
    pub fn login(&self, broker: &Arc<Broker>, identity: &Identity) -> Option<Login> {
        let Flow::Login(flow) = &self.flow else { return None };
        Some(Login {
            broker: Arc::clone(broker),
            flow: Arc::clone(flow),
            owner: self.scope().owner(identity),
        })
    }

    async fn token(
        &self,
        broker: &Arc<Broker>,
        caller: &Caller,
        rejected: &[SecretString],
    ) -> Result<SecretString, Unavailable> {
        let (owner, cache) = (self.scope().owner(&caller.identity), &self.cache);
        let key = |more: [&str; 2]| cache::key(&[&[&*owner.tenant, &*owner.user], more.as_slice()].concat());
        let of_call = || match &caller.purpose {
            Purpose::Call { task, action } => key([task, action]),
            Purpose::Listing | Purpose::Session => key(["", ""]),
        };
        let job = || Job { broker: Arc::clone(broker), caller: caller.clone(), rejected: rejected.to_vec() };
        match (&self.flow, &caller.purpose) {
            (Flow::Jwt(jwt), _) => cache.get(of_call(), rejected, || job().signed(Arc::clone(jwt))).await,
            (Flow::Exchange(client, Some(jwt)), _) => {
                cache.get(of_call(), rejected, || job().exchanged(Arc::clone(client), Arc::clone(jwt))).await
            }
            // Nobody has signed in when Remit lists the tools, so it does that as itself.
            (Flow::ClientCredentials(client), _) | (Flow::Exchange(client, None), Purpose::Listing) => {
                cache.get(key(["", ""]), rejected, || job().own(Arc::clone(client))).await
            }
            (Flow::Exchange(client, None), _) => {
                let subject = broker.token_of(caller);
                let subject = subject.ok_or_else(|| {
                    Unavailable("the user has not signed in to this task with a token of their own".into())
                })?;
                let key = key(["", subject.expose_secret()]);
                cache.get(key, rejected, || job().users_exchanged(Arc::clone(client), subject)).await
            }
            (Flow::Login(flow), _) => {
                cache.get(key(["", ""]), rejected, || job().logged_in(Arc::clone(flow), owner.clone())).await
            }
        }
    }
}

/// One fetch of a token. It owns what it needs, since it may outlive its call.
struct Job {
    broker: Arc<Broker>,
    caller: Caller,
    rejected: Vec<SecretString>,
}

type Fetched = Result<Fresh, Unavailable>;

impl Job {
    async fn sign(&self, jwt: &JwtFlow) -> Result<SecretString, Unavailable> {
        let token = self.broker.signer().await?.sign(
            &jwt.issuer,
            &jwt.audience,
            &self.caller,
            jwt.life.duration(),
        )?;
        hold_token(token.expose_secret(), now() + jwt.life.millis());
        Ok(token)
    }

    async fn signed(self, jwt: Arc<JwtFlow>) -> Fetched {
        Ok(Fresh::lasting(self.sign(&jwt).await?, jwt.life.duration() / 2))
    }

    async fn exchanged(self, client: Arc<ClientFlow>, jwt: Arc<JwtFlow>) -> Fetched {
        let asker = Asker::new(&self.broker, &client, &self.caller.identity).await?;
        asker.exchange(&self.sign(&jwt).await?, "jwt").await
    }

    async fn users_exchanged(self, client: Arc<ClientFlow>, subject: SecretString) -> Fetched {
        Asker::new(&self.broker, &client, &self.caller.identity)
            .await?
            .exchange(&subject, "access_token")
            .await
    }

    async fn own(self, client: Arc<ClientFlow>) -> Fetched {
        Asker::new(&self.broker, &client, &self.caller.identity).await?.own_token(&self.rejected).await
    }

    async fn logged_in(self, flow: Arc<LoginFlow>, owner: Identity) -> Fetched {
        let login = Login { broker: self.broker, flow, owner };
        login.shared().token(&self.rejected, &login).await
    }
}

/// All that one upstream may be sent.
pub struct Credentials {
    pub upstream: String,
    pub secrets: Arc<Secrets>,
    pub auth: Option<Auth>,
}

/// One caller's use of them, for one purpose. Every value leaves the broker through this.
#[derive(Clone)]
pub struct Loan {
    pub broker: Arc<Broker>,
    pub credentials: Arc<Credentials>,
    pub caller: Caller,
}

impl From<Unavailable> for Fault {
    fn from(Unavailable(why): Unavailable) -> Self {
        Self::NotRun(format!("{}{why}", Unavailable::PREFIX))
    }
}

impl Lender for Loan {
    fn secret<'a>(&'a self, name: &'a str, to: Target<'a>, rejected: &'a [SecretString]) -> Lent<'a> {
        Box::pin(async move {
            let Credentials { upstream, secrets, .. } = &*self.credentials;
            let handle = secrets.handle(name, Some(upstream)).ok();
            let bound = handle.filter(|handle| handle.may_reach(to) && handle.serves(&self.caller.purpose));
            let Some(handle) = bound else { return Ok(None) };
            Ok(Some(handle.value(&self.caller.identity, rejected).await?))
        })
    }

    fn token<'a>(&'a self, rejected: &'a [SecretString]) -> Lent<'a> {
        Box::pin(async move {
            match &self.credentials.auth {
                None => Ok(None),
                Some(auth) if !auth.flow.serves(&self.caller.purpose) => Err(remit_tools::unbound()),
                Some(auth) => Ok(Some(auth.token(&self.broker, &self.caller, rejected).await?)),
            }
        })
    }
}
