//! The agents, and where each keeps its list of MCP servers.

use std::path::{Path, PathBuf};

use super::document::{Format, Keys, keys};
use super::places::{Places, Scope, folder_in, text};
use crate::hook::Agent;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Copilot,
    Cursor,
    Gemini,
    VsCode,
}

/// Where a list of servers may be.
pub struct Spot {
    pub client: Client,
    pub scope: Scope,
    pub path: PathBuf,
    pub at: Keys,
    /// The client's entry for this project goes here.
    pub is_main: bool,
}

impl Client {
    pub const ALL: [Self; 7] = [
        Self::ClaudeCode,
        Self::ClaudeDesktop,
        Self::Codex,
        Self::Copilot,
        Self::Cursor,
        Self::Gemini,
        Self::VsCode,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::ClaudeDesktop => "Claude Desktop",
            Self::Codex => "Codex",
            Self::Copilot => "Copilot CLI",
            Self::Cursor => "Cursor",
            Self::Gemini => "Gemini CLI",
            Self::VsCode => "VS Code",
        }
    }

    /// For `remit stdio --client`.
    pub fn name(self) -> &'static str {
        match self.agent() {
            Some(agent) => agent.name(),
            None if self == Self::VsCode => "vscode",
            None => "claude-desktop",
        }
    }

    /// `None` if Remit has no hooks for it.
    pub fn agent(self) -> Option<Agent> {
        match self {
            Self::ClaudeCode => Some(Agent::ClaudeCode),
            Self::Codex => Some(Agent::Codex),
            Self::Copilot => Some(Agent::Copilot),
            Self::Cursor => Some(Agent::Cursor),
            Self::Gemini => Some(Agent::Gemini),
            Self::ClaudeDesktop | Self::VsCode => None,
        }
    }

    /// From the project's folder.
    pub fn hooks_file(self) -> Option<&'static str> {
        self.agent().map(|agent| match agent {
            Agent::ClaudeCode => ".claude/settings.local.json",
            Agent::Codex => ".codex/hooks.json",
            Agent::Copilot => ".github/hooks/remit.json",
            Agent::Cursor => ".cursor/hooks.json",
            Agent::Gemini => ".gemini/settings.json",
        })
    }

    /// What a person has to do before its hooks run.
    pub fn advice(self) -> Option<&'static str> {
        match self {
            Self::Codex => {
                Some("Codex skips hooks until you trust this folder, and then trust them with /hooks.")
            }
            Self::Gemini | Self::Copilot => {
                Some("Gemini CLI and Copilot CLI read a project's settings only if you trust its folder.")
            }
            _ => None,
        }
    }

    /// The folders that it may keep a user's settings in.
    pub fn folders(self, places: &Places) -> Vec<PathBuf> {
        let dotted = |variable, name| vec![folder_in(variable).unwrap_or_else(|| places.home.join(name))];
        let bases = [places.settings.clone(), places.home.join("Library/Application Support")];
        let of_apps =
            |names: &[&str]| bases.iter().flat_map(|base| names.iter().map(|name| base.join(name))).collect();
        match self {
            Self::ClaudeCode => dotted("CLAUDE_CONFIG_DIR", ".claude"),
            Self::Codex => dotted("CODEX_HOME", ".codex"),
            Self::Copilot => dotted("COPILOT_HOME", ".copilot"),
            Self::Cursor => vec![places.home.join(".cursor")],
            Self::Gemini => vec![folder_in("GEMINI_CLI_HOME").unwrap_or(places.home.clone()).join(".gemini")],
            Self::ClaudeDesktop => of_apps(&["Claude"]),
            Self::VsCode => of_apps(&["Code/User", "Code - Insiders/User", "VSCodium/User"]),
        }
    }

    pub fn is_installed(self, places: &Places) -> bool {
        self.folders(places).iter().any(|folder| folder.is_dir())
            || (self == Self::ClaudeCode && claude_state(places).exists())
    }

    fn spots(self, places: &Places) -> Vec<Spot> {
        let spot = |scope, path, at: &[&str], is_main| Spot {
            client: self,
            scope,
            path,
            at: keys(&[], at),
            is_main,
        };
        let scope = if self == Self::ClaudeDesktop { Scope::Desktop } else { Scope::User };
        let own = |name: &str, at: &[&str]| {
            Vec::from_iter(
                self.folders(places).iter().map(|folder| spot(scope, folder.join(name), at, false)),
            )
        };
        let project = |name: &str, at: &[&str], is_main| {
            Vec::from_iter(
                places.project.iter().map(|root| spot(Scope::Project, root.join(name), at, is_main)),
            )
        };
        const USUAL: &[&str] = &["mcpServers"];
        // Both read `.mcp.json`. Claude Code has an entry that comes before it, and Copilot has no other.
        let has_copilot = Self::Copilot.is_installed(places);
        let lists = match self {
            Self::ClaudeCode => {
                let local = places.project.iter().map(|root| {
                    spot(Scope::Project, claude_state(places), &["projects", &text(root), "mcpServers"], true)
                });
                let shared = if has_copilot { Vec::new() } else { project(".mcp.json", USUAL, false) };
                vec![vec![spot(scope, claude_state(places), USUAL, false)], local.collect(), shared]
            }
            Self::ClaudeDesktop => vec![own("claude_desktop_config.json", USUAL)],
            Self::Codex => {
                vec![
                    own("config.toml", &["mcp_servers"]),
                    project(".codex/config.toml", &["mcp_servers"], true),
                ]
            }
            Self::Copilot => {
                let shared = if has_copilot { project(".mcp.json", USUAL, true) } else { Vec::new() };
                vec![own("mcp-config.json", USUAL), shared, project(".github/mcp.json", USUAL, !has_copilot)]
            }
            Self::Cursor => vec![own("mcp.json", USUAL), project(".cursor/mcp.json", USUAL, true)],
            Self::Gemini => vec![own("settings.json", USUAL), project(".gemini/settings.json", USUAL, true)],
            Self::VsCode => vec![
                own("mcp.json", &["servers"]),
                own("settings.json", &["mcp", "servers"]),
                project(".vscode/mcp.json", &["servers"], true),
            ],
        };
        lists.into_iter().flatten().collect()
    }
}

pub fn spots(places: &Places) -> impl Iterator<Item = Spot> {
    Client::ALL.into_iter().flat_map(|client| client.spots(places))
}

pub fn claude_state(places: &Places) -> PathBuf {
    folder_in("CLAUDE_CONFIG_DIR").unwrap_or(places.home.clone()).join(".claude.json")
}

pub fn format_of(path: &Path) -> Format {
    match path.extension().and_then(|ending| ending.to_str()) {
        Some("json") => Format::Json,
        Some("toml") => Format::Toml,
        _ => Format::Lines,
    }
}
