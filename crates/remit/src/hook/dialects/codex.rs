//! Codex. It takes any answer that it does not support for a failure, and it has no `ask`.

use remit_gateway::hooks::{Act, Happening, Ruling, ToolUse};
use remit_json::{Node, Object};

use super::claude::{self, blocked, decision, specific};
use super::{as_text, input_of, is_set, shell, text, text_or_none, tool_use, with_command};

const BOOKKEEPING: &str = "close_agent create_goal get_goal list_agent_models list_agents message_user \
    request_user_input resume_agent send_input spawn_agent tool_search update_goal update_plan wait_agent";

pub fn read(event: Node<'_>) -> anyhow::Result<Happening> {
    // Nothing is going to run, so nothing may be spent.
    if is_set(event, "review_only") { Ok(Happening::Other) } else { claude::read(event, tool) }
}

fn tool(event: Node<'_>) -> anyhow::Result<ToolUse> {
    let (name, whole) = (text(event, "tool_name")?, input_of(event, "tool_input")?);
    let input = whole.node();
    let act = match name.trim_start_matches("multi_agent_v1") {
        _ if is_set(event, "tool_target_is_remote") => Act::Unknown,
        "Bash" if is_only_a_patch(&text(input, "command")?) => Act::Bookkeeping,
        // The input leaves out the folder that the model chose, and only lately has `cwd` been that.
        "Bash" => Act::Shell(shell(input, None)?),
        "apply_patch" => Act::Patch(text(input, "command")?),
        "view_image" => Act::Read(text(input, "path")?),
        "write_stdin" if text_or_none(input, "chars").is_empty() => Act::Bookkeeping,
        "list_mcp_resources" | "list_mcp_resource_templates" | "read_mcp_resource" => {
            Act::Mcp { server: text_or_none(input, "server") }
        }
        bare if BOOKKEEPING.split(' ').any(|known| known == bare) => Act::Bookkeeping,
        _ => claude::joined_mcp(&name),
    };
    Ok(tool_use(event, name, whole, act, false))
}

/// Codex gives such a command to no shell, and asks its hook again about the patch.
fn is_only_a_patch(command: &str) -> bool {
    let parts = command.strip_prefix("apply_patch <<'").and_then(|rest| rest.split_once("'\n"));
    parts.is_some_and(|(mark, rest)| {
        let body = rest.trim_end_matches('\n').strip_suffix(mark).unwrap_or_default();
        !mark.is_empty()
            && mark.bytes().all(|byte| byte.is_ascii_uppercase())
            && body.starts_with("*** Begin Patch\n")
            && body.ends_with("\n*** End Patch\n")
            && !body.lines().any(|line| line.trim_start().starts_with(mark))
    })
}

pub fn write(event: Node<'_>, ruling: Ruling) -> Option<Object> {
    match (event.get_str("hook_event_name").as_deref(), ruling) {
        (_, Ruling::Allow) => None,
        (_, Ruling::Rewrite(line)) => {
            let input = with_command(event.get("tool_input"), line);
            Some(specific("PreToolUse", decision("allow").with("updatedInput", input)))
        }
        (_, Ruling::Replace(result)) => Some(blocked(as_text(&result))),
        (Some("PostToolUse"), Ruling::Deny(reason)) => Some(blocked(reason)),
        (_, Ruling::Ask(reason)) => claude::write(event, Ruling::Deny(reason)),
        (_, ruling) => claude::write(event, ruling),
    }
}
