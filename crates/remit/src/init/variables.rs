//! From each agent's way of naming a variable to `remit.toml`'s.

use anyhow::{Context, Result, bail};

use super::clients::Client;
use super::names;
use super::places::{Places, Scope, text};

/// The folder in which the agent runs.
pub const PROJECT: &str = remit_gateway::Config::PROJECT_VARIABLE;

pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Dialect<'a> {
    pub client: Client,
    pub scope: Scope,
    pub places: &'a Places,
    pub environment: Environment<'a>,
}

/// It has no `Debug`, since it may be a secret.
#[derive(Clone, Default)]
pub struct Expanded {
    /// As `remit.toml` is to have it.
    pub written: String,
    /// With today's values.
    pub now: String,
    /// It holds an answer that a person gave their editor.
    pub has_input: bool,
}

impl Expanded {
    pub fn literal(text: &str) -> Self {
        Self { written: escaped(text), now: text.to_owned(), has_input: false }
    }

    pub fn has_variable(&self) -> bool {
        self.written != escaped(&self.now)
    }

    pub fn then(mut self, next: &Self) -> Self {
        self.written.push_str(&next.written);
        self.now.push_str(&next.now);
        Self { has_input: self.has_input || next.has_input, ..self }
    }
}

pub fn escaped(text: &str) -> String {
    text.replace("${", "$${")
}

/// The variables that a text of `remit.toml` names.
pub fn named_in(written: &str) -> impl Iterator<Item = &str> {
    let starts = written.match_indices("${").map(|(at, _)| written.split_at(at));
    starts
        .filter(|(before, _)| !before.ends_with('$'))
        .filter_map(|(_, rest)| Some(rest.get(2..)?.split_once('}')?.0))
}

impl Dialect<'_> {
    pub fn expand(&self, text: &str) -> Result<Expanded> {
        let (mut whole, mut rest) = (Expanded::default(), text);
        while let Some((before, name, after)) = self.next_hole(rest) {
            whole = whole.then(&Expanded::literal(before)).then(&self.hole(name)?);
            rest = after;
        }
        Ok(whole.then(&Expanded::literal(rest)))
    }

    fn next_hole<'t>(&self, text: &'t str) -> Option<(&'t str, &'t str, &'t str)> {
        let takes_bare = matches!(self.client, Client::Gemini | Client::Copilot);
        let takes_any = !matches!(self.client, Client::ClaudeDesktop | Client::Codex);
        text.match_indices('$').filter(|_| takes_any).find_map(|(at, _)| {
            let (before, rest) = (text.get(..at)?, text.get(at + 1..)?);
            let (name, after) = match rest.strip_prefix('{') {
                Some(inside) => inside.split_once('}')?,
                None => rest.split_at(rest.find(|one| !is_in_name(one)).unwrap_or(rest.len())),
            };
            // An agent leaves `pa$word` as it is unless `word` is set.
            let is_hole = rest.starts_with('{')
                || (takes_bare && (self.value(name).is_some() || text.len() == name.len() + 1));
            (is_hole && !name.is_empty()).then_some((before, name, after))
        })
    }

    fn hole(&self, hole: &str) -> Result<Expanded> {
        let is_editor = matches!(self.client, Client::Cursor | Client::VsCode);
        match (hole, hole.split_once(':')) {
            (
                "workspaceFolder" | "workspaceRoot" | "cwd" | "CLAUDE_PROJECT_DIR" | "CLAUDE_PROJECT_DIR:-.",
                _,
            ) => Ok(self.folder()),
            ("userHome" | "HOME" | "env:HOME", _) => Ok(Expanded::literal(&text(&self.places.home))),
            ("pathSeparator" | "/", _) => Ok(Expanded::literal("/")),
            ("workspaceFolderBasename", _) if self.scope == Scope::Project => {
                Ok(Expanded::literal(self.folder().now.rsplit('/').next().unwrap_or_default()))
            }
            (_, Some(("env", name))) => self.variable(name),
            (_, Some(("input", id))) => self.input(id),
            (_, Some((name, rest))) if let Some(default) = rest.strip_prefix('-') => {
                self.variable(name).or_else(|_| self.expand(default))
            }
            // An editor leaves this for the server to expand, as `mcp-remote` does.
            (name, None) if is_editor && self.value(name).is_none() && name == name.to_uppercase() => {
                Ok(Expanded::literal(&format!("${{{name}}}")))
            }
            (name, None) => self.variable(name),
            (_, Some((kind, _))) => {
                bail!("only {} knows the value of its `${{{kind}:…}}`", self.client.title())
            }
        }
    }

    pub fn value(&self, name: &str) -> Option<String> {
        let is_name = !name.is_empty() && name.chars().all(is_in_name);
        is_name.then(|| (self.environment)(name))?.filter(|value| !value.is_empty())
    }

    /// The server cannot be asked for its tools without it.
    pub fn variable(&self, name: &str) -> Result<Expanded> {
        let now =
            self.value(name).with_context(|| format!("{name} is not set; set it, and run this again"))?;
        Ok(Expanded { written: format!("${{{name}}}"), now, has_input: false })
    }

    fn input(&self, id: &str) -> Result<Expanded> {
        let name = format!("REMIT_INPUT_{}", names::plain(id).replace('-', "_").to_uppercase());
        let answer = self.value(&name).with_context(|| {
            format!(
                "{} keeps the input `{id}` to itself; run this again with the value in {name}",
                self.client.title()
            )
        })?;
        Ok(Expanded { has_input: true, ..Expanded::literal(&answer) })
    }

    /// The folder in which the agent would start the server.
    pub fn folder(&self) -> Expanded {
        let now = text(self.places.project.as_ref().unwrap_or(&self.places.home));
        match self.scope {
            Scope::Project => Expanded::literal(&now),
            Scope::Desktop => Expanded::literal("/"),
            Scope::User => Expanded { written: format!("${{{PROJECT}}}"), now, has_input: false },
        }
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
