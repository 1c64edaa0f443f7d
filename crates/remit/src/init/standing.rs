//! The rules that a new configuration starts with.

use std::path::{Path, PathBuf};

use anyhow::Result;
use remit_gateway::packs::{self, Project};
use serde_json::{Value, json};

use super::block::quoted;
use super::document::{Edit, keys, texts};
use super::places::{Places, text};
use super::profile::{Profile, edited};
use super::secrets::Vault;

pub const POLICY: &str = "\
// Everything is permitted, so the contracts and grants in remit.toml decide what asks.
// Add a `forbid` for what must never happen: nobody can approve that away.
permit (principal, action, resource);
";

pub const START: &str = "\
# Written by `remit init`. Edit it freely: running that again only adds to it.
policy = \"policy.cedar\"

[local]
# You answer the agent's prompts, so they count as approvals.
person = true
";

/// Only their operators see what is asked of them. That leaves out hosts such as readthedocs.io, where a
/// project's owner sees its visits, and pkg.go.dev, which calls whatever server a path names.
const DOCUMENTATION: [&str; 12] = [
    "developer.mozilla.org",
    "doc.rust-lang.org",
    "docs.github.com",
    "docs.oracle.com",
    "docs.python.org",
    "docs.rs",
    "en.cppreference.com",
    "git-scm.com",
    "learn.microsoft.com",
    "nodejs.org",
    "react.dev",
    "www.typescriptlang.org",
];

/// From the home folder, each with the variable by which its programs find it.
const TOOLCHAINS: [(&str, Option<&str>); 13] = [
    (".cargo", Some("CARGO_HOME")),
    (".rustup", Some("RUSTUP_HOME")),
    (".pyenv", Some("PYENV_ROOT")),
    (".rbenv", Some("RBENV_ROOT")),
    (".volta", Some("VOLTA_HOME")),
    (".nvm/versions", None),
    (".bun/bin", None),
    (".deno/bin", None),
    (".sdkman/candidates", None),
    (".local/share/mise/installs", None),
    (".local/share/uv/python", None),
    ("go/bin", None),
    ("go/pkg/mod", Some("GOMODCACHE")),
];

pub fn project_start(places: &Places, root: &Path) -> String {
    let list =
        |before: &str, after: &str| wrapped(DOCUMENTATION.map(|host| format!("{before}{host}{after}")));
    let (hosts, audience, patterns) = (list("", ""), list("site:", ""), list("https://", "/*"));
    // Projects share a data folder, where the labels on files are kept under the workspace's name.
    let name = super::names::hashed("project", &text(root)).replace('-', "_");
    let paths = paths(places, root);
    let (sandbox, root) = (sandbox(places, root), quoted(&text(root)));
    format!(
        r#"{START}
# The agent's own shell, file and web tools pass the same decision.
[hooks]

[workspaces.{name}]
root = {root}
prefix = "project_"
sensitivity = "private"
# Who may have what is in its files, beside you. Sending it to anyone else asks.
audience = {audience}
{paths}
# Any command runs unasked, in a sandbox with no network.
exec = {{ timeout = "10m" }}
{sandbox}
# Documentation is read unasked, and any other page asks. To add a host, list it here, in the grant,
# under `sites` and in the workspace's `audience`. Whoever runs it may then learn of your code.
[upstreams.web.fetch]
hosts = {hosts}
other_hosts = true

[readers]
sites = {hosts}

[[grants]]
tool = "fetch"
max = 200
per = "1h"
patterns.url = {patterns}

[[grants]]
tool = "agent_search"
max = 50
per = "1h"
"#
    )
}

/// Packages hold names that would count as secrets. But nothing that holds Remit itself is ordinary, or a
/// command could replace the program that decides.
fn paths(places: &Places, root: &Path) -> String {
    let spellings = [Some(places.program.clone()), places.program.canonicalize().ok()];
    let mut inside: Vec<_> =
        spellings.iter().flatten().filter_map(|path| path.strip_prefix(root).ok()).collect();
    inside.dedup();
    let holds_remit =
        |folder: &str| inside.iter().copied().flatten().any(|name| name == folder.trim_start_matches('/'));
    let ordinary =
        ["node_modules", ".venv", "/venv", "/target"].into_iter().filter(|folder| !holds_remit(folder));
    let mut lines = format!("ordinary = [{}]", ordinary.map(quoted).collect::<Vec<_>>().join(", "));
    if !inside.is_empty() {
        let own = inside.iter().map(|path| format!("/{}", path.display()));
        lines += &format!("\n# Remit itself.\nprotected = {}", wrapped(own));
    }
    lines
}

fn sandbox(places: &Places, root: &Path) -> String {
    let found = TOOLCHAINS.iter().map(|(folder, variable)| (places.home.join(folder), variable));
    let found: Vec<_> = found.filter(|(folder, _)| folder.is_dir() && !root.starts_with(folder)).collect();
    if found.is_empty() {
        return String::new();
    }
    let is_there = |dir: &PathBuf| found.iter().any(|(folder, _)| dir.starts_with(folder));
    let path = crate::commands::variable("PATH").unwrap_or_default();
    let own = std::env::split_paths(&path).filter(is_there).map(|dir| text(&dir));
    let path = own.chain(["/usr/local/bin:/usr/bin:/bin".into()]).collect::<Vec<_>>().join(":");
    let mut lines = format!(
        "# Your toolchains, which commands can read and not change.\nsandbox.read = {}\nsandbox.env.PATH = {}\n",
        wrapped(found.iter().map(|(folder, _)| text(folder))),
        quoted(&path),
    );
    for (folder, variable) in &found {
        lines
            .extend(variable.map(|variable| format!("sandbox.env.{variable} = {}\n", quoted(&text(folder)))));
    }
    lines
}

fn wrapped(items: impl IntoIterator<Item = String>) -> String {
    const WIDTH: usize = 100;
    let mut lines: Vec<String> = Vec::new();
    for item in items.into_iter().map(|item| format!(" {},", quoted(&item))) {
        match lines.last_mut().filter(|line| line.len() + item.len() < WIDTH) {
            Some(line) => line.push_str(&item),
            None => lines.push(format!(" {item}")),
        }
    }
    format!("[\n{}\n]", lines.join("\n"))
}

/// Lets the project's own repository read the workspace, and adds what the packs of the new upstreams suggest.
/// It gives a note for each suggestion that does not fit.
pub fn suggest(
    profile: &mut Profile,
    root: &Path,
    remote: Option<&str>,
    vault: &Vault,
) -> Result<Vec<String>> {
    let value = profile.value();
    let workspaces = value.get("workspaces").and_then(Value::as_object);
    let Some((workspace, written)) = workspaces.and_then(|all| all.iter().next()) else {
        return Ok(Vec::new());
    };
    let packed: Vec<_> = (profile.servers().into_iter())
        .filter(|(name, _)| profile.added.contains(name))
        .filter_map(|(name, table)| Some((packs::find(table.get("pack")?.as_str()?)?, name, table)))
        .collect();
    let mut audience: Vec<_> = texts(written.get("audience")).map(str::to_owned).collect();
    let mut edits = Vec::new();
    for reader in
        packed.iter().flat_map(|(pack, name, _)| remote.map(|remote| pack.readers(name, remote))).flatten()
    {
        if !audience.contains(&reader) {
            edits.push(Edit::Push(keys(&[], &["workspaces", workspace, "audience"]), json!(reader)));
            audience.push(reader);
        }
    }
    profile.set(edited(&profile.text, &edits)?, vault)?;
    let mut notes = Vec::new();
    for (pack, upstream, table) in &packed {
        let command: Vec<_> = texts(table.get("command")).map(str::to_owned).collect();
        let prefix = table.get("prefix").and_then(Value::as_str).unwrap_or_default();
        let suggestion =
            pack.suggest(&Project { upstream, prefix, command: &command, root, remote, audience: &audience });
        let settings = toml::from_str::<serde_json::Map<_, _>>(&suggestion.settings)?.into_iter();
        let unset = settings.filter(|(key, _)| table.get(key).is_none());
        let edits: Vec<_> =
            unset.map(|(key, value)| Edit::Put(keys(&[], &["upstreams", upstream, &key]), value)).collect();
        let tables = Some(suggestion.tables.trim())
            .filter(|tables| !tables.is_empty())
            .map(|tables| format!("\n{tables}\n"));
        let config = edited(&profile.with(&tables.unwrap_or_default()), &edits);
        if let Err(why) = config.and_then(|config| profile.set(config, vault)) {
            notes.push(format!("`{upstream}` has no standing rules, so more of its calls will ask: {why:#}"));
        }
    }
    Ok(notes)
}
