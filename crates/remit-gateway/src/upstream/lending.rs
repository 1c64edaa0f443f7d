//! Giving each request the credentials of its caller.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use remit_auth::{Broker, Caller, Identity, Loan, Purpose};
use remit_core::{Order, Request, Surface};
use remit_json::Draft;
use remit_mcp::upstream::Credentials;
use remit_tools::{Fault, Lender};
use secrecy::{ExposeSecret, SecretString};

use super::Sender;
use crate::config::{Lending, McpLending};

#[derive(Clone)]
pub(super) struct Loans {
    pub broker: Arc<Broker>,
    pub lending: Arc<Lending>,
}

pub(super) struct Headers {
    loan: Loan,
    lending: Arc<Lending>,
    may_repeat: bool,
}

pub(super) fn caller(order: &Order, sender: &Sender<'_>) -> Caller {
    let action = match order.request() {
        Request::Use(Surface::Tool) => order.params().get("name").and_then(Draft::as_str).unwrap_or_default(),
        Request::Use(Surface::Prompt) => "prompts/get".into(),
        Request::Use(Surface::Resource) => "resources/read".into(),
        Request::Complete => "completion/complete".into(),
    };
    let identity =
        Identity { tenant: sender.principal.tenant().to_owned(), user: sender.principal.user().to_owned() };
    Caller { identity, purpose: Purpose::Call { task: sender.task.to_owned(), action: action.into_owned() } }
}

impl Loans {
    pub fn to(&self, caller: Caller) -> Loan {
        Loan { broker: Arc::clone(&self.broker), credentials: Arc::clone(&self.lending.credentials), caller }
    }

    pub fn mcp(&self) -> Option<&McpLending> {
        self.lending.mcp.as_ref()
    }

    pub fn headers(&self, caller: Caller, may_repeat: bool) -> Headers {
        Headers { loan: self.to(caller), lending: Arc::clone(&self.lending), may_repeat }
    }

    /// Of Remit's own session.
    pub fn for_listing(&self) -> Option<Arc<dyn Credentials>> {
        let caller = Caller { identity: self.mcp()?.lister.clone(), purpose: Purpose::Listing };
        Some(Arc::new(self.headers(caller, true)))
    }
}

impl Headers {
    pub async fn borrow(&self, rejected: &[SecretString]) -> Result<HeaderMap, Fault> {
        let mut headers = HeaderMap::new();
        let Some(McpLending { url, headers: wanted, .. }) = &self.lending.mcp else { return Ok(headers) };
        for (name, scheme, kept) in wanted {
            let secret = kept.value(&self.loan, Some((&http::Method::POST, url)), rejected).await?;
            headers.insert(name, sensitive(scheme, &secret)?);
        }
        if let Some(token) = self.loan.token(rejected).await? {
            headers.insert(AUTHORIZATION, sensitive("Bearer ", &token)?);
        }
        Ok(headers)
    }
}

fn sensitive(scheme: &str, secret: &SecretString) -> Result<HeaderValue, Fault> {
    let mut value = HeaderValue::try_from(format!("{scheme}{}", secret.expose_secret()))
        .map_err(|_| Fault::NotRun("its credential cannot be sent in a header".into()))?;
    value.set_sensitive(true);
    Ok(value)
}

impl Credentials for Headers {
    fn headers<'a>(&'a self, rejected: Option<&'a HeaderMap>) -> BoxFuture<'a, Result<HeaderMap, String>> {
        Box::pin(async move {
            let values =
                rejected.into_iter().flat_map(HeaderMap::values).filter_map(|value| value.to_str().ok());
            let rejected: Vec<_> = values
                .flat_map(|value| [value, value.trim_start_matches("Bearer ")])
                .map(Into::into)
                .collect();
            self.borrow(&rejected).await.map_err(|fault| match fault {
                Fault::Refused(why)
                | Fault::Misconfigured(why)
                | Fault::NotRun(why)
                | Fault::Unknown(why) => why,
            })
        })
    }

    fn may_repeat(&self) -> bool {
        self.may_repeat
    }
}
