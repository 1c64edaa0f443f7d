//! Small, bounded requests to token and discovery endpoints, through the egress guard.

use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use http::{Method, StatusCode};
use remit_core::Problem;
use remit_tools::egress::{
    self, AddressRange, Client, Guard, HostPattern, Limits, Origin, Redirects, Request, Response,
};
use serde::de::DeserializeOwned;
use url::{Url, form_urlencoded};

const LIMITS: Limits = Limits { redirects: 3, bytes: 1 << 20, time: Duration::from_secs(10) };

/// Its text holds no credential, no URL and nothing that a server wrote.
#[derive(Debug, thiserror::Error)]
pub enum WebError {
    #[error("its address is not HTTPS, nor on this machine")]
    Insecure,
    #[error(transparent)]
    Unanswered(#[from] egress::Error),
    #[error("it answered HTTP {}", .0.as_u16())]
    Status(StatusCode),
    #[error("its answer is not the JSON that was expected")]
    Malformed,
}

pub struct Web(Client);

impl Web {
    /// The operator wrote `trusted`, so those origins may be in a private network. Any other address comes
    /// from some server's metadata, and must be public. `ca_pem` is trusted beside the system's roots.
    pub fn new<'a>(
        trusted: impl IntoIterator<Item = &'a Url>,
        ca_pem: Option<&str>,
    ) -> Result<Self, Problem> {
        let origins = trusted.into_iter().filter_map(|url| Origin::of(url).ok());
        let hosts: Vec<HostPattern> = origins.map(Into::into).collect();
        let client = Client::new(Guard::new(&hosts, &AddressRange::anywhere()), LIMITS);
        Ok(Self(match ca_pem {
            Some(pem) => client.with_extra_ca(pem)?,
            None => client,
        }))
    }

    /// False if it is plain, with no look-up, that a request to `url` would be refused.
    pub fn may_reach(&self, url: &Url) -> bool {
        is_secure(url) && Origin::of(url).is_ok_and(|origin| !self.0.guard().rules_out(&origin))
    }

    /// A document that is served with status 200.
    pub async fn get<T: DeserializeOwned>(&self, url: &Url) -> Result<T, WebError> {
        let response = self.send(Request::new(Method::GET, url.clone())).await?;
        if response.status == StatusCode::OK {
            json(&response)
        } else {
            Err(WebError::Status(response.status))
        }
    }

    /// Gives a response of any status. Only a `GET` with no credential follows redirects, within its origin.
    pub async fn send(&self, mut request: Request) -> Result<Response, WebError> {
        if !is_secure(&request.url) {
            return Err(WebError::Insecure);
        }
        let is_bare = request.method == Method::GET && request.credentials.is_empty();
        request.redirects = if is_bare { Redirects::SameOrigin } else { Redirects::Return };
        request.is_approved = true;
        request.headers.entry(ACCEPT).or_insert(HeaderValue::from_static("application/json"));
        Ok(self.0.send(request).await?)
    }
}

pub fn post(url: &Url, content_type: &'static str, body: String) -> Request {
    let mut request = Request { body: body.into(), ..Request::new(Method::POST, url.clone()) };
    request.headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    request
}

pub fn post_form(url: &Url, fields: &[(&str, &str)]) -> Request {
    let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    post(url, "application/x-www-form-urlencoded", body)
}

/// The parser's own error could quote a token.
pub fn json<T: DeserializeOwned>(response: &Response) -> Result<T, WebError> {
    serde_json::from_slice(&response.body).map_err(|_| WebError::Malformed)
}

/// HTTPS, or plain HTTP that does not leave the machine.
pub fn is_secure(url: &Url) -> bool {
    Origin::of(url).is_ok()
        && (url.scheme() == "https" || url.host_str().is_some_and(egress::is_loopback_name))
}

/// An address in the configuration that tokens go to, or keys come from.
pub fn secure_url(text: &str) -> Result<Url, Problem> {
    Url::parse(text).ok().filter(|url| is_secure(url) && url.fragment().is_none()).ok_or_else(|| {
        Problem::new("this is not an https address with no user name or fragment")
            .fix("write it like `https://login.example.com`; plain http is only for loopback")
    })
}
