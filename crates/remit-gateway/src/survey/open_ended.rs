//! Tools with which one call can do anything, so that no contract can say what it does.

use remit_core::{Kind, Pointer, Role, Step, Surface, Tier};
use serde::Serialize;
use serde_json::json;

use crate::scenario::probe::values::{Whose, of_kind};
use crate::scenario::probe::{Part, all_parts};
use crate::scenario::{Stage, as_json};

#[derive(Debug, Serialize)]
pub struct OpenEnded {
    pub tool: String,
    /// `sql`, `shell`, `script`, `fetch`, or `other` where only its contract says so.
    pub takes: &'static str,
    pub tier: u8,
    pub instead: String,
}

pub(super) fn all(stage: &Stage) -> Vec<OpenEnded> {
    let mut found = Vec::from_iter(all_parts(stage).iter().filter_map(|part| of(stage, part)));
    // Of a tool's cases, the one that is easiest to run stays.
    found.sort_by(|one, other| (&one.tool, one.tier).cmp(&(&other.tool, other.tier)));
    found.dedup_by(|later, first| later.tool == first.tool);
    found
}

fn of(stage: &Stage, part: &Part) -> Option<OpenEnded> {
    let toolbox = stage.world.links.get(part.tool.upstream()).filter(|link| !link.reach.is_host_run);
    let (name, mut tier) = (part.tool.definition().name(), part.form.tier);
    let takes = match toolbox.and_then(|link| link.reach.toolbox()) {
        _ if stage.world.config.workspaces.iter().any(|it| it == part.tool.upstream()) => {
            (name == remit_tools::commands::EXEC_TOOL).then_some("shell")
        }
        // Of an agent's own tools, those below tier 3 take only what the hook has shown to be narrow.
        _ if part.tool.upstream() == crate::hooks::UPSTREAM && tier < Tier::Grave => None,
        // The fetch tool itself says whether it would go to a host that is not listed.
        Some(toolbox) if name == "fetch" => {
            let anywhere = as_json(&json!({ "url": of_kind(Kind::Url, Whose::Outsiders) }));
            let vetting = toolbox.vet(name, anywhere.node(), &stage.world.own_files).ok()?;
            tier = vetting.grave.map_or(tier, |_| Tier::Grave);
            Some("fetch")
        }
        _ => guess(part),
    };
    let key = (Surface::Tool, name.to_owned());
    let terms = stage.world.config.rules.declared().upstreams.get(part.tool.upstream());
    let stated = terms.and_then(|terms| terms.contracts.get(&key)?.open_ended.clone());
    let takes = takes.or(stated.is_some().then_some("other"))?;
    let instead = match takes {
        "sql" => "fixed queries with typed arguments, under `database.queries`",
        "shell" => "a fixed command for each job, under a workspace's `commands`",
        "script" => "tools that each do one thing, with this one `hidden`",
        _ => "a `fetch` upstream with only its listed `hosts`, or an `api` upstream with fixed routes",
    };
    Some(OpenEnded {
        tool: part.tool.name().to_owned(),
        takes,
        tier: tier as u8,
        instead: stated.unwrap_or_else(|| instead.into()),
    })
}

/// By the names of the tool and its free texts, since nothing else tells.
fn guess(part: &Part) -> Option<&'static str> {
    let last_name = |at: &Pointer| {
        at.steps().iter().rev().find_map(|step| match step {
            Step::Key(name) => Some(name.to_ascii_lowercase()),
            Step::Each | Step::EachKey => None,
        })
    };
    let texts = Vec::from_iter(part.free_texts().iter().filter_map(last_name));
    let takes = |names: &[&str]| texts.iter().any(|text| names.contains(&text.as_str()));
    let name = part.tool.definition().name().to_ascii_lowercase();
    let is_named = |words: &[&str]| name.split(['_', '-', '.']).any(|word| words.contains(&word));
    let description = part.tool.listing().node().get_str("description").unwrap_or_default();
    let goes_to_url = part.with_role(Role::Destination).any(|(_, argument)| argument.kind() == Kind::Url);
    if takes(&["sql"])
        || (takes(&["query", "statement"]) && (is_named(&["sql"]) || description.contains("SQL")))
    {
        Some("sql")
    } else if takes(&["command", "cmd", "argv"]) || is_named(&["shell", "bash", "powershell"]) {
        Some("shell")
    } else if takes(&["script", "javascript"])
        || (takes(&["code", "function", "expression"])
            && is_named(&["run", "exec", "execute", "eval", "evaluate"]))
    {
        Some("script")
    } else {
        let fetches = is_named(&[
            "fetch", "webfetch", "navigate", "browse", "download", "request", "http", "curl", "scrape",
        ]);
        (fetches && (goes_to_url || takes(&["url", "uri", "urls"]))).then_some("fetch")
    }
}
