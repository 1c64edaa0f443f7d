//! Each agent's own way of telling of an event, and of being answered.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use remit_gateway::hooks::{Act, Happening, HookEvent, Ruling, Shell, ToolUse};
use remit_json::{Json, Limits, Node, Object, Type};

use super::Agent;

pub fn parse(bytes: &[u8]) -> anyhow::Result<Json> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    Json::parse(bytes, Limits::default()).context("the event is not usable JSON")
}

impl Agent {
    /// Whether the event says what kind it is.
    pub(super) fn knows(self, event: Node<'_>) -> bool {
        match self {
            Self::Copilot => event.get("sessionId").is_some(),
            _ => event.get_str("hook_event_name").is_some(),
        }
    }

    /// `config` is this gateway's configuration.
    pub(super) fn read(self, event: Node<'_>, config: &Path) -> anyhow::Result<HookEvent> {
        let (id, happening) = match self {
            Self::ClaudeCode if claude::is_copilots(event) => ("session_id", Happening::Other),
            Self::ClaudeCode => ("session_id", claude::read(event, claude::tool)?),
            Self::Codex => ("session_id", codex::read(event)?),
            Self::Gemini => ("session_id", gemini::read(event)?),
            Self::Cursor => ("conversation_id", cursor::read(event, config)?),
            Self::Copilot => ("sessionId", copilot::read(event)?),
        };
        let root = || event.get("workspace_roots")?.items().next()?.as_str();
        let cwd = event.get_str("cwd").filter(|cwd| !cwd.is_empty()).or_else(root);
        let cwd = PathBuf::from(cwd.as_deref().unwrap_or("/"));
        ensure!(cwd.is_absolute(), "`cwd` is not an absolute path");
        Ok(HookEvent { client: self.name(), conversation: text_or_none(event, id), cwd, happening })
    }

    /// To an event of no known kind, it answers as to a tool's call.
    pub(super) fn write(self, event: Node<'_>, ruling: Ruling) -> String {
        let answer = match self {
            Self::ClaudeCode => claude::write(event, ruling),
            Self::Codex => codex::write(event, ruling),
            Self::Gemini => gemini::write(event, ruling),
            Self::Cursor => Some(cursor::write(event, ruling)),
            Self::Copilot => copilot::write(event, ruling),
        };
        answer.map_or_else(String::new, |answer| format!("{answer}\n"))
    }
}

fn text(from: Node<'_>, key: &str) -> anyhow::Result<String> {
    Ok(from.get_str(key).with_context(|| format!("it has no text `{key}`"))?.into_owned())
}

/// Anything but a text is an error, since the agent might make something of it.
fn optional(from: Node<'_>, key: &str) -> anyhow::Result<Option<String>> {
    from.get(key).filter(|value| !value.is(Type::Null)).map(|_| text(from, key)).transpose()
}

fn text_or_none(from: Node<'_>, key: &str) -> String {
    from.get_str(key).unwrap_or_default().into_owned()
}

fn is_set(from: Node<'_>, key: &str) -> bool {
    from.get(key).and_then(Node::as_bool) == Some(true)
}

/// One path, a list of them, or by default the working directory.
fn paths(input: Node<'_>, key: &str) -> anyhow::Result<Vec<String>> {
    match input.get(key).filter(|paths| paths.is(Type::Array)) {
        Some(paths) => {
            paths.items().map(|path| Ok(path.as_str().context("a path is no text")?.into())).collect()
        }
        None => Ok(vec![optional(input, key)?.unwrap_or_default()]),
    }
}

/// Some agents give arguments as JSON within a text, and a patch as a bare text.
fn input_of(event: Node<'_>, key: &str) -> anyhow::Result<Json> {
    let input = event.get(key).with_context(|| format!("it has no `{key}`"))?;
    Ok(input.as_str().and_then(|text| parse(text.as_bytes()).ok()).unwrap_or_else(|| input.to_json()))
}

fn tool_use(event: Node<'_>, name: String, input: Json, act: Act, can_ask: bool) -> ToolUse {
    let by_content = || remit_core::digest(&[name.as_bytes(), &input.node().canonical().to_bytes()]);
    let id = event.get_str("tool_use_id").map_or_else(by_content, String::from);
    ToolUse { id, name, input, act, can_ask }
}

fn shell(input: Node<'_>, folder: Option<String>) -> anyhow::Result<Shell> {
    Ok(Shell { command: text(input, "command")?, folder, wants_outside: false, can_rewrite: true })
}

fn prompt(whole: &str, typed: Option<&str>) -> Happening {
    // Agents put their own notices, and their sub-agents' answers, into tags.
    let typed = typed.filter(|typed| !typed.trim_start().starts_with('<'));
    Happening::Prompt { typed: typed.unwrap_or_default().to_owned(), mentions_files: whole.contains('@') }
}

fn with_command(input: Option<Node<'_>>, command: String) -> Object {
    input.map(Object::copy_of).unwrap_or_default().with("command", command)
}

/// A result for an agent that takes its replacement only as a text.
fn as_text(result: &Json) -> String {
    result.node().as_str().map_or_else(|| result.raw().to_owned(), String::from)
}
