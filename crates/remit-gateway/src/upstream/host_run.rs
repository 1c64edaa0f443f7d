//! Tools that the host runs itself. Remit holds only their definitions.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use remit_core::Problem;
use remit_tools::{Fault, Invocation, Output, Setting, ToolSpec, Toolbox};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct HostRunConfig {
    /// A JSON file with a list of tool definitions, as MCP, OpenAI or Anthropic write them.
    definitions: PathBuf,
}

struct HostRun(Vec<ToolSpec>);

impl HostRunConfig {
    pub fn build(&self, setting: &Setting<'_>) -> Result<Arc<dyn Toolbox>, Problem> {
        let read = || {
            let text = (setting.text)(&self.definitions)?;
            let list: Vec<Value> = serde_json::from_str(&text)
                .map_err(|error| Problem::new(format!("it is not a JSON list of tools: {error}")))?;
            let mut tools: Vec<ToolSpec> = Vec::new();
            for (position, written) in list.iter().enumerate() {
                let tool = spec(written).filter(|new| tools.iter().all(|old| old.name != new.name));
                let problem = format!("tool {} needs a `name` of its own and a schema", position + 1);
                tools.push(tool.ok_or_else(|| Problem::new(problem))?);
            }
            Ok(tools)
        };
        Ok(Arc::new(HostRun(read().map_err(|problem: Problem| problem.under(&[&"definitions"]))?)))
    }
}

fn spec(written: &Value) -> Option<ToolSpec> {
    let tool = written.get("function").unwrap_or(written);
    let schema = ["inputSchema", "input_schema", "parameters"].into_iter().find_map(|key| tool.get(key))?;
    let description = tool.get("description").and_then(Value::as_str).unwrap_or_default();
    Some(ToolSpec::new(tool.get("name")?.as_str()?, description, schema.clone()))
}

impl Toolbox for HostRun {
    fn tools(&self) -> Vec<ToolSpec> {
        self.0.clone()
    }

    fn run<'a>(&'a self, _: Invocation<'a>) -> BoxFuture<'a, Result<Output, Fault>> {
        Box::pin(async {
            Err(Fault::NotRun("only the host can run it, so it cannot serve as a look-up".into()))
        })
    }
}
