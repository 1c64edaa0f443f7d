//! From a server's response to a tool's result.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use http::header::{CONTENT_TYPE, ETAG};
use mime::Mime;
use remit_json::{Json, Limits, Object, Type};

use super::echo::Echoes;
use super::precondition::ETAG_MEMBER;
use super::route::Format;
use crate::Output;
use crate::egress::Response;

/// No header reaches the model: they hold cookies, and links that repeat a query's credential.
pub(super) fn output(response: &Response, echoes: &Echoes, is_look_up: bool) -> Output {
    let etag = response.headers.get(ETAG).filter(|_| is_look_up).and_then(|value| value.to_str().ok());
    let media_type: Option<Mime> =
        response.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.parse().ok());
    let status = format!(
        "HTTP {} {}",
        response.status.as_u16(),
        response.status.canonical_reason().unwrap_or_default()
    );
    let text = decode(&response.body, media_type.as_ref());
    let text = text.as_deref().map(|text| echoes.remove(text).into_owned());
    let output = match text {
        None => Output::text(format!("{status}\n{} bytes that are not text", response.body.len())),
        Some(text) if text.trim().is_empty() => Output::text(status),
        Some(text) if !response.status.is_success() => Output::text(format!("{status}\n{text}")),
        Some(text) if media_type.is_none_or(|media_type| Format::of(&media_type) == Format::Json) => {
            structured(text, etag.map(|etag| echoes.remove(etag).into_owned()))
        }
        Some(text) => Output::text(text),
    };
    if response.status.is_success() { output } else { output.failed() }
}

/// MCP wants an object. What does not parse stays text, which a contract with a filter then withholds.
fn structured(text: String, etag: Option<String>) -> Output {
    let Ok(json) = Json::parse(text.as_str(), Limits { bytes: text.len(), ..Limits::default() }) else {
        return Output::text(text);
    };
    match json.node().json_type() {
        Type::Object if etag.is_some() => {
            Output::data(Object::copy_of(json.node()).with_some(ETAG_MEMBER, etag))
        }
        Type::Object => Output::data(json),
        Type::Array => Output::data(Object::new().with("items", json)),
        Type::Null | Type::Bool | Type::Number | Type::String => {
            Output::data(Object::new().with("value", json))
        }
    }
}

/// A NUL means binary data or undeclared UTF-16, in which a credential would go unseen.
fn decode<'a>(body: &'a [u8], media_type: Option<&Mime>) -> Option<Cow<'a, str>> {
    let charset = media_type.and_then(|media_type| media_type.get_param(mime::CHARSET));
    let encoding = charset.and_then(|name| Encoding::for_label(name.as_str().as_bytes())).unwrap_or(UTF_8);
    let (text, _, is_damaged) = encoding.decode(body);
    let is_declared_text = media_type.is_some_and(|media_type| media_type.type_() == mime::TEXT);
    ((is_declared_text || !is_damaged) && !text.contains('\0')).then_some(text)
}
