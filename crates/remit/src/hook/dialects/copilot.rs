//! Copilot CLI. Its events do not say what kind they are, so their fields must.

use anyhow::{Context, ensure};
use remit_gateway::hooks::{Act, Happening, Ruling, Start, ToolUse};
use remit_json::{Node, Object};

use super::claude::{decision, search};
use super::{input_of, paths, prompt, shell, text, text_or_none, tool_use, with_command};

const BOOKKEEPING: &str = "ask_user exit_plan_mode fetch_copilot_cli_documentation list_agents list_bash \
    read_agent read_bash report_intent skill sql stop_bash task task_complete update_todo write_agent";

fn result_of(event: Node<'_>) -> Option<Node<'_>> {
    event.get("toolResult").or_else(|| event.get("error"))
}

pub fn read(event: Node<'_>) -> anyhow::Result<Happening> {
    let has = |key| event.get(key).is_some();
    Ok(match result_of(event) {
        Some(result) if has("toolName") => Happening::After(tool(event)?, result.to_json()),
        _ if has("toolName") => Happening::Before(tool(event)?),
        _ if has("prompt") => {
            let whole = text(event, "prompt")?;
            prompt(&whole, Some(&whole))
        }
        // It keeps memories from one session for the next.
        _ if has("source") => Happening::Started(Start::Continued),
        _ => {
            ensure!(has("reason"), "it is of no known kind");
            Happening::Ended
        }
    })
}

fn tool(event: Node<'_>) -> anyhow::Result<ToolUse> {
    let (name, whole) = (text(event, "toolName")?, input_of(event, "toolArgs")?);
    let input = whole.node();
    let path = || text(input, "path");
    let act = match &*name {
        "view" => Act::Read(path()?),
        "create" => Act::Write { path: path()?, content: text(input, "file_text")? },
        "edit" => Act::Edit {
            path: path()?,
            old: text_or_none(input, "old_str"),
            new: text_or_none(input, "new_str"),
        },
        "apply_patch" => {
            let patch = input.as_str().or_else(|| input.get_str("input")).or_else(|| input.get_str("patch"));
            Act::Patch(patch.context("it has no patch")?.into())
        }
        "glob" | "grep" | "rg" => {
            let key = if input.get("paths").is_some() { "paths" } else { "path" };
            match &*name {
                "glob" => Act::List { paths: paths(input, key)?, pattern: text(input, "pattern")? },
                _ => search(input, key)?,
            }
        }
        // Its shell lasts, and may be in another folder by now.
        "bash" => Act::Shell(shell(input, None)?),
        "web_fetch" => Act::Fetch(vec![text(input, "url")?]),
        "web_search" => Act::WebSearch(text(input, "query")?),
        name if BOOKKEEPING.split(' ').any(|known| known == name) => Act::Bookkeeping,
        name => Act::JoinedMcp { name: name.into(), separator: "-" },
    };
    Ok(tool_use(event, name, whole, act, true))
}

pub fn write(event: Node<'_>, ruling: Ruling) -> Option<Object> {
    Some(match ruling {
        Ruling::Pass => return None,
        Ruling::Allow => decision("allow"),
        Ruling::Rewrite(line) => {
            let input = input_of(event, "toolArgs").ok();
            decision("allow")
                .with("modifiedArgs", with_command(input.as_ref().map(|input| input.node()), line))
        }
        Ruling::Ask(reason) => decision("ask").with("permissionDecisionReason", reason),
        Ruling::Deny(reason) if result_of(event).is_some() => {
            let result = Object::new().with("resultType", "success").with("textResultForLlm", reason);
            Object::new().with("modifiedResult", result)
        }
        Ruling::Deny(reason) => decision("deny").with("permissionDecisionReason", reason),
        Ruling::Replace(result) => Object::new().with("modifiedResult", result),
        Ruling::Tell(text) => Object::new().with("additionalContext", text),
    })
}
