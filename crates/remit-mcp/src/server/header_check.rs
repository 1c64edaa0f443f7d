//! Refusing a request whose headers tell another story than its body. A proxy in front may have
//! routed or allowed it by the headers, and the body is what would run.

use http::{HeaderMap, HeaderName};
use remit_json::Json;

use super::Service;
use crate::wire::headers::{self, Mirror};
use crate::{Method, RpcError};

/// A header's text. One that repeats could be read either way, so it is refused.
pub fn single<'a>(all: &'a HeaderMap, name: &HeaderName) -> Result<Option<&'a str>, RpcError> {
    let mut values = all.get_all(name).into_iter();
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(value), None) => value.to_str().map(Some).map_err(|_| mismatch(name, "is not printable ASCII")),
        (Some(_), Some(_)) => Err(mismatch(name, "is repeated")),
    }
}

/// Modern requests must have the headers. Legacy ones need not, but what they have must be true.
pub fn check(
    all: &HeaderMap,
    required: bool,
    method: &str,
    params: &Json,
    service: &impl Service,
) -> Result<(), RpcError> {
    let compare = |name: &HeaderName, expected: bool, agrees: &dyn Fn(&str) -> bool| match single(all, name)?
    {
        None if required && expected => Err(mismatch(name, "is missing")),
        Some(text) if !agrees(text) => Err(mismatch(name, "differs from the body")),
        _ => Ok(()),
    };
    compare(&headers::VERSION, true, &|_| true)?;
    compare(&headers::METHOD, true, &|text| text == method)?;

    let method = Method::from_name(method);
    let Some(key) = method.and_then(Method::subject_key) else { return Ok(()) };
    let subject = params.node().get_str(key);
    compare(&headers::NAME, subject.is_some(), &|text| {
        subject.is_some() && headers::decode(text) == subject
    })?;

    let mirrors_matter = method == Some(Method::CallTool)
        && (required || all.keys().any(|name| name.as_str().starts_with(headers::PARAM_PREFIX)));
    let schema = subject.filter(|_| mirrors_matter).and_then(|tool| service.input_schema(&tool));
    let Some(schema) = schema.filter(Mirror::any_in) else { return Ok(()) };
    Mirror::all(schema.node(), params.get("arguments")).iter().try_for_each(|mirror| {
        let agrees = |text: &str| headers::decode(text).is_some_and(|text| mirror.agrees_with(&text));
        compare(&mirror.header, mirror.text().is_some(), &agrees)
    })
}

fn mismatch(name: &HeaderName, fault: &str) -> RpcError {
    RpcError::new(RpcError::HEADER_MISMATCH, format!("the {name} header {fault}"))
}
