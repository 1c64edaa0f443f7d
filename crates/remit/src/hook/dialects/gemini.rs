//! Gemini CLI. It is never told to ask: with `--prompt` it would wait for ever, and no event shows that mode.

use remit_gateway::hooks::{Act, Happening, Ruling, Start, ToolUse};
use remit_json::{Json, Node, Object};

use super::claude::specific;
use super::{as_text, input_of, is_set, optional, paths, prompt, shell, text, text_or_none, tool_use};

const BOOKKEEPING: &str = "activate_skill ask_user complete_task enter_plan_mode exit_plan_mode invoke_agent \
    list_background_processes read_background_output update_topic write_todos";
/// The files and resources that a prompt mentions follow this, in the prompt itself.
const MENTIONED: &str = "--- Content from referenced";

pub fn read(event: Node<'_>) -> anyhow::Result<Happening> {
    Ok(match &*text(event, "hook_event_name")? {
        "BeforeTool" => Happening::Before(tool(event)?),
        "AfterTool" => {
            let shown = event.get("tool_response").and_then(|response| response.get("llmContent"));
            Happening::After(tool(event)?, shown.map_or_else(Json::empty_object, Node::to_json))
        }
        "BeforeAgent" => {
            let whole = text(event, "prompt")?;
            prompt(&whole, whole.split(MENTIONED).next())
        }
        // It can load an old conversation into a new session, and tells no hook.
        "SessionStart" => Happening::Started(Start::Continued),
        "SessionEnd" => Happening::Ended,
        _ => Happening::Other,
    })
}

fn tool(event: Node<'_>) -> anyhow::Result<ToolUse> {
    let (name, whole) = (text(event, "tool_name")?, input_of(event, "tool_input")?);
    let input = whole.node();
    let path = || text(input, "file_path");
    let act = match (event.get("mcp_context"), &*name) {
        (Some(context), _) => Act::Mcp { server: text(context, "server_name")? },
        (_, "read_file") => Act::Read(path()?),
        (_, "write_file") => Act::Write { path: path()?, content: text(input, "content")? },
        (_, "replace") => {
            Act::Edit { path: path()?, old: text(input, "old_string")?, new: text(input, "new_string")? }
        }
        (_, "list_directory") => Act::List { paths: paths(input, "dir_path")?, pattern: String::new() },
        (_, "glob") => Act::List { paths: paths(input, "dir_path")?, pattern: text(input, "pattern")? },
        (_, "grep_search") => {
            let (paths, glob) = (paths(input, "dir_path")?, optional(input, "include_pattern")?);
            Act::Search { paths, pattern: search_pattern(input)?, glob }
        }
        (_, "run_shell_command") => {
            Act::Shell(shell(input, Some(optional(input, "dir_path")?.unwrap_or_default()))?)
        }
        (_, "web_fetch") => {
            let asked = [optional(input, "prompt")?, optional(input, "url")?];
            let words = asked.iter().flatten().flat_map(|text| text.split_whitespace());
            Act::Fetch(words.filter(|word| word.contains("://")).map(str::to_owned).collect())
        }
        (_, "google_web_search") => Act::WebSearch(text(input, "query")?),
        (_, "list_mcp_resources") => Act::Mcp { server: text_or_none(input, "serverName") },
        (_, name) if BOOKKEEPING.split(' ').any(|known| known == name) => Act::Bookkeeping,
        _ => Act::Unknown,
    };
    Ok(tool_use(event, name, whole, act, false))
}

fn search_pattern(input: Node<'_>) -> anyhow::Result<String> {
    let case = if is_set(input, "case_sensitive") { "" } else { "(?i)" };
    let escaped = |c: char| match is_set(input, "fixed_strings") && r"\.+*?()|[]{}^$".contains(c) {
        true => format!("\\{c}"),
        false => c.into(),
    };
    Ok(case.to_owned() + &String::from_iter(text(input, "pattern")?.chars().map(escaped)))
}

pub fn write(event: Node<'_>, ruling: Ruling) -> Option<Object> {
    let denial = |reason: String| Object::new().with("decision", "deny").with("reason", reason);
    let name = event.get_str("hook_event_name").unwrap_or("BeforeTool".into());
    Some(match ruling {
        Ruling::Pass => return None,
        Ruling::Allow => Object::new().with("decision", "allow"),
        Ruling::Rewrite(line) => {
            let input = Object::new().with("tool_input", Object::new().with("command", line));
            specific(&name, input).with("decision", "allow")
        }
        Ruling::Ask(reason) | Ruling::Deny(reason) => denial(reason),
        Ruling::Replace(result) => denial(as_text(&result)),
        Ruling::Tell(text) => specific(&name, Object::new().with("additionalContext", text)),
    })
}
