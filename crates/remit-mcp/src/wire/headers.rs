//! The HTTP headers that mirror parts of a message.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};
use remit_json::{Json, Node, Type};

pub const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
pub const METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub const NAME: HeaderName = HeaderName::from_static("mcp-name");
pub const PARAM_PREFIX: &str = "mcp-param-";

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";

const ANNOTATION: &str = "x-mcp-header";

/// A media type without its parameters.
pub fn essence(media_type: &str) -> &str {
    media_type.split(';').next().unwrap_or_default().trim()
}

pub fn has_content_type(headers: &HeaderMap, expected: &str) -> bool {
    let stated = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    stated.is_some_and(|stated| essence(stated).eq_ignore_ascii_case(expected))
}

fn base64_part(text: &str) -> Option<&str> {
    text.strip_prefix("=?base64?")?.strip_suffix("?=")
}

pub fn encode(text: &str) -> Result<HeaderValue, http::Error> {
    let printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    Ok(if printable && text.trim() == text && base64_part(text).is_none() {
        HeaderValue::from_str(text)?
    } else {
        HeaderValue::try_from(format!("=?base64?{}?=", STANDARD.encode(text)))?
    })
}

pub fn decode(text: &str) -> Option<Cow<'_, str>> {
    match base64_part(text) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok().map(Cow::Owned),
        None => Some(Cow::Borrowed(text)),
    }
}

/// An argument that a tool's schema mirrors into a header.
pub struct Mirror<'a> {
    pub header: HeaderName,
    argument: Option<Node<'a>>,
}

impl<'a> Mirror<'a> {
    /// A quick test that spares most calls the walk.
    pub fn any_in(schema: &Json) -> bool {
        schema.raw().contains(ANNOTATION)
    }

    pub fn all(schema: Node<'_>, arguments: Option<Node<'a>>) -> Vec<Self> {
        let mut found = Vec::new();
        for (name, property) in schema.get("properties").into_iter().flat_map(Node::entries) {
            let argument = arguments.and_then(|arguments| arguments.get(&name));
            let suffix = property.get_str(ANNOTATION).filter(|suffix| !suffix.is_empty());
            let header =
                suffix.and_then(|suffix| HeaderName::try_from(format!("{PARAM_PREFIX}{suffix}")).ok());
            found.extend(header.map(|header| Self { header, argument }));
            found.extend(Self::all(property, argument));
        }
        found
    }

    /// What the header must say. `None`: it must be absent.
    pub fn text(&self) -> Option<Cow<'a, str>> {
        let argument = self.argument?;
        if argument.is(Type::Number) {
            Some(without_zero_fraction(argument.raw()).into())
        } else {
            argument.scalar()
        }
    }

    pub fn agrees_with(&self, header: &str) -> bool {
        let is_number = self.argument.is_some_and(|argument| argument.is(Type::Number));
        self.text().as_deref() == Some(if is_number { without_zero_fraction(header) } else { header })
    }
}

/// `42.0` is `42`. Comparing as floats would also make neighbouring large integers equal.
fn without_zero_fraction(number: &str) -> &str {
    match number.split_once('.') {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => whole,
        _ => number,
    }
}
