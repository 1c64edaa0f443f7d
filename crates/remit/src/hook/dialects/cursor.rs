//! Cursor. Remit relies on nothing of it but a denial: not on `ask`, nor on a command being rewritten.

use std::path::Path;

use remit_gateway::hooks::{Act, Happening, Ruling, Shell};
use remit_json::{Node, Object};

use super::claude::search;
use super::{input_of, prompt, shell, text, text_or_none, tool_use};

const BOOKKEEPING: [&str; 3] = ["AskQuestion", "Task", "TodoWrite"];

pub fn read(event: Node<'_>, config: &Path) -> anyhow::Result<Happening> {
    let kind = text(event, "hook_event_name")?;
    let name = event.get_str("tool_name").map_or_else(|| kind.clone(), String::from);
    let input = || input_of(event, "tool_input");
    let (act, input) = match &*kind {
        "beforeSubmitPrompt" => {
            let whole = text(event, "prompt")?;
            return Ok(prompt(&whole, Some(&whole)));
        }
        "beforeShellExecution" => {
            let shell = Shell { can_rewrite: false, ..shell(event, Some(String::new()))? };
            (Act::Shell(shell), remit_json::Json::empty_object())
        }
        "beforeReadFile" => (Act::Read(text(event, "file_path")?), remit_json::Json::empty_object()),
        "beforeMCPExecution" => (mcp(event, config), input()?),
        "preToolUse" => (act(&name, input()?.node())?, input()?),
        _ => return Ok(Happening::Other),
    };
    Ok(Happening::Before(tool_use(event, name, input, act, false)))
}

/// The server is known only by the command that starts it.
fn mcp(event: Node<'_>, config: &Path) -> Act {
    let command = text_or_none(event, "command");
    let is_ours =
        [" stdio ", " --client cursor", &*config.to_string_lossy()].iter().all(|part| command.contains(part));
    match event.get("url") {
        Some(_) => Act::Unknown,
        None if is_ours => Act::Bookkeeping,
        None => Act::Mcp { server: command },
    }
}

fn act(name: &str, input: Node<'_>) -> anyhow::Result<Act> {
    let path = || text(input, if input.get("file_path").is_some() { "file_path" } else { "path" });
    Ok(match name {
        "Read" => Act::Read(path()?),
        // Its edits come under this name too, so all that it says counts as the content.
        "Write" => Act::Write {
            path: path()?,
            content: input.get_str("content").unwrap_or(input.raw().into()).into(),
        },
        "Delete" => Act::Delete(path()?),
        "Grep" => search(input, if input.get("file_path").is_some() { "file_path" } else { "path" })?,
        "WebFetch" => Act::Fetch(vec![text(input, "url")?]),
        // Each has an event of its own, which says more.
        _ if name == "Shell" || name.starts_with("MCP:") || BOOKKEEPING.contains(&name) => Act::Bookkeeping,
        _ => Act::Unknown,
    })
}

/// With `failClosed`, silence denies.
pub fn write(event: Node<'_>, ruling: Ruling) -> Object {
    let refusal = match ruling {
        Ruling::Ask(reason) | Ruling::Deny(reason) => Some(reason),
        Ruling::Rewrite(_) | Ruling::Replace(_) => Some("Remit cannot change this call".into()),
        Ruling::Pass | Ruling::Allow | Ruling::Tell(_) => None,
    };
    let answer = match event.get_str("hook_event_name").as_deref() {
        Some("beforeSubmitPrompt") => Object::new().with("continue", refusal.is_none()),
        _ => {
            let permission = if refusal.is_none() { "allow" } else { "deny" };
            Object::new().with("permission", permission).with_some("agent_message", refusal.clone())
        }
    };
    answer.with_some("user_message", refusal)
}
