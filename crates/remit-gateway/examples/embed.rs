//! A Rust function as a tool, behind the same pipeline as any MCP server.
//!
//! Run it with `cargo run -p remit-gateway --example embed`.

use std::error::Error;
use std::io::Write;

use remit_gateway::{Config, Functions, Gateway, Host, Invocation, Json, NewTask, Outcome, View};
use serde_json::json;

const CONFIG: &str = r#"
policy = "policy.cedar"

[upstreams.shop]
library = true

[upstreams.shop.tools.get_stock]
tier = 0
args.tenant = { from = "principal.tenant" }
args.warehouse = { role = "target" }
"#;

const POLICY: &str = r#"
permit (principal, action == Action::"get_stock", resource)
when { context.args has warehouse && context.args.warehouse == "north" };
"#;

/// It checks nothing, since only permitted calls reach it.
async fn get_stock(call: Invocation) -> Result<serde_json::Value, String> {
    Ok(json!({ "crates": 12, "tenant": call.arguments.node().get_str("tenant") }))
}

async fn run(out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    let schema = json!({
        "type": "object",
        "properties": { "tenant": { "type": "string" }, "warehouse": { "type": "string" } },
    });
    let shop = Functions::new().with("get_stock", "Counts a warehouse's stock.", schema, get_stock);
    let config = Config::from_text(CONFIG, POLICY, &|name| std::env::var(name).ok())?;
    let data_dir = tempfile::tempdir()?;
    let gateway = Gateway::builder(config).functions("shop", shop).start(data_dir.path()).await?;

    // Your program has signed Ada in, so it says who she is. The model never does.
    let task =
        NewTask { user: "ada".into(), tenant: "acme".into(), view: View::Complete, ..NewTask::default() };
    let token = gateway.open_task(&Host::embedded(), task).await?.token;
    let session = gateway.session(&token).await?.ok_or("the task has expired")?;

    for warehouse in ["north", "south"] {
        let arguments = Json::from_serialize(&json!({ "warehouse": warehouse }))?;
        match session.call("get_stock", arguments).await {
            Outcome::Done(result) => {
                let data = result.get("structuredContent").ok_or("the result has no data")?;
                writeln!(out, "{warehouse}: {data}")?;
            }
            Outcome::NotRun(refusal) => writeln!(out, "{warehouse}: {}", refusal.code)?,
            Outcome::Failed(error) => return Err(error.into()),
        }
    }
    Ok(gateway.shutdown().await?)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    run(&mut std::io::stdout()).await
}

#[tokio::test]
async fn one_call_runs_and_one_is_refused() {
    let mut out = Vec::new();
    run(&mut out).await.unwrap();
    let expected = "north: {\"crates\":12,\"tenant\":\"acme\"}\nsouth: not_permitted\n";
    assert_eq!(String::from_utf8(out).unwrap(), expected);
}
