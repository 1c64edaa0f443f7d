//! What an agent's settings must say for its hooks to reach Remit.

use std::path::Path;

use anyhow::Context;
use remit_gateway::hooks::git_words;
use serde_json::{Value, json};

use super::Agent;

/// In seconds. The agent's time-out lets a call through, so the hook's own must come well before it.
pub(super) const DEADLINE: u16 = 20;
const AGENTS_TIMEOUT: u32 = 60;

/// The line that the agent's shell is to run. The paths must be absolute.
pub fn command_line(agent: Agent, remit: &Path, config: &Path, data_dir: &Path) -> anyhow::Result<String> {
    let (remit, config, data_dir) = (text_of(remit)?, text_of(config)?, text_of(data_dir)?);
    Ok(shlex::try_join([remit, "hook", "--agent", agent.name(), "--config", config, "--data-dir", data_dir])?)
}

/// For a `.rules` file. Codex's own sandbox would stop the commands that the hook writes.
pub fn codex_rules(remit: &Path, config: &Path, data_dir: &Path, project: &Path) -> anyhow::Result<String> {
    let exec = json!(exec_words(&remit.canonicalize()?, config, data_dir)?);
    let project = project.canonicalize()?;
    let git = git_words(text_of(&project)?).into_iter().map(Value::from);
    let git = Value::from_iter(git.chain([json!(["checkout", "commit", "update-index"])]));
    Ok([exec, git].map(|words| format!("prefix_rule(pattern = {words}, decision = \"allow\")\n")).concat())
}

/// How each command begins that the hook puts in the sandbox.
pub(super) fn exec_words(remit: &Path, config: &Path, data_dir: &Path) -> anyhow::Result<Vec<String>> {
    let words = [text_of(remit)?, "exec", "--config", text_of(config)?, "--data-dir", text_of(data_dir)?];
    Ok(words.map(str::to_owned).into())
}

pub(super) fn text_of(path: &Path) -> anyhow::Result<&str> {
    path.to_str().with_context(|| format!("the path {} is not UTF-8", path.display()))
}

/// Each goes into the list `hooks.EVENT`. None has a matcher, so that a tool that is new is decided too.
pub fn entries(agent: Agent, command: &str) -> Vec<(&'static str, Value)> {
    let nested = |hook: Value| json!({ "hooks": [hook] });
    let blocking = || {
        nested(
            json!({ "type": "command", "command": command, "timeout": AGENTS_TIMEOUT, "onFailure": "block" }),
        )
    };
    let (gates, gate) = match agent {
        Agent::ClaudeCode | Agent::Codex => ("UserPromptSubmit PreToolUse PostToolUse", blocking()),
        // Gemini has no way to block on a failure but status 2, such as when the program is gone.
        Agent::Gemini => (
            "SessionStart SessionEnd BeforeAgent BeforeTool AfterTool",
            nested(json!({
                "name": "remit", "type": "command", "command": format!("{command} || exit 2"),
                "timeout": AGENTS_TIMEOUT * 1000,
            })),
        ),
        Agent::Cursor => (
            "beforeSubmitPrompt preToolUse beforeShellExecution beforeMCPExecution beforeReadFile",
            json!({ "command": command, "failClosed": true }),
        ),
        Agent::Copilot => (
            "sessionStart sessionEnd userPromptSubmitted preToolUse postToolUse postToolUseFailure",
            json!({ "type": "command", "bash": command, "timeoutSec": AGENTS_TIMEOUT }),
        ),
    };
    let notices: &[_] = match agent {
        Agent::ClaudeCode => &["SessionStart", "SessionEnd", "PostToolUseFailure"],
        Agent::Codex => &["SessionStart", "SessionEnd"],
        Agent::Gemini | Agent::Cursor | Agent::Copilot => &[],
    };
    let notice = nested(json!({ "type": "command", "command": command }));
    let gates = gates.split(' ').map(|event| (event, gate.clone()));
    gates.chain(notices.iter().map(|event| (*event, notice.clone()))).collect()
}
