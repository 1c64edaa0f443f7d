//! Contracts guessed from what a server says of itself. Nothing loads them until a person accepts them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use remit_core::{Definition, Surface};
use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use super::document::{Style, parse_toml};
use super::places::Places;
use super::profile::Profile;
use super::secrets::Vault;
use super::{Consent, disk, names};

const START: &str = "\
# Drafts from the server's own hints and schemas, which may be wrong or false. They bind nothing, and each
# of these tools asks. Check each line marked `review`, then run `remit init --accept SERVER.TOOL`.
";

/// The drafts for one server. Every configuration that has the server shares them.
pub struct Drafts {
    pub upstream: String,
    pub path: PathBuf,
    pub before: Option<String>,
    pub text: String,
    /// The tools that still have no contract.
    pub waiting: Vec<String>,
}

impl Drafts {
    pub fn all(places: &Places, profile: &Profile, vault: &Vault) -> Result<Vec<Self>> {
        let config = profile.load(&profile.text, "", vault)?;
        let mut all = Vec::new();
        for (upstream, _) in profile.servers() {
            let (terms, tools) =
                (config.rules().declared().upstreams.get(&upstream), profile.tools(&upstream));
            let has_contract = |tool: &Definition| {
                terms.is_some_and(|terms| {
                    terms.contracts.contains_key(&(Surface::Tool, tool.name().to_owned()))
                })
            };
            let open: Vec<_> = tools.iter().filter(|tool| !has_contract(tool)).collect();
            if !open.is_empty() {
                let versions: String = tools.iter().map(Definition::version).collect();
                let name = names::hashed(&names::plain(&upstream), &format!("{upstream} {versions}"));
                all.push(Self::of(upstream, places.own().join("drafts").join(name + ".toml"), &open)?);
            }
        }
        Ok(all)
    }

    fn of(upstream: String, path: PathBuf, tools: &[&Definition]) -> Result<Self> {
        let before = disk::read_named(&path)?;
        let draft = |tool: &&Definition| {
            let described = serde_json::from_str::<Value>(tool.json().raw()).unwrap_or_default();
            remit_tools::api::draft_tool(&upstream, &described)
        };
        let text =
            before.clone().unwrap_or_else(|| START.to_owned() + &tools.iter().map(draft).collect::<String>());
        let waiting = tools.iter().map(|tool| tool.name().to_owned()).collect();
        Ok(Self { upstream, path, before, text, waiting })
    }

    /// One tool's contract, with a person's edits and nothing else that the file may hold. `None` if they deleted it.
    pub fn contract(&self, tool: &str) -> Result<Option<String>> {
        let read = parse_toml(&Style::of(&self.text).1);
        let mut document: DocumentMut =
            read.with_context(|| format!("cannot read {}", self.path.display()))?;
        document.set_trailing("");
        let mut table = document.as_table_mut();
        for step in ["upstreams", &self.upstream, "tools", tool] {
            table.set_implicit(true);
            table.retain(|key, _| key == step);
            let Some(inner) = table.get_mut(step).and_then(Item::as_table_mut) else { return Ok(None) };
            table = inner;
        }
        Ok(Some(document.to_string().replace(START, "")))
    }
}

/// Which drafts a person accepts.
pub struct Acceptance {
    /// `SERVER` or `SERVER.TOOL`, with whether it has matched a draft.
    named: BTreeMap<String, bool>,
}

impl Acceptance {
    pub fn new(named: &[String]) -> Self {
        Self { named: named.iter().map(|name| (name.clone(), false)).collect() }
    }

    /// Copies the accepted ones into the configuration.
    pub fn apply(
        &mut self,
        drafts: &mut Drafts,
        profile: &mut Profile,
        consent: &Consent,
        vault: &Vault,
    ) -> Result<()> {
        for tool in drafts.waiting.clone() {
            let (whole, mut is_named) = (format!("{}.{tool}", drafts.upstream), false);
            for (_, has_matched) in
                self.named.iter_mut().filter(|(name, _)| [&whole, &drafts.upstream].contains(name))
            {
                (*has_matched, is_named) = (true, true);
            }
            let contract = if is_named || consent.reviews { drafts.contract(&tool)? } else { None };
            if let Some(contract) = contract
                && (is_named || consent.to_accept(&contract, "Accept this contract?")?)
            {
                let advice =
                    || format!("the draft of {whole} does not load; correct it in {}", drafts.path.display());
                profile.set(profile.with(&contract), vault).with_context(advice)?;
                drafts.waiting.retain(|other| *other != tool);
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        match self.named.into_iter().find(|(_, has_matched)| !has_matched) {
            Some((name, _)) => {
                bail!("no draft waits under the name {name}; `remit init` lists those that do")
            }
            None => Ok(()),
        }
    }
}
