//! Claude Code, whose events Codex has too.

use std::path::Path;

use remit_gateway::hooks::{Act, Happening, Own, Ruling, Shell, Start, ToolUse};
use remit_json::{Draft, Json, Node, Object, Type};

use super::{input_of, is_set, optional, paths, prompt, shell, text, text_or_none, tool_use, with_command};

const BOOKKEEPING: &str = "AskUserQuestion BashOutput CronDelete CronList EnterPlanMode ExitPlanMode KillShell ListAgents \
    ReportFindings ScheduleWakeup Skill StructuredOutput TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate \
    TodoWrite ToolSearch";

pub fn read(event: Node<'_>, tool: fn(Node<'_>) -> anyhow::Result<ToolUse>) -> anyhow::Result<Happening> {
    let result = |key| event.get(key).map_or_else(Json::empty_object, Node::to_json);
    Ok(match &*text(event, "hook_event_name")? {
        "PreToolUse" => Happening::Before(tool(event)?),
        "PostToolUse" => Happening::After(tool(event)?, result("tool_response")),
        "PostToolUseFailure" => Happening::After(tool(event)?, result("error")),
        "UserPromptSubmit" => {
            let (whole, source) = (text(event, "prompt")?, optional(event, "source")?);
            let is_typed = source.is_none_or(|source| source == "user") && event.get("agent_id").is_none();
            prompt(&whole, is_typed.then_some(&whole))
        }
        "SessionStart" => Happening::Started(match &*text_or_none(event, "source") {
            "startup" => Start::New,
            "clear" => Start::Cleared,
            "compact" => Start::Compacted,
            _ => Start::Continued,
        }),
        "SessionEnd" => Happening::Ended,
        _ => Happening::Other,
    })
}

/// Copilot runs the hooks in Claude Code's settings too, after its own, which has decided the call by then.
pub fn is_copilots(event: Node<'_>) -> bool {
    let claudes_own = ["transcript_path", "tool_use_id", "permission_mode"];
    event.get("timestamp").is_some() && claudes_own.iter().all(|key| event.get(key).is_none())
}

pub fn tool(event: Node<'_>) -> anyhow::Result<ToolUse> {
    let (name, input) = (text(event, "tool_name")?, input_of(event, "tool_input")?);
    let act = act(event, &name, input.node())?;
    let can_ask = event.get_str("permission_mode").is_none_or(|mode| mode != "dontAsk");
    Ok(tool_use(event, name, input, act, can_ask))
}

fn act(event: Node<'_>, name: &str, input: Node<'_>) -> anyhow::Result<Act> {
    if let Some(server) = event.get("mcp_server") {
        return Ok(Act::Mcp { server: text(server, "name")? });
    }
    if let Some((path, own)) = own_file(event, name, input) {
        return Ok(Act::Own(path, own));
    }
    let path = || text(input, "file_path");
    Ok(match name {
        "Read" => Act::Read(path()?),
        "Write" => Act::Write { path: path()?, content: text(input, "content")? },
        "Edit" => {
            Act::Edit { path: path()?, old: text(input, "old_string")?, new: text(input, "new_string")? }
        }
        "NotebookEdit" => Act::Edit {
            path: text(input, "notebook_path")?,
            old: String::new(),
            new: text_or_none(input, "new_source"),
        },
        "Glob" => Act::List { paths: paths(input, "path")?, pattern: text(input, "pattern")? },
        "Grep" => search(input, "path")?,
        "Bash" | "Monitor" if input.get("ws").is_none() => {
            let wants_outside = is_set(input, "dangerouslyDisableSandbox");
            Act::Shell(Shell { wants_outside, ..shell(input, Some(String::new()))? })
        }
        "WebFetch" => Act::Fetch(vec![text(input, "url")?]),
        "WebSearch" => Act::WebSearch(text(input, "query")?),
        "ListMcpResourcesTool" | "ReadMcpResourceTool" => Act::Mcp { server: text_or_none(input, "server") },
        // A sub-agent's calls come here too, unless it runs elsewhere.
        "Agent" | "Task" if input.get("isolation").is_none() => Act::Bookkeeping,
        _ if BOOKKEEPING.split(' ').any(|known| known == name) => Act::Bookkeeping,
        _ => joined_mcp(name),
    })
}

pub fn joined_mcp(name: &str) -> Act {
    name.strip_prefix("mcp__")
        .map_or(Act::Unknown, |name| Act::JoinedMcp { name: name.into(), separator: "__" })
}

pub fn search(input: Node<'_>, paths_key: &str) -> anyhow::Result<Act> {
    let pattern = format!("{}{}", if is_set(input, "-i") { "(?i)" } else { "" }, text(input, "pattern")?);
    Ok(Act::Search { paths: paths(input, paths_key)?, pattern, glob: optional(input, "glob")? })
}

/// It keeps plans, and results that are long or still to come, outside the project.
fn own_file(event: Node<'_>, tool: &str, input: Node<'_>) -> Option<(String, Own)> {
    let (given, transcript) = (input.get_str("file_path")?, event.get_str("transcript_path")?);
    let (path, session) = (Path::new(&*given), event.get_str("session_id")?);
    let plans = Path::new(&*transcript).ancestors().nth(3)?.join("plans");
    let is_plan = path.parent()? == plans && path.extension()? == "md";
    let is_output = || {
        ["tool-results", "tasks"]
            .iter()
            .any(|kind| path.with_file_name("").ends_with(format!("{session}/{kind}")))
    };
    let own = match tool {
        "Write" if is_plan => Own::NewPlan,
        "Read" | "Edit" if is_plan => Own::OldPlan,
        "Read" if is_output() => Own::Output,
        _ => return None,
    };
    path.is_absolute().then(|| (given.to_string(), own))
}

pub fn specific(event: &str, output: Object) -> Object {
    Object::new().with("hookSpecificOutput", output.with("hookEventName", event.to_owned()))
}

pub fn decision(decision: &'static str) -> Object {
    Object::new().with("permissionDecision", decision)
}

pub fn blocked(reason: String) -> Object {
    Object::new().with("decision", "block").with("reason", reason)
}

pub fn write(event: Node<'_>, ruling: Ruling) -> Option<Object> {
    let name = event.get_str("hook_event_name").unwrap_or("PreToolUse".into());
    // An `allow` could lift that mode's ban on edits. Commands keep theirs, since it explores with them.
    let is_planning = event.get_str("permission_mode").is_some_and(|mode| mode == "plan");
    let output = match (&*name, ruling) {
        ("PreToolUse", Ruling::Allow) if !is_planning => decision("allow"),
        ("PreToolUse", Ruling::Rewrite(line)) => {
            decision("allow").with("updatedInput", with_command(event.get("tool_input"), line))
        }
        ("PreToolUse", Ruling::Ask(reason)) => decision("ask").with("permissionDecisionReason", reason),
        ("PreToolUse", Ruling::Deny(reason)) => decision("deny").with("permissionDecisionReason", reason),
        ("PostToolUse", Ruling::Replace(result)) => Object::new().with("updatedToolOutput", result),
        ("PostToolUse", Ruling::Deny(reason)) => {
            let output =
                Object::new().with_some("updatedToolOutput", event.get("tool_response").map(emptied));
            return Some(specific(&name, output).with("decision", "block").with("reason", reason));
        }
        ("UserPromptSubmit", Ruling::Deny(reason)) => return Some(blocked(reason)),
        (_, Ruling::Deny(reason)) => return Some(Object::new().with("systemMessage", reason)),
        (_, Ruling::Tell(text)) => Object::new().with("additionalContext", text),
        _ => return None,
    };
    Some(specific(&name, output))
}

/// A replacement of another shape is ignored, and the original shown.
fn emptied(value: Node<'_>) -> Draft {
    let member = |(key, value): (std::borrow::Cow<'_, str>, Node<'_>)| {
        let is_shape = ["type", "mode"].contains(&&*key) && value.is(Type::String);
        (key.into_owned(), if is_shape { Draft::from(value) } else { emptied(value) })
    };
    match value.json_type() {
        Type::Object => Object::from_distinct(value.entries().map(member)).into(),
        Type::Array => Vec::<Draft>::new().into(),
        Type::String => "[withheld by Remit]".into(),
        _ => value.into(),
    }
}
