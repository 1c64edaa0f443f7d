//! Responses, and the headers that every one of them has.

use std::io;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderName, HeaderValue, LOCATION};
use remit_mcp::server::Chunk;

use crate::http::Refusal;

pub type Body = UnsyncBoxBody<Chunk, io::Error>;
pub type Response = hyper::Response<Body>;
pub type Answer = Result<Response, Refusal>;

const GUARDS: [(&str, &str); 8] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer` a browser would send our own forms with no origin.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-robots-tag", "noindex"),
];

pub fn guarded(mut response: Response) -> Response {
    let guards = GUARDS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(guards);
    response
}

pub fn text(media_type: &str, text: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(text.into().into()).map_err(io::Error::other).boxed_unsync());
    let media_type = HeaderValue::try_from(format!("{media_type}; charset=utf-8"));
    response.headers_mut().extend(media_type.map(|value| (CONTENT_TYPE, value)));
    response
}

pub fn with_status(status: StatusCode, mut response: Response) -> Response {
    *response.status_mut() = status;
    response
}

pub fn with_header(name: HeaderName, value: &str, mut response: Response) -> Answer {
    response.headers_mut().append(name, value.parse().map_err(Refusal::invalid)?);
    Ok(response)
}

pub fn redirect(to: &str) -> Answer {
    with_header(LOCATION, to, with_status(StatusCode::SEE_OTHER, text("text/plain", "")))
}

/// A page's relative address, with its query.
pub fn address(page: &str, query: impl serde::Serialize) -> String {
    match serde_urlencoded::to_string(query).unwrap_or_default() {
        query if query.is_empty() => page.to_owned(),
        query => format!("{page}?{query}"),
    }
}

pub fn page_of(page: &str, id: &str) -> String {
    address(page, [("id", id)])
}
