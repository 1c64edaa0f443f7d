//! What a person has already told an agent about its servers. Moving a server must not undo any of it.

use std::path::Path;

use serde_json::Value;

use super::clients::{Client, claude_state};
use super::document::texts;
use super::git::Repository;
use super::listing::{Listing, peek};
use super::names;
use super::places::{Places, Scope, text};

pub struct Choices {
    /// Claude Code's record of this project.
    claude_project: Value,
    claude_user: Value,
    /// With whether the person wrote it, and it did not come with the repository.
    claude_settings: Vec<(Value, bool)>,
    gemini_settings: Vec<Value>,
    gemini_switches: Value,
}

impl Choices {
    pub fn read(places: &Places) -> Self {
        let own = |client: Client, name: &str| {
            client.folders(places).first().map(|folder| peek(&folder.join(name))).unwrap_or_default()
        };
        let of_project = |root: &Path, name: &str| {
            let path = root.join(name);
            (peek(&path), Repository::around(root).is_none_or(|repository| !repository.brings(&path)))
        };
        let project = places.project.as_deref();
        let claude_files = [".claude/settings.json", ".claude/settings.local.json"];
        let record = |root| peek(&claude_state(places)).get("projects")?.get(text(root)).cloned();
        let gemini_project = project.map(|root| peek(&root.join(".gemini/settings.json")));
        Self {
            claude_project: project.and_then(record).unwrap_or_default(),
            claude_user: own(Client::ClaudeCode, "settings.json"),
            claude_settings: project
                .iter()
                .flat_map(|root| claude_files.map(|name| of_project(root, name)))
                .collect(),
            gemini_settings: [own(Client::Gemini, "settings.json")]
                .into_iter()
                .chain(gemini_project)
                .collect(),
            gemini_switches: own(Client::Gemini, "mcp-server-enablement.json"),
        }
    }

    pub fn is_switched_off(&self, listing: &Listing, name: &str, entry: &Value) -> bool {
        let is_off = |entry: &Value| {
            let flag = |key| entry.get(key).and_then(Value::as_bool);
            flag("disabled") == Some(true) || flag("enabled") == Some(false)
        };
        let is_shared = listing.shown == ".mcp.json";
        let mut claude =
            self.claude_settings.iter().map(|(one, _)| one).chain([&self.claude_user, &self.claude_project]);
        let is_barred = |settings: &Value| {
            let allowed = settings.pointer("/mcp/allowed");
            lists(settings.pointer("/mcp/excluded"), name) || (allowed.is_some() && !lists(allowed, name))
        };
        is_off(entry)
            || (is_shared && claude.any(|one| lists(one.get("disabledMcpjsonServers"), name)))
            || ((is_shared || listing.client == Client::ClaudeCode)
                && lists(self.claude_project.get("disabledMcpServers"), name))
            || (listing.client == Client::Gemini
                && (self.gemini_settings.iter().any(is_barred)
                    || self.gemini_switches.get(name.to_lowercase()).is_some_and(is_off)))
    }

    /// Whether the person has let Claude Code start this server of the project's.
    pub fn is_approved(&self, listing: &Listing, name: &str) -> bool {
        let own = self.claude_settings.iter().filter(|(_, is_own)| *is_own).map(|(one, _)| one);
        listing.shown == ".mcp.json"
            && own.chain([&self.claude_project]).any(|one| lists(one.get("enabledMcpjsonServers"), name))
    }

    /// A note, if a setting stops an agent from running any hook.
    pub fn hooks_off(&self) -> Option<String> {
        let is = |settings: &Value, at: &str, flag: bool| settings.pointer(at) == Some(&Value::Bool(flag));
        let mut claude = self.claude_settings.iter().map(|(one, _)| one).chain([&self.claude_user]);
        let setting = if claude.any(|one| is(one, "/disableAllHooks", true)) {
            "Claude Code's `disableAllHooks`"
        } else if self.gemini_settings.iter().any(|one| is(one, "/hooksConfig/enabled", false)) {
            "Gemini CLI's `hooksConfig.enabled`"
        } else {
            return None;
        };
        Some(format!(
            "{setting} switches its hooks off, so its own tools are UNGUARDED until you remove that."
        ))
    }

    /// Claude Code's rules name a tool by its server, so they would no longer match.
    pub fn denies(&self, scope: Scope, server: &str, tool: &str) -> bool {
        let of_project = self.claude_settings.iter().filter(|_| scope == Scope::Project).map(|(one, _)| one);
        let files = of_project.chain((scope != Scope::Desktop).then_some(&self.claude_user));
        let mut rules = files.flat_map(|one| texts(one.pointer("/permissions/deny")));
        rules.any(|rule| {
            let Some(named) = rule.strip_prefix("mcp__") else { return false };
            let (whose, which) = named.split_once("__").unwrap_or((named, "*"));
            names::plain(whose) == server
                && which.strip_suffix('*').map_or(which == tool, |start| tool.starts_with(start))
        })
    }
}

fn lists(list: Option<&Value>, name: &str) -> bool {
    texts(list).any(|one| one == name)
}

/// Whether a server's entry keeps this tool from the model.
pub fn leaves_out(entry: &Value, tool: &str) -> bool {
    let list = |keys: &[&str]| keys.iter().find_map(|key| entry.get(key).filter(|list| list.is_array()));
    let only = list(&["enabled_tools", "includeTools", "tools"]);
    lists(list(&["disabled_tools", "excludeTools", "disabledTools"]), tool)
        || (only.is_some() && !lists(only, tool) && !lists(only, "*"))
}
