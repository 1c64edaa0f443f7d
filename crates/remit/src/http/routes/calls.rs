//! Listing and calling tools, with a task's token.

use hyper::StatusCode;
use hyper::header::HeaderName;
use remit_gateway::{Session, Status};
use remit_json::{Draft, Json, Node, Object, Type};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::asked::Asked;
use crate::http::inputs::{Body, Exact, Query, Verbatim};
use crate::http::reply::{Refusal, Reply};
use crate::http::route::Route;
use crate::http::{guard, shapes};

pub const MCP: &str = "/mcp";
pub const CALL_HEADERS: &[(&str, &str)] = &[("Idempotency-Key", "The same as `operation_id`.")];
const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

pub fn routes() -> Vec<Route> {
    vec![
        Route::post(MCP, "mcp", "Speaks MCP, over its streamable HTTP transport")
            .takes::<Session, Body<shapes::AnyObject>>(),
        Route::get("/v1/tools", "list_tools", "Lists the tools that a task sees")
            .answers::<shapes::Tools>()
            .to(list),
        Route::post("/v1/calls", "call_tool", "Calls a tool")
            .headers(CALL_HEADERS)
            .answers::<shapes::Outcome>()
            .to(call),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Listing {
    #[serde(default)]
    format: ToolFormat,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ToolFormat {
    #[default]
    Mcp,
    /// For OpenAI's Chat Completions.
    Openai,
    /// For OpenAI's Responses.
    OpenaiResponses,
    Anthropic,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Call {
    tool: String,
    /// An object, or a string that holds one. Numbers keep their digits.
    #[serde(rename = "arguments")]
    #[schemars(with = "Option<serde_json::Value>", extend("type" = ["object", "string", "null"]))]
    _arguments: Option<()>,
    /// The host's id for this call, within its task. A repeat with the same id never runs an effect again.
    operation_id: Option<String>,
}

impl Verbatim for Call {
    const MEMBERS: &[&str] = &["arguments"];
}

impl Exact<Call> {
    /// The tool, its arguments and the host's id.
    pub fn into_parts(self, asked: &Asked) -> Result<(String, Json, Option<String>), Refusal> {
        let Self(Call { tool, operation_id, .. }, body) = self;
        Ok((tool, arguments(asked, body.get("arguments"))?, operation(asked, operation_id)?))
    }
}

fn arguments(asked: &Asked, given: Option<Node<'_>>) -> Result<Json, Refusal> {
    let Some(given) = given.filter(|given| !given.is(Type::Null)) else { return Ok(Json::empty_object()) };
    let arguments = match given.as_str() {
        // What a model writes for a tool that takes nothing.
        Some(text) if text.is_empty() => Json::empty_object(),
        Some(text) => Json::parse(text.into_owned(), asked.gateway.config().limits.json())
            .map_err(|error| Refusal::invalid(format!("arguments: {error}")))?,
        None => given.to_json(),
    };
    let wrong = || Refusal::invalid("`arguments` must be an object, or a string that holds one");
    arguments.node().is(Type::Object).then_some(arguments).ok_or_else(wrong)
}

/// A key that was sent and not understood would leave a retry unprotected, so it is refused.
fn operation(asked: &Asked, in_body: Option<String>) -> Result<Option<String>, Refusal> {
    if !asked.head.headers.contains_key(IDEMPOTENCY_KEY) {
        return Ok(in_body);
    }
    let key = guard::only(&asked.head.headers, &IDEMPOTENCY_KEY)
        .ok_or_else(|| Refusal::invalid("send one `Idempotency-Key`, in ASCII"))?;
    // The header's draft standard puts it in quotes, and most clients do not.
    let key = key.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(key);
    if in_body.is_some_and(|id| id != key) {
        return Err(Refusal::invalid("`Idempotency-Key` and `operation_id` differ"));
    }
    Ok(Some(key.to_owned()))
}

async fn call(asked: Asked, session: Session, call: Exact<Call>) -> Result<Reply, Refusal> {
    let (tool, arguments, operation) = call.into_parts(&asked)?;
    Ok(session.call_once(&tool, arguments, operation).await.into())
}

async fn list(_: Asked, session: Session, Query(listing): Query<Listing>) -> Result<Object, Refusal> {
    let listed = session.all_tools().await.map_err(|stop| {
        let is_down = stop.status == Status::Unavailable;
        Refusal(if is_down { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::FORBIDDEN }, stop.text())
    })?;
    let host_run =
        listed.iter().filter(|tool| tool.is_host_run).filter_map(|tool| tool.definition.get("name"));
    let tools = listed.iter().map(|tool| listing.format.of(&tool.definition));
    Ok(Object::new().with("tools", Vec::from_iter(tools)).with("host_run", Vec::from_iter(host_run)))
}

impl ToolFormat {
    fn of(self, definition: &Json) -> Draft {
        let with_schema_as = |key: &'static str| {
            Object::new()
                .with_some("name", definition.get("name"))
                .with_some("description", definition.get("description"))
                .with_some(key, definition.get("inputSchema"))
        };
        match self {
            Self::Mcp => definition.clone().into(),
            Self::Openai => {
                Object::new().with("type", "function").with("function", with_schema_as("parameters")).into()
            }
            // There `strict` is on unless it is turned off, and it makes every optional argument required.
            Self::OpenaiResponses => {
                with_schema_as("parameters").with("type", "function").with("strict", false).into()
            }
            Self::Anthropic => with_schema_as("input_schema").into(),
        }
    }
}
