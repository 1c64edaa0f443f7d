//! Who may use a route. A handler names its kind of caller, and is not run for any other.

use hyper::header::{AUTHORIZATION, HeaderName};
use hyper::{HeaderMap, StatusCode};
use remit_budget::Party;
use remit_gateway::telemetry::Scraper;
use remit_gateway::{Approver, Error, Gateway, Host, Session};

use super::asked::Asked;
use super::guard;
use super::reply::Refusal;

/// A kind of bearer credential: its name in the description, and what it is.
pub type Scheme = (&'static str, &'static str);

const TASK_TOKEN: Scheme = ("taskToken", "The token of one task, or the access token of a signed-in user.");
const HOST_KEY: Scheme = ("hostKey", "The key of a host. It reaches the tasks that this host opened.");
const APPROVER_KEY: Scheme =
    ("approverKey", "The key or access token of an approver. It reaches their tenants.");
const METRICS_KEY: Scheme = ("metricsKey", "The key in `[telemetry.metrics]`. It reaches only the metrics.");

pub trait Caller: Sized + Send + 'static {
    /// Any one of them will do.
    const SCHEMES: &[Scheme];

    fn authenticate(asked: &Asked) -> impl Future<Output = Result<Self, Refusal>> + Send;

    /// Whose share its requests use.
    fn party(&self) -> Party<'_> {
        Party::Staff
    }
}

pub struct Anyone;

/// Either may look at a task, or revoke it.
pub enum Keeper {
    Host(Host),
    Approver(Approver),
}

impl Caller for Anyone {
    const SCHEMES: &[Scheme] = &[];

    async fn authenticate(_: &Asked) -> Result<Self, Refusal> {
        Ok(Self)
    }

    fn party(&self) -> Party<'_> {
        Party::Strangers
    }
}

impl Caller for Session {
    const SCHEMES: &[Scheme] = &[TASK_TOKEN];

    async fn authenticate(asked: &Asked) -> Result<Self, Refusal> {
        session(&asked.gateway, &asked.head.headers).await?.ok_or_else(no_session)
    }

    fn party(&self) -> Party<'_> {
        Party::Tenant(self.principal().tenant())
    }
}

impl Caller for Host {
    const SCHEMES: &[Scheme] = &[HOST_KEY];

    async fn authenticate(asked: &Asked) -> Result<Self, Refusal> {
        asked.gateway.host(bearer(&asked.head.headers)).await?.ok_or_else(|| unauthorized("a host key"))
    }
}

impl Caller for Approver {
    const SCHEMES: &[Scheme] = &[APPROVER_KEY];

    async fn authenticate(asked: &Asked) -> Result<Self, Refusal> {
        let approver = asked.gateway.approver(bearer(&asked.head.headers)).await?;
        approver.ok_or_else(|| unauthorized("an approver key"))
    }
}

impl Caller for Keeper {
    const SCHEMES: &[Scheme] = &[HOST_KEY, APPROVER_KEY];

    async fn authenticate(asked: &Asked) -> Result<Self, Refusal> {
        let key = bearer(&asked.head.headers);
        match asked.gateway.host(key).await? {
            Some(host) => Some(Self::Host(host)),
            None => asked.gateway.approver(key).await?.map(Self::Approver),
        }
        .ok_or_else(|| unauthorized("a host or approver key"))
    }
}

impl Caller for Scraper {
    const SCHEMES: &[Scheme] = &[METRICS_KEY];

    async fn authenticate(asked: &Asked) -> Result<Self, Refusal> {
        let scraper = asked.gateway.scraper(bearer(&asked.head.headers));
        scraper.ok_or_else(|| unauthorized("the key in `[telemetry.metrics]`"))
    }
}

pub async fn session(gateway: &Gateway, headers: &HeaderMap) -> Result<Option<Session>, Error> {
    Ok(gateway.session(bearer(headers)).await?.map(|session| session.in_trace(traceparent(headers))))
}

fn traceparent(headers: &HeaderMap) -> Option<&str> {
    const TRACE_PARENT: HeaderName = HeaderName::from_static("traceparent");
    guard::only(headers, &TRACE_PARENT)
}

pub fn no_session() -> Refusal {
    unauthorized("a task token that has not expired or been revoked")
}

/// Empty if there is none, and no credential is empty.
pub fn bearer(headers: &HeaderMap) -> &str {
    let credential = guard::only(headers, &AUTHORIZATION).and_then(|value| value.split_once(' '));
    credential
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or("", |(_, secret)| secret.trim())
}

fn unauthorized(needed: &str) -> Refusal {
    Refusal(StatusCode::UNAUTHORIZED, format!("this needs {needed}, sent as `Authorization: Bearer …`"))
}
