//! A toolbox with no gateway before it, so that a test chooses the operation and the version.

use std::path::Path;

use remit_core::{Principal, Tier};
use remit_gateway::Json;
use remit_tools::{Fault, Invocation, OwnFiles, Setting, Toolbox};
use serde_json::{Value, json};

/// Every secret in it has the value `secret`.
pub fn with_setting<T>(base: &Path, secret: &str, build: impl FnOnce(&Setting<'_>) -> T) -> T {
    let (secret, text) =
        (&|_: &_| Ok(secret.into()), &|file: &Path| Ok(std::fs::read_to_string(base.join(file)).unwrap()));
    build(&Setting { name: "own", base, secret, handle: &|_| unreachable!(), text })
}

/// One call at tier 2, as the operation `operation`. It gives the result, or why it was refused.
pub async fn effect(
    toolbox: &dyn Toolbox,
    (tool, arguments): (&str, Value),
    operation: &str,
    version: Option<&str>,
) -> Result<Value, String> {
    let principal =
        Principal::authenticated("ann".into(), "acme".into(), Json::from_serialize(&json!({})).unwrap());
    let call = Invocation {
        tool,
        arguments: Json::from_serialize(&arguments).unwrap(),
        tier: Tier::Shared,
        is_look_up: false,
        principal: &principal,
        operation: Some(operation),
        version,
        own: &OwnFiles::default(),
        lender: &remit_tools::NoLender,
    };
    match toolbox.run(call).await {
        Ok(output) => Ok(serde_json::from_str(&output.result.to_string()).unwrap()),
        Err(Fault::Refused(why)) => Err(why),
        Err(fault) => panic!("{fault:?}"),
    }
}
