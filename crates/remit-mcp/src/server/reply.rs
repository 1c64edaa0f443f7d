//! Putting an outcome into the form that the client's revision requires.

use http::StatusCode;
use remit_json::{Draft, Json, Object, Type};

use super::Options;
use super::call::Outcome;
use super::outgoing::Outgoing;
use crate::wire::names::meta;
use crate::wire::{Id, Malformed, Revision, write};
use crate::{Method, RpcError};

/// A finished response. Only HTTP uses the status.
pub struct Reply {
    pub status: StatusCode,
    pub outgoing: Outgoing,
}

impl Reply {
    /// For a request that was not accepted.
    pub fn refusal(status: StatusCode, id: Option<Id>, error: RpcError) -> Self {
        Self { status, outgoing: write::response(id, Err(error)).into() }
    }

    pub fn to_malformed(malformed: Malformed) -> Self {
        // JSON-RPC has a parse error carry no id.
        let id = malformed.id.filter(|_| malformed.error.code != RpcError::PARSE);
        // Only a want of memory is not the message's own fault.
        let is_spent = malformed.error.code == RpcError::INTERNAL;
        let status = if is_spent { StatusCode::TOO_MANY_REQUESTS } else { StatusCode::BAD_REQUEST };
        Self::refusal(status, id, malformed.error)
    }

    /// `outcome` has been through [`complete`], or asks for input.
    pub fn new(id: Id, revision: Revision, options: &Options, outcome: Outcome) -> Self {
        let modern = revision.is_modern();
        let outcome = outcome.map_err(|error| translate(error, modern)).map(|mut result| {
            if modern {
                result.edit("_meta", |meta| meta.set(meta::SERVER, options.identity()));
            }
            result
        });
        // To a legacy client any other status is a failure of the transport, and 404 a lost session.
        let status = match &outcome {
            Err(error) if modern && error.code == RpcError::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
            Err(error) if modern && error.code == RpcError::MISSING_CAPABILITY => StatusCode::BAD_REQUEST,
            _ => StatusCode::OK,
        };
        Self { status, outgoing: write::response(Some(id), outcome).into() }
    }
}

fn translate(error: RpcError, modern: bool) -> RpcError {
    let code = match error.code {
        RpcError::RESOURCE_NOT_FOUND if modern => RpcError::INVALID_PARAMS,
        RpcError::URL_ELICITATION_REQUIRED if modern => RpcError::INTERNAL,
        RpcError::MISSING_CAPABILITY if !modern => RpcError::INVALID_REQUEST,
        code => code,
    };
    RpcError { code, ..error }
}

/// Marks a result as final, and as never to be shared: it may have been filtered for this caller.
pub fn complete(mut result: Object, revision: Revision, cacheable: bool) -> Object {
    if revision.is_modern() {
        result.set("resultType", "complete");
        if cacheable {
            result.set("ttlMs", 0);
            result.set("cacheScope", "private");
        }
    }
    result
}

/// [`complete`] for a service's result, which may still speak of the hop that it came over.
pub fn adapt(mut result: Object, method: Method, revision: Revision) -> Object {
    result.retain(|key| {
        !matches!(key, "resultType" | "ttlMs" | "cacheScope" | "inputRequests" | "requestState")
    });
    result.edit("_meta", |meta| meta.retain(|key| !meta::is_per_hop(key)));
    let old_content = revision < Revision::Jun2025;
    match method {
        Method::ListTools if !revision.is_modern() => map_items(&mut result, "tools", with_object_output),
        Method::CallTool if !revision.is_modern() => {
            keep_structured_object(&mut result);
            if old_content {
                map_items(&mut result, "content", |block| known_content(block, revision));
            }
        }
        Method::GetPrompt if old_content => map_items(&mut result, "messages", |message| {
            let mut message = message.into_object();
            let content = message.remove("content").map(|block| known_content(block, revision));
            message.with_some("content", content).into()
        }),
        _ => {}
    }
    let cacheable = !matches!(method, Method::CallTool | Method::GetPrompt | Method::Complete);
    complete(result, revision, cacheable)
}

fn map_items(result: &mut Object, key: &'static str, change: impl Fn(Draft) -> Draft) {
    if let Some(items) = result.remove(key) {
        result.set(key, items.into_items().into_iter().map(change).collect::<Vec<_>>());
    }
}

fn member(object: &Draft, key: &str) -> Option<Draft> {
    match object {
        Draft::Kept(json) => json.get(key).map(Draft::from),
        Draft::Object(object) => object.get(key).cloned(),
        _ => None,
    }
}

fn type_is(object: &Draft, expected: &str) -> bool {
    member(object, "type").is_some_and(|stated| stated.as_str().as_deref() == Some(expected))
}

fn text_block(text: String) -> Draft {
    Object::new().with("type", "text").with("text", text).into()
}

/// A legacy client rejects a whole list for one output schema that is not of an object.
fn with_object_output(tool: Draft) -> Draft {
    if member(&tool, "outputSchema").is_none_or(|schema| type_is(&schema, "object")) {
        return tool;
    }
    let mut tool = tool.into_object();
    tool.remove("outputSchema");
    tool.into()
}

/// Legacy structured content is an object. Anything else is left to the text that repeats it.
fn keep_structured_object(result: &mut Object) {
    let is_object = |json: &Json| json.node().is(Type::Object);
    match result.get("structuredContent") {
        None | Some(Draft::Object(_)) => return,
        Some(Draft::Kept(json)) if is_object(json) => return,
        Some(_) => {}
    }
    let structured = result.remove("structuredContent").map(|value| value.to_string());
    let mut content = result.remove("content").map(Draft::into_items).unwrap_or_default();
    if !content.iter().any(|block| type_is(block, "text")) {
        content.extend(structured.filter(|text| text != "null").map(text_block));
    }
    result.set("content", content);
}

/// Turns a kind of content that is newer than the client into text.
fn known_content(block: Draft, revision: Revision) -> Draft {
    if type_is(&block, "resource_link") {
        text_block(block.to_string())
    } else if revision < Revision::Mar2025 && type_is(&block, "audio") {
        text_block(format!("[audio left out: MCP {} cannot carry it]", revision.name()))
    } else {
        block
    }
}
