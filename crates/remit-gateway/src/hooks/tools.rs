//! The upstream `agent`: what a coding agent does that none of Remit's own tools stands for.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use remit_core::{Denial, Problem, Vetting};
use remit_json::Node;
use remit_tools::{Fault, Invocation, Output, OwnFiles, ToolSpec, Toolbox};
use serde_json::{Value, json};

use super::Setup;

pub const UPSTREAM: &str = "agent";
pub(super) const COMMAND: &str = "agent_command";
pub(super) const GIT: &str = "agent_git";
pub(super) const SEARCH: &str = "agent_search";
pub(super) const BATCH: &str = "agent_batch";
pub(super) const OTHER: &str = "agent_tool";
/// What a command outside the sandbox `reads`.
pub(super) const THE_PROJECT: &str = "the project";
pub(super) const ANYTHING: &str = "anything";

struct AgentTools(Vec<ToolSpec>);

impl Setup {
    pub(crate) fn toolbox(&self) -> Result<Arc<dyn Toolbox>, Problem> {
        let (project, agent) = (&self.project.name, [format!("upstream:{UPSTREAM}")]);
        // The labels of what a command or a batch reads are taken from the workspace, separately.
        let public = json!({ "trust": "untrusted", "audience": ["everyone"] });
        Ok(Arc::new(AgentTools(vec![
            spec(
                (COMMAND, "Runs a command outside the sandbox."),
                &["command", "folder", "reads"],
                json!({ "readers": agent, "store": project, "cases": [
                    { "when": { "reads": THE_PROJECT }, "tier": 3, "result": public },
                    { "when": { "reads": ANYTHING }, "tier": 3 },
                ] }),
            )?,
            spec(
                (GIT, "Stages files, commits or makes a branch."),
                &["command"],
                json!({ "tier": 1, "store": project, "result": public }),
            )?,
            spec(
                (SEARCH, "Searches the web, through the agent's provider."),
                &["query"],
                json!({ "tier": 2, "readers": agent, "result": public }),
            )?,
            spec(
                (BATCH, "Acts on several files or pages at once."),
                &["tool", "input"],
                json!({ "tier": 3, "readers": agent, "result": public }),
            )?,
            spec(
                (OTHER, "Calls a tool that Remit does not know."),
                &["tool", "input"],
                json!({ "tier": 3, "readers": agent }),
            )?,
        ])))
    }
}

fn spec((name, about): (&str, &str), texts: &[&str], mut contract: Value) -> Result<ToolSpec, Problem> {
    let each = |value: Value| Value::from_iter(texts.iter().map(|name| (*name, value.clone())));
    if let Some(contract) = contract.as_object_mut() {
        contract.insert("args".into(), each(json!({ "role": "content" })));
    }
    let properties = each(json!({ "type": "string" }));
    let schema = json!({ "type": "object", "properties": properties, "required": texts, "additionalProperties": false });
    ToolSpec::new(name, about, schema).with_contract(contract)
}

impl Toolbox for AgentTools {
    fn tools(&self) -> Vec<ToolSpec> {
        self.0.clone()
    }

    /// The agent has all that the task has read.
    fn is_internal(&self) -> bool {
        true
    }

    fn vet(&self, tool: &str, arguments: Node<'_>, _: &OwnFiles) -> Result<Vetting, Denial> {
        let grave = match tool {
            COMMAND if arguments.get_str("reads").is_some_and(|reads| reads == ANYTHING) => Some(
                "it would run outside the sandbox, with the user's own rights and network, and could read \
                 anything, so sending from this project would ask from then on",
            ),
            COMMAND => Some("it would run outside the sandbox, with the user's own rights and network"),
            BATCH => Some("one of the files or pages in it needs approval"),
            OTHER => Some("Remit does not know what this tool does"),
            _ => None,
        };
        Ok(Vetting { grave: grave.map(str::to_owned), ..Vetting::default() })
    }

    fn run<'a>(&'a self, _: Invocation<'a>) -> BoxFuture<'a, Result<Output, Fault>> {
        Box::pin(async { Err(Fault::NotRun("only the agent can run it".into())) })
    }
}
