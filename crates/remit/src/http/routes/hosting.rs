//! For a host that runs tools itself, or waits for an operation.

use remit_gateway::{Checked, Host, Outcome, Period, format_time};
use remit_json::{Json, Node, Object, Type};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::calls::{CALL_HEADERS, Call};
use crate::http::asked::Asked;
use crate::http::inputs::{Exact, Query, Verbatim};
use crate::http::reply::{Refusal, Reply};
use crate::http::route::Route;
use crate::http::shapes;

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/v1/tasks/{id}/checks", "check_call", "Decides a call that the host runs itself")
            .headers(CALL_HEADERS)
            .answers::<shapes::Checked>()
            .to(check),
        Route::post(
            "/v1/tasks/{id}/operations/{operation}/report",
            "report_result",
            "Takes the result of a cleared call, and gives what the model may see of it",
        )
        .answers::<shapes::Outcome>()
        .to(report),
        Route::get(
            "/v1/tasks/{id}/operations/{operation}",
            "await_operation",
            "Shows an operation, by Remit's id or the host's, and its outcome if it has run",
        )
        .answers::<shapes::HostedOperation>()
        .to(operation),
    ]
}

/// Exactly one of these.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Report {
    /// An MCP result.
    #[serde(rename = "result")]
    #[schemars(with = "Option<shapes::AnyObject>")]
    _result: Option<()>,
    /// A result that is any JSON value.
    #[serde(rename = "data")]
    #[schemars(with = "Option<Value>")]
    _data: Option<()>,
    /// A result that is text.
    text: Option<String>,
    /// Why the tool failed.
    error: Option<String>,
}

impl Verbatim for Report {
    const MEMBERS: &[&str] = &["result", "data"];
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Patience {
    /// How long to wait while it is pending or running.
    wait: Option<Period>,
}

async fn check(asked: Asked, host: Host, call: Exact<Call>) -> Result<Reply, Refusal> {
    let (tool, arguments, operation) = call.into_parts(&asked)?;
    Ok(match asked.gateway.check(&host, asked.id(), &tool, arguments, operation).await? {
        Checked::Answer(outcome, handover) => (outcome, handover).into(),
        Checked::Run(cleared) => Object::new()
            .with("outcome", "cleared")
            .with("operation", cleared.operation)
            .with("arguments", cleared.arguments)
            .with_some("version", cleared.version)
            .with("report_by", format_time(cleared.report_by))
            .into(),
    })
}

async fn report(asked: Asked, host: Host, Exact(report, body): Exact<Report>) -> Result<Reply, Refusal> {
    let result = mcp_result(report, &body)?;
    Ok(asked.gateway.report_result(&host, asked.id(), asked.parameter("operation"), result).await?.into())
}

fn mcp_result(Report { text, error, .. }: Report, body: &Json) -> Result<Json, Refusal> {
    let saying = |text: String| {
        Object::new().with("content", vec![Object::new().with("type", "text").with("text", text)])
    };
    let of_data = |data: Node<'_>| {
        saying(data.raw().into()).with_some("structuredContent", data.is(Type::Object).then_some(data))
    };
    let given = |key| body.get(key).filter(|value| !value.is(Type::Null));
    let result = match (given("result"), given("data"), text, error) {
        (Some(result), None, None, None) if result.is(Type::Object) => return Ok(result.to_json()),
        (None, Some(data), None, None) => of_data(data),
        (None, None, Some(text), None) => saying(text),
        (None, None, None, Some(error)) => saying(error).with("isError", true),
        // A tool that returns nothing.
        (None, None, None, None) if body.get("data").is_some() => saying("null".into()),
        _ => return Err(Refusal::invalid("give one of `result` (an object), `data`, `text` and `error`")),
    };
    result.to_json().map_err(Refusal::invalid)
}

async fn operation(asked: Asked, host: Host, Query(patience): Query<Patience>) -> Result<Object, Refusal> {
    let look = |patience| asked.gateway.operation(&host, asked.id(), asked.parameter("operation"), patience);
    let (operation, outcome) = asked.long_poll(patience.wait, look).await?;
    Ok(operation.summary().with_some("answer", outcome.map(Outcome::into_object)))
}
