//! One `remit.toml` with its policy and lock file, as they are to be. Text is only ever added to it.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use remit_core::{Definition, Surface};
use remit_gateway::{Config, LOCK_FILE, Lock};
use serde_json::{Value, json};

use super::document::{Document, Edit, Format, Style, keys};
use super::places::{Places, Scope, text};
use super::secrets::Vault;
use super::variables::PROJECT;
use super::{block, disk};

pub struct Profile {
    pub scope: Scope,
    pub path: PathBuf,
    /// With LF line ends and no byte order mark.
    pub text: String,
    pub lock: Lock,
    /// `None` if there is no file yet.
    pub before: Option<String>,
    /// The upstreams that this run adds.
    pub added: Vec<String>,
    folder_of_agent: PathBuf,
}

impl Profile {
    pub fn open(places: &Places, scope: Scope, if_new: impl FnOnce() -> String) -> Result<Self> {
        let path = places.config(scope);
        let before = disk::read_named(&path)?;
        let lock_path = path.with_file_name(LOCK_FILE);
        let lock = disk::read_named(&lock_path)?
            .filter(|_| before.is_some())
            .map(|text| Lock::parse(Style::of(&text).1));
        let lock = lock
            .transpose()
            .map_err(|why| anyhow!("{}: {why}; remove it to pin again", lock_path.display()))?;
        let text = before.as_deref().map_or_else(if_new, |text| Style::of(text).1);
        let folder_of_agent = places.project.clone().unwrap_or_else(|| places.home.clone());
        Ok(Self {
            scope,
            path,
            text,
            lock: lock.unwrap_or_default(),
            before,
            added: Vec::new(),
            folder_of_agent,
        })
    }

    /// Whether it is to exist.
    pub fn is_wanted(&self) -> bool {
        self.scope == Scope::Project || self.before.is_some() || !self.added.is_empty()
    }

    pub fn saved_text(&self) -> String {
        self.before
            .as_deref()
            .map_or_else(|| self.text.clone(), |before| Style::of(before).0.apply(&self.text))
    }

    pub fn value(&self) -> Value {
        toml::from_str(&self.text).unwrap_or_default()
    }

    /// The upstreams that are MCP servers.
    pub fn servers(&self) -> Vec<(String, Value)> {
        let all = self.value().get("upstreams").and_then(Value::as_object).cloned().unwrap_or_default();
        all.into_iter().filter(|(_, one)| one.get("command").or(one.get("url")).is_some()).collect()
    }

    pub fn has_name(&self, name: &str) -> bool {
        /// The hooks declare it.
        const AGENT: &str = "agent";
        let value = self.value();
        name == AGENT
            || ["upstreams", "workspaces"]
                .iter()
                .any(|table| value.get(table).is_some_and(|all| all.get(name).is_some()))
    }

    /// The upstream that is this server.
    pub fn find(&self, identity: &Value, vault: &Vault) -> Option<String> {
        let value = self.value();
        let is_it = |name: &String| block::identity(&value, name, |file| vault.get(file)) == *identity;
        self.servers().into_iter().map(|(name, _)| name).find(is_it)
    }

    pub fn tools(&self, upstream: &str) -> Vec<Definition> {
        self.lock
            .of(upstream)
            .unwrap_or_default()
            .into_iter()
            .filter(|one| one.surface() == Surface::Tool)
            .collect()
    }

    /// Loads a text as if it were this file, and as if the secrets were written.
    pub fn load(&self, config: &str, policy: &str, vault: &Vault) -> Result<Config> {
        let variable = |position: usize| format!("REMIT_INIT_{position}");
        let config = vault.pending().enumerate().fold(config.to_owned(), |config, (position, (path, ..))| {
            config.replace(&block::file_line(path), &format!("env = \"{}\"", variable(position)))
        });
        let environment = |name: &str| {
            let pending = vault.pending().enumerate().find(|(position, _)| variable(*position) == name);
            let pending = pending.map(|(_, (.., value))| value.to_owned());
            pending
                .or_else(|| (name == PROJECT).then(|| text(&self.folder_of_agent)))
                .or_else(|| std::env::var(name).ok())
        };
        Ok(Config::proposed(&self.path, &config, policy, self.lock.clone(), &environment)?)
    }

    /// Takes the new text, if Remit would start with it.
    pub fn set(&mut self, config: String, vault: &Vault) -> Result<()> {
        self.load(&config, "", vault)?.check_against_lock()?;
        self.text = config;
        Ok(())
    }

    pub fn with(&self, more: &str) -> String {
        [self.text.as_str(), if self.text.ends_with('\n') { "" } else { "\n" }, more].concat()
    }

    /// Adds an upstream, with a prefix if its names would clash without.
    pub fn add(
        &mut self,
        name: &str,
        block: &str,
        definitions: Vec<Definition>,
        vault: &Vault,
    ) -> Result<()> {
        let (earlier, mut outcome) = (self.lock.clone(), Ok(()));
        self.lock.pin(name, definitions);
        // A tool's whole name is limited, so a long one may fit only behind a short prefix.
        for prefix in [None, Some(format!("{name}_")), Some(format!("{name:.3}{}_", self.servers().len()))] {
            let edit =
                prefix.map(|prefix| Edit::Put(keys(&[], &["upstreams", name, "prefix"]), json!(prefix)));
            outcome = edited(block, edit.as_slice()).and_then(|block| self.set(self.with(&block), vault));
            if outcome.is_ok() {
                self.added.push(name.to_owned());
                return outcome;
            }
        }
        self.lock = earlier;
        outcome
    }

    /// Hides those of an upstream's tools that have no contract in this file.
    pub fn hide(&mut self, upstream: &str, is_unwanted: impl Fn(&str) -> bool, vault: &Vault) -> Result<()> {
        let value = self.value();
        let written = value.get("upstreams").and_then(|all| all.get(upstream)?.get("tools"));
        let is_open = |tool: &&Definition| written.is_none_or(|all| all.get(tool.name()).is_none());
        let table = |tool: &Definition| {
            format!(
                "\n# Your agent left this out.\n[upstreams.{upstream}.tools.{}]\nhidden = true\n",
                toml_edit::Key::new(tool.name())
            )
        };
        let tables: String = self
            .tools(upstream)
            .iter()
            .filter(is_open)
            .filter(|tool| is_unwanted(tool.name()))
            .map(table)
            .collect();
        if tables.is_empty() { Ok(()) } else { self.set(self.with(&tables), vault) }
    }

    pub fn policy_path(&self) -> Result<PathBuf> {
        let named = self
            .value()
            .get("policy")
            .and_then(Value::as_str)
            .map(|name| self.path.with_file_name("").join(name));
        named.with_context(|| format!("{} names no policy", self.path.display()))
    }
}

pub fn edited(config: &str, edits: &[Edit]) -> Result<String> {
    let mut document = Document::parse(Format::Toml, config)?;
    document.apply(edits, |_| true)?;
    Ok(if edits.is_empty() { config.to_owned() } else { document.text() })
}
