//! Tools that Remit runs itself.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use remit_budget::Meter;
use remit_core::{Cause, Definition, Order, Surface};
use remit_json::{Draft, Json, Object};
use remit_mcp::upstream::Error;
use remit_tools::{Fault, Invocation, Lender, Output, Toolbox};

use super::{Answer, Sender};
use crate::pins::{Definitions, keyed};

pub(super) fn definitions(toolbox: &dyn Toolbox) -> Definitions {
    let read = |tool: remit_tools::ToolSpec| {
        Definition::new(Surface::Tool, Json::from_serialize(&tool.definition).ok()?)
    };
    toolbox.tools().into_iter().filter_map(read).map(keyed).collect()
}

pub(super) async fn call(
    toolbox: &dyn Toolbox,
    order: &Order,
    sender: &Sender<'_>,
    lender: &dyn Lender,
) -> Result<Answer, Error> {
    let tool = order.params().get("name").and_then(Draft::as_str).unwrap_or_default();
    let arguments = order.params().get("arguments").and_then(|arguments| arguments.to_json().ok());
    let arguments = arguments.ok_or_else(|| Error::NotSent("it has only tools".into()))?;
    let Sender { principal, operation, own, .. } = *sender;
    let call = Invocation {
        tool: &tool,
        arguments,
        tier: order.tier(),
        is_look_up: order.is_look_up(),
        principal,
        operation,
        version: order.version(),
        own,
        lender,
    };
    let ran = AssertUnwindSafe(toolbox.run(call)).catch_unwind().await;
    match ran.map_err(|_| Error::Lost("the tool panicked".into()))? {
        Ok(Output { result, change }) => {
            Ok(Answer::Result { json: paid_for(&result).map_err(Error::Lost)?, change })
        }
        Err(Fault::Refused(why)) => Ok(Answer::Refused(Cause::Confined.because(why))),
        Err(Fault::Misconfigured(why)) => Ok(Answer::Misconfigured(why)),
        Err(Fault::NotRun(why)) => Err(Error::NotSent(why)),
        Err(Fault::Unknown(why)) => Err(Error::Lost(why)),
    }
}

fn paid_for(result: &Object) -> Result<Json, String> {
    let (json, mut meter) = (result.to_json().map_err(|error| error.to_string())?, Meter::new());
    let paid = meter.reach(json.raw().len()).and_then(|()| meter.nodes(json.nodes()));
    paid.map(|()| json).map_err(|spent| spent.to_string())
}
