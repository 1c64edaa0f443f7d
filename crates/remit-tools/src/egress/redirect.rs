//! What becomes of a request when a server redirects it.

use bytes::Bytes;
use http::header::{self, HeaderMap};
use http::{Method, StatusCode};
use secrecy::ExposeSecret;
use url::Url;

use super::request::remove_parameters;
use super::{Credential, Failure, Origin, Redirects, Request};

/// Where the response says to go, if it is a redirect and the request follows those.
pub(super) fn location(
    request: &Request,
    status: StatusCode,
    headers: &HeaderMap,
) -> Result<Option<Url>, Failure> {
    let is_followed =
        request.redirects != Redirects::Return && matches!(status.as_u16(), 301..=303 | 307 | 308);
    let Some(location) = headers.get(header::LOCATION).filter(|_| is_followed) else { return Ok(None) };
    let mut url =
        request.url.join(&String::from_utf8_lossy(location.as_bytes())).map_err(|_| Failure::Broken)?;
    // Servers often copy the query into the location, and the credential with it.
    for credential in &request.credentials {
        if let Credential::Query(_, secret) = credential {
            remove_parameters(&mut url, |_, value| value.contains(secret.expose_secret()));
        }
    }
    Ok(Some(url))
}

/// Turns `request` into the next one. Whether its host may be reached is the guard's to say.
pub(super) fn follow(request: &mut Request, status: StatusCode, to: Url) -> Result<(), Failure> {
    let (from, next) = (Origin::of(&request.url)?, Origin::of(&to).map_err(|_| Failure::RedirectRefused)?);
    let becomes_get = match status {
        StatusCode::SEE_OTHER => request.method != Method::HEAD,
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => request.method == Method::POST,
        _ => false,
    };
    if becomes_get {
        (request.method, request.body) = (Method::GET, Bytes::new());
        request.headers.remove(header::CONTENT_TYPE);
    }
    if next != from {
        let is_bare_read = request.method.is_safe() && request.body.is_empty();
        let may_leave = request.redirects == Redirects::Listed || next.is_or_secures(&from);
        if !may_leave || !is_bare_read || (from.is_tls && !next.is_tls) {
            return Err(Failure::RedirectRefused);
        }
        // For good: a way back to the first origin would be another server's choice of path.
        request.credentials.clear();
        let harmless = [header::ACCEPT, header::ACCEPT_LANGUAGE, header::USER_AGENT].into_iter();
        request.headers =
            harmless.filter_map(|name| Some((name.clone(), request.headers.remove(name)?))).collect();
    }
    request.url = to;
    Ok(())
}
