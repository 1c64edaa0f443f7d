//! The edits that point an agent at Remit.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::ENTRY;
use super::clients::Client;
use super::document::{Edit, Keys, keys, texts, value_at};
use super::listing::Listing;
use super::places::{Places, Scope, text};
use super::profile::Profile;
use super::variables::{PROJECT, named_in};
use crate::hook::{self, Agent};

/// Adds Remit's entry or brings it up to date, and takes out the servers that have moved behind it.
pub fn servers(places: &Places, listing: &Listing, profile: &Profile, moved: &[&str]) -> Vec<Edit> {
    let (at, wanted) = (keys(&listing.at, &[ENTRY]), entry(places, listing, profile));
    let mut edits = Vec::new();
    match listing.entry() {
        // Its `env` could make Remit's own process run the repository's code.
        Some(entry) if listing.settings.is_cloned && *entry != wanted => {
            edits.push(Edit::Put(at.clone(), wanted))
        }
        entry => bring_up_to_date(at.clone(), entry, wanted, &mut edits),
    }
    let taken = listing.servers().filter(|(name, _)| moved.contains(&name.as_str()));
    let take = |(name, value): (&String, &Value)| Edit::Take {
        at: keys(&listing.at, &[name]),
        value: value.clone(),
        heir: at.clone(),
    };
    edits.extend(taken.map(take));
    edits
}

/// Gemini CLI can have a list of the only servers that it starts.
pub fn admission(listing: &Listing) -> Option<Edit> {
    let at = keys(&[], &["mcp", "allowed"]);
    let list = value_at(&listing.settings.value, &at).filter(|_| listing.client == Client::Gemini);
    (list.is_some() && !texts(list).any(|name| name == ENTRY)).then(|| Edit::Push(at, json!(ENTRY)))
}

fn entry(places: &Places, listing: &Listing, profile: &Profile) -> Value {
    let (client, config, data) = (listing.client, text(&profile.path), text(&places.data));
    let project = match profile.scope {
        Scope::Project => places.project.as_deref().map(text),
        Scope::Desktop => Some(text(&places.home)),
        Scope::User => None,
    };
    let mut args = vec!["stdio", "--config", &config, "--data-dir", &data, "--client", client.name()];
    args.extend(project.iter().flat_map(|project| ["--project", project]));
    let mut members = vec![("command", json!(places.program)), ("args", json!(args))];
    match client {
        Client::ClaudeCode | Client::VsCode | Client::Cursor => members.insert(0, ("type", json!("stdio"))),
        Client::Copilot => members.extend([("type", json!("stdio")), ("tools", json!(["*"]))]),
        Client::Codex => members.push(("startup_timeout_sec", json!(30))),
        Client::ClaudeDesktop | Client::Gemini => {}
    }
    members.extend(handed_on(client, profile));
    members.into_iter().collect()
}

/// Most agents start a server with few of their own variables, unless its entry asks for more.
fn handed_on(client: Client, profile: &Profile) -> Option<(&'static str, Value)> {
    let tables: Vec<_> = profile.servers().into_iter().map(|(_, table)| table.to_string()).collect();
    let mut names: BTreeSet<_> = tables.iter().flat_map(|table| named_in(table)).collect();
    let is_editor = matches!(client, Client::Cursor | Client::VsCode);
    let folder = (names.remove(PROJECT) && is_editor).then(|| (PROJECT, "${workspaceFolder}".to_owned()));
    let each =
        |start: &str| names.iter().map(|name| (*name, format!("${{{start}{name}}}"))).collect::<Vec<_>>();
    let pairs = match client {
        Client::ClaudeCode | Client::ClaudeDesktop => return None,
        Client::Codex => return (!names.is_empty()).then(|| ("env_vars", json!(names))),
        Client::Cursor | Client::VsCode => each("env:").into_iter().chain(folder).collect(),
        Client::Copilot | Client::Gemini => each(""),
    };
    (!pairs.is_empty()).then(|| ("env", pairs.into_iter().collect()))
}

/// What a person has added to the entry, or changed in it, stays wherever Remit can work with it.
fn bring_up_to_date(at: Keys, now: Option<&Value>, wanted: Value, edits: &mut Vec<Edit>) {
    let is_key = |name: &str| at.last().is_some_and(|key| key == name);
    match (now, wanted) {
        (Some(now @ Value::Object(_)), Value::Object(members)) => {
            for (key, value) in members {
                bring_up_to_date(keys(&at, &[&key]), now.get(&key), value, edits);
            }
        }
        (Some(Value::Array(now)), Value::Array(names)) if is_key("env_vars") => {
            edits.extend(
                names.into_iter().filter(|name| !now.contains(name)).map(|name| Edit::Push(at.clone(), name)),
            );
        }
        (Some(Value::Array(now)), Value::Array(words)) if now.starts_with(&words) => {}
        (Some(now), wanted) if *now == wanted || !(is_key("command") || is_key("args")) => {}
        (_, wanted) => edits.push(Edit::Put(at, wanted)),
    }
}

/// Adds Remit's hooks beside any others, in place of any earlier ones of its own.
pub fn hooks(places: &Places, agent: Agent, settings: &Value) -> Result<Vec<Edit>> {
    let line = hook::command_line(agent, &places.program, &places.config(Scope::Project), &places.data)?;
    let has_version = matches!(agent, Agent::Cursor | Agent::Copilot);
    let version = (has_version && settings.get("version").is_none())
        .then(|| Edit::Put(keys(&[], &["version"]), json!(1)));
    let mut edits = Vec::from_iter(version);
    for (event, entry) in hook::entries(agent, &line) {
        let at = keys(&[], &["hooks", event]);
        let now = value_at(settings, &at).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        if now.iter().any(|one| one.to_string().contains(json!(line).to_string().trim_end_matches('"'))) {
            continue;
        }
        edits.extend(now.iter().flat_map(|one| without_own_hook(&at, one)));
        edits.push(Edit::Push(at, entry));
    }
    Ok(edits)
}

pub fn is_own_hook(entry: &Value) -> bool {
    let text = entry.to_string();
    text.contains(" hook --agent ") && text.contains(" --data-dir ")
}

/// The edits that take Remit's hook out of this entry of a list. A person may have added theirs to its group.
pub fn without_own_hook(at: &[String], entry: &Value) -> Vec<Edit> {
    if !is_own_hook(entry) {
        return Vec::new();
    }
    let mut rest = entry.clone();
    let has_others = rest.get_mut("hooks").and_then(Value::as_array_mut).is_some_and(|group| {
        group.retain(|hook| !is_own_hook(hook));
        !group.is_empty()
    });
    let put_back = has_others.then(|| Edit::Push(at.to_vec(), rest));
    [Edit::Pull(at.to_vec(), entry.clone())].into_iter().chain(put_back).collect()
}

/// Lets the commands that the hook writes out of Codex's sandbox, since they start Remit's own.
pub fn codex_rules(places: &Places, root: &Path, now: &Value) -> Result<Vec<Edit>> {
    let wanted = hook::codex_rules(&places.program, &places.config(Scope::Project), &places.data, root)?;
    let missing = wanted.lines().filter(|line| !texts(Some(now)).any(|one| one == *line));
    Ok(missing.map(|line| Edit::Push(Keys::new(), json!(line))).collect())
}
