//! What a client sends and gets back. None of it is `Debug`, since any of it may hold a credential.

use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, StatusCode};
use http_body_util::Full;
use secrecy::{ExposeSecret, SecretString};
use url::{Position, Url};

use super::{Failure, Origin};

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    /// The client sets `Host`, `Accept-Encoding` and the headers that frame a message, whatever these say.
    /// After a redirect to another origin only `Accept`, `Accept-Language` and `User-Agent` are left.
    pub headers: HeaderMap,
    /// It never follows a redirect to another origin.
    pub body: Bytes,
    /// Each replaces any header or query parameter of its name, and is sent only to the origin of `url`.
    pub credentials: Vec<Credential>,
    pub redirects: Redirects,
    /// A person approved `url`, so its origin need not be listed. It must then have a public address.
    pub is_approved: bool,
    /// It changes something whatever its method says, so it is never sent twice.
    pub has_effect: bool,
}

#[derive(Clone)]
pub enum Credential {
    /// The whole value, such as `Bearer …`.
    Header(HeaderName, SecretString),
    Query(String, SecretString),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Redirects {
    /// A redirect is returned as the response.
    Return,
    /// One to another origin is an error, unless it only moves a read from port 80 to HTTPS.
    SameOrigin,
    /// They may lead to any listed host, but not from HTTPS to HTTP, nor from a public address to a special one.
    Listed,
}

/// Of any status. A server can echo a credential in its headers or body, and that is not removed here.
pub struct Response {
    /// After redirects, and without credentials.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Whole, and decompressed.
    pub body: Bytes,
}

impl Request {
    /// With no headers, body or credentials. It follows redirects within its origin.
    pub fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            headers: HeaderMap::new(),
            body: Bytes::new(),
            credentials: Vec::new(),
            redirects: Redirects::SameOrigin,
            is_approved: false,
            has_effect: false,
        }
    }

    pub(super) fn changes_nothing(&self) -> bool {
        self.method.is_safe() && !self.has_effect
    }

    /// The one place where credentials are opened for sending.
    pub(super) fn on_the_wire(&self, origin: &Origin) -> Result<http::Request<Full<Bytes>>, Failure> {
        let (mut url, mut headers) = (self.url.clone(), self.headers.clone());
        remove_hop_headers(&mut headers);
        headers.remove(header::CONTENT_LENGTH);
        // Some servers refuse an empty write that does not state its length.
        if self.body.is_empty() && [Method::POST, Method::PUT, Method::PATCH].contains(&self.method) {
            headers.insert(header::CONTENT_LENGTH, HeaderValue::from(0));
        }
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        let agent = HeaderValue::from_static(concat!("remit/", env!("CARGO_PKG_VERSION")));
        headers.entry(header::USER_AGENT).or_insert(agent);
        for credential in &self.credentials {
            match credential {
                Credential::Header(name, secret) => {
                    let mut value =
                        HeaderValue::from_str(secret.expose_secret()).map_err(|_| Failure::BadCredential)?;
                    value.set_sensitive(true);
                    headers.insert(name, value);
                }
                Credential::Query(name, secret) => {
                    remove_parameters(&mut url, |key, _| key == name);
                    url.query_pairs_mut().append_pair(name, secret.expose_secret());
                }
            }
        }
        let mut request = http::Request::new(Full::new(self.body.clone()));
        (*request.method_mut(), *request.headers_mut()) = (self.method.clone(), headers);
        let target = &url[Position::BeforePath..Position::AfterQuery];
        address_to(&mut request, origin, target)?;
        Ok(request)
    }
}

/// The `Host` header names the host that was checked, so a shared server cannot be asked for another.
pub(super) fn address_to<B>(
    request: &mut http::Request<B>,
    origin: &Origin,
    target: &str,
) -> Result<(), Failure> {
    *request.uri_mut() = target.parse().map_err(|_| Failure::BadUrl)?;
    request.headers_mut().insert(header::HOST, origin.authority().parse().map_err(|_| Failure::BadUrl)?);
    Ok(())
}

/// Those that concern one connection only (RFC 9110, section 7.6.1).
pub(super) fn remove_hop_headers(headers: &mut HeaderMap) {
    let named = headers.get_all(header::CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let named: Vec<_> = named.flat_map(|list| list.split(',')).map(|name| name.trim().to_owned()).collect();
    let always = "connection keep-alive proxy-connection proxy-authorization te transfer-encoding upgrade";
    for name in named.iter().map(String::as_str).chain(always.split(' ')) {
        headers.remove(name);
    }
}

/// The other parameters keep their spelling, on which a signature may depend.
pub(super) fn remove_parameters(url: &mut Url, is_unwanted: impl Fn(&str, &str) -> bool) {
    let Some(query) = url.query() else { return };
    let is_kept = |pair: &&str| {
        !url::form_urlencoded::parse(pair.as_bytes()).any(|(key, value)| is_unwanted(&key, &value))
    };
    let kept: Vec<_> = query.split('&').filter(is_kept).collect();
    let query = (!kept.is_empty()).then(|| kept.join("&"));
    url.set_query(query.as_deref());
}
